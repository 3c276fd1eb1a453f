"""How much the priors matter: refits under other priors, and power-scaling with the log densities that it needs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from credibly.draws import sensitivity
from credibly.errors import ArgumentError, ModelError, PriorError, suggestion
from credibly.fit.fit import Fit
from credibly.fit.imputations import Imputations
from credibly.fit.namesakes import Namesakes
from credibly.fit.parallel import ExecutorLike, run_named
from credibly.fit.prediction import CELLS_IN_BLOCK, Prediction
from credibly.fit.requirements import require_one_posterior
from credibly.fit.sampling import sample_fit
from credibly.fit.summary import estimates
from credibly.kernel.evaluate import Evaluator, evaluate
from credibly.model.draws_by_key import DrawsByKey
from credibly.model.request import Purpose
from credibly.model.shortcuts import log_likelihood
from credibly.regression.prior import Priors

Names = str | Sequence[str] | None


def without_priors(fit: Fit, names: Sequence[str]) -> Fit:
    """A refit in which these variables' priors are flat."""
    known, model = fit.priors(), fit.model
    for name in names:
        if name not in known:
            raise ArgumentError(f"{name!r} has no prior of its own. {suggestion(name, known)}")
        model = model.without_prior(name)
    refit = sample_fit(model, replace(fit.settings, sample_prior="no", refresh=0))
    if fit.imputations is not None:  # only the first data set was refitted, which the summary and averages then say
        refit = replace(refit, imputations=Imputations())
    if not refit.diagnostics.ok:
        raise ModelError(
            f"The data alone don't settle {', '.join(names)}: with a flat prior, the sampler fails its checks."
        )
    return refit


def _under_priors(fit: Fit, priors: Priors) -> Fit:
    return fit.update(prior=priors, refresh=0)


def compare_priors(
    fit: Fit,
    alternatives: Mapping[str, Priors],
    variable: Names,
    *,
    summary: bool,
    prob: float,
    executor: ExecutorLike | None,
) -> pd.DataFrame:
    if not isinstance(alternatives, Mapping) or "original" in alternatives:
        raise ArgumentError(
            "Give each alternative a name other than 'original': {'vague': cb.prior('normal(0, 100)')}."
        )
    jobs = {name: (fit, priors) for name, priors in alternatives.items()}
    refits, _ = run_named(_under_priors, jobs, executor, fatal=(ArgumentError, PriorError))
    fits = {"original": fit} | refits
    names = [variable] if isinstance(variable, str) else list(variable or fit.summary().table.index)
    names = Namesakes.of(fit).meant(names) if variable else names
    if not summary:
        parts = (each.gather_draws(*names).assign(**{".prior": name}) for name, each in fits.items())
        return pd.concat(parts, ignore_index=True).astype({".prior": pd.CategoricalDtype(list(fits))})
    tables = {name: estimates(each.values(names), prob, False, names) for name, each in fits.items()}
    return pd.concat(tables, names=["prior", "variable"]).swaplevel().loc[names]


def _whole_log_prior(fit: Fit, draws: DrawsByKey) -> np.ndarray:
    """`lprior`. Draws from `with_draws` may have been edited, so it is computed again if they hold its inputs."""
    if not fit.attempts:
        lprior = Evaluator([fit.model.graph.log_prior(in_lprior=True)])
        if all(key in draws.names for key in lprior.inputs):
            return np.broadcast_to(lprior(draws)[0], fit.ndraws)
    return fit.draws["lprior"]


def log_prior(fit: Fit, priors: Names) -> np.ndarray:
    """Each draw's log prior density: of all top-level priors, or of those of these classes or variables."""
    graph, draws, total = fit.model.graph, DrawsByKey(fit.model.graph, fit.draws), np.zeros(fit.ndraws)
    if priors is None:
        return _whole_log_prior(fit, draws)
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
            (values,) = evaluate([block.log_prior()], draws)
            total += np.broadcast_to(values, (block.size, fit.ndraws))[chosen].sum(axis=0) if block.size else values
    return total


def total_log_lik(fit: Fit) -> np.ndarray:
    """Each draw's log likelihood of all the rows together."""
    prediction = Prediction.plan(fit, Purpose.LOG_LIK)
    total = Evaluator([sum(log_likelihood(each) for each in prediction.observations)])
    step = max(CELLS_IN_BLOCK // total.longest, 1)
    chunks = [slice(first, first + step) for first in range(0, fit.ndraws, step)]
    inputs = {key: prediction.draws[key] for key in total.inputs}
    return np.concatenate([total({key: draws[..., chunk] for key, draws in inputs.items()})[0] for chunk in chunks])


def powerscale_sensitivity(fit: Fit, variable: Names, priors: Names, threshold: float) -> pd.DataFrame:
    require_one_posterior(fit, "Power-scaling")
    if variable is None:
        variable = [name for name in fit.parameters if np.ptp(fit.draws[name])]
    names = Namesakes.of(fit).meant([variable] if isinstance(variable, str) else list(variable))
    return sensitivity(fit.values(names), names, log_prior(fit, priors), total_log_lik(fit), threshold)
