"""A linear predictor: the sum of its terms."""

from collections.abc import Sequence

from credibly.formula import Formula, Node
from credibly.kernel.expr import Value
from credibly.model.source import Request
from credibly.model.structure import Coefficient, Equation, Part
from credibly.regression.terms.group import GroupTerm
from credibly.regression.terms.population import Population
from credibly.regression.terms.term import Context, Place, Term, View


class LinearPredictor:
    def __init__(self, formula: Formula) -> None:
        self.population = Population(formula.predictor)
        self.groups = [GroupTerm(spec) for spec in formula.groups]
        self.terms: list[Term] = [self.population, *self.groups]
        self.nodes = [node for term in self.terms for node in term.nodes]

    def declare(self, context: Context, place: Place) -> None:
        self.place = place
        for term in self.terms:
            term.declare(context, place)

    def needs(self, request: Request) -> Sequence[Node]:
        return [node for term in self.terms for node in term.needs(request)]

    def value(self, view: View) -> Value:
        return sum(term.contribution(view) for term in self.terms)

    def equation(self, name: str, link: str) -> Equation:
        pieces = [piece for term in self.terms for piece in term.described()]
        coefficients = tuple(piece for piece in pieces if isinstance(piece, Coefficient))
        parts = tuple(piece for piece in pieces if isinstance(piece, Part))
        return Equation(name, link, coefficients, parts, centred=self.population.centred)
