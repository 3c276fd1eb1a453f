"""Labels as Python values, and as JSON values that keep their types."""

import datetime as dt
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from typing import TypeAlias
from uuid import UUID

import numpy as np
import pandas as pd

from credibly.records import Record

Label: TypeAlias = Hashable  # a level of a factor or a row's label: text, a number, a date or any other key

# How each type that JSON lacks is written and read. A subclass stands before its base.
_CODECS: dict[str, tuple[type, Callable[..., Record], Callable[[Record], Label]]] = {
    "float": (float, repr, float),
    "timestamp": (pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "duration": (pd.Timedelta, pd.Timedelta.isoformat, pd.Timedelta),
    "timedelta": (dt.timedelta, lambda x: [x.days, x.seconds, x.microseconds], lambda x: dt.timedelta(*x)),
    "period": (pd.Period, lambda x: [x.ordinal, x.freqstr], lambda x: pd.Period(ordinal=x[0], freq=x[1])),
    "interval": (
        pd.Interval,
        lambda x: labels_state([x.left, x.right, x.closed]),
        lambda x: pd.Interval(*labels_from_state(x)),
    ),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "tuple": (tuple, lambda x: labels_state(x), lambda x: labels_from_state(x)),
}


def python_label(label: Label) -> Label:
    """A NumPy scalar as a Python value, and any other label as it is."""
    if not isinstance(label, np.generic):
        return label
    # item() would turn nanosecond times into integers.
    return pd.Index([label])[0] if label.dtype.kind in "mM" else label.item()


def labels_state(labels: Sequence[Label]) -> Record:
    """Labels as JSON values. One of an unknown type is saved as its text, which still matches it."""
    return [_label_state(python_label(label)) for label in labels]


def _label_state(label: Label) -> Record:
    if label is None or type(label) in (str, int, bool):
        return label
    for tag, (kind, write, _) in _CODECS.items():
        if isinstance(label, kind):
            return [tag, write(label)]
    return str.__str__(label) if isinstance(label, str) else str(label)


def labels_from_state(state: Record) -> tuple[Label, ...]:
    """The labels that `labels_state` described."""
    return tuple(map(_label_from_state, state))


def _label_from_state(state: Record) -> Label:
    if isinstance(state, dict):  # some saved fits hold {type: content}
        ((kind, content),) = state.items()
        state = ["duration" if kind == "Timedelta" else kind.lower(), content]
    return _CODECS[state[0]][2](state[1]) if isinstance(state, list) else state
