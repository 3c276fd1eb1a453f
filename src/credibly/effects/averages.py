"""Predictions, contrasts and slopes on the outcome's scale, averaged over rows, as draws.

Each result says in `.attrs["estimand"]` what was averaged over.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from credibly.arguments import one_of
from credibly.effects.averager import Averager
from credibly.effects.derived_columns import require_free
from credibly.effects.estimand import Estimand
from credibly.errors import ArgumentError, DataError, ModelError, suggestion
from credibly.fit.fit import Fit
from credibly.fit.options import PredictionOptions
from credibly.fit.pooling import in_each_data_set
from credibly.formula import TableLike, label_text
from credibly.model.request import Changes
from credibly.wording import joined

By = str | Sequence[str] | None
At = Mapping[str, object] | None
TRIAL_DRAWS = 16  # the draws on which a slope's step is chosen
STEPS = 10.0 ** -np.arange(4, 12)  # the steps to try for a finite difference, in sds of the column


def _checked_by(by: By) -> list[str]:
    names = [by] if isinstance(by, str) else [] if by is None else list(by)
    if isinstance(by, pd.Series) or not all(isinstance(name, str) for name in names):
        raise ArgumentError("`by` takes a column's name, or a list of names, and not the column's values.")
    return names


def _require_predictor(fit: Fit, column: str) -> None:
    if not isinstance(column, str):
        raise ArgumentError(f"Name one column as text, not {column!r:.40}.")
    fit.column(column)
    known = fit.info.columns.explanatory
    if column not in known:
        raise ArgumentError(f"{column!r} is no predictor in this model. {suggestion(column, known)}")


def _checked_at(fit: Fit, at: At, compared: str | None = None) -> dict[str, object]:
    if not isinstance(at, Mapping | None):
        raise ArgumentError("`at` takes a dict of columns and values, such as {'age': 40}.")
    for name, value in (at or {}).items():
        if name in fit.responses:
            _require_predictor(fit, name)
        fit.column(name)
        if is_list_like(value):
            raise ArgumentError(f"`at` sets {name!r} to one value in every row. Make a call for each of several.")
        if name == compared:
            raise ArgumentError(f"{name!r} is the column to compare, so `at` can't hold it still. Use `values`.")
    return dict(at or {})


def _described(table: pd.DataFrame, average: Averager, quantity: str, at: Mapping[str, object]) -> pd.DataFrame:
    where = " where " + joined(f"{name} is {label_text(value)}" for name, value in at.items()) if at else ""
    table.attrs["estimand"] = average.estimand.describe(f"The {quantity}{where}", list(average.keys.columns))
    return table


def _ratio(estimand: Estimand, means: np.ndarray, base: np.ndarray) -> np.ndarray:
    """A ratio of logs would depend on the outcome's unit, so a logged response gets that of its geometric means."""
    bases = np.array(estimand.log_bases, float)
    return np.where(np.isnan(bases), means / base, bases ** (means - base))


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True)


@in_each_data_set(_stacked)
def average_prediction(
    fit: Fit, newdata: TableLike | None, options: PredictionOptions, *, at: At, by: By
) -> pd.DataFrame:
    at = _checked_at(fit, at)
    average = Averager(fit, newdata, options, by=_checked_by(by), varied=at)
    table = average.table(average(Changes(at)), ".epred")
    return _described(table, average, f"prediction of {average.estimand.subject}", at)


@in_each_data_set(_stacked)
def average_contrast(
    fit: Fit,
    newdata: TableLike | None,
    options: PredictionOptions,
    column: str,
    values: Sequence[object] | None,
    *,
    at: At,
    by: By,
    comparison: str,
) -> pd.DataFrame:
    sign = "-" if one_of("comparison", comparison, ("difference", "ratio")) == "difference" else "/"
    _require_predictor(fit, column)
    if isinstance(values, Mapping) or hasattr(values, "columns"):
        raise ArgumentError("`values` lists the values to compare. For rows to average over, write newdata=.")
    observed, at = fit.column(column), _checked_at(fit, at, column)
    require_free(fit, column)
    average = Averager(fit, newdata, options, by=_checked_by(by), varied=[column, *at])
    if values is None and (column in fit.categorical_columns or observed.nunique() == 2):
        values = observed.dropna().drop_duplicates().sort_values().tolist()
    if values is None and column not in average.rows:
        raise ArgumentError(f"The new data has no column {column!r}. Add it, or give the `values` to compare.")
    if values is None:
        settings = {column: Changes(at), f"({column} + 1)": Changes(at, {column: 1.0})}
    else:
        listed = np.ravel(np.array(values, dtype=object))
        settings = {label_text(value): Changes(at | {column: value}) for value in listed}
    if len(settings) < 2:
        raise ArgumentError("`values` needs at least two values to compare, with the reference first.")
    (reference, base), *others = ((label, average(changes)) for label, changes in settings.items())
    compare = np.subtract if comparison == "difference" else partial(_ratio, average.estimand)
    tables = [
        average.table(compare(means, base), ".value", **{".contrast": f"{label} {sign} {reference}"})
        for label, means in others
    ]
    quantity = f"{comparison} between values of {column} in {average.estimand.subject}"
    if comparison == "ratio" and any(average.estimand.log_bases):
        quantity += ", with the log undone to give geometric means"
    return _described(pd.concat(tables, ignore_index=True), average, quantity, at)


