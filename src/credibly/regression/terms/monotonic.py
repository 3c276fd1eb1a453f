"""An ordered predictor whose effect only rises or only falls, in steps of unknown size: mo(x)."""

import numpy as np

from credibly.errors import DataError
from credibly.formula import Call, Factor, Frame, deparse, label_text
from credibly.kernel.expr import Value, matvec
from credibly.regression.calls import call_arguments
from credibly.regression.order import check_order
from credibly.regression.terms.context import Context, Rank
from credibly.regression.terms.term import Place, View

HEADING = "Monotonic Simplex Parameters"
MOST_STEPS = 200


class Monotonic:
    """It runs from 0 to the number of steps, so that its coefficient is the average step."""

    def __init__(self, call: Call) -> None:
        self.label = deparse(call)
        self.node = call_arguments(call, ["x"], "mo(x)", required=1)["x"]
        self.nodes = [self.node]

    def declare(self, context: Context, place: Place, name: str) -> np.ndarray:
        """Returns what it is like in each training row."""
        column = context.frame.column(self.node)
        if not (column.ordered if isinstance(column, Factor) else not (column % 1).any()):
            raise DataError(
                f"{self.label} needs an ordered factor or whole numbers. State the order, as in "
                "pd.Categorical(x, ['low', 'mid', 'high'], ordered=True)."
            )
        self.levels = tuple(map(label_text, column.levels)) if isinstance(column, Factor) else ()
        if self.levels and context.priors.fresh:
            check_order(self.node, context.frame)
        self.least = 0 if isinstance(column, Factor) else column.min()
        self.steps = len(column.levels) - 1 if isinstance(column, Factor) else int(np.ptp(column))
        if not 1 <= self.steps <= MOST_STEPS:
            raise DataError(
                f"{self.label} has {self.steps} steps, and needs 1 to {MOST_STEPS}. For a wide range, use s()."
            )
        if self.levels:
            context.orders[self.label] = self.levels
        key = place.address.name(name, stem="simo")
        names = [f"{key}[{step + 1}]" for step in range(self.steps)]
        self.shares = context.simplex(key, "simo", place.address, names, Rank.SIMPLEX, HEADING, coef=name)
        return self._codes(context.frame) * 1.0

    def _codes(self, frame: Frame) -> np.ndarray:
        column = frame.column(self.node)
        if isinstance(column, Factor):
            return column.codes
        codes = column - self.least
        if (wrong := (codes < 0) | (codes > self.steps) | (codes % 1 != 0)).any():
            raise DataError(
                f"{self.label} knows the whole numbers from {self.least:g} to {self.least + self.steps:g}, but row "
                f"{frame.table.rows[np.argmax(wrong)] + 1} has {column[np.argmax(wrong)]:g}."
            )
        return codes.astype(np.intp)

    def value(self, view: View) -> Value:
        return matvec(self.steps * np.tri(self.steps + 1, self.steps, -1), self.shares)[self._codes(view.frame)]
