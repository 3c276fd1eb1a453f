"""Effects that differ from one threshold of an ordinal model to the next: cs(x)."""

from collections.abc import Sequence

from credibly.errors import FormulaError
from credibly.formula import Call, deparse, read_formula
from credibly.kernel.expr import Value, matvec
from credibly.regression.calls import call_arguments
from credibly.regression.terms.context import Context
from credibly.regression.terms.population import declare_slopes, read_as_categories
from credibly.regression.terms.term import Place, SpecialTerm, View


class CategorySpecific(SpecialTerm):
    functions = ("cs",)

    def __init__(self, call: Call) -> None:
        super().__init__(call)
        formula = read_formula(f"~ {deparse(call_arguments(call, ['expr'], 'cs(x)', required=1)['expr'])}")
        self.syntax = syntax = formula.predictor
        if formula.groups or syntax.offsets or syntax.raw_intercept or not (syntax.intercept and syntax.terms):
            raise FormulaError(f"{self.label} isn't supported: cs() holds ordinary terms alone, as in cs(x + f).")
        self.nodes = self.syntax.nodes

    def declare(self, context: Context, place: Place) -> None:
        if not place.thresholds:
            raise FormulaError(f"{self.label} is for the main formula of an ordinal family, such as sratio or acat.")
        self.frame = frame = context.frame
        self.design = context.design(place.address.name(self.label), self.syntax)
        names, columns = self.design.names[1:], self.design.matrix(frame)[:, 1:]
        self.vectors = []
        for number in range(1, place.thresholds + 1):
            vector, self.slopes = declare_slopes(
                context, place, "bcs", names, columns, key=f"{self.label}{number}", suffix=f"[{number}]"
            )
            self.vectors.append(vector)
        for name in names:
            array = place.address.name(name, stem="bcs")
            context.graph.index(
                array, [f"{array}[{at + 1}]" for at in range(place.thresholds)], range(1, place.thresholds + 1)
            )

    def parts(self, view: View) -> dict[str, Value]:
        return {}

    def by_threshold(self, view: View) -> list[Value]:
        columns = self.design.matrix(view.frame)[:, 1:]
        return [matvec(columns, vector) for vector in self.vectors]

    def effects(self) -> Sequence[tuple[str, ...]]:
        return [term.variables for term in self.design.terms]

    def categorical(self) -> Sequence[str]:
        return read_as_categories(self.design, self.frame)
