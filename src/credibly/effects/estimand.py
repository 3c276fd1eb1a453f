"""What an average is an average over: which rows, with which weights, and which groups."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import pandas as pd

from credibly.fit.fit import Fit
from credibly.fit.options import PredictionOptions
from credibly.model.request import MARGINAL, effects_named
from credibly.wording import counted, joined


def named_groups(fit: Fit, by: Collection[str], named: Collection[str]) -> frozenset[str]:
    """The grouping factors whose level the named columns determine. A class in `by` determines its school too."""
    groups = fit.info.columns.groups
    found = {name for name, factors in groups.items() if set(factors) <= set(named)}
    if keys := [name for name in by if any(name in factors for factors in groups.values())]:
        data = fit.data
        cases = len(data[keys].drop_duplicates())
        found |= {name for name in groups if len(data[list({*keys, *groups[name]})].drop_duplicates()) == cases}
    return frozenset(found)


def _distinct(parts: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(parts)))


@dataclass(frozen=True)
class Estimand:
    """The parts of the sentence that says what an average means."""

    subject: str  # such as "the mean of y"
    rows: str  # such as "the 50 fitted rows"
    others: tuple[str, ...]  # the columns that keep each row's own value
    weights: tuple[str, ...]  # the columns that weigh the rows
    lacking: tuple[str, ...]  # those that would, if the new data had them
    population: tuple[str, ...]  # the groupings whose whole population is averaged over
    rest: tuple[str, ...]  # the other groupings
    re_formula: str | None
    log_bases: tuple[float | None, ...]  # of each response that is a logarithm

    @classmethod
    def of(
        cls,
        fit: Fit,
        newdata: pd.DataFrame | None,
        options: PredictionOptions,
        named: Collection[str],
        fitted_groups: Collection[str],
    ) -> Self:
        responses = [each.name for each in fit.model.observed(None, options.resp)]
        roles = [each for name, each in fit.info.columns.by_response.items() if name in responses]
        groups, weights = _distinct(each.groups for each in roles), _distinct(each.weights for each in roles)
        lacking = () if newdata is None else tuple(name for name in weights if name not in newdata)
        marginal = options.re_formula == MARGINAL
        population = tuple(name for name in groups if marginal and name not in fitted_groups)
        return cls(
            options.parameter or f"the mean of {joined(responses)}",
            f"the {counted(fit.nobs, 'fitted row') if newdata is None else counted(len(newdata), 'given row')}",
            tuple(name for name in _distinct(each.predictors for each in roles) if name not in named),
            () if lacking else weights,
            lacking,
            population,
            tuple(name for name in groups if name not in population),
            options.re_formula,
            tuple(None if options.parameter else each.log_base for each in roles),
        )

    def over_rows(self, by: Sequence[str] = ()) -> str:
        """Such as "averaged over the 50 fitted rows, each with its own age"."""
        own = f", each with its own {joined(self.others)}" if self.others else ""
        weighted = f", weighted by {joined(self.weights)}" if self.weights else ""
        equally = f", which count equally as they have no {joined(self.lacking)}" if self.lacking else ""
        rows = f"those of {self.rows} that have that {joined(by)}" if by else self.rows
        return f"averaged over {rows}{own}{weighted}{equally}"

    def over_groups(self) -> list[str]:
        """A sentence for each way in which groups are treated."""
        return [f"It {clause}" for clause in self.group_clauses()]

    def group_clauses(self) -> Iterator[str]:
        """For each way in which groups are treated, a sentence that lacks its subject."""
        if self.population:
            yield f"is for the whole population of {joined(self.population)}, and not only the levels in the data."
        if not self.rest:
            return
        if self.re_formula is None or self.re_formula == MARGINAL:
            yield f"is for the fitted levels of {joined(self.rest)}, and says nothing of other levels."
        elif effects_named(self.re_formula):
            yield f"keeps the fitted effects of {self.re_formula.strip('~ ')}, and sets other group effects to 0."
        else:
            yield f"is for a typical level of {joined(self.rest)}, whose own effects are 0."

    def describe(self, quantity: str, by: Sequence[str]) -> str:
        """The whole statement, which opens with `quantity`."""
        each = f", for each {joined(by)}" if by else ""
        sentences = [f"{quantity}{each}, {self.over_rows(by)}."]
        if by and self.others:
            sentences.append(f"So differences by {joined(by)} aren't adjusted for {joined(self.others)}.")
        return " ".join([*sentences, *self.over_groups()])
