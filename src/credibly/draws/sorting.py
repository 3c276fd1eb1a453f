"""Order statistics for many rows of draws at once, and the blocks in which such rows are worked."""

from collections.abc import Iterator, Sequence

import numpy as np


def blocks(items: int, draws: int, numbers: int = 1 << 16) -> Iterator[slice]:
    """Slices that cover the items, each holding about this many numbers, so that work stays in the cache."""
    step = max(numbers // max(draws, 1), 1)
    return (slice(start, min(start + step, items)) for start in range(0, items, step))


def sort_with_order(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row of a C-ordered float64 matrix sorted, and the positions that sort it. NaNs go to either end.

    NumPy sorts several times faster than it argsorts, so each position rides in the low bits of its value.
    """
    rows, draws = x.shape
    position_bits = (1 << (draws - 1).bit_length()) - 1
    bits = x.view(np.int64)
    order = bits >> 63
    order &= (1 << 63) - 1
    order ^= bits  # integers that sort as the floats do
    order &= ~position_bits
    order |= np.arange(draws)
    order.sort(axis=1)
    order &= position_bits
    ordered = x.take(order + np.arange(0, rows * draws, draws)[:, None], mode="wrap")
    # Values that differ only in the bits given up can land in the wrong order.
    for row in (ordered[:, 1:] < ordered[:, :-1]).any(axis=1).nonzero()[0]:
        order[row] = x[row].argsort()
        ordered[row] = x[row, order[row]]
    return ordered, order


def sorted_quantiles(ordered: np.ndarray, probabilities: Sequence[float] | np.ndarray) -> np.ndarray:
    """Quantiles along the last axis of sorted draws, interpolated as R and NumPy do by default."""
    last = ordered.shape[-1] - 1
    position = 1 + last * np.asarray(probabilities)  # counting from 1 rounds as R does
    below = position.astype(np.intp) - 1
    share = position % 1
    low, high = ordered[..., below], ordered[..., below + (share > 0)]
    with np.errstate(invalid="ignore"):
        return np.where(low == high, low, (1 - share) * low + share * high)
