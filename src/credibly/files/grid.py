"""The cells of a text file or a sheet, as text, each with the place that a message can point to."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Text = Any  # A pyarrow array of strings, whole or in chunks.


@dataclass(frozen=True)
class Grid:
    source: str
    columns: list[Text]
    lines: np.ndarray
    """Each row's line in the file or row in the sheet, from 1."""
    widths: np.ndarray
    """How many fields each row was written with."""
    sep: str | None = None
    """None for a sheet."""
    stored_as_number: np.ndarray | None = None
    """Rows by columns: the cells of a sheet whose decimal mark is in no doubt."""
    guessed_encoding: str | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self, start: int, stop: int) -> list[list[str]]:
        """The cells of a few rows, without their padding."""
        columns = [column[start:stop].to_pylist() for column in self.columns]
        return [[cell.strip() for cell in row] for row in zip(*columns, strict=True)]

    def row(self, position: int) -> list[str]:
        return self.rows(position, position + 1)[0]

    def place(self, row: int) -> str:
        return f"{'line' if self.sep else 'row'} {self.lines[row]}"

    def keeping(self, rows: slice | np.ndarray) -> Self:
        """The rows in a slice or a mask."""
        if isinstance(rows, np.ndarray) and rows.all():
            return self
        return replace(
            self,
            columns=[column[rows] if isinstance(rows, slice) else column.filter(rows) for column in self.columns],
            lines=self.lines[rows],
            widths=self.widths[rows],
            stored_as_number=None if self.stored_as_number is None else self.stored_as_number[rows],
        )

    def without_empty_rows(self) -> Self:
        empty = np.ones(len(self), dtype=bool)
        for column in self.columns:
            empty &= ~filled(column)
            if not empty.any():
                break
        return self.keeping(~empty)


@dataclass(frozen=True)
class Cells:
    """One column of a grid on its way to a type. Its missing cells are null."""

    name: str
    text: Text
    grid: Grid
    position: int

    def first(self, marked: np.ndarray) -> str:
        """The first of the marked cells, as "'sales' has '1,234' in line 3 of 'sales.csv'"."""
        row = int(np.argmax(marked))
        written = self.grid.columns[self.position][row].as_py().strip()
        return f"{self.name!r} has {written[:60]!r} in {self.grid.place(row)} of {self.grid.source}"

    @property
    def present(self) -> np.ndarray:
        return mask(pc.is_valid(self.text))


def mask(truths: Any) -> np.ndarray:
    """Arrow's truth values as NumPy's, with null as false."""
    return pc.fill_null(truths, False).to_numpy(zero_copy_only=False)


def matching(text: Text, pattern: str) -> np.ndarray:
    """Which cells the pattern matches from end to end."""
    return mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def among(text: Text, values: Any) -> np.ndarray:
    return mask(pc.is_in(text, strings(list(values))))


def filled(text: Text) -> np.ndarray:
    return mask(pc.not_equal(pc.utf8_trim_whitespace(text), ""))


def strings(values: Any) -> Text:
    return pa.array(values, pa.string())
