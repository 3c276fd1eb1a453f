"""One module for each suite. Its `prepare` does the untimed set-up, and its `run` fills the page."""
