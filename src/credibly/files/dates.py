"""Reading dates, with one order of day and month for a whole column."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credibly.errors import DataError, DataWarning, warn
from credibly.files.cells import SAMPLE, Column, Values, matching
from credibly.files.options import DATE_ORDERS, Options, flag

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_WEEKDAY, _DAY, _YEAR = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", r"\d\d?(?:st|nd|rd|th|\.)?", r"(?:\d{4}|\d\d)"
_NAMED, _ZONE = rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?|{_MONTH}[- ]{_DAY},?[- ]", r" ?(?:z|utc|[-+]\d\d(?::?\d\d)?)"
# The parser would also take a lone number or word for a date, so only these shapes are passed to it.
_DATE = (
    rf"(?i)(?:{_WEEKDAY})?(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?/\d\d?/{_YEAR}|\d\d?(?:-\d\d?-|\. ?\d\d?\. ?)\d{{4}}"
    rf"|\d\d-\d\d-\d\d|\d\d\.\d\d\.\d\d|\d\d?/(?:19|20)\d\d|(?:{_NAMED}){_YEAR}|{_MONTH}[- ]\d{{4}})"
    rf"(?:(?:t|,? )\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?:{_ZONE})?)?"
)
_YEAR_FIRST = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2", "ymd": r"\1-\2-\3"}


def read_dates(text: pd.Series, column: Column, options: Options) -> Values | None:
    """The dates in a column, or None if it holds something else. Times with offsets are put in UTC."""
    if 2 * matching(text.iloc[:SAMPLE], _DATE).sum() <= text.iloc[:SAMPLE].count():
        return None
    if matching(
        text.dropna(), r"\d{4}-\d\d-\d\d([T ][\d:.]+)?"
    ).all():  # The quick way, for dates as programs write them.
        with suppress(pa.ArrowInvalid):
            return pc.cast(pa.array(text), pa.timestamp("us")).to_pandas().array
    present, zoned = text.notna().to_numpy(), matching(text, rf"(?i).*:.*{_ZONE}")
    if zoned.any() and (unzoned := present & ~zoned).any():
        raise DataError(f"{column.first(unzoned)}, with no time zone, but other cells have one. Give all or none one.")
    unordered = matching(text, r"\D*\d\d?[-/.] ?\d\d?[-/.].*")
    orders = [options.dates or "ymd"] if options.dates or not unordered.any() else DATE_ORDERS
    readings = {order: _parsed(text, order, bool(zoned.any())) for order in orders}
    most = max(reading.count() for reading in readings.values())
    if 2 * most < present.sum() and not options.dates:
        return None  # Codes that only have the shape of dates.
    readings = {order: reading for order, reading in readings.items() if reading.count() == most}
    years = {order: reading.dt.year.nunique() for order, reading in readings.items()}
    if years.get("ymd", 0) > max(9, 3 * min(years.values())) and readings["ymd"].dt.day.max() > 1:
        del readings["ymd"]  # A first part that takes many values, where the last takes few, is no year.
    preferred = "dmy" if matching(text[unordered], r"\D*\d+\..*").all() else options.like.get("dates", "")
    order, *others = [preferred] if preferred in readings else readings
    dates = readings[order]
    column.refuse_as_not(present & dates.isna().to_numpy(), "a date in the order of the others")
    if (doubtful := np.any([present & (dates != readings[other]) for other in others], axis=0)).any():
        choices = " or ".join(f"{flag('dates', x)} for {readings[x].iloc[doubtful.argmax()].date()}" for x in readings)
        raise DataError(f"{column.first(doubtful)}, a date that reads more than one way. Give {choices}.")
    column.grid.seen["dates"] |= {order} if unordered.any() and not others else set()
    # A spreadsheet that imports dates in the wrong order converts those that it can, wrongly, and leaves the rest.
    if column.grid.stored and unordered.any() and dates[~unordered].dt.day.max() <= 12:
        advice = "The spreadsheet may have swapped the day and the month in the others, so check them."
        warn(f"{column.first(unordered)}, stored as text among dates. {advice}", DataWarning)
    return dates.array


def _parsed(text: pd.Series, order: str, zoned: bool) -> pd.Series:
    """The year is put first and written out, since the parser would choose an order and a century cell by cell."""
    iso = pa.array(text.where(matching(text, _DATE)))
    rewrites = {
        f"(?i)^{_WEEKDAY}": "",
        r"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d+),?": _YEAR_FIRST[order],
        r"^(69|[789]\d)(-\d)": r"19\1\2",
        r"^(\d\d-\d)": r"20\1",
        rf"(?i)^({_NAMED})(69|[789]\d)\b": r"\119\2",
        r"^(\d-\d|\d{4}[-/.](1[3-9]|[2-9]\d|\d+[-/.]\d{4})).*": "",  # Impossible in this order.
    }
    for pattern, replacement in rewrites.items():
        iso = pc.replace_substring_regex(iso, pattern, replacement)
    return pd.to_datetime(iso.to_pandas(), format="mixed", errors="coerce", utc=zoned).dt.as_unit("us")
