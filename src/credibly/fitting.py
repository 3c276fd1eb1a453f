"""The ways to get a fit: from a formula, from a `Model`, or from a file. Also a formula's priors before any fit."""

from collections.abc import Mapping

import pandas as pd

from credibly.arguments import strict, with_help
from credibly.atomic import PathLike, as_path
from credibly.checks.misstated import prior_problems
from credibly.errors import PriorWarning, warn
from credibly.families.catalogue import DEFAULT_FAMILY
from credibly.fit.fit import Fit
from credibly.fit.sampler_arguments import SAMPLER_HELP, Init, SamplerArguments, sampler_arguments
from credibly.fit.sampling import sample_fit, warn_of_sampler_problems
from credibly.formula import TableLike
from credibly.inference.settings import Settings
from credibly.model.builder import ModelBuilder
from credibly.model.declared import declared
from credibly.model.definition import ModelDefinition
from credibly.regression.learning import new_regression
from credibly.regression.prior import Prior, Priors
from credibly.regression.specification import Families, Formula
from credibly.storage import fits as storage
from credibly.storage.reuse import reusable


@strict
@with_help(SAMPLER_HELP)
def brm(
    formula: Formula,
    data: TableLike,
    family: Families = DEFAULT_FAMILY,
    prior: Priors = None,
    *,
    data2: Mapping[str, pd.DataFrame] | None = None,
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
    file: PathLike | None = None,
) -> Fit:
    """Fit a Bayesian regression. The fit checks itself, and warns if its draws can't be trusted.

    Args:
        formula: Text such as "y ~ x + (1 | g)", or the result of `bf` or `mvbf`.
        data: A pandas, polars or Arrow table, or a dict of columns. Rows that lack a value used are dropped.
        family: The kind of outcome, such as "poisson" or "binomial(link='probit')".
        prior: One `prior` or a list. `default_prior` shows what the others get.
        data2: Matrices that the formula names, such as a covariance between a group's levels, as labelled tables.
        file: Save the fit here, and reuse it for as long as nothing that matters has changed.
    """
    sampler = sampler_arguments(locals())
    return fit_model(new_regression(formula, data, family, prior, data2), sampler, file)


class Model(ModelBuilder):
    """A model built step by step, with no formula: declare each `param`, `observe` the data, and `sample`."""

    @strict
    @with_help(SAMPLER_HELP)
    def sample(
        self,
        *,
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
        file: PathLike | None = None,
    ) -> Fit:
        """Fit the model as it has been declared so far. `file` saves and reuses the fit, as it does for `brm`."""
        sampler = sampler_arguments(locals())
        return fit_model(declared(self), sampler, file)

    def __dir__(self) -> list[str]:
        return ["derived", "observe", "param", "sample"]


def fit_model(model: ModelDefinition, sampler: SamplerArguments, file: PathLike | None = None) -> Fit:
    """A new fit, or the one in `file` if it is still the same fit, with a warning for each check that it fails."""
    settings, fit = Settings(**sampler), None
    if file is not None:
        fit = reusable(as_path(file), model, settings, seeded=sampler.get("seed") is not None)
    if fit is None:
        fit = sample_fit(model, settings)
        if file is not None:
            storage.save(fit, file)
    for problem in prior_problems(fit.model, fit.draws) if fit.attempts else ():
        warn(problem, PriorWarning)
    warn_of_sampler_problems(fit)
    return fit


def load(path: PathLike) -> Fit:
    """Read a fit that `Fit.save` or `file=` wrote."""
    return storage.load(path)


@strict
def default_prior(
    formula: Formula,
    data: TableLike,
    family: Families = DEFAULT_FAMILY,
    *,
    data2: Mapping[str, pd.DataFrame] | None = None,
) -> pd.DataFrame:
    """Every parameter that can be given a prior, and the prior that it gets if it isn't."""
    return new_regression(formula, data, family, None, data2).prior_table()


@strict
def weak_priors(
    formula: Formula,
    data: TableLike,
    family: Families = DEFAULT_FAMILY,
    *,
    data2: Mapping[str, pd.DataFrame] | None = None,
) -> list[Prior]:
    """Proper, weakly informative priors scaled to the data, to read, edit and pass to `brm`."""
    return list(dict.fromkeys(new_regression(formula, data, family, None, data2).priors.weak))


def variable_names(
    formula: Formula,
    data: TableLike,
    family: Families = DEFAULT_FAMILY,
    prior: Priors = None,
    *,
    data2: Mapping[str, pd.DataFrame] | None = None,
) -> list[str]:
    """The names of the variables that the fit would have, without sampling."""
    return new_regression(formula, data, family, prior, data2).graph.names()
