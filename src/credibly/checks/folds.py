"""The groups or folds that a user gives for cross-validation, matched to a fit's rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from credibly.errors import ArgumentError, DataError, suggestion
from credibly.fit.fit import Fit
from credibly.formula import TableLike, as_factor, column_names, label_text, read_table
from credibly.regression.regression import Regression


class _Source(NamedTuple):
    """The user's whole table, from which rows with missing values were dropped."""

    labels: pd.Index  # its index
    used: np.ndarray  # the positions of the fitted rows
    table: TableLike | None  # None for a saved fit, which holds only the columns that it uses, and for a `Model`


def _source(fit: Fit) -> _Source:
    if isinstance(model := fit.model, Regression):
        return _Source(model.parts.origin.index, model.frame.table.rows, model.parts.origin.table)
    return _Source(model.index, np.arange(fit.nobs), None)


def row_codes(fit: Fit, labels: str | ArrayLike, argument: str) -> np.ndarray:
    """Each fitted row's group or fold, numbered from 0 in the order in which they first appear.

    `labels` is a column's name or a value for each row, and `argument` is its name in errors.
    """
    whole, used, _ = source = _source(fit)
    if isinstance(labels, str):
        values = _column(fit, source, labels, argument)
    elif isinstance(labels, pd.Series) and not _is_positional(labels.index, whole):
        values = labels.iloc[used] if labels.index.equals(whole) else _by_label(labels, whole[used], argument)
    elif np.shape(labels) in ((fit.nobs,), (len(whole),)):
        values = pd.Series(labels)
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


def _by_label(series: pd.Series, rows: pd.Index, argument: str) -> pd.Series:
    if series.index.equals(rows):
        return series
    if not series.index.is_unique or not rows.is_unique or series.index.nlevels != rows.nlevels:
        fault = "isn't that of the data, and its labels don't each name one row"
    elif (absent := ~rows.isin(series.index)).any():
        fault = f"lacks the fitted row {label_text(rows[np.argmax(absent)])!r}"
    else:
        return series.reindex(rows)
    raise ArgumentError(
        f"The index of `{argument}` {fault}. Take it from the fitted table, or pass .to_numpy() to go by position."
    )


def _column(fit: Fit, source: _Source, name: str, argument: str) -> pd.Series:
    """A column of the model, or else of the table that it was fitted to, which a saved fit doesn't hold."""
    if name in (data := fit.data).columns:
        return data[name]
    if source.table is None:
        raise DataError(
            f"The fit holds only the columns that it uses, and not {name!r}. Pass the column itself: "
            f"{argument}=data[{name!r}]."
        )
    if name not in (names := column_names(source.table)):
        raise DataError(f"The data has no column {name!r}. {suggestion(name, names)}")
    codes = pd.Series(as_factor(read_table(source.table, [name])[name]).codes[source.used])
    return codes.where(codes >= 0)