def _slopes(average: Averager, column: str, at: dict[str, object], step: float) -> np.ndarray:
    """The average slope by a finite difference, with this step in sds of the column."""
    observed = average.fit.column(column)
    x = np.full(len(average.rows), at[column], float) if column in at else average.rows[column].to_numpy(float)
    spread = float(observed.std()) or 1.0
    x = np.nan_to_num(x, nan=observed.mean())  # a gap that mi() fills
    # In a column that is never negative, a log or a root must stay defined.
    one_sided, near_zero = observed.min() >= 0, np.abs(x) < 1e-6 * spread
    up = step * np.where(one_sided & ~near_zero, np.minimum(np.abs(x), spread), spread)
    down = np.where(one_sided & near_zero, 0, -up)
    above, below = (average(Changes(at, {column: shift}, for_slope=True), 1 / (up - down)) for shift in (up, down))
    return above - below


def _shrink_step(average: Averager, column: str, at: dict[str, object]) -> tuple[np.ndarray, float]:
    """In each draw, the first slope that a smaller step confirms; and the smallest step that any draw needed."""
    average(Changes(at))  # so that a fault in the rows themselves is reported as such
    with suppress(DataError):  # a step took a row past the end of a function's range
        slopes = _slopes(average, column, at, STEPS[0])
        unconverged = np.ones(slopes.shape, dtype=bool)
        for step, smaller in pairwise(STEPS):
            finer = _slopes(average, column, at, smaller)
            spread = np.ptp(np.quantile(finer, [0.25, 0.75], axis=1, keepdims=True), axis=0)
            unconverged &= ~np.isclose(slopes, finer, rtol=1e-4, atol=4e-4 * spread)
            if not unconverged.any():
                return slopes, step
            slopes = np.where(unconverged, finer, slopes)
    raise ModelError(
        f"In some rows the prediction jumps, ends or is infinitely steep at the value of {column!r}, so there is no "
        "average slope. Compare two values with average_contrast()."
    )


def _converged_slopes(average: Averager, column: str, at: dict[str, object]) -> np.ndarray:
    """The step is chosen on a few draws, to save time.

    Under a non-linear formula every draw gets its own, since a change point may lie within the step in only some.
    """
    if any(equation.expression for each in average.fit.info.responses for equation in each.equations):
        return _shrink_step(average, column, at)[0]
    return _slopes(average, column, at, _shrink_step(average.on_few_draws(TRIAL_DRAWS), column, at)[1])


@in_each_data_set(_stacked)
def average_slope(
    fit: Fit, newdata: TableLike | None, options: PredictionOptions, column: str, *, at: At, by: By
) -> pd.DataFrame:
    _require_predictor(fit, column)
    require_free(fit, column)
    at = _checked_at(fit, at)
    average = Averager(fit, newdata, options, by=_checked_by(by), varied=at)
    if column in fit.categorical_columns or (column not in average.rows and column not in at):
        raise ArgumentError(
            f"A slope needs {column!r} to be a column of numbers. For categories, use average_contrast()."
        )
    if len(values := np.unique(fit.column(column).dropna())) == 2:  # the data say nothing of what lies between
        low, high = (average(Changes(at | {column: value})) for value in values.tolist())
        table = average.table((high - low) / np.ptp(values), ".value")
        return _described(
            table, average, f"rise per unit between the two values of {column} in {average.estimand.subject}", at
        )
    slopes, jumps = _converged_slopes(average, column, at), column in fit.info.columns.stepwise
    if jumps and not slopes.any():
        raise ModelError(
            f"The prediction changes with {column!r} only in jumps, which have no slope. Compare two values with "
            f"average_contrast({column!r}, [low, high])."
        )
    quantity = f"slope along {column}{', jumps aside,' if jumps else ''} of {average.estimand.subject}"
    return _described(average.table(slopes, ".value"), average, quantity, at)
