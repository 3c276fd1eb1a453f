"""A model's formulas as the user states them, before they meet the data."""

from dataclasses import dataclass
from typing import Any

from credibly.errors import ArgumentError
from credibly.families.family import Family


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

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def as_specification(formula: Any) -> BrmsFormula:
    if isinstance(formula, str):
        return BrmsFormula(formula)
    if not isinstance(formula, BrmsFormula):
        raise ArgumentError(f"The formula comes first, as text such as 'y ~ x', but it is a {type(formula).__name__}.")
    return formula
