"""Finding the row of column names under titles, export details and group headings."""

import re
from collections.abc import Collection
from statistics import median_high

import numpy as np

from credibly.errors import DataError
from credibly.files.grid import Grid
from credibly.files.options import Options, flag
from credibly.files.selection import positions_of
from credibly.files.spelling import is_value, is_word, tidy

_SAMPLE_ROWS, _MOST_TITLE_ROWS = 200, 30
_PERIOD = re.compile(r"(19|20)\d\d(-\d\d)*")


def find_header(grid: Grid, options: Options) -> tuple[int, list[str]]:
    """The position of the header among rows that aren't empty, and its names."""
    if not len(grid):
        raise DataError(f"{grid.source} is empty. Save or export it again.")
    if (header_row := options.header_row) is None:
        position = _detected(grid)
        if options.columns and not callable(options.columns):
            position = _with_names(grid, position, options.columns)
    elif header_row in grid.lines:
        position = int(np.searchsorted(grid.lines, header_row))
    else:
        raise DataError(f"{grid.source} has nothing at {flag('header_row', header_row)}. Rows count from 1.")
    return position, [tidy(cell) for cell in grid.row(position)]


def value_columns(rows: list[list[str]]) -> list[int]:
    """The columns that hold more numbers or dates than words."""
    columns = enumerate(zip(*rows, strict=True))
    return [position for position, cells in columns if sum(map(is_value, cells)) > sum(map(is_word, cells))]


def count_filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _detected(grid: Grid) -> int:
    rows = grid.rows(0, _SAMPLE_ROWS)
    usual = median_high(map(count_filled, rows[len(rows) // 2 :]))
    position = next((at for at, row in enumerate(rows) if not _is_title(row, rows[at + 1 :], usual)), 0)
    while _is_above_header(grid, rows, position):
        position += 1
    header, values = rows[position], value_columns(rows[position + 1 :])
    if not values or any(is_word(header[at]) or _PERIOD.fullmatch(header[at]) for at in values):
        return position
    if position and not rows[position - 1][0] and grid.widths[position - 1] == grid.widths[position]:
        return position - 1  # The column of row numbers that pandas and R write has no name.
    if position and grid.widths[position - 1] < grid.widths[position] and grid.widths[position - 1] > 1:
        return position - 1  # Too few names, which is reported as a ragged file.
    if not any(is_value(header[at]) for at in values):
        return position
    raise DataError(
        f"{grid.source} seems to have no column names: {grid.place(position)} holds values such as "
        f"{next(filter(is_value, header))!r}. Add a row of names, or point to it, as in "
        f"{flag('header_row', int(grid.lines[position]))}."
    )


def _with_names(grid: Grid, detected: int, needed: Collection[str]) -> int:
    """The detected row, unless it lacks a needed name and a row near it has them all."""
    for position in (detected, *range(min(detected + _MOST_TITLE_ROWS, len(grid)))):
        names = [tidy(cell) for cell in grid.row(position)]
        if all(positions_of(name, names) for name in needed):
            return position
    return detected


def _is_title(row: list[str], below: list[list[str]], usual: int) -> bool:
    """Whether a row is too sparse to be the header, or is a remark or a "key, value" pair."""
    count, first = count_filled(row), next(filter(None, row))
    if 2 * count <= usual or first.startswith("```"):
        return True
    remark = first.startswith("# ") or (count <= 2 and (":" in first or any(map(is_value, row))))
    header_follows = any(_all_words(each) and count_filled(each) >= usual for each in below[:10])
    return remark and header_follows and bool(value_columns(below))


def _all_words(row: list[str]) -> bool:
    return all(is_word(cell) for cell in row if cell)


def _is_above_header(grid: Grid, rows: list[list[str]], position: int) -> bool:
    """Whether the next row names the columns better: it is fuller, or set apart by an empty row."""
    if position + 2 >= len(rows) or not _all_words(following := rows[position + 1]):
        return False
    gain = count_filled(following) - count_filled(rows[position])
    set_apart = grid.lines[position + 1] > grid.lines[position] + 1
    values = value_columns(rows[position + 2 :])
    return bool(values) and all(following[at] for at in values) and (gain > 0 or (gain == 0 and set_apart))
