"""Checks of the outcome's whole distribution: densities, distribution functions, histograms and survival curves."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from plotnine import aes, geom_ribbon, ggplot

from credibly.checks.simulations import Simulations
from credibly.checks.statistics import kaplan_meier
from credibly.effects.arrays import evenly_spaced
from credibly.errors import ArgumentError, ModelError
from credibly.plots.curves import bin_edges, density_within, steps
from credibly.plots.parts import Component, Curves, MajorTicks, Panels
from credibly.plots.ppc.frame import SEEN, SIMULATED, axis_window, framed, joined, resemblance, split
from credibly.plots.style import NO_Y_AXIS, panel_columns, size_for
from credibly.plots.text import in_order

Curve = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
_MOST_ROWS, _CURVES = 20_000, 50


def _curves(check: Simulations, simulated: np.ndarray, curve: Curve, observed: Curve | None = None) -> pd.DataFrame:
    """A curve for each group and data set, where draw 0 is the observed one. `observed` makes that from positions."""
    tables, y = [], check.y
    for group, at in check.by_group():
        xs, ys = zip(observed(at) if observed else curve(y[at]), *map(curve, simulated[:, at]), strict=True)
        draw = np.repeat(np.arange(len(xs)), list(map(len, xs)))
        labels = {"group": group, "source": np.where(draw, SIMULATED, SEEN), "draw": draw}
        tables.append(pd.DataFrame({**labels, "x": np.concatenate(xs), "y": np.concatenate(ys)}))
    return joined(check, tables)


def _overlay(check: Simulations, table: pd.DataFrame) -> list[Component]:
    (observed, simulated), mapping = split(table), aes("x", "y", color="source", group="draw")
    alpha = min((5 if check.fit.prior_only else 1.6) / np.sqrt(check.ndraws or 1), 0.9)
    return [Curves(mapping, simulated, size=0.35, alpha=alpha, show_legend=False), Curves(mapping, observed, size=1.1)]


def dens_overlay(check: Simulations) -> ggplot:
    check.thin(_MOST_ROWS)
    simulated = check.simulated(_CURVES)
    window = axis_window(check, check.y, simulated)
    table = _curves(check, simulated, lambda values: density_within(values, window, 128, tails=True))
    # A few data sets with next to no spread would flatten all the others.
    peaks = table.groupby(["source", "group", "draw"], observed=True)["y"].max()
    seen = peaks[SEEN].max()
    usual = peaks[SIMULATED].quantile(0.9) if SIMULATED in peaks else seen
    top = min(peaks.max(), max(1.5 * min(usual, 3 * seen), 1.2 * seen), 8 * max(usual, seen / 100))
    if top < peaks.max():
        check.notes.append("The tallest curves are cut off.")
    parts = [*_overlay(check, table), MajorTicks(xlim=window, ylim=(0, top))]
    return framed(check, table, parts, resemblance(check), x=check.label, y="Density", themed=NO_Y_AXIS)


def _staircase(x: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A line that takes each height from its x until the next."""
    return np.repeat(x, 2)[1:], np.repeat(heights, 2)[:-1]


def _distribution_function(values: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    ordered = np.sort(values)
    inside = ordered[(ordered >= low) & (ordered <= high)]
    x = np.unique(np.r_[low, inside[evenly_spaced(len(inside), 100)], high])
    shares = ordered.searchsorted(x, "right") / len(values)
    if len(x) > 60:
        return x, shares
    return _staircase(np.r_[low, x], np.r_[ordered.searchsorted(low) / len(values), shares])


def ecdf_overlay(check: Simulations) -> ggplot:
    check.thin(_MOST_ROWS)
    simulated = check.simulated(_CURVES)
    window = axis_window(check, check.y, simulated)
    table = _curves(check, simulated, lambda values: _distribution_function(values, *window))
    return framed(check, table, _overlay(check, table), resemblance(check), x=check.label, y="Share at or below")


def km_overlay(check: Simulations) -> ggplot:
    censoring = np.zeros(len(check.outcomes)) if check.response.censoring is None else check.response.censoring
    if not np.isin(censoring, (0, 1)).all():
        raise ModelError("A Kaplan-Meier curve allows only for censoring on the right. Use type='ecdf_overlay'.")
    check.thin(_MOST_ROWS)
    y, happened = check.y, censoring[check.rows] == 0
    start = min(y.min(), 0)

    def observed(at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        times, survival = kaplan_meier(y[at], happened[at])
        shown = evenly_spaced(len(times), 500)
        return _staircase(np.r_[start, times[shown]], np.r_[1, survival[shown]])

    def surviving(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, shares = _distribution_function(values, start, y.max())
        return x, 1 - shares

    table = _curves(check, check.simulated(_CURVES), surviving, observed)
    reading = f"{resemblance(check)} The observed curve is the Kaplan-Meier estimate, which allows for censoring."
    return framed(check, table, _overlay(check, table), reading, x=check.label, y="Share still without the event")


def hist(check: Simulations) -> ggplot:
    check.thin(_MOST_ROWS)
    groups = len(check.by_group())
    simulated = check.simulated(5 if groups == 1 else 3 if groups <= 6 else 1)
    panels = groups * (len(simulated) + 1)
    if panels > 72:
        raise ArgumentError(f"A histogram for each data set would take {panels:,} panels. Ask for fewer with ndraws=.")
    edges = bin_edges(np.r_[check.y, simulated[0]], axis_window(check, check.y, simulated))
    table = _curves(check, simulated, lambda values: steps(edges, np.histogram(values, edges)[0]))
    names = np.where(table["draw"], SIMULATED + " " + table["draw"].astype(str), SEEN)
    table["panel"] = in_order((table["group"].astype(str) + "\n" + names).str.strip())
    columns = panel_columns(panels) if groups == 1 else max(len(simulated) + 1, 6 if groups > 12 else 4)
    bars = geom_ribbon(aes("x", ymin=0, ymax="y", fill="source"), alpha=0.8, show_legend=False)
    parts: list[Component] = [bars, Panels("panel", columns, "fixed" if groups == 1 else "free_y")]
    size = size_for(panels, columns, 1.7)
    return framed(check, table, parts, resemblance(check), scales=None, x=check.label, y="Rows", size=size)
