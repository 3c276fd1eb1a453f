"""Reading the columns that a model uses from pandas, polars, Arrow or a dict."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from credibly.errors import DataError
from credibly.formula.coercion import first_cell, has_recurring_labels
from credibly.formula.columns import Column, Factor, Logical, undeclared_factor
from credibly.formula.labels import REAL, match_levels, plain_label
from credibly.formula.nodes import Call, Name, Node, walk
from credibly.formula.table import Table, no_such_column

if TYPE_CHECKING:
    import narwhals as nw

_LARGEST_EXACT_INTEGER = 2**53
Array: TypeAlias = np.ndarray | pd.api.extensions.ExtensionArray
Key = TypeVar("Key", bound=Hashable)


class ForeignTable(Protocol):
    """A table of polars (eager or lazy), Arrow or another library that narwhals reads."""

    @property
    def columns(self) -> object: ...


# A table as users pass it. The keys of a dict are read as text, and each value is a column or one value for all rows.
TableLike: TypeAlias = pd.DataFrame | Table | ForeignTable | Mapping[Any, object]


def column_names(data: TableLike) -> tuple[str, ...]:
    """The names of a table's columns, without reading any of them."""
    if isinstance(data, Table):
        return data.names
    return tuple(map(str, _keys(data)))


def read_table(data: TableLike, columns: Iterable[str], nodes: Sequence[Node] = ()) -> Table:
    """The named columns of the user's data. Those of type float64 are shared with it until `Table.copy`.

    Numbers must be finite, except in columns that the expressions in `nodes` only test with is.na().
    """
    wanted = list(dict.fromkeys(columns))
    if isinstance(data, Table):
        return Table({name: data[name] for name in wanted}, data.rows, data.integers.intersection(wanted))
    keys = _keys(data)
    by_name, counts = {str(key): key for key in keys}, Counter(map(str, keys))
    for name in wanted:
        if name not in by_name:
            raise no_such_column(name, by_name)
        if counts[name] > 1:
            raise DataError(f"The data has {counts[name]} columns named {name!r}. Rename or drop all but one.")
    sources, length = _select(data, [by_name[name] for name in wanted])
    if length == 0:
        raise DataError("The data has no rows. If it was filtered, check the filter.")
    rows, read, integers = np.arange(length), {}, []
    for name, source in zip(wanted, sources, strict=True):
        read[name], integer = _read_column(source, name)
        column = read[name]
        if isinstance(column, np.ndarray):
            if integer:
                integers.append(name)
            elif (infinite := np.isinf(column)).any() and not _is_only_tested(name, nodes):
                cell = first_cell(column, infinite, rows)
                raise DataError(f"{name!r} has {cell}, which isn't finite. Correct the value or mark it as missing.")
    return Table(read, rows, integers)


def _is_only_tested(name: str, nodes: Sequence[Node]) -> bool:
    uses = Counter(part for node in nodes for part in walk(node))
    return 0 < uses[Name(name)] == uses[Call("is.na", (Name(name),))]


def _keys(data: object) -> list[Hashable]:
    if isinstance(data, pd.DataFrame):
        return data.columns.tolist()
    return list(data if isinstance(data, Mapping) else foreign_frame(data).collect_schema().names())


