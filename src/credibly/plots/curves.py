"""The range of an axis that is worth showing, and densities and histograms within it."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from credibly.draws import density
from credibly.effects.arrays import clip_huge

Window = tuple[float, float]

_FENCE = 4  # interquartile ranges beyond the quartiles
_FARTHEST = 10  # spans of the observed values


def bulk(values: np.ndarray, tail: float = 0.001) -> Window:
    """The range of the values without their far tails, which would squash the rest against one edge."""
    values = clip_huge(values[~np.isnan(values)])
    if not values.size:
        return 0.0, 0.0
    low, first, third, high = np.quantile(values, [tail, 0.25, 0.75, 1 - tail])
    reach = _FENCE * (third - first) or np.inf
    return float(max(low, first - reach)), float(min(high, third + reach))


def window_around(observed: np.ndarray, simulated: np.ndarray, tail: float = 0.001) -> Window:
    """Axis limits for all observed values and the bulk of the simulated ones, as long as the observed stay visible."""
    least, most = float(np.min(observed)), float(np.max(observed))
    low, high = bulk(simulated, tail)
    reach = _FARTHEST * (most - least or abs(most))
    # Simulations that are nearly all far away get a wider window, unless they scatter over orders of magnitude.
    distances = clip_huge(np.fmax(np.fmax(least - simulated, simulated - most), 0))
    distances = distances if reach else distances[distances > 0]
    if distances.size and np.median(distances) <= (wider := 30 * float(np.quantile(distances, 0.1))):
        reach = max(reach, wider)
    low, high = np.clip(low, least - reach, least).item(), np.clip(high, most, most + reach).item()
    return (low, high) if low < high else (low - 0.5, high + 0.5)


def share_outside(values: np.ndarray, window: Window) -> float:
    return 1 - float(np.mean((values >= window[0]) & (values <= window[1])))


def density_within(
    values: np.ndarray, window: Window, points: int = 200, weights: np.ndarray | None = None, tails: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The part of the values' density that lies in the window. Its area is the share of the values there.

    It ends at the most extreme values or, with `tails`, fades out beyond them, though never across 0 or out of 0 to 1.
    """
    low, high = window
    span, shares = high - low, np.ones(len(values)) if weights is None else weights
    # Values just outside still shape the curve at the edge.
    near = (values >= low - span / 4) & (values <= high + span / 4)
    kept = values[near]
    if not kept.size or kept.min() > high or kept.max() < low:
        return np.empty(0), np.empty(0)
    share = shares[near].sum() / shares.sum()
    if np.ptp(kept) <= 1e-9 * span:
        half = span / points or 0.5  # a point mass becomes a thin spike
        return kept[0] + np.array([-half, 0, half]), np.array([0, share / half, 0])
    positive = kept.min() >= 0
    bounds = 0 if positive else -np.inf, 1 if positive and kept.max() <= 1 else np.inf
    grid, heights = density(kept, weights=None if weights is None else weights[near], bounds=bounds if tails else None)
    ends = np.clip(grid[[0, -1]], low, high)
    inside = np.flatnonzero((grid > ends[0]) & (grid < ends[1]))
    x = np.r_[ends[0], grid[inside[:: max(round(len(inside) / points), 1)]], ends[1]]
    return x, share * np.interp(x, grid, heights)


def histogram(values: np.ndarray, window: Window, bins: int = 30) -> pd.DataFrame:
    """Bars with `left`, `right` and `count`. Values on a coarse lattice, such as counts, get bars that fit it."""
    low, high = window
    inside = values[(values >= low) & (values <= high)]
    counts, edges = np.histogram(inside, bin_edges(inside, window, bins))
    return pd.DataFrame({"left": edges[:-1], "right": edges[1:], "count": counts})


def bin_edges(values: np.ndarray, window: Window, bins: int = 30) -> np.ndarray:
    low, high = window
    span = high - low
    gaps = np.diff(np.unique(values[(values >= low) & (values <= high)]))
    gaps = gaps[gaps > 1e-9 * span]
    step = gaps.min() if gaps.size else 0
    if step < span / 1000 or not np.allclose(gaps / step, np.rint(gaps / step), atol=1e-4):
        return np.linspace(low, high, bins + 1)
    width = step * np.ceil(span / bins / step)
    return low - step / 2 + width * np.arange(int((span + step / 2) / width) + 2)


def steps(edges: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The outline of a histogram's top."""
    return np.repeat(edges, 2)[1:-1], np.repeat(heights, 2)


def even_counts(total: int, bins: int, histograms: int = 1) -> tuple[int, int]:
    """The range that all the bars of some histograms of uniform values stay in, at least 95 times in 100."""
    tail, mean = 0.025 / (bins * histograms), total / bins
    counts = np.arange(min(int(mean + 10 * np.sqrt(mean) + 10), total) + 1)
    low, high = np.searchsorted(bdtr(counts, total, 1 / bins), [tail, 1 - tail])
    return int(low), int(high)
