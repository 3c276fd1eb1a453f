"""The labels of categories: how they print, sort and match one another."""

import datetime as dt
import math
import re
import string
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

from credibly.draws.labels import Label, python_label
from credibly.formula.printing import number_text

REAL = (int, float, Decimal)
TEMPORAL = (dt.date, dt.time, dt.timedelta, pd.Period)

# An English locale puts spaces and punctuation, in this order, before digits, and digits before letters.
_COLLATION = {
    ord(character): rank
    for rank, character in enumerate("\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$" + string.digits, start=1)
}
_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*")
_TRUTH = {"true": 1, "false": 0}


def plain_label(label: Label) -> Label:
    """The label as a Python value, with a whole number as an int."""
    label = python_label(label)
    return int(label) if isinstance(label, float) and label.is_integer() else label


def label_text(label: Label) -> str:
    """The label as it stands in the name of a coefficient."""
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, bool):
        return "TRUE" if label else "FALSE"
    if isinstance(label, dt.datetime):
        return str(label).removesuffix(" 00:00:00")
    return number_text(label) if isinstance(label, float) else str(label)


def label_number(label: Label) -> float:
    """The number that a label is or spells, or else NaN."""
    if isinstance(label, REAL) or (isinstance(label, str) and _NUMBER.fullmatch(label)):
        return float(label)
    return math.nan


def label_order(labels: Sequence[Label]) -> list[int]:
    """The positions that sort labels as R's factor() does in an English locale."""
    if not any(isinstance(label, str) for label in labels):
        try:
            return sorted(range(len(labels)), key=labels.__getitem__)  # type: ignore[arg-type]
        except TypeError:
            pass  # Labels of mixed types are sorted as text.
    return sorted(range(len(labels)), key=lambda position: _collation_key(label_text(labels[position])))


def _collation_key(text: str) -> tuple[str, str, str]:
    """Letters decide first, then accents, then case."""
    letters = accented = text.casefold()
    if not text.isascii():
        accented = unicodedata.normalize("NFD", accented)
        letters = "".join(character for character in accented if not unicodedata.combining(character))
    return letters.translate(_COLLATION), accented, text.swapcase()


def match_levels(labels: Sequence[Label], levels: Sequence[Label]) -> np.ndarray:
    """The position of each label among the levels, or -1. The labels 1, 1.0 and "1" are the same level."""
    by_text = {label_text(level): position for position, level in enumerate(levels)}
    positions = np.array([by_text.get(label_text(plain_label(label)), -1) for label in labels], dtype=np.intp)
    if (positions < 0).any():
        by_value: dict[Label, int] = {}
        for position, level in enumerate(levels):
            value = _value(level)
            by_value[value] = -1 if value in by_value else position
        for unmatched in np.flatnonzero(positions < 0).tolist():
            position = by_value.get(_value(labels[unmatched]), -1)
            # Two texts that differ, such as "01" and "1", are two levels.
            if position >= 0 and not (isinstance(labels[unmatched], str) and isinstance(levels[position], str)):
                positions[unmatched] = position
    return positions


def _value(label: Label) -> Label:
    if not isinstance(label, str):
        return label
    return Decimal(label.strip()) if _NUMBER.fullmatch(label) else _TRUTH.get(label.lower(), label)
