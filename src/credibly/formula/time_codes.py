"""Numbers whose digits spell a time, such as 201912, 2019.4 or 20191231, and so don't count steps."""

import numpy as np
import pandas as pd

from credibly.errors import DataError
from credibly.formula.printing import number_text

FIRST_YEAR, LAST_YEAR = 1600, 2400
DATE_CODES = {
    "YYYYDDD": "%Y%j",
    "YYYYMMDD": "%Y%m%d",
    "YYYYMMDDHH": "%Y%m%d%H",
    "YYYYMMDDHHMM": "%Y%m%d%H%M",
    "YYYYMMDDHHMMSS": "%Y%m%d%H%M%S",
}
# Each has what makes it a whole number, the base of its last digits, and how many periods a year has at least.
PERIOD_CODES = {
    "YYYYQ": (1, 10, 4),
    "YYYYMM": (1, 100, 12),
    "YYYYWW": (1, 100, 52),
    "YYYY.Q": (10, 10, 4),
    "YYYY.MM": (100, 100, 12),
    "YYYY.WW": (100, 100, 52),
    "QYYYY": (1, 10_000, 4),
    "MMYYYY": (1, 10_000, 12),
    "Q.YYYY": (10_000, 10_000, 4),
    "MM.YYYY": (10_000, 10_000, 12),
}
YEAR_LAST = tuple(code for code in PERIOD_CODES if code.endswith("YYYY"))  # these don't sort in the order of time
ADD_ROWS = "If the gap is real, add its rows, with the outcome missing."
CYCLES = (4, 12, 24, 28, 29, 30, 31, 52, 53, 60)  # the counts at which two digits of a date or a time start again


