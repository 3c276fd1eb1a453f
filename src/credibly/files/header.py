"""Finding the row of column names, below any titles and export details."""

import re
from statistics import median_high

from credibly.errors import DataError
from credibly.files.cells import Row, filled, is_value, is_word, value_columns
from credibly.files.grid import Grid
from credibly.files.options import Options, find, flag


def find_header(grid: Grid, options: Options) -> int:
    """The line of the column names. The grid has no empty rows."""
    by_line = grid.rows(slice(100))
    lines, rows = list(by_line), list(by_line.values())
    usual = median_high(len(filled(row)) for row in rows[len(rows) // 2 :])

    def is_title(at: int) -> bool:
        row, below = rows[at], rows[at + 1 :]
        set_apart = bool(below) and _is_set_apart(grid, lines[at], lines[at + 1])
        return _is_sparse(row, below, usual) or _is_remark(row, below) or _has_better_names_below(row, below, set_apart)

    at = next((at for at in range(len(rows)) if not is_title(at)), 0)
    needed = [] if callable(options.columns) else [*(options.columns or ()), *options.optional]
    if not all(find(name, rows[at]) for name in needed):  # Another row of names may have more of them.
        others = [other for other, row in enumerate(rows[: at + 30]) if all(map(_is_name, filled(row)))]
        at = max([at, *others], key=lambda other: sum(bool(find(name, rows[other])) for name in needed))

    line, names, below = lines[at], rows[at], rows[at + 1 :]
    over_values = [names[position] for position in value_columns(below)]
    if any(map(is_value, over_values)) and not any(map(_is_name, over_values)):
        raise DataError(
            f"{grid.source} seems to have no column names: {grid.place(line)} holds values such as "
            f"{next(filter(is_value, over_values))!r}. Add a row of names, or give {flag('header_row', line)}."
        )
    # In a table of labels alone, nothing else tells a title from the names.
    is_confirmed = over_values or any(find(name, names) for name in needed) or len(below) < 2
    if not is_confirmed and _is_set_apart(grid, line, lines[at + 1]) and is_all_new(below[0], below[1:]):
        raise unclear_header(grid, line, lines[at + 1])
    return line


def unclear_header(grid: Grid, line: int, other: int) -> DataError:
    return DataError(
        f"The column names of {grid.source} may be in {grid.shown(line)} or in {grid.shown(other)}. "
        f"Give {flag('header_row', line)} or {flag('header_row', other)}."
    )


def is_all_new(row: Row, below: list[Row]) -> bool:
    """Whether none of a row's cells comes again in its column."""
    return not any(cell and cell == later for other in below for cell, later in zip(row, other, strict=True))


def is_answer_options(row: Row) -> bool:
    """Whether a row is SurveyMonkey's second row of names, which has the options of each question."""
    return not row[0] and ("Response" in row or "Open-Ended Response" in row)


def _is_set_apart(grid: Grid, line: int, following: int) -> bool:
    """Whether an empty line follows, or the line has spaces after its commas, as prose has, and the next doesn't."""
    if following > line + 1:
        return True
    has_commas = grid.found.get("sep") in (",", ";") and 1 in grid.cells
    return has_commas and grid.cells.at[line, 1].startswith(" ") and not grid.cells.at[following, 1].startswith(" ")


def _is_sparse(row: Row, below: list[Row], usual: int) -> bool:
    """Whether a row has too few cells to name the columns, of which `usual` are filled in a row of data."""
    if 2 * len(filled(row)) > usual:
        return False
    if not below:
        return True
    first = below[0]
    is_one_name_for_two_cells = len(filled(row)) == 1 and len(filled(first)) == usual == 2
    is_beside_row_names = is_one_name_for_two_cells and (any(map(is_value, first)) or (first[0] and not row[0]))
    return not is_beside_row_names and not is_answer_options(first)


def _is_remark(row: Row, below: list[Row]) -> bool:
    """Whether a row is a comment or a pair such as "Author:, Ann", with the names soon after it."""
    cells = filled(row) or [""]
    is_pair = len(cells) <= 2 and (":" in cells[0] or any(map(is_value, cells)))
    if not is_pair and not cells[0].startswith("# "):
        return False
    return any(_is_row_of_names(later, below[at + 1 :]) for at, later in enumerate(below[:10]))


def _has_better_names_below(row: Row, below: list[Row], set_apart: bool) -> bool:
    """Whether a row is a title with commas in it, or holds headings over groups of columns."""
    if len(below) < 2:
        return False
    following = below[0]
    more_names = len(set(filled(following))) - len(set(filled(row)))
    if _is_row_of_names(following, below[1:]):
        return more_names > 0 or (more_names == 0 and set_apart)
    return more_names > 0 and set_apart and bool(row[0]) and all(map(_is_name, filled(following)))


def _is_row_of_names(row: Row, below: list[Row]) -> bool:
    """Whether a row has words over all columns of values or, without such columns, new words over repeated labels."""
    if not below or not all(map(is_word, filled(row))):
        return False
    if positions := value_columns(below):
        return all(row[position] for position in positions)
    labels_repeat = all(2 * len(set(column)) < len(column) for column in zip(*below, strict=True))
    return all(row) and labels_repeat and is_all_new(row, below)


def _is_name(cell: str) -> bool:
    """Whether a cell could name a column. Years and dates can, as they do in a wide table."""
    return is_word(cell) or bool(re.fullmatch(r"(19|20)\d\d(-\d\d)*", cell))
