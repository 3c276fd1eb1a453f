"""One response's formulas, parsed. It knows the table's column names, and none of its values."""

from collections import Counter
from collections.abc import Sequence

from credibly.errors import FormulaError
from credibly.formula import Constant, Node, bare_name, deparse
from credibly.formula.formula import split_left, split_sides
from credibly.formula.nodes import variables_in
from credibly.model.request import Purpose
from credibly.model.variables import ParameterKey
from credibly.regression.additions import Additions
from credibly.regression.formulas import Formulas
from credibly.regression.outcome import Outcome, matrix_columns
from credibly.regression.specification import BrmsFormula, Specification
from credibly.regression.surv import is_surv, survival_label


class ResponseFormula:
    def __init__(self, stated: BrmsFormula, columns: Sequence[str], others: Sequence[Node] = ()) -> None:
        """`others` are the left sides of the model's other formulas."""
        assert stated.family is not None
        self.stated, self.family = stated, stated.family
        left = split_left(split_sides(stated.formula)[0])[0]
        outcomes = {*variables_in(others), *(matrix_columns(left, columns) if left else ())}
        self.formulas = Formulas(stated, self.family, [name for name in columns if name not in outcomes])
        self.label = survival_label(left) if is_surv(left) else deparse(self.formulas.response)
        self.key = ParameterKey(bare_name(self.label) if others else "")
        may_be_missing = "mi" in self.formulas.additions
        self.outcome = Outcome(self.formulas.response, self.family, columns, may_be_missing=may_be_missing)
        self.additions = Additions(self.formulas.additions, self.family, self.label)
        self.nodes = [*self.outcome.nodes, *self.additions.needs(Purpose.LOG_LIK), *self.formulas.nodes]
        self.matrices = [
            name
            for predictor in self.formulas.predictors.values()
            for term in predictor.terms
            for name in term.matrices
        ]


def parse_responses(specification: Specification, columns: Sequence[str]) -> list[ResponseFormula]:
    parts = specification.parts
    lefts = [split_sides(part.formula)[0] or Constant(None) for part in parts]
    responses = [ResponseFormula(part, columns, [*lefts[:at], *lefts[at + 1 :]]) for at, part in enumerate(parts)]
    if twice := [name for name, count in Counter(each.key.resp for each in responses).items() if count > 1]:
        raise FormulaError(f"Two responses have the name {twice[0]!r}. Give each its own formula and column.")
    return responses
