"""Every step that a prediction has to pass through, from the training rows that matter to the last row asked for."""

from dataclasses import dataclass

import numpy as np

from credibly.regression.terms.kalman import OBSERVED, START
from credibly.regression.terms.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Steps:
    """The steps of each series, one series after another, as the Kalman filter takes them."""

    flags: np.ndarray
    series: np.ndarray
    places: np.ndarray  # the step of each row asked for
    past_rows: np.ndarray  # the training rows that they follow on from
    past_places: np.ndarray

    @classmethod
    def of(cls, past: Timeline, new: Timeline, observed: np.ndarray, reach: int | None = None) -> "Steps":
        """`observed` marks the new rows that have an outcome. `reach` adjacent outcomes hide all before them."""
        count, far = max(past.series.max(initial=0), new.series.max()) + 1, np.iinfo(np.int64).max
        first, last, begin = np.full(count, far), np.full(count, -1), np.zeros(count, np.int64)
        np.minimum.at(first, new.series, new.times)
        np.maximum.at(last, new.series, new.times)
        if reach:
            earliest = past.times[past.lagged(reach - 1)[0]]
            hiding = (past.depth >= reach - 1) & (past.times - earliest < reach) & (past.times < first[past.series])
            np.maximum.at(begin, past.series[hiding], earliest[hiding])
        rows = np.flatnonzero((past.times >= begin[past.series]) & (past.times <= last[past.series]))
        series, times = np.append(past.series[rows], new.series), np.append(past.times[rows], new.times)
        # A series starts at its first outcome, as in fitting. Any rows before that are a series of their own.
        known, start = np.append(np.ones(len(rows), bool), observed), np.full(count, far)
        np.minimum.at(start, series[known], times[known])
        line = Timeline(2 * series + (times >= start[series]), times)
        places = line.laid_out()
        flags, labels = np.zeros(places.max() + 1, np.int64), np.zeros(places.max() + 1, np.intp)
        flags[places[known]] |= OBSERVED
        flags[places[line.depth == 0]] |= START
        labels[places] = series
        return cls(flags, np.maximum.accumulate(labels), places[len(rows) :], rows, places[: len(rows)])

    @property
    def observed(self) -> np.ndarray:
        return self.flags & OBSERVED > 0

    @property
    def next_rows(self) -> np.ndarray:
        """For each step, the row asked for that is at it, or else the next."""
        order = np.argsort(self.places)
        return order[np.searchsorted(self.places[order], np.arange(len(self.flags))).clip(max=len(order) - 1)]

    @property
    def after_gap(self) -> np.ndarray:
        """The steps that have an outcome, and follow one that has none."""
        return self.observed & ~np.roll(self.observed, 1) & (self.flags & START == 0)

    @property
    def skipped(self) -> np.ndarray:
        """The steps with no row at all."""
        skipped = ~self.observed
        skipped[self.places] = False
        return skipped
