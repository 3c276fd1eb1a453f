"""An ordered predictor whose effect only rises or only falls, in steps of unknown size: mo(x)."""

import numpy as np

from credibly.errors import DataError
from credibly.formula import Call, Factor, Frame, deparse, label_text
from credibly.kernel.expr import Value, matvec
from credibly.model.variables import Role
from credibly.regression.builder import Builder
from credibly.regression.calls import call_arguments
from credibly.regression.order import check_order
from credibly.regression.predictor_info import PredictorInfo
from credibly.regression.rows import Rows
from credibly.regression.terms.special_factor import SpecialFactor, StepRange

MOST_STEPS = 200


def step_range(column: np.ndarray | Factor) -> StepRange:
    if isinstance(column, Factor):
        return StepRange(0.0, len(column.levels) - 1)
    return StepRange(float(column.min()), int(np.ptp(column)))


class Monotonic(SpecialFactor):
    """mo(x): its value runs from 0 to the number of steps, so that its coefficient is the average step."""

    is_categorical = True

    def __init__(self, call: Call) -> None:
        self.label = deparse(call)
        self.node = call_arguments(call, ["x"], "mo(x)", required=1)["x"]
        self.nodes = [self.node]

    def learn(self, frame: Frame) -> StepRange:
        column = frame.column(self.node)
        if not (column.ordered if isinstance(column, Factor) else not (column % 1).any()):
            raise DataError(
                f"{self.label} needs an ordered factor or whole numbers. State the order, as in "
                "pd.Categorical(x, ['low', 'mid', 'high'], ordered=True)."
            )
        if isinstance(column, Factor):
            check_order(self.node, frame)
        if not 1 <= (found := step_range(column)).steps <= MOST_STEPS:
            raise DataError(
                f"{self.label} has {found.steps} steps, and needs 1 to {MOST_STEPS}. For a wide range, use s()."
            )
        return found

    def declare(self, state: StepRange | None, builder: Builder, predictor: PredictorInfo, name: str) -> np.ndarray:
        assert state is not None
        self.range, column = state, builder.data.frame.column(self.node)
        self.levels = tuple(map(label_text, column.levels)) if isinstance(column, Factor) else ()
        owner, numbers = predictor.key, range(1, state.steps + 1)
        key = owner.name(name, stem="simo")
        names, labels = ([f"{stem}[{number}]" for number in numbers] for stem in (key, owner.name(name)))
        self.shares = builder.simplex(key, "simo", owner, names, coef=name)
        builder.graph.report(
            self.shares, Role.MONOTONIC_SHARE, names, labels=labels, owner=owner, coefs=[name] * state.steps
        )
        builder.graph.index(key, names, numbers)
        return self._codes(builder.data.frame) * 1.0

    def evaluate(self, rows: Rows) -> Value:
        steps = self.range.steps
        return matvec(steps * np.tri(steps + 1, steps, -1), self.shares)[self._codes(rows.frame)]

    def order(self) -> str:
        return f"{self.label}: {' < '.join(self.levels)}" if self.levels else ""

    def _codes(self, frame: Frame) -> np.ndarray:
        column, least, steps = frame.column(self.node), self.range.least, self.range.steps
        if isinstance(column, Factor):
            return column.codes
        codes = column - least
        if (wrong := (codes < 0) | (codes > steps) | (codes % 1 != 0)).any():
            raise DataError(
                f"{self.label} knows the whole numbers from {least:g} to {least + steps:g}, but row "
                f"{frame.table.rows[np.argmax(wrong)] + 1} has {column[np.argmax(wrong)]:g}."
            )
        return codes.astype(np.intp)
