"""The step of a time series, learned from its times: how many steps lie between one row and the next."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pandas as pd

from credibly.draws.labels import Label
from credibly.errors import DataError
from credibly.formula.coercion import as_numbers, first_cell
from credibly.formula.columns import Column, Factor
from credibly.formula.dates import as_date, days_since_1970
from credibly.formula.labels import label_number
from credibly.formula.time_codes import DATE_CODES, PERIOD_CODES, code_of, decoded
from credibly.records import Stored

# How far from a whole number of steps two times may be. Months of 28 to 31 days count as even, as do rounded decimals.
ROUGH, EXACT = 0.1, 0.01
WEEKS_FOR_A_PATTERN = 8  # how often a day of the week must be absent to be no step, unless it is the weekend
EVERY_DAY, WORKING_DAYS = "1111111", "1111100"
SECONDS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_PERIOD, _WEEK = re.compile(r"\d{4}(-(0[1-9]|1[0-2])|[- ]?Q[1-4])"), re.compile(r"\d{4}-W\d\d")


@dataclass(frozen=True, eq=False)
class Times:
    """Each row's time. Dates are days since 1970: `values` in UTC, and `local` by the clock on the wall."""

    kind: str
    values: np.ndarray
    local: np.ndarray

    @classmethod
    def read(cls, column: Column, subject: str, rows: np.ndarray) -> "Times":
        if isinstance(column, Factor):
            column = column.without_unused()
            labels = [_as_time(label) for label in column.levels]
            durations = [label.total_seconds() for label in labels if isinstance(label, dt.timedelta)]
            if len(durations) == len(labels):
                seconds = column.spread(durations)
                return cls("durations", seconds, seconds)
            if all(isinstance(label, dt.date) for label in labels):
                offsets = [label.utcoffset() if isinstance(label, dt.datetime) else None for label in labels]
                days = column.spread([days_since_1970(label) for label in labels])
                ahead = column.spread([each / dt.timedelta(days=1) if each else 0 for each in offsets])
                return cls("dates" if None in offsets else "dates with a time zone", days, days + ahead)
            unread = [not isinstance(label, dt.date) and np.isnan(label_number(label)) for label in labels]
            if any(unread):
                raise DataError(
                    f"{subject} has {first_cell(column, column.spread(unread, 0) > 0, rows)}, which is no number, and "
                    "no date such as 2024-03-01. Correct the value, or convert the column, as with "
                    "pd.to_datetime(..., format='%d/%m/%Y') if the day comes first."
                )
        numbers = as_numbers(column, subject, rows)
        return cls("numbers", numbers, numbers)

    @classmethod
    def joined(cls, parts: Sequence["Times"], subject: str) -> "Times":
        if other := next((each.kind for each in parts if each.kind != parts[0].kind), None):
            raise DataError(f"{subject} held {parts[0].kind} in the fitted rows, and now holds {other}. Convert it.")
        return cls(
            parts[0].kind, *map(np.concatenate, zip(*((each.values, each.local) for each in parts), strict=True))
        )


def _as_time(label: Label) -> Label:
    """A period as its first moment, and a time of day as the time since midnight."""
    if isinstance(label, str) and _PERIOD.fullmatch(label):
        label = pd.Period(label.replace(" ", ""))
    if isinstance(label, pd.Period):
        return label.start_time
    if isinstance(label, dt.time):
        return dt.datetime.combine(dt.date.min, label, None) - dt.datetime.min
    return as_date(f"{label}-1" if isinstance(label, str) and _WEEK.fullmatch(label) else label) or label


