"""A model's formulas as the user states them, before they meet the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Annotated, TypeAlias

from credibly.errors import ArgumentError, FormulaError
from credibly.families.catalogue import DEFAULT_FAMILY, family_from_state, family_state, read_family
from credibly.families.family import Family
from credibly.formula import deparse, parse, update_formula
from credibly.formula.formula import split_left, split_sides
from credibly.formula.nodes import is_call, variables_in
from credibly.records import Stored
from credibly.regression.surv import is_surv

UNSUPPORTED_OPTIONS = {
    "center": "The intercept's prior is for centred predictors, as with center=True. For False, write 0 + Intercept.",
    "autocor": "Add ar(), ma() or arma() to the formula.",
    "rescor": "Pass it to mvbf().",
    "cmc": (
        "A factor in a formula with no intercept has a coefficient for every level, as with cmc=True. For cmc=False, "
        "write a term for each level but the first, as in 0 + as.numeric(f == 'b') + as.numeric(f == 'c')."
    ),
    "sparse": "It changes only how the model is stored, so leave it out.",
    "decomp": "Correlated predictors need no decomposition here. Without it, priors are for the slopes themselves.",
    "loop": "A non-linear formula is computed row by row, as with loop=True. Make a column of whatever spans rows.",
    "unused": "Missing values in other columns drop no rows. To drop those rows, use data.dropna(subset=[...]).",
    "flist": "Give each further formula as an argument: bf('y ~ x', 'sigma ~ x').",
}
Families: TypeAlias = str | Family | list[str | Family] | tuple[str | Family, ...]  # one for all responses, or one each


@dataclass(frozen=True)
class BrmsFormula:
    """A response's formula, with formulas or fixed values for other parameters. Make one with `credibly.bf`."""

    formula: Annotated[str, Stored("formula")]
    more: Annotated[tuple[str, ...], Stored("more")] = ()
    nl: Annotated[bool, Stored("nl")] = False
    family: Annotated[Family | None, Stored("family", family_state, family_from_state)] = None
    fixed: Annotated[tuple[tuple[str, float], ...], Stored("fixed")] = ()

    def lines(self) -> list[str]:
        return [self.formula, *self.more, *(f"{name} = {value!r}" for name, value in self.fixed)]

    def each_response(self) -> list["BrmsFormula"]:
        """A formula for each response of `mvbind(a, b) ~ x`."""
        left, right = split_sides(self.formula)
        response, additions = split_left(left)
        if not is_call(response, "mvbind"):
            return [self]
        if len(response.args) < 2 or response.keywords:
            raise FormulaError(f"{deparse(response)} needs two or more responses, as in mvbind(a, b).")
        after = "".join(f" {'+' if at else '|'} {deparse(call)}" for at, call in enumerate(additions.values()))
        return [replace(self, formula=f"{deparse(each)}{after} ~ {deparse(right)}") for each in response.args]

    def updated(self, change: "str | BrmsFormula", columns: Sequence[str]) -> "BrmsFormula":
        """Text changes the main formula alone. A `bf` also replaces the formulas of the parameters that it names."""
        new = BrmsFormula(change, nl=self.nl) if isinstance(change, str) else change
        formula = self.formula if new.formula.replace(" ", "") in (".~.", "~.") else new.formula
        if not (self.nl or new.nl):
            formula = update_formula(self.formula, new.formula, columns=columns)
        restated = {deparse(split_sides(line)[0] or parse("NULL")) for line in new.more} | dict(new.fixed).keys()
        more = [line for line in self.more if deparse(split_sides(line)[0] or parse("NULL")) not in restated]
        fixed = [item for item in self.fixed if item[0] not in restated]
        return BrmsFormula(
            formula, (*more, *new.more), self.nl or new.nl, new.family or self.family, (*fixed, *new.fixed)
        )

    def __add__(self, other: "BrmsFormula | Specification") -> "Specification":
        return mvbf(self, other)

    def __repr__(self) -> str:
        return "\n".join(self.lines())


