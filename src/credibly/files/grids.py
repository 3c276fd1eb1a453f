"""Reading separated text and workbooks into grids of cells."""

import csv
import datetime as dt
import io
import re
import zipfile
from itertools import zip_longest
from pathlib import Path
from statistics import mode
from typing import Any

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import python_calamine as calamine

from credibly.errors import DataError
from credibly.files.cells import TEXT, Grid, tidy
from credibly.files.options import Options, find, flag

MOST_UNPACKED_BYTES = 500_000_000
# Given every encoding that it knows, the detector takes a few accents for a rare one.
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_LEGACY = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "cp949", "gb18030", "big5", "mac_roman")
_POUNDS = re.compile(rb'(?<![\x80-\xff])\xa3\d(\d\d|\d?\.\d\d|\d?,\d{3}[."])')  # Other code pages have a letter there.
_OTHER_KINDS = {"a PDF": r"%PDF", "a web page or XML": r"(?i)<(!doctype|html|table|\?xml)", "JSON": r'[\[{]\s*[{"]'}
_SAMPLE, _ONE_COLUMN = 100_000, "\x1f"


def read_text(content: bytes, file: Path, options: Options) -> Grid:
    source = repr(file.name)
    encoding = options.encoding or _encoding(content, source, options.like.get("encoding", "utf-8"))
    try:
        text = content.decode(encoding).lstrip("\ufeff").removesuffix("\x1a").replace("\0", "")
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise DataError(f"Line {line} of {source} isn't {encoding} text. Try {flag('encoding', 'cp1252')}.") from None
    for kind in (kind for kind, start in _OTHER_KINDS.items() if re.match(start, text)):
        raise DataError(f"{source} looks like {kind}. Save the table as CSV, xlsx or Parquet.")
    if stated := re.match(r'(?i)"?sep=([ -~\t])"?[,;\t]*(?=[\r\n])', text):
        text = text[stated.end() :]
    sep = options.sep or (stated[1] if stated else _separator(text[:_SAMPLE], file, options.like.get("sep", "")))
    guessed = {} if options.encoding or encoding.lower() in _UNICODE else {"encoding": encoding}
    return Grid(source, *_parsed(text, sep, source), {"sep": sep, **guessed})


def _encoding(content: bytes, source: str, earlier: str) -> str:
    sample = content[:_SAMPLE]
    if b"\0" not in sample:  # Numbers and repeated labels would mislead the detector.
        first = 0 if content.isascii() else int(np.argmax(np.frombuffer(content, np.uint8) > 127))
        lines = content[max(first - 100, 0) : first + _SAMPLE].splitlines()
        whole = b" ".join(lines[:-1] if first + _SAMPLE < len(content) else lines)
        sample = b" ".join(dict.fromkeys(re.split(rb'[\s,;".]', re.sub(rb"[-\d\1-\10\16-\37]", b"", whole))))
    legacy = ("cp1252",) if _POUNDS.search(content[:_SAMPLE]) else _LEGACY
    encoding = chardet.detect(sample, include_encodings=_UNICODE + legacy)["encoding"]
    if encoding is None:
        raise DataError(f"{source} isn't text, or is damaged. Check that its name ends as it should, as in .gz.")
    encoding = "utf-8" if encoding == "ascii" else encoding  # The sample may not reach the first accent.
    return encoding if encoding.lower() in _UNICODE or "utf" in earlier.lower() else earlier


def _separator(text: str, file: Path, earlier: str) -> str:
    # The library is asked only for the separator, so quoted text, padding and rare punctuation are taken out.
    lines = re.sub(r'"[^"]*"|[^\w\s,;|.:/-]', "x", text).splitlines()[:100]
    lines = [re.sub(r" *([,;|\t ]) *", r"\1", line.strip(" ")) for line in lines if line.strip()] or [""]
    spaces = file.suffix.lower() not in (".csv", ".tsv") and (" " in lines[0] or text.startswith('"'))
    # A separator stands in many lines and beside words, as the decimal commas of a lone column don't.
    worded = "".join(line for at, line in enumerate(lines) if not at or re.search(r"[^\W\deE]", line))
    counts = {sep: sum(sep in line for line in lines) for sep in f"{earlier}\t;|,{' ' * spaces}"}
    likely = [sep for sep, count in counts.items() if 3 * count > len(lines) and (sep in worded or sep == " ")]
    likely = [sep for sep in "\t;" if counts[sep] == len(lines)] or likely or [_ONE_COLUMN]
    if len(likely) == 1:
        return likely[0]
    from clevercsv.detect import Detector  # It is slow to import.

    dialect = Detector().detect("\n".join(lines), likely)
    if dialect is None:
        raise DataError(f"The separator of {file.name!r} isn't clear. Name it, as in {flag('sep', ';')}.")
    return dialect.delimiter or _ONE_COLUMN


