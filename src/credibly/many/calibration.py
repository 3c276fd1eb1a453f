"""Simulation-based calibration (Talts et al. 2018): among a right posterior's draws, the truth's rank is uniform."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from credibly.arguments import fraction, strict, whole_number, with_help
from credibly.draws import Draws
from credibly.errors import ArgumentError, ModelError, listing
from credibly.families.catalogue import DEFAULT_FAMILY
from credibly.fit.parallel import ExecutorLike, cause, job_seed, run_each
from credibly.fit.sampler_arguments import CHAIN_HELP, Init, sampler_arguments
from credibly.fit.sampling import sample_fit
from credibly.formula import TableLike
from credibly.inference.pipeline import sample
from credibly.inference.settings import Settings
from credibly.many.simulation import Simulable, at_truth, simulable, simulated
from credibly.many.uniformity import RANKS, Uniform
from credibly.model.builder import ModelBuilder
from credibly.model.declared import declared
from credibly.regression.learning import new_regression
from credibly.regression.prior import Priors
from credibly.regression.specification import Families, Formula

if TYPE_CHECKING:
    from plotnine import ggplot

LOG_LIK = "log_lik__"
MOST_FAILED = 0.05  # the share of simulations that may give no fit
FITS_IN_JOB = 10
ROWS_SHOWN = 10


@dataclass(frozen=True, repr=False, eq=False)
class Calibration:
    """The result of `calibrate`.

    `ranks` has a row for each fit, by its number, and `failures` the error of each simulation that gave no fit.
    """

    ranks: pd.DataFrame
    failures: Mapping[int, BaseException]
    false_alarm: float
    reruns: int  # fits that were sampled again for divergences
    doubtful: int  # fits that failed the sampler's checks, which are ranked like the others
    seed: int | None

    @cached_property
    def table(self) -> pd.DataFrame:
        """For each quantity, worst first: its mean rank and coverage, and a p-value that allows for all the others."""
        rows = {}
        tests = {count: Uniform(count, RANKS) for count in set(self.ranks.count())}
        for name, column in self.ranks.items():
            ranks = column.dropna().to_numpy(np.intp)
            covered = (np.abs(ranks - (RANKS - 1) / 2) < 0.45 * RANKS).mean()
            rows[name] = (ranks.mean() + 0.5) / RANKS, covered, tests[len(ranks)].p_value(ranks)
        table = pd.DataFrame.from_dict(rows, "index", columns=["mean_rank", "coverage_90", "p"])
        table = table.sort_values("p", kind="stable")
        table["p"] = np.minimum(table["p"] * len(table), 1)
        return table.assign(uniform=table["p"] > self.false_alarm)

    @property
    def _enough_fits(self) -> bool:
        return len(self.failures) <= MOST_FAILED * (len(self.failures) + len(self.ranks))

    @property
    def ok(self) -> bool:
        """Whether every quantity's ranks are uniform, and at most 5% of the simulations failed."""
        return bool(self.table["uniform"].all()) and self._enough_fits

    @property
    def verdict(self) -> str:
        """The result in plain words."""
        table, terms = self.table, f"in {len(self.ranks)} fits, at a false-alarm rate of {100 * self.false_alarm:.3g}%"
        if not table["uniform"].all():
            wrong = listing(table.index[~table["uniform"]], 5)
            return f"Not calibrated: the ranks of {wrong} aren't uniform {terms}."
        uniform = f"the ranks of all {len(table)} quantities are consistent with uniform {terms}"
        return (
            f"Calibrated: {uniform}." if self._enough_fits else f"Too many simulations failed to tell, but {uniform}."
        )

    def plot(self, variable: str | Sequence[str] | None = None) -> "ggplot":
        """Each quantity's rank ECDF less the uniform one, and the band that it should stay in. Worst first."""
        from credibly.many.calibration_plot import plot_calibration  # which loads plotnine

        return plot_calibration(self.ranks, self.table, self.false_alarm, self.verdict, variable)

    def __repr__(self) -> str:
        notes = [f"{self.reruns} fits were rerun for divergences, and {self.doubtful} failed the sampler's checks."]
        if self.failures:
            kinds = Counter(type(error).__name__ for error in self.failures.values())
            counts = ", ".join(f"{count} with {kind}" for kind, count in kinds.items())
            first = cause(next(iter(self.failures.values())))
            notes.append(f"{len(self.failures)} simulations gave no fit ({counts}). The first: {first}")
        table = self.table.head(ROWS_SHOWN).to_string(float_format="{:.3g}".format)
        more = f"\n... and {len(self.table) - ROWS_SHOWN} more in .table" if len(self.table) > ROWS_SHOWN else ""
        return "\n\n".join(
            [textwrap.fill(self.verdict, 80), table + more, *(textwrap.fill(each, 80) for each in notes)]
        )


class _Ranked(NamedTuple):
    ranks: dict[str, int]
    rerun: bool
    doubtful: bool


