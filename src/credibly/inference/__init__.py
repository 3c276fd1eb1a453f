"""From a model to its draws. Start with pipeline.py, which calls the other modules in order."""
