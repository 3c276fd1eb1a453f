"""A fit's long tables of predictions as functions that take the new data first, for `DataFrame.pipe`."""

import pandas as pd
from numpy.typing import ArrayLike

from credibly.arguments import strict, with_help
from credibly.fit.fit import Fit
from credibly.fit.options import DEFAULT_NEW_LEVELS, PREDICTION_HELP, PredictionOptions
from credibly.formula import TableLike


@strict
@with_help(PREDICTION_HELP)
def add_linpred_draws(
    newdata: TableLike,
    fit: Fit,
    *,
    transform: bool = False,
    ndraws: int | None = None,
    draw_ids: ArrayLike | None = None,
    re_formula: str | None = None,
    allow_new_levels: bool = False,
    sample_new_levels: str = DEFAULT_NEW_LEVELS,
    dpar: str | None = None,
    nlpar: str | None = None,
    resp: str | None = None,
    incl_autocor: bool = True,
    seed: int | None = None,
) -> pd.DataFrame:
    """`fit.linpred_draws(newdata)`, with the table first for `.pipe`."""
    options = PredictionOptions.among(locals())
    return fit.linpred_draws(newdata, transform=transform, **vars(options))


@strict
@with_help(PREDICTION_HELP)
def add_epred_draws(
    newdata: TableLike,
    fit: Fit,
    *,
    ndraws: int | None = None,
    draw_ids: ArrayLike | None = None,
    re_formula: str | None = None,
    allow_new_levels: bool = False,
    sample_new_levels: str = DEFAULT_NEW_LEVELS,
    dpar: str | None = None,
    nlpar: str | None = None,
    resp: str | None = None,
    incl_autocor: bool = True,
    seed: int | None = None,
) -> pd.DataFrame:
    """`fit.epred_draws(newdata)`, with the table first for `.pipe`."""
    options = PredictionOptions.among(locals())
    return fit.epred_draws(newdata, **vars(options))


@strict
@with_help(PREDICTION_HELP)
def add_predicted_draws(
    newdata: TableLike,
    fit: Fit,
    *,
    ndraws: int | None = None,
    draw_ids: ArrayLike | None = None,
    re_formula: str | None = None,
    allow_new_levels: bool = False,
    sample_new_levels: str = DEFAULT_NEW_LEVELS,
    dpar: str | None = None,
    nlpar: str | None = None,
    resp: str | None = None,
    incl_autocor: bool = True,
    seed: int | None = None,
) -> pd.DataFrame:
    """`fit.predicted_draws(newdata)`, with the table first for `.pipe`."""
    options = PredictionOptions.among(locals())
    return fit.predicted_draws(newdata, **vars(options))
