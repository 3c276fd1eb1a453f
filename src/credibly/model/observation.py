"""Observed outcomes and their distribution, for sampling and for prediction alike."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias, cast

import numpy as np

from credibly.distributions.base import Distribution
from credibly.draws.labels import Label
from credibly.errors import ArgumentError, suggestion
from credibly.formula import Node
from credibly.kernel.expr import Expr, Value, scale, where
from credibly.kernel.rows import RowChoice

ByRow: TypeAlias = Value | tuple[Value, ...]  # a tuple has one for each category, or for each of several responses


@dataclass(frozen=True, eq=False)
class Untransformed:
    """Outcomes as the table has them, before the formula transformed them or numbered their categories."""

    values: np.ndarray
    derivative: np.ndarray | float = 1.0  # of the modelled outcomes with respect to them


@dataclass(frozen=True, eq=False)
class Provenance:
    """How a formula's response in the fitted rows relates to the user's table."""

    positions: np.ndarray  # of the rows in that table
    columns: frozenset[str]  # those that the outcomes are computed from
    predictors: frozenset[str]  # the names that its distribution depends on
    untransformed: Callable[[], Untransformed]
    completed: Value  # under mi(): the outcomes, with a parameter in each gap

    def predicts(self, other: "Provenance | None") -> bool:
        return other is not None and not self.columns.isdisjoint(other.predictors)


@dataclass(frozen=True, eq=False)
class Observation:
    """One response on some rows. Its distribution's arguments are expressions in the model's parameters."""

    name: str
    size: int
    distribution: Distribution
    y: ByRow | None = None  # None for new data that has no outcomes
    weights: np.ndarray | None = None
    parameters: Mapping[str, ByRow] = field(default_factory=dict)  # by dpar, the main one first
    linear: Mapping[str, ByRow] = field(default_factory=dict)  # the same before their inverse links
    labels: tuple[Label, ...] = ()  # what the outcomes stand for, where they are categories
    columns: tuple[Label, ...] = ()  # the responses or the linear predictors, where it holds several
    censoring: np.ndarray | None = None  # in each row: -1 left, 0 none, 1 right, 2 within an interval
    discrete: bool = False
    first_row: int = 0  # among all of a model's rows, where different observations have different ones
    scores: tuple[Label, ...] = ()  # the labels of ordered categories, where they are numbers
    circular: bool = False
    averaged_over: tuple[str, ...] = ()  # the groupings whose population its values are averages over
    provenance: Provenance | None = None
    measures: Node | None = None  # the predictor, if it holds the measurements in me() and no response

    def scored(self, outcomes: np.ndarray) -> np.ndarray:
        """Categories count from 1 within the model. A scale such as 0 to 10 gets its own numbers back."""
        return np.array(self.scores, float)[outcomes.astype(np.intp) - 1] if self.scores else outcomes

    def outcomes(self) -> np.ndarray:
        """A copy of `y`, where that is data: a number for each row, or rows by columns."""
        return np.column_stack([np.asarray(each) for each in self.y]) if isinstance(self.y, tuple) else np.array(self.y)

    def weights_or_ones(self) -> np.ndarray:
        return np.ones(self.size) if self.weights is None else self.weights

    def log_density(self) -> Value:
        # A distribution of several columns takes them as a tuple.
        return self.distribution.log_density(cast(Value, self.y)) + self.distribution.log_validity()

    def log_lik(self) -> Value:
        """Where a parameter is outside its range, the density may be NaN, but the likelihood is 0."""
        value, validity = self.log_density(), self.distribution.log_validity()
        if isinstance(validity, Expr):
            value = where(validity < 0, -np.inf, value)
        return value if self.weights is None else scale(self.weights, value)

    def select(self, values: Mapping[str, ByRow], dpar: str | None) -> ByRow:
        """One of `linear` or `parameters`: the named one, or the main one."""
        if dpar is not None and dpar not in values:
            raise ArgumentError(f"The model has no parameter {dpar!r}. {suggestion(dpar, values)}")
        return values[dpar] if dpar else next(iter(values.values()))

    def map(self, change: Callable[[Value], Value], size: int) -> "Observation":
        def changed(value: ByRow) -> ByRow:
            return tuple(map(change, value)) if isinstance(value, tuple) else change(value)

        def changed_data(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else np.asarray(change(values))

        return replace(
            self,
            size=size,
            distribution=self.distribution.map(change),
            y=None if self.y is None else changed(self.y),
            weights=changed_data(self.weights),
            censoring=changed_data(self.censoring),
            parameters={name: changed(value) for name, value in self.parameters.items()},
            linear={name: changed(value) for name, value in self.linear.items()},
        )

    def keeping(self, mask: np.ndarray | None) -> "Observation":
        """The same, with no weight on the rows outside the mask."""
        return self if mask is None else replace(self, weights=mask * (1.0 if self.weights is None else self.weights))

    def take(self, rows: np.ndarray | slice) -> "Observation":
        size = len(range(self.size)[rows] if isinstance(rows, slice) else rows)
        return self.map(RowChoice(rows), size)
