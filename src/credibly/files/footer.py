"""Telling notes and totals from the rows of data."""

import re
from itertools import takewhile

import numpy as np
import pandas as pd

from credibly.errors import DataError
from credibly.files.cells import TEXT, Grid, Row, among, filled, is_value, is_word, matching
from credibly.files.numbers import spelt_numbers
from credibly.files.options import flag

_TOTAL = r"(grand |sub-? ?)?totals?|totale|totaal|gesamt|gesamtergebnis|summe|insgesamt|итого|合計|合计"
_GROUP_TOTAL = rf"({_TOTAL}) .*|.* ({_TOTAL})"
_STATISTICS = {f"{_TOTAL}|sum|{_GROUP_TOTAL}": "sum", "mean|average|avg|overall": "mean", r"sd|std\.? ?dev": "std"}
_STATISTICS |= {name: name for name in ("median", "min", "max", "count")}
_NOTE = re.compile(
    r"(?i)(sources?|notes?)(\b.*:|$)|(exported|generated|printed|copyright|page \d+ of)\b|[*©†#].* |```|\(?\d+ rows?\b"
)


def without_notes(body: Grid, values: list[int]) -> Grid:
    """Notes are the last rows, from one that shows itself to be a note, if none of them holds an observation."""
    rows, width = body.rows(slice(-30, None)), body.widths.iloc[:50].median()
    lines, start = list(rows), len(rows)
    for at in range(len(lines) - 1, 0, -1):
        row, is_apart = rows[lines[at]], lines[at] > lines[at - 1] + 1
        first, *others = filled(row) or [""]
        is_observed = any(is_value(row[column]) for column in values) if values else len(others) + 1 >= width
        is_misplaced = is_word(first) and row.index(first) in values
        is_odd = is_apart or is_misplaced or body.widths[lines[at]] != width
        if _NOTE.match(first) and (is_odd or not is_observed):
            start = at
        elif is_observed or (others and body.widths[lines[at]] == width and not is_misplaced):
            break
        elif not others and width > 1 and (is_misplaced or is_apart or first.count(" ") > 2):
            start = at
    return body.leave_out(lines[start:], "a note")


def without_totals(body: Grid, values: list[int], totals: str | None) -> Grid:
    """Rows at the foot are left out if their numbers prove them to be totals. Other likely totals are refused."""
    if totals == "keep" or len(body.cells) < 2:
        return body
    rows, first = body.rows(slice(-10, None)), body.rows(slice(20)).values()
    labels = {line: next(filter(is_word, row), "") for line, row in rows.items()}
    always = [at for at, cells in enumerate(zip(*list(first)[:-1], strict=True)) if all(cells) and at not in values]
    agreeing: list[int] = []
    doubtful: list[int] = []
    proven = False
    for line in sorted(takewhile(lambda line: _statistic(labels[line]), reversed(rows))) or [max(rows)]:
        row, label, statistic = rows[line], labels[line], _statistic(labels[line])
        above = body.without([*agreeing, *doubtful, *(each for each in rows if each >= line)]).cells
        is_sure, has_gaps = re.fullmatch(f"(?i)({_TOTAL}|sum|mean)[:.]?", label), not all(row[at] for at in always)
        if not (label or has_gaps) or (label and among(above[row.index(label)], [label]).any()):
            continue  # A label that recurs is a level.
        # The less the label says, the more digits must agree. Max may be the name of the tallest person.
        digits, enough = _agreeing_digits(row, above, values, statistic), 1 if is_sure else 3 if statistic else 6
        proven |= digits >= enough and statistic not in ("min", "max")
        if digits >= enough or (digits and (statistic or has_gaps)):
            agreeing.append(line)
        elif is_sure or (statistic and (proven or has_gaps)):
            doubtful.append(line)
    if proven:
        body = body.leave_out(agreeing, "a total", f" If it is data, give {flag('totals', 'keep')}.")
    for _, column in body.cells.iloc[:, :2].items():
        marked = column[matching(column, rf"(?i)\s*({_TOTAL}|{_GROUP_TOTAL}):?\s*")]
        # "North total" leaves its other labels out, and "Total cholesterol" doesn't.
        gaps = (body.cells.loc[marked.index, body.cells.columns.difference(values)[:3]] == "").any(axis=1)
        doubtful += list(marked.index[matching(marked, rf"(?i)\s*({_TOTAL}):?\s*") | (gaps.all() and marked.is_unique)])
    if (doubtful := doubtful + ([] if proven else agreeing)) and totals is None:
        raise DataError(
            f"{body.source} seems to have a total among its data, in {body.shown(min(doubtful))}. "
            f"Give {flag('totals', 'drop')} to leave out such rows, or {flag('totals', 'keep')}."
        )
    return body.without(doubtful)


def _statistic(label: str) -> str | None:
    return next((name for words, name in _STATISTICS.items() if re.fullmatch(f"(?i)({words})[:.]?", label)), None)


def _agreeing_digits(row: Row, above: pd.DataFrame, values: list[int], statistic: str | None) -> int:
    """How many digits of a row equal a statistic of the rows above. With no statistic named, all must be sums."""

    def agrees(at: int, mark: str) -> bool:
        cell, *first = spelt_numbers(pd.Series([row[at], *above[at].iloc[:200]], dtype=TEXT), mark)
        if not np.isfinite(cell) or (not statistic and np.nansum(np.abs(first)) > 10 * abs(cell)):
            return False
        numbers = pd.Series(spelt_numbers(above[at], mark))
        numbers, rounding = (
            numbers[np.isfinite(numbers)],
            0.51 / 10 ** len(re.sub(r"\D", "", row[at].partition(mark)[2])),
        )
        return (numbers != 0).sum() > 1 and abs(numbers.agg(statistic or "sum") - cell) < max(rounding, 1e-9)

    digits = 0
    for at in (at for at in values if is_value(row[at])):
        if agrees(at, ".") or agrees(at, ","):
            digits += len(re.sub(r"\D", "", row[at]).strip("0"))
        elif not statistic:
            return 0
    return digits
