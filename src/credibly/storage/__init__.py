"""Saved fits: the schema of the file, its container, and migrations from earlier formats."""
