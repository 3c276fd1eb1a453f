"""The response's column as the numbers that its family models."""

from typing import Any

import numpy as np

from credibly.distributions.base import BINARY
from credibly.errors import DataError, listing
from credibly.families.family import Family
from credibly.formula import Factor, Frame, Node, deparse, label_text, match_levels


def categories_of(family: Family, node: Node, frame: Frame) -> tuple[Any, ...]:
    """The labels that the outcomes 0, 1, ... stand for, or none if the response is numbers as they are."""
    if family.support != BINARY:
        return ()
    column, label = frame.column(node), repr(deparse(node))
    if not isinstance(column, Factor):
        ends = np.array([column.min(), column.max()])
        recoded = ends[0] != ends[1] and tuple(ends) != (0, 1) and ends[1] - ends[0] <= 2 and tuple(ends) != (0, 2)
        return tuple(map(int, ends)) if recoded and np.isin(column, ends).all() and not (ends % 1).any() else ()
    counts = np.bincount(column.codes)
    if len(counts) == 1:
        raise DataError(
            f"{label} is {listing(column.levels)} in every row, so the event is unknown. Code it as 0 and 1."
        )
    if len(counts) > 2:
        rarest = int(np.argmin(counts))
        raise DataError(
            f"{label} must have two values for the {family.name} family, but has {len(counts)}: {listing(column.levels)}. "
            f"The rarest, {label_text(column.levels[rarest])!r}, is first in row "
            f"{frame.table.rows[np.argmax(column.codes == rarest)] + 1}. Correct it, or state the event: I(y == 'yes') ~ ..."
        )
    return column.levels


def read_outcomes(node: Node, frame: Frame, categories: tuple[Any, ...]) -> np.ndarray:
    if not categories:
        return frame.numbers(node)
    factor = frame.factor(node)
    codes = match_levels(factor.levels, categories)[factor.codes]
    if (codes < 0).any():
        first = int(np.argmin(codes))
        raise DataError(
            f"{deparse(node)!r} is {label_text(factor.levels[factor.codes[first]])!r} in row {frame.table.rows[first] + 1}, "
            f"but the fit knows only {listing(categories)}."
        )
    return codes * 1.0
