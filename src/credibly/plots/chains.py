"""Plots that show whether the sampler can be trusted: traces, ranks and pairs."""

from itertools import combinations

import numpy as np
import pandas as pd
from plotnine import aes, element_blank, facet_grid, geom_point, geom_rect, geom_ribbon, geom_rug, ggplot

from credibly.arguments import generator, whole_number
from credibly.effects.arrays import clip_huge, evenly_spaced
from credibly.errors import ArgumentError
from credibly.fit.fit import Fit
from credibly.plots.curves import bulk, density_within, even_counts, share_outside, steps
from credibly.plots.parts import Curves, Panels
from credibly.plots.style import (
    GREY,
    LIKELIHOOD,
    distinct_colours,
    draws_colour,
    figure,
    legend,
    panel_columns,
    size_for,
)
from credibly.plots.text import in_order, strip_labeller
from credibly.plots.variables import Names, chosen_variables
from credibly.wording import percent

_TRACE_POINTS = 1000


def plot(fit: Fit, variable: Names = None) -> ggplot:
    """Each variable's density beside the trace of each chain, with divergences marked under the traces."""
    names, capped = chosen_variables(fit, variable, most=5)
    chains, divergent = _chain_labels(fit), _divergent(fit)
    length = fit.ndraws // len(chains)
    shown, iteration = evenly_spaced(length, _TRACE_POINTS), fit.draws.ids()[".iteration"]
    densities, traces, marks, notes = [], [], [], [capped]
    for name in names:
        values, panel = fit.draws[name], f"{name}: trace"
        window = bulk(values, tail=0)
        x, y = density_within(values, window)
        densities.append(pd.DataFrame({"panel": name, "variable": name, "x": x, "y": y}))
        if (outside := share_outside(values, window)) > 0.01:
            notes.append(f"The density of {name} leaves out the farthest {percent(outside)} of its draws.")
        for start, chain in zip(range(0, fit.ndraws, length), chains, strict=True):
            trace = {"x": iteration[start + shown], "y": clip_huge(values[start + shown])}
            traces.append(pd.DataFrame({"panel": panel, "variable": name, "chain": chain, **trace}))
        marks.append(pd.DataFrame({"panel": panel, "x": iteration[divergent]}))
    panels = pd.CategoricalDtype([panel for name in names for panel in (name, f"{name}: trace")])
    density, trace_table, rug = (
        pd.concat(each, ignore_index=True).astype({"panel": panels}) for each in (densities, traces, marks)
    )
    colour = draws_colour(fit)
    parts = [
        geom_ribbon(aes("x", ymin=0, ymax="y"), density, fill=colour, alpha=0.35, color=colour, outline_type="upper"),
        Curves(aes("x", "y", color="chain"), size=0.3, alpha=0.7),
        geom_rug(aes("x"), rug, color=LIKELIHOOD, length=0.08) if divergent.any() else None,
        Panels("panel", 2),
        *legend(distinct_colours(chains), "Chain"),
    ]
    if len(shown) < length:
        notes.append(f"Traces show {len(shown):,} of each chain's {length:,} draws.")
    notes = ["Chains that agree overlap in one level, fuzzy band.", _divergence_note(divergent, "ticks"), *notes]
    size = 8.0, size_for(2 * len(names), 2, row_height=1.35)[1]
    return figure(trace_table.astype({"chain": pd.CategoricalDtype(chains)}), parts, notes=notes, size=size)


