"""The labels by which the user knows a table's rows, and how they are saved."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from credibly.draws.labels import labels_from_state, labels_state
from credibly.records import Record


def index_of(data: object, rows: int) -> pd.Index:
    """A pandas table's index, or that of a dict's first Series, if the others have the same labels.

    Other tables' rows are numbered from 0.
    """
    if isinstance(data, pd.DataFrame):
        return data.index.copy()
    columns = data.values() if isinstance(data, Mapping) else ()
    indexes = [each.index for each in columns if isinstance(each, pd.Series) and len(each) == rows]
    if indexes and all(other.equals(indexes[0]) or other.isin(indexes[0]).all() for other in indexes[1:]):
        return indexes[0].copy()
    return pd.RangeIndex(rows)


def index_state(index: pd.Index) -> Record:
    """Each level of an index, as JSON values and arrays."""
    return [_level_state(index.get_level_values(level)) for level in range(index.nlevels)]


def index_from_state(state: Record) -> pd.Index:
    """The index that `index_state` described."""
    levels = [_level_from_state(level).set_names(labels_from_state([level["name"]])) for level in state]
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)


def _level_state(level: pd.Index) -> Record:
    name = {"name": labels_state([level.name])[0]}
    if isinstance(level, pd.RangeIndex):
        return name | {"range": [level.start, level.stop, level.step]}
    if isinstance(level.dtype, np.dtype) and level.dtype.kind in "biufmM":
        return name | {"values": level.to_numpy()}
    if isinstance(level.dtype, pd.DatetimeTZDtype) and (zone := _zone_name(level.dtype)):
        return name | {"values": level.tz_convert(None).to_numpy(), "zone": zone}
    codes, labels = pd.factorize(level)
    return name | {"codes": codes, "labels": labels_state(labels.tolist())}


def _zone_name(dtype: pd.DatetimeTZDtype) -> str | None:
    """A zone such as Europe/Paris. Its offset changes in summer, so the times' own offsets can't stand for it."""
    return getattr(dtype.tz, "key", None) or getattr(dtype.tz, "zone", None)


def _level_from_state(state: Record) -> pd.Index:
    if "range" in state:
        return pd.RangeIndex(*state["range"])
    if "zone" in state:
        return pd.DatetimeIndex(state["values"], tz="UTC").tz_convert(state["zone"])
    if "values" in state:
        return pd.Index(state["values"])
    labels = pd.Index(list(labels_from_state(state["labels"])), tupleize_cols=False)
    return pd.Index(labels.array.take(state["codes"], allow_fill=True), tupleize_cols=False)
