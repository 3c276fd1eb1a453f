"""Splitting a grid into its column names and its rows of data. A warning names any row that is left out."""

import re

from credibly.errors import DataError
from credibly.files.cells import DASHES, Row, filled, is_value, is_word, value_columns
from credibly.files.grid import Grid
from credibly.files.header import find_header, is_all_new, is_answer_options, unclear_header
from credibly.files.notes import without_notes
from credibly.files.options import Options, flag
from credibly.files.totals import without_totals

_UNIT = "[kmcµd]?[gmlsh]|mm?ol|mmhg|°[cf]|lbs?|min|(day|week|month|year)s?|count|usd|eur|[$€£%]"
_IN_BRACKETS, _QUESTION = r"\D*[])]", r".* .*\?"
_DESCRIPTION = re.compile(rf"(?i)({_UNIT})(/({_UNIT}))*|{_IN_BRACKETS}|{_QUESTION}")
_QUALTRICS_ID = re.compile(r"""\{["']ImportId""")


def split(grid: Grid, options: Options) -> tuple[Row, Grid]:
    grid = grid.without(grid.lines_like([""] * grid.cells.shape[1]))
    if not len(grid.cells):
        raise DataError(f"{grid.source} is empty. Save or export it again.")
    if options.header_row and options.header_row not in grid.cells.index:
        raise DataError(f"{grid.source} has nothing at {flag('header_row', options.header_row)}. Rows count from 1.")
    line = options.header_row or find_header(grid, options)
    names = grid.row(line)
    body = grid.without(grid.cells.index[grid.cells.index <= line])
    if len(repeats := body.lines_like(names)) < len(body.cells):
        body = body.leave_out(repeats, "a repeat of the column names")
    first_rows = list(body.rows(slice(50)).values())
    values = value_columns(first_rows)
    names, shorter = _without_further_names(names, body, first_rows, values)
    is_settled = options.header_row or options.columns is not None or shorter is not body
    if not is_settled and _starts_with_names(first_rows, values):
        raise unclear_header(grid, line, body.cells.index[0])
    body = without_totals(without_notes(shorter, values), values, options.totals)
    if not len(body.cells):
        raise DataError(f"{grid.source} has no rows of data under the column names in {grid.place(line)}.")
    return _aligned(names, line, grid.widths[line], body), body


def _without_further_names(names: Row, body: Grid, rows: list[Row], values: list[int]) -> tuple[Row, Grid]:
    """Leave out units and the wording of questions, and join names that take two rows."""
    lines = body.cells.index
    for at, row in enumerate(rows[:3]):
        if any(map(_QUALTRICS_ID.match, row)):
            return names, body.leave_out(lines[: at + 1], "Qualtrics's descriptions of the columns")
    if len(rows) < 2 or len(names) < 2:
        return names, body
    first = rows[0]
    may_be_names = not any(map(is_value, first)) and is_all_new(first, rows[1:])
    fills_gaps = names[0] and not first[0] and any(cell and not name for name, cell in zip(names, first, strict=True))
    if is_answer_options(first) or (may_be_names and fills_gaps and values):
        return _joined(names, first), body.without(lines[:1])
    if may_be_names and _describes_columns(first, names, values):
        return names, body.leave_out(lines[:1], "units or a second row of names")
    return names, body


def _joined(names: Row, options: Row) -> Row:
    """Join two rows of names. A survey names a question only above the first of its options."""
    joined, question = [], ""
    for name, option in zip(names, options, strict=True):
        question = name or question
        joined.append(f"{question} - {option}" if option and not option.endswith("Response") else name)
    return joined


def _describes_columns(row: Row, names: Row, values: list[int]) -> bool:
    """Whether a row describes the columns. A word above numbers isn't enough, as it may be a stray value."""
    words = [row[position] for position in values if is_word(row[position]) or row[position] in DASHES]
    repeats_a_name = any(x and x.replace(" ", "").lower() == name.lower() for name, x in zip(names, row, strict=True))
    lacks_its_labels = len(values) < len(filled(names)) and len(words) == len(filled(row))
    has_a_unit_or_question = any(map(_DESCRIPTION.fullmatch, words))
    has_many_words = len(set(words)) > 3
    return bool(words) and (repeats_a_name or lacks_its_labels or has_a_unit_or_question or has_many_words)


def _starts_with_names(rows: list[Row], values: list[int]) -> bool:
    """Whether the first row has a word above each column of numbers, and a new one above each of repeated labels."""
    if not rows or not values or not all(map(is_word, rows[0])) or not is_all_new(rows[0], rows[1:]):
        return False
    labels = [cells for position, cells in enumerate(zip(*rows, strict=True)) if position not in values]
    return bool(labels) and all(2 * len(set(cells)) < len(cells) for cells in labels)


def _aligned(names: Row, line: int, width: int, body: Grid) -> Row:
    """A name for each column. A field too many or too few would move the others into the wrong columns."""
    ragged = body.widths[body.widths != width]
    if not len(ragged):
        return names
    fields = ragged.iloc[0]
    if (body.widths == fields).all() and not any(names[fields:]):
        only_a_spare_separator = (body.cells.iloc[:, width:].map(str.strip) == "").all(axis=None)
        if only_a_spare_separator:
            return names
        # R's write.table() gives row names no heading. A comma in a number also makes a field too many, but R quotes.
        may_be_from_r = body.is_quoted or body.found["sep"] != ","
        if fields == width + 1 and may_be_from_r and names[0] and body.cells[0].is_unique:
            return ["", *names[:-1]]
    advice = f"Quote any value that holds {body.found['sep']!r}" if fields > width else "Complete the line"
    raise DataError(
        f"Line {ragged.index[0]} of {body.source} has {fields} fields, but the column names in line {line} have "
        f"{width}. {advice}, or correct --sep (sep=) or --header-row (header_row=)."
    )
