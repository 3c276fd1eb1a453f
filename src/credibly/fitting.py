"""The ways to a fit, and the fit itself with everything that can be asked of it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pandas as pd

from credibly.arguments import refuse_unknown, strict
from credibly.atomic import as_path
from credibly.checks.checked import Checked
from credibly.checks.misstated import prior_problems
from credibly.errors import ArgumentError, PriorError, PriorWarning, no_such_name, warn
from credibly.families.family import Family
from credibly.fit.namesakes import Namesakes
from credibly.fit.parallel import run_named
from credibly.fit.summary import estimates
from credibly.inference.settings import SAMPLER_ARGUMENTS, Settings
from credibly.model.builder import ModelBuilder
from credibly.model.declared import declared
from credibly.model.definition import ModelDefinition
from credibly.regression.learning import new_regression, updated
from credibly.regression.prior import Prior, Priors
from credibly.regression.regression import Regression
from credibly.storage import fits as storage
from credibly.storage.reuse import reusable

if TYPE_CHECKING:
    from credibly import plots
    from credibly import report as reports
    from credibly.checks import examination


class _ImportedOnUse:
    """A method that is a function of a slow-loading package."""

    def __init__(self, package: str) -> None:
        self.package = package

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, fit: object, owner: type) -> Any:
        return getattr(import_module(self.package), self.name).__get__(fit, owner)


class Fit(Checked):
    """The result of `brm` or `Model.sample`. It never changes."""

    if TYPE_CHECKING:
        plot = plots.plot
        plot_ranks = plots.plot_ranks
        pairs = plots.pairs
        plot_ranef = plots.plot_ranef
        plot_prior_posterior = plots.plot_prior_posterior
        powerscale_plot_dens = plots.powerscale_plot_dens
        conditional_effects = plots.conditional_effects
        pp_check = plots.pp_check
        check = examination.check
        report = reports.report
    else:
        plot, plot_ranks, pairs, plot_ranef = (_ImportedOnUse("credibly.plots") for _ in range(4))
        plot_prior_posterior, powerscale_plot_dens = (_ImportedOnUse("credibly.plots") for _ in range(2))
        conditional_effects, pp_check = (_ImportedOnUse("credibly.plots") for _ in range(2))
        check, report = _ImportedOnUse("credibly.checks.examination"), _ImportedOnUse("credibly.report")

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise no_such_name("A fit", name, dir(type(self)))

    @property
    def stated(self) -> tuple[Any, tuple[Prior, ...]] | None:
        """The formula, with its family, and the priors that `brm` was given. A `Model`'s fit has none."""
        return (self.model.parts.specification, self.model.parts.priors) if isinstance(self.model, Regression) else None

    def update(
        self,
        formula: Any = None,
        *,
        newdata: Any = None,
        family: str | Family | None = None,
        prior: Priors = None,
        data2: Mapping[str, pd.DataFrame] | None = None,
        file: Any = None,
        **sampler: Any,
    ) -> "Fit":
        """A new fit, with these changed and all else as it was. In a formula, `.` is what stood there: ". ~ . + z".

        New priors replace the old ones for the same parameters, and join the rest.
        """
        refuse_unknown(self.update, sampler, also=SAMPLER_ARGUMENTS)
        model = self.model
        if any(change is not None for change in (formula, newdata, family, prior, data2)):
            if not isinstance(model, Regression):
                raise ArgumentError(
                    "A Model()'s fit can change only its sampler arguments. Tell the model again to change more."
                )
            model = updated(model, formula, newdata, family, prior, data2)
        kept = asdict(self.settings)
        if isinstance(kept["init"], list) and (formula is not None or family is not None or "chains" in sampler):
            kept["init"] = None  # starting values belong to particular chains and parameters
        return fitted(model, kept | sampler, file)

    @strict
    def compare_priors(
        self,
        alternatives: Mapping[str, Priors],
        variable: Sequence[str] | None = None,
        *,
        summary: bool = True,
        prob: float = 0.95,
        executor: Any = None,
    ) -> pd.DataFrame:
        """Refit under each named change of priors, and set the posteriors beside this one, which is named "original".

        Without `summary`, it gives their draws as a long table, with the name in `.prior`. The refits run on
        `executor`, or on threads. One that can't be sampled gets a warning, and is left out.
        """
        if not isinstance(alternatives, Mapping) or "original" in alternatives:
            raise ArgumentError(
                "Give each alternative a name other than 'original': {'vague': cb.prior('normal(0, 100)')}."
            )
        jobs = {name: (self, priors) for name, priors in alternatives.items()}
        fits = {"original": self} | run_named(_under_priors, jobs, executor, fatal=(ArgumentError, PriorError))[0]
        names = [variable] if isinstance(variable, str) else list(variable or self.summary().table.index)
        names = Namesakes.of(self).meant(names) if variable else names
        if not summary:
            parts = (fit.gather_draws(*names).assign(**{".prior": name}) for name, fit in fits.items())
            return pd.concat(parts, ignore_index=True).astype({".prior": pd.CategoricalDtype(list(fits))})
        tables = {name: estimates(fit.values(names), prob, False, names) for name, fit in fits.items()}
        return pd.concat(tables, names=["prior", "variable"]).swaplevel().loc[names]


