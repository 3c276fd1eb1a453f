"""Which series each row belongs to, and at which of its steps it stands."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from credibly.errors import DataError
from credibly.formula import Frame, Node, deparse, match_levels
from credibly.formula.printing import shown
from credibly.formula.spacing import Spacing, Times
from credibly.regression.terms.timeline import NO_ROWS, Timeline

LONGEST_GAP = 100_000
FEWEST_ADJACENT = 0.05  # the share of rows that must follow another directly, for the step to be believed
CONSECUTIVE = "To take each row as the step after the one before, sort the rows and leave `time` out."


def series_of(frame: Frame, group: Node | None, training: Frame) -> np.ndarray:
    """A number for each row's series. Those that the training rows lack come last."""
    if not group:
        return np.zeros(len(frame), dtype=np.intp)
    own, known = frame.factor(group), training.factor(group).levels
    matched = match_levels(own.levels, known)
    return np.where(matched < 0, len(known) + np.arange(len(matched)), matched)[own.codes]


def learn_spacing(label: str, time: Node, group: Node | None, frame: Frame) -> Spacing:
    """How long one step is. The times of dropped rows show that too."""
    subject, parts = f"{shown(time)} in {label}", [(frame.times(time), series_of(frame, group, frame))]
    _refuse_repeats(label, group, Timeline(parts[0][1], parts[0][0].values), frame)
    for part in frame.dropped_rows([node for node in (time, group) if node]):
        with suppress(DataError):  # such as a last row of totals
            parts.append((part.times(time), series_of(part, group, frame)))
    parts = [(times, series) for times, series in parts if times.kind == parts[0][0].kind]
    times, series = Times.joined([each[0] for each in parts], subject), np.hstack([each[1] for each in parts])
    return Spacing.learn(times, series, subject)


def _refuse_repeats(label: str, group: Node | None, line: Timeline, frame: Frame) -> None:
    if (repeated := (line.elapsed == 0) & (line.depth > 0))[line.order].any():
        row = line.order[np.argmax(repeated[line.order])]
        first, second = frame.table.rows[[line.previous[row], row]] + 1
        hint = "" if group else " If they belong to different series, name those: gr = g."
        hint += " If the time starts again, as months do each year, give one that runs on: time = 12 * year + month."
        raise DataError(f"{label} needs each time once in a series, but rows {first} and {second} share one.{hint}")


