"""Refuse an array that can't fit in memory, before the operating system ends the process for it."""

import psutil

from credibly.errors import ArgumentError

ALWAYS_FITS = 2**24


def require_memory(numbers: float, what: str, way_out: str) -> None:
    if numbers > ALWAYS_FITS and 8 * numbers > 0.8 * (free := psutil.virtual_memory().available):
        raise ArgumentError(
            f"{what} would take {8 * numbers / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {way_out}"
        )
