"""The immutable result of sampling: its draws, summaries and predictions, and saving it."""
