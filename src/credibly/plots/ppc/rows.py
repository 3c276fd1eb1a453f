"""Checks of each row against its own predictions."""

import numpy as np
import pandas as pd
from plotnine import aes, geom_abline, geom_linerange, geom_point, geom_rect, ggplot

from credibly.checks.simulations import Simulations
from credibly.effects.arrays import clip_huge
from credibly.errors import ArgumentError
from credibly.plots.curves import even_counts
from credibly.plots.parts import MajorTicks
from credibly.plots.ppc.frame import SEEN, SIMULATED, axis_window, framed, joined
from credibly.plots.style import GREY, draws_colour

_DRAWS = 1000


def _by_row(check: Simulations, **columns: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame({"row": check.rows + 1, "observed": check.y, **columns})
    return joined(check, (table.iloc[at].assign(group=group) for group, at in check.by_group()))


def intervals(check: Simulations) -> ggplot:
    check.thin(max(200, 30 * len(check.groups)))
    simulated = clip_huge(check.simulated(_DRAWS))
    quantiles = np.quantile(simulated, [0.05, 0.25, 0.5, 0.75, 0.95], axis=0)
    table = _by_row(
        check, **dict(zip(("lower", "inner_lower", "median", "inner_upper", "upper"), quantiles, strict=True))
    )
    table["x"] = table.groupby("group", observed=True)["median"].rank(method="first")
    ranges = table.assign(source=SIMULATED)
    parts = [
        geom_linerange(aes("x", ymin=low, ymax=high, color="source"), ranges, size=1, alpha=alpha, show_legend=False)
        for low, high, alpha in (("lower", "upper", 0.25), ("inner_lower", "inner_upper", 0.6))
    ]
    dots = geom_point(aes("x", "observed", color="source"), table.assign(source=SEEN), size=2, stroke=0)
    limits = MajorTicks(ylim=axis_window(check, check.y, simulated)) if check.fit.prior_only else None
    reading = "Dark lines are 50% intervals and light ones 90%."
    reading += " About 9 points in 10 should lie on their line." if not check.fit.prior_only else ""
    x = "Rows, in order of their predictions"
    return framed(check, table, [*parts, dots, limits], reading, scales="free_x", x=x, y=check.label)


def scatter_avg(check: Simulations) -> ggplot:
    check.thin(2000)
    simulated, prior_only = clip_huge(check.simulated(_DRAWS)), check.fit.prior_only
    # A vague prior's mean is decided by its wildest draw.
    predicted = np.median(simulated, axis=0) if prior_only else simulated.mean(axis=0)
    table = _by_row(check, predicted=predicted)
    limits = MajorTicks(xlim=axis_window(check, check.y, predicted, "predictions")) if prior_only else None
    dots = geom_point(aes("predicted", "observed"), color=draws_colour(check.fit), alpha=0.5, size=2, stroke=0)
    reading = "If the model fits, the points scatter around the dashed line, with no bend." if not prior_only else ""
    x, y = f"{'Median' if prior_only else 'Average'} simulated {check.label}", f"Observed {check.label}"
    parts = [geom_abline(color=GREY, linetype="dashed"), dots, limits]
    return framed(check, table, parts, reading, with_legend=False, x=x, y=y)


def loo_pit(check: Simulations) -> ggplot:
    if check.is_new or check.ndraws:
        raise ArgumentError("type='loo_pit' uses the fitted rows and every draw. Leave out `newdata` and `ndraws`.")
    values = check.fit.loo_pit(resp=check.label, seed=int(check.rng.integers(2**62)))[check.rows]
    tables = []
    for group, at in check.by_group():
        bins = int(np.clip(np.sqrt(len(at)) / 2, 4, 20))
        counts, edges = np.histogram(values[at], bins, (0, 1))
        low, high = even_counts(len(at), bins)
        bars = {"left": edges[:-1], "right": edges[1:], "count": counts}
        tables.append(pd.DataFrame({"group": group, **bars, "lower": low, "upper": high}))
    table = joined(check, tables)
    bars = aes(xmin="left", xmax="right", ymin=0, ymax="count")
    parts = [
        geom_rect(
            aes(xmin=0, xmax=1, ymin="lower", ymax="upper"), table.drop_duplicates("group"), fill=GREY, alpha=0.3
        ),
        geom_rect(bars, fill=draws_colour(check.fit), color="white", alpha=0.6),
    ]
    reading = (
        "If the model fits, every bar ends in the grey band, 95 times in 100. Tall bars at both ends mean that "
        "predictions are too narrow, a hump that they are too wide, and a slope that they are biased."
    )
    x = f"Share of leave-one-out predictions below the observed {check.label}"
    return framed(check, table, parts, reading, scales="free_y", with_legend=False, x=x, y="Rows")
