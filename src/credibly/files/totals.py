"""Telling totals and other summaries from the rows of data."""

import re
from itertools import pairwise, takewhile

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
    "sum": f"{_TOTAL}|{_GROUP_TOTAL}|sum|overall",
    "mean": "mean|average|avg|overall|mittelwert|moyenne|media|promedio",
    "std": r"sd|std|(std?|standard)\.? ?dev(iation)?",
    "sem": r"sem?|(std|standard)\.? ?err(or)?",
    "var": "var(iance)?",
    "median": "median",
    "min": "min(imum)?",
    "max": "max(imum)?",
    "count": "n|count",
}
# Other labels may be data: average is a rating, SD a state and Max a person.
_UNMISTAKABLE = re.compile(f"(?i)({_TOTAL}|sum|mean)[:.]?")


def without_totals(body: Grid, values: list[int], totals: str | None) -> Grid:
    """The grid without last rows whose numbers prove them to be summaries. Other likely summaries are refused.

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
    last_lines = list(takewhile(lambda line: _statistics(labels[line]), reversed(rows))) or [max(rows)]
    standing_out = _standing_out(body, rows, values)
    agreeing: list[int] = []
    doubtful: list[int] = []
    proof = None  # the statistic that showed the data to have ended
    for line, row in rows.items():
        label, named = labels[line], _statistics(labels[line])
        if not (proof or named or line in standing_out or (label and line in last_lines)):
            continue
        if label and among(body.cells[row.index(label)], [label]).sum() > 1:  # A label that recurs is a level.
            proof = None
            continue
        above = body.without([*agreeing, *doubtful, *(later for later in rows if later >= line)]).cells
        # With no label, or one in another language, only the numbers can tell.
        tried = named or (list(_LABELS) if proof else ["sum", "mean"] if line in standing_out else ["sum"])
        digits, statistic = max((_agreeing_digits(row, above, values, each, bool(named)), each) for each in tried)
        is_unmistakable = _UNMISTAKABLE.fullmatch(label)
        # The less the label says, the more digits must agree.
        if statistic in ("sum", "mean") and digits >= (1 if is_unmistakable else 3 if named else 6):
            proof = proof or statistic
        may_be_summary = proof or line in last_lines
        has_a_sign = proof or named or (line in standing_out and statistic == "sum")
        if may_be_summary and digits >= (1 if has_a_sign else 3):
            agreeing.append(line)
        elif is_unmistakable or proof == "mean" or (named and may_be_summary and (proof or line in standing_out)):
            doubtful.append(line)
        else:
            proof = None  # Data follow, so that was a subtotal.
    return (agreeing, doubtful) if proof else ([], agreeing + doubtful)


def _standing_out(body: Grid, rows: dict[int, Row], values: list[int]) -> list[int]:
    """Those of the rows that lack a label or an ID which the first rows all have, or that follow the only gap."""
    first_rows = list(body.rows(slice(20)).values())[:-1]
    complete = [at for at, cells in enumerate(zip(*first_rows, strict=True)) if all(cells)]
    labelling = [at for at in complete if at == 0 or at not in values]
    after_gaps = [line for before, line in pairwise(rows) if line > before + 1]
    unlabelled = [line for line, row in rows.items() if not all(row[at] for at in labelling)]
    return unlabelled + after_gaps if len(after_gaps) == 1 else unlabelled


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


def _statistics(label: str) -> list[str]:
    return [name for name, words in _LABELS.items() if re.fullmatch(f"(?i)({words})[:.]?", label)]


def _agreeing_digits(row: Row, above: pd.DataFrame, values: list[int], statistic: str, is_named: bool) -> int:
    """How many digits of a row equal a statistic of the rows above. Unless the row names it, every number must."""
    digits = 0
    for position in (position for position in values if is_value(row[position])):
        if any(_agrees(row[position], above[position], statistic, is_named, mark) for mark in ".,"):
            digits += len(re.sub(r"\D", "", row[position]).strip("0"))
        elif not is_named:
            return 0
    return digits


def _agrees(cell: str, above: pd.Series, statistic: str, is_named: bool, mark: str) -> bool:
    """Whether a cell is the column's statistic, to the decimals that the cell shows."""
    number, *first = spelt_numbers(pd.Series([cell, *above.iloc[:200]], dtype=TEXT), mark)
    # This spares a second reading of every long file. Signs may cancel, so a row that names a sum is always checked.
    is_too_small = statistic == "sum" and not is_named and np.nansum(np.abs(first)) > 10 * abs(number)
    if is_too_small or not np.isfinite(number):
        return False
    numbers = pd.Series(spelt_numbers(above, mark))
    numbers = numbers[np.isfinite(numbers)]
    decimals = len(re.sub(r"\D", "", cell.partition(mark)[2]))
    rounding = max(0.51 / 10**decimals, 1e-9)
    return (numbers != 0).sum() > 1 and abs(numbers.agg(statistic) - number) < rounding
