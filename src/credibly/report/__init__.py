"""The written report of a fit."""

from credibly.report.writing import report

__all__ = ["report"]