class Clock:
    """Turns a term's `time` and `gr` into steps. `fitted` holds those of the training rows, from 0 in each series.

    With `rows_are_steps`, each complete training row is one step after the one before, whatever lies between them.
    """

    def __init__(
        self, label: str, time: Node | None, group: Node | None, frame: Frame, spacing: Spacing, rows_are_steps: bool
    ) -> None:
        self.label, self.time, self.group, self.frame = label, time, group, frame
        self.spacing, self.rows_are_steps = spacing, rows_are_steps
        if time is None:
            self.fitted, self.lengths = self._by_position(self.series(frame))
        else:
            self.subject, self.times = f"{shown(time)} in {label}", frame.times(time)
            self.fitted = self._by_time(time, self.series(frame))
        self.has_gaps = bool(self.fitted.elapsed.max() > 1)
        if self.has_gaps:
            self._refuse_sparse()

    def series(self, frame: Frame) -> np.ndarray:
        return series_of(frame, self.group, self.frame)

    def described(self) -> str:
        """What a step is, and how many have no complete row."""
        if self.rows_are_steps:
            return "steps of 1 complete row"
        step = f"{self.spacing.described(self.times.kind)} in {deparse(self.time)}" if self.time else "1 row"
        missing = int(np.maximum(self.fitted.elapsed - 1, 0).sum())
        return f"steps of {step}; {missing or 'none'} missing"

    # The training rows

    def _by_position(self, series: np.ndarray) -> tuple[Timeline, np.ndarray]:
        """Each row of the user's table is a step, dropped or not. It also gives the step after each series' last."""
        count, dropped = len(series), self.frame.dropped[: 0 if self.rows_are_steps else None]
        everyone = np.append(series, self._series_of_dropped(series, dropped))
        depth = Timeline(everyone, np.append(self.frame.table.rows, dropped)).depth
        starts = np.full(series.max() + 1, len(everyone))
        np.minimum.at(starts, series, depth[:count])
        lengths = np.bincount(everyone[everyone >= 0])[: len(starts)] - starts
        return Timeline(series, depth[:count] - starts[series]), lengths

    def _series_of_dropped(self, series: np.ndarray, dropped: np.ndarray) -> np.ndarray:
        """-1 for a row that lies between two series."""
        if not self.group or not len(dropped):
            return np.zeros(len(dropped), dtype=np.intp)
        found = np.full(len(dropped), -1)
        for part in self.frame.dropped_rows([self.group]):
            found[np.searchsorted(dropped, part.table.rows)] = self.series(part)
        if (unknown := found < 0).any():
            # Where the table lists one series after another, a row's neighbours say which it is in.
            if np.count_nonzero(np.diff(series)) > series.max():
                raise DataError(
                    f"Row {dropped[np.argmax(unknown)] + 1} is a step of {self.label}, but its {shown(self.group)} "
                    "isn't known. Give the data with that filled in, or name a column of times: time = t."
                )
            after, padded = np.searchsorted(self.frame.table.rows, dropped), np.pad(series, 1, constant_values=-1)
            found = np.where(unknown & (padded[after] == padded[after + 1]), padded[after], found)
        return found

    def _by_time(self, time: Node, series: np.ndarray) -> Timeline:
        line = Timeline(series, self.spacing.positions(self.times))
        if self.rows_are_steps:
            return Timeline(series, line.depth)
        counts = self.spacing.counts(line.elapsed)
        if (uneven := np.isnan(counts) | (counts == 0) & (line.depth > 0)).any():
            row, rows = int(np.argmax(uneven)), self.frame.table.rows + 1
            raise DataError(
                f"{self.subject} isn't evenly spaced: rows {rows[line.previous[row]]} and {rows[row]} are "
                f"{line.elapsed[row] / self.spacing.step:.3g} steps apart, if the closest rows are one step apart. "
                f"Round the times to one unit, or use gp({deparse(time)}). {CONSECUTIVE}"
            )
        self._refuse_long_gaps(counts, self.frame.table.rows, "Row {}")
        return Timeline(series, line.accumulated(counts))

    def _refuse_long_gaps(self, counts: np.ndarray, rows: np.ndarray, name: str) -> None:
        if counts.max() > LONGEST_GAP + 1:
            raise DataError(
                f"{name.format(rows[np.argmax(counts)] + 1)} lies {counts.max():,.0f} steps past the one before it in "
                f"{self.label}. The limit is {LONGEST_GAP:,}. Check its time, or give it a series of its own with `gr`."
            )

    def _refuse_sparse(self) -> None:
        gaps = self.fitted.elapsed[self.fitted.depth > 0]
        if (adjacent := np.count_nonzero(gaps == 1)) < FEWEST_ADJACENT * len(gaps):
            raise DataError(
                f"{self.label} describes what carries over from one step to the next, but only {adjacent} of "
                f"{len(gaps)} complete rows are one step after another: most are {np.median(gaps):.0f} or so. Make the "
                "step longer, by leaving out the incomplete rows or rounding the times, or use gp() of the time. "
                + (CONSECUTIVE if self.time else "")
            )

    # New rows

    def with_new(self, frame: Frame, *, continuing: bool) -> tuple[Timeline, Timeline]:
        """The training rows and the new ones, with their steps counted alike.

        With no time column, new rows follow on from the training rows if `continuing`, and else start afresh.
        """
        series = self.series(frame)
        if self.time is None:
            depth = Timeline(series, np.arange(len(frame))).depth
            if continuing:
                return self.fitted, Timeline(series, depth + np.pad(self.lengths, (0, series.max() + 1))[series])
            return NO_ROWS, Timeline(series, depth)
        count, everyone = len(self.frame), np.append(self.fitted.series, series)
        times, spacing = Times.joined([self.times, frame.times(self.time)], self.subject), self.spacing
        if not self.rows_are_steps or self._is_even:
            spacing = spacing.for_forecast(self.times, times, everyone, self.subject)
        line = Timeline(everyone, spacing.positions(times))
        counts = self._counts_by_rows(line) if self.rows_are_steps else spacing.counts(line.elapsed)
        counts[np.isnan(line.times)] = np.nan
        # A training row is off the steps only by following a new row that is.
        rows = np.where(np.arange(len(everyone)) < count, line.previous, np.arange(len(everyone))) - count
        if (between := np.isnan(counts[line.order])).any():
            raise DataError(
                f"{self.subject} is at none of the fitted series' steps in row "
                f"{frame.table.rows[rows[line.order[np.argmax(between)]]] + 1} of the new data. Give times that are "
                "spaced and written as the fitted ones were, or pass incl_autocor=False."
            )
        self._refuse_long_gaps(counts, rows, "New row {}")
        steps = line.accumulated(counts)
        new = Timeline(series, steps[count:])
        _refuse_repeats(self.label, self.group, new, frame)
        return Timeline(self.fitted.series, steps[:count]), new

    @cached_property
    def _is_even(self) -> bool:
        line = Timeline(self.fitted.series, self.spacing.positions(self.times))
        return bool((self.spacing.counts(line.elapsed[line.depth > 0]) == 1).all())

    def _counts_by_rows(self, line: Timeline) -> np.ndarray:
        """Where rows are steps, so is any gap that is ordinary between training rows: all but their longest tenth."""
        count = len(self.frame)
        past = Timeline(line.series[:count], line.times[:count])
        counts, gaps = (line.elapsed > 0) * 1.0, past.elapsed[past.depth > 0]
        if len(gaps):
            longest, ends = np.quantile(gaps, 0.9, method="lower"), np.full(line.series.max() + 1, -np.inf)
            np.maximum.at(ends, past.series, past.times)
            skipping = (line.times > ends[line.series]) & (line.elapsed > 1.2 * longest)
            counts[skipping] = np.rint(line.elapsed[skipping] / gaps[gaps <= longest].mean())
        return counts
