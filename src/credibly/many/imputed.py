"""One model fitted to several imputed versions of a table, with the draws pooled."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import pandas as pd

from credibly.arguments import strict, with_help
from credibly.draws import Draws
from credibly.errors import ArgumentError
from credibly.families.catalogue import DEFAULT_FAMILY
from credibly.fit.fit import Fit
from credibly.fit.imputations import IMPUTATION, Imputations, model_on_data_set
from credibly.fit.parallel import ExecutorLike, job_seed, run_named
from credibly.fit.sampler_arguments import SAMPLER_HELP, Init, sampler_arguments
from credibly.fit.sampling import warn_of_sampler_problems
from credibly.formula import TableLike
from credibly.inference.diagnostics import Attempt
from credibly.inference.pipeline import sample, until_fine_enough
from credibly.inference.settings import Settings
from credibly.model.definition import ModelDefinition
from credibly.regression.learning import new_regression
from credibly.regression.prior import Priors
from credibly.regression.regression import Regression
from credibly.regression.specification import Families, Formula


def copied_data_sets(datasets: object) -> tuple[TableLike, ...]:
    """Copies of the user's tables, so that later changes to them can't reach the fit."""
    if not isinstance(datasets, list | tuple) or len(datasets) < 2:
        raise ArgumentError("Give a list of two or more tables, one for each imputation. For one table, use brm().")
    return tuple(each.copy() if isinstance(each, pd.DataFrame) else deepcopy(each) for each in datasets)


def _joined_attempts(runs: Sequence[Sequence[Attempt]]) -> tuple[Attempt, ...]:
    """The data sets' first attempts joined into one, then their second attempts, and so on."""
    rounds = ([each for each in attempts if each] for attempts in zip_longest(*runs))
    counted = ("divergences", "gradients", "seconds", "treedepth_hits")
    return tuple(
        replace(
            max(attempts, key=lambda each: (bool(each.search and not each.search.ok), len(set(each.modes)))),
            warmup=max(each.warmup for each in attempts),
            **{name: sum(getattr(each, name) for each in attempts) for name in counted},
        )
        for attempts in rounds
    )


def _sample_each(
    first: ModelDefinition, datasets: tuple[TableLike, ...], settings: Settings, executor: ExecutorLike | None
) -> tuple[Draws, tuple[Attempt, ...]]:
    assert isinstance(first, Regression)
    numbers = {f"data set {number}": number for number in range(1, len(datasets) + 1)}
    jobs = {
        name: (model_on_data_set(first, data, number), replace(settings, seed=job_seed(settings.seed, number), cores=1))
        for (name, number), data in zip(numbers.items(), datasets, strict=True)
    }
    runs, _ = run_named(sample, jobs, executor)
    tables = [np.vstack([draws.values, np.full(draws.ndraws, numbers[name])]) for name, (draws, _) in runs.items()]
    one, _ = next(iter(runs.values()))
    pooled = Draws(np.hstack(tables), (*one.names, IMPUTATION), one.chains * len(runs), one.arrays)
    return pooled, _joined_attempts([attempts for _, attempts in runs.values()])


def pooled_fit(
    first: Regression, datasets: tuple[TableLike, ...], settings: Settings, executor: ExecutorLike | None
) -> Fit:
    """Sample the first data set's model on each of the data sets, and pool the draws."""
    quiet = replace(settings, refresh=0)
    model, draws, attempts = until_fine_enough(first, lambda model: _sample_each(model, datasets, quiet, executor))
    fit = Fit(model, draws, quiet, attempts, Imputations(datasets))
    warn_of_sampler_problems(fit)
    return fit


@strict
@with_help(SAMPLER_HELP)
def brm_multiple(
    formula: Formula,
    data: Sequence[TableLike],
    family: Families = DEFAULT_FAMILY,
    prior: Priors = None,
    *,
    data2: Mapping[str, pd.DataFrame] | None = None,
    executor: ExecutorLike | None = None,
    sample_prior: str = "no",
    chains: int = 4,
    iter: int = 2000,
    warmup: int | None = None,
    thin: int = 1,
    cores: int | None = None,
    seed: int | None = None,
    refresh: int | None = None,
    adapt_delta: float | None = None,
    max_treedepth: int = 10,
    init: Init = None,
) -> Fit:
    """Fit the model to each of a list of imputed data sets, and pool the draws into one fit.

    All of them use the first one's default priors, levels, centres, bases and constants such as those of scale(x),
    and they share `data2`. It takes `brm`'s arguments, but for `file`. `executor` is a concurrent.futures executor or
    a Dask client; threads by default. A data set that can't be sampled gets a warning, and the others are pooled.
    """
    sampler, datasets = sampler_arguments(locals()), copied_data_sets(data)
    first = new_regression(formula, datasets[0], family, prior, data2)
    return pooled_fit(first, datasets, Settings(**sampler), executor)
