"""One model fitted to several imputed versions of a table, with the draws pooled."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import cached_property, wraps
from inspect import signature
from itertools import zip_longest
from typing import Any, TypeVar, Unpack

import numpy as np
import pandas as pd

from credibly.arguments import refuse_unknown
from credibly.draws import Convergence, Draws, convergence
from credibly.errors import ArgumentError, CrediblyError, DataError, ModelError, ReliabilityWarning, listing, warn
from credibly.families.family import Family
from credibly.fit.parallel import job_seed, run_named
from credibly.fit.prediction import Options, chosen_draws
from credibly.fit.predictive import Predictive
from credibly.fitting import Fit
from credibly.formula import Table, read_table
from credibly.inference.diagnostics import Attempt
from credibly.inference.pipeline import sample, until_fine_enough
from credibly.inference.settings import SAMPLER_ARGUMENTS, Settings
from credibly.regression.learning import new_regression, on_table, updated
from credibly.regression.prior import Priors
from credibly.regression.regression import Regression

Result = TypeVar("Result")
IMPUTATION = "imputation__"  # the variable that numbers each draw's data set, from 1
NEED_ONE_LIKELIHOOD = ("LOO", "Cross-validation", "Power-scaling", "A marginal likelihood")


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True)


def _in_each_data_set(method: Callable[..., Result], stack: Callable[[list[Result]], Result]) -> Callable[..., Result]:
    """An average over the fitted rows, in which each draw meets the rows of its own data set."""

    @wraps(method)
    def pooled(fit: "Pooled", *args: object, **options: Unpack[Options]) -> Result:
        if signature(method).bind(fit, *args, **options).arguments.get("newdata") is not None:
            return method(fit, *args, **options)
        wanted = fit.draws.ids()[".draw"][chosen_draws(fit, options)]
        parts = [(part, wanted if ids is None else np.intersect1d(wanted, ids)) for part, ids in fit.data_sets()]
        return stack(
            [method(part, *args, **options | {"ndraws": None, "draw_ids": ids}) for part, ids in parts if len(ids)]
        )

    return pooled


@dataclass(frozen=True, eq=False, repr=False)
class Pooled(Fit):
    """Chains are compared only with those of the same data set. Its rows are those of the first."""

    datasets: tuple[Any, ...] = ()

    average_prediction = _in_each_data_set(Fit.average_prediction, _stacked)
    average_contrast = _in_each_data_set(Fit.average_contrast, _stacked)
    average_slope = _in_each_data_set(Fit.average_slope, _stacked)
    bayes_r2 = _in_each_data_set(Fit.bayes_r2, np.concatenate)

    def data_sets(self) -> list[tuple[Predictive, np.ndarray | None]]:
        if IMPUTATION not in self.draws or not self.datasets:
            advice = "It may be off by what was imputed in them. For the pooled average, call brm_multiple() again."
            warn(
                f"This fit holds only the first data set, so the average is over its rows. {advice}", ReliabilityWarning
            )
            return super().data_sets()
        return self._data_sets

    @cached_property
    def _data_sets(self) -> list[tuple[Predictive, np.ndarray | None]]:
        assert isinstance(self.model, Regression)
        ids, origins = self.draws.ids()[".draw"], self.draws[IMPUTATION].astype(int)
        sources = {at: _like_first(self.model, self.datasets[at - 1], at) for at in np.unique(origins).tolist()}
        return [(Fit(model, self.draws, self.settings), ids[origins == at]) for at, model in sources.items()]

    @cached_property
    def _convergence(self) -> Convergence:
        chains = self.draws.by_chain()[: len(self.parameters)]
        origins = self.draws.by_chain(IMPUTATION)[0, :, 0] if IMPUTATION in self.draws else np.ones(chains.shape[1])
        rhat, *sizes = np.stack([convergence(chains[:, origins == each]) for each in np.unique(origins)], axis=1)
        # Each data set has the same weight, so their Monte Carlo variances add.
        return Convergence(rhat.max(axis=0), *(len(each) ** 2 / (1 / each).sum(axis=0) for each in sizes))

    def _draws_line(self) -> str:
        count = len(np.unique(self.draws.get(IMPUTATION, 1)))
        return f"pooled from {count} data sets, each checked on its own, with\n{super()._draws_line()}"

    def require_posterior(self, purpose: str) -> None:
        super().require_posterior(purpose)
        if purpose in NEED_ONE_LIKELIHOOD:
            raise ModelError(f"{purpose} needs the fit of one data set, and this pools several. Use brm() on each.")

    def update(
        self,
        formula: Any = None,
        *,
        newdata: Any = None,
        family: str | Family | None = None,
        prior: Priors = None,
        executor: Any = None,
        **sampler: Any,
    ) -> Fit:
        """As for any fit, but on every data set. `newdata` is a list of them."""
        refuse_unknown(self.update, sampler, also=SAMPLER_ARGUMENTS)
        assert isinstance(self.model, Regression)
        datasets = self.datasets if self.datasets and newdata is None else _copies(newdata)
        first = updated(self.model, formula, datasets[0], family, prior)
        return _pooled(first, datasets, Settings(**asdict(self.settings) | sampler), executor)


def _copies(datasets: Any) -> tuple[Any, ...]:
    if not isinstance(datasets, list | tuple) or len(datasets) < 2:
        raise ArgumentError("Give a list of two or more tables, one for each imputation. For one table, use brm().")
    return tuple(each.copy() if isinstance(each, pd.DataFrame) else deepcopy(each) for each in datasets)


def _variables(model: Regression) -> list[str]:
    return [name for each in model.graph.reported() for name in each.names]


def _like_first(first: Regression, data: Any, number: int) -> Regression:
    """The first data set's model, with all that it learned, so that each variable means the same in both."""
    known = first.frame.table
    try:
        table: Table = read_table(data, known.names).copy()
        if len(table) != (rows := len(known) + len(first.frame.dropped)):
            raise DataError(f"It has {len(table)} rows, and the first has {rows}.")
        model = on_table(first, table.take(known.rows))
        if (own := _variables(model)) != (wanted := _variables(first)):
            differing = sorted(set(own) ^ set(wanted))
            raise DataError(f"They differ in {listing(differing, 5) if differing else 'the order of their levels'}.")
    except CrediblyError as error:
        raise DataError(
            f"Data set {number} doesn't give the model of the first. {error} "
            "Imputed data sets need the same rows, columns and levels."
        ) from None
    return model


