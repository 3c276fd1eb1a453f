"""A response's missing values, as parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from credibly.distributions.base import Distribution
from credibly.errors import DataError
from credibly.kernel.expr import scatter
from credibly.kernel.graph import inputs_of
from credibly.model.blocks import Parameter, Values
from credibly.model.priors import Flat
from credibly.model.variables import Role
from credibly.regression.builder import Builder
from credibly.regression.response import Response
from credibly.regression.response_data import ResponseData
from credibly.regression.rows import PredictionDraws


@dataclass(eq=False)
class Imputed(Parameter):
    """Missing outcomes. They have no prior of their own, so a prior draw takes them from the family."""

    response: Response | None = None

    def follow(self, response: Response) -> None:
        """The response is declared after its gaps, since its own terms, or another's, may use them."""
        self.response = response

    def for_sampler(self) -> "Imputed":
        """In the posterior, the likelihood supplies their distribution, so they need no other parameter first."""
        return replace(self, response=None)

    def _independent(self, response: Response) -> Distribution:
        """For the gaps alone or, where rows depend on each other, for all rows as if they didn't."""
        observation = response.observation(response.training.without_autocorrelation())
        gaps = np.flatnonzero(np.isnan(response.data.y))
        return (observation if response.row_covariance else observation.take(gaps)).distribution

    def needs(self) -> Sequence[str]:
        if self.response is None:
            return ()
        between_rows = self.response.row_covariance.parameters() if self.response.row_covariance else ()
        return inputs_of(*self._independent(self.response).values(), *between_rows)

    def simulate(self, rng: np.random.Generator, values: Values, ndraws: int) -> dict[str, np.ndarray]:
        assert self.response is not None
        independent, y = self._independent(self.response), self.response.data.y
        if (between_rows := self.response.row_covariance) is None:
            return {self.key: independent.evaluated(values).random(rng, (len(self.names), ndraws))}
        outcomes = independent.evaluated(values).random(rng, (len(y), ndraws))
        series = between_rows.simulate(PredictionDraws(dict(values), ndraws, rng), independent, outcomes)
        return {self.key: series[np.isnan(y)]}

    def marginals(self) -> dict[str, Distribution]:
        return {}

    def improper(self) -> Sequence[str]:
        return ()


def declare_gaps(builder: Builder, response: ResponseData) -> Imputed | None:
    """A parameter for each outcome that mi() allows to be missing, numbered by its place among the rows used."""
    if "mi" not in response.additions:
        return None
    y, seen, node = response.y, response.known_y, response.formula.outcome.node
    if len(seen) < 2:
        raise DataError(f"{response.label!r} has {len(seen)} values that aren't missing, which is too few to fit.")
    if not len(gaps := np.flatnonzero(np.isnan(y))):
        builder.completed[node] = y
        return None
    key, rows, support = response.key.name(stem="Ymi"), (gaps + 1).tolist(), response.family.support
    lower = np.maximum(response.columns.get("lb", np.full(len(y), -np.inf))[gaps], support.lower)
    upper = np.minimum(response.columns.get("ub", np.full(len(y), np.inf))[gaps], support.upper)
    names = tuple(f"{key}[{row}]" for row in rows)
    block = Imputed(key, Flat(lower, upper), len(gaps), names, seen.mean(), seen.std() or 1.0, local=True)
    builder.graph.report_array(builder.graph.add(block), Role.LATENT_VALUE, rows, response.key)
    builder.completed[node] = np.nan_to_num(y) + scatter(block.value, gaps, len(y))
    return block
