"""Several outcomes whose residuals are correlated."""

from dataclasses import dataclass

import numpy as np

from credibly.distributions.base import Distribution, Shape
from credibly.distributions.real import StudentT, Symmetric
from credibly.kernel import functions as f
from credibly.kernel.expr import Value
from credibly.kernel.small_matrices import dot, solve_lower


@dataclass(eq=False)
class Correlated(Distribution):
    """Normal margins, or Student ones that share `nu`, with this Cholesky factor of their correlations."""

    margins: tuple[Symmetric, ...]
    factor: tuple[tuple[Value, ...], ...]

    def log_density(self, x: tuple[Value, ...]) -> Value:
        first, count = self.margins[0], len(self.margins)
        scaled = [(value - each.mu) / each.sigma for value, each in zip(x, self.margins, strict=True)]
        distance = sum(map(f.square, solve_lower([list(row) for row in self.factor], scaled)))
        log_volume = sum(
            f.log(each.sigma) + f.log(row[-1]) for each, row in zip(self.margins, self.factor, strict=True)
        )
        if isinstance(first, StudentT):
            kernel = f.log_gamma_ratio(0.5 * first.nu, 0.5 * count) - 0.5 * (first.nu + count) * f.log1p(
                distance / first.nu
            )
        else:
            kernel = -0.5 * distance
        return kernel - log_volume - 0.5 * count * f.LOG_2PI

    def mean(self) -> Value:
        return tuple(each.mu for each in self.margins)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        first, standard = self.margins[0], rng.standard_normal((len(self.margins), *shape))
        if isinstance(first, StudentT):
            standard /= np.sqrt(rng.chisquare(first.nu, shape) / first.nu)
        return np.stack(
            [each.mu + each.sigma * dot(row, standard) for each, row in zip(self.margins, self.factor, strict=True)],
            axis=-1,
        )

    def log_validity(self) -> Value:
        return sum(each.log_validity() for each in self.margins)
