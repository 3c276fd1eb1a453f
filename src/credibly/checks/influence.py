"""How much the priors matter."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from credibly.arguments import strict
from credibly.distributions.base import Distribution
from credibly.draws import sensitivity
from credibly.errors import ArgumentError, ModelError, suggestion
from credibly.fit.namesakes import Namesakes
from credibly.fit.posterior import Posterior
from credibly.fit.prediction import CELLS_IN_BLOCK, Prediction
from credibly.kernel.evaluate import Evaluator, evaluate
from credibly.model.draws_by_key import DrawsByKey
from credibly.model.request import Purpose
from credibly.model.shortcuts import log_likelihood

AnyFit = TypeVar("AnyFit", bound=Posterior)
Names = str | Sequence[str] | None


def priors(fit: Posterior) -> dict[str, Distribution]:
    """The prior of each variable that has one of its own."""
    return {name: prior for block in fit.model.graph.blocks for name, prior in block.marginals().items()}


def without_prior(fit: AnyFit, name: str, *others: str) -> AnyFit:
    """A new fit in which these variables' priors are flat, and all other priors are kept."""
    known, model = priors(fit), fit.model
    for each in (name, *others):
        if each not in known:
            raise ArgumentError(f"{each!r} has no prior of its own. {suggestion(each, known)}")
        model = model.without_prior(each)
    refit = fit.sampled(model, replace(fit.settings, sample_prior="no", refresh=0))
    if not refit.diagnostics.ok:
        names = ", ".join((name, *others))
        raise ModelError(f"The data alone don't settle {names}: with a flat prior, the sampler fails its checks.")
    return refit


def _whole_log_prior(fit: Posterior, given: DrawsByKey) -> np.ndarray:
    """Worked out again for draws that the user gave, which may have been edited, if they hold all that it needs."""
    if not fit.attempts:
        lprior = Evaluator([fit.model.graph.log_prior(in_lprior=True)])
        if all(key in given.names for key in lprior.inputs):
            return np.broadcast_to(lprior(given)[0], fit.ndraws)
    return fit.draws["lprior"]


def log_prior(fit: Posterior, priors: Names = None) -> np.ndarray:
    """Each draw's log prior density: of all top-level priors, or of those of these classes or variables."""
    graph, given, total = fit.model.graph, DrawsByKey(fit.model.graph, fit.draws), np.zeros(fit.ndraws)
    if priors is None:
        return _whole_log_prior(fit, given)
    blocks = [block for block in graph.blocks if block.in_lprior and block.names]
    classes = {name: graph.classes[name] for block in blocks for name in block.names}
    wanted = {priors} if isinstance(priors, str) else set(priors)
    for name in wanted - set(classes) - set(classes.values()):
        choices = dict.fromkeys([*classes.values(), *classes])
        raise ArgumentError(
            f"`priors` takes classes and variables, and {name!r} is neither. {suggestion(name, choices)}"
        )
    for block in blocks:
        chosen = np.array([name in wanted or classes[name] in wanted for name in block.names])
        if chosen.any():
            (values,) = evaluate([block.log_prior()], given)
            total += np.broadcast_to(values, (block.size, fit.ndraws))[chosen].sum(axis=0) if block.size else values
    return total


def total_log_lik(fit: Posterior) -> np.ndarray:
    """Each draw's log likelihood of all the rows together."""
    prediction = Prediction.of(fit, Purpose.LOG_LIK)
    total = Evaluator([sum(log_likelihood(each) for each in prediction.observations)])
    step = max(CELLS_IN_BLOCK // total.longest, 1)
    chunks = [slice(first, first + step) for first in range(0, fit.ndraws, step)]
    inputs = {key: prediction.given[key] for key in total.inputs}
    return np.concatenate([total({key: draws[..., chunk] for key, draws in inputs.items()})[0] for chunk in chunks])


@strict
def powerscale_sensitivity(
    fit: Posterior, variable: Names = None, *, priors: Names = None, threshold: float = 0.05
) -> pd.DataFrame:
    """How far each variable's posterior moves when the priors, or the likelihood, count a little more or less.

    Sensitivity to both suggests that they conflict; to the priors alone, that the data say little. `priors` chooses
    which to scale, by class or variable.
    """
    fit.require_posterior("Power-scaling")
    if variable is None:
        variable = [name for name in fit.parameters if np.ptp(fit.draws[name])]
    names = Namesakes.of(fit).meant([variable] if isinstance(variable, str) else list(variable))
    return sensitivity(fit.values(names), names, log_prior(fit, priors), total_log_lik(fit), threshold)
