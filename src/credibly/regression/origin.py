"""What a regression keeps of the user's table, besides the columns that it uses."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import pandas as pd

from credibly.errors import DataError
from credibly.formula import Call, Name, Table, column_names, read_table
from credibly.formula.index import index_from_state, index_of, index_state
from credibly.formula.labels import label_number
from credibly.records import Record, Stored


@dataclass(frozen=True, eq=False)
class Origin:
    index: Annotated[pd.Index, Stored("index", index_state, index_from_state)]  # for every row, dropped ones included
    read_options: Annotated[dict[str, Record], Stored("read_options", dict, dict)]  # how `read_data` read the file
    table: object = None  # all the columns, for an update that adds one; never saved

    @classmethod
    def of(cls, data: object, rows: int) -> Self:
        options = data.attrs.get("read_options", {}) if isinstance(data, pd.DataFrame) else {}
        return cls(index_of(data, rows), dict(options), _snapshot(data))

    def refuse_missing_codes(self, newdata: object, fitted: Table) -> None:
        """Refuse a number such as -999 that meant "missing" in the fitted file, and lies outside the fitted values."""
        if not (missing := self.read_options.get("missing")) or newdata is None:
            return
        for name in (name for name in column_names(newdata) if name in fitted):
            if not isinstance(known := fitted[name], np.ndarray):
                continue
            codes = map(label_number, missing.get(name, ()) if isinstance(missing, Mapping) else missing)
            codes_outside = [code for code in codes if not np.nanmin(known) <= code <= np.nanmax(known)]
            values = read_table(newdata, [name], [Call("is.na", (Name(name),))])[name]  # It may hold Inf.
            if isinstance(values, np.ndarray) and (coded := np.isin(values, codes_outside)).any():
                raise DataError(
                    f"{name!r} has {values[coded][0]:g} in row {coded.argmax() + 1} of the new data, which stood for "
                    "a missing value in the fitted file. Fill in the value or leave the row out."
                )


def _snapshot(data: object) -> object:
    """The table as it is now. From version 3, pandas copies only on a change."""
    if isinstance(data, pd.DataFrame):
        return data.copy(deep=pd.__version__ < "3")
    return {name: copy(column) for name, column in data.items()} if isinstance(data, Mapping) else copy(data)
