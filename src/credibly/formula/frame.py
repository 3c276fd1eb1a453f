"""The values of a model's expressions on complete rows, with the learned state that carries over to new data."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeGuard, TypeVar

import numpy as np

from credibly.errors import DataError, DataWarning, FormulaError, warn
from credibly.formula.coercion import as_numbers, as_predictor, conform
from credibly.formula.columns import (
    Column,
    Factor,
    Logical,
    Rows,
    as_factor,
    column_from_state,
    column_state,
    missing,
    stored,
    undeclared_factor,
)
from credibly.formula.dates import days_since_1970
from credibly.formula.evaluation import Scope
from credibly.formula.formula import columns_used
from credibly.formula.nodes import Constant, Name, Node, node_from_state, node_state, variables, walk
from credibly.formula.printing import shown
from credibly.formula.reading import TableLike, read_table
from credibly.formula.registry import Learned
from credibly.formula.spacing import Times
from credibly.formula.table import Table, as_rows
from credibly.records import Record, from_record

Form = TypeVar("Form", bound=Column)
_NO_ROWS = np.empty(0, dtype=np.intp)


@dataclass(frozen=True)
class _LearnedState:
    """What was learned from the training data. Types and levels are held as columns with no rows."""

    columns: Table
    constants: dict[Node, Learned]
    kinds: dict[Node, Column]


class Frame:
    """Complete rows of data, and any expression's values on them.

    `dropped` holds the positions in the user's table of the rows that were incomplete. The arrays that a frame returns
    are shared, and must not be written to.
    """

    def __init__(
        self, table: Table, learned: _LearnedState, dropped: np.ndarray = _NO_ROWS, anchor: Table | None = None
    ) -> None:
        self.table, self.dropped, self._learned, self._anchor = table, dropped, learned, anchor
        self._incomplete: list[Table] = []  # the dropped rows' values, as far as those are known
        self._forms: dict[tuple[str, Node], Any] = {}
        self._whole: tuple[Frame, Rows] | None = None

    @classmethod
    def learn(cls, table: Table, nodes: Sequence[Node]) -> "Frame":
        """Evaluate the expressions on training data, and drop the rows in which any of them is missing."""
        scope = Scope(table, {})
        values = {node: _value(scope, node) for node in dict.fromkeys(nodes)}
        gaps = _gaps(scope, values)
        incomplete = np.logical_or.reduce(list(gaps.values())) if gaps else np.zeros(len(table), dtype=bool)
        if incomplete.all():
            raise DataError(f"No row is complete, so there is nothing to fit. Missing values: {_counts(gaps)}.")
        _require_defined(scope, values, incomplete)
        dropped = table.rows[incomplete] if gaps else _NO_ROWS
        left_out = [table.take(np.flatnonzero(incomplete))] if gaps else []
        if gaps:
            warn(f"Dropped {len(dropped)} of {len(table)} rows for missing values: {_counts(gaps)}.", DataWarning)
            kept = np.flatnonzero(~incomplete)
            table = table.take(kept)
            values = {
                node: table[node.name] if _is_column(node, table) else value[kept] for node, value in values.items()
            }
        values = {node: item.without_unused() if isinstance(item, Factor) else item for node, item in values.items()}
        kinds = {node: value[_NO_ROWS] for node, value in values.items()}
        frame = cls(table, _LearnedState(table.take(_NO_ROWS), scope.constants, kinds), dropped)
        frame._incomplete = left_out
        frame._forms.update((("raw", node), value) for node, value in values.items())
        return frame

    def relearned(self, nodes: Sequence[Node], whole: Table | None = None) -> "Frame":
        """A frame of other expressions on the same rows. `whole` is the user's table, if more columns are needed."""
        if whole is None:
            used = columns_used(nodes, self.table.names)
            table, *left_out = (each.select(used) for each in (self.table, *self._incomplete))
        else:
            table, left_out = whole.take(self.table.rows), [whole.take(self.dropped)] if len(self.dropped) else []
        frame = Frame.learn(table, nodes)
        frame.dropped, frame._incomplete = np.union1d(self.dropped, frame.dropped), [*left_out, *frame._incomplete]
        return frame

    def dropped_rows(self, nodes: Sequence[Node]) -> list["Frame"]:
        """The dropped rows in which these expressions have values."""
        frames = []
        for table in self._incomplete:
            scope = Scope(table, self._learned.constants)
            values = {node: _value(scope, node) for node in nodes}
            if len(kept := np.flatnonzero(~np.any([missing(value) for value in values.values()], axis=0))):
                frames.append(Frame(table.take(kept), self._learned))
                frames[-1]._forms.update((("raw", node), value[kept]) for node, value in values.items())
        return frames

    def on(self, data: TableLike, nodes: Sequence[Node], anchor: Table | None = None) -> "Frame":
        """The same expressions on new data, which must be complete. Only the columns of `nodes` are read.

        An unseen level is refused when the values are asked for, since a grouping column may have new ones. Stepwise
        functions are evaluated on `anchor`, if it is given: the same rows before they were moved for a marginal effect.
        """
        frame = Frame(
            read_table(data, columns_used(nodes, self._learned.columns.names), nodes), self._learned, anchor=anchor
        )
        for node in nodes:
            frame._raw(node)
        return frame

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: Rows | Sequence[int]) -> "Frame":
        """Some of the rows, with the levels of the whole frame. A slice copies nothing."""
        part = Frame(self.table.take(rows), self._learned, self.dropped)
        part._whole = self, as_rows(rows)
        return part

    def numbers(self, node: Node) -> np.ndarray:
        """One number a row, with truth values as 0 and 1."""

        def convert(frame: Frame) -> np.ndarray:
            value = frame._conformed(node)
            if stored(value).ndim > 1:
                raise FormulaError(f"{shown(node)} makes several columns, where one is needed.")
            return np.ascontiguousarray(as_numbers(value, shown(node), frame.table.rows))

        return self._form("numbers", node, convert)

    def days(self, node: Node) -> np.ndarray:
        """As `numbers`, but a date counts as its days since 1970."""
        value = self._raw(node)
        if isinstance(value, Factor) and not np.isnan(days_since_1970(value.levels[value.codes[0]])):
            days = value.spread([days_since_1970(level) for level in value.levels])
            if not np.isnan(days).any():
                return days
        return self.numbers(node)

    def times(self, node: Node) -> Times:
        """Numbers, dates, periods or durations, as the times of a series."""
        return Times.read(self._raw(node), shown(node), self.table.rows)

    def column(self, node: Node) -> np.ndarray | Factor:
        """Numbers (truth values as 0 and 1), or categories with the levels of the training data."""
        value = self._conformed(node)
        return value if isinstance(value, Factor) else self.numbers(node)

    def factor(self, node: Node) -> Factor:
        """Any column as categories, with the levels that this data holds."""
        return self._form("factor", node, lambda frame: as_factor(frame._raw(node)).without_unused())

    def predictor(self, node: Node) -> np.ndarray | Factor:
        """A column as it enters a design: numbers, several columns of numbers, or categories (truth values too)."""

        def convert(frame: Frame) -> np.ndarray | Factor:
            return as_predictor(frame._conformed(node), shown(node), frame.table.rows)

        return self._form("predictor", node, convert)

    def varies(self, node: Node) -> bool:
        """Whether an expression is computed row by row, unlike `2` or `mean(x)`."""
        no_rows = self._learned.columns
        return _is_column(node, no_rows) or Scope(no_rows, self._learned.constants, no_rows).evaluate(node).by_row

    def state(self) -> Record:
        """The frame as JSON values and arrays."""
        learned = self._learned
        return {
            "table": self.table.state(),
            "dropped": self.dropped,
            "incomplete": [table.state() for table in self._incomplete],
            "columns": learned.columns.state(),
            "constants": [[node_state(node), _constant_state(value)] for node, value in learned.constants.items()],
            "kinds": [[node_state(node), column_state(kind)] for node, kind in learned.kinds.items()],
        }

    @classmethod
    def from_state(cls, state: Record) -> "Frame":
        """The frame that `state` described. Nothing is learned again."""
        learned = _LearnedState(
            Table.from_state(state["columns"]),
            {node_from_state(node): _constant_from_state(value) for node, value in state["constants"]},
            {node_from_state(node): column_from_state(kind) for node, kind in state["kinds"]},
        )
        frame = cls(Table.from_state(state["table"]), learned, from_record(np.ndarray, state["dropped"], "dropped"))
        frame._incomplete = [Table.from_state(each) for each in state["incomplete"]]
        return frame

    def _form(self, form: str, node: Node, convert: Callable[["Frame"], Form]) -> Form:
        """Convert a node's values once, and on the whole frame, so that all parts of it agree."""
        if (form, node) not in self._forms:
            whole = self._whole
            self._forms[form, node] = whole[0]._form(form, node, convert)[whole[1]] if whole else convert(self)
        return self._forms[form, node]

    def _raw(self, node: Node) -> Column:
        def evaluate(frame: Frame) -> Column:
            scope = Scope(frame.table, frame._learned.constants, frame._learned.columns, frame._anchor)
            value = _value(scope, node)
            for subject, rows in _gaps(scope, {node: value}).items():
                raise DataError(
                    f"{subject} is missing in row {frame.table.rows[np.argmax(rows)] + 1} of the new data. "
                    "Fill in the value or leave the row out."
                )
            _require_defined(scope, {node: value}, np.zeros(len(frame), dtype=bool))
            return value

        return self._form("raw", node, evaluate)

    def _conformed(self, node: Node) -> Column:
        def convert(frame: Frame) -> Column:
            value, kind = frame._raw(node), frame._learned.kinds.get(node)
            return value if kind is None else conform(value, kind, shown(node), frame.table.rows)

        return self._form("conformed", node, convert)


