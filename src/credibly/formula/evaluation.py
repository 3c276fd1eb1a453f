"""Computing an expression's value from its tree, and finding the rows where it has none."""

import math
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from credibly.errors import DataError, FormulaError
from credibly.formula import elementwise, learning, splines  # noqa: F401  (importing them registers their functions)
from credibly.formula.arguments import Argument, Value
from credibly.formula.coercion import conform
from credibly.formula.columns import Column, Factor, cell_text, missing, stored
from credibly.formula.dates import with_new_dates
from credibly.formula.nodes import Call, Constant, Name, Node, fold, is_call, variables, variables_in, walk
from credibly.formula.printing import shown
from credibly.formula.registry import FUNCTIONS, Learned, parameter_name, resolve
from credibly.formula.table import Table

# What these names mean where the data has no such column.
BUILT_IN: dict[str, float | bool] = {"pi": math.pi, "T": True, "F": False}


def check_functions(node: Node) -> None:
    """Refuse an expression that calls an unknown function, or a known one wrongly."""
    for part in reversed(list(walk(node))):  # Outermost first: in s(x, bs = foo()), s() is the call to report.
        if isinstance(part, Call):
            resolve(part)


def stepwise_in(nodes: Iterable[Node]) -> tuple[str, ...]:
    """The names at whose values one of the expressions may jump."""
    calls = (part for node in nodes for part in walk(node) if isinstance(part, Call) and part.function in FUNCTIONS)
    return variables_in(call for call in calls if FUNCTIONS[call.function].stepwise or call.function == "%%")


class Scope:
    """Where an expression finds its columns and its frozen constants.

    Without `training`, the columns of the training data with no rows, this is the training data, and `constants` is
    filled as functions learn. `anchor` holds the same rows before they were moved a little for a marginal effect.
    Stepwise functions keep the values that they have there, so that the difference never crosses a jump.
    """

    def __init__(
        self, table: Table, constants: dict[Node, Learned], training: Table | None = None, anchor: Table | None = None
    ) -> None:
        self.table, self.constants, self.training = table, constants, training
        self.anchor = None if anchor is None else Scope(anchor, constants, training)

    @property
    def rows(self) -> np.ndarray:
        return self.table.rows

    def evaluate(self, node: Node) -> Argument:
        """The value of an expression, which may be NaN or infinite: a branch that isn't taken is allowed to be."""
        with np.errstate(all="ignore"):
            return fold(node, self._apply)

    def _apply(self, node: Node, parts: list[Argument]) -> Argument:
        if isinstance(node, Constant):
            return Argument.literal(node.value, self)
        if isinstance(node, Name):
            return Argument(node, self.look_up(node), self)
        function, positional = resolve(node), len(node.args)
        if function.stepwise and self.anchor:
            return Argument(node, self.anchor.evaluate(node).value, self)
        keywords = {parameter_name(key): part for (key, _), part in zip(node.keywords, parts[positional:], strict=True)}
        freeze = [partial(self.freeze, node)] if function.learns else []
        return Argument(node, function.apply(*freeze, *parts[:positional], **keywords), self)

    def look_up(self, node: Name) -> Value:
        if node.name in BUILT_IN and node.name not in self.table:
            return Argument.literal(BUILT_IN[node.name]).value
        if self.training is None or node.name not in self.training:
            return self.table[node.name]
        column = self.table[node.name]
        return conform(column, with_new_dates(self.training[node.name], column), shown(node), self.rows)

    def freeze(self, node: Node, learn: Callable[[], Learned]) -> Learned:
        if node not in self.constants:
            if self.training is not None:
                raise FormulaError(f"{shown(node)} depends on the whole training data, but isn't part of the model.")
            self.constants[node] = learn()
        return self.constants[node]

    def absent(self, node: Node, value: Column) -> np.ndarray:
        """The rows in which an expression counts as missing.

        Those are the rows that lack one of its columns, unless the expression deals with that itself, by is.na() or
        na.rm in pmin() and pmax(); and the rows to which it explicitly gives NA.
        """
        parts = list(walk(node))
        handled = variables_in(
            part for part in parts if is_call(part, "is.na") or (is_call(part, "pmin", "pmax") and part.keywords)
        )
        absent = np.zeros(len(self.table), dtype=bool)
        for name in variables(node):
            if name in self.table:
                gaps = missing(self.table[name])
                absent |= gaps & _undefined(value) if name in handled else gaps
        if Constant(math.nan) in parts:
            absent |= _any_in_row(missing(value))
        return absent

    def require_defined(self, node: Node, value: Column, excused: np.ndarray | None = None) -> None:
        """Refuse a value that is NaN or infinite in a row that is neither missing nor `excused`."""
        if not (undefined := _undefined(value)).any():
            return
        undefined = undefined & ~(self.absent(node, value) if excused is None else excused)
        if not undefined.any():
            return
        row = int(np.argmax(undefined))
        sources = [name for name in variables(node) if name in self.table]
        where = ", ".join(f"{name!r} is {cell_text(self.table[name], row)}" for name in sources[:5])
        if isinstance(value, Factor):
            problem, advice = "has no level", "Make its levels or breaks cover that value"
            advice += " (include.lowest = TRUE covers the end of the range)" if is_call(node, "cut") else ""
        else:
            infinite = stored(value).ndim and np.isinf(stored(value)[row]).any()
            problem, advice = "is infinite" if infinite else "is undefined", "Correct the value or change the term"
        raise DataError(
            f"{shown(node)} {problem} in row {self.rows[row] + 1}{where and ', where '}{where}. "
            f"{advice}. Leaving such rows out would give a result for the other rows alone."
        )


def _any_in_row(marked: np.ndarray) -> np.ndarray:
    return np.asarray(marked.any(axis=1)) if marked.ndim > 1 else marked


def _undefined(value: Column) -> np.ndarray:
    return missing(value) if isinstance(value, Factor) else _any_in_row(~np.isfinite(stored(value)))
