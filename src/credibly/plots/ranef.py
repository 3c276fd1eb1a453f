"""The caterpillar plot: each group's departure from the population, in order."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from plotnine import aes, geom_point, geom_segment, geom_vline, ggplot

from credibly.arguments import fraction, refuse_unknown
from credibly.draws import summarise
from credibly.errors import ArgumentError, ModelError, suggestion
from credibly.plots.curves import evenly_spaced
from credibly.plots.parts import Panels
from credibly.plots.style import GREY, draws_colour, figure, panel_columns, size_for
from credibly.plots.text import in_order, value_labels, width_label

if TYPE_CHECKING:
    from credibly.fit.fit import Fit

_MOST_NAMED, _MOST_DRAWN, _MOST_PANELS = 40, 150, 12


def plot_ranef(fit: "Fit", group: str | None = None, *, prob: float = 0.95, **unknown: Any) -> ggplot:
    """The median and interval of every level's effect, with a panel for each grouping factor and coefficient."""
    refuse_unknown(plot_ranef, unknown)
    prob = fraction("prob", prob)
    tables = [table for name in _arrays_of(fit, group) for table in _ranked(fit, name, prob)]
    notes = [f"Medians and {width_label(prob)} intervals, on the scale of the linear predictor."]
    if len(tables) > _MOST_PANELS:
        notes.append(f"These are the first {_MOST_PANELS} of {len(tables)} panels: choose others with group=.")
        tables = tables[:_MOST_PANELS]
    most = max(map(len, tables))
    if most > _MOST_NAMED:
        notes.append(f"More than {_MOST_NAMED} levels are shown by rank; the plot's .data names them all.")
    if most > _MOST_DRAWN:
        notes.append(f"Of up to {most:,} levels, {_MOST_DRAWN} are drawn, evenly spaced from lowest to highest.")
    table = pd.concat(tables, ignore_index=True)
    table["panel"] = in_order(table["panel"])
    drawn = pd.concat([each.iloc[evenly_spaced(len(each), _MOST_DRAWN)] for each in tables], ignore_index=True)
    drawn = drawn.astype({"panel": table["panel"].dtype})
    names = {each["panel"].iloc[0]: value_labels(each["level"]) for each in tables if len(each) <= _MOST_NAMED}
    colour, crowded = draws_colour(fit), most > _MOST_NAMED
    parts = [
        geom_vline(xintercept=0, color=GREY, linetype="dashed"),
        geom_segment(aes("lower", "rank", xend="upper", yend="rank"), drawn, color=colour, alpha=0.4 if crowded else 1),
        geom_point(aes("estimate", "rank"), drawn, color=colour, size=1.2 if crowded else 2.2, stroke=0),
        Panels("panel", panel_columns(len(tables)), labels=names, axis="y"),
    ]
    size = size_for(len(tables), row_height=max(0.15 * max(map(len, names.values()), default=0), 3))
    return figure(
        table, parts, x="Departure from the population's value", y="Rank" * (not names), notes=notes, size=size
    )


def _arrays_of(fit: "Fit", group: str | None) -> list[str]:
    arrays = [name for name, array in fit.draws.arrays.items() if name.startswith("r_") and array.rows.ndim == 2]
    if not arrays:
        raise ModelError("The model has no group terms, such as (1 | g), so it has no group effects to plot.")
    chosen = [name for name in arrays if group is None or name == f"r_{group}" or name.startswith(f"r_{group}__")]
    if not chosen:
        groups = [name.removeprefix("r_") for name in arrays]
        raise ArgumentError(f"The model has no group {group!r}. {suggestion(str(group), groups)}")
    return chosen


def _ranked(fit: "Fit", name: str, prob: float) -> list[pd.DataFrame]:
    """For each coefficient, the levels from lowest to highest."""
    array, group, tables = fit.draws.arrays[name], name.removeprefix("r_"), []
    levels, terms = array.labels
    for rows, term in zip(array.rows.T, terms, strict=True):
        estimate, _, lower, upper = summarise(fit.draws.values[rows], prob, robust=True).T
        labels = {"panel": f"{group}: {term}", "group": group, "term": term, "level": list(levels)}
        table = pd.DataFrame({**labels, "estimate": estimate, "lower": lower, "upper": upper})
        tables.append(table.sort_values("estimate").assign(rank=np.arange(len(levels)) + 1))
    return tables