def _is_column(node: Node, table: Table) -> TypeGuard[Name]:
    return isinstance(node, Name) and node.name in table


def _value(scope: Scope, node: Node) -> Column:
    """An expression's value in each row. A bare column is left as it was read, since it may be for grouping."""
    if _is_column(node, scope.table):
        return scope.table[node.name]
    result = scope.evaluate(node)
    if isinstance(result.value, str):
        return undeclared_factor(np.zeros(len(scope.table), dtype=np.intp), [result.value])
    if result.by_row and isinstance(result.value, np.ndarray | Logical | Factor):
        return result.value
    repeated = np.full(len(scope.table), result.numbers())
    return Logical(repeated) if isinstance(result.value, Logical) else repeated


def _gaps(scope: Scope, values: Mapping[Node, Column]) -> dict[str, np.ndarray]:
    """The rows that count as missing, under the name of each column or expression that has any."""
    gaps: dict[str, np.ndarray] = {}
    for node, value in values.items():
        absent = missing(value) if _is_column(node, scope.table) else scope.absent(node, value)
        if not absent.any():
            continue
        unexplained = absent
        for name in variables(node):
            if name in scope.table and (rows := absent & missing(scope.table[name])).any():
                gaps[repr(name)] = rows | gaps.get(repr(name), False)
                unexplained = unexplained & ~rows
        if unexplained.any():
            gaps[shown(node)] = unexplained
    return gaps


def _counts(gaps: Mapping[str, np.ndarray]) -> str:
    counts = [f"{np.count_nonzero(rows)} in {subject}" for subject, rows in gaps.items()]
    return ", ".join(counts[:20]) + (f" and some in {len(counts) - 20} more columns" if len(counts) > 20 else "")


def _require_defined(scope: Scope, values: Mapping[Node, Column], excused: np.ndarray) -> None:
    for node, value in values.items():
        # Columns were checked as they were read, and a bound may be written as Inf.
        if not _is_column(node, scope.table) and (variables(node) or Constant(math.inf) not in walk(node)):
            scope.require_defined(node, value, excused)


def _constant_state(value: Learned) -> Record:
    return column_state(value) if isinstance(value, Factor) else value


def _constant_from_state(state: Record) -> Record:
    return column_from_state(state) if isinstance(state, Mapping) else state
