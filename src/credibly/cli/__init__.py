"""The command line."""

from credibly.cli.commands import app

__all__ = ["app"]
