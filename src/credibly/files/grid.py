"""A file's cells as text, with their places in the file for messages."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from credibly.errors import DataError, DataWarning, warn
from credibly.files.cells import Row, among, filled, tidy
from credibly.files.options import flag


@dataclass(frozen=True)
class Grid:
    """A text file or a sheet. The cells are indexed by their line or row, from 1."""

    source: str
    cells: pd.DataFrame
    widths: pd.Series  # how many fields each row was written with
    found: dict[str, str]  # the options that were detected
    stored: dict[int, set[str]] = field(default_factory=dict)  # by column, the cells that a sheet holds as numbers
    is_quoted: bool = False  # whether the text starts with a quote
    percentages: dict[str, float] = field(default_factory=dict)  # the largest share in each column with % signs
    # The decimal marks and the orders of dates that its columns have shown.
    seen: dict[str, set[str]] = field(default_factory=lambda: {"decimal": set(), "dates": set()})

    def place(self, line: int) -> str:
        return f"{'line' if 'sep' in self.found else 'row'} {line}"

    def shown(self, line: int) -> str:
        return f"{self.place(line)} ({', '.join(filled(self.row(line)))[:50]!r})"

    def row(self, line: int) -> Row:
        return [tidy(cell) for cell in self.cells.loc[line]]

    def rows(self, part: slice) -> dict[int, Row]:
        cells = self.cells.iloc[part]
        return dict(zip(cells.index, ([*map(tidy, row)] for row in cells.to_numpy()), strict=True))

    def lines_like(self, row: Row) -> pd.Index:
        """The lines with these cells. Each column is searched only in the rows that have matched so far."""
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
        more = f" and {len(lines) - 1} more" if len(lines) > 1 else ""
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