def fitted(model: ModelDefinition, sampler: dict[str, Any], file: Any = None) -> Fit:
    """A new fit, or the one in `file` if it is still the same fit."""
    settings, fit = Settings(**sampler), None
    if file is not None:
        fit = reusable(Fit, as_path(file), model, settings, seeded=sampler.get("seed") is not None)
    if fit is None:
        fit = Fit.sampled(model, settings)
        if file is not None:
            storage.save(fit, file)
    for problem in prior_problems(fit.model, fit.draws) if fit.attempts else ():
        warn(problem, PriorWarning)
    return fit.warned()


def _under_priors(fit: Fit, priors: Priors) -> Fit:
    return fit.update(prior=priors, refresh=0)


def brm(
    formula: Any,
    data: Any,
    family: str | Family = "gaussian",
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
    init: Any = None,
    file: Any = None,
    **unknown: Any,
) -> Fit:
    """Fit a Bayesian regression. The fit checks itself, and warns if its draws can't be trusted.

    Args:
        formula: Text such as "y ~ x + (1 | g)", or the result of `bf` or `mvbf`.
        data: A pandas, polars or Arrow table, or a dict of columns. Rows that lack a value used are dropped.
        family: The kind of outcome, such as "poisson" or "binomial(link='probit')".
        prior: One `prior` or a list. `default_prior` shows what the others get.
        data2: Matrices that the formula names, such as a covariance between a group's levels, as labelled tables.
        sample_prior: "only" ignores the outcomes, and "yes" adds draws from the priors as `prior_*`.
        chains: How many independent runs to make.
        iter: The iterations in each chain, warm-up included.
        warmup: How many of those tune the sampler. Without it, half are kept and warm-up ends once it has settled.
        thin: Keep one draw in this many.
        cores: How many chains run at once; all cores by default. It doesn't change the draws.
        seed: Makes the draws repeatable.
        refresh: 0 hides the progress bar that long fits show.
        adapt_delta: The acceptance rate to aim for. Without it, divergences lead to reruns with smaller steps.
        max_treedepth: A draw takes at most 2 to this power steps.
        init: How widely chains start (2 by default), or a dict of starting values, or a dict for each chain.
        file: Save the fit here, and reuse it for as long as nothing that matters has changed.
    """
    sampler = {name: value for name, value in locals().items() if name in SAMPLER_ARGUMENTS}
    refuse_unknown(brm, unknown)
    return fitted(new_regression(formula, data, family, prior, data2), sampler, file)


class Model(ModelBuilder):
    """A model told as a story, with no formula: declare each `param`, `observe` the data, and `sample`."""

    def sample(self, *, file: Any = None, **sampler: Any) -> Fit:
        """Fit the model as told so far. It takes `brm`'s arguments from `sample_prior` on."""
        refuse_unknown(self.sample, sampler, also=SAMPLER_ARGUMENTS)
        return fitted(declared(self), sampler, file)

    def __dir__(self) -> list[str]:
        return ["derived", "observe", "param", "sample"]


def default_prior(
    formula: Any, data: Any, family: str | Family = "gaussian", *, data2: Mapping[str, pd.DataFrame] | None = None
) -> pd.DataFrame:
    """Every parameter that can be given a prior, and the prior that it gets if it isn't."""
    return new_regression(formula, data, family, None, data2).prior_table()


def variable_names(
    formula: Any,
    data: Any,
    family: str | Family = "gaussian",
    prior: Priors = None,
    *,
    data2: Mapping[str, pd.DataFrame] | None = None,
) -> list[str]:
    """The names of the variables that the fit would have, without sampling."""
    return new_regression(formula, data, family, prior, data2).graph.names()


def weak_priors(
    formula: Any, data: Any, family: str | Family = "gaussian", *, data2: Mapping[str, pd.DataFrame] | None = None
) -> list[Prior]:
    """Proper, weakly informative priors scaled to the data, to read, edit and pass to `brm`."""
    return list(dict.fromkeys(new_regression(formula, data, family, None, data2).priors.weak))
