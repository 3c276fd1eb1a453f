"""A model's formulas as the user states them, before they meet the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from credibly.errors import ArgumentError
from credibly.families.family import Family
from credibly.formula import update_formula


@dataclass(frozen=True)
class BrmsFormula:
    """A response's formula, with formulas or fixed values for other parameters. Make one with `credibly.bf`."""

    formula: str
    more: tuple[str, ...] = ()
    nl: bool = False
    family: str | Family | None = None
    fixed: tuple[tuple[str, float], ...] = ()

    def lines(self) -> list[str]:
        return [self.formula, *self.more, *(f"{name} = {value:g}" for name, value in self.fixed)]

    def updated(self, change: Any, family: str | Family | None, columns: Sequence[str]) -> "BrmsFormula":
        new = self if change is None else as_specification(change)
        if change is not None:
            formula = update_formula(self.formula, new.formula, columns=columns)
            new = replace(self, formula=formula) if isinstance(change, str) else replace(new, formula=formula)
        return replace(new, family=family or new.family or self.family)

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def as_specification(formula: Any) -> BrmsFormula:
    if isinstance(formula, str):
        return BrmsFormula(formula)
    if not isinstance(formula, BrmsFormula):
        raise ArgumentError(f"The formula comes first, as text such as 'y ~ x', but it is a {type(formula).__name__}.")
    return formula
