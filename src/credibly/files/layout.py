"""Finding the column names and the rows of data under them."""

import re
from statistics import median_high

import pandas as pd

from credibly.errors import DataError
from credibly.files.cells import DASHES, Grid, Row, filled, is_value, is_word, value_columns
from credibly.files.footer import without_notes, without_totals
from credibly.files.options import Options, find, flag

_UNITS = "[kmcµd]?[gmlsh]|mm?ol|mmhg|°[cf]|lbs?|min|(day|week|month|year)s?|count|usd|eur|[$€£%]"
_DESCRIPTION = re.compile(rf"(?i)({_UNITS})(/({_UNITS}))*|\D*[])]|.* .*\?")


def split(grid: Grid, options: Options) -> tuple[list[str], Grid]:
    """The column names, and the rows of data. A warning names any row that is left out below the names."""
    grid = grid.without(grid.lines_like([""] * grid.cells.shape[1]))
    if not (rows := grid.rows(slice(100))):
        raise DataError(f"{grid.source} is empty. Save or export it again.")
    if options.header_row and options.header_row not in grid.cells.index:
        raise DataError(f"{grid.source} has nothing at {flag('header_row', options.header_row)}. Rows count from 1.")
    line = options.header_row or _header(grid, rows, options)
    body = grid.without(grid.cells.index[grid.cells.index <= line])
    names = grid.rows(grid.cells.index.slice_indexer(line, line))[line]
    if len(repeats := body.lines_like(names)) < len(body.cells):
        body = body.leave_out(repeats, "a repeat of the column names")
    values = value_columns(body.rows(slice(50)).values())
    names, body = _below_names(names, body, values)
    body = without_totals(without_notes(body, values), values, options.totals)
    if not len(body.cells):
        raise DataError(f"{grid.source} has no rows of data under the column names in {grid.place(line)}.")
    return _aligned(names, line, grid.widths[line], body), body


