"""What smooths and Gaussian processes share: inputs, a `by` variable, and weights on basis functions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from credibly.errors import DataError
from credibly.formula import Call, Factor, Frame, clean_name, columns_used, deparse, label_text
from credibly.kernel.expr import Expr, Value, placeholder
from credibly.memory import require_memory
from credibly.model.levels import Effects
from credibly.regression.calls import call_arguments, require_column
from credibly.regression.terms.context import Context, Rank
from credibly.regression.terms.term import LevelSet, SpecialTerm
from credibly.regression.terms.timeline import ROWS_ARE_STEPS

MOST_BY_LEVELS = 100
MOST_DENSE_WEIGHTS = 300


class Curve(SpecialTerm):
    def __init__(self, call: Call, options: Sequence[str], example: str) -> None:
        super().__init__(call)
        self.options = call_arguments(call, options, example, inputs=True)
        self.inputs, self.by = call.args, self.options.get("by")
        self.nodes = [*self.inputs, *([self.by] if self.by else [])]
        self.stem = clean_name(call.function + "".join(map(deparse, call.args)))

    def require_columns(self, context: Context) -> None:
        if ROWS_ARE_STEPS in context.memory:  # a fit of format 1 opens as it was sampled
            return
        for node in self.inputs:
            require_column(context.frame, node, self.label, "an input", "Give each option by name, as in k = 5.")
        if self.by:
            require_column(context.frame, self.by, self.label, "`by`", "For a single curve, leave `by` out.")

    def points(self, frame: Frame) -> np.ndarray:
        return np.column_stack([frame.days(node) for node in self.inputs])

    def learn_copies(self, frame: Frame) -> None:
        """A factor gives a curve for each of its levels. Their names end in `suffixes`."""
        self.frame, self.by_factor, self.suffixes = frame, False, [""]
        if self.by is not None:
            column = frame.predictor(self.by)
            self.by_factor, self.suffixes = isinstance(column, Factor), [clean_name(deparse(self.by))]
            if isinstance(column, Factor):
                if len(column.levels) > MOST_BY_LEVELS:
                    raise DataError(
                        f"{self.label} would have {len(column.levels)} curves, and the limit is {MOST_BY_LEVELS}."
                    )
                # As in brms, the first level of an ordered factor is the baseline, with no curve of its own.
                self.skipped = int(column.ordered and self.call.function != "gp")
                self.suffixes = [
                    self.suffixes[0] + clean_name(label_text(level)) for level in column.levels[self.skipped :]
                ]

    def multipliers(self, frame: Frame) -> list[np.ndarray]:
        """What each curve is multiplied by in each row."""
        if self.by is None:
            return [np.ones(len(frame))]
        column = frame.predictor(self.by)
        if isinstance(column, Factor):
            return [(column.codes == code) * 1.0 for code in range(self.skipped, len(column.levels))]
        return [frame.numbers(self.by)]

    def require_room(self, frame: Frame, functions: int) -> None:
        """For curves of this many basis functions each, and the copies that building them takes."""
        columns = functions * len(self.suffixes)
        what = f"{self.label}, with {len(frame):,} rows and {columns:,} columns,"
        require_memory(3 * len(frame) * columns, what, "Lower k.")

    def weights(self, context: Context, key: str, columns: np.ndarray, sd: Value = 1, scales: Value = 1) -> Expr:
        """Independent normal weights for these columns. Each is standardised as a group's level is."""
        vector, numbers = placeholder(key, columns.shape[1]), range(1, columns.shape[1] + 1)
        effects = Effects((vector,), [[sd]], local=columns.shape[1] > MOST_DENSE_WEIGHTS)
        context.sets.append(LevelSet(effects, [self], lambda: [columns.T], scales=scales))
        context.graph.report(vector, [f"{key}[{number}]" for number in numbers], Rank.LEVEL)
        context.graph.index(key, context.graph.variables[-1].names, numbers)
        return vector

    def effects(self) -> Sequence[tuple[str, ...]]:
        return [columns_used(self.nodes, self.frame.table)]

    def categorical(self) -> Sequence[Any]:
        return columns_used([self.by], self.frame.table) if self.by and self.by_factor else ()
