"""How well a fit predicts rows that it hasn't seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from credibly.arguments import generator, whole_number
from credibly.checks.folds import row_codes
from credibly.checks.scoring import log_likelihood, responses_to_condition_on, scored_responses
from credibly.distributions.censored import INTERVAL, LEFT, RIGHT
from credibly.draws import Elpd, compare_elpd, loo_pointwise, psis
from credibly.draws.loo import likelihood_efficiency
from credibly.draws.psis import pareto_k_threshold
from credibly.errors import ArgumentError, ModelError, ReliabilityWarning, SamplerWarning, warn
from credibly.fit.fit import Fit
from credibly.fit.observed import coded_outcomes
from credibly.fit.options import PredictionOptions
from credibly.fit.parallel import ExecutorLike, run_named
from credibly.fit.prediction import Prediction
from credibly.fit.requirements import require_one_posterior
from credibly.fit.sampling import sample_fit
from credibly.inference.settings import Settings
from credibly.model.definition import ModelDefinition
from credibly.model.request import Purpose


def _log_mean_likelihood(prediction: Prediction) -> np.ndarray:
    return np.concatenate(prediction.map(lambda _, values: logsumexp(values, axis=1))) - np.log(prediction.ndraws)


def _held_out(
    model: ModelDefinition, settings: Settings, rows: np.ndarray, resp: str | None
) -> tuple[np.ndarray, bool]:
    """The rows' log predictive densities from a fit without them, and whether that fit passed its checks."""
    keep = np.ones(model.nobs, dtype=bool)
    keep[rows] = False
    refit = sample_fit(model, settings, keep)
    return _log_mean_likelihood(log_likelihood(refit, resp).taking(rows)), refit.diagnostics.ok


def _require_all_rows(fit: Fit, log_lik: Prediction, caller: str) -> None:
    if log_lik.rows != fit.nobs:
        raise ArgumentError(
            f"For a Model() with several observations, {caller} covers them all, so it takes no `resp`."
        )


def _refit_name(left_out: np.ndarray) -> str:
    more = ", ..." if len(left_out) > 3 else ""
    return f"all but the rows {', '.join(map(str, left_out[:3] + 1))}{more}"


def _refitted(fit: Fit, folds: Sequence[np.ndarray], resp: str | None, executor: ExecutorLike | None) -> np.ndarray:
    """Each fold's rows, predicted by a fit to all other rows. The other entries, and a failed fold's, are NaN."""
    settings = replace(fit.settings, sample_prior="no", refresh=0, cores=1 if len(folds) > 1 else fit.settings.cores)
    jobs = {_refit_name(rows): rows for rows in folds}
    results, _ = run_named(
        _held_out, {name: (fit.model, settings, rows, resp) for name, rows in jobs.items()}, executor
    )
    elpd, doubtful = np.full(fit.nobs, np.nan), 0
    for name, (densities, passed) in results.items():
        elpd[jobs[name]], doubtful = densities, doubtful + (not passed)
    if doubtful:
        warn(
            f"{doubtful} of {len(folds)} refits failed the sampler's checks. Raise `iter`, or state firmer priors.",
            SamplerWarning,
        )
    return elpd


def loo(
    fit: Fit,
    resp: str | None = None,
    conditional_on: Sequence[str] = (),
    *,
    reloo: bool = False,
    executor: ExecutorLike | None = None,
) -> Elpd:
    """`conditional_on` names the responses that a comparison treats as predictors."""
    require_one_posterior(fit, "LOO")
    observations, log_lik = scored_responses(fit, resp, conditional_on), log_likelihood(fit, resp, conditional_on)
    if reloo:
        _require_all_rows(fit, log_lik, "reloo=True")
    blocks = log_lik.map(lambda _, values: loo_pointwise(values, fit.draws.chains), cells=2**19)
    pointwise = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    bad = np.flatnonzero((pointwise["pareto_k"] > pareto_k_threshold(fit.ndraws)) & reloo)
    if len(bad):
        exact = _refitted(fit, list(bad[:, None]), resp, executor)[bad]
        bad, exact = bad[~np.isnan(exact)], exact[~np.isnan(exact)]
        pointwise["p_loo"][bad] = _log_mean_likelihood(log_lik.taking(bad)) - exact
        pointwise["elpd_loo"][bad], pointwise["mcse_elpd_loo"][bad] = exact, np.nan
    table = pd.DataFrame(pointwise, observations.data.index)
    result = Elpd(table, ndraws=fit.ndraws, observations=observations, refitted=bad)
    if result.advice:
        warn(result.advice, ReliabilityWarning)
    return result


