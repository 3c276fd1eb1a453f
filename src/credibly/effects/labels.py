"""Labels for the values of predictors and outcomes, as tables of effects and plots show them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from credibly.fit.observed import Observed
from credibly.wording import number


def _value_label(value: object, digits: int) -> str:
    if isinstance(value, float | np.floating):
        return number(float(value), digits)
    return str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else str(value)


def value_labels(values: Iterable[object]) -> list[str]:
    """Short labels for a column's values, with as many digits as it takes to tell them apart."""
    values = list(values)
    for digits in range(3, 18):
        labels = [_value_label(each, digits) for each in values]
        if len(set(labels)) == len(set(values)):
            break
    return labels


def levels_of(column: ArrayLike) -> tuple[np.ndarray, list[object]]:
    """Each row's position among the column's values, and those values, in the column's own order or else sorted."""
    levels = pd.Categorical(column).remove_unused_categories()
    return levels.codes.astype(np.intp), list(levels.categories)


def outcome_labels(response: Observed, data: pd.DataFrame) -> dict[float, str]:
    """The names that the outcome's numbers stand for: its categories, or the "no" and "yes" behind 0 and 1."""
    if response.categories:
        return {position: str(name) for position, name in enumerate(response.categories, 1)}
    if response.name not in data or data[response.name].dtype.kind in "iuf":
        return {}
    values, first_rows = np.unique(response.y, return_index=True)
    return dict(zip(values.tolist(), map(str, data[response.name].iloc[first_rows]), strict=True))
