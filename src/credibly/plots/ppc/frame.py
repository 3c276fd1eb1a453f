"""What the figures of all predictive checks share: the legend, a panel for each group, and the notes."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from plotnine import ggplot

from credibly.checks.simulations import Simulations
from credibly.effects.arrays import evenly_spaced
from credibly.plots.curves import Window, share_outside, window_around
from credibly.plots.parts import Component, Panels, Scales
from credibly.plots.style import OBSERVED, Size, Themed, draws_colour, figure, legend, panel_columns, size_for
from credibly.wording import number, percent

SEEN, SIMULATED = "Observed", "Simulated"


def joined(check: Simulations, tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    groups = pd.CategoricalDtype([label for label, _ in check.by_group()])
    return pd.concat(tables, ignore_index=True).astype({"group": groups})


def split(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The observed rows and the simulated ones."""
    return table[table["source"] == SEEN], table[table["source"] == SIMULATED]


def framed(
    check: Simulations,
    table: pd.DataFrame,
    parts: Sequence[Component | None],
    reading: str,
    *,
    scales: Scales | None = "fixed",
    with_legend: bool = True,
    x: str,
    y: str,
    size: Size | None = None,
    themed: Themed | None = None,
) -> ggplot:
    """The whole figure. `scales` is how the groups' panels share axes, or None if the parts make their own panels."""
    panels, fit = len(check.by_group()), check.fit
    parts = [*parts, *(legend({SEEN: OBSERVED, SIMULATED: draws_colour(fit)}) if with_legend else ())]
    if check.groups != [""] and scales:
        parts.append(Panels("group", panel_columns(panels), scales))
    count = f"{check.ndraws:,} data sets were" if (check.ndraws or 0) > 1 else "The outcomes were"
    source = f"{count} simulated from the {'priors alone' if fit.prior_only else 'posterior'}."
    notes = [source, reading, *check.notes]
    return figure(table, parts, x=x, y=y, notes=notes, size=size or size_for(panels), themed=themed)


def axis_window(
    check: Simulations, observed: np.ndarray, simulated: np.ndarray, what: str = "simulated values"
) -> Window:
    """The limits of an axis, with a note on how much they leave out."""
    sample = simulated.ravel()[evenly_spaced(simulated.size, 200_000)]
    window = window_around(observed, sample, 0.01 if check.fit.prior_only else 0.0005)
    outside = share_outside(simulated, window)
    if outside >= 0.005 or (check.fit.prior_only and outside):
        limits = f"{number(window[0])} to {number(window[1])}"
        check.notes.append(f"Outside the range shown, {limits}, lie {percent(outside)} of the {what}.")
    elif check.fit.prior_only:
        check.notes.append(f"None of the {what} lie outside the range shown.")
    return window


def resemblance(check: Simulations) -> str:
    if check.fit.prior_only:
        return "Sensible priors cover the plausible values, and few absurd ones."
    return "If the model fits, the observed data look like one of them."
