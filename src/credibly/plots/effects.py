"""How the prediction changes with one predictor, or two, while the others are held."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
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

from credibly.arguments import fraction, generator, one_of, refuse_unknown, whole_number
from credibly.draws import summarise
from credibly.effects.estimand import named_groups
from credibly.effects.grid import Effect, Effects, chosen_effects, condition_rows
from credibly.errors import ArgumentError
from credibly.fit.observed import Observed
from credibly.fit.options import PredictionOptions
from credibly.fit.prediction import Prediction
from credibly.model.request import Purpose
from credibly.model.structure import Structure
from credibly.plots.curves import Window, evenly_spaced, share_outside, tamed, window_around
from credibly.plots.parts import Curves, MajorTicks, Panels, date_breaks, date_labels
from credibly.plots.response import Exposure, outcome_labels, predictors_of, standard_errors_of, structure_of
from credibly.plots.style import distinct_colours, draws_colour, figure, legend, panel_columns, size_for
from credibly.plots.text import all_plain, in_order, value_labels, width_label
from credibly.wording import number

if TYPE_CHECKING:
    from credibly.fit.fit import Fit

_MEANINGS = {
    "posterior_epred": "for the average: single outcomes vary more",
    "posterior_predict": "for single outcomes",
    "posterior_linpred": "for the linear predictor",
}
_PURPOSES: dict[str, Purpose] = {
    "posterior_epred": Purpose.EPRED,
    "posterior_predict": Purpose.PREDICT,
    "posterior_linpred": Purpose.LINPRED,
}
_MOST_EFFECTS, _MOST_PANELS, _MOST_POINTS, _LINES = 9, 36, 2000, 50
_NO_ERROR = 1e-12  # me() takes no standard error of zero


def conditional_effects(
    fit: "Fit",
    effects: Effects = None,
    *,
    conditions: Any = None,
    int_conditions: Mapping[str, Any] | None = None,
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
    **unknown: Any,
) -> ggplot:
    """The median prediction and its interval along each effect ("x", or "x:g" for a curve at each value of g).

    Other numbers are held at their means and other categories at their first levels, or as `conditions` sets them,
    with a panel for each setting. `int_conditions` gives the values for an effect's own columns. `spaghetti` draws
    `ndraws` single lines in place of the band, and `points` adds the data. The plot's `.data` has the predictors with
    `estimate__`, `se__`, `lower__` and `upper__`. Autocorrelation is left out, and a Cox model shows hazard ratios.
    """
    refuse_unknown(conditional_effects, unknown)
    one_of("method", method, _MEANINGS)
    prob, response, data = fraction("prob", prob), fit.observed(resp), fit.data
    structure = structure_of(fit, response)
    hazards = structure.family == "cox" and method == "posterior_epred" and not (dpar or nlpar)  # it has no mean time
    options = PredictionOptions(
        ndraws=None if spaghetti else ndraws,
        re_formula=re_formula,
        dpar="mu" if hazards else dpar,
        nlpar=nlpar,
        resp=resp,
        incl_autocor=False,
        seed=seed,
    )
    dpar = nlpar or options.dpar
    if response.categories and method == "posterior_predict":
        raise ArgumentError("Categories have no median or interval. Leave `method` out to plot their probabilities.")
    of_outcome = dpar is None and method != "posterior_linpred"
    if points and (response.categories or not of_outcome):
        raise ArgumentError("points=True shows the outcomes, which aren't on the scale of this plot. Leave it out.")
    resolution = whole_number("resolution", resolution, 2)
    chosen = chosen_effects(fit, structure, data, effects, int_conditions or {}, resolution)
    notes = []
    if effects is None and len(chosen) > _MOST_EFFECTS:
        notes.append(f"These are the first {_MOST_EFFECTS} of {len(chosen)} effects: choose others with effects=.")
        chosen = chosen[:_MOST_EFFECTS]
    settings, reference, rng = condition_rows(data, conditions), fit.reference_row(), generator(seed)
    notes.append("Ratios are to numbers at their means and categories at their first levels." * hazards)
    if errors := sorted(standard_errors_of(structure).intersection(data.columns)):
        reference[errors] *= _NO_ERROR
        notes.append("Predictors measured with error stand at their true values.")
    lines = whole_number("ndraws", ndraws or min(_LINES, fit.ndraws), 1, fit.ndraws) if spaghetti else 0
    tables, fans, shown_groups = [], [], frozenset[str]()
    for effect in chosen:
        grid = effect.grid(reference, settings)
        rows = pd.concat([grid[data.columns], reference]) if hazards else grid[data.columns]
        # A curve for a named group is that group's own.
        named = named_groups(fit, (), [*effect.columns, *settings.columns]) if re_formula == "NA" else frozenset()
        shown_groups |= named
        draws = Prediction.plan(fit, _PURPOSES[method], rows, options, fitted_groups=named).array()
        draws = draws[:, :-1] / draws[:, -1:] if hazards else draws
        tables.append(
            _summary(_last_axis(response, structure, draws, of_outcome), effect, grid, draws, prob, len(chosen) > 1)
        )
        fans.append(tamed(draws[rng.choice(len(draws), lines, replace=False)].reshape(lines, len(tables[-1]))))
    table = pd.concat(tables, ignore_index=True)
    table = table.assign(panel__=in_order(table["panel__"]), curve__=in_order(table["curve__"]))
    panels = len(table["panel__"].cat.categories)
    if panels > _MOST_PANELS:
        raise ArgumentError(f"This would take {panels} panels. Ask for fewer effects or conditions at a time.")

    exposure, y = Exposure.of(structure), response.y
    fan, window, sizes = np.hstack(fans), None, exposure.size(data)
    if fit.prior_only and of_outcome and not response.categories:
        rescaled = y * exposure.size(reference) / np.where(sizes, sizes, 1)
        window, note = _prior_window(table, rescaled[~np.isnan(y)])
        notes.append(note)
    parts = _estimates(table, fan, window, strength=5 if fit.prior_only else 2)
    if points:
        shown = evenly_spaced(len(data), _MOST_POINTS)
        dots = _observed(data.iloc[shown], y[shown], chosen, table, exposure, settings, fit.categorical_columns)
        parts.insert(0, geom_point(aes("x__", "y__", color="curve__"), dots, alpha=0.35, size=1.6, stroke=0))
        notes.append(f"Points show {len(shown):,} of {len(data):,} rows." * (len(shown) < len(data)))
        notes.append("Points are rescaled to the same exposure." * bool(np.ptp(sizes)))
        notes.append("Censored points stand at their limits." * (response.censoring is not None))

    parts += _x_axes(table, chosen)
    curves = [curve for curve in table["curve__"].cat.categories if curve]
    colours = distinct_colours([""] * ("" in table["curve__"].cat.categories) + curves)
    title = response.name if "cats__" in table else chosen[0].by.column if len(chosen) == 1 and chosen[0].by else ""
    parts += legend(colours if curves else {"": draws_colour(fit)}, title, shown=curves)

    if of_outcome:
        axis = _outcome_title(response, data, exposure.unit(table))
    elif method == "posterior_linpred":
        axis = f"Linear predictor of {dpar or response.name}"
    else:
        axis = "Hazard ratio" if hazards else str(dpar)
    spread = f"{lines} plausible lines" if spaghetti else f"{width_label(prob)} interval"
    meaning = "" if dpar or response.categories else f" {_MEANINGS[method]}"
    reading = f"{'Prior' if fit.prior_only else 'Posterior'} median and {spread}{meaning}."
    notes = [
        reading,
        _held(fit, predictors_of(structure), reference, chosen, settings, exposure, re_formula, shown_groups),
        *notes,
    ]
    widths = (50 if each.along.dated else sum(len(text) + 2 for text in each.along.labels) for each in chosen)
    crowded = max(widths) > 70 / panel_columns(panels)
    slanted: dict[str, Any] = {"axis_text_x": element_text(rotation=45, ha="right")} if crowded else {}
    x = chosen[0].along.column if len(chosen) == 1 else ""
    return figure(table, parts, x=x, y=axis, notes=notes, size=size_for(panels), **slanted)


def _x_axes(table: pd.DataFrame, effects: Sequence[Effect]) -> list[Any]:
    """The panels, or the one scale, with categories and dates named along them."""
    sweeps = {effect.name: effect.along for effect in effects}
    along = {panel: sweeps[name] for panel, name in zip(table["panel__"], table["effect__"], strict=True)}
    if len(along) > 1:
        ticks = {panel: sweep.labels for panel, sweep in along.items()}
        dated = [panel for panel, sweep in along.items() if sweep.dated]
        return [Panels("panel__", panel_columns(len(along)), "free_x", ticks, dated=dated)]
    if labels := effects[0].along.labels:
        return [scale_x_discrete(limits=list(labels), labels=all_plain)]
    return [scale_x_continuous(breaks=date_breaks, labels=date_labels)] * effects[0].along.dated


def _outcome_title(response: Observed, data: pd.DataFrame, unit: str) -> str:
    if response.categories:
        return "Probability" if response.y.ndim == 1 else f"Count{unit}" if unit else "Average value"
    event = outcome_labels(response, data).get(1)
    return f"P({response.name} = {event})" if event else response.name + unit


def _last_axis(response: Observed, structure: Structure, draws: np.ndarray, of_outcome: bool) -> list[str]:
    """The names of the categories, or of the linear predictors, that each row has a value for."""
    names = value_labels(response.categories)
    if draws.ndim == 2 or of_outcome:
        return names
    if any(part.kind == "cs" for part in structure.equations[0].parts):
        return [f"{below} | {above}" for below, above in pairwise(names)]
    return names[1:] or [each.name for each in structure.equations[: draws.shape[2]]]


def _summary(
    categories: Sequence[str], effect: Effect, grid: pd.DataFrame, draws: np.ndarray, prob: float, among_others: bool
) -> pd.DataFrame:
    """The grid with its estimates, and the panel, curve and x position that each row is drawn at."""
    second = f"{effect.by.column} = " + grid["effect2__"] if effect.by else grid["effect2__"]
    table = grid.assign(effect__=effect.name, curve__=second if among_others else grid["effect2__"])
    strips = [grid["cond__"]]
    if draws.ndim == 3:
        table = table.merge(pd.DataFrame({"cats__": categories}), how="cross").assign(curve__=lambda t: t["cats__"])
        strips.append(second)
    if among_others:
        strips.insert(
            0, [effect.along.column + (f" by {effect.by.column}" if effect.by and draws.ndim == 2 else "")] * len(grid)
        )
    panels = ["\n".join(filter(None, lines)) for lines in zip(*strips, strict=True)]
    table["panel__"] = np.repeat(panels, len(table) // len(grid))
    figures = summarise(tamed(draws).reshape(len(draws), -1).T, prob, robust=True)
    table[["estimate__", "se__", "lower__", "upper__"]] = figures
    turn, curves = pd.factorize(table["curve__"])
    dodge = 0.6 * ((turn + 0.5) / len(curves) - 0.5) if effect.along.labels else 0
    return table.assign(x__=table["effect1__"] + dodge, categorical__=bool(effect.along.labels))


def _prior_window(table: pd.DataFrame, observed: np.ndarray) -> tuple[Window | None, str]:
    """Limits for the y axis, if vague priors reach so far that nothing could be seen without them."""
    limits = table[["lower__", "estimate__", "upper__"]].to_numpy()
    window = window_around(observed, limits.ravel(), tail=0)
    if not share_outside(limits, window):
        return None, ""
    farthest = limits.flat[np.abs(limits).argmax()]
    return window, f"The intervals run past the range shown, out to {number(farthest)} at least."


def _estimates(table: pd.DataFrame, fan: np.ndarray, window: Window | None, strength: float) -> list[Any]:
    """Lines with bands or fans for numbers, and points with ranges for categories."""
    columns = ["panel__", "curve__", "x__", "estimate__", "lower__", "upper__"]
    categorical, parts = table["categorical__"].to_numpy(), list[Any]()
    if window:
        # Shapes that reach astronomically far off the panel are drawn wrongly.
        reach = np.array(window) + 100 * np.ptp(window) * np.array([-1, 1])
        table, fan = table.assign(**{name: table[name].clip(*reach) for name in columns[3:]}), fan.clip(*reach)
        parts.append(MajorTicks(ylim=window))
    lines, ranges = table.loc[~categorical, columns], table.loc[categorical, columns]
    centre, limits = aes("x__", "estimate__", color="curve__"), {"ymin": "lower__", "ymax": "upper__"}
    if len(lines) and len(fan):
        curve = np.tile(lines["curve__"].cat.codes.to_numpy(int), len(fan))
        strand = curve * len(fan) + np.repeat(np.arange(len(fan)), len(lines))
        strands = pd.concat([lines[columns[:3]]] * len(fan), ignore_index=True)
        strands = strands.assign(y__=fan[:, ~categorical].ravel(), strand__=strand)
        mapping = aes("x__", "y__", color="curve__", group="strand__")
        parts.append(Curves(mapping, strands, size=0.3, alpha=min(strength / len(fan) ** 0.5, 0.8), show_legend=False))
    elif len(lines):
        parts.append(geom_ribbon(aes("x__", fill="curve__", **limits), lines, alpha=0.2))
    if len(lines):
        parts.append(Curves(centre, lines, size=1))
    if len(ranges):
        parts.append(geom_linerange(aes("x__", color="curve__", **limits), ranges, size=0.9, show_legend=False))
        parts.append(geom_point(centre, ranges, size=3.5, stroke=0, show_legend=not len(lines)))
    return parts


def _observed(
    data: pd.DataFrame,
    y: np.ndarray,
    effects: Sequence[Effect],
    table: pd.DataFrame,
    exposure: Exposure,
    settings: pd.DataFrame,
    categorical: Sequence[str],
) -> pd.DataFrame:
    """The data in each panel, less the rows of other categories than its conditions name."""
    by_name, jitter, parts = {each.name: each for each in effects}, generator(0).uniform(-0.05, 0.05, len(y)), []
    for (panel, name, curve), rows in table.groupby(["panel__", "effect__", "curve__"], observed=True):
        effect, first = by_name[name], rows.iloc[0]
        along, at = effect.along, data[effect.along.column]
        # The rows' own values of the effect's columns, and the panel's of the others.
        standard = data.assign(**{column: first[column] for column in data if column not in effect.columns})
        with np.errstate(divide="ignore", invalid="ignore"):
            heights = y * exposure.size(standard) / exposure.size(data)
        kept = np.isfinite(heights)
        for column in set(settings.columns).intersection(categorical).difference(effect.columns):
            kept &= (data[column] == first[column]).to_numpy()
        if effect.by:
            kept &= effect.by.nearest(data[effect.by.column]) == effect.by.labels.index(first["effect2__"])
        if along.labels:
            kept &= at.isin(along.values).to_numpy()
        x = rows["x__"].to_numpy()[along.nearest(at)] + jitter if along.labels else along.positions(at)
        kept &= ~np.isnan(x)
        parts.append(pd.DataFrame({"panel__": panel, "curve__": curve, "x__": x[kept], "y__": heights[kept]}))
    return pd.concat(parts, ignore_index=True).astype(table.dtypes[["panel__", "curve__"]].to_dict())


def _held(
    fit: "Fit",
    predictors: set[str],
    reference: pd.DataFrame,
    effects: Sequence[Effect],
    settings: pd.DataFrame,
    exposure: Exposure,
    re_formula: str | None,
    shown_groups: frozenset[str],
) -> str:
    """What the other columns were set to."""
    groups = [name for name in reference if f"r_{name}" in fit.draws.arrays]
    relevant = {name for effect in fit.effects for name in effect} & predictors | set(exposure.columns)
    relevant |= set(() if re_formula == "NA" else groups)
    varied = set.intersection(*(set(effect.columns) for effect in effects)) | set(settings.columns)
    reference = reference.round(dict.fromkeys(reference.select_dtypes("number"), 12))  # a mean of 0, and not 2e-16
    held = [f"{name} = {value_labels(reference[name])[0]}" for name in reference if name in relevant - varied]
    listed = ", ".join(held[:8]) + f" and {len(held) - 8} more" * (len(held) > 8)
    left_out = bool(set(groups) - shown_groups) and re_formula == "NA"
    typical = f"{'Other group' if shown_groups else 'Group'} effects are left out, as for a typical group." * left_out
    return f"{f'Unless varied, {listed}.' * bool(held)} {typical}".strip()
