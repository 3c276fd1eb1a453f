"""The three kinds of column (numbers, truth values and categories), and conversions between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from credibly.draws.labels import Label, labels_from_state, labels_state
from credibly.formula.labels import label_order, label_text, plain_label
from credibly.records import Record

Rows: TypeAlias = slice | np.ndarray


@dataclass(frozen=True, eq=False)
class Logical:
    """Truth values, held as 1.0, 0.0 and NaN for missing."""

    values: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Rows) -> "Logical":
        return Logical(self.values[rows])


@dataclass(frozen=True, eq=False)
class Factor:
    """Categories: each row's position among the levels, or -1 for missing.

    `declared` is false for plain text and dates, where nobody has said that categories are meant, or in what order.
    `recurring` is true for text such as 0, 1, 2, 3+, whose few and often-repeated labels show that they are.
    """

    codes: np.ndarray
    levels: tuple[Label, ...]
    ordered: bool = False
    declared: bool = True
    recurring: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Rows) -> "Factor":
        return replace(self, codes=self.codes[rows])

    def spread(self, by_level: ArrayLike, missing: float = np.nan) -> np.ndarray:
        """One value a row, from one value a level."""
        return np.append(by_level, missing)[self.codes]

    def recoded(self, positions: Sequence[int] | np.ndarray, levels: Sequence[Label]) -> "Factor":
        """The factor with other levels, given the position among those of each present level."""
        return replace(self, codes=self.spread(np.asarray(positions, dtype=np.intp), -1), levels=tuple(levels))

    def relabelled(self, labels: Sequence[Label]) -> "Factor":
        """The factor with one new label for each level. Labels that print alike become one level."""
        first: dict[str, tuple[int, Label]] = {}
        positions = [first.setdefault(label_text(label), (len(first), label))[0] for label in labels]
        if len(first) == len(labels):
            return replace(self, levels=tuple(labels))
        return self.recoded(positions, [label for _, label in first.values()])

    def selected(self, order: Sequence[int] | np.ndarray) -> "Factor":
        """The factor with only the levels at these positions, in this order."""
        positions = np.full(len(self.levels), -1)
        positions[order] = np.arange(len(order))
        return self.recoded(positions, [self.levels[position] for position in order])

    def sorted(self) -> "Factor":
        """The factor with its levels in R's order."""
        return self.selected(label_order(self.levels))

    def without_unused(self) -> "Factor":
        """The factor without the levels that no row has."""
        used = np.zeros(len(self.levels) + 1, dtype=bool)
        used[self.codes] = True
        return self if used[:-1].all() else self.selected(np.flatnonzero(used[:-1]))


Column: TypeAlias = np.ndarray | Logical | Factor


def undeclared_factor(codes: np.ndarray, labels: Sequence[Label]) -> Factor:
    """Categories from labels in any order."""
    return Factor(codes, tuple(labels), declared=False).relabelled([plain_label(label) for label in labels]).sorted()


def as_factor(column: Column) -> Factor:
    """Any column as categories, sorted as R's factor() would in an English locale. A factor is returned as it is."""
    if isinstance(column, Factor):
        return column
    codes, distinct = pd.factorize(stored(column), sort=True)
    labels = [bool(value) if isinstance(column, Logical) else plain_label(value) for value in distinct.tolist()]
    return Factor(codes, tuple(labels)).relabelled(labels)


def stored(column: Column) -> np.ndarray:
    """The array that holds a column."""
    return column.codes if isinstance(column, Factor) else column.values if isinstance(column, Logical) else column


def with_stored(column: Column, array: np.ndarray) -> Column:
    """A column of the same kind and levels, held in another array."""
    if isinstance(column, Factor):
        return replace(column, codes=array)
    return Logical(array) if isinstance(column, Logical) else array


def missing(column: Column) -> np.ndarray:
    """Which rows have no value."""
    return column.codes < 0 if isinstance(column, Factor) else np.isnan(stored(column))


def cell_text(column: Column, position: int) -> str:
    """One row's value, for a message."""
    cell = as_factor(column[position : position + 1])
    if cell.codes[0] < 0:
        return "NA"
    label = cell.levels[cell.codes[0]]
    return repr(label) if isinstance(label, str) else label_text(label)


def column_state(column: Column) -> Record:
    """A column as JSON values and arrays."""
    if not isinstance(column, Factor):
        return {"kind": "logical" if isinstance(column, Logical) else "numbers", "values": stored(column)}
    levels = {"levels": labels_state(column.levels), "ordered": column.ordered, "declared": column.declared}
    return {"kind": "factor", "values": column.codes, **levels} | ({"recurring": True} if column.recurring else {})


def column_from_state(state: Record) -> Column:
    """The column that `column_state` described."""
    if state["kind"] == "factor":
        levels = labels_from_state(state["levels"])
        return Factor(state["values"], levels, state["ordered"], state["declared"], "recurring" in state)
    return Logical(state["values"]) if state["kind"] == "logical" else state["values"]
