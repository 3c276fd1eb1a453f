"""Giving each column of a grid its type: truth values, numbers, dates or labels."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from credibly.errors import DataError, DataWarning, warn
from credibly.files.cells import ABSENT, DASHES, ERRORS, MISSING, TEXT, Column, Grid, Values, among, matching, tidy
from credibly.files.dates import read_dates
from credibly.files.numbers import decimal_marks, plain_numbers, read_numbers
from credibly.files.options import Options, flag

# As spreadsheets write them in English, German, French and Spanish.
_TRUE, _FALSE = ("true", "wahr", "vrai", "verdadero"), ("false", "falsch", "faux", "falso")


def to_table(names: list[str], body: Grid, options: Options) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The table, and the options that were detected in reading it."""
    first, index = body.cells[0], pd.RangeIndex(len(body.cells))
    has_row_names = not names[0] and "sep" in body.found and options.columns is None and not options.is_text("column_1")
    names = [
        x or f"column_{at + 1}" * bool(matching(body.cells[at], r"(?s).*\S.*").any()) for at, x in enumerate(names)
    ]
    marks = cache(lambda: decimal_marks(body))
    chosen = options.select(names, body.source)
    columns = {name: _values(name, at, body, options, marks) for name, at in chosen.items()}
    if has_row_names and names[0] and first.is_unique:  # R and pandas give them no heading.
        labels = pd.Index(columns.pop("column_1"))
        index = index if labels.equals(index) or labels.equals(index + 1) else labels
    table = pd.DataFrame(columns, index, copy=False)
    found = body.found | {key: min(seen) for key, seen in body.seen.items() if len(seen) == 1}
    if encoding := found.pop("encoding", None):  # It can only be guessed, so show a word that depends on it.
        texts = [chosen, *(body.cells[at][~matching(body.cells[at], "[[:ascii:]]*")] for at in chosen.values())]
        if example := next((text for each in texts for text in each if not text.isascii()), None):
            advice = f"If that looks wrong, name the encoding, as in {flag('encoding', 'cp1252')}."
            warn(f"{body.source} was read as {encoding}, which gives {example[:60]!r}. {advice}", DataWarning)
    return table, found


def _values(name: str, position: int, body: Grid, options: Options, marks: Callable[[], set[str]]) -> Values:
    cells, codes, stored = body.cells[position], options.codes(name), body.stored.get(position)
    is_plain = not (codes or stored or options.is_text(name))
    if is_plain and (values := plain_numbers(cells, body, options.decimal)) is not None:
        return values
    rows, distinct = pd.factorize(cells)
    column, text = Column(name, body, position, rows), _tidied(pd.Series(distinct), codes)
    if options.is_text(name):  # Declared as categories, so that a model takes labels such as 1.10 as they are.
        return pd.Categorical(pa.array(text).to_pandas()).take(rows)
    lower = text.str.lower()
    known, nothing = text.mask(among(lower, MISSING)), among(lower, ["none", "nil"])
    if (present := known.notna().to_numpy()).any():
        if np.array_equal(among(lower, _TRUE + _FALSE), present):
            values = among(lower, _TRUE) if present.all() else pd.arrays.BooleanArray(among(lower, _TRUE), ~present)
        elif not stored or among(known[present], stored).all():
            values = plain_numbers(known, body, "." if stored else options.decimal)
        else:
            values = None
        values = read_dates(known, column, options) if values is None else values
        values = read_numbers(known, column, options, marks) if values is None else values
        if values is not None:
            column.announce_missing(nothing | among(lower, ERRORS | DASHES), "Correct it if it stands for a value.")
            return values.take(rows)
    elif not nothing.any():
        return np.full(len(rows), np.nan)
    # A dash beside a plus is a sign, and Na and Nan are sodium and a name.
    absent = among(lower, ABSENT - DASHES if among(text, "+").any() else ABSENT) & ~among(text, ["Na", "Nan", "Nat"])
    column.announce_missing(absent, f"If it is a label, give {flag('text', name)}.")
    return pa.array(_in_one_case(text.mask(absent), column, options.case)).take(rows).to_pandas().array


def _tidied(text: pd.Series, codes: list[str]) -> pd.Series:
    """Without padding, and with empty cells and the user's codes as null. The code -999 also stands for -999,00."""
    if (untidy := ~matching(text, r"([!-~]+( [!-~]+)*)?")).any():
        text = text.mask(untidy, text[untidy].map(tidy).astype(TEXT))
    numbers = [code.partition(".") for code in codes if re.fullmatch(r"-?\d+(\.\d+)?", code)]
    # With three decimals, the mark may be one of thousands.
    spelt = [
        f"{whole}{mark}{digits.rstrip('0').ljust(size, '0')}"
        for whole, _, digits in numbers
        for mark in ".,"
        for size in (0, 1, 2, 4, 5, 6)
    ]
    return text.mask(among(text, ["", *codes, *(each.rstrip(".,") for each in spelt)]))


def _in_one_case(text: pd.Series, column: Column, case: str | None) -> pd.Series:
    """Labels that differ only in letter case or a final full stop, in their commonest spelling."""
    folded = text.str.lower().str.rstrip(".")
    if case == "keep" or folded.nunique() == folded.count():
        return text
    counts = pd.Series(np.bincount(column.codes)).groupby(text).transform("sum")
    commonest_first = text.loc[counts.sort_values(ascending=False, kind="stable").index]
    merged = commonest_first.groupby(folded).transform("first").sort_index()
    differing = (merged != text).to_numpy(bool, na_value=False)
    if case == "merge" or not differing.any():
        return merged
    # Case means nothing in an ordinary word, but it does in a genotype (Aa), a unit (mM) or an identifier.
    is_words = matching(text, r"((\p{Lu}+|\pL\p{Ll}*)([ ,'.-]+|$))+")
    is_long = np.array([len(set(x)) > 2 or x in ("no", "ok") for x in folded.fillna("")])
    if (doubtful := differing & among(folded, folded[~(is_words & is_long)].dropna())).any():
        if 2 * len(text) > len(column.codes) > 20:
            return text  # Identifiers and free text have no levels to merge.
        advice = f"Give {flag('case', 'merge')} if they are the same, or {flag('case', 'keep')} if they differ."
        raise DataError(f"{column.first(doubtful)}, and {merged[doubtful].iloc[0]!r} elsewhere. {advice}")
    advice = f"If they differ, give {flag('case', 'keep')}."
    warn(f"{column.first(differing)}, read as {merged[differing].iloc[0]!r}. {advice}", DataWarning)
    return merged
