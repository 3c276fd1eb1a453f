"""The data and models that are timed."""
