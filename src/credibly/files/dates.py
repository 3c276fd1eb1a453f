"""Reading dates, with one order of day and month for a whole column."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credibly.errors import DataError, DataWarning, warn
from credibly.files.cells import SAMPLE, Values, matching
from credibly.files.grid import Column
from credibly.files.options import DATE_ORDERS, Options, flag

_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY_AND_MONTH = rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?|{_MONTH}[- ]{_DAY},?[- ]"
_ZONE = r" ?(?:z|utc|[-+]\d\d(?::?\d\d)?)"
_TIME = rf"(?:t|,? )\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?:{_ZONE})?"
# pandas would also take "May", "3" or version "1.2.10" for a date, so it gets only these shapes.
_SHAPES = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",  # 2024-01-31
    r"\d\d?(?:/\d\d?/|-\d\d?-|\. ?\d\d?\. ?)\d{4}",  # 31/1/2024
    r"\d\d?/\d\d?/\d\d|\d\d-\d\d-\d\d|\d\d\.\d\d\.\d\d",  # 31/1/24
    rf"(?:{_DAY_AND_MONTH})(?:\d{{4}}|\d\d)",  # 31 Jan 2024
    rf"\d\d?/(?:19|20)\d\d|{_MONTH}[- ]\d{{4}}",  # Jan 2024
)
_DATE = rf"(?i)(?:{_WEEKDAY})?(?:{'|'.join(_SHAPES)})(?:{_TIME})?"
_THREE_NUMBERS = r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d+),?"
_YEAR_FIRST = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2", "ymd": r"\1-\2-\3"}


def read_dates(text: pd.Series, column: Column, options: Options) -> Values | None:
    """The dates in a column, or None if it holds something else. Times with offsets are put in UTC."""
    if 2 * matching(text.iloc[:SAMPLE], _DATE).sum() <= text.iloc[:SAMPLE].count():
        return None
    present, zoned = text.notna().to_numpy(), matching(text, rf"(?i).*:.*{_ZONE}")
    if zoned.any() and (unzoned := present & ~zoned).any():
        raise DataError(f"{column.first(unzoned)}, with no time zone, but other cells have one. Give all or none one.")
    unordered = matching(text, rf"\D*{_THREE_NUMBERS}.*")
    orders = DATE_ORDERS if unordered.any() and not options.dates else [options.dates or "ymd"]
    readings = _best({order: _parsed(text, order, bool(zoned.any())) for order in orders})
    is_dotted = matching(text[unordered], r"\D*\d+\..*").all()  # Those who write dots put the day first.
    if (usual := "dmy" if is_dotted else options.like.get("dates")) in readings:
        readings = {usual: readings[usual]}
    order, dates = next(iter(readings.items()))
    if 2 * dates.count() < present.sum() and not options.dates:
        return None  # Codes that only have the shape of dates.
    column.refuse_as_not(present & dates.isna().to_numpy(), "a date in the order of the others")
    if (doubtful := present & np.any([dates != other for other in readings.values()], axis=0)).any():
        choices = " or ".join(f"{flag('dates', x)} for {readings[x].iloc[doubtful.argmax()].date()}" for x in readings)
        raise DataError(f"{column.first(doubtful)}, a date that reads more than one way. Give {choices}.")
    if unordered.any() and len(readings) == 1:
        column.grid.seen["dates"].add(order)
    # A spreadsheet that imports dates in the wrong order converts those that it can, wrongly, and leaves the rest.
    if column.grid.stored and unordered.any() and dates[~unordered].dt.day.max() <= 12:
        advice = "The spreadsheet may have swapped the day and the month in the others, so check them."
        warn(f"{column.first(unordered)}, stored as text among dates. {advice}", DataWarning)
    return _in_the_likely_century(dates, text, column).array


def _in_the_likely_century(dates: pd.Series, text: pd.Series, column: Column) -> pd.Series:
    """Dates with two-digit years in the century that gives the shorter span: 55 may be 1955, and 35 be 2035."""
    doubtful = (dates.dt.year >= 2030).to_numpy() & ~matching(text, r".*\d{4}.*")
    if not doubtful.any():
        return dates
    earlier = dates.mask(doubtful, dates[doubtful] - pd.DateOffset(years=100))
    likely = min(earlier, dates, key=lambda each: each.dt.year.max() - each.dt.year.min())
    year = likely[doubtful].dt.year.iloc[0]
    warn(f"{column.first(doubtful)}, read as in {year}. If that is wrong, write the years in full.", DataWarning)
    return likely


def _best(readings: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """The orders in which the most cells are dates."""
    most = max(dates.count() for dates in readings.values())
    best = {order: dates for order, dates in readings.items() if dates.count() == most}
    # 15/01/24 could be in 2015, so every such column would be refused. But days take many values, and years few.
    years = {order: dates.dt.year.nunique() for order, dates in best.items()}
    if years.get("ymd", 0) > max(9, 3 * min(years.values())) and best["ymd"].dt.day.max() > 1:
        del best["ymd"]
    return best


def _parsed(text: pd.Series, order: str, zoned: bool) -> pd.Series:
    """Parse the dates in one order. pandas alone would choose the order cell by cell, and read 71 as 2071."""
    rewrites = {
        f"(?i)^{_WEEKDAY}": "",
        f"^{_THREE_NUMBERS}": _YEAR_FIRST[order],
        r"^(69|[789]\d)(-\d)": r"19\1\2",
        r"^(\d\d-\d)": r"20\1",
        rf"(?i)^({_DAY_AND_MONTH})(69|[789]\d)\b": r"\119\2",
        r"^(\d-\d|\d{4}[-/.](1[3-9]|[2-9]\d|\d+[-/.]\d{4})).*": "",  # a year, a month or a day that can't be one
    }
    cells = pa.array(text.where(matching(text, _DATE)))
    for pattern, replacement in rewrites.items():
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return pd.to_datetime(cells.to_pandas(), format="mixed", errors="coerce", utc=zoned).dt.as_unit("us")
