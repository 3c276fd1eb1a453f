"""The hook for arguments of gr() under which the effects of different levels depend on each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import numpy as np

from credibly.draws.labels import Label
from credibly.formula import Node, deparse
from credibly.kernel.expr import Expr, Value
from credibly.model.levels import Loading
from credibly.regression.builder import Builder
from credibly.regression.rows import TrainingData

State = TypeVar("State", bound="LevelCovarianceState")


@dataclass(frozen=True, eq=False)
class LevelCovarianceState:
    """What was learned of how the levels are related. It is saved as a `TermState` is."""


class LevelCovariance(Generic[State]):
    """The levels' effects are a linear map of as many independent ones, which are what the sampler moves.

    Every coefficient that varies by the grouping gets the same map, and keeps its own sd and correlations.
    """

    option: ClassVar[str]  # the argument of gr() that asks for it
    matrices: Sequence[str] = ()  # the entries that it reads from `data2`
    typical_sd: float  # of a level's effect, as a multiple of the term's sd; set by `declare`

    def __init__(self, value: Node, group: str) -> None:
        self.group, self.symbol = group, deparse(value)  # the report calls the levels' covariance matrix this

    def learn(self, data: TrainingData, levels: Sequence[Label], counts: np.ndarray) -> State:
        """`counts` are the training rows at each level."""
        raise NotImplementedError

    def declare(self, state: State, builder: Builder, levels: Sequence[Label]) -> None:
        raise NotImplementedError

    def correlated(self, independent: Expr) -> Value:
        """The levels' effects."""
        raise NotImplementedError

    def loading(self, by_level: Loading) -> Loading:
        """How the rows load on the independent effects, from how they load on the levels'."""
        raise NotImplementedError

    def new_effects(self, labels: Sequence[Label], fitted: np.ndarray, independent: np.ndarray) -> np.ndarray:
        """Draws for unseen levels, given those of the `fitted` ones. All three are levels by draws."""
        raise NotImplementedError
