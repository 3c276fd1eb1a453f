"""Long tables of draws, chosen with tidybayes's specs such as "r_Subject[Subject,term]"."""

import re
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from credibly.draws.grouping import KEYS_ATTRIBUTE
from credibly.draws.labels import Label
from credibly.draws.store import ID_COLUMNS, Draws
from credibly.errors import ArgumentError, DataWarning, listing, suggestion, warn

_INDEXED_SPEC = re.compile(r"(?P<name>.+?)\s*\[(?P<indices>[^\[\]]*)\]\s*(?:\|\s*(?P<wide>.+?)\s*)?")


class _Selection(NamedTuple):
    """Combinations of labels, and for each of them the row of the store that fills each named column."""

    labels: pd.DataFrame
    names: list[str]
    rows: np.ndarray


def spread_draws(draws: Draws, *specs: str, regex: bool = False) -> pd.DataFrame:
    """A table with a column for each variable, and a row for each draw and combination of indices.

    A spec is a variable's name, or an array's with a column name for each index: "r_g[g,term]". An index with one label
    may be left blank, as in "r_g[g,]", and "r_g[g,term] | term" gives each term a column. Specs are joined on the draw
    and the index names that they share. With `regex`, each name is a pattern that must match a whole name.
    """
    return _table(draws, reduce(_joined, _selections(draws, specs, regex)))


def gather_draws(draws: Draws, *specs: str, regex: bool = False) -> pd.DataFrame:
    """A table with the variables stacked in `.variable` and `.value`. The specs are those of `spread_draws`."""
    selections = _selections(draws, specs, regex)
    stacked = [
        labels.take(np.tile(np.arange(len(labels)), len(names))).assign(
            **{".variable": np.repeat(np.array(names, object), len(labels))}
        )
        for labels, names, _ in selections
    ]
    labels = pd.concat(stacked, ignore_index=True)
    labels = labels[[*labels.columns.drop(".variable"), ".variable"]]
    rows = np.concatenate([selection.rows.T.ravel() for selection in selections])
    once = ~labels.assign(**{".value": rows}).duplicated().to_numpy()
    return _table(draws, _Selection(labels[once], [".value"], rows[once, None]))


def _selections(draws: Draws, specs: Sequence[str], regex: bool) -> list[_Selection]:
    if not specs or not all(isinstance(spec, str) for spec in specs):
        raise ArgumentError(f"Name the variables that you want, each as a string. {suggestion('', _choices(draws))}")
    return [selection for spec in specs for selection in _select(draws, spec, regex)]


def _select(draws: Draws, spec: str, regex: bool) -> list[_Selection]:
    parts = None if spec in draws else _INDEXED_SPEC.fullmatch(spec)
    if parts and (arrays := _matching(parts["name"], draws.arrays, regex)):
        indices = [index.strip() for index in parts["indices"].split(",")]
        return [_array_selection(draws, spec, name, indices, parts["wide"]) for name in arrays]
    if names := [spec] if spec in draws else _matching(spec, draws.names, regex):
        return [_Selection(pd.DataFrame(index=range(1)), names, np.array([[draws.row(name) for name in names]]))]
    if spec in draws.arrays:
        raise ArgumentError(f"{spec!r} is an array. Name a column for each index: {_example(draws, spec)!r}.")
    if parts and parts["name"] in draws:
        raise ArgumentError(f"{parts['name']!r} has no indices. Leave out the brackets.")
    pattern = " For a pattern, add `regex=True`." if not regex and re.search(r"[*+^$]", spec) else ""
    nearest = suggestion(parts["name"] if parts else spec, _choices(draws))
    raise ArgumentError(f"No variable matches {spec!r}. {nearest}{pattern}")


def _choices(draws: Draws) -> list[str]:
    in_arrays = {row for array in draws.arrays.values() for row in array.rows.flat}
    return [*(name for row, name in enumerate(draws.names) if row not in in_arrays), *draws.arrays]


def _example(draws: Draws, name: str) -> str:
    return f"{name}[{','.join('ijklmn'[: draws.arrays[name].rows.ndim])}]"


def _matching(pattern: str, names: Iterable[str], regex: bool) -> list[str]:
    if not regex or pattern in names:
        return [pattern] if pattern in names else []
    try:
        return list(filter(re.compile(pattern).fullmatch, names))
    except re.error as error:
        raise ArgumentError(f"{pattern!r} isn't a regular expression: {error}.") from error


