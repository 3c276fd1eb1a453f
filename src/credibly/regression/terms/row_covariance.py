"""The hook for terms under which the residuals of different rows depend on each other, as with ar()."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from credibly.distributions.base import Distribution
from credibly.families.family import Family
from credibly.formula import Node
from credibly.kernel.expr import Expr, Value
from credibly.model.request import Request
from credibly.regression.rows import PredictionDraws, Rows


@dataclass(frozen=True)
class IndependentModel:
    """A response on the rows asked about, as it would be if they were independent."""

    label: str
    family: Family
    outcome: Node
    mean: Value
    distribution: Callable[[Value], Distribution]  # around a mean that is given
    spread_nodes: Sequence[Node]  # the expressions on which a row's residual sd depends
    training_residuals: Callable[[], Value]  # with a parameter for each missing outcome


class Conditional(NamedTuple):
    """Each row given the others that it depends on."""

    mean: Value
    distribution: Distribution | None = None  # if it isn't the family's own around that mean


class RowCovariance(Protocol):
    """The likelihood stays a product over rows, each conditional on others, so that LOO has a value for each."""

    label: str

    def parameters(self) -> Sequence[Expr]:
        """Those that `simulate` needs draws of."""

    def outcome_nodes(self, request: Request, outcome: Node) -> Sequence[Node]:
        """The expressions by which it reads outcomes from new data, if that has any to condition on."""

    def conditional(self, rows: Rows, model: IndependentModel) -> Conditional:
        """For the sampler and for every kind of prediction."""

    def simulate(self, draws: PredictionDraws, independent: Distribution, outcomes: np.ndarray) -> np.ndarray:
        """Turn outcomes of the training rows, drawn from `independent`, into a joint draw. No observed one enters."""
