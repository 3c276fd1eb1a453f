"""What predicts a parameter: a sum of terms, or arithmetic over other predictors."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from credibly.errors import FormulaError
from credibly.formula import Call, Formula, Name, Node, deparse, limits, variables
from credibly.formula.evaluation import check_functions
from credibly.formula.nodes import children, walk
from credibly.kernel.expr import Value
from credibly.model.expressions import trace
from credibly.model.request import Request
from credibly.model.structure import Coefficient, Equation, Part
from credibly.regression.builder import Builder
from credibly.regression.predictor_info import PredictorInfo
from credibly.regression.rows import Rows
from credibly.regression.terms.autocorrelation import Autocorrelation
from credibly.regression.terms.category_specific import CategorySpecific
from credibly.regression.terms.gaussian_process import GaussianProcess
from credibly.regression.terms.group import GroupTerm
from credibly.regression.terms.population import Population
from credibly.regression.terms.products import Products
from credibly.regression.terms.smooth import SmoothTerm
from credibly.regression.terms.term import OTHER, SpecialTerm, Term, TermState

MOST_IN_ARITHMETIC = 2000  # names, numbers and operations, all of which become code
# Every kind of term that a function in the formula asks for. Their variables are listed in this order.
SPECIAL_TERMS: tuple[type[SpecialTerm], ...] = (
    SmoothTerm,
    GaussianProcess,
    Products,
    CategorySpecific,
    Autocorrelation,
)
SPECIAL_FUNCTIONS = frozenset(name for kind in SPECIAL_TERMS for name in kind.functions)


class LinearPredictor:
    """A sum of terms: the population's, then any special ones, then those of groups."""

    uses: Sequence[str] = ()

    def __init__(self, formula: Formula, *, centre: bool = True) -> None:
        self.population = Population(formula.predictor, centre=centre)
        self.groups = [GroupTerm(spec) for spec in sorted(formula.groups, key=lambda spec: spec.name.casefold())]
        special = [term for kind in SPECIAL_TERMS for term in kind.among(formula.specials)]
        self.terms: list[Term] = [self.population, *special, *self.groups]
        self.nodes = [node for term in self.terms for node in term.nodes]

    def declare(self, states: Mapping[str, TermState], builder: Builder, info: PredictorInfo) -> None:
        population, *others = self.terms
        population.declare(states[population.label], builder, info)
        self.info = replace(info, scale=self.population.scale)
        for term in others:
            term.declare(states[term.label], builder, self.info)

    def needs(self, request: Request) -> Sequence[Node]:
        return [node for term in self.terms for node in term.needs(request)]

    def evaluate(self, rows: Rows, others: Callable[[str], Value]) -> Value:
        return sum(sum(term.evaluate(rows).values()) for term in self.terms)

    def parts(self, rows: Rows) -> dict[str, Value]:
        """What each vector of effects adds, under its key, and all the rest under `OTHER`."""
        parts: dict[str, Value] = {OTHER: 0}
        for term in self.terms:
            for key, value in term.evaluate(rows).items():
                parts[key] = parts.get(key, 0) + value
        return parts

    def equation(self, name: str, link: str) -> Equation:
        pieces = [piece for term in self.terms for piece in term.described()]
        coefficients = tuple(piece for piece in pieces if isinstance(piece, Coefficient))
        parts = tuple(piece for piece in pieces if isinstance(piece, Part))
        return Equation(name, link, coefficients, parts, centred=self.population.centred, nodes=tuple(self.nodes))


class NonLinearPredictor:
    """Arithmetic over non-linear parameters. Its parts that hold no parameter are read as columns of the data."""

    terms: Sequence[Term] = ()
    groups: Sequence[GroupTerm] = ()

    def __init__(self, expression: Node, parameters: Collection[str]) -> None:
        limits.require_at_most(MOST_IN_ARITHMETIC, len(list(walk(expression))), "parts in the non-linear formula")
        self.expression = expression
        self.uses = [name for name in variables(expression) if name in parameters]
        self.nodes: list[Node] = []
        waiting = [expression]
        while waiting:
            node = waiting.pop()
            if variables(node) and set(variables(node)).isdisjoint(parameters) and _is_for_data(node):
                self.nodes.append(node)
            else:
                waiting += children(node)

    def declare(self, states: Mapping[str, TermState], builder: Builder, info: PredictorInfo) -> None:
        self.info = info

    def needs(self, request: Request) -> Sequence[Node]:
        return self.nodes

    def evaluate(self, rows: Rows, others: Callable[[str], Value]) -> Value:
        known: dict[Node, Value] = {node: rows.frame.numbers(node) for node in self.nodes}
        with np.errstate(all="ignore"):
            return trace(self.expression, {}, known | {Name(name): others(name) for name in self.uses})

    def equation(self, name: str, link: str) -> Equation:
        return Equation(name, link, expression=deparse(self.expression), nodes=tuple(self.nodes))


def _is_for_data(node: Node) -> bool:
    try:
        if isinstance(node, Call):
            check_functions(node)
    except FormulaError:
        return False
    return True


Predictor = LinearPredictor | NonLinearPredictor
