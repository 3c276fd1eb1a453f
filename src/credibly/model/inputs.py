"""The numbers, labels and expressions that a user hands to a `Model`, checked."""

from typing import Any

import numpy as np

from credibly.distributions.base import REAL, Support
from credibly.errors import DataError, listing
from credibly.families.outcomes import require
from credibly.formula import Factor, as_factor, match_levels, read_table
from credibly.kernel.expr import DATA, MATRIX, Expr, Value, gather
from credibly.kernel.graph import ordered

ANY_NUMBER = Support(closed=(True, True))  # infinities too


class Labelled(Expr):
    """A vector parameter that is indexed by its levels' labels."""

    __slots__ = ("levels",)
    levels: tuple[Any, ...]

    def __getitem__(self, labels: Any) -> Expr:
        if isinstance(labels, slice):
            return gather(self, labels)
        factor = checked_labels(np.atleast_1d(np.asarray(labels, dtype=object)))
        positions = match_levels(factor.levels, self.levels)
        if (positions < 0).any():
            unseen = np.array(factor.levels, dtype=object)[positions < 0]
            raise DataError(f"{self!r} has no level {listing(unseen)}. Its levels are {listing(self.levels)}.")
        return gather(self, positions[factor.codes] if np.ndim(labels) else positions[0])

    def __iter__(self) -> Any:
        return (gather(self, position) for position in range(len(self.levels)))


def checked_labels(labels: Any) -> Factor:
    factor = as_factor(read_table({"levels": labels}, ["levels"])["levels"])
    if (factor.codes < 0).any():
        raise DataError(f"The label in row {np.argmin(factor.codes) + 1} is missing. Fill it in, or drop the row.")
    return factor


def checked_value(value: Any, label: str, support: Support = REAL) -> Value:
    """An expression as it is, or a copy of numbers that lie in the support."""
    if isinstance(value, Expr):
        for node in ordered([value]):
            if node.op in (DATA, MATRIX) and len(gaps := np.argwhere(np.isnan(np.atleast_1d(node.payload)))):
                raise DataError(f"{label} rests on a value that is missing in row {gaps[0, 0] + 1}. Drop the row.")
        return value
    try:
        array = np.array(value, dtype=float)
    except (TypeError, ValueError):
        raise DataError(f"{label} must be numbers, or follow from parameters, but is {value!r:.60}.") from None
    if array.ndim > 1 or not array.size:
        raise DataError(f"{label} must be one number or a column of them, but has the shape {array.shape}.")
    require(support, np.atleast_1d(array), label, np.arange(array.size))
    return array[()]