@dataclass(frozen=True)
class Spacing:
    """The step between the times of a series. `step` is in `unit`s, and `tolerance` in steps.

    `code` is the format in which numbers stand for times, as 201901 does for a month, or is empty.
    The units of dates are "months" and "month ends", which the day is a fraction of; "whole months" and "whole weeks";
    "local" days; and the days of the week that are steps, as "1111100". With no unit, times are taken as they are.
    """

    code: Annotated[str, Stored("code")] = ""
    unit: Annotated[str, Stored("unit")] = ""
    step: Annotated[float, Stored("step")] = 1.0
    tolerance: Annotated[float, Stored("tolerance")] = EXACT

    @classmethod
    def learn(cls, times: Times, series: np.ndarray, subject: str, code: str | None = None) -> "Spacing":
        """Of the units in which the times are evenly spaced, the one that leaves the fewest steps without a row.

        If there is none, it is the spacing that comes closest, and `counts` shows where it fails.
        """
        if code is None:
            code = code_of(times.values, series, subject) if times.kind == "numbers" else ""
        units, elapsed = [""], cls(code).positions(times)
        if code in DATE_CODES or times.kind.startswith("dates"):
            units = ["months", "month ends", "local", "", *_calendar_units(cls(code, "local").positions(times))]
        order = np.lexsort((elapsed, series))
        follows = (np.diff(series[order]) == 0) & (np.diff(elapsed[order]) > 0)
        if not follows.any():
            return cls(code)
        ranked = []
        for unit in units:
            differences = np.diff(cls(code, unit).positions(times)[order])[follows]
            if (least := differences.min()) > (0.5 if unit.startswith("month") else 0):
                step = float(differences[differences < 1.5 * least].mean())
                error = np.abs(differences / step - np.rint(differences / step)).max()
                spacing = cls(code, unit, step, EXACT if error < EXACT / 10 else ROUGH)
                ranked.append(((error > ROUGH, np.rint(differences / step).sum(), spacing.tolerance), spacing))
        return min(ranked, key=lambda each: each[0])[1]

    def for_forecast(self, fitted: Times, both: Times, series: np.ndarray, subject: str) -> "Spacing":
        """The spacing once new times are added. Times such as 201901 to 201912 show their code only then."""
        if fitted.kind != "numbers" or (self.code and not self.code.endswith("WW")):
            return self
        code = code_of(both.values, series, subject, forecast=True)  # which also refuses a doubtful week 53
        return self.learn(fitted, series[: len(fitted.values)], subject, code) if code and not self.code else self

    def described(self, kind: str) -> str:
        """The length of a step, such as "3 months", for times of this kind."""
        count, unit = self.step, ""
        if self.code in PERIOD_CODES:
            unit = {4: "quarter", 12: "month", 52: "week"}[PERIOD_CODES[self.code][2]]
        elif "month" in self.unit or "week" in self.unit:
            count, unit = round(count), "month" if "month" in self.unit else "week"
        elif "0" in self.unit:
            unit = "working day"
        elif self.code or kind != "numbers":
            seconds = count if kind == "durations" else count * SECONDS["day"]
            unit = next((name for name, length in SECONDS.items() if seconds > 0.99 * length), "second")
            count = seconds / SECONDS[unit]
        number = f"{count:.4g}"
        if not unit:
            return number
        return f"{number} {unit}" if number == "1" else f"{number} {unit}s"

    def positions(self, times: Times) -> np.ndarray:
        """Each time in the unit, or NaN if it has no place there."""
        if self.code:
            values = decoded(times.values, self.code)
            times = replace(times, values=values, local=values)
        if self.unit in ("", "local"):
            return times.local if self.unit else times.values
        days = _dates(times.local)
        if self.unit.startswith("whole"):
            whole = (days.astype(float) + 3) // 7 if self.unit == "whole weeks" else days.astype("datetime64[M]")
            return np.where(np.isnan(times.local), np.nan, whole.astype(float))
        if self.unit.startswith("month"):
            months = days.astype("datetime64[M]") + int(self.unit == "month ends")
            return months.astype(float) + (times.local - months.astype("datetime64[D]").astype(float)) / 31
        count = np.busday_count(np.datetime64("0001-01-01"), days, self.unit)
        return np.where(np.is_busday(days, self.unit) & ~np.isnan(times.local), count, np.nan)

    def counts(self, differences: np.ndarray) -> np.ndarray:
        """The number of steps in each difference of positions, or NaN where that is no whole number."""
        steps = differences / self.step
        whole = np.rint(steps)
        allowed = np.where((whole == 0) & (self.tolerance == EXACT), 1e-6, self.tolerance)
        return np.where(np.abs(steps - whole) <= allowed, whole, np.nan)


def _dates(days: np.ndarray) -> np.ndarray:
    return np.floor(np.nan_to_num(days) + 1e-9).astype(np.int64).astype("datetime64[D]")


def _calendar_units(days: np.ndarray) -> list[str]:
    """The days, weeks and months that could be the steps: those in which all times fall at about the same point."""
    dates = _dates(days)
    whole = dates.astype(np.int64)
    weekdays, units = (whole + 3) % 7, []  # from Monday
    if np.ptp(days - whole) <= 0.5:
        units += [EVERY_DAY, WORKING_DAYS] if weekdays.max() < 5 else [EVERY_DAY]
        if np.ptp(whole) >= 7 * WEEKS_FOR_A_PATTERN:
            units.append("".join(str(int(day in weekdays)) for day in range(7)))
    if np.ptp(weekdays) <= 2:
        units.append("whole weeks")
    if np.ptp((dates - dates.astype("datetime64[M]")).astype(int)) <= 10:
        units.append("whole months")
    return units
