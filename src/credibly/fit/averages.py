"""Predictions, contrasts and slopes on the outcome's scale, averaged over rows, as draws."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from credibly.arguments import generator, one_of
from credibly.errors import ArgumentError, suggestion
from credibly.fit.prediction import Options, Prediction
from credibly.fit.predictive import Predictive, as_pandas
from credibly.formula import label_text

By = str | Sequence[str] | None


def _weights(fit: Predictive, resp: str | None) -> np.ndarray:
    observed = [fit.observed(name) for name in (fit.responses if resp is None else [resp])]
    first, *others = (np.ones(len(each.y)) if each.weights is None else each.weights for each in observed)
    if not all(np.array_equal(first, other) for other in others):
        raise ArgumentError("The responses weigh their rows differently. Choose one with `resp`.")
    return first


class _Averager:
    """Averages expectations over the rows of each `by` group, with the same draws for every change to the rows."""

    def __init__(self, fit: Predictive, newdata: Any, by: By, options: Options, caller: Any) -> None:
        self.fit, self.caller, self.rows = fit, caller, fit.data if newdata is None else as_pandas(newdata)
        self.rows = self.rows.reset_index(drop=True)
        self.options: Options = {
            "incl_autocor": False,
            **options,
            "seed": int(generator(options.get("seed")).integers(2**63)),
        }
        by = [by] if isinstance(by, str) else list(by or ())
        for name in set(by) - set(self.rows.columns):
            raise ArgumentError(f"`by` names {name!r}, which the data lacks. {suggestion(name, self.rows.columns)}")
        self.codes = (
            self.rows.groupby(by, observed=True, dropna=False).ngroup().to_numpy()
            if by
            else np.zeros(len(self.rows), int)
        )
        self.keys = self.rows[by].iloc[np.unique(self.codes, return_index=True)[1]]
        weights = np.ones(len(self.rows)) if newdata is not None else _weights(fit, options.get("resp"))
        self.shares = weights / np.bincount(self.codes, weights)[self.codes]

    def __call__(self, changes: Mapping[str, Any], factors: Any = 1.0) -> np.ndarray:
        rows = self.rows.copy(deep=False)
        for name, value in changes.items():
            self.fit.column(name)
            rows[name] = value
        self.prediction = Prediction.plan(self.fit, "epred", rows, self.options, self.caller)
        shares = self.shares * factors

        def add(sums: Any, block: slice, values: np.ndarray) -> np.ndarray:
            sums = np.zeros((len(self.keys), *values.shape[1:])) if sums is None else sums
            for code in np.unique(self.codes[block]):
                sums[code] += np.tensordot(shares[block] * (self.codes[block] == code), values, 1)
            return sums

        return self.prediction.fold(add, None)

    def table(self, values: np.ndarray, column: str, **constant: Any) -> pd.DataFrame:
        return self.prediction.long(self.keys.assign(**constant), values, column).drop(columns=".row")


def average_prediction(
    fit: Predictive,
    newdata: Any = None,
    *,
    at: Mapping[str, Any] | None = None,
    by: By = None,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """Draws of the mean outcome over the rows, as `.epred`. `at` sets columns to one value in every row.

    With re_formula="marginal", the mean is also over the population of groups.
    """
    average = _Averager(fit, newdata, by, options, average_prediction)
    return average.table(average(at or {}), ".epred")


def average_contrast(
    fit: Predictive,
    column: str,
    values: Sequence[Any] | None = None,
    newdata: Any = None,
    *,
    by: By = None,
    comparison: str = "difference",
    **options: Unpack[Options],
) -> pd.DataFrame:
    """Draws, as `.value`, of how the mean outcome differs when every row has one value of a column and not the first.

    `values` defaults to a categorical column's levels, and otherwise to each row's own value and that plus 1.
    `comparison` is "difference" or "ratio".
    """
    sign = "-" if one_of("comparison", comparison, ("difference", "ratio")) == "difference" else "/"
    average, observed = _Averager(fit, newdata, by, options, average_contrast), fit.column(column)
    if values is None and (column in fit.categorical_columns or observed.nunique() == 2):
        values = observed.dropna().drop_duplicates().sort_values().tolist()
    if values is None and column not in average.rows:
        raise ArgumentError(f"The new data has no column {column!r}. Add it, or give the `values` to compare.")
    if values is None:
        settings = {column: average.rows[column], f"({column} + 1)": average.rows[column] + 1}
    else:
        settings = {label_text(value): value for value in np.ravel(np.array(values, dtype=object))}
    if len(settings) < 2:
        raise ArgumentError("`values` needs at least two values to compare, with the reference first.")
    (reference, base), *others = ((label, average({column: value})) for label, value in settings.items())
    compare = np.subtract if sign == "-" else np.divide
    tables = [
        average.table(compare(means, base), ".value", **{".contrast": f"{label} {sign} {reference}"})
        for label, means in others
    ]
    return pd.concat(tables, ignore_index=True)


def average_slope(
    fit: Predictive, column: str, newdata: Any = None, *, by: By = None, **options: Unpack[Options]
) -> pd.DataFrame:
    """Draws, as `.value`, of how fast the mean outcome changes with a numeric column, averaged over the rows."""
    average, observed = _Averager(fit, newdata, by, options, average_slope), fit.column(column)
    if column in fit.categorical_columns or column not in average.rows:
        raise ArgumentError(
            f"A slope needs {column!r} to be a column of numbers. For categories, use average_contrast()."
        )
    x = average.rows[column].to_numpy(float)
    # A step that is small beside the value too, so that a log or a root stays defined.
    step = 1e-4 * np.where(x == 0, observed.std() or 1, np.minimum(np.abs(x), observed.std() or np.inf))
    below, above = np.where(x == 0, x, x - step), x + step
    factors = 1 / (above - below)
    return average.table(average({column: above}, factors) - average({column: below}, factors), ".value")
