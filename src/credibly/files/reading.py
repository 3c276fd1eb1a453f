"""Opening a data file and passing it to the reader of its kind."""

import os
from collections.abc import Callable, Collection
from pathlib import Path

import pandas as pd

from credibly.errors import ArgumentError, DataError
from credibly.files.options import Options

_WORKBOOK, _PARQUET, _TEXT = "a workbook", "a Parquet file", "text"
_KIND_BY_SUFFIX = dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _WORKBOOK)
_KIND_BY_SUFFIX |= dict.fromkeys((".parquet", ".parq", ".pq"), _PARQUET)
_SAVE = "Save the table as CSV, xlsx or Parquet."
_SIGNATURES = {
    b"PK\x03\x04": (_WORKBOOK, "Rename it to end in .xlsx or, if it is a zip archive, unpack it."),
    b"\xd0\xcf\x11\xe0": (_WORKBOOK, "Rename it to end in .xls."),
    b"PAR1\x15": (_PARQUET, "Rename it to end in .parquet."),
    b"\x1f\x8b": ("a compressed file", "Unpack it first."),
    b"%PDF": ("a PDF", _SAVE),
    **dict.fromkeys((b"<!DOCTYPE", b"<!doctype", b"<html", b"<table", b"<?xml"), ("a web page or XML", _SAVE)),
    **dict.fromkeys((b'{"', b"[{", b"{\n", b"[\n", b"{\r", b"[\r"), ("JSON", _SAVE)),
}


def read_data(
    path: str | os.PathLike[str],
    *,
    columns: Callable[[str], bool] | Collection[str] | None = None,
    optional: Collection[str] = (),
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    dates: str | None = None,
    missing: Collection[str] = (),
    text: Collection[str] = (),
    case: str | None = None,
    totals: str | None = None,
) -> pd.DataFrame:
    """The table in a CSV, TSV, text, Excel or Parquet file. What is ambiguous raises a DataError that names the fix.

    columns: the names needed, or a test of a name. Only these are converted, so only these can be ambiguous.
    optional: more names, to read if the file has them.
    sep, decimal, encoding: the field separator, the decimal mark and the text encoding.
    sheet: a sheet's name, or its position from 1.
    header_row: the line or row of the column names, from 1.
    dates: the order in dates such as 01/02/2024: "dmy", "mdy" or "ymd".
    missing: more spellings of a missing value, such as "-999".
    text: columns whose cells are labels as written, in which "NA" is a label and "1.10" isn't a number.
    case: "merge" or "keep" labels that differ only in letter case.
    totals: "drop" or "keep" rows that look like totals.
    """
    options = Options(columns, optional, sep, decimal, encoding, sheet, header_row, dates, missing, text, case, totals)
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"`path` must be the name of a file, not {type(path).__name__}.")
    file = Path(os.path.expanduser(path))
    content = _content(file)
    kind = _kind(file, content)
    if sheet is not None and kind != _WORKBOOK:
        raise DataError(f"{file.name!r} is {kind}, which has no sheets. Leave out --sheet (sheet=).")

    # Each reader's libraries load only when a file needs them.
    if kind == _PARQUET:
        from credibly.files.parquet import read_parquet

        return read_parquet(content, file, options)
    from credibly.files.table import to_table

    if kind == _WORKBOOK:
        from credibly.files.workbook import read_workbook

        return to_table(read_workbook(content, file, options), options)
    from credibly.files.delimited import read_delimited

    return to_table(read_delimited(content, file, options), options)


def _content(file: Path) -> bytes:
    if file.is_dir():
        raise DataError(f"{str(file)!r} is a folder. Name the data file in it.")
    try:
        content = file.read_bytes()
    except FileNotFoundError:
        raise DataError(f"There is no file {str(file)!r}. Check its name and folder.") from None
    except OSError as error:
        raise DataError(f"{str(file)!r} can't be opened: {error.strerror}. Close it if it is open elsewhere.") from None
    if not content:
        raise DataError(f"{file.name!r} is empty. Save or export it again.")
    return content


def _kind(file: Path, content: bytes) -> str:
    """The kind that the file's name states, if its first bytes don't contradict it."""
    named = _KIND_BY_SUFFIX.get(file.suffix.lower(), _TEXT)
    found, advice = next(
        (meaning for signature, meaning in _SIGNATURES.items() if content.startswith(signature)), (None, "")
    )
    if found not in (None, named):
        raise DataError(f"{file.name!r} looks like {found}, though its name says {named}. {advice}")
    if found is None and named == _WORKBOOK:
        raise DataError(f"{file.name!r} isn't a workbook, or is damaged. If it is text, rename it to end in .csv.")
    return named
