"""Reading the sheet of a workbook that holds the data into a grid."""

import datetime as dt
import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from credibly.errors import DataError, listing, suggestion
from credibly.files.grid import Grid, filled, strings
from credibly.files.header import find_header
from credibly.files.options import Options, flag
from credibly.files.selection import positions_of, wanted

MOST_UNPACKED_BYTES = 500_000_000


def read_workbook(content: bytes, file: Path, options: Options) -> Grid:
    source = repr(file.name)
    try:
        _refuse_oversized(content, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        merges = file.suffix.lower() != ".ods"  # The library doesn't report them for that format.
        grids = {name: _grid(book, name, source, merges) for name in _sheet_names(book, options.sheet, source)}
    except PasswordError:
        raise DataError(f"{source} is protected by a password. Save a copy without one.") from None
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, OSError, UnicodeError) as error:
        cause = " ".join(str(error).split())
        raise DataError(f"{source} can't be read as a workbook ({cause}). Save it again, or as CSV.") from None
    if not grids:
        raise DataError(f"{source} has no visible sheet of cells.")
    promise = {name: _promise(grid, options) for name, grid in grids.items()}
    best = [name for name in grids if promise[name] == max(promise.values())]
    if len(best) > 1 and any(promise[best[0]]):
        raise DataError(f"{source} has data on the sheets {listing(best)}. Choose one, as in {flag('sheet', best[0])}.")
    return grids[best[0]]


def _refuse_oversized(content: bytes, source: str) -> None:
    if content.startswith(b"PK"):
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if size > MOST_UNPACKED_BYTES:
            raise DataError(
                f"{source} unpacks to {size / 1e6:,.0f} MB, and the limit is {MOST_UNPACKED_BYTES / 1e6:,.0f} MB. "
                "Save the sheet as CSV, which has no limit."
            )


def _sheet_names(book: CalamineWorkbook, sheet: str | int | None, source: str) -> list[str]:
    """The sheet asked for, or else all that a user can see."""
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    if sheet is None:
        return visible
    names = [each.name for each in sheets]
    if found := positions_of(str(sheet), names):
        return [names[found[0]]]
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(visible):
        return [visible[int(sheet) - 1]]
    raise DataError(f"{source} has no sheet {sheet!r}. {suggestion(str(sheet), names)}")


def _grid(book: CalamineWorkbook, name: str, source: str, merges: bool) -> Grid:
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    rows: list[list[Any]] = sheet.to_python(preserve_errors=True)
    top, left = sheet.start or (0, 0)
    # A cell merged down several rows belongs to each of them.
    for (first, column), (last, _) in sheet.merged_cell_ranges if merges else []:
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    columns = list(zip(*rows, strict=True))
    return Grid(
        f"sheet {name!r} of {source}" if len(book.sheet_names) > 1 else source,
        [strings(list(map(_text, column))) for column in columns],
        top + 1 + np.arange(len(rows)),
        np.full(len(rows), len(columns)),
        stored_as_number=np.array([[type(cell) in (int, float) for cell in row] for row in rows], dtype=bool),
    )


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, dt.timedelta):
        seconds = round(abs(cell.total_seconds()))
        return f"{'-' * (cell.days < 0)}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return cell.value if isinstance(cell, CellError) else str(cell)


def _promise(grid: Grid, options: Options) -> tuple[int, bool, bool]:
    """How like the data a sheet is: the needed columns that it has, whether it is a table, and whether it is used."""
    cells = np.zeros(len(grid)) + sum(filled(column) for column in grid.columns)
    try:
        names = [] if options.columns is None else find_header(grid.without_empty_rows(), options)[1]
    except DataError:
        names = []
    found = sum(bool(positions_of(name, names)) for name in wanted(names, options))
    has_numbers = grid.stored_as_number is not None and grid.stored_as_number.sum() > 1
    return found, bool((cells > 1).sum() > 1 or has_numbers), bool(cells.any())
