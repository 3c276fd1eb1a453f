"""The outcomes that a fit was given, response by response."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from credibly.errors import ArgumentError, listing
from credibly.fit.posterior import Posterior
from credibly.model.observation import Observation


@dataclass(frozen=True, eq=False)
class Observed:
    """One response in the fitted rows. Its arrays are copies."""

    name: str
    y: np.ndarray  # NaN where mi() allows a gap
    categories: tuple[Any, ...]  # the labels of an ordinal or nominal outcome
    weights: np.ndarray | None
    censoring: np.ndarray | None  # in each row: -1 left, 0 none, 1 right, 2 within an interval
    discrete: bool

    @classmethod
    def of(cls, rows: Observation) -> "Observed":
        weights, censoring = (None if each is None else each.copy() for each in (rows.weights, rows.censoring))
        return cls(rows.name, stacked_outcomes([rows]), rows.labels, weights, censoring, rows.discrete)


def observed_rows(fit: Posterior, newdata: Any = None, resp: str | None = None) -> Sequence[Observation]:
    return fit.model.observed(newdata, resp)


def one_response(fit: Posterior, resp: str | None) -> Observation:
    first, *others = observed_rows(fit, resp=resp)
    if others:
        raise ArgumentError(f"The model has the responses {listing(fit.responses)}. Choose one with resp=.")
    return first


def coded_outcomes(fit: Posterior, resp: str | None) -> Observed:
    """One response, with its categories counted from 1 as a `Prediction` has them."""
    return Observed.of(one_response(fit, resp))


def scored(observation: Observation) -> Observation:
    return replace(observation, y=observation.scored(observation.y))


def stacked_outcomes(observations: Sequence[Observation], *, exact_only: bool = False) -> np.ndarray:
    """Responses that share their rows stand side by side, and others end to end. `exact_only` blanks censored ones."""
    columns = [np.stack(each.y, axis=-1) if isinstance(each.y, tuple) else np.array(each.y) for each in observations]
    for column, each in zip(columns, observations, strict=True):
        if exact_only and each.censoring is not None:
            column[each.censoring != 0] = np.nan
    if len(columns) == 1 or observations[-1].first_row:
        return np.concatenate(columns)
    return np.column_stack(columns)
