"""Checks of a number, or two, computed from each data set."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from plotnine import aes, geom_point, geom_rect, geom_vline, ggplot

from credibly.checks.simulations import Simulations
from credibly.checks.statistics import Statistic, statistics_by_group
from credibly.errors import ArgumentError
from credibly.plots.curves import Window, histogram, share_outside, window_around
from credibly.plots.ppc.frame import SEEN, SIMULATED, framed, joined, split
from credibly.wording import number, percent


def _computed(check: Simulations, statistics: dict[str, Statistic]) -> tuple[pd.DataFrame, list[str]]:
    """A column for each statistic, and a row for each group and data set, where draw 0 is the observed one."""
    names, by_group = statistics_by_group(check, list(statistics.values()))
    tables = []
    for group, figures in by_group.items():
        draw = np.arange(len(figures))
        labels = {"group": group, "source": np.where(draw, SIMULATED, SEEN), "draw": draw}
        tables.append(pd.DataFrame(labels | dict(zip(statistics, figures.T, strict=True))))
    return joined(check, tables), names


def _window(rows: pd.DataFrame, column: str, prior_only: bool) -> Window:
    observed, simulated = (each[column].to_numpy() for each in split(rows))
    return window_around(observed, simulated, 0.01 if prior_only else 0)


def _note_outside(check: Simulations, share: float) -> None:
    if share:
        check.notes.append(f"Outside the range shown, or undefined, are {percent(share)} of the simulated values.")
    elif check.fit.prior_only:
        check.notes.append("None of the simulated values lie outside the range shown.")


def stat(check: Simulations, statistic: Statistic | Sequence[Statistic] | None) -> ggplot:
    if isinstance(statistic, list | tuple):
        raise ArgumentError("type='stat' takes one statistic. For two, use type='stat_2d'.")
    table, (name,) = _computed(check, {"value": statistic or "mean"})  # type: ignore[dict-item]
    (observed, simulated), bars, outside = split(table), [], []
    for group, rows in table.groupby("group", observed=True):
        values, window = split(rows)[1]["value"].to_numpy(), _window(rows, "value", check.fit.prior_only)
        bars.append(histogram(values, window).assign(group=group, source=SIMULATED))
        outside.append(share_outside(values, window))
    _note_outside(check, float(np.mean(outside)))
    boxes = aes(xmin="left", xmax="right", ymin=0, ymax="count", fill="source")
    parts = [
        geom_rect(boxes, joined(check, bars), alpha=0.7),
        geom_vline(aes(xintercept="value", color="source"), observed, size=1.2, show_legend=False),
    ]
    reading = "" if check.fit.prior_only else "A line far out in a tail shows something that the model misses."
    if len(observed) == 1:
        seen = observed["value"].iloc[0]
        above, below = (percent(side.mean()) for side in (simulated["value"] > seen, simulated["value"] < seen))
        reading = f"The observed {name} is {number(seen)}: {below} of them have less, and {above} more. {reading}"
    return framed(check, table, parts, reading.strip(), scales="free", x=f"{name} of {check.label}", y="Data sets")


def stat_2d(check: Simulations, statistics: Statistic | Sequence[Statistic] | None) -> ggplot:
    statistics = statistics or ("mean", "sd")
    if not isinstance(statistics, list | tuple) or len(statistics) != 2:
        raise ArgumentError("type='stat_2d' takes two statistics, as in stat=('mean', 'sd').")
    table, names = _computed(check, dict(zip("xy", statistics, strict=True)))
    inside = pd.Series(True, table.index)
    for _, rows in table.groupby("group", observed=True):
        for axis in "xy":
            inside[rows.index] &= rows[axis].between(*_window(rows, axis, check.fit.prior_only))
    _note_outside(check, 1 - inside[table["draw"] > 0].mean())
    (observed, simulated), mapping = split(table[inside]), aes("x", "y", color="source")
    parts = [
        geom_point(mapping, simulated, alpha=0.4, size=1.6, stroke=0, show_legend=False),
        geom_point(mapping, observed, size=4.5, stroke=0),
    ]
    reading = "If the model fits, the observed point lies within their cloud." if not check.fit.prior_only else ""
    x, y = (f"{name} of {check.label}" for name in names)
    return framed(check, table, parts, reading, scales="free", x=x, y=y)
