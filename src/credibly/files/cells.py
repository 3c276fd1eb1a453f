"""Cells as text, before their columns have types."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credibly.errors import DataError, DataWarning, warn
from credibly.files.options import flag

Row = list[str]
Values: TypeAlias = np.ndarray | pd.api.extensions.ExtensionArray
TEXT, SAMPLE = pd.ArrowDtype(pa.string()), 1000
# All in lower case. ABSENT is missing in any column, and MISSING among numbers and dates.
ERRORS = {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!", "#error!"}
DASHES = {"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"}
ABSENT = {"na", "n/a", "n.a.", "n.a", "<na>", "#n/a", "#na", "#nv", "nan", "nat", "null", "(null)", "\\n", "missing"}
ABSENT |= {"(blank)", ".", "..", "...", "?"} | ERRORS | DASHES
MISSING = ABSENT | {"", "none", "nil", "unknown", "not available", "no data", "n/d", "n.d."}

is_value = re.compile(r"(?i)[-+(\u2212$€£¥ .,]*\d[-+\d\s.,:/'%$€£)eTZ]*([ap]m)?|true|false|-?inf").fullmatch
_PLAIN = dict.fromkeys(map(ord, "\ufeff\u200b\u00ad\u200e\u200f\u202a\u202c\u202d"))  # Invisible, and full-width:
_PLAIN |= {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code).isalnum() or code == 0xFF0E}


@dataclass(frozen=True)
class Grid:
    """A text file or a sheet. The cells are indexed by their line or row, from 1."""

    source: str
    cells: pd.DataFrame
    widths: pd.Series  # how many fields each row was written with
    found: dict[str, str]  # the options that were detected
    stored: dict[int, set[str]] = field(default_factory=dict)  # by column, the cells that a sheet holds as numbers
    seen: dict[str, set[str]] = field(default_factory=lambda: {"decimal": set(), "dates": set()})  # in its columns

    def place(self, line: int) -> str:
        return f"{'line' if 'sep' in self.found else 'row'} {line}"

    def shown(self, line: int) -> str:
        return f"{self.place(line)} ({', '.join(filled(self.cells.loc[line].tolist()))[:50]!r})"

    def rows(self, part: slice) -> dict[int, Row]:
        cells = self.cells.iloc[part]
        return dict(zip(cells.index, ([*map(tidy, row)] for row in cells.to_numpy()), strict=True))

    def lines_like(self, row: Iterable[str]) -> pd.Index:
        rows = np.arange(len(self.cells))
        for position, cell in enumerate(row):
            if len(rows):
                column = self.cells[position] if len(rows) == len(self.cells) else self.cells[position].iloc[rows]
                rows = rows[among(column.str.strip(" \t\xa0\ufeff"), [cell])]
        return self.cells.index[rows]

    def without(self, lines: Collection[int]) -> Self:
        if not len(lines):
            return self
        kept = np.delete(np.arange(len(self.cells)), self.cells.index.searchsorted(list(lines)))
        unbroken = len(kept) and kept[-1] - kept[0] == len(kept) - 1  # A slice copies nothing.
        part = slice(kept[0], kept[-1] + 1) if unbroken else kept
        return replace(self, cells=self.cells.iloc[part], widths=self.widths.iloc[part])

    def leave_out(self, lines: Collection[int], what: str, advice: str = "") -> Self:
        if not len(lines):
            return self
        more = f" and {len(lines) - 1} more" * (len(lines) > 1)
        warn(f"Left out {self.shown(min(lines))}{more} of {self.source} as {what}.{advice}", DataWarning)
        return self.without(lines)


@dataclass(frozen=True)
class Column:
    """One column of a grid, whose distinct cells are each converted once. `codes` gives each row's distinct cell."""

    name: str
    grid: Grid
    position: int
    codes: np.ndarray

    def first(self, marked: np.ndarray) -> str:
        """The first of the marked cells, as "'sales' has '1,234' in line 3 of 'sales.csv'"."""
        line = self.grid.cells.index[np.argmax(marked[self.codes])]
        cell = self.grid.cells.at[line, self.position].strip()[:60]
        return f"{self.name!r} has {cell!r} in {self.grid.place(line)} of {self.grid.source}"

    def refuse_as_not(self, marked: np.ndarray, kind: str) -> None:
        if marked.any():
            raise DataError(
                f"{self.first(marked)}, which isn't {kind}. Correct it, name it in --missing (missing=), "
                f"or give {flag('text', self.name)} if the cells are labels."
            )

    def announce_missing(self, marked: np.ndarray, advice: str) -> None:
        if marked.any():
            warn(f"{self.first(marked)}, read as missing ({marked[self.codes].sum():,} in all). {advice}", DataWarning)


def filled(row: Row) -> Row:
    return list(filter(None, row))


def value_columns(rows: Iterable[Row]) -> list[int]:
    """The columns that hold more numbers or dates than words."""
    columns = enumerate(zip(*islice(rows, 50), strict=True))
    return [at for at, cells in columns if sum(1 if is_value(x) else -is_word(x) for x in cells) > 0]


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_value(cell)


def tidy(cell: str) -> str:
    """One spelling for texts that look the same on screen."""
    return " ".join((cell if cell.isascii() else unicodedata.normalize("NFC", cell).translate(_PLAIN)).split())


def matching(text: pd.Series, pattern: str) -> np.ndarray:
    """Which cells the pattern matches from end to end."""
    return pc.match_substring_regex(pa.array(text), f"^(?:{pattern})$").fill_null(False).to_numpy(zero_copy_only=False)


def among(text: pd.Series, values: Iterable[str]) -> np.ndarray:
    return pc.is_in(pa.array(text), pa.array(list(values), pa.string())).to_numpy(zero_copy_only=False)
