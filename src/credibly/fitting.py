"""The ways to a fit, and the fit itself with everything that can be asked of it."""

from typing import Any

import pandas as pd

from credibly.arguments import refuse_unknown
from credibly.families.family import Family
from credibly.fit.predictive import Predictive
from credibly.fit.settings import SAMPLER_ARGUMENTS, Settings
from credibly.model.told import Told
from credibly.regression.prior import Prior
from credibly.regression.regression import Regression


class Fit(Predictive):
    """The result of `brm` or `Model.sample`. It never changes."""


def brm(
    formula: Any,
    data: Any,
    family: str | Family = "gaussian",
    prior: Prior | list[Prior] | None = None,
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
    init: Any = None,
    **unknown: Any,
) -> Fit:
    """Fit a Bayesian regression."""
    refuse_unknown(brm, unknown)
    settings = Settings(
        sample_prior, chains, iter, warmup, thin, cores, seed, refresh, adapt_delta, max_treedepth, init
    )
    return Fit.sampled(Regression.learn(formula, data, family, prior), settings).warned()


class Model(Told):
    """A model told as a story, with no formula."""

    def sample(self, **sampler: Any) -> Fit:
        """Fit the model as told so far. It takes `brm`'s sampler arguments, from `sample_prior` on."""
        refuse_unknown(self.sample, sampler, also=SAMPLER_ARGUMENTS)
        return Fit.sampled(self.frozen(), Settings(**sampler)).warned()


def default_prior(formula: Any, data: Any, family: str | Family = "gaussian") -> pd.DataFrame:
    """Every parameter that can be given a prior, and the prior that it gets if it isn't."""
    return Regression.learn(formula, data, family).prior_table()


def weak_priors(formula: Any, data: Any, family: str | Family = "gaussian") -> list[Prior]:
    """Proper, weakly informative priors scaled to the data, to read, edit and pass to `brm`."""
    return list(dict.fromkeys(Regression.learn(formula, data, family).sheet.weak))
