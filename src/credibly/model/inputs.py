"""The numbers, labels and expressions that a user hands to a `Model`, checked."""

from collections.abc import KeysView, Mapping, Set

import numpy as np
import pandas as pd

from credibly.distributions.base import REAL, Support
from credibly.errors import DataError
from credibly.families.outcomes import require
from credibly.formula import Factor, as_factor, read_table
from credibly.kernel.expr import DATA, MATRIX, Expr, Value
from credibly.kernel.graph import ordered
from credibly.model.alignment import Labels

ANY_NUMBER = Support(closed=(True, True))  # infinities too


def checked_labels(labels: object) -> Factor:
    factor = as_factor(read_table({"levels": labels}, ["levels"])["levels"])
    if (factor.codes < 0).any():
        raise DataError(f"The label in row {np.argmin(factor.codes) + 1} is missing. Fill it in, or drop the row.")
    return factor


def declared_labels(levels: object) -> Labels:
    """The levels in the order given if each is listed once, and otherwise sorted as a factor's are."""
    if isinstance(levels, Set | Mapping):
        levels = list(levels) if isinstance(levels, KeysView | Mapping) else checked_labels(list(levels)).levels
    factor = checked_labels(levels)
    if not len(factor.codes) or len(np.unique(factor.codes)) < len(factor.codes):
        return Labels(factor.levels, declared=True)
    codes = factor.codes.tolist()
    if unused := sorted(set(range(len(factor.levels))) - set(codes)):  # categories that no row has
        return Labels(tuple(factor.levels[code] for code in codes + unused), declared=True)
    rows = levels.index if isinstance(levels, pd.Series) else None
    return Labels(tuple(factor.levels[code] for code in codes), declared=True, rows=rows)


def checked_value(value: object, label: str, support: Support = REAL) -> Value:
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
