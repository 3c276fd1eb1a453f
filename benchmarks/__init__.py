"""Time credibly beside its peers: `make bench`."""
