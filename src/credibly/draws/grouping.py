"""Find the key columns of a long table of draws, which say what quantity each row is a draw of.

They are read from the data, since pandas drops a table's metadata in merges and concatenations. One quantity has each
`.draw` once, so the keys are the columns that it takes to tell apart the rows that share a draw.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype, is_numeric_dtype

from credibly.draws.store import ID_COLUMNS
from credibly.errors import ArgumentError, listing, warn

KEY_COLUMNS = (".row", ".variable", ".category")
VALUE_COLUMNS = (".value", ".epred", ".linpred", ".prediction", ".residual")
# The entry of `DataFrame.attrs` that lists columns known to be keys. It only adds to what the data shows.
KEYS_ATTRIBUTE = "credibly.keys"


class Partition(NamedTuple):
    """Each row's group, numbered from 0 in order of first appearance."""

    codes: np.ndarray
    groups: int

    def first_rows(self) -> np.ndarray:
        """The row at which each group first appears."""
        return np.maximum.accumulate(self.codes).searchsorted(np.arange(self.groups))

    def crossed(self, other: "Partition") -> "Partition":
        """The groups of rows that agree in both partitions."""
        if self.groups == 1 or other.groups == 1:
            return other if self.groups == 1 else self
        codes, pairs = pd.factorize(self.codes * other.groups + other.codes)
        return Partition(codes, len(pairs))

    def count_pairs(self, other: "Partition") -> int:
        """The number of groups in `crossed`, without hashing where a table of all pairs is small."""
        if self.groups * other.groups > 16 * len(self.codes):
            return self.crossed(other).groups
        seen = np.zeros(self.groups * other.groups, bool)
        seen[self.codes * other.groups + other.codes] = True
        return int(np.count_nonzero(seen))


