"""The same model, fitted separately to each segment of a table."""

import zlib
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import pandas as pd

from credibly.arguments import strict, with_help
from credibly.errors import ArgumentError, DataError, DataWarning, listing, warn
from credibly.families.catalogue import DEFAULT_FAMILY
from credibly.fit.fit import Fit
from credibly.fit.parallel import ExecutorLike, cause, job_seed, run_named
from credibly.fit.sampler_arguments import SAMPLER_HELP, Init, sampler_arguments
from credibly.fit.summary import formatted
from credibly.fit.tables import as_pandas
from credibly.fitting import brm
from credibly.formula import TableLike, label_text, read_table
from credibly.inference.settings import Settings
from credibly.regression.prior import Priors, as_priors
from credibly.regression.regression import Regression
from credibly.regression.specification import Families, Formula, as_specification


def _reference_levels(fit: Fit) -> dict[str, str]:
    equations = [equation for each in fit.info.responses for equation in each.equations]
    return {each.variable: each.reference for one in equations for each in one.coefficients if each.reference}


@dataclass(frozen=True, repr=False, eq=False)
class Fits(Mapping[Hashable, Fit]):
    """Each segment's fit under its label. `failures` holds the error of each segment that has none."""

    by: tuple[str, ...]
    fits: Mapping[Hashable, Fit]
    failures: Mapping[Hashable, BaseException]

    def __getitem__(self, label: Hashable) -> Fit:
        return self.fits[label]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    @cached_property
    def _renamed(self) -> dict[Hashable, dict[str, str]]:
        """For each segment, names that say which reference level a coefficient has, where the segments differ in it."""
        references = {label: _reference_levels(fit) for label, fit in self.items()}
        pairs = {pair for own in references.values() for pair in own.items()}
        counts = Counter(variable for variable, _ in pairs)
        return {
            label: {
                variable: f"{variable} (against {level})" for variable, level in own.items() if counts[variable] > 1
            }
            for label, own in references.items()
        }

    def summary(self, prob: float = 0.95, robust: bool = False, interval: str = "qi") -> pd.DataFrame:
        """The summaries as one table, by segment and variable."""
        tables = {
            label: fit.summary(prob, robust, interval).table.rename(index=self._renamed[label])
            for label, fit in self.items()
        }
        return pd.concat(tables, names=[*self.by, "variable"])

    def spread_draws(self, *specs: str, regex: bool = False) -> pd.DataFrame:
        """Every fit's `spread_draws`, after the columns that name its segment."""
        tables = {
            label: fit.spread_draws(*specs, regex=regex).rename(columns=self._renamed[label])
            for label, fit in self.items()
        }
        return pd.concat(tables, names=[*self.by, None]).reset_index(list(self.by)).reset_index(drop=True)

    def __repr__(self) -> str:
        doubtful = [label for label, fit in self.items() if not fit.diagnostics.ok]
        lines = [f"{len(self)} fits by {', '.join(self.by)}", formatted(self.summary()).to_string()]
        if doubtful:
            lines.append(f"Warning: the fits for {listing(doubtful)} failed the sampler's checks.")
        return "\n".join([*lines, *(f"No fit for {label!r}. {cause(error)}" for label, error in self.failures.items())])


def _fit(
    formula: Formula, data: pd.DataFrame, prior: Priors, data2: Mapping[str, pd.DataFrame] | None, settings: Settings
) -> Fit:
    return brm(formula, data, prior=prior, data2=data2, **asdict(settings))


def _with_table(fit: Fit, table: pd.DataFrame) -> Fit:
    """A worker in another process doesn't send back the unused columns, which `update` may want."""
    assert isinstance(fit.model, Regression)
    parts = fit.model.parts
    if parts.origin.table is not None:
        return fit
    return replace(fit, model=Regression(replace(parts, origin=replace(parts.origin, table=table))))


def _segments(data: TableLike, by: tuple[str, ...]) -> dict[Hashable, pd.DataFrame]:
    read_table(data, by)  # for its errors, which name a column that is missing
    table = as_pandas(data)
    if (unplaced := int(table[list(by)].isna().any(axis=1).sum())) == len(table):
        raise DataError(f"{listing(by)} is missing in every row, so there are no segments.")
    if unplaced:
        warn(f"Dropped {unplaced} of {len(table)} rows for missing values in {listing(by)}.", DataWarning)
    return dict(iter(table.groupby(list(by) if len(by) > 1 else by[0], observed=True)))


def _segment_seed(seed: int | None, label: Hashable) -> int:
    """It follows from the segment's label, so that its draws don't depend on which other segments there are."""
    texts = [label_text(part) for part in (label if isinstance(label, tuple) else [label])]
    return job_seed(seed, zlib.crc32(repr(texts).encode()))


@strict
@with_help(SAMPLER_HELP)
def brm_by(
    formula: Formula,
    data: TableLike,
    family: Families = DEFAULT_FAMILY,
    prior: Priors = None,
    *,
    by: str | Sequence[str],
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
) -> Fits:
    """Fit the model separately to the rows with each value of the column, or columns, `by`.

    It takes `brm`'s arguments, but for `file`. `executor` is a concurrent.futures executor or a Dask client; threads
    by default. A segment that can't be fitted gets a warning, and the others are kept.
    """
    sampler = sampler_arguments(locals())
    columns = tuple(by) if isinstance(by, list | tuple) else (by,)
    if not columns or not all(isinstance(name, str) for name in columns):
        raise ArgumentError(f"`by` is a column's name or a list of names, not {by!r:.60}.")
    specification, priors = as_specification(formula).with_family(family), as_priors(prior)
    segments, settings = _segments(data, columns), Settings(**sampler)
    settings = replace(settings, refresh=0, cores=settings.cores or 1)
    jobs = {
        label: (specification, rows, priors, data2, replace(settings, seed=_segment_seed(settings.seed, label)))
        for label, rows in segments.items()
    }
    fits, failures = run_named(_fit, jobs, executor)
    result = Fits(columns, {label: _with_table(fit, segments[label]) for label, fit in fits.items()}, failures)
    if differing := [name for own in result._renamed.values() for name in own.values()]:
        warn(
            "Some segments lack a factor's first level, so their intercepts and coefficients are measured from "
            f"another: {listing(sorted(set(differing)), 4)}. To compare segments, choose a level that all have, with "
            "relevel(factor(f), ref = ...).",
            DataWarning,
        )
    return result
