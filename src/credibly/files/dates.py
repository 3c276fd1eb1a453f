"""Reading dates, with one order of day and month for a whole column."""

import datetime as dt
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credibly.errors import DataError, DataWarning, warn
from credibly.files.grid import Cells, among, matching, strings
from credibly.files.options import DATE_ORDERS, flag

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th|\.)?", r"(?:\d{4}|\d\d)"
_DATE = "|".join(
    (
        r"\d{4}[-/.]\d\d?[-/.]\d\d?",
        rf"\d\d?/\d\d?/{_YEAR}|\d\d?-\d\d?-\d{{4}}|\d\d?\. ?\d\d?\. ?\d{{4}}|\d\d-\d\d-\d\d|\d\d\.\d\d\.\d\d",
        rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}|{_MONTH}[- ]{_DAY},?[- ]{_YEAR}",
        rf"{_MONTH}[- ]\d{{4}}|\d\d?/(?:19|20)\d\d",
    )
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[-+]\d\d(?::?\d\d)?))?"
_WRITTEN = rf"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>{_DATE})(?:(?:t|,? )(?P<time>{_TIME}))?"
_ZONED = r"(?i).*:.*(?:z|utc|[-+]\d\d(?::?\d\d)?)"
_SAMPLE_ROWS = 1000


def written_dates(cells: Cells, order: str | None) -> pd.api.extensions.ExtensionArray | None:
    """The dates in a column, or None if it holds something else. Times with offsets are put in UTC."""
    sample = cells.text.drop_null()[:_SAMPLE_ROWS]
    if 2 * matching(sample, _WRITTEN).sum() <= len(sample):
        return None
    try:
        return pc.cast(cells.text, pa.timestamp("us")).to_pandas().array
    except pa.ArrowInvalid:
        return _parsed(cells, order)


def _parsed(cells: Cells, order: str | None) -> pd.api.extensions.ExtensionArray | None:
    parts = pc.extract_regex(cells.text, f"^{_WRITTEN}$")
    days, times = pc.struct_field(parts, "date"), pc.struct_field(parts, "time")
    distinct = pc.unique(days.drop_null()).to_pylist()
    readings = {each: [_iso(day, each) for day in distinct] for each in ([order] if order else DATE_ORDERS)}
    fewest_faults = min(reading.count(None) for reading in readings.values())
    if 2 * fewest_faults > len(distinct) and not order:
        return None  # Codes that only have the shape of dates.
    possible = {each: reading for each, reading in readings.items() if reading.count(None) == fewest_faults}
    chosen = next(iter(possible.values()))
    iso = strings(chosen).take(pc.index_in(days, strings(distinct)))
    joined = pc.utf8_rtrim(pc.binary_join_element_wise(iso, times, " "), " ")
    zoned = matching(cells.text, _ZONED)
    if zoned.any() and (unzoned := cells.present & ~zoned).any():
        raise DataError(f"{cells.first(unzoned)}, with no time zone, but other cells have one. Give all or none one.")
    dates = pd.to_datetime(joined.to_pandas(), format="mixed", errors="coerce", utc=bool(zoned.any()))
    if (unreadable := cells.present & dates.isna().to_numpy()).any():
        raise DataError(
            f"{cells.first(unreadable)}, which isn't a date in the order of the others. Correct it, name it in "
            f"--missing (missing=), or give {flag('text', cells.name)} if the cells are labels."
        )
    _refuse_doubtful(cells, days, distinct, possible)
    if cells.grid.sep is None:
        _warn_of_swaps(cells, days, distinct)
    return dates.dt.as_unit("us").array


def _iso(day: str, order: str) -> str | None:
    """A date as 2024-01-31. The order matters only where the spelling leaves it open."""
    numbers = re.findall(r"\d+", day)
    if named := re.search("|".join(_MONTHS), day.lower()):
        numbers, order = [str(_MONTHS.index(named[0]) + 1), *numbers], "mdy"
    if len(numbers) == 2:
        numbers, order = ["1", *numbers], "dmy"
    parts = dict(zip("ymd" if len(numbers[0]) == 4 else order, numbers, strict=True))
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 2000 if year < 69 else 1900
    try:
        valid = len(parts["y"]) > 1 and len(parts["d"]) <= 2
        return dt.date(year, int(parts["m"]), int(parts["d"])).isoformat() if valid else None
    except ValueError:
        return None


def _refuse_doubtful(cells: Cells, days: pa.Array, distinct: list[str], possible: dict[str, list[str | None]]) -> None:
    # Those who write 01.02.2024 with dots put the day first.
    doubtful = {
        day: options
        for day, *options in zip(distinct, *possible.values(), strict=True)
        if len(set(options)) > 1 and not ("." in day and "dmy" in possible)
    }
    if doubtful:
        readings = zip(next(iter(doubtful.values())), possible, strict=True)
        choices = " or ".join(f"{flag('dates', order)} for {date}" for date, order in readings)
        raise DataError(f"{cells.first(among(days, doubtful))}, a date that reads more than one way. Give {choices}.")


def _warn_of_swaps(cells: Cells, days: pa.Array, distinct: list[str]) -> None:
    """A spreadsheet that imports dates in the wrong order converts those that it can, wrongly, and leaves the rest."""
    stored = [day for day in distinct if re.fullmatch(r"\d{4}-\d\d-\d\d", day)]
    left = matching(days, r"\d\d?[-/.]\d\d?[-/.]\d+")
    if stored and np.any(left) and all(int(day[-2:]) <= 12 for day in stored):
        warn(
            f"{cells.first(left)}, stored as text among dates. The spreadsheet may have swapped the day and the month "
            "in the others, so check them.",
            DataWarning,
        )