class Grouping:
    """The ways in which the columns of one table divide its rows into groups."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self._by_column: dict[Hashable, Partition] = {}

    def partition(self, columns: Iterable[Hashable]) -> Partition:
        """The groups of rows that agree in all these columns. Missing values form a group like any other."""
        result = Partition(np.zeros(len(self.table), np.int64), 1)
        for name in columns:
            result = result.crossed(self._column(name))
        return result

    def repeats_draws(self, columns: Iterable[Hashable]) -> bool:
        """Whether some `.draw` occurs twice within a group of these columns."""
        return self.partition(columns).count_pairs(self._column(".draw")) < len(self.table)

    def needed(self, keys: Sequence[Hashable], candidates: Sequence[Hashable]) -> list[Hashable]:
        """The candidates needed, beside the keys, so that no draw repeats in a group. Earlier ones are preferred."""
        kept = list(candidates)
        for name in reversed(candidates):
            if not self.repeats_draws([*keys, *(other for other in kept if other != name)]):
                kept.remove(name)
        return kept

    def constant_within(self, keys: Iterable[Hashable], columns: Iterable[Hashable]) -> list[Hashable]:
        """Those of the columns that have one value in each group of the keys."""
        groups = self.partition(keys)
        leaders = groups.first_rows()[groups.codes]

        def is_constant(name: Hashable) -> bool:
            column = self.table[name]
            plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub"
            values = column.to_numpy() if plain else self._column(name).codes
            expected = values[leaders]
            return np.array_equal(values, expected) or np.array_equal(values, expected, equal_nan=True)

        return [name for name in columns if is_constant(name)]

    def keys(self, values: Sequence[Hashable]) -> tuple[list[Hashable], list[Hashable]]:
        """The columns to group by when summarising these values, and those with every column that describes a group."""
        table = self.table
        others = [name for name in table.columns if name not in values and not is_bookkeeping(name)]
        declared = (*KEY_COLUMNS, *table.attrs.get(KEYS_ATTRIBUTE, ()))
        keys = [name for name in others if name in declared]
        others = [name for name in others if name not in keys and name not in VALUE_COLUMNS]
        if ".draw" not in table.columns:
            keys += self._keys_without_draws(keys, others)
        elif self.repeats_draws(keys):
            keys += self._keys_between_draws(keys, others)

        # Outside a table of predictions, a float that never changes is a fixed parameter and not a label.
        if ".row" not in keys:
            floats = {name for name, kind in table.dtypes.items() if is_float_dtype(kind)}
            fixed = set(self.constant_within([], floats.intersection(others))) if keys else floats
            others = [name for name in others if name not in fixed]
        describing = self.constant_within(keys, others)
        if ".draw" in table.columns and (
            stacked := self._keys_of_stacked_tables(keys, [name for name in others if name not in describing])
        ):
            keys += stacked
            describing = self.constant_within(keys, others)
        shown = {*keys, *describing}
        return keys, [name for name in table.columns if name in shown]

    def _column(self, name: Hashable) -> Partition:
        if name not in self._by_column:
            try:
                codes, levels = pd.factorize(self.table[name], use_na_sentinel=False)
            except TypeError:  # cells such as lists can't be hashed
                codes, levels = pd.factorize(self.table[name].map(repr))
            self._by_column[name] = Partition(codes.astype(np.int64, copy=False), len(levels))
        return self._by_column[name]

    def _is_text(self, name: Hashable) -> bool:
        return not is_numeric_dtype(self.table[name])

    def _is_label(self, name: Hashable) -> bool:
        """Whether a column holds labels, whose values recur over many draws, as a parameter's values don't."""
        if self._is_text(name):
            return True
        column, draws = self._column(name), self._column(".draw")
        fewest_pairs = column.groups * draws.groups**0.5
        return fewest_pairs <= len(self.table) and fewest_pairs <= column.count_pairs(draws)

    def _keys_between_draws(self, keys: list[Hashable], others: list[Hashable]) -> list[Hashable]:
        labels = sorted(filter(self._is_label, others), key=lambda name: not self._is_text(name))
        if self.repeats_draws([*keys, *labels]):
            within = f" within each {listing(keys)}" if keys else ""
            raise ArgumentError(
                f"The same `.draw` occurs more than once{within}, and no column says how those rows differ, so a "
                "summary would mix different quantities. Keep or add a column that tells them apart, as in "
                "`pd.concat([a.assign(model='a'), b.assign(model='b')])`. To pool them on purpose, name the groups "
                f"yourself: `by={keys}`."
            )
        return self.needed(keys, labels)

    def _keys_of_stacked_tables(self, keys: list[Hashable], varying: list[Hashable]) -> list[Hashable]:
        """Labels of tables that were stacked but share no draw, as small random subsets of two fits may not."""
        labels = [name for name in varying if not is_bool_dtype(self.table[name]) and self._is_label(name)]
        if not labels:
            return []
        groups = self.partition(keys)
        order = groups.codes.argsort(kind="stable")
        every_draw = self.table[".draw"].max() == self._column(".draw").groups
        stacked, doubtful = [], []
        for name in labels:
            cells = groups.crossed(self._column(name))
            in_runs = np.count_nonzero(np.diff(cells.codes[order])) + 1 == cells.groups < len(order)
            if in_runs and (self._is_text(name) or not every_draw):
                stacked.append(name)
            elif self._is_text(name) and not every_draw:
                doubtful.append(name)
        if doubtful and not stacked:
            warn(
                f"The summary pools the values of {listing(doubtful)}, which look like properties of single draws. "
                f"Use `by={[*keys, *doubtful]}` to keep them apart, or `by={keys}` to pool them without this warning."
            )
        return stacked

    def _keys_without_draws(self, keys: list[Hashable], others: list[Hashable]) -> list[Hashable]:
        text = list(filter(self._is_text, others))
        repeating = [name for name in others if name not in text and 4 * self._column(name).groups <= len(self.table)]
        settled = self.constant_within([*keys, *text], repeating)
        if doubtful := [name for name in repeating if name not in settled]:
            raise ArgumentError(
                f"Without a `.draw` column it isn't clear whether {listing(doubtful)} should divide the rows into "
                f"groups. Say so with `by={[*keys, *text, *doubtful]}`, or pool them with `by={[*keys, *text]}`."
            )
        return text


def is_bookkeeping(name: Hashable) -> bool:
    """Whether a column holds a draw's id or the sampler's own records, such as `stepsize__`."""
    return name in ID_COLUMNS or str(name).endswith("__")
