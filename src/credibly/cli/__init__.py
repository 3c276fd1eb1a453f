"""The command line."""

from credibly.cli.running import main

__all__ = ["main"]