def kfold(
    fit: Fit,
    K: int,
    *,
    folds: str | ArrayLike | None,
    group: str | ArrayLike | None,
    resp: str | None,
    seed: int,
    executor: ExecutorLike | None,
) -> Elpd:
    require_one_posterior(fit, "Cross-validation")
    observations, log_lik = scored_responses(fit, resp), log_likelihood(fit, resp)
    _require_all_rows(fit, log_lik, "kfold()")
    if folds is not None and group is not None:
        raise ArgumentError("`folds` gives each row's fold, so it can't go with `group`.")
    if folds is None:
        units = np.arange(fit.nobs) if group is None else row_codes(fit, group, "group")
        count = min(whole_number("K", K, 2), units.max() + 1)
        codes, labels = pd.factorize((generator(seed).permutation(units.max() + 1) % count)[units])
    else:
        labels = np.unique(codes := row_codes(fit, folds, "folds"))
    if len(labels) < 2:
        raise ArgumentError("Cross-validation needs at least two folds.")
    elpd = _refitted(fit, [np.flatnonzero(codes == fold) for fold in range(len(labels))], resp, executor)
    penalty = _log_mean_likelihood(log_lik) - elpd
    pointwise = pd.DataFrame({"elpd_kfold": elpd, "p_kfold": penalty, "fold": codes + 1}, observations.data.index)
    name = group if group is None or isinstance(group, str) else str(getattr(group, "name", None) or "group")
    return Elpd(pointwise, "kfold", ndraws=fit.ndraws, observations=observations, group=name)


def _by_name(fits: Sequence[object], named: Mapping[str, object]) -> dict[str, Fit | Elpd]:
    """The arguments of `loo_compare`, each under the name of its row."""
    only = fits[0] if len(fits) == 1 else None
    if isinstance(only, Mapping):
        fits, named = (), {**only, **named}
    elif isinstance(only, list | tuple):
        fits = only
    labels = [fit.description if isinstance(fit, Fit) else "" for fit in fits]
    unique = [
        label if label and labels.count(label) == 1 else f"model{at} {label}".strip()
        for at, label in enumerate(labels, 1)
    ]
    models = {}
    for name, each in {**dict(zip(unique, fits, strict=True)), **named}.items():
        if not isinstance(each, Fit | Elpd):
            raise ArgumentError("loo_compare() takes fits, or the results of their loo() or kfold().")
        models[name] = each
    return models


def loo_compare(
    *fits: Fit | Elpd | Sequence[Fit | Elpd] | Mapping[str, Fit | Elpd], **named: Fit | Elpd
) -> pd.DataFrame:
    """Rank fits of the same rows, or their `loo()` or `kfold()` results, by how well they predict. The best is first.

    They are named by their formulas, unless given as keywords or in a dict. Where they transform the response
    differently, as log(y) and y do, all are scored on its own scale. A fit that also models a predictor, as with mi(),
    is scored given that predictor, unless they all model it.
    """
    models = _by_name(fits, named)
    described = [each.observations if isinstance(each, Elpd) else each for each in models.values()]
    known = [each for each in described if each is not None]
    return compare_elpd(
        {
            name: each if isinstance(each, Elpd) else loo(each, conditional_on=responses_to_condition_on(each, known))
            for name, each in models.items()
        }
    )


def loo_pit(fit: Fit, resp: str | None, seed: int | None) -> np.ndarray:
    observed = coded_outcomes(fit, resp)
    simulated = Prediction.plan(fit, Purpose.PREDICT, options=PredictionOptions(resp=resp, seed=seed))
    y, censoring = observed.y, np.zeros(len(observed.y)) if observed.censoring is None else observed.censoring
    if y.ndim > 1 or (censoring == INTERVAL).any():
        raise ModelError("LOO-PIT needs one outcome a row, which isn't censored within an interval. Use loo().")

    def below_and_at(rows: slice, log_lik: np.ndarray) -> np.ndarray:
        r_eff = likelihood_efficiency(log_lik, fit.draws.chains)
        weights = 1 / fit.ndraws if fit.prior_only else np.exp(psis(-log_lik, r_eff)[0])
        outcomes = simulated.block(rows)
        return np.array([(weights * test(outcomes, y[rows, None])).sum(axis=1) for test in (np.less, np.less_equal)])

    likelihood = Prediction.plan(fit, Purpose.LOG_LIK, options=PredictionOptions(resp=resp))
    below, through = np.hstack(likelihood.map(below_and_at))
    lowest = np.select([censoring == LEFT, censoring == RIGHT], [0, through], below)
    highest = np.where(censoring == RIGHT, 1, through)
    places = lowest + (highest - lowest) * generator(seed).random(len(y))
    return np.where(np.isnan(y), np.nan, places.clip(0, 1))
