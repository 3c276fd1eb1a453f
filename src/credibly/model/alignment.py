"""Pair the elements of a `Model`'s vectors by label, or refuse where the pairing would be a guess."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from credibly.draws.labels import Label
from credibly.errors import DataError, listing
from credibly.formula import label_text, match_levels

_BY_POSITION = "To pair them by position, pass .to_numpy()."


@dataclass(frozen=True, eq=False)
class Labels:
    """The labels that identify a vector's elements: their levels, their rows, or both."""

    levels: tuple[Label, ...] | None = None  # one for each element
    declared: bool = False  # whether those came from `levels=`, or were only picked, as in b[["a", "c"]]
    rows: pd.Index | None = None  # the index of the Series that it came from, or the columns of a table

    def take(self, positions: np.ndarray) -> Self:
        levels = self.levels and tuple(self.levels[position] for position in positions.tolist())
        return type(self)(levels, self.declared, None if self.rows is None else self.rows[positions])


def alignment(labelled: Mapping[str, Labels], first: str | None = None) -> tuple[Labels, dict[str, np.ndarray | None]]:
    """The labels that the vectors share, and the positions to take from each vector whose labels say where it goes.

    The positions are None for a vector that is in order already. That order is the one of `first`, or else of the
    first vector with levels. The keys name the vectors in errors.
    """
    lead = max(labelled, key=lambda name: (labelled[name].declared, labelled[name].levels is not None))
    target = labelled[lead]
    orders = {lead: np.arange(len(target.levels or ()) if target.rows is None else len(target.rows))}
    for name, labels in labelled.items():
        if name != lead:
            if (order := _pairing(target, labels, lead, name)) is not None:
                orders[name], labels = order, labels if _in_order(order) else labels.take(order)
            target = _shared(target, labels)
    if first in orders and not _in_order(orders[first]):
        inverse = np.argsort(orders[first])
        target, orders = target.take(inverse), {name: order[inverse] for name, order in orders.items()}
    return target, {name: None if _in_order(order) else order for name, order in orders.items()}


def _shared(a: Labels, b: Labels) -> Labels:
    """The labels of a result. Declared levels are kept, but attack[home] - defence[away] has neither's labels."""
    if a.declared:
        return a if a.rows is not None else replace(a, rows=b.rows)
    rows = b.rows if a.rows is None else a.rows if b.rows is None or a.rows.equals(b.rows) else None
    return Labels(a.levels if b.levels in (None, a.levels) else None, rows=rows)


def _pairing(target: Labels, other: Labels, lead: str, name: str) -> np.ndarray | None:
    """Where in the other vector each of the target's elements is, or None if they pair by position."""
    if other.levels is not None and target.declared:
        order = _by_level(target, other.levels)
        if other.declared and order is None:
            raise _mismatch(target, other.levels, lead, name, "Index both by the same labels, as in a[ids] + b[ids].")
        if not other.declared and order is not None and not _in_order(order):
            raise DataError(
                f"{name} was picked in the order {listing(other.levels, 5)}, but the levels of {lead} are in the order "
                f"{listing(target.levels or (), 5)}. Index both, so that it is clear which elements go together."
            )
        return order
    if other.rows is None:
        return None
    if (order := _by_index(target, other.rows, other.levels is None, lead, name)) is None:
        _refuse_other_rows(target.rows, other.rows, lead, name)
    return order


def _refuse_other_rows(rows: pd.Index | None, index: pd.Index, lead: str, name: str) -> None:
    """Indexes with some labels in common are of one table, and pairing them by position would mix up its rows."""
    if rows is None or len(rows) != len(index) or rows.equals(index) or set(rows).isdisjoint(index):
        return
    for position, (own, other) in enumerate(zip(rows, index, strict=True), 1):
        if own != other:
            raise DataError(
                f"The rows of {lead} and of {name} differ: in place {position}, one has the row {label_text(own)!r} "
                f"and the other {label_text(other)!r}. Drop or choose rows in the whole table first, as with "
                f"data.dropna(subset=[...]), and take both columns from that. To pair them by position, as for a "
                "lag, pass .to_numpy()."
            )


