"""The marginal likelihood by bridge sampling (Meng and Wong 1996), and Bayes factors."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from scipy.special import expit

from credibly.checks.scoring import only_margin, scored, unshared_predictors
from credibly.distributions.multivariate import Correlated
from credibly.draws import convergence, ess_bulk
from credibly.draws.alignment import aligned
from credibly.errors import ArgumentError, ModelError, ReliabilityWarning, warn
from credibly.fit.predictive import Predictive
from credibly.inference.density import Density
from credibly.inference.pipeline import run_sampler
from credibly.inference.reparameterise import reparameterised
from credibly.inference.settings import Settings
from credibly.kernel.evaluate import evaluate
from credibly.kernel.functions import LOG_2PI
from credibly.kernel.graph import inputs_of
from credibly.model.graph import ModelGraph
from credibly.model.observation import Observation
from credibly.sampler.nuts import STATISTICS
from credibly.sampler.target import Frame

LEAST_DRAWS, LARGEST_ERROR = 2000, 0.1  # a chain; on the log scale


def log_marginal_likelihood(fit: Predictive, *, seed: int | None = None) -> float:
    """The log probability of the data under the model, averaged over its priors, which must be proper.

    It rests on a run of its own, as it needs the sampler's coordinates. Unlike a posterior, it depends strongly on how
    wide the priors are. It is conditional on the predictors, the measured values in me() included.
    """
    _require_evidence(fit)
    return _conditional_evidence(fit, (), seed)


def _require_evidence(fit: Predictive) -> None:
    fit.require_posterior("A marginal likelihood")
    fit.model.graph.require_proper_priors("A marginal likelihood")


def _conditional_evidence(fit: Predictive, given: Sequence[str], seed: int | None = None) -> float:
    """log p(y | x) = log p(y, x) - log p(x), where x is what me() measures and the responses that are `given`."""
    settings = replace(fit.settings, thin=1, warmup=None, iter=2 * max(fit.settings.kept, LEAST_DRAWS))
    settings = settings if seed is None else replace(settings, seed=seed)
    graph = reparameterised(fit.model.posterior())
    predictors = [each for each in fit.model.graph.observations if each.measures]
    predictors += _margins(graph.observations[len(predictors) :], given)
    joint = _log_evidence(graph, settings)
    if not predictors:
        return joint
    alone = _model_of(predictors, fit.model.graph)
    if any(block.coordinates() for block in alone.blocks):
        return joint - _log_evidence(alone, replace(settings, init=None))
    constants = alone.simulate(np.random.default_rng(0), 1)
    return joint - float(sum(each.sum() for each in evaluate([each.log_lik() for each in predictors], constants)))


def _margins(responses: Sequence[Observation], names: Sequence[str]) -> list[Observation]:
    if len(responses) > 1 or not names:
        return [each for each in responses if each.name in names]
    (joint,) = responses
    at = joint.columns.index(only_margin(names))
    return [replace(joint, distribution=cast(Correlated, joint.distribution).margins[at], y=joint.y[at])]


def _model_of(observations: list[Observation], graph: ModelGraph) -> ModelGraph:
    """These observations, with only the parameters that they rest on. The others' priors integrate to 1."""
    keys, blocks = {key for each in observations for key in inputs_of(each.y, *each.distribution.values())}, []
    for block in reversed(graph.blocks):
        if keys.intersection(block.gives()):
            keys.update(block.needs())
            blocks.append(block)
    return ModelGraph(blocks[::-1], observations=observations)


def _log_evidence(graph: ModelGraph, settings: Settings) -> float:
    density = Density(graph, record_coordinates=True)
    size, dense = len(density.target.centre), density.target.dense
    table = np.zeros((size + len(STATISTICS), settings.chains * settings.kept))
    divergences = run_sampler(density, settings, table)[-1].divergences
    by_chain = table.reshape(len(table), settings.chains, -1)
    settled = not divergences and convergence(by_chain[:size]).rhat.max() < 1.05
    early, late = (half.reshape(len(table), -1) for half in np.array_split(by_chain, 2, axis=2))

    factor = np.linalg.cholesky(np.atleast_2d(np.cov(early[:dense]))) if dense else np.empty((0, 0))
    proposal = Frame(early[:size].mean(axis=1), factor, early[dense:size].std(axis=1))
    log_volume = np.log(np.diag(factor)).sum() + np.log(proposal.scales).sum() + 0.5 * size * LOG_2PI
    moved = late[:size] - proposal.shift[:, None]
    distances = np.square(np.linalg.solve(factor, moved[:dense])).sum(axis=0) + proposal.scales**-2 @ moved[dense:] ** 2
    at_posterior = late[size] + 0.5 * distances + log_volume
    code, rng = density.target.workspace(), np.random.default_rng([settings.seed or 0, 2])
    standard = (rng.standard_normal(size) for _ in at_posterior)
    at_proposal = np.array([code(proposal.position(x))[0] + 0.5 * x @ x + log_volume for x in standard])
    estimate, error = _bridge(at_posterior, np.nan_to_num(at_proposal, nan=-np.inf), settings.chains)
    if not np.isfinite(estimate):
        raise ModelError("The posterior is too far from normal for bridge sampling. Compare models with loo_compare().")
    if error > LARGEST_ERROR or not settled:
        cause = f"its error is about {error:.2g} on the log scale" if settled else "its run failed the sampler's checks"
        warn(f"The marginal likelihood is unreliable: {cause}. Raise `iter`, or use loo_compare().", ReliabilityWarning)
    return float(estimate - sum(block.log_mass() for block in density.graph.blocks))


def _bridge(at_posterior: np.ndarray, at_proposal: np.ndarray, chains: int) -> tuple[float, float]:
    """The log ratio of normalising constants and its standard error, from log density ratios at equally many draws."""
    estimate = np.median(at_posterior)
    with np.errstate(all="ignore"):
        for _ in range(200):
            above, below = expit(at_proposal - estimate), expit(estimate - at_posterior)
            change = np.log(above.mean() / below.mean())
            estimate += change
            if not abs(change) > 1e-8:
                break
        effective = np.fmin(ess_bulk(below.reshape(chains, -1)), len(below))
        return estimate, np.sqrt(
            above.var() / above.mean() ** 2 / len(above) + below.var() / below.mean() ** 2 / effective
        )


def bayes_factor(a: Predictive, b: Predictive, *, log: bool = False) -> float:
    """How many times more probable the data are under the first model than under the second.

    The fits must be of the same outcomes, as for `loo_compare`, and it is conditional on their predictors.
    """
    if not isinstance(a, Predictive) or not isinstance(b, Predictive):
        raise ArgumentError("bayes_factor() takes two fits.")
    fits = {"a": a, "b": b}
    given = {name: unshared_predictors(fit, [a, b]) for name, fit in fits.items()}
    alignments = aligned({name: scored(fit, given=given[name]) for name, fit in fits.items()})
    for fit in fits.values():
        _require_evidence(fit)
    first, second = (
        _conditional_evidence(fit, given[name]) + alignments[name].shift.sum() for name, fit in fits.items()
    )
    difference = float(first - second)
    with np.errstate(over="ignore"):
        return difference if log else float(np.exp(difference))
