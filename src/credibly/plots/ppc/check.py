"""The choice of a predictive check, and of the rows that it may compare."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from plotnine import ggplot

from credibly.checks.simulations import Simulations
from credibly.checks.statistics import Statistic
from credibly.errors import ArgumentError, suggestion
from credibly.fit.fit import Fit
from credibly.fit.observed import Observed, coded_outcomes
from credibly.plots.ppc import counts, rows, shapes, statistics

_OF_DISTRIBUTION = (
    shapes.dens_overlay,
    shapes.ecdf_overlay,
    shapes.hist,
    shapes.km_overlay,
    counts.bars,
    counts.rootogram,
)
_OF_STATISTICS = (statistics.stat, statistics.stat_2d)
_OF_ROWS = (rows.intervals, rows.scatter_avg, rows.loo_pit)
TYPES: dict[str, Callable[..., ggplot]] = {
    each.__name__: each for each in (*_OF_DISTRIBUTION, *_OF_STATISTICS, *_OF_ROWS)
}


def pp_check(
    fit: Fit,
    type: str | None = None,
    *,
    ndraws: int | None = None,
    stat: Statistic | Sequence[Statistic] | None = None,
    group: str | ArrayLike | None = None,
    newdata: object = None,
    resp: str | None = None,
    seed: int | None = None,
) -> ggplot:
    """The observed outcomes against data sets simulated from the fit. `Fit.pp_check` describes the arguments."""
    response = coded_outcomes(fit, resp)
    name = _default_type(response, stat) if type is None else str(type).removesuffix("_grouped")
    if name not in TYPES:
        raise ArgumentError(f"There is no check of type {type!r}. {suggestion(name, TYPES)}")
    if group is None and str(type).endswith("_grouped"):
        raise ArgumentError(f"type={type!r} needs `group`: a column's name, or a value for each row.")
    draw = TYPES[name]
    if stat is not None and draw not in _OF_STATISTICS:
        raise ArgumentError(f"type={type!r} has no use for `stat`. Use type='stat' or type='stat_2d'.")
    check = Simulations.of(fit, response, newdata, group, ndraws, seed)
    check.drop_missing()
    if draw not in (shapes.km_overlay, rows.loo_pit):
        check.drop_censored()
    check.apply_weights(repeat=draw not in _OF_ROWS)
    if response.categories and draw not in (counts.bars, counts.rootogram):
        check.notes.append("The categories are numbered from 1, which means something only if they have an order.")
    return draw(check, stat) if draw in _OF_STATISTICS else draw(check)


def _default_type(response: Observed, stat: object) -> str:
    if stat is not None:
        return "stat_2d" if isinstance(stat, list | tuple) else "stat"
    if response.censoring is not None and response.censoring.any() and np.isin(response.censoring, (0, 1)).all():
        return "km_overlay"
    return "bars" if response.discrete else "dens_overlay"
