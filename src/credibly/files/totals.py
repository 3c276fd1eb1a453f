"""Telling totals and other summaries from the rows of data."""

import re
from itertools import takewhile

import numpy as np
import pandas as pd

from credibly.errors import DataError
from credibly.files.cells import TEXT, Row, among, is_value, is_word, matching
from credibly.files.grid import Grid
from credibly.files.numbers import spelt_numbers
from credibly.files.options import flag

_TOTAL = r"(grand |sub-? ?)?totals?|totale|totaal|gesamt|gesamtergebnis|summe|insgesamt|итого|合計|合计"
_GROUP_TOTAL = rf"({_TOTAL}) .*|.* ({_TOTAL})"
_LABELS = {  # by pandas's name for the statistic
    "sum": f"{_TOTAL}|{_GROUP_TOTAL}|sum",
    "mean": "mean|average|avg|overall",
    "std": r"sd|std\.? ?dev",
    **{name: name for name in ("median", "min", "max", "count")},
}
# Other labels may be data: average is a rating, SD a state and Max a person.
_UNMISTAKABLE = re.compile(f"(?i)({_TOTAL}|sum|mean)[:.]?")


def without_totals(body: Grid, values: list[int], totals: str | None) -> Grid:
    """Rows at the foot are left out if their numbers prove them to be summaries. Other likely ones are refused.

    `values` has the positions of the columns of numbers and dates.
    """
    if totals == "keep" or len(body.cells) < 2:
        return body
    proven, doubtful = _at_the_foot(body, values)
    body = body.leave_out(proven, "a total", f" If it is data, give {flag('totals', 'keep')}.")
    doubtful += _labelled_as_totals(body, values)
    if doubtful and totals is None:
        raise DataError(
            f"{body.source} seems to have a total among its data, in {body.shown(min(doubtful))}. "
            f"Give {flag('totals', 'drop')} to leave out such rows, or {flag('totals', 'keep')}."
        )
    return body.without(doubtful)


def _at_the_foot(body: Grid, values: list[int]) -> tuple[list[int], list[int]]:
    """The lines of the last rows that are proven to be summaries, and of those that may be."""
    rows = body.rows(slice(-10, None))
    labels = {line: next(filter(is_word, row), "") for line, row in rows.items()}
    named = sorted(takewhile(lambda line: _statistic(labels[line]), reversed(rows)))
    first_rows = list(body.rows(slice(20)).values())[:-1]
    always_labelled = [at for at, cells in enumerate(zip(*first_rows, strict=True)) if all(cells) and at not in values]
    agreeing: list[int] = []
    doubtful: list[int] = []
    is_proven = False
    for line in named or [max(rows)]:  # A last row may be a total with no label, or one in another language.
        row, label, statistic = rows[line], labels[line], _statistic(labels[line])
        above = body.without([*agreeing, *doubtful, *(later for later in rows if later >= line)]).cells
        lacks_a_label = not all(row[position] for position in always_labelled)
        is_a_level = label and among(above[row.index(label)], [label]).any()
        if is_a_level or not (label or lacks_a_label):
            continue
        digits = _agreeing_digits(row, above, values, statistic)
        is_unmistakable = _UNMISTAKABLE.fullmatch(label)
        # The less the label says, the more digits must agree. Max may well tie for the tallest.
        enough = 1 if is_unmistakable else 3 if statistic else 6
        is_proven |= digits >= enough and statistic not in ("min", "max")
        if digits >= (1 if statistic or lacks_a_label else 3):
            agreeing.append(line)
        elif is_unmistakable or (statistic and (is_proven or lacks_a_label)):
            doubtful.append(line)
    return (agreeing, doubtful) if is_proven else ([], agreeing + doubtful)


def _labelled_as_totals(body: Grid, values: list[int]) -> list[int]:
    """The lines of totals anywhere in the table."""
    lines = []
    label_columns = body.cells.columns.difference(values)[:3]
    for _, column in body.cells.iloc[:, :2].items():
        labels = column[matching(column, rf"(?i)\s*({_TOTAL}|{_GROUP_TOTAL}):?\s*")]
        # "North total" leaves its other labels out, and "Total cholesterol" doesn't.
        are_subtotals = labels.is_unique and (body.cells.loc[labels.index, label_columns] == "").any(axis=1).all()
        lines += list(labels.index[matching(labels, rf"(?i)\s*({_TOTAL}):?\s*") | are_subtotals])
    return lines


def _statistic(label: str) -> str | None:
    return next((name for name, words in _LABELS.items() if re.fullmatch(f"(?i)({words})[:.]?", label)), None)


def _agreeing_digits(row: Row, above: pd.DataFrame, values: list[int], statistic: str | None) -> int:
    """How many digits of a row equal a statistic of the rows above. With no statistic named, all must be sums."""
    digits = 0
    for position in values:
        cell = row[position]
        if is_value(cell) and any(_agrees(cell, above[position], statistic, mark) for mark in ".,"):
            digits += len(re.sub(r"\D", "", cell).strip("0"))
        elif is_value(cell) and not statistic:
            return 0
    return digits


def _agrees(cell: str, above: pd.Series, statistic: str | None, mark: str) -> bool:
    """Whether a cell is the column's statistic, or else its sum, to the decimals that the cell shows."""
    number, *first = spelt_numbers(pd.Series([cell, *above.iloc[:200]], dtype=TEXT), mark)
    is_too_small_for_a_sum = np.nansum(np.abs(first)) > 10 * abs(number)  # This spares reading a long column twice.
    if not np.isfinite(number) or (not statistic and is_too_small_for_a_sum):
        return False
    numbers = pd.Series(spelt_numbers(above, mark))
    numbers = numbers[np.isfinite(numbers)]
    decimals = len(re.sub(r"\D", "", cell.partition(mark)[2]))
    rounding = max(0.51 / 10**decimals, 1e-9)
    return (numbers != 0).sum() > 1 and abs(numbers.agg(statistic or "sum") - number) < rounding
