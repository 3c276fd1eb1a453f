"""Intervals and modes of draws. Every limit lies within the draws' range."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from credibly.draws.density import estimate
from credibly.draws.inputs import checked_width, finite_draws
from credibly.draws.sorting import blocks, sorted_quantiles
from credibly.errors import ArgumentError, suggestion

UNSTABLE_MEAN = "A few extreme draws decide the mean, so it says nothing, and would change with the seed."
_MAD_TO_SD = 1.4826
# Whole numbers that span no more than this are counted, not smoothed.
_COUNTED_SPAN = 60
# The root of a count has a standard error of 1/2, so a dip this deep is over four standard errors of a difference.
_CLEAR_DIP = 3.0
# A value that takes this share of the draws is a lump of probability, and not a run of rejected proposals.
_LUMP_SHARE = 0.05


def qi(x: ArrayLike, width: float = 0.95) -> np.ndarray:
    """The quantile interval, which leaves equal shares of the draws on each side, as one row of (lower, upper)."""
    return quantile_limits(_one_sorted_row(x), checked_width(width))


def hdci(x: ArrayLike, width: float = 0.95) -> np.ndarray:
    """The shortest single interval that holds `width` of the draws, as one row of (lower, upper)."""
    return shortest_limits(_one_sorted_row(x), checked_width(width))


def hdi(x: ArrayLike, width: float = 0.95) -> np.ndarray:
    """The highest-density region that holds `width` of the draws, as one row of (lower, upper) for each piece.

    It splits only at dips in the density that are too deep to be chance, and otherwise equals `hdci`.
    """
    return densest_pieces(_one_sorted_row(x)[0], checked_width(width))


def mode(x: ArrayLike) -> float:
    """The most probable value: the commonest one for discrete draws, and otherwise the peak of their density."""
    return float(sorted_modes(_one_sorted_row(x))[0])


def unstable_means(ordered: np.ndarray) -> np.ndarray:
    """Which rows of sorted draws have a mean that one draw moves by a quarter of the central 95% interval's width."""
    cut = ordered.shape[1] // 40
    width = ordered[:, -1 - cut] - ordered[:, cut]
    return (width > 0) & (ordered[:, -1] - ordered[:, 0] > 0.25 * ordered.shape[1] * width) & (cut > 0)


def summarise(values: np.ndarray, prob: float = 0.95, robust: bool = False, interval: str = "qi") -> np.ndarray:
    """Estimate, error, lower and upper limit for each row of an array of items by draws.

    The estimate and error are the mean and standard deviation, or with `robust` the median and scaled median absolute
    deviation. A row has room for one interval, so "hdi" means `hdci` here. An item with a missing draw gives NaN.
    """
    prob = checked_width(prob, "prob")
    if interval not in SINGLE_INTERVALS:
        raise ArgumentError(f"There is no interval {interval!r}. {suggestion(interval, SINGLE_INTERVALS)}")
    items, draws = values.shape
    summary = np.full((items, 4), np.nan)
    with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
        for block in blocks(items if draws else 0, draws):
            ordered, rows = np.array(values[block], dtype=np.float64, order="C"), summary[block]
            ordered.sort()
            missing = np.isnan(ordered[:, -1])
            rows[:, 2:] = SINGLE_INTERVALS[interval](ordered, prob)
            rows[:, 0] = sorted_medians(ordered) if robust else sorted_means(ordered)
            deviations = np.subtract(ordered, rows[:, :1], out=ordered)
            if robust:
                rows[:, 1] = _MAD_TO_SD * sorted_medians(np.sort(np.abs(deviations)))
            else:
                rows[:, 1] = np.sqrt(np.einsum("ij,ij->i", deviations, deviations) / (draws - 1))
            rows[missing] = np.nan
    return summary


def sorted_means(ordered: np.ndarray) -> np.ndarray:
    """The mean of each row of sorted draws. Rounding never takes it outside them, so a constant stays exact."""
    return np.clip(ordered.mean(axis=1), ordered[:, 0], ordered[:, -1])


def sorted_medians(ordered: np.ndarray) -> np.ndarray:
    """The median of each row of sorted draws."""
    return sorted_quantiles(ordered, (0.5,))[:, 0]


def sorted_modes(ordered: np.ndarray) -> np.ndarray:
    """The mode of each row of sorted draws."""
    return np.array([_mode(row) for row in ordered])


def quantile_limits(ordered: np.ndarray, width: float) -> np.ndarray:
    """The quantile interval of each row of sorted draws."""
    return sorted_quantiles(ordered, ((1 - width) / 2, (1 + width) / 2))


