"""A model's form as plain data, for those who describe it in words or in mathematical notation."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from credibly.families.family import Family
from credibly.formula import Node
from credibly.formula.nodes import variables_in


@dataclass(frozen=True)
class Coefficient:
    """A population-level coefficient, and what its column means."""

    variable: str  # such as "b_groupB"
    label: str  # such as "groupB"
    term: str = ""  # as in the formula, such as "log(x)" or "a:b"; empty for the intercept
    columns: tuple[str, ...] = ()  # the data's columns that the term uses
    kind: str = "other"  # "intercept", "number" (a bare column), "level" (against `reference`), "cell" or "other"
    level: str = ""
    reference: str = ""
    nodes: tuple[Node, ...] = field(default=(), repr=False)  # the term's factors, as parsed


@dataclass(frozen=True)
class Part:
    """A term beyond the population's coefficients."""

    kind: str  # such as "offset", "group" or "smooth"
    text: str  # as in the formula; for a group, its name
    labels: tuple[str, ...] = ()  # for a group, the coefficients that vary
    correlated: bool = False
    nodes: tuple[Node, ...] = field(default=(), repr=False)  # the expressions that it reads from the data
    level_covariance: str = ""  # for a group whose levels are related, the name of their covariance matrix
    relates_rows: bool = False  # whether it makes residuals depend on each other, and adds nothing to the predictor
    standard_errors: tuple[Node, ...] = field(default=(), repr=False)  # of the predictors that it measures with error


@dataclass(frozen=True)
class Equation:
    """link(name) is the sum of the coefficients' terms and the parts, or else a non-linear expression."""

    name: str
    link: str
    coefficients: tuple[Coefficient, ...] = ()
    parts: tuple[Part, ...] = ()
    expression: str = ""
    centred: bool = False  # whether the intercept's prior is for the predictors at their means
    nodes: tuple[Node, ...] = field(default=(), repr=False)  # the expressions that it reads from the data

    @property
    def special_columns(self) -> set[str]:
        """The names that its non-linear expression reads, or else its special terms, such as s() and mo()."""
        if self.expression:
            return set(variables_in(self.nodes))
        special = (part for part in self.parts if part.kind not in ("group", "offset") and not part.relates_rows)
        return set(variables_in(node for part in special for node in part.nodes))


@dataclass(frozen=True)
class Structure:
    """One response. A parameter of the family that has no equation is a variable of the same name."""

    response: str
    family: str
    parameters: tuple[str, ...]
    equations: tuple[Equation, ...]
    support: tuple[float, float]
    additions: dict[str, str] = field(default_factory=dict)  # such as {"trials": "trials(n)"}
    event: str = ""  # what an outcome of 1 stands for, where it was a label
    # The objects that the texts above stand for, so that no text has to be parsed.
    definition: Family = field(kw_only=True, repr=False, compare=False)
    response_node: Node = field(kw_only=True, repr=False)
    # Such as {"trials": {"x": n}}.
    addition_arguments: Mapping[str, Mapping[str, Node]] = field(default_factory=dict, repr=False)

    @property
    def predictors(self) -> set[str]:
        """The names that its population-level terms read, without offsets."""
        coefficients = (coefficient for equation in self.equations for coefficient in equation.coefficients)
        names = {name for coefficient in coefficients for name in coefficient.columns}
        return names.union(*(equation.special_columns for equation in self.equations))

    def addition(self, name: str) -> Node | None:
        """The first argument of an addition, such as the n of trials(n), or None if the formula lacks it."""
        return self.addition_arguments.get(name, {}).get("x")