def _parsed(text: str, sep: str, source: str) -> tuple[pd.DataFrame, pd.Series]:
    """The cells, and each row's number of fields. Arrow sets aside rows of an unusual width, such as titles."""
    if sep == " ":
        text = re.sub(r'(?m)("[^"]*")|^ +| +(?= |\r|$)', r"\1", text)
    elif '"' in text and f'{sep} "' in text:  # Arrow sees a quote only at the very start of a field.
        text = re.sub(rf'("[^"]*")|(?<={re.escape(sep)}) +', r"\1", text)
    data, odd = (text if text.endswith(("\n", "\r")) else text + "\n").encode(), {}

    def set_aside(row: pa.csv.InvalidRow) -> str:
        odd[row.number] = next(csv.reader([row.text[:_SAMPLE]], delimiter=sep))
        return "skip"

    sample = csv.reader(io.StringIO(text[:_SAMPLE], newline=""), delimiter=sep)
    names = [str(at) for at in range(mode([len(row) for row in sample if row] or [1]))]
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(data),
            pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 23),  # Threads lose row numbers.
            pa.csv.ParseOptions(
                delimiter=sep, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        _first_lines(text, sep, source)  # The usual cause is an open quote.
        raise DataError(f"{source} has a row of over 8 MB. Check that it is a table.") from None
    cells = table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(range(len(names)), axis=1)
    widths = pd.Series(len(names), pd.RangeIndex(1, len(cells) + len(odd) + 1))
    cells.index = widths.index.difference(list(odd))
    if odd:
        padded = dict(enumerate(zip_longest(*odd.values(), fillvalue="")))
        cells = pd.concat([cells, pd.DataFrame(padded, list(odd), dtype=TEXT)]).sort_index().fillna("")
        widths[list(odd)] = list(map(len, odd.values()))
    if b'"' in data and len(cells) < max(data.count(b"\n"), data.count(b"\r")):
        cells.index = widths.index = _first_lines(text, sep, source)
    return cells, widths


def _first_lines(text: str, sep: str, source: str) -> list[int]:
    """The line on which each row starts, where cells span lines. A stray quote would swallow the lines after it."""
    reader, starts = csv.reader(io.StringIO(text, newline=""), delimiter=sep, strict=True), [1]
    try:
        starts.extend(reader.line_num + 1 for _ in reader)
    except csv.Error:
        raise DataError(f"Line {starts[-1]} of {source} opens a quote (\") that isn't closed. Close it.") from None
    return starts[:-1]


def read_workbook(content: bytes, file: Path, options: Options) -> Grid:
    source, visible = repr(file.name), (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist() if content.startswith(b"PK") else []
        if sum(member.file_size for member in members) > MOST_UNPACKED_BYTES:
            raise DataError(f"{source} unpacks to over {MOST_UNPACKED_BYTES / 1e6:.0f} MB. Save the sheet as CSV.")
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        shown = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == visible]
        if options.sheet is not None:
            return _sheet(book, options.choose([*dict.fromkeys(shown + book.sheet_names)], [], "sheet", source), file)
        sheets = {name: _sheet(book, name, file) for name in shown}
    except calamine.PasswordError:
        raise DataError(f"{source} is protected by a password. Save a copy without one.") from None
    except (calamine.CalamineError, zipfile.BadZipFile, NotImplementedError, OSError, UnicodeError) as error:
        raise DataError(
            f"{source} can't be read as a workbook ({tidy(str(error))}). Save it again, or as CSV."
        ) from None
    ranks = {name: _rank(grid, options) for name, grid in sheets.items()}
    best = [name for name, rank in ranks.items() if rank == max(ranks.values()) and any(rank)]
    return sheets[options.choose(shown, best or shown[:1], "sheet", source)]


def _sheet(book: calamine.CalamineWorkbook, name: str, file: Path) -> Grid:
    merges = file.suffix.lower() != ".ods"  # The library doesn't report them for that format.
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    rows: list[list[Any]] = sheet.to_python(preserve_errors=True)
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges if merges else []:
        if first >= top and 0 <= column - left < sheet.width:  # A cell merged down several rows belongs to each.
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    columns, lines = dict(enumerate(zip(*rows, strict=True))), top + 1 + np.arange(len(rows))
    texts = {at: list(map(_text, column)) for at, column in columns.items()}
    stored = {
        at: {x for x, cell in zip(texts[at], columns[at], strict=True) if type(cell) in (int, float)} for at in texts
    }
    source = f"sheet {name!r} of {file.name!r}" if len(book.sheet_names) > 1 else repr(file.name)
    return Grid(source, pd.DataFrame(texts, lines, dtype=TEXT), pd.Series(len(columns), lines), {"sheet": name}, stored)


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, dt.timedelta):
        seconds = round(abs(cell.total_seconds()))
        return f"{'-' * (cell.days < 0)}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return cell.value if isinstance(cell, calamine.CellError) else str(cell)


def _rank(grid: Grid, options: Options) -> tuple[int, bool, bool]:
    """How like the data a sheet is: the needed names in one row, whether it is a table, and whether it is used."""
    rows = [] if options.columns is None else grid.rows(slice(30)).values()
    needed = max((sum(bool(find(name, row)) for name in options.wanted(row)) for row in rows), default=0)
    filled = (grid.cells != "").to_numpy(bool).sum(axis=1)
    return needed, (filled > 1).sum() > 1 or sum(map(len, grid.stored.values())) > 1, filled.any()
