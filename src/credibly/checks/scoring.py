"""Which of a fit's responses a comparison scores, and their log likelihood."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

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


def _outcome_columns(source: Fit | Scored) -> set[frozenset[str]]:
    """For each response of a fit, or of its cross-validation, the columns that it is computed from."""
    if isinstance(source, Scored):
        return {each.columns for each in source.responses}
    return set(map(_columns, source.model.observed()))


def responses_to_condition_on(fit: Fit, compared: Sequence[Fit | Scored]) -> list[str]:
    """The fit's responses that predict another, as x does in y ~ mi(x), and that not all the compared models have."""
    shared = set.intersection(*map(_outcome_columns, compared))
    responses = fit.model.observed()
    unshared = [each for each in responses if _columns(each) not in shared]
    predictors = [one for one in unshared if any(_predicts(one, each) for each in responses)]
    rest = [each for each in responses if each not in predictors]
    # A response that the remaining ones predict can't be conditioned on.
    if not rest or any(_predicts(one, other) for one in rest for other in predictors):
        return []
    return [each.name for each in predictors]


def log_likelihood(fit: Fit, resp: str | None = None, conditional_on: Collection[str] = ()) -> Prediction:
    """Each row's log likelihood, for one response or else all, conditional on the responses that are named."""
    responses = fit.model.observed()
    if resp is not None and len(responses) == 2:
        name = fit.model.observed(None, resp)[0].name
        own, other = responses if responses[0].name == name else responses[::-1]
        if _predicts(other, own) and not _predicts(own, other):  # its residual is then informative about this one's
            resp, conditional_on = None, [other.name]
    whole = Prediction.plan(fit, Purpose.LOG_LIK, options=PredictionOptions(resp=resp))
    if not conditional_on:
        return whole
    if len(whole.observations) > 1:
        return replace(whole, observations=[each for each in whole.observations if each.name not in conditional_on])
    # With correlated residuals, it is the joint likelihood divided by that of the response conditioned on.
    request = Request(Purpose.LOG_LIK, resp=single_margin(conditional_on), ndraws=whole.ndraws)
    (joint,), (margin,) = whole.observations, fit.model.observations(request, whole.draws, np.random.default_rng(0))
    known = np.any([~np.isnan(each.outcomes()) for each in responses if each.name not in conditional_on], axis=0)
    return replace(whole, observations=[joint.keeping(known), margin.keeping(known * -1.0)])


def single_margin(conditional_on: Collection[str]) -> str:
    """The one response to condition on, in a model with correlated residuals."""
    if len(conditional_on) > 1:
        raise ArgumentError(
            "With correlated residuals, a comparison can be conditional on one modelled predictor, but not on several. "
            "Give both models the same responses, or fit with cb.mvbf(..., rescor=False)."
        )
    return next(iter(conditional_on))


def scored_responses(fit: Fit, resp: str | None = None, conditional_on: Collection[str] = ()) -> Scored:
    """The outcomes that `log_likelihood` scores, in the form in which two fits' outcomes are compared."""
    chosen = [each for each in fit.model.observed(None, resp) if each.name not in conditional_on]
    predictions = (
        Prediction.plan(fit, Purpose.LOG_LIK, options=PredictionOptions(resp=each.name, ndraws=1)) for each in chosen
    )
    parts = [_scored_response(prediction.observations[0]) for prediction in predictions]
    if provenance := chosen[0].provenance:
        return Scored(tuple(parts), fit.data, provenance.positions, _predict_each_other(chosen))
    # A Model() has no table, and its observations stand end to end.
    whole = ScoredResponse.end_to_end(parts)
    return Scored((whole,), pd.DataFrame({whole.name: whole.y}), np.arange(len(whole.y)))


def _predict_each_other(responses: Sequence[Observation]) -> bool:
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
        assert isinstance(rows.distribution, Censored)
        end = np.where(censoring == INTERVAL, np.asarray(rows.distribution.end), 0)
        # Intervals from k - 0.5 to k + 0.5 give the probabilities of whole numbers, as a discrete family does.
        if ((censoring == INTERVAL) & (end - y == 1) & (y % 1 == 0.5)).all():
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
