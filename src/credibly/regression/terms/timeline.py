"""Rows in their series, in order of time."""

from functools import cached_property

import numpy as np


class Timeline:
    """`order` sorts the rows by series and time, and `depth` counts the rows before each in its series."""

    def __init__(self, series: np.ndarray, times: np.ndarray) -> None:
        self.series, self.times, self.order = series, times, np.lexsort((times, series))
        self.place = np.empty_like(self.order)
        self.place[self.order] = np.arange(len(series))
        self.depth = self.place - np.searchsorted(series[self.order], series)

    def lagged(self, lag: int) -> tuple[np.ndarray, np.ndarray]:
        """The row this far before each, and 1 where there is one."""
        return self.order[np.maximum(self.place - lag, 0)], (self.depth >= lag) * 1.0

    @cached_property
    def previous(self) -> np.ndarray:
        """The row before each in its series. The first has itself."""
        return np.where(self.depth > 0, self.lagged(1)[0], np.arange(len(self.series)))

    @cached_property
    def elapsed(self) -> np.ndarray:
        """The time since the row before, or 0 for the first."""
        return self.times - self.times[self.previous]

    def accumulated(self, counts: np.ndarray) -> np.ndarray:
        """The running total of a number for each row, within each series."""
        totals = np.cumsum(counts[self.order]).astype(np.int64)
        return totals[self.place] - totals[self.place - self.depth]

    def laid_out(self) -> np.ndarray:
        """Each row's place when every step of each series is listed, one series after another."""
        return np.cumsum(np.where(self.depth, self.elapsed, 1)[self.order])[self.place] - 1


NO_ROWS = Timeline(np.empty(0, np.intp), np.empty(0, np.int64))
