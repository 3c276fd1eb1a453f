"""The rows at which a predictor's effect is worked out: it varies, and everything else is held."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from credibly.draws.inputs import as_table, checked_columns
from credibly.effects.arrays import evenly_spaced
from credibly.effects.labels import levels_of, value_labels
from credibly.effects.reference import as_days
from credibly.errors import ArgumentError, ModelError, suggestion
from credibly.fit.fit import Fit
from credibly.model.structure import Structure

Effects = str | Sequence[str | tuple[str, ...]] | None
_MOST_NAMED_DATES = 6


@dataclass(frozen=True)
class Sweep:
    """The values that one column is set to, and their labels if it is drawn as categories."""

    column: str
    values: Sequence[object]
    labels: Sequence[str] = ()
    dated: bool = False  # whether they are dates, drawn along an axis of days

    def positions(self, column: pd.Series) -> np.ndarray:
        """Where numbers or dates lie along the axis."""
        return np.asarray(as_days(column) if self.dated else column, dtype=float)

    def nearest(self, column: pd.Series) -> np.ndarray:
        """For each row, the position of its value among these, or of the closest number, or else -1."""
        if column.dtype.kind in "iuf":
            return np.abs(column.to_numpy(float)[:, None] - np.array(self.values, float)).argmin(axis=1)
        return pd.Index(self.values, dtype=object).get_indexer(column.astype(object))


@dataclass(frozen=True)
class Effect:
    """A column along the x axis, and perhaps a second whose values get a curve each."""

    along: Sweep
    by: Sweep | None

    @property
    def columns(self) -> list[str]:
        return [sweep.column for sweep in (self.along, self.by) if sweep]

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    def conditions(self, conditions: pd.DataFrame) -> pd.DataFrame:
        """The distinct conditions on other columns, with their labels in `cond__`."""
        others = conditions.drop(columns=self.columns, errors="ignore")
        others = others.drop_duplicates() if others.shape[1] else others.iloc[:1]
        labels = [[f"{name} = {label}" for label in value_labels(others[name])] for name in others]
        return others.assign(cond__=[", ".join(row) for row in zip(*labels, strict=True)] or "")

    def grid(self, reference: pd.DataFrame, conditions: pd.DataFrame) -> pd.DataFrame:
        """A row for each condition and each value of the effect's columns, with other columns as in `reference`."""
        along = self.along
        x = np.arange(1.0, len(along.values) + 1) if along.labels else along.positions(pd.Series(along.values))
        rows = pd.DataFrame({along.column: along.values, "effect1__": x})
        by = {self.by.column: self.by.values, "effect2__": self.by.labels} if self.by else {"effect2__": [""]}
        rows = self.conditions(conditions).merge(pd.DataFrame(by), how="cross").merge(rows, how="cross")
        return rows.merge(reference.drop(columns=rows.columns, errors="ignore"), how="cross")


def chosen_effects(
    fit: Fit,
    structure: Structure,
    data: pd.DataFrame,
    effects: Effects,
    int_conditions: Mapping[str, ArrayLike],
    resolution: int,
) -> list[Effect]:
    """The effects that were asked for, or else all that bear on this response, each with its columns' values."""
    predictors = structure.predictors
    own = [effect for effect in fit.effects if predictors.issuperset(effect)]
    if effects is None and not own:
        raise ModelError(f"{structure.response} has no predictors, so it has no effects to plot. Use plot().")
    asked = own if effects is None else [effects] if isinstance(effects, str) else effects
    if not asked:
        raise ArgumentError("`effects` is empty. Name a predictor, such as 'x' or 'x:g', or leave it out.")
    checked_columns(data, list(int_conditions))

    def sweep(name: str, first: bool) -> Sweep:
        column, stated = data[name], int_conditions.get(name)
        if column.nunique() > _MOST_NAMED_DATES and as_days(column) is not None:
            return _through_dates(column, stated, resolution if first else 3, along=first)
        categorical = name in fit.categorical_columns or column.nunique() <= (2 if first else 3)
        if stated is not None:
            values = pd.unique(pd.Series(stated)).tolist()
        elif categorical:
            values = levels_of(column)[1]
        elif first:
            values = np.linspace(column.min(), column.max(), resolution).tolist()
        else:
            spread = column.mean() + column.std() * np.array([-1, 0, 1])
            values = np.unique(spread.clip(column.min(), column.max())).tolist()
        return Sweep(name, values, value_labels(values) if categorical or not first else ())

    chosen = []
    for names in dict.fromkeys(_columns_of(structure.response, data, each) for each in asked):
        first, *second = sorted(names, key=lambda name: bool(sweep(name, True).labels))  # numbers go along the axis
        chosen.append(Effect(sweep(first, True), sweep(second[0], False) if second else None))
    return chosen


def _through_dates(column: pd.Series, stated: ArrayLike | None, count: int, *, along: bool) -> Sweep:
    """Evenly spread dates. Only those that occur are used, as the formula may read them as categories."""
    dates = pd.Series(column if stated is None else stated).drop_duplicates().sort_values()
    values = (dates.iloc[evenly_spaced(len(dates), count)] if stated is None else dates).tolist()
    return Sweep(str(column.name), values, () if along else value_labels(values), dated=along)


def _columns_of(response: str, data: pd.DataFrame, effect: str | tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(effect, str):
        names = [effect] if effect in data else [name.strip().strip("`") for name in effect.split(":")]
    else:
        names = list(effect)
    known = [name for name in data.columns if name != response]
    for name in names:
        if name not in known:
            raise ArgumentError(f"The model has no predictor {name!r}. {suggestion(name, known)}")
    if not 1 <= len(set(names)) == len(names) <= 2:
        raise ArgumentError(f"An effect is one predictor or two, not {effect!r}. Set a third with conditions=.")
    return tuple(names)


def condition_rows(data: pd.DataFrame, conditions: object) -> pd.DataFrame:
    """A table's rows as they are, or every combination of a dict's values."""
    table = pd.DataFrame(index=[0])
    if isinstance(conditions, Mapping):
        for name, values in conditions.items():
            table = table.merge(pd.Series(values).to_frame(name), how="cross")
    elif conditions is not None:
        table = as_table(conditions)
    if table is None or not len(table):
        raise ArgumentError("`conditions` takes values for columns, as in {'g': ['a', 'b']}, or a table with rows.")
    return table[checked_columns(data, list(table.columns))]
