"""Writing a table as CSV whose text no spreadsheet runs as a formula."""

import os
import re
from pathlib import Path
from typing import TextIO

import pandas as pd

from credibly.errors import FileError

_FORMULA = re.compile(r"\s*[-=+@]|[\t\r]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def write_csv(table: pd.DataFrame, file: str | os.PathLike[str] | TextIO) -> None:
    """Write to a path or an open text file. Text such as =1+1 gets an apostrophe in front, and numbers don't.

    The index is written if it has a name or holds labels.
    """
    if any(table.index.names) or not pd.api.types.is_integer_dtype(table.index):
        table = table.reset_index(allow_duplicates=True)
    columns = {at: _inert_column(column.reset_index(drop=True)) for at, (_, column) in enumerate(table.items())}
    header = [_inert(str(name)) for name in table.columns]
    # With both characters as the line end, a cell that holds either one is quoted.
    text = pd.DataFrame(columns).to_csv(index=False, header=header, lineterminator="\r\n")
    if not isinstance(file, str | os.PathLike):
        file.write(text.replace("\r\n", "\n"))
        return
    try:
        # Excel shows accents rightly only after a byte-order mark.
        Path(file).write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))
    except OSError as error:
        raise FileError(f"{os.fspath(file)!r} can't be written: {error.strerror}.") from None


def _inert_column(column: pd.Series) -> pd.Series:
    return column if column.dtype.kind in "fiubmM" else column.astype(object).map(_inert)


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
