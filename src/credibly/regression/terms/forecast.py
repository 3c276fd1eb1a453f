"""Rows in the order of time, and the carrying of residuals along them into new rows."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from credibly.errors import DataError

MOST_SKIPPED = 100_000


class Timeline:
    """`order` sorts the rows by series and time, and `depth` counts the rows before each in its series."""

    def __init__(self, series: np.ndarray, times: np.ndarray) -> None:
        self.series, self.times, self.order = series, times, np.lexsort((times, series))
        self.place = np.argsort(self.order)
        self.depth = self.place - np.searchsorted(series[self.order], series)

    def repeats(self) -> np.ndarray:
        """The first two rows that share a series and a time, if any do."""
        same = (np.diff(self.times[self.order]) == 0) & (np.diff(self.series[self.order]) == 0)
        return self.order[np.argmax(same) :][: 2 * int(same.any())]

    def lagged(self, lag: int) -> tuple[np.ndarray, np.ndarray]:
        """The row this far before each, and 1 where there is one."""
        return self.order[np.maximum(self.place - lag, 0)], (self.depth >= lag) * 1.0

    def rows_of(self, series: int) -> np.ndarray:
        return self.order[slice(*np.searchsorted(self.series[self.order], [series, series + 1]))]

    @cached_property
    def _ordinary_gaps(self) -> tuple[float, float]:
        """The mean and the longest time from one row to the next, leaving out the longest tenth."""
        gaps = np.diff(self.times[self.order])[self.depth[self.order][1:] > 0]
        if not len(gaps):
            return np.inf, np.inf
        longest = float(np.quantile(gaps, 0.9, method="lower"))
        return float(gaps[gaps <= longest].mean()), longest

    def skipped(self, gap: float) -> int:
        """How many steps fit within this time. An ordinary gap, such as a weekend, holds none, as in training."""
        mean, longest = self._ordinary_gaps
        steps = 0 if gap <= 1.2 * longest else round(gap / mean) - 1
        if steps > MOST_SKIPPED:
            raise DataError(f"A new row lies {steps:,} steps past the one before it. The limit is {MOST_SKIPPED:,}.")
        return steps


def forecast(
    past: Timeline,
    new: Timeline,
    fitted_errors: Callable[[np.ndarray], np.ndarray],
    residuals: np.ndarray,
    coefficients: Sequence[np.ndarray],
    innovation: Callable[[int], Any],
) -> tuple[np.ndarray, np.ndarray]:
    """What earlier rows carry into each new row's mean, and the innovation drawn for it. Both are rows by draws.

    A row passes on its own residual if it has one, else that of the training row at its time, else a simulated one.
    Steps that the new rows skip, past the end of the training rows, are simulated too.
    """
    ar, ma = coefficients
    lags, carried, innovations = max(len(ar), len(ma)), np.empty(residuals.shape), np.empty(residuals.shape)
    for series in np.unique(new.series):
        old, rows = past.rows_of(series), new.rows_of(series)
        places = np.searchsorted(past.times[old], new.times[rows])
        needed = np.unique(np.clip(places[:, None] + np.arange(-lags, 1), 0, len(old) - 1)) if len(old) else places[:0]
        known = dict(zip(needed.tolist(), fitted_errors(old[needed]), strict=True)) if len(needed) else {}
        history: list[np.ndarray] = []
        taken, latest = 0, past.times[old[-1]] if len(old) else new.times[rows[0]]
        for row, place in zip(rows.tolist(), places.tolist(), strict=True):
            time = new.times[row]
            history += [known[earlier] for earlier in range(max(taken, place - lags), place)]
            for _ in range(past.skipped(time - latest)):
                history = [*history[-lags:], _weighted(ar, history) + innovation(row)]
            twin = place < len(old) and past.times[old[place]] == time
            taken, latest = place + twin, max(latest, time)
            from_ar, from_ma = _weighted(ar, history), _weighted(ma, history)
            carried[row], innovations[row] = from_ar + from_ma, innovation(row)
            if not np.isnan(residuals[row, 0]):
                own = residuals[row] - from_ma
            else:
                own = known[place] if twin else from_ar + innovations[row]
            history = [*history[-lags:], own]
    return carried, innovations


def _weighted(coefficients: np.ndarray, history: Sequence[np.ndarray]) -> Any:
    return sum(coefficient * error for coefficient, error in zip(coefficients, reversed(history), strict=False))