@dataclass(frozen=True)
class Specification:
    """The formulas of one response or several. Make one with `credibly.mvbf`."""

    parts: Annotated[tuple[BrmsFormula, ...], Stored("parts")]
    rescor: Annotated[bool | None, Stored("rescor")] = None

    def with_family(self, family: Families, *, override: bool = False) -> "Specification":
        """`family` is one for all, or a list with one for each. A part's own stays, unless this overrides it."""
        families = list(family) if isinstance(family, list | tuple) else [family] * len(self.parts)
        if len(families) != len(self.parts):
            raise ArgumentError(f"There are {len(self.parts)} responses, and {len(families)} families.")
        read = (
            read_family(new) if override or part.family is None else part.family
            for part, new in zip(self.parts, families, strict=True)
        )
        return replace(
            self, parts=tuple(replace(part, family=each) for part, each in zip(self.parts, read, strict=True))
        )

    def updated(self, change: "Formula", columns: Sequence[str]) -> "Specification":
        if isinstance(change, Specification):
            families = [part.family or DEFAULT_FAMILY for part in self.parts]
            return change.with_family(families if len(change.parts) == len(families) else DEFAULT_FAMILY)
        as_specification(change)
        return replace(self, parts=tuple(part.updated(change, columns) for part in self.parts))

    def __add__(self, other: "BrmsFormula | Specification") -> "Specification":
        return mvbf(self, other)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.parts))


Formula: TypeAlias = str | BrmsFormula | Specification


def bf(formula: str, *more: str, nl: bool = False, family: str | Family | None = None, **fixed: float) -> BrmsFormula:
    """A formula, with formulas for other parameters ("sigma ~ x") or fixed values (quantile=0.25).

    With `nl`, the first formula's right side is arithmetic, and each name in it that has a formula is a parameter.
    """
    for text in (formula, *more):
        if not isinstance(text, str):
            raise ArgumentError(f"bf() takes formulas as text, such as 'y ~ x', not {text!r:.60}.")
        split_sides(text)
    for name, value in fixed.items():
        if name in UNSUPPORTED_OPTIONS:
            raise ArgumentError(f"bf({name}=...) isn't supported. {UNSUPPORTED_OPTIONS[name]}")
        if not isinstance(value, Real):
            raise ArgumentError(
                f"bf() fixes a parameter at a number, not {name}={value!r:.60}. To predict it, add '{name} ~ ...'."
            )
    values = tuple(sorted((name, float(value)) for name, value in fixed.items()))
    return BrmsFormula(formula, more, bool(nl), None if family is None else read_family(family), values)


def mvbf(*formulas: Formula, rescor: bool | None = None) -> Specification:
    """Several responses. `rescor` correlates their residuals, and is the default if all are gaussian or all student."""
    if not formulas or rescor not in (None, True, False):
        raise ArgumentError("mvbf() takes one formula for each response, and rescor=True or False.")
    specifications = list(map(as_specification, formulas))
    stated = {each.rescor for each in specifications} - {None} if rescor is None else {rescor}
    if len(stated) > 1:
        raise ArgumentError("Some of these formulas have rescor=True and others False. State it once, for them all.")
    return Specification(tuple(part for each in specifications for part in each.parts), next(iter(stated), None))


def rescor_obstacle(parts: Sequence[BrmsFormula]) -> str:
    """What residual correlations need and these formulas lack, apart from the right families. Empty if nothing."""
    if len(parts) < 2:
        return ""
    lefts = [split_left(split_sides(part.formula)[0]) for part in parts]
    if any(is_surv(response) or not {"cens", "trunc"}.isdisjoint(additions) for response, additions in lefts):
        return "responses that are neither censored nor truncated"
    if len({additions.get("weights") for _, additions in lefts}) > 1:
        return "the same weights() for every response"
    predicted = variables_in(left for part in parts for line in part.more if (left := split_sides(line)[0]))
    for part in parts:
        if part.family and (name := part.family.tail_weight) and (name in predicted or name in dict(part.fixed)):
            return f"one estimated {name} for all responses"
    return ""


def as_specification(formula: object) -> Specification:
    if isinstance(formula, Specification):
        return formula
    if not isinstance(formula, str | BrmsFormula):
        raise ArgumentError(f"The formula comes first, as text such as 'y ~ x', but it is a {type(formula).__name__}.")
    return Specification(tuple((BrmsFormula(formula) if isinstance(formula, str) else formula).each_response()))
