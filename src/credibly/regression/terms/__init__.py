"""One module for each kind of term in a formula."""
