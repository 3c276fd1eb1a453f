"""Reading numbers as people write them: 1.234,5 and $3 and 40% and (12)."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credibly.errors import DataError, DataWarning, warn
from credibly.files.cells import SAMPLE, TEXT, Values, among, matching, tidy
from credibly.files.grid import Column, Grid
from credibly.files.options import Options, flag

_CURRENCY = r"[A-Z]{0,2}[$¢-¥฿₠-₿]|(?:USD|EUR|GBP|CHF|kr)\b\.?|zł|Kč"
_MINUS = "[-\N{MINUS SIGN}\N{EN DASH}]"
_GROUP = "' \N{RIGHT SINGLE QUOTATION MARK}"  # These set off thousands with either decimal mark.


def _pattern(mark: str) -> str:
    """The pattern of a number with this decimal mark."""
    thousands = "," if mark == "." else "."
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{thousands}{_GROUP}]\d{{3}})+"
    if mark == ".":
        whole += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # India's 12,34,567
    digits = rf"(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    sign = rf"(?:(?:{_MINUS}|\+) ?)?"
    before, after = rf"(?:(?:{_CURRENCY}) ?)?", rf"(?: ?(?:{_CURRENCY}|%))?"
    as_in_accounts = rf"{digits}{_MINUS}{after}|\({before}{digits}{after}\){after}"  # 12- and (12)
    return rf"{sign}{before}{digits}{after}|{before}(?:{sign}{digits}|{as_in_accounts})|[-+]?(?i:inf|infinity)"


def read_numbers(text: pd.Series, column: Column, options: Options, marks: Callable[[], set[str]]) -> Values | None:
    """The numbers in a column, or None if it holds something else. `marks` gives the file's decimal marks."""
    present, stored = text.notna().to_numpy(), among(text, column.grid.stored.get(column.position, ()))
    if not matching(text.iloc[:SAMPLE], f"{_pattern('.')}|{_pattern(',')}").any():
        return None
    if not options.decimal and column.grid.found.get("sep") == "," and _are_ticked_boxes(text[present], marks):
        return None
    are_grades = matching(text[present], r"\d-?").all()  # In a column of single digits, 2- is no negative number.
    if are_grades and not matching(text[present], r"\d").all():
        return None
    if not options.decimal and (numbered := numbered_parts(text)).any():
        raise DataError(
            f"{column.first(numbered)}, and the same without its last 0 elsewhere. Give {flag('text', column.name)} "
            f"if these are different labels, or {flag('decimal', '.')} if they are the same number."
        )
    fits = {mark: matching(text, _pattern(mark)) | stored for mark in ".,"}
    if (stray := present & ~fits["."] & ~fits[","]).any():
        # Left as text, 1,5 and 2,5 and "about 3" would be blamed on the first cell when a model uses them.
        are_mostly_numbers = present.sum() >= 4 * stray.sum()
        if are_mostly_numbers and not matching(text[present & ~stray], r"[-+\d.eE]+").all():
            column.refuse_as_not(stray, "a number")
        return None
    mark = options.decimal
    if not mark and (fits["."] != fits[","]).any():
        mark = "." if fits["."].sum() >= fits[","].sum() else ","
        column.grid.seen["decimal"].add(mark)
    mark = mark or _likely_mark(text.mask(stored), column, options, marks)
    whose = "that was given" if options.decimal else "of the other cells"
    column.refuse_as_not(present & ~fits[mark], f"a number with the decimal mark {mark!r} {whose}")
    text = text.mask(stored, text.str.replace(".", mark)) if stored.any() else text
    values = spelt_numbers(text, mark)
    if not _are_percentages(text, values, column):
        return narrowed(text, values, mark)
    column.grid.percentages[column.name] = float(np.abs(values[np.isfinite(values)]).max(initial=0)) / 100
    return np.round(values / 100, 15)


def numbered_parts(text: pd.Series) -> np.ndarray:
    """The cells such as 1.10 in a column that also has 1.1 and counts as sections do, with no 1.0 or 1.05."""
    sample = text.iloc[:200]
    if matching(sample, r"\d+\.[1-9]\d?").sum() < sample.count():
        return np.zeros(len(text), bool)
    tens = matching(text, r"\d+\.[1-9]0")
    shortened = text[tens].str[:-1]
    twins = shortened[shortened.isin(text)]
    return among(text, [f"{twin}0" for twin in twins.unique()])