def foreign_frame(data: object) -> "nw.DataFrame | nw.LazyFrame":
    import narwhals as nw

    try:
        frame = nw.from_native(data, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise DataError(f"The data has columns of the same name. Rename or drop all but one. {error}") from None
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        hint = " Read the file first, as with pandas.read_csv()." if isinstance(data, str) else ""
        raise DataError(
            f"The data must be a pandas, polars or Arrow table or a dict of columns, not {type(data).__name__}.{hint}"
        )
    return frame


def _select(data: object, keys: list[Hashable]) -> tuple[list[Array], int]:
    """The columns with these keys, each a NumPy or pandas array, and the number of rows."""
    if isinstance(data, pd.DataFrame):
        return [_unwrap(data[key]) for key in keys], len(data)
    if isinstance(data, Mapping):
        return _select_from_dict(data, keys)
    import narwhals as nw

    # A model with no columns still needs the number of rows. Positions, since polars reads some names as patterns.
    frame = foreign_frame(data)
    positions = {name: position for position, name in enumerate(frame.collect_schema().names())}
    if not positions:
        return [], 0
    frame = frame.select(nw.nth([positions[str(key)] for key in keys] or [0]))
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    return [_foreign_array(frame.get_column(str(key))) for key in keys], len(frame)


def _select_from_dict(data: Mapping[Hashable, Any], keys: list[Hashable]) -> tuple[list[Array], int]:
    arrays = {key: _as_array(column, str(key)) for key, column in aligned_columns(data, keys or list(data)).items()}
    lengths = {key: len(array) for key, array in arrays.items() if array.ndim}
    if not lengths:  # Single values are repeated down the rows, which only the other columns can count.
        lengths = {key: len(data[key]) for key in data if pd.api.types.is_list_like(data[key]) and key not in arrays}
    if len(set(lengths.values())) > 1:
        examples = {length: key for key, length in reversed(lengths.items())}
        found = ", ".join(f"{str(key)!r} has {length}" for length, key in examples.items())
        raise DataError(f"The columns have unequal lengths: {found}. Give each column one value for every row.")
    length = next(iter(lengths.values()), 1 if data else 0)
    return [arrays[key] if arrays[key].ndim else np.repeat(arrays[key], length) for key in keys], length


def aligned_columns(data: Mapping[Key, object], keys: list[Key]) -> dict[Key, object]:
    """The columns, with each pandas Series in the row order of the dict's first."""
    columns = {key: data[key] for key in keys}
    series = {key: column for key, column in data.items() if isinstance(column, pd.Series)}
    for key in filter(series.__contains__, keys):
        column = series[key]
        first, index = next((name, each.index) for name, each in series.items() if len(each) == len(column))
        if column.index.equals(index):
            continue
        # Labels from 0 may come from a sorted table or from a new Series, which call for different pairings.
        counted = any(each.equals(pd.RangeIndex(len(index))) for each in (index, column.index))
        same_labels = index.is_unique and column.index.is_unique and column.index.isin(index).all()
        if same_labels and not counted:
            columns[key] = column.reindex(index)
        elif same_labels or not counted:
            raise DataError(
                f"{str(first)!r} and {str(key)!r} have different indexes, so it isn't clear which values share a row. "
                "Put them in one DataFrame to pair them by label, or add .to_numpy() to pair them by position."
            )
    return columns


def _unwrap(series: pd.Series | pd.Index) -> Array:
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def _as_array(values: Any, name: str) -> Array:
    if isinstance(values, pd.Series | pd.Index):
        return _unwrap(values)
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return values
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    elif isinstance(values, Mapping | Set):
        raise DataError(f"{name!r} is a {type(values).__name__}, whose values have no rows. Give a list or an array.")
    elif hasattr(values, "__arrow_c_stream__"):
        import narwhals as nw

        return _foreign_array(nw.from_native(values, series_only=True))
    elif not hasattr(values, "__array__") and pd.api.types.is_list_like(values):
        values = list(values)
    if isinstance(values, list):
        # NumPy would turn numbers among text into text, and round long integers among missing values.
        uniform = pd.api.types.infer_dtype(values, skipna=False) in ("floating", "boolean")
        return np.array(values) if uniform else _objects(values)
    array = np.asarray(values)
    if array.ndim > 1:
        raise DataError(f"{name!r} has the shape {array.shape}, but a column has one value a row.")
    return array


def _foreign_array(series: "nw.Series") -> Array:
    """A polars or Arrow column as an array, by routes that don't need pyarrow for polars."""
    import narwhals as nw

    series, dtype = series.alias("values"), series.dtype
    if dtype == nw.Categorical and series.implementation.is_pyarrow():
        return series.to_native().to_pandas().array
    if dtype in (nw.Categorical, nw.Enum):
        # The order of a polars Categorical is an accident of the process's history, so its labels are sorted.
        factor = undeclared_factor(*pd.factorize(series.cast(nw.String).to_numpy()))
        if isinstance(dtype, nw.Enum):
            factor = factor.recoded(match_levels(factor.levels, dtype.categories), dtype.categories)
        return pd.Categorical.from_codes(factor.codes, factor.levels)
    if dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128):
        return pd.arrays.IntegerArray(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
    if dtype.is_float() or dtype == nw.String or (dtype == nw.Boolean and not series.null_count()):
        return series.to_numpy()
    return _objects(series.to_list())


def _objects(values: Sequence[object]) -> np.ndarray:
    return np.fromiter(values, dtype=object, count=len(values))


def _read_column(array: Array, name: str) -> tuple[Column, bool]:
    """The column that an array holds, and whether it is of integers."""
    if isinstance(array, pd.Categorical):
        levels = [plain_label(level) for level in array.categories.tolist()]
        return Factor(array.codes.astype(np.intp), tuple(levels), bool(array.ordered)).relabelled(levels), False
    kind = array.dtype.kind
    if kind == "c":
        raise DataError(f"{name!r} holds complex numbers. Use their real part or their size.")
    if kind in "fiub":
        numbers = array if isinstance(array, np.ndarray) else array.to_numpy(dtype=np.float64, na_value=np.nan)
        numbers = np.ascontiguousarray(numbers, dtype=np.float64)
        if kind in "fb" or not (np.abs(numbers) >= _LARGEST_EXACT_INTEGER).any():
            return Logical(numbers) if kind == "b" else numbers, kind in "iu"
    return _read_labels(pd.array(array) if kind in "mM" else array, name)


def _read_labels(array: Array, name: str) -> tuple[Column, bool]:
    """Read a column whose type shows only in its values, and say whether it is of integers."""
    try:
        codes, distinct = pd.factorize(array)
    except (TypeError, NotImplementedError):
        raise DataError(f"{name!r} holds lists or other collections, but a column has one value a row.") from None
    labels = [label.item() if isinstance(label, np.number | np.bool_) else label for label in distinct.tolist()]
    if all(isinstance(label, REAL) for label in labels):
        integer = all(isinstance(label, int) for label in labels)
        if not integer or all(abs(label) < _LARGEST_EXACT_INTEGER for label in labels):
            numbers = Factor(codes, tuple(labels)).spread([float(label) for label in labels])
            if labels and all(isinstance(label, bool) for label in labels):
                return Logical(numbers), False
            return numbers, integer
    factor = undeclared_factor(codes, labels)
    return replace(factor, recurring=has_recurring_labels(factor)), False
