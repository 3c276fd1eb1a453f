"""Find each row of one fit among the rows of another. Equal outcomes don't make two rows the same."""

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype, is_numeric_dtype

from credibly.draws.scored import Scored


def is_labelled(rows: Scored) -> bool:
    """Whether the index identifies the rows. Mere positions don't, since a table may have been numbered afresh."""
    return rows.data.index.is_unique and not _is_numbered(rows)


def _is_numbered(rows: Scored) -> bool:
    return is_integer_dtype(rows.data.index) and np.array_equal(rows.data.index, rows.positions)


def by_index(a: Scored, b: Scored) -> np.ndarray | None:
    """Where each row of `a` is in `b`, going by the index and the position in the table."""
    left, right = a.data.index, b.data.index
    # Names or dates against positions alone, as from Polars or an older saved fit, neither agree nor conflict.
    unrelated = any(_is_numbered(one) and not is_integer_dtype(other.data.index) for one, other in ((a, b), (b, a)))
    if np.array_equal(a.positions, b.positions) and (unrelated or left.equals(right)):
        return np.arange(len(left))
    return _found(left, right) if left.nlevels == right.nlevels else None


def by_values(a: Scored, b: Scored) -> np.ndarray | None:
    """Where each row of `a` is in `b`, going by the columns that both use, if those tell the rows apart."""
    if not (shared := _shared(a, b)) or (is_labelled(a) and is_labelled(b)):
        return None
    both = pd.MultiIndex.from_arrays([pd.factorize(pd.concat([a.data[name], b.data[name]]))[0] for name in shared])
    left, right = both[: len(a.data)], both[len(a.data) :]
    # Rows that mostly differ from each other can't agree one by one, in the same order, by chance.
    if left.equals(right) and 2 * left.nunique() > len(left):
        return np.arange(len(left))
    return _found(left, right)


def changed_columns(a: Scored, b: Scored, rows: np.ndarray) -> list[str]:
    """The columns that both use and that differ by more than a change of scale or of labels."""
    return [name for name in _shared(a, b) if not _alike(a.data[name], b.data[name].take(rows))]


def _alike(left: pd.Series, right: pd.Series) -> bool:
    numbers = is_numeric_dtype(left) and is_numeric_dtype(right)
    return np.array_equal(*(pd.factorize(column, sort=numbers)[0] for column in (left, right)))


def _shared(a: Scored, b: Scored) -> list[str]:
    return [name for name in a.data.columns if name in b.data.columns]


def _found(left: pd.Index, right: pd.Index) -> np.ndarray | None:
    if len(left) != len(right) or not (left.is_unique and right.is_unique):
        return None
    rows = right.get_indexer(left)
    return rows if (rows >= 0).all() else None