def _array_selection(draws: Draws, spec: str, name: str, indices: list[str], wide: str | None) -> _Selection:
    array = draws.arrays[name]
    if len(indices) != array.rows.ndim:
        raise ArgumentError(f"{spec!r} has the wrong number of indices for {name!r}. Write {_example(draws, name)!r}.")
    axes: dict[str, tuple[Label, ...]] = {}
    for index, labels in zip(indices, array.labels, strict=True):
        if not index and len(labels) > 1:
            raise ArgumentError(
                f"The blank index in {spec!r} would mix {listing(labels)}. Give it a name, then filter on that column."
            )
        # A level may share its grouping factor's name, as "g" does in r_g.
        if index.isdigit() or (index and index in map(str, labels) and f"_{index}" not in name):
            raise ArgumentError(
                f"There is no variable {spec!r}, and {index!r} looks like a label, not a name for the column of "
                f"labels. Write {_example(draws, name)!r}, then filter the table."
            )
        if index in axes:
            raise ArgumentError(f"{spec!r} uses {index!r} twice. Each index needs a name of its own.")
        if index:
            axes[index] = labels
    rows, names = array.rows.reshape([len(labels) for labels in axes.values()]), [name]
    if wide is not None:
        if wide not in axes:
            raise ArgumentError(f"{spec!r} has no index {wide!r}. {suggestion(wide, axes)}")
        rows = np.moveaxis(rows, list(axes).index(wide), -1)
        names = list(map(str, axes.pop(wide)))
    rows = rows.reshape(-1, len(names))
    positions = np.indices([len(labels) for labels in axes.values()]).reshape(len(axes), len(rows))
    columns = {
        index: pd.Series(np.fromiter(labels, object)[position], dtype=object)
        for (index, labels), position in zip(axes.items(), positions, strict=True)
    }
    return _Selection(pd.DataFrame(columns, index=range(len(rows))), names, rows)


def _joined(left: _Selection, right: _Selection) -> _Selection:
    shared = list(left.labels.columns.intersection(right.labels.columns))
    sides = [side.labels.assign(**{key: range(len(side.labels))}) for key, side in ((".left", left), (".right", right))]
    pairs = pd.merge(*sides, on=shared) if shared else pd.merge(*sides, how="cross")
    on_left, on_right = pairs.pop(".left"), pairs.pop(".right")
    if on_left.nunique() < len(left.labels) or on_right.nunique() < len(right.labels):
        problem = f"{listing(left.names)} and {listing(right.names)} have different labels for {listing(shared)}"
        if not len(pairs):
            raise ArgumentError(f"{problem}. Give those indices different names, or use `gather_draws`.")
        warn(f"{problem}, and only those in both are kept. `gather_draws` keeps them all.", DataWarning)
    rows, names = np.hstack([left.rows[on_left], right.rows[on_right]]), left.names + right.names
    # A variable that two specs both match appears once.
    once = list({(name, rows[:, column].tobytes()): column for column, name in enumerate(names)}.values())
    return _Selection(pairs, [names[column] for column in once], rows[:, once])


def _table(draws: Draws, selection: _Selection) -> pd.DataFrame:
    labels, names, rows = selection
    columns = pd.Index([*labels.columns, *names, *ID_COLUMNS])
    if columns.has_duplicates:
        raise ArgumentError(
            f"Two columns would be named {columns[columns.duplicated()][0]!r}. "
            "Give each index a name of its own, and use the same names wherever an array is repeated."
        )
    combination = np.arange(len(labels)).repeat(draws.ndraws)
    parts = [
        pd.DataFrame({name: _typed(labels[name]).take(combination) for name in labels.columns}, copy=False),
        pd.DataFrame(draws.values[rows.T].reshape(len(names), -1).T, columns=names, copy=False),
        pd.DataFrame({name: np.tile(ids, len(labels)) for name, ids in draws.ids().items()}, copy=False),
    ]
    table = pd.concat([part for part in parts if part.shape[1]], axis=1)
    table.attrs[KEYS_ATTRIBUTE] = list(labels.columns)
    return table


def _typed(labels: pd.Series) -> pd.api.extensions.ExtensionArray:
    """Labels in their own type. Text becomes categorical, which keeps the levels' order in plots and comparisons."""
    kind = pd.api.types.infer_dtype(labels)
    if kind == "string":
        return pd.Categorical(labels, categories=list(labels.dropna().unique()))
    if kind == "integer" and labels.hasnans:
        return pd.array(labels, dtype="Int64")
    return labels.infer_objects().array
