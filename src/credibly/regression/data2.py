"""`data2`: the inputs that have no place in the table, such as a covariance matrix between a group's levels."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd

from credibly.draws.labels import Label, labels_from_state, labels_state
from credibly.errors import ArgumentError, DataError, listing, suggestion
from credibly.formula import label_text, match_levels
from credibly.records import Stored

_EXAMPLE = "pd.DataFrame(matrix, index=labels, columns=labels)"


@dataclass(frozen=True, eq=False)
class LabelledMatrix:
    """A square matrix whose rows and columns have the same labels, in the same order."""

    values: Annotated[np.ndarray, Stored("values")]
    labels: Annotated[tuple[Label, ...], Stored("labels", labels_state, labels_from_state)]


def as_mapping(data2: object) -> Mapping[str, object]:
    if data2 is None:
        return {}
    if not isinstance(data2, Mapping):
        raise ArgumentError(
            f"`data2` is a dict of matrices by name, as in {{'A': table}}, not a {type(data2).__name__}."
        )
    return data2


def read_data2(data2: Mapping[str, object], names: Iterable[str]) -> dict[str, LabelledMatrix]:
    """Copies of the entries that the formulas name. The others aren't kept, as a table's unused columns aren't."""
    matrices = {}
    for name in dict.fromkeys(names):
        if name not in data2:
            known = suggestion(name, map(str, data2)) if data2 else f"Pass data2={{{name!r}: {_EXAMPLE}}}."
            raise DataError(f"The formula uses the matrix {name!r}, which `data2` lacks. {known}")
        matrices[name] = _read_matrix(name, data2[name])
    return matrices


def _read_matrix(name: str, table: object) -> LabelledMatrix:
    if isinstance(table, LabelledMatrix):
        return table
    if not isinstance(table, pd.DataFrame):
        raise DataError(f"The matrix {name!r} needs labels, since it is matched by label. Pass it as {_EXAMPLE}.")
    rows, columns = table.shape
    if rows != columns or not rows:
        raise DataError(
            f"The matrix {name!r} must be square, but has {rows} rows and {columns} columns. If its first column holds "
            "the labels, make that the index, as pd.read_csv(path, index_col=0) does."
        )
    labels = tuple(table.index.tolist())
    if twice := [label for label, count in Counter(map(label_text, labels)).items() if count > 1]:
        raise DataError(f"The matrix {name!r} has the label {listing(twice, 5)} in several rows. Keep one of each.")
    order = match_levels(labels, table.columns.tolist())
    if (order < 0).any():
        raise DataError(
            f"The matrix {name!r} has a row labelled {label_text(labels[np.argmin(order)])!r}, but no such column. "
            f"Give its rows and columns the same labels, as in {_EXAMPLE}."
        )
    values = table.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)[:, order]
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise DataError(
            f"The matrix {name!r} has {table.iloc[row, order[column]]!s} in the row {label_text(labels[row])!r} and "
            f"the column {label_text(labels[column])!r}, where it needs a finite number."
        )
    return LabelledMatrix(values, labels)
