"""A fit's draws, and all that can be read from them without predicting."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from credibly.arguments import strict
from credibly.draws import Convergence, Draws, convergence, gather_draws, spread_draws, summarise
from credibly.errors import ArgumentError, DataError, ModelError, SamplerWarning, suggestion, warn
from credibly.fit.given import draws_from_table
from credibly.fit.info import ModelInfo
from credibly.fit.namesakes import Namesakes
from credibly.fit.reference import typical_row
from credibly.fit.summary import COEFFICIENTS, EXPLANATION, Summary, estimates, summary_columns
from credibly.formula import evaluate_node, parse_over
from credibly.inference.diagnostics import Attempt, Diagnostics, diagnose
from credibly.inference.pipeline import sample_posterior
from credibly.inference.settings import Settings
from credibly.model.definition import ModelDefinition
from credibly.model.structure import Structure
from credibly.model.variables import Section

# What the package's other parts call, and users have no need of.
PLUMBING = frozenset(
    {
        "column",
        "data_sets",
        "require_posterior",
        "sampled",
        "sections",
        "model",
        "stated",
        "values",
        "warned",
    }
)


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """A model, its draws, and how they were made."""

    model: ModelDefinition
    draws: Draws
    settings: Settings
    attempts: tuple[Attempt, ...] = ()

    @classmethod
    def sampled(cls, model: ModelDefinition, settings: Settings, keep: np.ndarray | None = None) -> Self:
        """Sample the rows under `keep`, and again whenever the draws show that an approximation was too coarse."""
        model, draws, attempts = sample_posterior(model, settings, keep)
        return cls(model, draws, settings, attempts)

    def warned(self) -> Self:
        """The fit itself, after a warning for each check that it fails."""
        for problem in self.diagnostics.problems:
            warn(problem, SamplerWarning)
        return self

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self.model.nobs

    @cached_property
    def responses(self) -> tuple[str, ...]:
        """The name of each response."""
        rows = self.model.observed() if self.nobs else []
        return tuple(each.name for each in rows)

    @property
    def ndraws(self) -> int:
        """The number of draws in all chains together."""
        return self.draws.ndraws

    @property
    def data(self) -> pd.DataFrame:
        """A copy of the rows and columns that the model used."""
        return self.model.data()

    @property
    def prior_only(self) -> bool:
        """Whether the draws come from the prior alone."""
        return self.settings.sample_prior == "only"

    @property
    def description(self) -> str:
        """The model in one line."""
        return "; ".join(self.info.lines).replace("\n", "; ")

    def structure(self) -> list[Structure]:
        """For each response: its family, and the terms that predict each parameter."""
        return self.model.structure()

    def require_posterior(self, purpose: str) -> None:
        """Refuse a prior-only fit."""
        if self.prior_only:
            raise ModelError(f"{purpose} needs a fit to the data. Use fit.update(sample_prior='no').")

    def column(self, name: str) -> pd.Series:
        """One column of `data`."""
        if name not in (data := self.data).columns:
            raise DataError(f"The model uses no column {name!r}. {suggestion(name, data.columns)}")
        return data[name]

    @cached_property
    def info(self) -> ModelInfo:
        """What the model is made of: the part that each variable and each column plays."""
        return ModelInfo(self.model)

    @property
    def effects(self) -> tuple[tuple[str, ...], ...]:
        """Each column that predicts the outcome, and each pair of them that interacts."""
        return self.info.columns.effects

    @property
    def categorical_columns(self) -> tuple[str, ...]:
        """The columns that the model reads as categories."""
        return self.info.columns.categorical

    def reference_row(self) -> pd.DataFrame:
        """One typical row: numbers at their means, dates at the middle one, categories at the first, and one trial."""
        rows = self.model.observed() if self.nobs else []
        weights = next((each.weights for each in rows if each.weights is not None), None)
        return typical_row(self.data, self.info.columns, weights)

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The variables of the model itself: not lprior, copies of priors, or the sampler's records."""
        return tuple(name for each in self.model.graph.reported() for name in each.names if name in self.draws)

    @cached_property
    def _convergence(self) -> Convergence:
        return convergence(self.draws.by_chain()[: len(self.parameters)])

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """The sampler's checks: divergences, R-hat and effective sample sizes, and every attempt made."""
        flat = {name for block in self.model.graph.blocks for name in block.improper()}
        return diagnose(self.draws, self.parameters, self._convergence, self.attempts, flat)

    def get_variables(self) -> list[str]:
        """Every variable's name, as brms has it."""
        return list(self.draws.names)

    def as_draws_df(self) -> pd.DataFrame:
        """A row for each draw and a column for each variable, with `.chain`, `.iteration` and `.draw`."""
        return self.draws.to_frame()

    def spread_draws(self, *specs: str, regex: bool = False) -> pd.DataFrame:
        """A column for each variable named, and for each index: "b_x", "r_g[g,term]"."""
        Namesakes.of(self).refuse_unclear(specs)
        return spread_draws(self.draws, *specs, regex=regex)

    def gather_draws(self, *specs: str, regex: bool = False) -> pd.DataFrame:
        """As `spread_draws`, but long: names go in `.variable`, and draws in `.value`."""
        Namesakes.of(self).refuse_unclear(specs)
        return gather_draws(self.draws, *specs, regex=regex)

    def prob(self, text: str) -> float:
        """The share of draws in which a statement about the variables holds: "b_x > 60 & sigma < 200"."""
        holds = evaluate_node(Namesakes.of(self).resolved(parse_over(text, self.draws)), self.draws)
        if holds.dtype != bool or not holds.ndim:
            raise ArgumentError(
                f"{text!r} is no statement about the variables. Compare one, as in '{self.parameters[0]} > 0'."
            )
        if "==" in text and not holds.any():
            raise ArgumentError(
                f"A continuous variable never equals an exact value, so {text!r} has no chance. Ask about a range, as "
                "in 'abs(b_x) < 0.1', or weigh the exact value with fit.hypothesis('x = 0')."
            )
        return float(holds.mean())

    def prior_summary(self) -> pd.DataFrame:
        """The prior that each parameter got, and whether it was stated or a default."""
        return self.model.prior_table()

    def values(self, names: Sequence[str]) -> np.ndarray:
        """The draws of these variables, a row each."""
        return self.draws.values[[self.draws.row(name) for name in names]]

    def sections(self) -> dict[str, dict[str, str]]:
        """Under each heading of the summary, the variables' names and their labels there."""
        sections: dict[str, dict[str, str]] = {}
        for section in Section:
            for each in self.info.summarised:
                if each.role.section is section and each.name in self.draws:
                    levels = self.model.graph.levels.get(each.group)
                    title = section.value + (f"\n~{each.group} (Number of levels: {len(levels)})" if levels else "")
                    sections.setdefault(title, {})[each.name] = each.label
        return sections

    @strict
    def fixef(self, prob: float = 0.95, robust: bool = False) -> pd.DataFrame:
        """The population-level coefficients. `robust` gives medians and MADs, in place of means and sds."""
        rows = self.sections().get(COEFFICIENTS, {})
        return estimates(self.values(list(rows)), prob, robust, list(rows.values()))

    @strict
    def summary(self, prob: float = 0.95, robust: bool = False, interval: str = "qi") -> Summary:
        """Estimates, intervals ("qi" or "hdi") and the sampler's checks."""
        from credibly.checks.misstated import prior_problems

        sections = self.sections()
        names = [name for rows in sections.values() for name in rows]
        figures, rows = self._convergence, [self.draws.row(name) for name in names]
        checks = np.array([figures.rhat, figures.ess_bulk, figures.ess_tail])[:, rows].T
        columns = summary_columns(prob, interval)
        table = pd.DataFrame(np.hstack([summarise(self.values(names), prob, robust, interval), checks]), names, columns)
        ends = np.cumsum([len(rows) for rows in sections.values()])
        tables = {
            title: table.iloc[end - len(rows) : end].set_axis(list(rows.values()))
            for (title, rows), end in zip(sections.items(), ends, strict=True)
        }
        note = "These draws come from the priors alone: the outcomes were ignored." if self.prior_only else EXPLANATION
        header = [*self.model.header(), ("Draws", self._draws_line())]
        problems = [*(prior_problems(self.model, self.draws) if self.attempts else ()), *self.diagnostics.problems]
        return Summary(header, tables, table, [note, *self.diagnostics.notes], problems)

    def _draws_line(self) -> str:
        settings = self.settings
        if not self.attempts:
            return f"{self.ndraws} {'independent draws from the priors' if self.prior_only else 'draws, as given'}"
        warmup = self.attempts[-1].warmup
        stated = f"{warmup} (ended once settled)" if settings.warmup is None else warmup
        return (
            f"{settings.chains} chains, each with iter = {settings.iter}; warmup = {stated}; thin = {settings.thin};\n"
            f"total post-warmup draws = {self.ndraws}"
        )

    def with_draws(self, table: Any) -> Self:
        """The same model with these draws: a subset of `as_draws_df()`, or draws made elsewhere."""
        return replace(self, draws=draws_from_table(table, self.model.graph, self.draws), attempts=())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name not in PLUMBING]

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
