"""Opening a data file and passing it to the reader of its kind."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from credibly.errors import ArgumentError, DataError
from credibly.files.options import Options

_DECOMPRESS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
_NOT_DATA = re.compile(r"(?i)/$|(^|/)(\.|__MACOSX|readme|licen[cs]e)|\.(pdf|docx?|html?|md|json|r|do|sps|sas7bcat)$")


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
    missing: Collection[str] | Mapping[str, Collection[str]] = (),
    text: Collection[str] = (),
    case: str | None = None,
    totals: str | None = None,
    like: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """The table in a text, Excel, Parquet, SPSS, Stata, SAS or R file. A DataError names the fix for an ambiguity.

    columns: the names needed, or a test of a name. Only these are converted, so only these can be ambiguous.
    optional: more names, to read if the file has them.
    sep, decimal, encoding: the field separator, the decimal mark and the text encoding.
    sheet: a sheet, a file in a zip archive or a data frame in an R workspace, by name or position from 1.
    header_row: the line or row of the column names, from 1.
    dates: the order in dates such as 01/02/2024: "dmy", "mdy" or "ymd".
    missing: more spellings of a missing value, such as "-999", or a dict of them by column.
    text: columns whose cells are labels as written, in which "NA" is a label and "1.10" isn't a number.
    case: "merge" or "keep" labels that differ only in letter case.
    totals: "drop" or "keep" rows that look like totals.
    like: how an earlier file was read, from its table's `attrs["read_options"]` or a fit's `source.read_options`.
    """
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"`path` must be the name of a file, not {type(path).__name__}.")
    if not isinstance(like, Mapping | None):
        raise ArgumentError(f"`like` must be a dict such as `fit.source.read_options`, not {type(like).__name__}.")
    keywords = columns, optional, sep, decimal, encoding, sheet, header_row, dates, missing, text, case, totals
    options = Options(*keywords, like or {})
    content, file = _unpacked(Path(os.path.expanduser(path)), options)
    if not content:
        raise DataError(f"{file.name!r} is empty. Save or export it again.")
    from credibly.files import grids, layout, typed, values  # Their libraries load only when a file is read.

    is_workbook = content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
    if options.sheet is not None and not is_workbook and file.suffix.lower() not in typed.R_FILES:
        raise DataError(f"{file.name!r} has no sheets. Leave out --sheet (sheet=).")
    if file.suffix.lower() in typed.READERS:
        table, found = typed.read_typed(content, file, options)
    else:
        grid = (grids.read_workbook if is_workbook else grids.read_text)(content, file, options)
        table, found = values.to_table(*layout.split(grid, options), options)
    codes = {name: options.codes(name) for name in table} | found.pop("missing", {})
    alike = len(set(map(tuple, codes.values()))) == 1 and not isinstance(missing, Mapping)
    found["missing"] = next(iter(codes.values())) if alike else {name: each for name, each in codes.items() if each}
    found["text"] = [name for name in table if options.is_text(name)]
    stated = {key: getattr(options, key) for key in ("decimal", "encoding", "header_row", "dates", "case", "totals")}
    table.attrs["read_options"] = {key: value for key, value in (*found.items(), *stated.items()) if value}
    return table


def _unpacked(file: Path, options: Options) -> tuple[bytes, Path]:
    """The file's content and name, or those of the file that is packed in it."""
    if not file.exists() or file.is_dir():
        problem = "{!r} is a folder" if file.is_dir() else "There is no file {!r}"
        raise DataError(f"{problem.format(str(file))}. Check the data file's name and folder.")
    try:
        content = file.read_bytes()
    except OSError as error:
        raise DataError(f"{str(file)!r} can't be opened: {error.strerror}. Close it if it is open elsewhere.") from None
    try:
        if file.suffix.lower() in _DECOMPRESS:
            return _DECOMPRESS[file.suffix.lower()](content), file.with_suffix("")
        if file.suffix.lower() != ".zip":
            return content, file
        archive = zipfile.ZipFile(io.BytesIO(content))
        names = [name for name in archive.namelist() if not _NOT_DATA.search(name)]
        name = names[0] if len(names) == 1 else options.choose(names, names, "file", repr(file.name))
        options.sheet = options.sheet if len(names) == 1 and options.sheet != name else None
        return archive.read(name), file / name
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise DataError(f"{file.name!r} can't be unpacked ({error}). Unpack it yourself, or fetch it again.") from None
