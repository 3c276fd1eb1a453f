"""The observations that a likelihood refers to. Two likelihoods can be compared only if those are the same."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class ScoredResponse:
    """The observations of one response. Each array has an entry for every row."""

    name: str
    columns: frozenset[str]  # those of the table that it is computed from
    y: np.ndarray  # as modelled
    untransformed: np.ndarray
    derivative: np.ndarray  # the derivative of `y` with respect to `untransformed`
    is_density: np.ndarray  # or else the row's likelihood is a probability
    weights: np.ndarray  # 0 where the outcome is missing
    censoring: np.ndarray
    end: np.ndarray  # of an interval, and 0 in other rows

    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.name, self.columns, **{name: each[rows] for name, each in self._arrays().items()})

    @classmethod
    def end_to_end(cls, parts: Sequence[Self]) -> Self:
        arrays = {name: np.concatenate([each._arrays()[name] for each in parts]) for name in parts[0]._arrays()}
        columns = frozenset(name for each in parts for name in each.columns)
        return cls(", ".join(each.name for each in parts), columns, **arrays)

    def log_jacobian(self) -> np.ndarray:
        """The term that puts each row's log density on the untransformed outcome's scale. It is 0 for a probability."""
        with np.errstate(divide="ignore"):
            return self.weights * np.log(np.where(self.is_density & (self.weights > 0), np.abs(self.derivative), 1))


@dataclass(frozen=True, eq=False)
class Scored:
    """The responses whose likelihoods are added up in each row, and what identifies the rows."""

    responses: tuple[ScoredResponse, ...]
    data: pd.DataFrame  # the columns that the model used, with the user's index
    positions: np.ndarray  # of the rows in the user's table
    circular: bool = False  # whether the responses predict each other, so that they have no joint distribution

    @property
    def counted(self) -> np.ndarray:
        """The rows that have a likelihood: not those with no weight, or with every outcome missing."""
        return np.flatnonzero(np.any([each.weights > 0 for each in self.responses], axis=0))

    def take(self, rows: np.ndarray) -> Self:
        responses = tuple(each.take(rows) for each in self.responses)
        return replace(self, responses=responses, data=self.data.take(rows), positions=self.positions[rows])
