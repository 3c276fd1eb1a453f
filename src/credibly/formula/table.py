"""An immutable table that remembers where in the user's data each of its rows came from."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from credibly.errors import DataError, suggestion
from credibly.formula.columns import (
    Column,
    Factor,
    Logical,
    Rows,
    column_from_state,
    column_state,
    missing,
    stored,
    with_stored,
)
from credibly.records import Record


class Table:
    """Named columns of equal length, whose arrays are read-only.

    `rows` holds each row's position in the user's table, from 0. `integers` names the columns read from integers.
    """

    def __init__(self, columns: Mapping[str, Column], rows: np.ndarray, integers: Iterable[str] = ()) -> None:
        self._columns = {name: with_stored(column, _read_only(stored(column))) for name, column in columns.items()}
        self.rows = _read_only(rows)
        self.integers = frozenset(integers)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._columns)

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            raise no_such_column(name, self._columns)
        return self._columns[name]

    def __repr__(self) -> str:
        return f"<Table of {len(self)} rows: {', '.join(self.names)}>"

    def take(self, rows: Rows | Sequence[int]) -> "Table":
        """The rows at these positions, or under this mask. A slice copies nothing."""
        rows = as_rows(rows)
        return Table({name: column[rows] for name, column in self._columns.items()}, self.rows[rows], self.integers)

    def select(self, names: Iterable[str]) -> "Table":
        """Only these columns."""
        columns = {name: self[name] for name in names}
        return Table(columns, self.rows, [name for name in self.integers if name in columns])

    def copy(self) -> "Table":
        """The same table, sharing no memory with the user's data."""
        columns = {name: with_stored(column, stored(column).copy()) for name, column in self._columns.items()}
        return Table(columns, self.rows, self.integers)

    def to_pandas(self) -> pd.DataFrame:
        """A new data frame whose columns have the kinds that they were read from."""
        columns = {name: _pandas_column(column, name in self.integers) for name, column in self._columns.items()}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self)))

    def state(self) -> Record:
        """The table as JSON values and arrays."""
        columns = [
            {"name": name, "integer": name in self.integers, **column_state(column)}
            for name, column in self._columns.items()
        ]
        return {"columns": columns, "rows": self.rows}

    @classmethod
    def from_state(cls, state: Record) -> "Table":
        """The table that `state` described."""
        integers = [column["name"] for column in state["columns"] if column["integer"]]
        return cls({column["name"]: column_from_state(column) for column in state["columns"]}, state["rows"], integers)


def as_rows(rows: Rows | Sequence[int]) -> Rows:
    """A selection of rows in a form that indexes arrays."""
    if isinstance(rows, slice):
        return rows
    return np.asarray(rows, dtype=None if len(rows) else np.intp)


def no_such_column(name: str, names: Iterable[str]) -> DataError:
    """The error for a name that the data lacks."""
    hint = f"Write {name.upper()} for the truth value." if name in ("True", "False") else suggestion(name, names)
    return DataError(f"The data has no column {name!r}. {hint}")


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def _pandas_column(column: Column, integer: bool) -> np.ndarray | pd.api.extensions.ExtensionArray:
    if isinstance(column, Factor):
        levels = pd.Index(list(column.levels), tupleize_cols=False)
        if column.declared:
            return pd.Categorical.from_codes(column.codes, levels, column.ordered)
        array = pd.array(levels.tolist()) if levels.dtype.kind in "iu" and missing(column).any() else levels.array
        return array.take(column.codes, allow_fill=True)
    if not (integer or isinstance(column, Logical)):
        return column
    plain, nullable = (np.int64, "Int64") if integer else (np.bool_, "boolean")
    return pd.array(stored(column), dtype=nullable) if missing(column).any() else stored(column).astype(plain)
