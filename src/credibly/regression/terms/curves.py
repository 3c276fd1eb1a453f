"""What smooths and Gaussian processes share: inputs, a `by` variable, and weights on basis functions."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from credibly.errors import DataError
from credibly.formula import Call, Factor, Frame, clean_name, columns_used, deparse, label_text
from credibly.kernel.expr import Expr, Value, placeholder
from credibly.memory import require_memory
from credibly.model.levels import MOST_DENSE_EFFECTS, Effects, LevelSet
from credibly.model.variables import ParameterKey, Role
from credibly.regression.builder import Builder
from credibly.regression.calls import call_arguments, require_column
from credibly.regression.terms.term import SpecialTerm, State

MOST_BY_LEVELS = 100


class Curve(SpecialTerm[State]):
    """A factor as `by` gives a curve for each of its levels, which the frame has learned. A number scales one curve."""

    has_baseline_level: ClassVar[bool]  # whether an ordered factor's first level goes without a curve, as in brms

    def __init__(self, call: Call, options: Sequence[str], example: str) -> None:
        super().__init__(call)
        self.options = call_arguments(call, options, example, inputs=True)
        self.inputs, self.by = call.args, self.options.get("by")
        self.nodes = [*self.inputs, *([self.by] if self.by else [])]
        self.stem = clean_name(call.function + "".join(map(deparse, call.args)))

    def check_inputs(self, frame: Frame) -> None:
        for node in self.inputs:
            require_column(frame, node, self.label, "an input", "Give each option by name, as in k = 5.")
        if self.by:
            require_column(frame, self.by, self.label, "`by`", "For a single curve, leave `by` out.")
        if (factor := self.by_factor(frame)) is not None and len(factor.levels) > MOST_BY_LEVELS:
            raise DataError(f"{self.label} would have {len(factor.levels)} curves, and the limit is {MOST_BY_LEVELS}.")

    def points(self, frame: Frame) -> np.ndarray:
        return np.column_stack([frame.days(node) for node in self.inputs])

    def by_factor(self, frame: Frame) -> Factor | None:
        return column if self.by and isinstance(column := frame.predictor(self.by), Factor) else None

    def _levels_with_curves(self, factor: Factor) -> range:
        return range(int(factor.ordered and self.has_baseline_level), len(factor.levels))

    def suffixes(self, frame: Frame) -> list[str]:
        """What each curve's names end in."""
        by, factor = clean_name(deparse(self.by)) if self.by else "", self.by_factor(frame)
        if factor is None:
            return [by]
        return [by + clean_name(label_text(factor.levels[code])) for code in self._levels_with_curves(factor)]

    def multipliers(self, frame: Frame) -> list[np.ndarray]:
        """What each curve is multiplied by in each row."""
        if (factor := self.by_factor(frame)) is not None:
            return [(factor.codes == code) * 1.0 for code in self._levels_with_curves(factor)]
        return [frame.numbers(self.by) if self.by else np.ones(len(frame))]

    def require_room(self, frame: Frame, functions: int) -> None:
        """For curves of this many basis functions each, and the copies that building them takes."""
        columns = functions * len(self.suffixes(frame))
        what = f"{self.label}, with {len(frame):,} rows and {columns:,} columns,"
        require_memory(3 * len(frame) * columns, what, "Lower k.")

    def categorical(self, frame: Frame) -> Sequence[str]:
        return columns_used([self.by], frame.table) if self.by and self.by_factor(frame) is not None else ()


def declare_weights(
    builder: Builder, key: str, owner: ParameterKey, columns: np.ndarray, sd: Value = 1, scales: Value = 1
) -> Expr:
    """Independent normal weights for these columns. Each is standardised as a group's level is."""
    vector = placeholder(key, columns.shape[1])
    effects = Effects((vector,), [[sd]], local=columns.shape[1] > MOST_DENSE_EFFECTS)
    builder.graph.level_sets.append(LevelSet(effects, lambda: [columns.T], scales=scales))
    builder.graph.report_array(vector, Role.BASIS_WEIGHT, owner=owner)
    return vector
