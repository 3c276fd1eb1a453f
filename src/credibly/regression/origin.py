"""What a regression keeps of the user's table, besides the columns that it uses."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from credibly.formula.index import index_from_state, index_of, index_state


@dataclass(frozen=True, eq=False)
class Origin:
    index: pd.Index  # a label for every row, dropped ones included
    read_options: dict[str, Any] = field(default_factory=dict)  # how `read_data` read the file, if it did
    table: object = None  # all the columns, for an update that adds one; never saved

    @classmethod
    def of(cls, data: object, rows: int) -> Self:
        options = data.attrs.get("read_options", {}) if isinstance(data, pd.DataFrame) else {}
        return cls(index_of(data, rows), dict(options), _snapshot(data))

    def state(self) -> dict[str, Any]:
        return {"index": index_state(self.index), "read_options": self.read_options}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(index_from_state(state["index"]), state["read_options"])


def _snapshot(data: object) -> object:
    """The table as it is now. From version 3, pandas copies only on a change."""
    if isinstance(data, pd.DataFrame):
        return data.copy(deep=pd.__version__ < "3")
    return {name: copy(column) for name, column in data.items()} if isinstance(data, Mapping) else copy(data)