def decoded(values: np.ndarray, code: str) -> np.ndarray:
    """Coded times as days since 1970 for dates, or a running count for periods. NaN if a value doesn't fit."""
    if code in DATE_CODES:
        distinct, places = np.unique(values, return_inverse=True)
        texts = [f"{value:.0f}" if value % 1 == 0 and len(f"{value:.0f}") == len(code) else "" for value in distinct]
        dates = pd.to_datetime(texts, format=DATE_CODES[code], errors="coerce")
        return ((dates.to_numpy("datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "D"))[places]
    year, period = _year_and_period(values, code)
    if (periods := PERIOD_CODES[code][2]) < 52:
        return np.where((period >= 1) & (period <= periods), year * periods + period, np.nan)
    weeks = _weeks_before(year) + period
    return np.where((period >= 1) & (weeks <= _weeks_before(year + 1)), weeks, np.nan)


def code_of(
    values: np.ndarray, series: np.ndarray, subject: str, *, forecast: bool = False, if_real: str = ADD_ROWS
) -> str:
    """The code that the times are written in, or "" if their differences can be taken as they are.

    Times that look like a code but can be read in more than one way are refused. With `forecast`, some are the times
    of new rows, which may well jump ahead to round numbers.
    """
    order = np.lexsort((values, series))
    values, follows = values[order], np.diff(series[order]) == 0
    for code in DATE_CODES:
        years = np.array([values.min(), values.max()]) / 10 ** (len(code) - 4)
        if _are_years(years) and all(not np.isnan(decoded(part, code)).any() for part in (values[:20], values)):
            return code
    if not (follows := follows & (np.diff(values) > 0)).any():
        return ""
    if code := _code_with_year_last(values, subject):
        return code
    doubtful = None
    for code, (_, _, periods) in PERIOD_CODES.items():
        year, period = _year_and_period(values, code)
        if code in YEAR_LAST or np.isnan(year).any() or not (turns := follows & (np.diff(year) > 0)).any():
            continue
        counts = decoded(values, code)
        evident = period.max() >= periods or _runs_on(counts, follows, turns)
        if not np.isnan(counts).any() and evident and not (periods == 52 and _skips_week_53(year, period)):
            return code
        if period.max() <= periods + 1 and not _runs_on(values, follows, turns):
            doubtful = int(np.flatnonzero(turns)[-1])
    if (jump := _restart(values, follows, forecast) if doubtful is None else doubtful) is not None:
        raise DataError(
            f"{subject} jumps from {number_text(values[jump])} to {number_text(values[jump + 1])}, as a code for a "
            "date or a time of day does, so the number of steps between them is unclear. Give the times as dates, or "
            f"as a running count such as 12 * year + month. {if_real}"
        )
    return ""


def counting_advice(name: str, code: str) -> str:
    """How to turn times of this code into a count."""
    if code in DATE_CODES:
        return f"Convert the column to dates, as with pd.to_datetime(..., format={DATE_CODES[code]!r})."
    factor, base, periods = PERIOD_CODES[code]
    if periods == 52:
        return "Convert the column to dates, or to a running count of weeks."
    digits = name if factor == 1 else f"round({factor} * {name})"
    parts = [f"{digits} %/% {base}", f"{digits} %% {base}"]
    year, period = parts[::-1] if code in YEAR_LAST else parts
    unit = "months" if periods == 12 else "quarters"
    return f"Write I({periods} * ({year}) + {period}) in its place, which counts {unit}."


def _code_with_year_last(values: np.ndarray, subject: str) -> str:
    """The code of times that end with the year, such as 12.2019. Within one year they need no decoding."""
    for code in YEAR_LAST:
        year, period = _year_and_period(values, code)
        if np.isnan(year).any() or period.min() < 1 or not np.ptp(period):
            continue
        periods = PERIOD_CODES[code][2]
        if np.ptp(year) and period.max() == periods:
            return code
        if periods == 12 and ((np.ptp(year) and period.max() <= 53) or _are_days_and_months(period)):
            raise DataError(
                f"{subject} has values such as {number_text(values[0])} and {number_text(values[-1])}, which end in a "
                "year, so their order and the steps between them are unclear. Give the times as dates, or as a "
                "running count such as 12 * year + month."
            )
    return ""


def _are_days_and_months(digits: np.ndarray) -> bool:
    """Whether they are DDMM or MMDD, with both parts varying."""
    parts = np.array(np.divmod(digits, 100))
    return bool(
        parts.min() >= 1 and parts.max() <= 31 and parts.min(axis=0).max() <= 12 and np.ptp(parts, axis=1).all()
    )


def _are_years(years: np.ndarray) -> bool:
    return bool(years.min() >= FIRST_YEAR and years.max() < LAST_YEAR)


def _whole(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values - np.rint(values)) < 1e-6, np.rint(values), np.nan)


def _year_and_period(values: np.ndarray, code: str) -> tuple[np.ndarray, np.ndarray]:
    factor, base, _ = PERIOD_CODES[code]
    digits = _whole(values * factor)
    year, period = np.divmod(digits, base)[:: -1 if code in YEAR_LAST else 1]
    return np.where((year >= FIRST_YEAR) & (year < LAST_YEAR), year, np.nan), period


def _weeks_before(year: np.ndarray) -> np.ndarray:
    """ISO weeks from 1970. A year's first week holds its first Thursday, as 1 January 1970 was."""
    start = (np.nan_to_num(year) - 1970).astype(np.int64).astype("datetime64[Y]").astype("datetime64[D]")
    return np.where(np.isnan(year), np.nan, np.ceil(start.astype(float) / 7))


def _skips_week_53(year: np.ndarray, week: np.ndarray) -> bool:
    """Whether the times pass the end of a year of 53 ISO weeks, with no sign that they count that week."""
    ended = np.arange(year.min(), year.max())
    return bool(week.max() < 53 and (_weeks_before(ended + 1) - _weeks_before(ended) == 53).any())


def _runs_on(values: np.ndarray, follows: np.ndarray, turns: np.ndarray) -> bool:
    """Whether one of the turns, such as from one year to the next, is a single step."""
    differences = np.diff(values)
    return bool(differences[turns].min() < 1.5 * differences[follows].min())


def _restart(values: np.ndarray, follows: np.ndarray, forecast: bool) -> int | None:
    """A place where the last digits stop short and start again, as from 1912 to 2001 or from 959 to 1000."""
    digits = next((whole for scale in (1, 10, 100) if not np.isnan(whole := _whole(values * scale)).any()), None)
    if digits is None or digits.min() < 0:
        return None
    differences = np.diff(digits)
    step = differences[follows].min()
    single = np.pad(~follows | (differences == step), 1, constant_values=True)
    for base in 10 ** np.arange(1, len(f"{digits.max():.0f}")):
        block, rest = np.divmod(digits, base)
        if not (turns := follows & (np.diff(block) > 0)).any() or _runs_on(digits, follows, turns):
            continue
        low, high = rest.min(), rest.max()
        margin = max(0.15 * (high - low), step * (base > 10))
        restarts = turns & single[:-2] & single[2:] & (rest[:-1] >= high - margin) & (rest[1:] <= low + margin)
        cycle = high - low + step
        familiar = (low, high) == (1, 4) if base == 10 else 100 * cycle / base in CYCLES
        repeated = len(np.unique(block[1:][restarts])) > 1 and high - low <= 0.6 * base
        if restarts.any() and ((familiar and block.min() > 0) if forecast else (familiar or repeated)):
            return int(np.argmax(restarts))
    return None