def plot_ranks(fit: Fit, variable: Names = None, *, bins: int = 20) -> ggplot:
    """How each chain's draws rank among those of all chains. Chains that agree give level lines."""
    names, capped = chosen_variables(fit, variable, most=6)
    chains, divergent = _chain_labels(fit), _divergent(fit)
    if len(chains) < 2:
        raise ArgumentError("Ranks compare chains, and this fit has one. Refit with chains=4, or use plot().")
    edges = np.linspace(0, fit.ndraws, whole_number("bins", bins, 2, fit.ndraws) + 1)
    lines, marks, shuffled = [], [], generator(0).permutation(fit.ndraws)
    for name in names:
        # Ties are broken at random: by position, they would all favour the first chain.
        ranks = np.lexsort((shuffled, fit.draws[name])).argsort()
        marks.append(pd.DataFrame({"variable": name, "rank": ranks[divergent]}))
        for chain, own in zip(chains, ranks.reshape(len(chains), -1), strict=True):
            rank, count = steps(edges, np.histogram(own, edges)[0])
            lines.append(pd.DataFrame({"variable": name, "chain": chain, "rank": rank, "count": count}))
    order = {"variable": pd.CategoricalDtype(names)}
    table, rug = (pd.concat(each, ignore_index=True).astype(order) for each in (lines, marks))
    low, high = even_counts(fit.ndraws // len(chains), bins, len(chains))
    band = pd.DataFrame({"left": [0], "right": fit.ndraws, "low": low, "high": high})
    parts = [
        geom_rect(aes(xmin="left", xmax="right", ymin="low", ymax="high"), band, fill=GREY, alpha=0.15),
        Curves(aes("rank", "count", color="chain"), size=0.6),
        geom_rug(aes("rank"), rug, color=LIKELIHOOD, length=0.06) if divergent.any() else None,
        Panels("variable", panel_columns(len(names)), "fixed"),
        *legend(distinct_colours(chains), "Chain"),
    ]
    reading = "Independent draws would stay in the grey band. A chain that slopes or bends far out of it disagrees."
    notes = [reading, _divergence_note(divergent, "ticks"), capped]
    return figure(table, parts, x="Rank among all draws", y="Draws", notes=notes, size=size_for(len(names)))


def pairs(fit: Fit, variable: Names = None, *, ndraws: int = 1000) -> ggplot:
    """The draws of each pair of variables: `ndraws` of them, and in red every one that diverged."""
    names, capped = chosen_variables(fit, variable, most=4)
    if not 2 <= len(names) <= 8:
        raise ArgumentError(f"pairs() takes from 2 to 8 variables, not {len(names)}. For one, use plot().")
    divergent = _divergent(fit)
    shown = np.union1d(evenly_spaced(fit.ndraws, whole_number("ndraws", ndraws, 1)), np.flatnonzero(divergent))
    values = {name: clip_huge(fit.draws[name][shown]) for name in names}
    table = pd.concat(
        pd.DataFrame({"across": x, "down": y, "x": values[x], "y": values[y], "divergent": divergent[shown]})
        for x, y in combinations(names, 2)
    ).reset_index(drop=True)
    table = table.assign(across=in_order(table["across"]), down=in_order(table["down"]))
    parts = [
        geom_point(aes("x", "y"), color=draws_colour(fit), alpha=0.3, size=1.2, stroke=0),
        geom_point(aes("x", "y"), table[table["divergent"]], color=LIKELIHOOD, size=1.2) if divergent.any() else None,
        facet_grid("down", "across", scales="free", labeller=strip_labeller(22)),
    ]
    thinned = f"{len(shown):,} of {fit.ndraws:,} draws are shown." if len(shown) < fit.ndraws else ""
    notes = [_divergence_note(divergent, "points") or "No draw diverged.", thinned, capped]
    side = max(2.1 * (len(names) - 1), 5)
    return figure(table, parts, notes=notes, size=(side + 0.6, side), themed={"panel_grid_major": element_blank()})


def _chain_labels(fit: Fit) -> list[str]:
    return [str(chain + 1) for chain in range(fit.draws.chains)]


def _divergent(fit: Fit) -> np.ndarray:
    return fit.draws.get("divergent__", np.zeros(fit.ndraws)) > 0


def _divergence_note(divergent: np.ndarray, marks: str) -> str:
    return f"Red {marks} mark divergences, {divergent.sum():,} in all." if divergent.any() else ""
