"""What predicts a parameter: a sum of terms, or arithmetic over other predictors."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from credibly.errors import FormulaError
from credibly.formula import Call, Formula, Name, Node, deparse, limits, variables
from credibly.formula.evaluation import check_functions
from credibly.formula.nodes import children, walk
from credibly.kernel.expr import Value
from credibly.model.definition import Request
from credibly.model.expressions import trace
from credibly.model.structure import Coefficient, Equation, Part
from credibly.regression.terms.autocorrelation import Autocorrelation
from credibly.regression.terms.category_specific import CategorySpecific
from credibly.regression.terms.context import Context
from credibly.regression.terms.gaussian_process import GaussianProcess
from credibly.regression.terms.group import GroupTerm
from credibly.regression.terms.population import Population
from credibly.regression.terms.products import Products
from credibly.regression.terms.smooth import SmoothTerm
from credibly.regression.terms.term import Place, SpecialTerm, Term, View

MOST_IN_ARITHMETIC = 2000  # names, numbers and operations, all of which become code
SPECIAL_TERMS: tuple[type[SpecialTerm], ...] = (
    SmoothTerm,
    GaussianProcess,
    Products,
    CategorySpecific,
    Autocorrelation,
)
SPECIAL_FUNCTIONS = frozenset(name for kind in SPECIAL_TERMS for name in kind.functions)


class LinearPredictor:
    uses: Sequence[str] = ()

    def __init__(self, formula: Formula, *, centre: bool = True) -> None:
        self.population = Population(formula.predictor, centre=centre)
        self.groups = [GroupTerm(spec) for spec in sorted(formula.groups, key=lambda spec: spec.name.casefold())]
        special = [term for kind in SPECIAL_TERMS for term in kind.among(formula.specials)]
        self.terms: list[Term] = [self.population, *special, *self.groups]
        self.nodes = [node for term in self.terms for node in term.nodes]

    def declare(self, context: Context, place: Place) -> None:
        self.population.declare(context, place)
        self.place = replace(place, scale=self.population.scale)
        for term in self.terms[1:]:
            term.declare(context, self.place)

    def needs(self, request: Request) -> Sequence[Node]:
        return [node for term in self.terms for node in term.needs(request)]

    def value(self, view: View, others: Callable[[str], Value]) -> Value:
        return sum(term.contribution(view) for term in self.terms)

    def equation(self, name: str, link: str) -> Equation:
        pieces = [piece for term in self.terms for piece in term.described()]
        coefficients = tuple(piece for piece in pieces if isinstance(piece, Coefficient))
        parts = tuple(piece for piece in pieces if isinstance(piece, Part))
        return Equation(name, link, coefficients, parts, centred=self.population.centred)


class NonLinearPredictor:
    """The parts that hold no parameter are worked out from the data, as in any other formula."""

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

    def declare(self, context: Context, place: Place) -> None:
        self.place = place

    def needs(self, request: Request) -> Sequence[Node]:
        return self.nodes

    def value(self, view: View, others: Callable[[str], Value]) -> Value:
        known: dict[Node, Value] = {node: view.frame.numbers(node) for node in self.nodes}
        with np.errstate(all="ignore"):
            return trace(self.expression, {}, known | {Name(name): others(name) for name in self.uses})

    def equation(self, name: str, link: str) -> Equation:
        return Equation(name, link, expression=deparse(self.expression))


def _is_for_data(node: Node) -> bool:
    try:
        if isinstance(node, Call):
            check_functions(node)
    except FormulaError:
        return False
    return True


Predictor = LinearPredictor | NonLinearPredictor
