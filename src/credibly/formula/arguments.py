"""The arguments of a function in a formula. Each keeps its expression, so that an error can quote it."""

import math
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from credibly.draws.labels import Label
from credibly.errors import DataError, FormulaError
from credibly.formula.coercion import as_numbers
from credibly.formula.columns import Column, Factor, Logical, as_factor, stored
from credibly.formula.labels import REAL, plain_label
from credibly.formula.nodes import Constant, Node
from credibly.formula.printing import shown

# A column has one value a row. An array of no dimensions is one number, and one of two is several columns.
# A tuple is what c() makes: values that aren't rows, and so are never recycled along them.
Value: TypeAlias = Column | tuple[Label, ...] | str | None


class Source(Protocol):
    """What an argument needs from the scope that evaluated it. `evaluation.Scope` provides it."""

    @property
    def rows(self) -> np.ndarray: ...

    @property
    def anchor(self) -> "Source | None": ...

    def evaluate(self, node: Node) -> "Argument": ...

    def require_defined(self, node: Node, value: Column) -> None: ...


@dataclass(frozen=True)
class Argument:
    """A value, the expression that gave it, and the scope of its rows."""

    node: Node
    value: Value
    scope: Source | None = None

    @classmethod
    def literal(cls, value: float | str | bool | None, scope: Source | None = None) -> "Argument":
        if value is None or isinstance(value, str):
            return cls(Constant(value), value, scope)
        number = np.array(float(value))
        return cls(Constant(value), Logical(number) if isinstance(value, bool) else number, scope)

    @property
    def subject(self) -> str:
        return shown(self.node)

    @property
    def rows(self) -> np.ndarray:
        assert self.scope is not None
        return self.scope.rows

    @property
    def given(self) -> bool:
        return self.value is not None

    @property
    def by_row(self) -> bool:
        """Whether there is a value for each row."""
        return isinstance(self.value, np.ndarray | Logical | Factor) and stored(self.value).ndim > 0

    @property
    def is_text(self) -> bool:
        return isinstance(self.value, Factor | str)

    def anchored(self) -> "Argument":
        """The argument's value before the rows were moved for a marginal effect, if they were."""
        return self.scope.anchor.evaluate(self.node) if self.scope and self.scope.anchor else self

    def numbers(self) -> np.ndarray:
        """One number, or one a row."""
        if isinstance(self.value, Factor):
            return as_numbers(self.value, self.subject, self.rows)
        if isinstance(self.value, str):
            raise FormulaError(f"{self.subject} is text where a number is needed. A column's name takes no quotes.")
        if isinstance(self.value, tuple):
            raise FormulaError(
                f"{self.subject} is a list, where one value or one for each row is needed. "
                "To test against several values, use %in%."
            )
        if self.value is None or stored(self.value).ndim > 1:
            raise FormulaError(f"{self.subject} isn't one column of numbers, so it can't be used in this place.")
        return stored(self.value)

    def column(self) -> Column:
        """One value a row, of any kind."""
        if not self.by_row:
            raise FormulaError(f"{self.subject} must have a value for each row. A column's name takes no quotes.")
        return self.value if isinstance(self.value, Factor | Logical) else self.numbers()

    def factor(self) -> Factor:
        """Categories. A single value has codes of no dimensions, which broadcast."""
        if self.by_row:
            return as_factor(self.column())
        label = self.label()
        absent = isinstance(label, float) and math.isnan(label)
        return Factor(np.array(-1 if absent else 0), () if absent else (label,), declared=False)

    def labels(self) -> tuple[Label, ...]:
        """One fixed value or a list of them."""
        if isinstance(self.value, tuple):
            return tuple(map(plain_label, self.value))
        if isinstance(self.value, str):
            return (self.value,)
        if self.by_row:
            raise FormulaError(f"{self.subject} has a value for each row, where a fixed value is needed.")
        number = float(self.numbers())
        return (bool(number) if isinstance(self.value, Logical) and not math.isnan(number) else plain_label(number),)

    def label(self) -> Label:
        """One fixed value."""
        if len(labels := self.labels()) != 1:
            raise FormulaError(f"{self.subject} must be one value. To test against several, use %in%.")
        return labels[0]

    def fixed_numbers(self) -> np.ndarray:
        """One fixed number or a list of them."""
        if any(isinstance(label, str) for label in self.labels()):
            raise FormulaError(f"{self.subject} is text where a number is needed. A column's name takes no quotes.")
        return np.array(self.labels(), dtype=np.float64)

    def number(self) -> float:
        """One fixed, finite number."""
        if not isinstance(label := self.label(), REAL) or not math.isfinite(label):
            raise FormulaError(f"{self.subject} must be one finite number.")
        return float(label)

    def whole_number(self, least: int) -> int:
        if not (number := self.number()).is_integer() or number < least:
            raise FormulaError(f"{self.subject} must be a whole number, {least} or more.")
        return int(number)

    def flag(self) -> bool:
        if (label := self.label()) not in (False, True):
            raise FormulaError(f"{self.subject} must be TRUE or FALSE.")
        return bool(label)

    def require_defined(self) -> None:
        """Refuse numbers that are NaN or infinite although the data that gave them is present."""
        assert self.scope is not None
        self.scope.require_defined(self.node, self.numbers())

    def sample(self) -> np.ndarray:
        """The numbers to learn a constant from: all but those that are missing in the data."""
        if not self.by_row:
            return self.fixed_numbers()
        self.require_defined()
        present = self.numbers()[~np.isnan(self.numbers())]
        if not len(present):
            raise DataError(f"{self.subject} is missing in every row.")
        return present


NULL, TRUE, FALSE, ZERO, ONE = map(Argument.literal, (None, True, False, 0.0, 1.0))
