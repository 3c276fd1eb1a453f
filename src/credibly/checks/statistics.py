"""Statistics of a data set's outcomes, for comparing the observed data with simulated ones."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from credibly.checks.simulations import Simulations
from credibly.errors import ArgumentError, suggestion

Statistic = str | Callable[[np.ndarray], float]
_DRAWS = 1000


def _variance(y: np.ndarray) -> float:
    return float(np.var(y, ddof=1)) if len(y) > 1 else np.nan


_NAMED: dict[str, Callable[[np.ndarray], float | np.floating]] = {
    "mean": np.mean,
    "median": np.median,
    "sd": lambda y: np.sqrt(_variance(y)),
    "var": _variance,
    "min": np.min,
    "max": np.max,
    "sum": np.sum,
    "iqr": lambda y: np.ptp(np.quantile(y, [0.25, 0.75])),
    "skewness": lambda y: np.mean((y - y.mean()) ** 3) / y.std() ** 3,
    "dispersion": lambda y: _variance(y) / y.mean(),
    "prop_zero": lambda y: np.mean(y == 0),
}


def _resolved(statistic: Statistic) -> tuple[str, Callable[[np.ndarray], float | np.floating]]:
    if callable(statistic):
        name = getattr(statistic, "__name__", "")
        return name if name.isidentifier() else "statistic", statistic
    if not isinstance(statistic, str) or statistic not in _NAMED:
        advice = suggestion(str(statistic), _NAMED)
        raise ArgumentError(f"There is no statistic {statistic!r}. {advice} Any function of the outcomes works too.")
    return statistic, _NAMED[statistic]


def statistics_by_group(check: Simulations, statistics: Sequence[Statistic]) -> tuple[list[str], dict[str, np.ndarray]]:
    """The statistics' names, and for each group their values as data sets by statistics. The observed set is first.

    Groups in which an observed statistic isn't finite are left out.
    """
    names, functions = zip(*map(_resolved, statistics), strict=True)
    groups = check.by_group()

    def of(values: np.ndarray) -> list[list[float]]:
        with np.errstate(all="ignore"):
            return [[function(values[at]) for function in functions] for _, at in groups]

    observed = of(check.y)
    if any(np.ndim(value) or np.asarray(value).dtype.kind not in "biuf" for value in observed[0]):
        raise ArgumentError("A statistic must turn the outcomes into one number, as `lambda y: (y == 0).mean()` does.")
    defined = np.isfinite(np.array(observed, float)).all(axis=1)
    if not defined.any():
        raise ArgumentError(f"The observed outcomes have no finite {' and '.join(names)}. Choose another `stat`.")
    if not defined.all():
        check.notes.append(f"It is undefined in {(~defined).sum()} of the groups.")
    figures = np.array([observed, *(of(values) for block in check.replicates(_DRAWS) for values in block)], float)
    return list(names), {group: figures[:, at] for at, (group, _) in enumerate(groups) if defined[at]}


def counts_in_bins(check: Simulations, blocks: Iterable[np.ndarray], low: float, width: float, bins: int) -> np.ndarray:
    """How many whole-number outcomes fall in each bin, as data sets by groups by bins. The observed set is first.

    The bins start at `low`, and there is one more at each end for the values beyond.
    """
    groups, offsets = len(check.groups), check.group_codes[check.rows] * (bins + 2)

    def tally(values: np.ndarray) -> np.ndarray:
        clipped = np.clip(np.nan_to_num(values, nan=np.inf), low - width, low + bins * width)
        position = ((clipped - (low - width)) / width).astype(np.intp)
        return np.bincount(offsets + position, minlength=groups * (bins + 2)).reshape(groups, -1)

    return np.array([tally(check.y), *(tally(values) for block in blocks for values in block)])


def kaplan_meier(times: np.ndarray, happened: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct time, and the estimated share of events that come after it."""
    distinct, position, leaving = np.unique(times, return_inverse=True, return_counts=True)
    at_risk = np.cumsum(leaving[::-1])[::-1]
    return distinct, np.cumprod(1 - np.bincount(position, happened) / at_risk)