def _are_ticked_boxes(text: pd.Series, marks: Callable[[], set[str]]) -> bool:
    """Whether cells such as 1,3 list the boxes ticked in a survey."""
    if not matching(text, ".*,.*").any() or not matching(text, r"\d\d?(,\d\d?)*").all():
        return False
    return bool(matching(text, ".*,.*,.*").any()) or "." in marks()


def spelt_numbers(text: pd.Series, mark: str) -> np.ndarray:
    """The number in each cell, without its unit, or else NaN."""
    digits = text.where(matching(text, _pattern(mark)))
    digits = digits.str.replace(f"[{',' if mark == '.' else '.'}{_GROUP}]|{_CURRENCY}|%", "", regex=True)
    negative = matching(digits, rf"(?:{_MINUS}|\().*|.*{_MINUS}")
    digits = digits.str.strip("+-\N{MINUS SIGN}\N{EN DASH}()").str.replace(",", ".")
    return np.array(pc.cast(pa.array(digits), pa.float64())) * np.where(negative, -1, 1)


def decimal_marks(grid: Grid) -> set[str]:
    """The decimal marks that the first rows of a file's columns of numbers leave in no doubt."""
    marks = set()
    for position, column in grid.cells.iloc[:SAMPLE].items():
        text = column[~among(column, grid.stored.get(position, ()))].map(tidy).astype(TEXT)
        point, comma = matching(text, _pattern(".")), matching(text, _pattern(","))
        if 2 * (point | comma).sum() > matching(text, r".*\d.*").sum():
            marks |= {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
    return marks


def _likely_mark(text: pd.Series, column: Column, options: Options, in_file: Callable[[], set[str]]) -> str:
    """For a column such as 1,234: the mark that the rest of the file shows, or an earlier file, or the separator."""
    if not (seen := {mark for mark in ".," if matching(text, rf".*\d[{mark}]\d.*").any()}):
        return "."
    sep, marks = column.grid.found.get("sep"), in_file()
    if not marks and "decimal" in options.like and options.like.get("sep") == sep:
        return options.like["decimal"]
    # Spreadsheets that write decimal commas separate with semicolons or tabs, so elsewhere 1.234 is as it seems.
    if seen == {"."} and sep not in (";", "\t", None) and marks != {","}:
        return "."
    suits_the_separator = (sep, marks) not in ((",", {","}), (";", {"."}))
    if len(marks) == 1 and (seen == marks or suits_the_separator):
        return min(marks)
    raise DataError(
        f"{column.first(matching(text, '.*[.,].*'))}, whose mark may set off decimals or thousands. "
        f"Name the decimal mark: {flag('decimal', '.')} or {flag('decimal', ',')}."
    )


def _are_percentages(text: pd.Series, values: np.ndarray, column: Column) -> bool:
    """Whether the numbers have percent signs. Units that differ between cells are refused."""
    units = text.str.strip(f"0123456789.,e+-()\N{MINUS SIGN}\N{EN DASH}{_GROUP}")
    units = units.where(matching(units, f"{_CURRENCY}|%"), "")
    counted = np.abs(values) > 0  # Zero needs no unit.
    signs = units[counted].unique().tolist()
    if "%" not in signs:  # A bare number may stand among prices, but among percentages it could be a share.
        signs = list(filter(None, signs))
    if len(signs) > 1:
        earlier = f"earlier numbers have {repr(signs[0]) if signs[0] else 'no sign'}"
        raise DataError(f"{column.first(counted & among(units, signs[1:]))}, but {earlier}. Put them all in one unit.")
    if signs == ["%"]:
        warn(f"{column.first(counted)}. Percentages are read as shares, so 40% is 0.4.", DataWarning)
    return signs == ["%"]


def narrowed(text: pd.Series, values: np.ndarray, mark: str) -> Values | None:
    """The numbers as floats or integers, or None for identifiers, whose leading zeros or digits would be lost."""
    gaps = np.isnan(values)
    if not ((values == np.floor(values)) | gaps).all() or text.str.contains(mark, regex=False).any():
        return values
    if matching(text[text.str.startswith("0").fillna(False)], r"0\d+").any():
        return None
    if (largest := np.abs(values[~gaps]).max(initial=0)) < 2**53:
        return values if gaps.any() else values.astype(np.int64)
    if not (matching(text, r"-?\d+") | gaps).all():
        return values
    return text.astype(pd.ArrowDtype(pa.int64())).astype("Int64").array if largest < 2**63 else None
