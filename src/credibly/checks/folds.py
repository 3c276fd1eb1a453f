"""The groups or folds that a user gives for cross-validation, matched to a fit's rows."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from credibly.errors import ArgumentError, DataError, suggestion
from credibly.fit.fit import Fit
from credibly.formula import as_factor, column_names, label_text, read_table
from credibly.regression.regression import Regression


def row_codes(fit: Fit, given: str | ArrayLike, argument: str) -> np.ndarray:
    """Each fitted row's group or fold, numbered from 0 in the order in which they first appear."""
    model = fit.model
    # The index of the user's whole table, and the positions in it of the rows used.
    whole, used = model.index, np.arange(fit.nobs)
    if isinstance(model, Regression):
        whole, used = model.parts.origin.index, model.frame.table.rows
    if isinstance(given, str):
        values = _column(fit, given, argument)
    elif isinstance(given, pd.Series) and not _is_positional(given.index, whole):
        values = given.iloc[used] if given.index.equals(whole) else _by_label(given, whole[used], argument)
    elif np.shape(given) in ((fit.nobs,), (len(whole),)):
        values = pd.Series(given)
        values = values if len(values) == fit.nobs else values.iloc[used]
    else:
        raise ArgumentError(
            f"`{argument}` must name a column of the data, or give a value for each of the {fit.nobs} rows used."
        )
    codes = pd.factorize(values)[0]
    if (codes < 0).any():
        raise ArgumentError(
            f"`{argument}` is missing in row {used[np.argmin(codes)] + 1}. Give a value for each of the rows used."
        )
    return codes


def _is_positional(index: pd.Index, whole: pd.Index) -> bool:
    """Whether a Series only numbers its rows, where the table has labels of another kind."""
    return index.equals(pd.RangeIndex(len(index))) and whole.dtype.kind not in "iuf"


def _by_label(given: pd.Series, rows: pd.Index, argument: str) -> pd.Series:
    if given.index.equals(rows):
        return given
    if not given.index.is_unique or not rows.is_unique or given.index.nlevels != rows.nlevels:
        fault = "isn't that of the data, and its labels don't each name one row"
    elif (absent := ~rows.isin(given.index)).any():
        fault = f"lacks the fitted row {label_text(rows[np.argmax(absent)])!r}"
    else:
        return given.reindex(rows)
    raise ArgumentError(
        f"The index of `{argument}` {fault}. Take it from the fitted table, or pass .to_numpy() to go by position."
    )


def _column(fit: Fit, name: str, argument: str) -> pd.Series:
    """A column of the model, or else of the table that it was fitted to, which a saved fit doesn't hold."""
    if name in (data := fit.data).columns:
        return data[name]
    if not isinstance(model := fit.model, Regression) or model.parts.origin.table is None:
        raise DataError(
            f"The fit holds only the columns that it uses, and not {name!r}. Pass the column itself: "
            f"{argument}=data[{name!r}]."
        )
    if name not in (names := column_names(model.parts.origin.table)):
        raise DataError(f"The data has no column {name!r}. {suggestion(name, names)}")
    codes = pd.Series(as_factor(read_table(model.parts.origin.table, [name])[name]).codes[model.frame.table.rows])
    return codes.where(codes >= 0)
