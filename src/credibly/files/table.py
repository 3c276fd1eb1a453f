"""Turning a grid of text into a table: its header, its rows of data and a type for each column that is needed."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from credibly.errors import DataError, DataWarning, suggestion, warn
from credibly.files.dates import written_dates
from credibly.files.grid import Cells, Grid, among, filled
from credibly.files.header import find_header
from credibly.files.labels import blanked, labels
from credibly.files.numbers import decimal_marks, plain_numbers, written_numbers
from credibly.files.options import Options, flag
from credibly.files.rows import data_rows
from credibly.files.selection import positions_of, select
from credibly.files.spelling import DASHES, FORMULA_ERRORS, MISSING, NOTHING, tidy_all

# As spreadsheets write them in English, German, French and Spanish.
_TRUE, _FALSE = ("true", "wahr", "vrai", "verdadero"), ("false", "falsch", "faux", "falso")


def to_table(grid: Grid, options: Options) -> pd.DataFrame:
    grid = grid.without_empty_rows()
    header, names = find_header(grid, options)
    body = data_rows(grid, header, options.totals)
    if not len(body):
        raise DataError(f"{grid.source} has only totals, and no rows of data.")
    names = [name or f"column_{at + 1}" * bool(filled(body.columns[at]).any()) for at, name in enumerate(names)]
    for name in options.text:
        if not positions_of(name, names):
            raise DataError(f"{grid.source} has no column {name!r} to read as text. {suggestion(name, names)}")
    as_text = {position for name in options.text for position in positions_of(name, names)}
    marks_in_file = cache(lambda: decimal_marks(body))
    columns = {}
    for name, position in select(names, options, grid.source).items():
        cells = Cells(name, body.columns[position], body, position)
        columns[name] = _as_text(cells, options) if position in as_text else _typed(cells, options, marks_in_file)
    table = pd.DataFrame(columns, index=pd.RangeIndex(len(body)), copy=False)
    if grid.guessed_encoding:
        _warn_of_guess(table, grid)
    return table


def _tidied(cells: Cells, options: Options) -> Cells:
    """Without padding, and with empty cells and the user's own words for "missing" as null."""
    text = tidy_all(cells.text)
    absent = among(text, ["", *options.missing])
    if codes := [code.removesuffix(".0") for code in options.missing]:  # -999 also stands for -999.00.
        absent |= among(pc.replace_substring_regex(text, r"^(-?\d+)[.,]0{1,2}$", r"\1"), codes)
    return blanked(replace(cells, text=text), absent)


def _as_text(cells: Cells, options: Options) -> pd.Categorical:
    """Declared as categories, so that a model takes labels such as 1.10 as they are."""
    return pd.Categorical(_tidied(cells, options).text.to_pandas())


def _typed(cells: Cells, options: Options, marks_in_file: Callable[[], set[str]]) -> Any:
    if not options.missing and (numbers := plain_numbers(cells, options.decimal)) is not None:
        return numbers
    cells = _tidied(cells, options)
    lower = pc.utf8_lower(cells.text)
    known = blanked(cells, among(lower, MISSING))
    if not known.present.any() and not among(lower, NOTHING).any():
        return np.full(len(cells.grid), np.nan)
    values = _values(known, lower, options, marks_in_file) if known.present.any() else None
    if values is None:
        return labels(cells, options.case).to_pandas().array
    if (telling := among(lower, FORMULA_ERRORS | NOTHING | DASHES)).any():
        warn(
            f"{cells.first(telling)}, read as missing ({telling.sum():,} in all). Correct it if it stands for a value.",
            DataWarning,
        )
    return values


def _values(cells: Cells, lower: Any, options: Options, marks_in_file: Callable[[], set[str]]) -> Any:
    """The truth values, numbers or dates in a column, or None for labels."""
    present = cells.present
    if (among(lower, _TRUE + _FALSE) == present).all():
        truths = among(lower, _TRUE)
        return truths if present.all() else pd.arrays.BooleanArray(truths, ~present)
    values = plain_numbers(cells, options.decimal)
    values = written_dates(cells, options.dates) if values is None else values
    return written_numbers(cells, options.decimal, marks_in_file) if values is None else values


def _warn_of_guess(table: pd.DataFrame, grid: Grid) -> None:
    """An encoding other than Unicode can only be guessed, so show a word that depends on it."""
    texts = [table.columns, *(column.dropna().unique() for _, column in table.items() if column.dtype.kind == "O")]
    if example := next((text for each in texts for text in each if not text.isascii()), None):
        warn(
            f"{grid.source} was read as {grid.guessed_encoding}, which gives {example[:60]!r}. "
            f"If that looks wrong, name the encoding, as in {flag('encoding', 'cp1252')}.",
            DataWarning,
        )
