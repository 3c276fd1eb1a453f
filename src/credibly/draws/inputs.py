"""Checks on what users pass as draws, widths and tables."""

from collections.abc import Hashable, Iterable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from credibly.draws.store import Draws
from credibly.errors import ArgumentError, suggestion


def finite_draws(x: object, what: str = "The draws") -> np.ndarray:
    """The draws as floats, provided that there are some and that all are finite numbers."""
    try:
        if getattr(getattr(x, "dtype", None), "kind", "f") in "mMc":
            raise TypeError
        draws = x.to_numpy(np.float64, na_value=np.nan) if isinstance(x, pd.Series) else np.asarray(x, np.float64)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{what} must be numbers. For categories, count each one's share instead.") from error
    if not draws.size or not draws.ndim:
        raise ArgumentError(f"{what} must be a sequence of at least one number.")
    if not np.isfinite(draws).all():
        missing = np.isnan(draws).sum()
        count, kind = (missing, "missing") if missing else (np.isinf(draws).sum(), "infinite")
        raise ArgumentError(
            f"{what} hold {kind} values ({count} of {draws.size}), so any summary would mislead. "
            "Find where they come from, or drop them first."
        )
    return draws


def checked_widths(width: ArrayLike, name: str = "width") -> list[float]:
    """One or several probabilities as a list."""
    widths = np.ravel(width)
    if widths.dtype.kind not in "fiu" or not widths.size:
        raise ArgumentError(f"`{name}` must be a probability such as 0.95, not {width!r}.")
    for value in widths:
        if not 0 < value <= 1:
            advice = f" For {value:g}%, write {name}={value / 100:g}." if 1 < value <= 100 else ""
            raise ArgumentError(f"`{name}` must be a probability above 0 and at most 1, not {value:g}.{advice}")
    return widths.astype(float).tolist()


def checked_width(width: ArrayLike, name: str = "width") -> float:
    """A single probability."""
    first, *others = checked_widths(width, name)
    if others:
        raise ArgumentError(f"`{name}` must be one number here. `mean_qi` and its siblings take several widths.")
    return first


def as_table(data: object) -> pd.DataFrame | None:
    """Any kind of table as a pandas one, with named index levels as columns. None if this is no table."""
    if isinstance(data, Draws):
        return data.to_frame()
    if isinstance(data, Mapping):
        return pd.DataFrame(dict(data))
    if isinstance(data, pd.DataFrame):
        if data.columns.has_duplicates:
            raise ArgumentError(f"The table has two columns named {data.columns[data.columns.duplicated()][0]!r}.")
        named = [name for name in data.index.names if name is not None and name not in data.columns]
        return data.reset_index(named) if named else data
    if isinstance(data, np.ndarray | pd.Series | list | tuple):
        return None
    import narwhals as nw  # slow to import, and only other libraries' tables need it

    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return None
    # Column by column, since polars needs pyarrow to convert a whole table.
    table = pd.DataFrame({name: frame[name].to_numpy() for name in frame.columns})
    levels = {name: kind.categories for name, kind in frame.schema.items() if isinstance(kind, nw.Enum)}
    return table.astype({name: pd.CategoricalDtype(list(categories)) for name, categories in levels.items()})


def checked_columns(table: pd.DataFrame, names: object) -> list[Hashable]:
    """One or several column names as a list without repeats."""
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    for name in listed:
        if not pd.api.types.is_hashable(name):
            raise ArgumentError(f"Columns are chosen by name, one by one, not with a {type(name).__name__}.")
        if name not in table.columns:
            raise ArgumentError(f"The table has no column {name!r}. {suggestion(str(name), table.columns)}")
    return list(dict.fromkeys(listed))