def _joined_attempts(runs: Sequence[Sequence[Attempt]]) -> tuple[Attempt, ...]:
    """All the first attempts as one, then all the second ones."""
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


def _sampled(
    first: Regression, datasets: tuple[Any, ...], settings: Settings, executor: Any
) -> tuple[Draws, tuple[Attempt, ...]]:
    numbers = {f"data set {number}": number for number in range(1, len(datasets) + 1)}
    jobs = {
        name: (_like_first(first, data, number), replace(settings, seed=job_seed(settings.seed, number), cores=1))
        for (name, number), data in zip(numbers.items(), datasets, strict=True)
    }
    runs, _ = run_named(sample, jobs, executor)
    tables = [np.vstack([draws.values, np.full(draws.ndraws, numbers[name])]) for name, (draws, _) in runs.items()]
    one, _ = next(iter(runs.values()))
    pooled = Draws(np.hstack(tables), (*one.names, IMPUTATION), one.chains * len(runs), one.arrays)
    return pooled, _joined_attempts([attempts for _, attempts in runs.values()])


def _pooled(first: Regression, datasets: tuple[Any, ...], settings: Settings, executor: Any) -> Fit:
    quiet = replace(settings, refresh=0)
    model, draws, attempts = until_fine_enough(first, lambda model: _sampled(model, datasets, quiet, executor))
    return Pooled(model, draws, quiet, attempts, datasets).warned()


def brm_multiple(
    formula: Any,
    data: Sequence[Any],
    family: str | Family = "gaussian",
    prior: Priors = None,
    *,
    executor: Any = None,
    **sampler: Any,
) -> Fit:
    """Fit the model to each of a list of imputed data sets, and pool the draws into one fit.

    All of them use the first one's default priors, levels, centres, bases and constants such as those of scale(x).
    It takes `brm`'s arguments, but for `file`. `executor` is a concurrent.futures executor or a Dask client; threads
    by default. A data set that can't be sampled gets a warning, and the others are pooled.
    """
    refuse_unknown(brm_multiple, sampler, also=SAMPLER_ARGUMENTS)
    datasets = _copies(data)
    return _pooled(new_regression(formula, datasets[0], family, prior), datasets, Settings(**sampler), executor)
