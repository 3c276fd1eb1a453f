"""Effects that differ from one threshold of an ordinal model to the next: cs(x)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from credibly.errors import FormulaError
from credibly.formula import Call, Design, Frame, deparse, read_formula
from credibly.kernel.expr import Expr, Value, matvec
from credibly.records import Stored
from credibly.regression.builder import Builder
from credibly.regression.calls import call_arguments
from credibly.regression.predictor_info import PredictorInfo
from credibly.regression.rows import Rows, TrainingData
from credibly.regression.terms.population import read_as_categories
from credibly.regression.terms.slopes import declare_slopes
from credibly.regression.terms.term import SpecialTerm, TermState


@dataclass(frozen=True, eq=False)
class CategorySpecificState(TermState):
    stored_kind = "category specific"
    design: Annotated[Design, Stored("design")]


class CategorySpecific(SpecialTerm[CategorySpecificState]):
    functions = ("cs",)
    differs_by_threshold = True

    def __init__(self, call: Call) -> None:
        super().__init__(call)
        formula = read_formula(f"~ {deparse(call_arguments(call, ['expr'], 'cs(x)', required=1)['expr'])}")
        self.syntax = syntax = formula.predictor
        if formula.groups or syntax.offsets or syntax.raw_intercept or not (syntax.intercept and syntax.terms):
            raise FormulaError(f"{self.label} isn't supported: cs() holds ordinary terms alone, as in cs(x + f).")
        self.nodes = self.syntax.nodes

    def learn(self, data: TrainingData) -> CategorySpecificState:
        return CategorySpecificState(Design.learn(self.syntax, data.frame))

    def declare(self, state: CategorySpecificState, builder: Builder, predictor: PredictorInfo) -> None:
        if not predictor.thresholds:
            raise FormulaError(f"{self.label} is for the main formula of an ordinal family, such as sratio or acat.")
        self.design, numbers = state.design, range(1, predictor.thresholds + 1)
        coefs, columns = self.design.names[1:], self._columns(builder.data.rows)
        self.vectors: list[Expr] = []
        for number in numbers:
            vector, self.slopes = declare_slopes(
                builder, predictor, coefs, columns, key=f"{self.label}{number}", stem="bcs", suffix=f"[{number}]"
            )
            self.vectors.append(vector)
        for coef in coefs:
            array = predictor.key.name(coef, stem="bcs")
            builder.graph.index(array, [f"{array}[{number}]" for number in numbers], numbers)

    def _columns(self, rows: Rows) -> np.ndarray:
        return rows.once(self.design, lambda: self.design.matrix(rows.frame)[:, 1:])

    def evaluate(self, rows: Rows) -> Mapping[str, Value]:
        return {}

    def by_threshold(self, rows: Rows) -> Sequence[Value]:
        return [matvec(self._columns(rows), vector) for vector in self.vectors]

    def effects(self, frame: Frame) -> Sequence[tuple[str, ...]]:
        return [term.variables for term in self.design.terms]

    def categorical(self, frame: Frame) -> Sequence[str]:
        return read_as_categories(self.design, frame)
