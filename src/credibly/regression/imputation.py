"""A response's missing values, as parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from credibly.distributions.base import Distribution
from credibly.errors import DataError
from credibly.kernel.expr import Value, scatter
from credibly.kernel.graph import inputs_of
from credibly.model.blocks import Given, Parameter
from credibly.model.priors import Flat
from credibly.regression.terms.autocorrelation import Autocorrelation
from credibly.regression.terms.context import Context, Rank
from credibly.regression.terms.term import View

if TYPE_CHECKING:
    from credibly.regression.response import Response


@dataclass(eq=False)
class Imputed(Parameter):
    """They have no prior of their own: the response's distribution, which `model` gives for their rows, is theirs."""

    model: Callable[[], Distribution] | None = None

    def needs(self) -> Sequence[str]:
        return [key for value in self.model().values() for key in inputs_of(value)] if self.model else []

    def simulate(self, rng: np.random.Generator, given: Given, ndraws: int) -> dict[str, np.ndarray]:
        assert self.model is not None
        return {self.key: self.model().evaluated(given).random(rng, (len(self.names), ndraws))}

    def marginals(self) -> dict[str, Distribution]:
        return {}

    def improper(self) -> Sequence[str]:
        return ()


@dataclass(eq=False)
class ImputedSeries(Imputed):
    """With autocorrelation they rest on each other, so a prior draw of them is part of one of the whole series."""

    response: "Response | None" = None

    def needs(self) -> Sequence[str]:
        assert self.response and self.response.serial
        return [*super().needs(), *inputs_of(*self.response.serial.vectors.values())] if self.model else []

    def simulate(self, rng: np.random.Generator, given: Given, ndraws: int) -> dict[str, np.ndarray]:
        assert self.model and self.response and self.response.serial
        independent, y = self.model(), self.response.y
        outcomes = independent.evaluated(given).random(rng, (len(y), ndraws))
        view = View(self.response.frame, None, dict(given), rng, ndraws)
        return {self.key: self.response.serial.simulated(view, independent, outcomes)[np.isnan(y)]}


def impute(context: Context, response: "Response") -> Value:
    """The response's column, with a parameter in each gap. They are numbered by their place among the rows used."""
    y, seen, key = response.y, response.seen, response.address.name(stem="Ymi")
    if len(seen) < 2:
        raise DataError(f"{response.label!r} has {len(seen)} values that aren't missing, which is too few to fit.")
    if not len(gaps := np.flatnonzero(np.isnan(y))):
        return y
    rows, support = (gaps + 1).tolist(), response.family.support
    lower = np.maximum(response.data.get("lb", np.full(len(y), -np.inf))[gaps], support.lower)
    upper = np.minimum(response.data.get("ub", np.full(len(y), np.inf))[gaps], support.upper)
    names = tuple(f"{key}[{row}]" for row in rows)
    arguments = key, Flat(lower, upper), len(gaps), names, seen.mean(), seen.std() or 1.0
    if any(isinstance(term, Autocorrelation) for term in response.terms):
        block: Imputed = ImputedSeries(*arguments, local=True, response=response)
        block.model = lambda: response.observation(View(response.frame, independent=True)).distribution
    else:
        block = Imputed(*arguments, local=True)
        block.model = lambda: response.observation(View(response.frame)).take(gaps).distribution
    context.graph.report(context.graph.add(block), names, Rank.LEVEL)
    context.graph.index(key, names, rows)
    return np.nan_to_num(y) + scatter(block.value, gaps, len(y))
