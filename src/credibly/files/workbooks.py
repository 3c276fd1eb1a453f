"""Reading a workbook's sheet into a grid, with calamine."""

import datetime as dt
import io
import zipfile
from typing import Any

import pandas as pd
import python_calamine as calamine

from credibly.errors import DataError
from credibly.files.archives import DataFile
from credibly.files.cells import TEXT, tidy
from credibly.files.grid import Grid
from credibly.files.options import Options, find

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MOST_UNPACKED_BYTES = 500_000_000
_VISIBLE_SHEET = (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)


def read_workbook(file: DataFile, options: Options) -> Grid:
    try:
        members = zipfile.ZipFile(io.BytesIO(file.content)).infolist() if file.content.startswith(b"PK") else []
        if sum(member.file_size for member in members) > MOST_UNPACKED_BYTES:
            raise DataError(f"{file.source} unpacks to over {MOST_UNPACKED_BYTES / 1e6:.0f} MB. Save the sheet as CSV.")
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        visible = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == _VISIBLE_SHEET]
        if options.sheet is not None:
            visible_first = list(dict.fromkeys(visible + book.sheet_names))
            return _sheet(book, options.choose(visible_first, [], "sheet", file.source), file)
        sheets = {name: _sheet(book, name, file) for name in visible}
    except calamine.PasswordError:
        raise DataError(f"{file.source} is protected by a password. Save a copy without one.") from None
    except (calamine.CalamineError, zipfile.BadZipFile, NotImplementedError, OSError, UnicodeError) as error:
        reason = tidy(str(error))
        raise DataError(f"{file.source} can't be read as a workbook ({reason}). Save it again, or as CSV.") from None
    ranks = {name: _rank(grid, options) for name, grid in sheets.items()}
    best = [name for name, rank in ranks.items() if rank == max(ranks.values()) and any(rank)]
    return sheets[options.choose(visible, best or visible[:1], "sheet", file.source)]


def _rank(grid: Grid, options: Options) -> tuple[int, bool, bool]:
    """A score for how likely a sheet is to hold the data, rather than notes or nothing."""
    first_rows = [] if options.columns is None else grid.rows(slice(30)).values()
    needed_names = [sum(bool(find(name, row)) for name in options.wanted(row)) for row in first_rows]
    cells_per_row = (grid.cells != "").to_numpy(bool).sum(axis=1)
    is_table = (cells_per_row > 1).sum() > 1 or sum(map(len, grid.stored.values())) > 1
    return max(needed_names, default=0), is_table, cells_per_row.any()


def _sheet(book: calamine.CalamineWorkbook, name: str, file: DataFile) -> Grid:
    reports_merges = file.ending != ".ods"
    sheet = book.get_sheet_by_name(name, load_merged_cells=reports_merges)
    rows: list[list[Any]] = sheet.to_python(preserve_errors=True)
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges if reports_merges else []:
        if first >= top and 0 <= column - left < sheet.width:  # A cell merged down several rows belongs to each.
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    texts, numbers = {}, {}
    for position, cells in enumerate(zip(*rows, strict=True)):
        texts[position] = list(map(_text, cells))
        numbers[position] = {x for x, cell in zip(texts[position], cells, strict=True) if type(cell) in (int, float)}
    lines = pd.RangeIndex(top + 1, top + 1 + len(rows))
    source = f"sheet {name!r} of {file.source}" if len(book.sheet_names) > 1 else file.source
    return Grid(source, pd.DataFrame(texts, lines, dtype=TEXT), pd.Series(len(texts), lines), {"sheet": name}, numbers)


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, dt.timedelta):
        sign, seconds = "-" if cell.days < 0 else "", round(abs(cell.total_seconds()))
        return f"{sign}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return cell.value if isinstance(cell, calamine.CellError) else str(cell)
