"""Reading numbers as people write them: 1.234,5 and $3 and 40% and (12)."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credibly.errors import DataError, DataWarning, warn
from credibly.files.grid import Cells, Grid, Text, mask, matching
from credibly.files.options import flag
from credibly.files.spelling import tidy_all

# Ł is what £ becomes when Windows-1252 is taken for its Central European twin.
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|Ł|USD|EUR|GBP|CHF|zł|Kč|kr\.?)"
_MINUS = "[-\N{MINUS SIGN}\N{EN DASH}]"
_DIGITS = r"(?:\d[\d.,' \x{2019}]*\d|\d[.,]?|[.,]\d+)(?:[eE][-+]?\d+)?"
_BEFORE, _AFTER = rf"(?:{_CURRENCY} ?)?", rf"(?: ?(?:{_CURRENCY}|%))?"
_SIGN = rf"(?:(?:{_MINUS}|\+) ?)?"
_WRITTEN = "|".join(
    (
        rf"{_SIGN}{_BEFORE}{_DIGITS}{_AFTER}",
        rf"{_BEFORE}{_SIGN}{_DIGITS}",
        rf"{_BEFORE}\({_BEFORE}{_DIGITS}{_AFTER}\){_AFTER}",
        rf"{_BEFORE}{_DIGITS}{_MINUS}{_AFTER}",
    )
)
_EITHER_WAY = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
_SAMPLE_ROWS = 1000
_LARGEST_EXACT_INTEGER = 2**53

Numbers: TypeAlias = np.ndarray | pd.api.extensions.ExtensionArray


def _with_decimal(mark: str) -> str:
    """The pattern of digits that have this decimal mark. India groups its thousands in twos."""
    other = "," if mark == "." else "."
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{other}' \x{{2019}}]\d{{3}})+" + (r"|[1-9]\d?(?:,\d\d)+,\d{3}" * (mark == "."))
    return rf"(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"


def plain_numbers(cells: Cells, decimal: str | None) -> Numbers | None:
    """The quick way, for a column that a program wrote. None where the cells need a closer look."""
    sample = cells.text[:_SAMPLE_ROWS]
    if decimal == "," or _floats(sample) is None:
        if decimal == "." or not _only_with(",", sample) or _has_point(cells.text):
            return None
        return _floats(pc.replace_substring(cells.text, ",", "."))
    if (values := _floats(cells.text)) is None:
        return None
    typed = cells.text if cells.grid.sep else cells.text.filter(~_stored(cells.grid, cells.position))
    if decimal is None and not _only_with(".", typed[:_SAMPLE_ROWS]) and _has_point(typed):
        return None
    return _typed(cells.text, values)


def written_numbers(cells: Cells, decimal: str | None, marks_in_file: Callable[[], set[str]]) -> Numbers | None:
    """The numbers in a column, or None if it holds something else."""
    present, stored = cells.present, _stored(cells.grid, cells.position)
    if not matching(cells.text.drop_null()[:_SAMPLE_ROWS], _WRITTEN).any():
        return None
    bare = matching(cells.text, _DIGITS)
    plain = (bare == present).all()
    digits = cells.text if plain else _digits(cells.text)
    written = bare if plain else matching(cells.text, _WRITTEN)
    readable = {mark: (written & matching(digits, _with_decimal(mark))) | (stored & present) for mark in ".,"}
    if (stray := present & ~readable["."] & ~readable[","]).any():
        _refuse_stray(cells, stray)
        return None
    mark = decimal or _decimal_mark(cells, digits, readable, marks_in_file)
    if (unreadable := present & ~readable[mark]).any():
        raise DataError(
            f"{cells.first(unreadable)}, which isn't a number with the decimal mark {mark!r} "
            + ("that was given. " if decimal else "of the other cells. ")
            + f"Correct it, or give {flag('text', cells.name)} if the cells are labels."
        )
    digits = pc.if_else(stored, digits, _with_point(digits, mark))
    if not plain:
        negative = matching(cells.text, rf"[^\d]*(?:{_MINUS}|\().*|.*\d{_MINUS}[^\d]*")
        digits = pc.if_else(negative, pc.binary_join_element_wise("-", digits, ""), digits)
    values = pc.cast(digits, pa.float64()).to_numpy(zero_copy_only=False)
    return np.round(values / 100, 15) if not plain and _are_percentages(cells, values) else _typed(digits, values)


def decimal_marks(grid: Grid) -> set[str]:
    """The decimal marks that the first rows of a file's columns of numbers leave in no doubt."""
    marks = set()
    for position, column in enumerate(grid.columns):
        text = tidy_all(column[:_SAMPLE_ROWS].filter(~_stored(grid, position)[:_SAMPLE_ROWS]))
        written = matching(text, _WRITTEN)
        if 2 * written.sum() > matching(text, r".*\d.*").sum():
            marks |= {mark for mark in ".," if _only_with(mark, _digits(text.filter(written)))}
    return marks


