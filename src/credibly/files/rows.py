"""Telling the rows of data from the units, totals, notes and repeated headers among them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from credibly.errors import DataError, DataWarning, warn
from credibly.files.grid import Grid, Text, among, filled, matching
from credibly.files.header import count_filled, value_columns
from credibly.files.options import flag
from credibly.files.spelling import DASHES, is_value, is_word

_TOTAL = r"(grand |sub-? ?)?totals?|totale|totaal|gesamt|gesamtergebnis|summe|insgesamt|итого|合計|合计"
_GROUP_TOTAL = rf"({_TOTAL}) .*|.* ({_TOTAL})"
_SUMMARY = re.compile(rf"({_TOTAL}|sum|mean|average|avg|median|overall|std\.? ?dev)[:.]?", re.IGNORECASE)
_SUMMARY_OR_NAME = re.compile(rf"({_GROUP_TOTAL}|count|min|max|sd)[:.]?", re.IGNORECASE)
_NOTE = re.compile(r"(sources?|notes?)\b.*:|(exported|generated|copyright) |[*©†]|# |```|\(?\d+ rows?\b", re.IGNORECASE)
_SAMPLE_ROWS, _MOST_FOOTER_ROWS = 50, 30


def data_rows(grid: Grid, header: int, totals: str | None) -> Grid:
    """The rows of data under the header. A warning names whatever else was there."""
    body = grid.keeping(slice(header + 1, None))
    if not len(body):
        raise DataError(f"{grid.source} has no rows of data under the column names in {grid.place(header)}.")
    body = _without_repeats(body, grid.row(header))
    values = value_columns(body.rows(0, _SAMPLE_ROWS))
    if len(body) > 1 and _is_units(body.row(0), values):
        body = _leave_out(body, np.arange(len(body)) == 0, "units or a second row of names")
    body = _without_footer(body, values, int(grid.widths[header]), totals)
    _refuse_ragged(body, grid, header)
    return body if totals == "keep" else _without_subtotals(body, totals)


def _leave_out(body: Grid, marked: np.ndarray, what: str, advice: str = "") -> Grid:
    if marked.any():
        first, more = int(np.argmax(marked)), f" and {marked.sum() - 1} more" * bool(marked.sum() > 1)
        shown = ", ".join(filter(None, body.row(first)))[:50]
        warn(f"Left out {body.place(first)} ({shown!r}){more} of {body.source} as {what}.{advice}", DataWarning)
    return body.keeping(~marked)


def _without_repeats(body: Grid, names: list[str]) -> Grid:
    """Files that were joined end to end repeat their header."""
    repeats = np.ones(len(body), dtype=bool)
    for column, name in zip(body.columns, names, strict=True):
        repeats &= among(pc.utf8_trim(column, " \t\ufeff"), [name])
        if not repeats.any():
            break
    return body if repeats.all() else _leave_out(body, repeats, "a repeat of the column names")


def _is_units(row: list[str], values: list[int]) -> bool:
    under_values = [row[at] for at in values]
    if len(row) < 2 or any(map(is_value, row)):
        return False
    nothing_else = count_filled(row) == count_filled(under_values)
    return sum(map(is_word, under_values)) > 1 or (nothing_else and any(is_word(x) or x in DASHES for x in row))


def _without_footer(body: Grid, values: list[int], width: int, totals: str | None) -> Grid:
    notes, summaries = np.zeros((2, len(body)), dtype=bool)
    for at in range(len(body) - 1, max(len(body) - 1 - _MOST_FOOTER_ROWS, 0), -1):
        if _is_summary(body, at, values):
            if totals == "keep":
                break
            summaries[at] = True
        elif _is_note(body, at, values, width):
            notes[at] = True
        else:
            break
    body = _leave_out(body, notes, "a note")
    return _leave_out(body, summaries[~notes], "a total", f" If it is data, give {flag('totals', 'keep')}.")


def _is_note(body: Grid, at: int, values: list[int], width: int) -> bool:
    row = body.row(at)
    first = next(filter(None, row))
    has_values = any(is_value(row[column]) for column in values)
    if _NOTE.match(first) and (body.widths[at] != width or count_filled(row) == 1 or not has_values):
        return True
    out_of_place = body.widths[at] < width or body.lines[at] > body.lines[at - 1] + 1 or 0 in values
    return width > 1 and count_filled(row) == 1 and is_word(row[0]) and (out_of_place or first.count(" ") > 2)


def _is_summary(body: Grid, at: int, values: list[int]) -> bool:
    """Whether a row at the foot is labelled as a summary, or is the sum of the rows above."""
    row = body.row(at)
    words = [position for position, cell in enumerate(row) if is_word(cell)]
    numbers = [position for position, cell in enumerate(row) if is_value(cell)]
    if len(words) == 1 and numbers and _is_summary_label(row, body.row(at - 1), words[0], values):
        return not among(body.columns[words[0]][:at], [row[words[0]]]).any()  # A label that recurs is a level.
    telling = len(numbers) > 1 or (numbers and not row[0])
    return bool(telling) and all(_ends_in_sum(body.columns[position][: at + 1]) for position in numbers)


def _is_summary_label(row: list[str], above: list[str], column: int, values: list[int]) -> bool:
    """Max may be a person and SD a state, so these need a second sign."""
    if not _SUMMARY_OR_NAME.fullmatch(row[column]):
        return bool(_SUMMARY.fullmatch(row[column]))
    lacks_labels = any(is_word(upper) and not cell for upper, cell in zip(above, row, strict=True))
    return lacks_labels or column in values or any(x.fullmatch(above[column]) for x in (_SUMMARY, _SUMMARY_OR_NAME))


def _ends_in_sum(text: Text) -> bool:
    try:
        numbers = pc.cast(pc.replace_substring(text.filter(filled(text)), ",", "."), pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return False
    terms = numbers[:-1]
    return bool(np.isfinite(numbers).all() and np.count_nonzero(terms) > 2 and np.isclose(terms.sum(), numbers[-1]))


def _without_subtotals(body: Grid, totals: str | None) -> Grid:
    marked, possible = np.zeros((2, len(body)), dtype=bool)
    for column in body.columns[:2]:
        if not pc.any(pc.match_substring_regex(column, _TOTAL, ignore_case=True)).as_py():
            continue
        marked |= matching(column, rf"(?i)\s*({_TOTAL}):?\s*")
        possible |= matching(column, rf"(?i){_GROUP_TOTAL}")
    if possible.any():  # "North total" leaves its other labels out, and "Total cholesterol" doesn't.
        used = [cells for cells in map(filled, body.columns) if cells[~possible].all() and not possible.all()]
        marked |= possible & ~np.logical_and.reduce(used)
    if marked.any() and totals is None:
        first = int(np.argmax(marked))
        raise DataError(
            f"{body.source} seems to have a total among its data, in {body.place(first)} "
            f"({', '.join(filter(None, body.row(first)))[:50]!r}). "
            f"Give {flag('totals', 'drop')} to leave out such rows, or {flag('totals', 'keep')}."
        )
    return body.keeping(~marked)


def _refuse_ragged(body: Grid, grid: Grid, header: int) -> None:
    """A field too many or too few moves the others into the wrong columns. Rows may all end in a spare separator."""
    width, names = grid.widths[header], grid.row(header)
    ragged = body.widths != width
    if (body.widths == body.widths[0]).all() and not any(names[body.widths[0] :]):
        ragged = np.logical_or.reduce([np.zeros_like(ragged), *map(filled, body.columns[width:])])
    if ragged.any():
        first = int(np.argmax(ragged))
        advice = f"Quote any value that holds {grid.sep!r}" if body.widths[first] > width else "Complete the line"
        raise DataError(
            f"Line {body.lines[first]} of {grid.source} has {body.widths[first]} fields, but the column names in "
            f"{grid.place(header)} have {width}. {advice}, or correct --sep (sep=) or --header-row (header_row=)."
        )
