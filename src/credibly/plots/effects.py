"""The plot of conditional effects: a curve or a set of points for each effect, in panels."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from plotnine import (
    aes,
    element_text,
    geom_linerange,
    geom_point,
    geom_ribbon,
    ggplot,
    scale_x_continuous,
    scale_x_discrete,
)

from credibly.arguments import generator
from credibly.effects import conditional
from credibly.effects.arrays import evenly_spaced
from credibly.effects.conditional import ConditionalEffects, Estimates, Target
from credibly.effects.grid import Effect, Effects
from credibly.errors import ArgumentError
from credibly.fit.fit import Fit
from credibly.plots import effect_captions
from credibly.plots.curves import Window, share_outside, window_around
from credibly.plots.parts import Component, Curves, MajorTicks, Panels, date_breaks, date_labels
from credibly.plots.style import distinct_colours, draws_colour, figure, legend, panel_columns, size_for
from credibly.plots.text import all_plain, in_order
from credibly.wording import number

_MOST_PANELS, _MOST_POINTS = 36, 2000


def conditional_effects(
    fit: Fit,
    effects: Effects = None,
    *,
    conditions: object = None,
    int_conditions: Mapping[str, ArrayLike] | None = None,
    method: str = "posterior_epred",
    spaghetti: bool = False,
    ndraws: int | None = None,
    prob: float = 0.95,
    points: bool = False,
    re_formula: str | None = "NA",
    dpar: str | None = None,
    nlpar: str | None = None,
    resp: str | None = None,
    resolution: int = 100,
    seed: int | None = None,
) -> ggplot:
    """The median prediction and its interval along each effect. `Fit.conditional_effects` has the details."""
    target = Target.of(fit, method, dpar, nlpar, resp)
    has_numeric_outcome = target.is_on_outcome_scale and not target.response.categories
    if points and not has_numeric_outcome:
        raise ArgumentError("points=True shows the outcomes, which aren't on the scale of this plot. Leave it out.")
    result = conditional.conditional_effects(
        fit,
        effects,
        conditions=conditions,
        int_conditions=int_conditions,
        method=method,
        single_draws=spaghetti,
        ndraws=ndraws,
        prob=prob,
        re_formula=re_formula,
        dpar=dpar,
        nlpar=nlpar,
        resp=resp,
        resolution=resolution,
        seed=seed,
    )
    chosen = result.effects
    table = pd.concat([_laid_out(each, among_others=len(chosen) > 1) for each in result.estimates], ignore_index=True)
    table = table.assign(panel__=in_order(table["panel__"]), curve__=in_order(table["curve__"]))
    panels = len(table["panel__"].cat.categories)
    if panels > _MOST_PANELS:
        raise ArgumentError(f"This would take {panels} panels. Ask for fewer effects or conditions at a time.")

    notes, window = effect_captions.notes(result, prob, prior_only=fit.prior_only), None
    if fit.prior_only and has_numeric_outcome:
        window, note = _prior_window(table, result.outcomes_at_reference())
        notes.append(note)
    singles = np.hstack([each.single_draws for each in result.estimates])
    parts = _layers(table, singles, window, darkness=5 if fit.prior_only else 2)
    if points:
        shown = evenly_spaced(len(result.data), _MOST_POINTS)
        dots = _points(result, table, shown)
        parts.insert(0, geom_point(aes("x__", "y__", color="curve__"), dots, alpha=0.35, size=1.6, stroke=0))
        notes += effect_captions.about_points(result, len(shown))
    parts += [*_x_axes(table, chosen), *_legend(result, table, draws_colour(fit))]

    widths = (50 if each.along.dated else sum(len(text) + 2 for text in each.along.labels) for each in chosen)
    crowded = max(widths) > 70 / panel_columns(panels)
    slanted = {"axis_text_x": element_text(rotation=45, ha="right")} if crowded else {}
    x, y = chosen[0].along.column if len(chosen) == 1 else "", effect_captions.y_title(result, table)
    return figure(table, parts, x=x, y=y, notes=notes, size=size_for(panels), themed=slanted)


def _laid_out(estimates: Estimates, *, among_others: bool) -> pd.DataFrame:
    """The estimates, with the panel, curve and x position that each row is drawn at."""
    effect, table = estimates.effect, estimates.table.copy()
    second = f"{effect.by.column} = " + table["effect2__"] if effect.by else table["effect2__"]
    strips, title = [table["cond__"]], effect.along.column
    if "cats__" in table:  # the categories take the colours, so the second column gets panels
        curve = table["cats__"]
        strips.append(second)
    else:
        curve = second if among_others else table["effect2__"]
        title += f" by {effect.by.column}" if effect.by else ""
    if among_others:
        strips.insert(0, [title] * len(table))
    panel = ["\n".join(filter(None, lines)) for lines in zip(*strips, strict=True)]
    table.insert(table.columns.get_loc("effect__") + 1, "curve__", curve)
    table.insert(table.columns.get_loc("estimate__"), "panel__", panel)
    turn, curves = pd.factorize(curve)
    dodge = 0.6 * ((turn + 0.5) / len(curves) - 0.5) if effect.along.labels else 0
    return table.assign(x__=table["effect1__"] + dodge, categorical__=bool(effect.along.labels))


def _legend(result: ConditionalEffects, table: pd.DataFrame, single_colour: str) -> list[Component]:
    labels = list(table["curve__"].cat.categories)
    named, by = [label for label in labels if label], result.effects[0].by
    colours = distinct_colours(["", *named] if "" in labels else named) if named else {"": single_colour}
    title = result.target.response.name if "cats__" in table else by.column if by and len(result.effects) == 1 else ""
    return legend(colours, title, shown=named)


def _x_axes(table: pd.DataFrame, effects: Sequence[Effect]) -> list[Component]:
    """The panels, or the one scale, with categories and dates named along them."""
    sweeps = {effect.name: effect.along for effect in effects}
    along = {panel: sweeps[name] for panel, name in zip(table["panel__"], table["effect__"], strict=True)}
    if len(along) > 1:
        ticks = {panel: sweep.labels for panel, sweep in along.items()}
        dated = [panel for panel, sweep in along.items() if sweep.dated]
        return [Panels("panel__", panel_columns(len(along)), "free_x", ticks, dated=dated)]
    if labels := effects[0].along.labels:
        return [scale_x_discrete(limits=list(labels), labels=all_plain)]
    return [scale_x_continuous(breaks=date_breaks, labels=date_labels)] if effects[0].along.dated else []


def _prior_window(table: pd.DataFrame, observed: np.ndarray) -> tuple[Window | None, str]:
    """Limits for the y axis, if vague priors reach so far that nothing could be seen without them."""
    limits = table[["lower__", "estimate__", "upper__"]].to_numpy()
    window = window_around(observed, limits.ravel(), tail=0)
    if not share_outside(limits, window):
        return None, ""
    farthest = limits.flat[np.abs(limits).argmax()]
    return window, f"The intervals run past the range shown, out to {number(farthest)} at least."


def _layers(table: pd.DataFrame, singles: np.ndarray, window: Window | None, darkness: float) -> list[Component]:
    """Lines with bands or single draws for numbers, and points with ranges for categories."""
    columns = ["panel__", "curve__", "x__", "estimate__", "lower__", "upper__"]
    categorical, parts = table["categorical__"].to_numpy(), list[Component]()
    if window:
        # Shapes that reach astronomically far off the panel are drawn wrongly.
        reach = np.array(window) + 100 * np.ptp(window) * np.array([-1, 1])
        table, singles = table.assign(**{name: table[name].clip(*reach) for name in columns[3:]}), singles.clip(*reach)
        parts.append(MajorTicks(ylim=window))
    lines, ranges = table.loc[~categorical, columns], table.loc[categorical, columns]
    centre, limits = aes("x__", "estimate__", color="curve__"), {"ymin": "lower__", "ymax": "upper__"}
    if len(lines) and len(singles):
        curve = np.tile(lines["curve__"].cat.codes.to_numpy(int), len(singles))
        strand = curve * len(singles) + np.repeat(np.arange(len(singles)), len(lines))
        strands = pd.concat([lines[columns[:3]]] * len(singles), ignore_index=True)
        strands = strands.assign(y__=singles[:, ~categorical].ravel(), strand__=strand)
        mapping = aes("x__", "y__", color="curve__", group="strand__")
        parts.append(
            Curves(mapping, strands, size=0.3, alpha=min(darkness / len(singles) ** 0.5, 0.8), show_legend=False)
        )
    elif len(lines):
        parts.append(geom_ribbon(aes("x__", fill="curve__", **limits), lines, alpha=0.2))
    if len(lines):
        parts.append(Curves(centre, lines, size=1))
    if len(ranges):
        parts.append(geom_linerange(aes("x__", color="curve__", **limits), ranges, size=0.9, show_legend=False))
        parts.append(geom_point(centre, ranges, size=3.5, stroke=0, show_legend=not len(lines)))
    return parts


def _points(result: ConditionalEffects, table: pd.DataFrame, shown: np.ndarray) -> pd.DataFrame:
    """The observed outcomes of the rows `shown`, in each panel and beside each curve that they belong to."""
    by_name, jitter = {each.name: each for each in result.effects}, generator(0).uniform(-0.05, 0.05, len(shown))
    parts = []
    for (panel, name, curve), rows in table.groupby(["panel__", "effect__", "curve__"], observed=True):
        along = by_name[name].along
        y, column = result.outcomes_beside(by_name[name], rows.iloc[0], shown), result.data[along.column].iloc[shown]
        x = rows["x__"].to_numpy()[along.nearest(column)] + jitter if along.labels else along.positions(column)
        kept = ~np.isnan(x) & ~np.isnan(y)
        parts.append(pd.DataFrame({"panel__": panel, "curve__": curve, "x__": x[kept], "y__": y[kept]}))
    return pd.concat(parts, ignore_index=True).astype(table.dtypes[["panel__", "curve__"]].to_dict())
