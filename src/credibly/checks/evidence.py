"""The marginal likelihood by bridge sampling (Meng and Wong 1996), and Bayes factors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from credibly.arguments import strict
from credibly.checks.scoring import responses_to_condition_on, scored_responses, single_margin
from credibly.distributions.multivariate import Correlated
from credibly.draws.alignment import aligned
from credibly.errors import ArgumentError
from credibly.fit.fit import Fit
from credibly.fit.requirements import require_one_posterior
from credibly.inference.bridge import log_evidence
from credibly.inference.reparameterise import reparameterised
from credibly.kernel.evaluate import evaluate
from credibly.kernel.graph import inputs_of
from credibly.model.graph import ModelGraph
from credibly.model.observation import Observation

LEAST_DRAWS = 2000  # in each chain


def log_marginal_likelihood(fit: Fit, seed: int | None) -> float:
    _require_evidence(fit)
    return _conditional_evidence(fit, (), seed)


def _require_evidence(fit: Fit) -> None:
    require_one_posterior(fit, "A marginal likelihood")
    fit.model.graph.require_proper_priors("A marginal likelihood")


def _conditional_evidence(fit: Fit, conditional_on: Sequence[str], seed: int | None = None) -> float:
    """log p(y | x) = log p(y, x) - log p(x), where x is what me() measures and the responses to condition on."""
    settings = replace(fit.settings, thin=1, warmup=None, iter=2 * max(fit.settings.kept, LEAST_DRAWS))
    settings = settings if seed is None else replace(settings, seed=seed)
    graph = reparameterised(fit.model.posterior())
    predictors = [each for each in fit.model.graph.observations if each.measures]
    predictors += _margins(graph.observations[len(predictors) :], conditional_on)
    joint = log_evidence(graph, settings)
    if not predictors:
        return joint
    alone = _model_of(predictors, fit.model.graph)
    if any(block.coordinates() for block in alone.blocks):
        return joint - log_evidence(alone, replace(settings, init=None))
    constants = alone.simulate(np.random.default_rng(0), 1)
    return joint - float(sum(each.sum() for each in evaluate([each.log_lik() for each in predictors], constants)))


def _margins(responses: Sequence[Observation], names: Sequence[str]) -> list[Observation]:
    """The named responses, each with its marginal distribution."""
    if len(responses) > 1 or not names:
        return [each for each in responses if each.name in names]
    (joint,) = responses
    at = joint.columns.index(single_margin(names))
    assert isinstance(joint.distribution, Correlated) and isinstance(joint.y, tuple)
    return [replace(joint, distribution=joint.distribution.margins[at], y=joint.y[at])]


def _model_of(observations: list[Observation], graph: ModelGraph) -> ModelGraph:
    """These observations, with only the parameters that they rest on. The others' priors integrate to 1."""
    keys, blocks = set(inputs_of(*(each.log_lik() for each in observations))), []
    for block in reversed(graph.blocks):
        if keys.intersection(block.defines()):
            keys.update(block.needs())
            blocks.append(block)
    return ModelGraph(blocks[::-1], observations=observations)


@strict
def bayes_factor(a: Fit, b: Fit, *, log: bool = False) -> float:
    """How many times more probable the data are under the first model than under the second.

    The fits must be of the same outcomes, as for `loo_compare`, and it is conditional on their predictors.
    """
    if not isinstance(a, Fit) or not isinstance(b, Fit):
        raise ArgumentError("bayes_factor() takes two fits.")
    fits = {"a": a, "b": b}
    conditional_on = {name: responses_to_condition_on(fit, [a, b]) for name, fit in fits.items()}
    alignments = aligned(
        {name: scored_responses(fit, conditional_on=conditional_on[name]) for name, fit in fits.items()}
    )
    for fit in fits.values():
        _require_evidence(fit)
    first, second = (
        _conditional_evidence(fit, conditional_on[name]) + alignments[name].shift.sum() for name, fit in fits.items()
    )
    difference = float(first - second)
    with np.errstate(over="ignore"):
        return difference if log else float(np.exp(difference))
