"""The caterpillar plot: each group's departure from the population, in order."""

import pandas as pd
from plotnine import aes, geom_point, geom_segment, geom_vline, ggplot

from credibly.arguments import fraction
from credibly.effects.arrays import evenly_spaced
from credibly.effects.group_effects import ranked_group_effects
from credibly.effects.labels import value_labels
from credibly.fit.fit import Fit
from credibly.plots.parts import Component, Panels
from credibly.plots.style import GREY, draws_colour, figure, panel_columns, size_for
from credibly.plots.text import in_order, width_label

_MOST_NAMED, _MOST_DRAWN, _MOST_PANELS = 40, 150, 12


def plot_ranef(fit: Fit, group: str | None = None, *, prob: float = 0.95) -> ggplot:
    """The median and interval of every level's effect, with a panel for each grouping factor and coefficient."""
    prob = fraction("prob", prob)
    tables = ranked_group_effects(fit, group, prob)
    for table in tables:
        table.insert(0, "panel", table["group"] + ": " + table["term"])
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
    parts: list[Component] = [
        geom_vline(xintercept=0, color=GREY, linetype="dashed"),
        geom_segment(aes("lower", "rank", xend="upper", yend="rank"), drawn, color=colour, alpha=0.4 if crowded else 1),
        geom_point(aes("estimate", "rank"), drawn, color=colour, size=1.2 if crowded else 2.2, stroke=0),
        Panels("panel", panel_columns(len(tables)), labels=names, axis="y"),
    ]
    size = size_for(len(tables), row_height=max(0.15 * max(map(len, names.values()), default=0), 3))
    return figure(
        table, parts, x="Departure from the population's value", y="Rank" if not names else "", notes=notes, size=size
    )
