"""Dates as numbers: days since 1970, for the functions that ask for them."""

import datetime as dt
import re
from dataclasses import replace

import numpy as np

from credibly.draws.labels import Label
from credibly.errors import DataError
from credibly.formula.arguments import Argument
from credibly.formula.coercion import first_cell
from credibly.formula.columns import Column, Factor, missing
from credibly.formula.labels import match_levels

_ISO_DATE = re.compile(r"\d{4}-(\d\d-\d\d|W\d\d-\d)([ T]\d.*)?")
_EPOCH = dt.datetime(1970, 1, 1)


def as_date(label: Label) -> dt.date | None:
    """The date that a label is or spells in ISO form, or else None."""
    if isinstance(label, str) and _ISO_DATE.fullmatch(label):
        try:
            return dt.datetime.fromisoformat(label)
        except ValueError:
            return None
    return label if isinstance(label, dt.date) else None


def days_since_1970(label: Label) -> float:
    """A date as days since 1970, or NaN for a label that isn't a date."""
    date = as_date(label)
    if isinstance(date, dt.datetime):
        return (date - (_EPOCH.replace(tzinfo=dt.UTC) if date.tzinfo else _EPOCH)) / dt.timedelta(days=1)
    return date.toordinal() - _EPOCH.toordinal() if date else np.nan


def dates_as_days(x: Argument) -> Argument:
    """A column of dates, or fixed dates, as days. Anything else is returned as it is."""
    if isinstance(x.value, str | tuple):
        fixed = np.array([days_since_1970(label) for label in x.labels()])
        if np.isnan(fixed).any():
            return x
        return replace(x, value=tuple(fixed.tolist()) if isinstance(x.value, tuple) else fixed.reshape(()))
    if not isinstance(x.value, Factor) or not _holds_dates(x.value):
        return x
    days = x.value.spread([days_since_1970(level) for level in x.value.levels])
    if (unreadable := np.isnan(days) & ~missing(x.value)).any():
        raise DataError(
            f"{x.subject} has {first_cell(x.value, unreadable, x.rows)}, which isn't a date such as 2024-03-01. "
            "Correct the value or mark it as missing."
        )
    return replace(x, value=np.asarray(days))


def with_new_dates(learned: Column, column: Column) -> Column:
    """A training column that also allows the dates of new data: unlike categories, dates are expected to be new."""
    if not isinstance(learned, Factor) or not isinstance(column, Factor) or not _holds_dates(learned):
        return learned
    if column.levels is learned.levels:
        return learned
    unseen = np.flatnonzero(match_levels(column.levels, learned.levels) < 0)
    return replace(learned, levels=(*learned.levels, *(column.levels[position] for position in unseen)))


def _holds_dates(column: Factor) -> bool:
    return not column.declared and any(not np.isnan(days_since_1970(level)) for level in column.levels)
