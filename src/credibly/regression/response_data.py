"""One response with its training outcomes read, before any parameter is declared."""

from collections.abc import Sequence

import numpy as np

from credibly.draws.labels import Label
from credibly.families.family import Dpar
from credibly.families.outcomes import check_outcomes
from credibly.formula import Frame
from credibly.model.request import Purpose
from credibly.regression.additions import AdditionColumns
from credibly.regression.outcome import Outcomes
from credibly.regression.response_formula import ResponseFormula
from credibly.regression.terms.term import Term


class ResponseData:
    """`categories` are the labels that 0 and 1 stand for, or the positions 1, 2, ..., or the columns of a matrix."""

    def __init__(self, formula: ResponseFormula, frame: Frame, categories: tuple[Label, ...]) -> None:
        self.formula, self.frame, self.categories = formula, frame, categories
        self.label, self.key, self.additions = formula.label, formula.key, formula.additions
        self.family = formula.outcome.family_for(categories)
        self.predictors = formula.formulas.for_family(self.family)
        self.mains = [dpar.name for dpar in self.family.parameters if dpar.main]
        self.columns = self.additions.read(frame, Purpose.LOG_LIK, frame)
        self.outcomes = self.read_outcomes(frame, self.columns)

    @property
    def y(self) -> np.ndarray:
        """`outcomes` as one array, for a family that has one a row. It has NaN where mi() allows a gap."""
        assert isinstance(self.outcomes, np.ndarray)
        return self.outcomes

    @property
    def known_y(self) -> np.ndarray:
        """`y` without the gaps."""
        return self.y[~np.isnan(self.y)] if "mi" in self.additions else self.y

    @property
    def terms(self) -> list[Term]:
        return [term for predictor in self.predictors.values() for term in predictor.terms]

    def dpar(self, name: str) -> Dpar:
        return next(dpar for dpar in self.family.parameters if dpar.name == name)

    def involved(self, names: Sequence[str]) -> list[str]:
        """Those of these parameters that have predictors, and the non-linear ones that they rest on."""
        found = [name for name in names if name in self.predictors]
        for name in found:
            found += [used for used in self.predictors[name].uses if used not in found]
        return found

    def read_outcomes(self, frame: Frame, columns: AdditionColumns) -> Outcomes:
        """The outcomes of the training rows or of new ones. Any that the model can't produce is refused."""
        outcomes, rows = self.formula.outcome.read(frame, self.categories), frame.table.rows
        if isinstance(y := outcomes, np.ndarray):
            if "mi" in self.additions:
                y, rows, columns = _only(~np.isnan(y), y, rows, columns)
            self.additions.check(y, columns, rows)
            if "cens" in columns:  # what an outcome exceeds may lie on the edge of the support, as a time of 0 does
                y, rows, columns = _only((columns["cens"] <= 0) | (y != self.family.support.lower), y, rows, columns)
        check_outcomes(self.family, y, columns, self.label, rows)
        return outcomes


def _only(
    kept: np.ndarray, y: np.ndarray, rows: np.ndarray, columns: AdditionColumns
) -> tuple[np.ndarray, np.ndarray, AdditionColumns]:
    return y[kept], rows[kept], {name: column[kept] for name, column in columns.items()}
