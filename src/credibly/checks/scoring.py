"""Which of a fit's responses a comparison scores, and their log likelihood."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import cast

import numpy as np
import pandas as pd

from credibly.distributions.censored import INTERVAL, Censored
from credibly.draws.scored import Scored, ScoredResponse
from credibly.errors import ArgumentError
from credibly.fit.fit import Fit
from credibly.fit.options import PredictionOptions
from credibly.fit.prediction import Prediction
from credibly.model.observation import Observation, Untransformed
from credibly.model.request import Purpose, Request


def _columns(response: Observation) -> frozenset[str]:
    return response.provenance.columns if response.provenance else frozenset([response.name])


def _predicts(one: Observation, other: Observation) -> bool:
    return one is not other and one.provenance is not None and one.provenance.predicts(other.provenance)


def unshared_predictors(fit: Fit, models: Sequence[Fit | Scored]) -> list[str]:
    """The fit's responses that predict another, as x does in y ~ mi(x), and that not all these models have."""
    shared = set.intersection(
        *(
            {each.columns for each in model.responses}
            if isinstance(model, Scored)
            else set(map(_columns, model.model.observed()))
            for model in models
        )
    )
    responses = fit.model.observed()
    given = [
        one for one in responses if _columns(one) not in shared and any(_predicts(one, each) for each in responses)
    ]
    rest = [each for each in responses if each not in given]
    # What the remaining responses predict can't be taken as given.
    return (
        []
        if not rest or any(_predicts(one, other) for one in rest for other in given)
        else [each.name for each in given]
    )


def log_likelihood(fit: Fit, resp: str | None = None, given: Collection[str] = ()) -> Prediction:
    """Each row's, for one response or else all, conditional on those that are `given`."""
    responses = fit.model.observed()
    if resp is not None and len(responses) == 2:
        name = fit.model.observed(None, resp)[0].name
        own, other = responses if responses[0].name == name else responses[::-1]
        if _predicts(other, own) and not _predicts(own, other):  # its residual then tells of this one's, too
            resp, given = None, [other.name]
    whole = Prediction.plan(fit, Purpose.LOG_LIK, options=PredictionOptions(resp=resp))
    if not given:
        return whole
    if len(whole.observations) > 1:
        return replace(whole, observations=[each for each in whole.observations if each.name not in given])
    # With correlated residuals, it is the joint likelihood over that of the given response.
    request = Request(Purpose.LOG_LIK, resp=only_margin(given), ndraws=whole.ndraws)
    (joint,), (margin,) = whole.observations, fit.model.observations(request, whole.draws, np.random.default_rng(0))
    known = np.any([~np.isnan(each.outcomes()) for each in responses if each.name not in given], axis=0)
    return replace(whole, observations=[joint.keeping(known), margin.keeping(known * -1.0)])


def only_margin(given: Collection[str]) -> str:
    if len(given) > 1:
        raise ArgumentError(
            "With correlated residuals, a comparison can be conditional on one modelled predictor, but not on several. "
            "Give both models the same responses, or fit with cb.mvbf(..., rescor=False)."
        )
    return next(iter(given))


def scored_responses(fit: Fit, resp: str | None = None, given: Collection[str] = ()) -> Scored:
    """What `log_likelihood` is the likelihood of."""
    chosen = [each for each in fit.model.observed(None, resp) if each.name not in given]
    predictions = (
        Prediction.plan(fit, Purpose.LOG_LIK, options=PredictionOptions(resp=each.name, ndraws=1)) for each in chosen
    )
    parts = [_scored_response(prediction.observations[0]) for prediction in predictions]
    if provenance := chosen[0].provenance:
        return Scored(tuple(parts), fit.data, provenance.positions, _is_circular(chosen))
    # A Model() has no table, and its observations stand end to end.
    whole = ScoredResponse.end_to_end(parts)
    return Scored((whole,), pd.DataFrame({whole.name: whole.y}), np.arange(len(whole.y)))


def _is_circular(responses: Sequence[Observation]) -> bool:
    try:
        TopologicalSorter({each: [one for one in responses if _predicts(one, each)] for each in responses}).prepare()
    except CycleError:
        return True
    return False


def _scored_response(rows: Observation) -> ScoredResponse:
    y, zeros = rows.outcomes(), np.zeros(rows.size)
    before = rows.provenance.untransformed() if rows.provenance else Untransformed(y)
    is_density = ~(zeros.astype(bool) | rows.distribution.has_mass_at(y.reshape(rows.size, -1)[:, 0]))
    censoring, end = zeros, zeros
    if rows.censoring is not None:
        censoring = rows.censoring
        end = np.where(censoring == INTERVAL, cast(Censored, rows.distribution).end, 0)
        if ((censoring == INTERVAL) & (end - y == 1) & (y % 1 == 0.5)).all():  # the probabilities of whole numbers
            y, censoring, end, before = y + 0.5, zeros, zeros, Untransformed(y + 0.5)
    return ScoredResponse(
        rows.name,
        _columns(rows),
        y,
        before.values,
        zeros + before.derivative,
        is_density,
        rows.weights_or_ones(),
        censoring,
        end,
    )
