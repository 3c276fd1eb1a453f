"""The typical row of a model's data, at which other predictors are held while one varies."""

import numpy as np
import pandas as pd

from credibly.fit.fit import Fit
from credibly.formula import as_factor, read_table
from credibly.formula.dates import days_since_1970


def as_days(column: pd.Series) -> np.ndarray | None:
    """A column of dates as days since 1970, and None for any other."""
    if column.dtype.kind in "iufb" or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    codes, labels = pd.factorize(column)
    days = np.array([days_since_1970(label) for label in labels])
    return None if np.isnan(days).any() else days[codes]


def _mean(values: np.ndarray, weights: np.ndarray | None) -> float:
    known = ~np.isnan(values)
    return float(np.average(values[known], weights=None if weights is None else weights[known]))


def typical_row(fit: Fit) -> pd.DataFrame:
    data, columns = fit.data, fit.info.columns
    responses = fit.model.observed() if fit.nobs else []
    weights = next((each.weights for each in responses if each.weights is not None), None)
    row = data.iloc[:1].reset_index(drop=True)
    for name in data.columns:
        if name not in columns.categorical:
            row[name] = 1 if name in columns.exposures else _mean(data[name].to_numpy(float), weights)
            continue
        if (days := as_days(data[name])) is not None:
            position = np.argsort(days)[len(days) // 2]
        else:
            position = as_factor(read_table(data, [name])[name]).without_unused().codes.argmin()
        row[name] = data[name].iloc[[position]].reset_index(drop=True)
    return row
