"""Names and numbers as they are written on a plot."""

import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from credibly.wording import number


def plain(text: object) -> str:
    """Text that matplotlib shows as it is: between dollar signs, it would be read as mathematics."""
    return str(text).replace("$", r"\$")


def all_plain(texts: Iterable[object]) -> list[str]:
    return [plain(text) for text in texts]


def strip_labeller(width: int) -> Any:
    """Plain titles for panels, broken into lines that fit above them."""
    return lambda title: plain("\n".join(textwrap.fill(line, width) for line in str(title).split("\n")))


def width_label(width: float) -> str:
    return f"{100 * width:.10g}%"


def _value_label(value: Any, digits: int) -> str:
    if isinstance(value, float | np.floating):
        return number(float(value), digits)
    return str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else str(value)


def value_labels(values: Iterable[Any]) -> list[str]:
    """Short labels for a column's values, with as many digits as it takes to tell them apart."""
    values = list(values)
    for digits in range(3, 18):
        labels = [_value_label(each, digits) for each in values]
        if len(set(labels)) == len(set(values)):
            break
    return labels


def in_order(labels: Any) -> pd.Categorical:
    """Labels that panels and legends keep in their order of first appearance."""
    return pd.Categorical.from_codes(*pd.factorize(np.asarray(labels, dtype=object)))


def levels_of(column: Any) -> tuple[np.ndarray, list[Any]]:
    """Each row's position among the column's values, and those values, in the column's own order or else sorted."""
    levels = pd.Categorical(column).remove_unused_categories()
    return levels.codes.astype(np.intp), list(levels.categories)