def _ranked(model: Simulable, truth: Draws, names: Sequence[str], settings: Settings) -> _Ranked:
    """Simulate one data set from the true values, fit it, and rank each true value among the draws."""
    model, truth = simulated(model, truth, job_seed(settings.seed, 0))
    fit = sample_fit(model, settings)
    if fit.model is not model:  # a finer basis gives its weights another meaning
        summarised = {each.name for each in fit.info.summarised}
        names = [name for name in names if name in summarised]
    kept = ((np.arange(RANKS - 1) + 0.5) * fit.ndraws / (RANKS - 1)).astype(np.intp)
    draws = np.vstack([fit.values(names)[:, kept], fit.log_lik(draw_ids=kept + 1).sum(axis=1)])
    true = np.array([*(truth[name] for name in names), at_truth(model, truth).log_lik().sum(axis=1)])
    ties = np.random.default_rng(job_seed(settings.seed, 1)).integers((draws == true).sum(axis=1) + 1)
    ranks = dict(zip([*names, LOG_LIK], ((draws < true).sum(axis=1) + ties).tolist(), strict=True))
    return _Ranked(ranks, len(fit.attempts) > 1, not fit.diagnostics.ok)


def _batch(
    model: Simulable, truths: Draws, numbers: range, names: Sequence[str], settings: Settings
) -> list[_Ranked | BaseException]:
    results: list[_Ranked | BaseException] = []
    for at, number in enumerate(numbers):
        truth = Draws(truths.values[:, [at]], truths.names, 1, truths.arrays)
        try:
            results.append(_ranked(model, truth, names, replace(settings, seed=job_seed(settings.seed, number))))
        except Exception as error:
            results.append(error.with_traceback(None))
    return results


def simulable_model(
    formula: Formula | ModelBuilder,
    data: TableLike | None,
    family: Families,
    prior: Priors,
    data2: Mapping[str, pd.DataFrame] | None = None,
) -> Simulable:
    """The model that `calibrate` simulates from."""
    if not isinstance(formula, ModelBuilder):
        return simulable(new_regression(formula, data, family, prior, data2))
    if data is not None or prior is not None or data2 is not None or family != DEFAULT_FAMILY:
        raise ArgumentError("A Model() holds its own data, families and priors. Give calibrate() the model alone.")
    return simulable(declared(formula))


@strict
@with_help(CHAIN_HELP)
def calibrate(
    formula: Formula | ModelBuilder,
    data: TableLike | None = None,
    family: Families = DEFAULT_FAMILY,
    prior: Priors = None,
    *,
    data2: Mapping[str, pd.DataFrame] | None = None,
    nsims: int = 500,
    false_alarm: float = 0.01,
    executor: ExecutorLike | None = None,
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
) -> Calibration:
    """Check that a model's posteriors are right: draw parameters from the prior, simulate data, refit, and rank.

    The sampler's arguments apply to each refit, which runs on one core. `seed` makes the whole repeatable.

    Args:
        formula: As for `brm`, or a `Model` alone. Every prior must be proper.
        data: Gives the predictors, trials, gaps and censoring times. Its outcomes set only what `brm` would learn
            from them, such as categories and default priors, and that stays the same in every refit.
        data2: As for `brm`.
        nsims: How many data sets to simulate and fit.
        false_alarm: The greatest chance that a right model is called wrong, over all its quantities together.
        executor: A concurrent.futures executor or a Dask client; threads by default.
    """
    sampler = sampler_arguments(locals())
    nsims, false_alarm = whole_number("nsims", nsims, 2, 10**5), fraction("false_alarm", false_alarm)
    settings = replace(Settings(**sampler), cores=1, refresh=0)
    if settings.chains * settings.kept < RANKS - 1:
        raise ArgumentError(f"Calibration ranks the truth among {RANKS - 1} draws, and these keep fewer. Raise `iter`.")
    model = simulable_model(formula, data, family, prior, data2)
    prior_only = Settings("only", chains=1, iter=2 * nsims, seed=settings.seed)
    truths, _ = sample(model, prior_only)
    names = [name for name in model.graph.names() if np.ptp(truths[name])]
    batches = [range(first, min(first + FITS_IN_JOB, nsims)) for first in range(0, nsims, FITS_IN_JOB)]
    jobs = [
        (model, Draws(truths.values[:, numbers], truths.names, 1, truths.arrays), numbers, names, settings)
        for numbers in batches
    ]
    results = [
        each
        for numbers, batch in zip(batches, run_each(_batch, jobs, executor), strict=True)
        for each in ([batch] * len(numbers) if isinstance(batch, BaseException) else batch)
    ]
    fits = {number: each for number, each in enumerate(results, 1) if isinstance(each, _Ranked)}
    failures = {number: each for number, each in enumerate(results, 1) if isinstance(each, BaseException)}
    if not fits:
        raise ModelError(f"None of the {nsims} simulations gave a fit. {cause(failures[1])}") from failures[1]
    ranks = pd.DataFrame([each.ranks for each in fits.values()], index=list(fits))
    reruns, doubtful = sum(each.rerun for each in fits.values()), sum(each.doubtful for each in fits.values())
    return Calibration(ranks, failures, false_alarm, reruns, doubtful, settings.seed)