def _by_index(target: Labels, index: pd.Index, may_be_levels: bool, lead: str, name: str) -> np.ndarray | None:
    """The order that pairs an index with the target. It may hold levels, row labels or mere row numbers."""
    by_row, numbered = _by_row(target, index), index.dtype.kind in "iu" and index.name is None
    same_table = by_row is not None and target.rows is not None and target.rows.names == index.names
    if not (target.declared or (target.levels and may_be_levels and not numbered and not same_table)):
        return None if by_row is None else _unless_renumbered(by_row, target, index, lead, name)
    levels = target.levels or ()
    if (by_level := _by_level(target, index)) is not None:
        as_rows = np.arange(len(index)) if by_row is None and _is_default(index) else by_row
        if numbered and as_rows is not None and not np.array_equal(as_rows, by_level):
            raise DataError(
                f"The index of {name} could hold row numbers or the levels of {lead}, which are in the order "
                f"{listing(levels, 5)}. To pair them by level, pass a dict. {_BY_POSITION}"
            )
        return by_level
    if same_table and by_row is not None:
        return _unless_renumbered(by_row, target, index, lead, name)
    if _is_default(index):
        return None
    names_none = not (match_levels(index.unique().tolist(), levels) >= 0).any()
    if names_none and (not target.declared or (numbered and all(isinstance(level, str) for level in levels))):
        return None
    raise _mismatch(target, index, lead, name, _BY_POSITION)


def _is_default(index: pd.Index) -> bool:
    return index.name is None and index.dtype.kind in "iu" and _in_order(index.to_numpy())


def _in_order(positions: np.ndarray) -> bool:
    return np.array_equal(positions, np.arange(len(positions)))


def _by_level(target: Labels, labels: pd.Index | tuple[Label, ...]) -> np.ndarray | None:
    """Where each level is among the labels, if they are the same set."""
    if target.levels is None or len(labels) != len(target.levels):
        return None
    found = match_levels(list(labels), target.levels)
    return np.argsort(found) if _in_order(np.sort(found)) else None


def _by_row(target: Labels, index: pd.Index) -> np.ndarray | None:
    rows = target.rows
    if rows is None or len(rows) != len(index):
        return None
    if rows.equals(index):
        return np.arange(len(rows))
    found = index.get_indexer(rows) if index.is_unique and rows.is_unique and index.nlevels == rows.nlevels else None
    return None if found is None or (found < 0).any() else found


def _unless_renumbered(order: np.ndarray, target: Labels, index: pd.Index, lead: str, name: str) -> np.ndarray:
    """The order, unless rows numbered 0, 1, 2, ... make it unclear whether a sorted table was numbered afresh."""
    if not _in_order(order) and (_is_default(index) or _is_default(target.rows)):
        raise DataError(
            f"The rows of {lead} and of {name} have the same numbers in different orders, as after sorting one of "
            f"them. To pair them by number, pass each with .sort_index(). {_BY_POSITION}"
        )
    return order


def _mismatch(target: Labels, labels: pd.Index | tuple[Label, ...], lead: str, name: str, way_out: str) -> DataError:
    levels, other = target.levels or (), np.fromiter(labels, dtype=object, count=len(labels))
    found = match_levels(other.tolist(), levels)
    counts = np.bincount(found[found >= 0], minlength=len(levels))
    faults = {
        "has no value for {}": [level for level, count in zip(levels, counts, strict=True) if not count],
        "has {} besides": list(dict.fromkeys(other[found < 0])),
        "repeats {}": [level for level, count in zip(levels, counts, strict=True) if count > 1],
    }
    listed = ", and ".join(text.format(listing(map(label_text, each), 5)) for text, each in faults.items() if each)
    if counts.max() > 1:
        way_out = "For a value in each row, index the parameter by the rows' labels, as in b[ids]."
    return DataError(f"The labels of {name} aren't the levels of {lead}: it {listed}. {way_out}")
