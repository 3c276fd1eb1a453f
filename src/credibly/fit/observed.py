"""The outcomes that a fit was given, response by response."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from credibly.draws.labels import Label
from credibly.errors import ArgumentError, listing
from credibly.fit.fitted_model import FittedModel
from credibly.model.definition import ModelDefinition
from credibly.model.observation import Observation


@dataclass(frozen=True, eq=False)
class Observed:
    """One response in the fitted rows. Its arrays are copies."""

    name: str
    y: np.ndarray  # NaN where mi() allows a gap
    categories: tuple[Label, ...]  # the labels of an ordinal or nominal outcome
    weights: np.ndarray | None
    censoring: np.ndarray | None  # in each row: -1 left, 0 none, 1 right, 2 within an interval
    discrete: bool

    @classmethod
    def of(cls, rows: Observation) -> "Observed":
        weights, censoring = (None if each is None else each.copy() for each in (rows.weights, rows.censoring))
        return cls(rows.name, rows.outcomes(), rows.labels, weights, censoring, rows.discrete)


def one_response(model: ModelDefinition, resp: str | None) -> Observation:
    """The named response, or the only one."""
    first, *others = responses = model.observed(None, resp)
    if others:
        names = listing(each.name for each in responses)
        raise ArgumentError(f"The model has the responses {names}. Choose one with resp=.")
    return first


def coded_outcomes(fit: FittedModel, resp: str | None) -> Observed:
    """One response, with its categories counted from 1 as a `Prediction` has them."""
    return Observed.of(one_response(fit.model, resp))


def on_own_scale(observation: Observation) -> Observation:
    """The response with an ordered scale's own numbers, such as 0 to 10, in place of its categories' positions."""
    return replace(observation, y=observation.scored(observation.outcomes())) if observation.scores else observation


def stacked_outcomes(observations: Sequence[Observation], *, exact_only: bool = False) -> np.ndarray:
    """Responses that share their rows stand side by side, and others end to end.

    With `exact_only`, censored outcomes are NaN.
    """
    columns = [each.outcomes() for each in observations]
    for column, each in zip(columns, observations, strict=True):
        if exact_only and each.censoring is not None:
            column[each.censoring != 0] = np.nan
    if len(columns) == 1 or observations[-1].first_row:
        return np.concatenate(columns)
    return np.column_stack(columns)
