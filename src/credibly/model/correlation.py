"""A correlation matrix with an LKJ prior (Lewandowski, Kurowicka and Joe 2009)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from credibly.distributions.base import Distribution
from credibly.kernel import functions as f
from credibly.kernel.expr import Expr, Value, placeholder, stack
from credibly.kernel.small_matrices import Lower, cholesky, dot
from credibly.model.blocks import Block, Coordinates, Values
from credibly.model.priors import Lkj


def pairs(count: int) -> list[tuple[int, int]]:
    """The order of a matrix's correlations: each coefficient with every earlier one."""
    return [(j, i) for i in range(count) for j in range(i)]


def _from_partials(count: int, partials: Iterable[tuple[Value, Value]]) -> tuple[list[Value], Value]:
    """Correlations from partial ones, each given with log(1 - its square), and the factor's log Jacobian."""
    factor: Lower = []
    log_jacobian: Value = 0
    partials = iter(partials)
    for i in range(count):
        row: list[Value] = []
        log_remaining: Value = 0  # the log of the squared length that the row has left
        for _ in range(i):
            partial, log_rest = next(partials)
            row.append(partial * f.exp(0.5 * log_remaining))
            log_jacobian += 0.5 * log_remaining + log_rest
            log_remaining += log_rest
        factor.append([*row, f.exp(0.5 * log_remaining)])
    return [dot(factor[i], factor[j]) for j, i in pairs(count)], log_jacobian


@dataclass(eq=False)
class Correlation(Block):
    """Its value is the vector of correlations. As in brms, its prior is the density of the Cholesky factor."""

    key: str
    count: int
    prior: Lkj
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.value = placeholder(self.key, len(self.names))
        entries = iter(self.value)
        self.factor: Lower = cholesky([[*(next(entries) for _ in range(i)), 1] for i in range(self.count)])

    def coordinates(self) -> Sequence[Coordinates]:
        return [Coordinates(None, spread=0.7 / np.sqrt(self.count))] * len(self.names)

    def constrain(self, *raw: Expr) -> tuple[dict[str, Value], Value]:
        partials = [(f.tanh(x), 2 * (f.LOG_2 - x - f.log1p_exp(-2 * x))) for x in raw]
        correlations, log_jacobian = _from_partials(self.count, partials)
        return {self.key: stack(correlations)}, log_jacobian

    def _shapes(self) -> np.ndarray:
        """A partial correlation in column j is a symmetric beta with the j-th of these shapes, stretched to (-1, 1)."""
        return np.asarray(self.prior.eta) + (self.count - 2 - np.arange(self.count - 1)) / 2

    def log_prior(self) -> Value:
        shapes = self._shapes()
        log_constant = np.arange(self.count - 1, 0, -1) @ ((2 * shapes - 1) * f.LOG_2 + f.log_beta(shapes, shapes))
        powers = 2 * (shapes - 1)
        return dot(powers, (f.log(self.factor[i][i]) for i in range(1, self.count))) - log_constant

    def marginals(self) -> dict[str, Distribution]:
        return dict.fromkeys(self.names, Lkj(self._shapes()[0]))

    def simulate(self, rng: np.random.Generator, values: Values, ndraws: int) -> dict[str, np.ndarray]:
        partials = [Lkj(self._shapes()[j]).random(rng, (ndraws,)) for j, _ in pairs(self.count)]
        return {self.key: np.array(_from_partials(self.count, ((z, np.log1p(-z * z)) for z in partials))[0])}