def shortest_limits(ordered: np.ndarray, width: float) -> np.ndarray:
    """The shortest interval of each row of sorted draws."""
    return _shortest_windows(ordered, _draws_within(width, ordered.shape[1]))


def densest_pieces(ordered: np.ndarray, width: float) -> np.ndarray:
    """The highest-density region of one variable's sorted draws."""
    count = _draws_within(width, len(ordered))
    whole = _is_whole(ordered)
    grid, _, support = _profile(ordered, whole)
    valleys = _clear_valleys(np.sqrt(support))
    if not valleys:
        return _shortest_windows(ordered[None], count)
    # The density, found hill by hill since their scales may differ, decides how many draws each contributes.
    cuts, distinct = np.unique(ordered.searchsorted(grid[valleys]), return_index=True)
    heights = np.concatenate([np.interp(hill, *_profile(hill, whole)[:2]) for hill in np.split(ordered, cuts)])
    inside = heights >= np.partition(heights, -count)[-count]
    # Hills run together where the region takes in the floor of the valley between them.
    cuts = cuts[(support[valleys][distinct] < 1) | ~(inside[cuts - 1] & inside[cuts])]
    hills = zip(np.split(ordered, cuts), np.split(inside, cuts), strict=True)
    return np.concatenate([_shortest_windows(hill[None], chosen.sum()) for hill, chosen in hills if chosen.any()])


SINGLE_INTERVALS: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
    "qi": quantile_limits,
    "hdi": shortest_limits,
    "hdci": shortest_limits,
}


def _one_sorted_row(x: ArrayLike) -> np.ndarray:
    draws = finite_draws(x)
    if draws.size != max(draws.shape):
        raise ArgumentError(
            f"These draws have shape {draws.shape}, and their columns would be pooled. "
            "`mean_qi` and its siblings summarise each column; to pool on purpose, pass `np.ravel(x)`."
        )
    return np.sort(draws.reshape(1, -1))


def _draws_within(width: float, draws: int) -> int:
    """How many draws an interval holds: one more than its share, since k sorted draws enclose k - 1 gaps."""
    return min(int(width * draws + 1e-9) + 1, draws)


def _shortest_windows(ordered: np.ndarray, count: int) -> np.ndarray:
    lows, highs = ordered[:, : ordered.shape[1] - count + 1], ordered[:, count - 1 :]
    lengths = highs - lows
    rows, best = np.arange(len(ordered)), lengths.argmin(axis=1)
    equally_short = lengths <= lengths[rows, best, None] * (1 + 1e-12)
    # Discrete draws have many shortest windows: take the one that holds the most.
    for row in np.flatnonzero(equally_short.sum(axis=1) > 1):
        starts, draws = np.flatnonzero(equally_short[row]), ordered[row]
        held = draws.searchsorted(highs[row, starts], "right") - draws.searchsorted(lows[row, starts])
        best[row] = starts[held.argmax()]
    return np.column_stack([lows[rows, best], highs[rows, best]])


def _is_whole(draws: np.ndarray) -> bool:
    return bool((draws == np.rint(draws)).all())


def _profile(ordered: np.ndarray, whole: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A grid, the draws per unit of length on it, and the number of draws behind each of those heights."""
    span = ordered[-1] - ordered[0]
    if whole and span <= _COUNTED_SPAN:
        counts = np.bincount((ordered - ordered[0]).astype(np.intp))
        return ordered[0] + np.arange(len(counts)), counts, counts
    if span == 0:
        return ordered[:1], np.array([np.inf]), np.array([len(ordered)])
    grid, values, support = estimate(ordered[None])
    return grid[0], values[0] * len(ordered), support[0]


def _clear_valleys(roots: np.ndarray) -> list[int]:
    """The minima of a density that lie between two clearly higher modes."""
    valleys, peak, floor, lowest = [], -np.inf, np.inf, 0
    for position, root in enumerate(roots.tolist()):
        if min(peak, root) - floor > _CLEAR_DIP:
            valleys.append(lowest)
            peak = -np.inf
        if root > peak:
            peak, floor = root, np.inf
        elif root < floor:
            floor, lowest = root, position
    return valleys


def _mode(ordered: np.ndarray) -> float:
    edges = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1], True])
    counts = np.diff(edges)
    if len(counts) == 1 or counts.max() >= max(_LUMP_SHARE * len(ordered), 5):
        return ordered[edges[counts.argmax()]]
    whole = _is_whole(ordered)
    grid, heights, _ = _profile(ordered, whole)
    peak = grid[heights.argmax()]
    return np.rint(peak) if whole else peak
