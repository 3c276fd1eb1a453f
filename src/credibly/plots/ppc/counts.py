"""Checks of a discrete outcome: how often each value occurs."""

from itertools import chain

import numpy as np
import pandas as pd
from plotnine import aes, geom_linerange, geom_point, geom_rect, geom_ribbon, ggplot, scale_x_continuous, scale_y_sqrt

from credibly.checks.simulations import Simulations
from credibly.checks.statistics import counts_in_bins
from credibly.errors import ArgumentError
from credibly.plots.curves import bulk, window_around
from credibly.plots.parts import Component, Curves
from credibly.plots.ppc.frame import SEEN, SIMULATED, framed, joined
from credibly.plots.text import all_plain
from credibly.wording import number, percent

_MOST_BARS, _DRAWS = 50, 500


def _range_of_bars(check: Simulations, sample: np.ndarray) -> tuple[float, float]:
    if check.response.categories:
        return 1, len(check.response.categories)
    y = check.y
    # A few huge counts go in the last bar, so that the common ones keep a bar each.
    observed = y if np.ptp(y) < _MOST_BARS else np.array([y.min(), max(bulk(y, 0.01)[1], y.min() + _MOST_BARS - 1)])
    low, high = window_around(observed, sample, 0.01 if check.fit.prior_only else 0.002)
    if np.ptp(y) >= _MOST_BARS and not check.fit.prior_only:
        high = min(high, max(observed[1], bulk(sample, 0.05)[1]))
    return (np.ceil(low), np.floor(high)) if high - low > 1 or np.ptp(y) else (y[0], y[0] + 1)


def _frequencies(check: Simulations) -> tuple[pd.DataFrame, list[Component]]:
    """Each bar's observed count with the median and 90% interval of the simulated ones, and the scale for the bars."""
    y = check.y
    if (y != np.rint(y)).any():
        raise ArgumentError("Bars are for counts and categories, and this outcome has fractions. Use type='hist'.")
    blocks = check.replicates(_DRAWS)
    first = next(blocks)
    low, high = _range_of_bars(check, first[:, :: max(first.size // 200_000, 1)].ravel())
    width = 1 if check.response.categories else np.ceil((high - low + 1) / _MOST_BARS)
    bars = int((high - low) // width) + 1
    high = low + bars * width - 1
    counts = counts_in_bins(check, chain([first], blocks), low, width, bars)
    for beyond, end, words in (
        (0, 1, f"first bar also holds all below {number(low)}"),
        (-1, -2, f"last bar also holds all above {number(high)}"),
    ):
        if counts[:, :, beyond].any():
            share = counts[1:, :, beyond].sum() / counts[1:].sum()
            check.notes.append(f"The {words}: {percent(share)} of the simulated values.")
        counts[:, :, end] += counts[:, :, beyond]
    if width > 1:
        check.notes.append(f"Each bar spans {number(width)} values.")
    x = low + width * np.arange(bars) + (width - 1) / 2
    lower, median, upper = np.quantile(counts[1:, :, 1:-1], [0.05, 0.5, 0.95], axis=0)
    columns = {"observed": counts[0, :, 1:-1], "median": median, "lower": lower, "upper": upper}
    edges = {"x": x, "left": x - 0.45 * width, "right": x + 0.45 * width}
    tables = [
        pd.DataFrame({"group": group, **edges, **{name: values[code] for name, values in columns.items()}})
        for code, group in enumerate(check.groups)
        if counts[0, code].any()
    ]
    names = check.names or ({value: number(value) for value in x} if bars <= 12 and width == 1 else {})
    scale: list[Component] = [scale_x_continuous(breaks=list(names), labels=all_plain(names.values()))] if names else []
    return joined(check, tables), scale


def _observed_bars(table: pd.DataFrame) -> geom_rect:
    mapping = aes(xmin="left", xmax="right", ymin=0, ymax="observed", fill="source")
    return geom_rect(mapping, table.assign(source=SEEN), alpha=0.45, show_legend=False)


def bars(check: Simulations) -> ggplot:
    table, scale = _frequencies(check)
    simulated, thin = table.assign(source=SIMULATED), len(table) > 30
    ranges = aes("x", ymin="lower", ymax="upper", color="source")
    parts: list[Component] = [
        _observed_bars(table),
        geom_linerange(ranges, simulated, size=0.6 if thin else 0.9, show_legend=False),
        geom_point(aes("x", "median", color="source"), simulated, size=2 if thin else 3, stroke=0),
    ]
    reading = "Bars are the observed counts; points and lines are the median and 90% interval of the simulated ones."
    return framed(check, table, parts + scale, reading, scales="free_y", x=check.label, y="Rows")


def rootogram(check: Simulations) -> ggplot:
    table, scale = _frequencies(check)
    simulated = table.assign(source=SIMULATED)
    parts: list[Component] = [
        _observed_bars(table),
        geom_ribbon(aes("x", ymin="lower", ymax="upper", fill="source"), simulated, alpha=0.25, show_legend=False),
        Curves(aes("x", "median", color="source"), simulated, size=0.9),
        scale_y_sqrt(),
    ]
    reading = "Bars are the observed counts; the line and band are the median and 90% interval of the simulated ones."
    return framed(check, table, parts + scale, reading, scales="free_y", x=check.label, y="Rows (square-root scale)")
