"""The part that each of the data's columns plays in a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ResponseColumns:
    """The columns and groupings that bear on one response."""

    predictors: tuple[str, ...] = ()  # with offsets, exposures and the columns of group-level slopes
    groups: tuple[str, ...] = ()
    weights: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ()  # the columns that the response is computed from
    log_base: float | None = None  # if the response is a logarithm, its base


@dataclass(frozen=True)
class Columns:
    effects: tuple[tuple[str, ...], ...] = ()  # each predictor, and each pair that interacts
    categorical: tuple[str, ...] = ()
    exposures: tuple[str, ...] = ()  # such as trials: set to 1, they give a prediction for each unit
    stepwise: tuple[str, ...] = ()  # those at whose values a prediction may jump
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # the columns that make each grouping
    matrices: tuple[str, ...] = ()  # the entries of `data2` that are used beside the columns
    by_response: Mapping[str, ResponseColumns] = field(default_factory=dict)

    @property
    def explanatory(self) -> list[str]:
        """The predictors of every response, and the columns that make the groupings."""
        predictors = [name for each in self.by_response.values() for name in each.predictors]
        return predictors + [name for factors in self.groups.values() for name in factors]
