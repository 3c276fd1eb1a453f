"""Comparisons between the levels of a factor, draw by draw."""

import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from credibly.draws.grouping import KEYS_ATTRIBUTE, Grouping
from credibly.draws.inputs import as_table, checked_columns, finite_draws
from credibly.draws.labels import Label
from credibly.draws.store import ID_COLUMNS
from credibly.errors import ArgumentError, DataWarning, listing, suggestion, warn

Pairs = Sequence[Sequence[Label]]

# Each scheme lists (earlier, later) levels.
_SCHEMES: dict[str, Callable[[list[Label]], Iterable[tuple[Label, Label]]]] = {
    "pairwise": lambda levels: combinations(levels, 2),
    "ordered": pairwise,
    "control": lambda levels: ((levels[0], level) for level in levels[1:]),
}
_SYMBOLS: dict[object, str] = {
    function: symbol
    for symbol, functions in {
        "-": (operator.sub, np.subtract),
        "/": (operator.truediv, np.divide),
        "+": (operator.add, np.add),
        "*": (operator.mul, np.multiply),
        ">": (operator.gt, np.greater),
        "<": (operator.lt, np.less),
    }.items()
    for function in functions
}


def compare_levels(
    table: object,
    value: str,
    by: str,
    comparison: str | Pairs | None = None,
    *,
    fun: Callable[[np.ndarray, np.ndarray], ArrayLike] = operator.sub,
) -> pd.DataFrame:
    """Draws of the difference in `value` between levels of the column `by`, labelled like "b - a".

    `comparison` is "pairwise" (each level against every earlier one), "ordered" (against the one before), "control"
    (against the first), or pairs such as `[("b", "a")]`. It defaults to "ordered" for an ordered categorical, and
    otherwise to "pairwise". `fun` replaces subtraction: `operator.truediv` gives ratios.

    Rows are matched by `.draw` and by the table's other keys, such as `term` or the other predictors.
    """
    rows = as_table(table)
    if rows is None or ".draw" not in rows.columns:
        raise ArgumentError("Levels are compared draw by draw, so this needs a table with a `.draw` column.")
    if len(checked_columns(rows, [value, by])) < 2:
        raise ArgumentError(f"{value!r} can't be both the value and the levels to compare.")
    values = finite_draws(rows[value], f"The draws in column {value!r}")
    factor = pd.Categorical(rows[by]).remove_unused_categories()
    pairs = _pairs(factor, by, comparison)
    grouping = Grouping(rows)
    matched, carried = _matching_columns(grouping, value, by)
    cells = grouping.partition([*matched, ".draw"]).codes
    rows_at = {level: np.flatnonzero(factor.codes == code) for code, level in enumerate(factor.categories)}

    labels, firsts, seconds, unmatched = [], [], [], []
    for first, second in pairs:
        labels.append(_label(fun, first, second))
        partners = pd.Index(cells[rows_at[second]]).get_indexer(cells[rows_at[first]])
        firsts.append(rows_at[first][partners >= 0])
        seconds.append(rows_at[second][partners[partners >= 0]])
        if not len(firsts[-1]):
            raise ArgumentError(
                f"No rows of {first!r} and {second!r} agree in {listing([*matched, '.draw'])}, so there is nothing to "
                "compare. Use the same draws, and the same values of any other column, for every level."
            )
        if len(firsts[-1]) < max(len(rows_at[first]), len(rows_at[second])):
            unmatched.append(labels[-1])
    if unmatched:
        warn(
            f"In {listing(unmatched)}, rows with no partner in {listing([*matched, '.draw'])} were left out.",
            DataWarning,
        )

    left, right = np.concatenate(firsts), np.concatenate(seconds)
    ids = grouping.constant_within([".draw"], rows.columns.intersection(ID_COLUMNS))
    result = rows[[*carried, *ids]].take(left).reset_index(drop=True)
    result.insert(0, by, pd.Categorical(labels, labels).repeat([len(found) for found in firsts]))
    result.insert(1 + len(carried), value, fun(values[left], values[right]))
    result.attrs = {KEYS_ATTRIBUTE: [by, *matched]}
    return result


def _pairs(factor: pd.Categorical, by: str, comparison: str | Pairs | None) -> list[tuple[Label, ...]]:
    levels = list(factor.categories)
    if len(levels) < 2:
        raise ArgumentError(f"A comparison needs two levels of {by!r}, but the table has only {listing(levels)}.")
    if comparison is None:
        comparison = "ordered" if factor.ordered else "pairwise"
    if isinstance(comparison, str):
        if comparison not in _SCHEMES:
            raise ArgumentError(f"There is no comparison {comparison!r}. {suggestion(comparison, _SCHEMES)}")
        return [(later, earlier) for earlier, later in _SCHEMES[comparison](levels)]
    if not comparison or any(not isinstance(pair, list | tuple) or len(pair) != 2 for pair in comparison):
        raise ArgumentError(f"Give comparisons as a list of pairs, such as {[(levels[1], levels[0])]}.")
    for level in (level for pair in comparison for level in pair):
        if level not in levels:
            raise ArgumentError(f"{by!r} has no level {level!r}. Its levels are {', '.join(map(repr, levels[:12]))}.")
    return list(dict.fromkeys(map(tuple, comparison)))


def _matching_columns(grouping: Grouping, value: str, by: str) -> tuple[list[Hashable], list[Hashable]]:
    """The columns that compared rows must share, and those with all others that describe such a match."""
    _, shown = grouping.keys([value])
    others = [name for name in shown if name != by]
    if grouping.repeats_draws([by, *others]):
        raise ArgumentError(f"A level of {by!r} has the same `.draw` twice. Add a column that tells those rows apart.")
    # A column like `.row` identifies the level too and so never matches. Those that cut across the levels come first.
    levels = grouping.partition([by])

    def levels_per_value(name: Hashable) -> float:
        column = grouping.partition([name])
        return column.count_pairs(levels) / column.groups

    matched = grouping.needed([by], sorted(others, key=levels_per_value, reverse=True))
    return matched, grouping.constant_within(matched, others)


def _label(fun: Callable[..., object], first: Label, second: Label) -> str:
    if fun in _SYMBOLS:
        return f"{first} {_SYMBOLS[fun]} {second}"
    name = getattr(fun, "__name__", "")
    return f"{name}({first}, {second})" if name.isidentifier() else f"{first} vs {second}"
