"""Names and numbers as they are written on a plot."""

import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd


def plain(text: object) -> str:
    """Text that matplotlib shows as it is: between dollar signs, it would be read as mathematics."""
    return str(text).replace("$", r"\$")


def all_plain(texts: Iterable[object]) -> list[str]:
    return [plain(text) for text in texts]


def strip_labeller(width: int) -> Any:  # plotnine takes a function, but its annotation allows only names
    """Plain titles for panels, broken into lines that fit above them."""
    return lambda title: plain("\n".join(textwrap.fill(line, width) for line in str(title).split("\n")))


def width_label(width: float) -> str:
    return f"{100 * width:.10g}%"


def in_order(labels: Iterable[str]) -> pd.Categorical:
    """Labels that panels and legends keep in their order of first appearance."""
    return pd.Categorical.from_codes(*pd.factorize(np.asarray(labels, dtype=object)))
