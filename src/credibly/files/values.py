"""Giving each column of a grid its type: truth values, numbers, dates or labels."""

import re
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa

from credibly.errors import DataWarning, warn
from credibly.files.cells import DASHES, ERRORS, MISSING, TEXT, Row, Values, among, matching, tidy
from credibly.files.dates import read_dates
from credibly.files.grid import Column, Grid
from credibly.files.labels import read_labels
from credibly.files.numbers import decimal_marks, read_numbers
from credibly.files.options import Options, ReadOptions, flag
from credibly.files.plain import read_plain

# As spreadsheets write them in English, German, French and Spanish.
_TRUE, _FALSE = ("true", "wahr", "vrai", "verdadero"), ("false", "falsch", "faux", "falso")


def to_table(names: Row, body: Grid, options: Options) -> tuple[pd.DataFrame, ReadOptions]:
    """The table, and the options that were detected in reading it."""
    # R and pandas give row names no heading.
    may_have_row_names = not names[0] and "sep" in body.found and options.columns is None
    names = [name or _default_name(position, body) for position, name in enumerate(names)]
    chosen = options.select(names, body.source)
    marks = cache(lambda: decimal_marks(body))
    columns = {name: _values(name, position, body, options, marks) for name, position in chosen.items()}
    index = pd.RangeIndex(len(body.cells))
    if may_have_row_names and names[0] and not options.is_text("column_1") and body.cells[0].is_unique:
        row_names = pd.Index(columns.pop("column_1"))
        if not (row_names.equals(index) or row_names.equals(index + 1)):
            index = row_names
    found = body.found | {key: min(seen) for key, seen in body.seen.items() if len(seen) == 1}
    if encoding := found.pop("encoding", None):
        _announce_encoding(encoding, chosen, body)
    return pd.DataFrame(columns, index, copy=False), found | {"percentages": body.percentages}


def _default_name(position: int, body: Grid) -> str:
    """The name for a column with no heading. An empty column gets none, and so isn't read."""
    return f"column_{position + 1}" if matching(body.cells[position], r"(?s).*\S.*").any() else ""


def _announce_encoding(encoding: str, chosen: dict[str, int], body: Grid) -> None:
    """An encoding other than Unicode can only be guessed, so show a word that depends on it."""
    examples = [name for name in chosen if not name.isascii()]
    for position in chosen.values():
        examples += body.cells[position][~matching(body.cells[position], "[[:ascii:]]*")].iloc[:1].tolist()
    if examples:
        advice = f"If that looks wrong, name the encoding, as in {flag('encoding', 'cp1252')}."
        warn(f"{body.source} was read as {encoding}, which gives {examples[0][:60]!r}. {advice}", DataWarning)


def _values(name: str, position: int, body: Grid, options: Options, marks: Callable[[], set[str]]) -> Values:
    cells, codes = body.cells[position], options.codes(name)
    may_be_plain = not (codes or body.stored.get(position) or options.is_text(name))
    if may_be_plain and (values := read_plain(cells, body, options.decimal)) is not None:
        return values
    rows, distinct = pd.factorize(cells)
    column, text = Column(name, body, position, rows), _tidied(pd.Series(distinct), codes)
    if options.is_text(name):  # Declared as categories, so that a model takes labels such as 1.10 as they are.
        return pd.Categorical(pa.array(text).to_pandas()).take(rows)
    lower = text.str.lower()
    known, says_none = text.mask(among(lower, MISSING)), among(lower, ["none", "nil"])
    if not known.count() and not says_none.any():
        return np.full(len(rows), np.nan)
    if known.count() and (values := _converted(known, column, options, marks)) is not None:
        column.announce_missing(says_none | among(lower, ERRORS | DASHES), "Correct it if it stands for a value.")
        return values.take(rows)
    return pa.array(read_labels(text, column, options)).take(rows).to_pandas().array


def _converted(text: pd.Series, column: Column, options: Options, marks: Callable[[], set[str]]) -> Values | None:
    """Truth values, dates or numbers, or None if the cells are labels."""
    present, lower = text.notna().to_numpy(), text.str.lower()
    if np.array_equal(among(lower, _TRUE + _FALSE), present):
        return among(lower, _TRUE) if present.all() else pd.arrays.BooleanArray(among(lower, _TRUE), ~present)
    stored = column.grid.stored.get(column.position)
    values = None
    if not stored or among(text[present], stored).all():  # Numbers typed as text may have another decimal mark.
        values = read_plain(text, column.grid, "." if stored else options.decimal)
    if values is None:
        values = read_dates(text, column, options)
    if values is None:
        values = read_numbers(text, column, options, marks)
    return values


def _tidied(text: pd.Series, codes: list[str]) -> pd.Series:
    """The cells without padding, and with empty ones and the user's missing codes as null."""
    if (untidy := ~matching(text, r"([!-~]+( [!-~]+)*)?")).any():
        text = text.mask(untidy, text[untidy].map(tidy).astype(TEXT))
    return text.mask(among(text, ["", *(spelling for code in codes for spelling in _spellings(code))]))


def _spellings(code: str) -> list[str]:
    """The spellings of a missing code: -999 also stands for -999.0 and -999,00, but not -999.000 (thousands)."""
    if not re.fullmatch(r"-?\d+(\.\d+)?", code):
        return [code]
    whole, _, decimals = code.partition(".")
    endings = [decimals.rstrip("0").ljust(size, "0") for size in (0, 1, 2, 4, 5, 6)]
    return [code, *(f"{whole}{mark}{ending}" if ending else whole for mark in ".," for ending in endings)]