def _header(grid: Grid, by_line: dict[int, Row], options: Options) -> int:
    """The first row that isn't a title, or a row of headings over fuller names."""
    lines, rows = list(by_line), list(by_line.values())
    usual = median_high(len(filled(row)) for row in rows[len(rows) // 2 :])
    at = next((at for at in range(len(rows)) if not _is_title(rows[at], rows[at + 1 :], usual)), 0)
    while at + 2 < len(rows):
        row, following, set_apart = filled(rows[at]), filled(rows[at + 1]), lines[at + 1] > lines[at] + 1
        gain = len({*following}) - len({*row}) - (not rows[at][0] and usual == 2)
        is_wider = set_apart and gain > 0 and rows[at][0] and all(map(_is_name, following))
        if not (is_wider or (gain + set_apart > 0 and _is_names(rows[at + 1], rows[at + 2 :]))):
            break
        at += 1
    if not callable(options.columns):  # A row nearby may have more of the names that were asked for.
        needed = [*(options.columns or ()), *options.optional]
        if not all(find(name, rows[at]) for name in needed):
            at = max((at, *range(min(at + 30, len(rows)))), key=lambda x: sum(bool(find(n, rows[x])) for n in needed))
    above = [rows[at][column] for column in value_columns(rows[at + 1 :])]
    if any(map(is_value, above)) and not any(map(_is_name, above)):
        raise DataError(
            f"{grid.source} seems to have no column names: {grid.place(lines[at])} holds values such as "
            f"{next(filter(is_value, above))!r}. Add a row of names, or give {flag('header_row', lines[at])}."
        )
    return lines[at]


def _is_title(row: Row, below: list[Row], usual: int) -> bool:
    """Whether a row is too sparse to be the header, or is a remark or a "key, value" pair above one."""
    cells = filled(row) or [""]
    if 2 * len(cells) <= usual:  # R's row names have no heading, nor have most of a survey question's options.
        lacks_one = below and len(cells) + 1 == usual == len(filled(below[0])) and any(map(is_value, below[0]))
        return not (lacks_one or _is_answers(below))
    is_remark = cells[0].startswith("# ") or (len(cells) <= 2 and (":" in cells[0] or any(map(is_value, cells))))
    return is_remark and any(_is_names(each, below[at + 1 :]) for at, each in enumerate(below[:10]))


def _is_name(cell: str) -> bool:
    """Years and dates name the columns of a wide table."""
    return is_word(cell) or bool(re.fullmatch(r"(19|20)\d\d(-\d\d)*", cell))


def _is_names(row: Row, below: list[Row]) -> bool:
    """Whether a row has words over all columns of values or, without such columns, is all new over repeated labels."""
    if not all(map(is_word, filled(row))):
        return False
    if values := value_columns(below):
        return all(row[at] for at in values)
    columns = list(zip(*below, strict=True))
    return bool(below) and all(
        x and x not in cells and 2 * len({*cells}) < len(cells) for x, cells in zip(row, columns, strict=True)
    )


def _is_answers(rows: list[Row]) -> bool:
    """Whether the first row is SurveyMonkey's second row of names, which has the options of each question."""
    return bool(rows) and not rows[0][0] and not {"Response", "Open-Ended Response"}.isdisjoint(rows[0])


def _below_names(names: Row, body: Grid, values: list[int]) -> tuple[Row, Grid]:
    """Leave out units and the wording of questions, and join names that take two rows."""
    by_line = body.rows(slice(50))
    lines, rows = list(by_line), list(by_line.values())
    for at in (at for at, row in enumerate(rows[:3]) if any(re.match(r"""\{["']ImportId""", x) for x in row)):
        return names, body.leave_out(lines[: at + 1], "Qualtrics's descriptions of the columns")
    if len(rows) < 2 or len(names) < 2:
        return names, body
    row, is_new = rows[0], not any(x and x == y for other in rows[1:] for x, y in zip(rows[0], other, strict=True))
    is_names = is_new and not any(map(is_value, row))
    completes = names[0] and not row[0] and any(x and not name for name, x in zip(names, row, strict=True))
    if _is_answers(rows) or (is_names and completes and values):
        parts = zip(pd.Series(names).replace("", None).ffill().fillna(""), names, row, strict=True)
        names = [f"{last} - {x}" if x and not x.endswith("Response") else name for last, name, x in parts]
        return names, body.without(lines[:1])
    # A word among numbers may also be a stray one in a row of data, so it needs a second sign.
    under = [row[at] for at in values if is_word(row[at]) or row[at] in DASHES]
    echoes = any(x and x.replace(" ", "").lower() == name.lower() for name, x in zip(names, row, strict=True))
    no_labels = len(values) < len(filled(names)) and len(under) == len(filled(row))
    is_described = any(map(_DESCRIPTION.fullmatch, under)) or len({*under}) > 3
    is_units = is_names and under and (echoes or no_labels or is_described)
    return names, body.leave_out(lines[:1] if is_units else [], "units or a second row of names")


def _aligned(names: Row, line: int, width: int, body: Grid) -> Row:
    """A name for each column. A field too many or too few would move the others into the wrong columns."""
    widths = body.widths
    ragged = widths.index[widths != width]
    if len(ragged) and widths.min() == widths.max() and not any(names[widths.max() :]):
        if not (body.cells.iloc[:, width:].map(str.strip) != "").any(axis=None):
            return names  # Rows may all end in a spare separator, or the names may.
        # R's write.table() gives its row names no heading. Unquoted decimal commas would look like that too.
        first, is_comma = body.cells[0], body.found["sep"] == ","
        counts = first.tolist() == [str(at + 1) for at in range(len(first))] or not is_value(first.iloc[0])
        if widths.max() == width + 1 and names[0] and first.is_unique and (counts or not is_comma):
            return ["", *names[:-1]]
    if len(ragged):
        fields = widths[ragged[0]]
        advice = f"Quote any value that holds {body.found['sep']!r}" if fields > width else "Complete the line"
        raise DataError(
            f"Line {ragged[0]} of {body.source} has {fields} fields, but the column names in line {line} have "
            f"{width}. {advice}, or correct --sep (sep=) or --header-row (header_row=)."
        )
    return names
