"""Converting columns that are written as programs write them, with one cast by Arrow.

numbers.py and dates.py give the same values, but take several times as long over a large file.
"""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credibly.files.cells import Values, among, matching
from credibly.files.grid import Grid
from credibly.files.numbers import narrowed, numbered_parts

_NUMBER = r"[-+\d.,eE]+|-?[iI]nf"
_ISO_DATE = r"\d{4}-\d\d-\d\d([T ][\d:.]+)?"
_NOT_THOUSANDS = r"(-?0|.*\d{4})[.,]\d*|.*[.,](\d\d?|\d{4,}.*)"  # 0.125, 1234.567, 1.5 or 1.2345, but not 1.234


def read_plain(text: pd.Series, grid: Grid, mark: str | None) -> Values | None:
    """The numbers or dates in a column, or None where the cells need a closer look. `mark` is the decimal mark."""
    sample = text.iloc[:200]
    with suppress(pa.ArrowInvalid):  # A later cell is of another kind.
        if matching(sample, f"{_NUMBER}|NA|").sum() == sample.count():
            return _numbers(_with_gaps(text), grid, mark or _decimal_mark(sample), is_given=bool(mark))
        if matching(sample, f"{_ISO_DATE}|NA|").sum() == sample.count():
            return pc.cast(pa.array(_with_gaps(text)), pa.timestamp("us")).to_pandas().array
    return None


def _with_gaps(text: pd.Series) -> pd.Series:
    gaps = among(text, ["", "NA"])
    return text.mask(gaps) if gaps.any() else text


def _decimal_mark(sample: pd.Series) -> str | None:
    telling = matching(sample, _NOT_THOUSANDS)
    if not telling.any():
        return None
    return "," if "," in sample.iloc[telling.argmax()] else "."


def _numbers(text: pd.Series, grid: Grid, mark: str | None, is_given: bool) -> Values | None:
    may_be_ticked_boxes = mark == "," and not is_given and grid.found.get("sep") == ","
    may_have_thousands = mark != "." and text.str.contains(".", regex=False).any()
    if may_be_ticked_boxes or may_have_thousands or (mark == "." and not is_given and numbered_parts(text).any()):
        return None
    values = pc.cast(pa.array(text.str.replace(",", ".") if mark == "," else text), pa.float64())
    if mark and not grid.stored:
        grid.seen["decimal"].add(mark)
    return narrowed(text, np.array(values), mark or ".")
