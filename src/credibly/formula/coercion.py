"""Using a column as the kind that a model needs, or saying which row and value stand in the way.

`subject` is the quoted name of the column or term, and `rows` are its rows' positions in the user's table.
"""

import datetime as dt
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from credibly.draws.labels import Label
from credibly.errors import DataError, suggestion
from credibly.formula.columns import Column, Factor, Logical, as_factor, cell_text, missing, stored
from credibly.formula.labels import TEMPORAL, label_number, label_text, match_levels

# Numbers as people type them: 12,5 and 1 200 and $3 and 40%.
_NUMBER_LIKE = re.compile(r"\s*[+-]?[$€£]?[.,]?\d[\d.,\s]*([eE][+-]?\d+)?[%€]?\s*")
_DATE_LIKE = re.compile(r"(\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4})([ T]\d.*)?")
# Labels for a range of numbers: 3+ and <1 and 5-9 and "4 or more".
_RANGE = re.compile(
    r"\d+ ?\+|[<>≤≥]=? ?\d+|\d+ ?(-|\N{EN DASH}|to) ?\d+|\d+ (or|and) \w+|(over|under|\w+ than) \d+", re.I
)
_NO_ANSWER = re.compile(
    r"\W*|#.*|n[./]?[ad]\.?|nan|null|missing|unknown|refused|dk|don.?t know|not? (answer|data|a[pv]).*|prefer not.*",
    re.I,
)
_MOST_LABELS, _FEWEST_REPEATS = 15, 3
_TRUTH_VALUES = Factor(np.empty(0, dtype=np.intp), (False, True))


def first_cell(column: Column, where: np.ndarray, rows: np.ndarray) -> str:
    """The first of the marked cells, as "'n/a' in row 3"."""
    position = int(np.argmax(where))
    return f"{cell_text(column, position)} in row {rows[position] + 1}"


def as_numbers(column: Column, subject: str, rows: np.ndarray) -> np.ndarray:
    """Numbers as they are, and truth values as 0 and 1."""
    if not isinstance(column, Factor):
        return stored(column)
    if _holds_long_integers(column):
        return spelt_numbers(column, subject, rows)
    if column.declared:
        raise DataError(
            f"{subject} holds categories, such as {first_cell(column, ~missing(column), rows)}, where numbers are "
            "needed. If its labels are the numbers, convert the column to a numeric type."
        )
    spelt_numbers(column, subject, rows)
    raise DataError(
        f"{subject} holds numbers stored as text, such as {first_cell(column, ~missing(column), rows)}. "
        "Convert the column to a numeric type, or put it in as.numeric()."
    )


def spelt_numbers(column: Factor, subject: str, rows: np.ndarray) -> np.ndarray:
    """The numbers that the labels spell."""
    numbers = column.spread([label_number(level) for level in column.levels])
    unreadable = ~np.isfinite(numbers) & ~missing(column)
    if not unreadable.any():
        return numbers
    cell, label = first_cell(column, unreadable, rows), column.levels[column.codes[np.argmax(unreadable)]]
    if isinstance(label, TEMPORAL) or _DATE_LIKE.fullmatch(label_text(label)):
        raise DataError(
            f"{subject} holds dates or times, such as {cell}, which have no one scale as numbers. {_as_time(label)}"
        )
    raise DataError(
        f"{subject} has {cell}, which isn't a number. "
        "Correct the value or mark it as missing, and convert the column to a numeric type."
    )


def _as_time(label: Label) -> str:
    """How to get numbers from this kind of date or time. as.numeric() reads only dates, and text in ISO form."""
    if isinstance(label, dt.timedelta):
        return "Divide the column by the unit that you mean, as in column / pd.Timedelta(days=1)."
    if isinstance(label, dt.time):
        return "Make a numeric column in the unit that you mean, as in [t.hour + t.minute / 60 for t in column]."
    if isinstance(label, pd.Period):
        return "Convert the column with .dt.to_timestamp(), and then put it in as.numeric() for days since 1970."
    if isinstance(label, str) and "/" in label:
        return (
            "Convert the column with pd.to_datetime(), giving its format, such as format='%d/%m/%Y' if the day is "
            "first. Then put it in as.numeric() for days since 1970."
        )
    return "Put dates in as.numeric() for days since 1970, or make a numeric column in the unit that you mean."


def has_recurring_labels(column: Factor) -> bool:
    """Whether text that mixes whole numbers and words is a few categories, rather than numbers with stray words."""
    if not 0 < len(column.levels) <= min(_MOST_LABELS, len(column) / 2):
        return False
    texts = [label_text(level).strip() for level in column.levels]
    words = [at for at, text in enumerate(texts) if not re.fullmatch(r"[-+]?\d+", text)]
    if not 0 < len(words) < len(texts):
        return False
    often = np.bincount(column.codes + 1, minlength=len(texts) + 1)[1:] >= max(_FEWEST_REPEATS, len(column) / 50)
    not_labels = (_NO_ANSWER, _NUMBER_LIKE, _DATE_LIKE)
    return all(
        _RANGE.fullmatch(texts[at]) or (often[at] and not any(each.fullmatch(texts[at]) for each in not_labels))
        for at in words
    )


def as_predictor(column: Column, subject: str, rows: np.ndarray) -> np.ndarray | Factor:
    """Numbers or categories. Text that is mostly numbers or dates is refused: it would get a coefficient a value."""
    if isinstance(column, Logical):
        return as_factor(column)
    if not isinstance(column, Factor) or column.declared or column.recurring:
        return column
    measured = sum(
        isinstance(level, TEMPORAL) or bool(_NUMBER_LIKE.fullmatch(text) or _DATE_LIKE.fullmatch(text))
        for level, text in zip(column.levels, map(label_text, column.levels), strict=True)
    )
    if 2 * measured <= len(column.levels):
        return column
    try:
        return as_numbers(column, subject, rows)
    except DataError as error:
        raise DataError(f"{error} If its values are categories, put it in factor() or make it categorical.") from None


def conform(column: Column, learned: Column, subject: str, rows: np.ndarray) -> Column:
    """A column of new data as the kind, and with the levels, that it had in the training data."""
    if isinstance(learned, Factor) and not _holds_long_integers(learned):
        return with_levels(column, learned, subject, rows)
    if isinstance(learned, Logical):
        if isinstance(column, Logical):
            return column
        return Logical(with_levels(column, _TRUTH_VALUES, subject, rows).spread([0.0, 1.0]))
    if not isinstance(column, Factor):
        return stored(column)
    return column if _holds_long_integers(column) else spelt_numbers(column, subject, rows)


def with_levels(column: Column, learned: Factor, subject: str, rows: np.ndarray) -> Factor:
    """The column coded by the levels of `learned`, which must hold all of its values."""
    factor = as_factor(column)
    if factor.levels is learned.levels:
        return replace(learned, codes=factor.codes)
    codes = factor.spread(match_levels(factor.levels, learned.levels), -1)
    unseen = (codes < 0) & ~missing(factor)
    if unseen.any():
        label = label_text(factor.levels[factor.codes[np.argmax(unseen)]])
        raise DataError(
            f"{subject} has {first_cell(factor, unseen, rows)}, a level that the model wasn't fitted to. "
            + suggestion(label, map(label_text, learned.levels))
        )
    return replace(learned, codes=codes)


def _holds_long_integers(column: Factor) -> bool:
    """Whether the labels are integers too long for a float, which are read as labels to keep identifiers apart."""
    return not column.declared and all(type(level) is int for level in column.levels)
