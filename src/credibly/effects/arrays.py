"""Small operations that keep arrays of a size and a magnitude that can be summarised and shown."""

import numpy as np

_HUGE = 1e100  # squares, and matplotlib's arithmetic on axis limits, overflow well before the values themselves do


def clip_huge(values: np.ndarray) -> np.ndarray:
    """The values, with infinite and astronomically large ones reduced to a size that can be computed with."""
    return np.clip(values, -_HUGE, _HUGE)


def evenly_spaced(count: int, most: int) -> np.ndarray:
    """At most this many positions out of `count`, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)