def _floats(text: Text) -> np.ndarray | None:
    try:
        return pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _has_point(text: Text) -> bool:
    return any(pc.any(pc.match_substring(part, ".")).as_py() for part in (text[:_SAMPLE_ROWS], text))


def _stored(grid: Grid, position: int) -> np.ndarray:
    return np.zeros(len(grid), dtype=bool) if grid.stored_as_number is None else grid.stored_as_number[:, position]


def _digits(text: Text) -> Text:
    return pc.struct_field(pc.extract_regex(text, f"(?P<digits>{_DIGITS})"), "digits")


def _only_with(mark: str, text: Text) -> bool:
    """Whether some cell is a number only with this decimal mark."""
    this, other = (matching(text, "[-+]?" + _with_decimal(each)) for each in (mark, "," if mark == "." else "."))
    return bool((this & ~other).any())


def _with_point(digits: Text, mark: str) -> Text:
    for group in ("," if mark == "." else ".", " ", "'", "\u2019"):
        digits = pc.replace_substring(digits, group, "")
    return pc.replace_substring(digits, ",", ".")


def _decimal_mark(
    cells: Cells, digits: Text, readable: dict[str, np.ndarray], marks_in_file: Callable[[], set[str]]
) -> str:
    """The mark that the column shows, or else the one that the rest of the file shows."""
    if (readable["."] != readable[","]).any():
        return max(".,", key=lambda mark: readable[mark].sum())
    doubtful = matching(digits, _EITHER_WAY) & ~_stored(cells.grid, cells.position)
    if not doubtful.any():
        return "."
    seen = {mark for mark in ".," if (mask(pc.match_substring(digits, mark)) & doubtful).any()}
    sep, marks = cells.grid.sep, marks_in_file()
    # Spreadsheets that write decimal commas separate with semicolons or tabs, so elsewhere 1.234 is as it seems.
    if seen == {"."} and sep not in (";", "\t", None) and marks != {","}:
        return "."
    usual = {",": ".", ";": ","}.get(sep or "")
    if len(marks) == 1 and (seen == marks or usual in (None, *marks)):
        return next(iter(marks))
    raise DataError(
        f"{cells.first(doubtful)}, whose mark may set off decimals or thousands. "
        f"Name the decimal mark: {flag('decimal', '.')} or {flag('decimal', ',')}."
    )


def _refuse_stray(cells: Cells, stray: np.ndarray) -> None:
    """Left as text, a column such as 1,5 and 2,5 and "about 3" would be blamed on its first cell."""
    others = cells.text.filter(~stray)
    if len(pc.unique(others.drop_null())) >= 3 * len(pc.unique(cells.text.filter(stray))) and _floats(others) is None:
        raise DataError(
            f"{cells.first(stray)}, which isn't a number. Correct it, name it in --missing (missing=), "
            f"or give {flag('text', cells.name)} if the cells are labels."
        )


def _are_percentages(cells: Cells, values: np.ndarray) -> bool:
    """Whether the numbers have percent signs. Units that differ between cells are refused."""
    found = pc.extract_regex(cells.text, f"(?P<unit>{_CURRENCY}|%)")
    units = pc.if_else(pc.is_valid(found), pc.struct_field(found, "unit"), "")
    counted = cells.present & (values != 0)
    distinct = pc.unique(units.filter(counted)).to_pylist()
    signs = distinct if "%" in distinct else list(filter(None, distinct))
    if len(signs) > 1:
        raise DataError(
            f"{cells.first(counted & mask(pc.equal(units, signs[1])))}, but earlier numbers have "
            f"{repr(signs[0]) if signs[0] else 'no sign'}. Put them all in one unit."
        )
    if signs == ["%"]:
        warn(f"{cells.first(counted)}. Percentages are read as shares, so 40% is 0.4.", DataWarning)
    return signs == ["%"]


def _typed(text: Text, values: np.ndarray) -> Numbers | None:
    """Floats or integers. None for identifiers, whose leading zeros or many digits a number would lose."""
    gaps = np.isnan(values)
    if not ((values == np.floor(values)) | gaps).all() or _has_point(text):
        return values
    if (mask(pc.starts_with(text, "0")) & mask(pc.greater(pc.binary_length(text), 1))).any():
        return None
    if not (np.abs(values) >= _LARGEST_EXACT_INTEGER).any():
        return values if gaps.any() else values.astype(np.int64)
    if not (matching(text, r"[-+]?\d+") | gaps).all():
        return values
    try:
        return pc.cast(text, pa.int64()).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get).array
    except pa.ArrowInvalid:
        return None
