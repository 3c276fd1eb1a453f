"""Bring a fit saved in an earlier format up to the present one. It keeps the meaning that it was sampled with."""

from collections.abc import Callable
from typing import Any

from credibly.regression.terms.timeline import ROWS_ARE_STEPS

State = dict[str, Any]


def _from_1(state: State) -> None:
    model = state["source"]
    if model["kind"] == "regression":
        # Format 1 has no index, only each row's position in the user's table.
        frame = model["frame"]
        rows = 1 + int(max(frame["table"]["rows"].max(), frame["dropped"].max(initial=0)))
        model["origin"] = {"index": [{"name": None, "range": [0, rows, 1]}], "read_options": {}}
        # Autocorrelation took each complete row as the step after the one before, whatever lay between them.
        model["memory"][ROWS_ARE_STEPS] = True


# Each changes a fit in place, from the format of its key to the next.
MIGRATIONS: dict[int, Callable[[State], None]] = {1: _from_1}


def migrated(state: State, version: int) -> State:
    while version in MIGRATIONS:
        MIGRATIONS[version](state)
        version += 1
    return state
