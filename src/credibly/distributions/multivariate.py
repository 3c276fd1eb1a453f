"""Several outcomes whose residuals are correlated."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from credibly.distributions.base import Distribution, Shape
from credibly.distributions.real import StudentT, Symmetric
from credibly.kernel import functions as f
from credibly.kernel.expr import Value
from credibly.kernel.small_matrices import Lower, cholesky, dot, solve_lower


@dataclass(eq=False)
class Correlated(Distribution):
    """Normal margins, or Student ones that share `nu`, with this Cholesky factor of their correlations.

    `present` and `given` are empty, or hold for each margin a 1 or a 0 in each row. The density is that of the margins
    that are present, conditional on those that are given, with the others integrated out.
    """

    margins: tuple[Symmetric, ...]
    factor: tuple[tuple[Value, ...], ...]
    present: tuple[np.ndarray, ...] = ()
    given: tuple[np.ndarray, ...] = ()

    def log_density(self, x: tuple[Value, ...]) -> Value:  # type: ignore[override]
        if not self.present:
            return self._log_joint(x, [list(row) for row in self.factor], [1] * len(x))
        if not self.given:
            return self._log_marginal(x, self.present)
        both = [present + given for present, given in zip(self.present, self.given, strict=True)]
        return self._log_marginal(x, both) - self._log_marginal(x, self.given)

    def _log_marginal(self, x: tuple[Value, ...], used: Sequence[Value]) -> Value:
        """A margin that isn't used is made uncorrelated with the rest, and then left out of every sum."""
        correlations = [
            [*(used[i] * used[j] * dot(row, self.factor[j]) for j in range(i)), 1.0]
            for i, row in enumerate(self.factor)
        ]
        return self._log_joint(x, cholesky(correlations), used)

    def _log_joint(self, x: tuple[Value, ...], factor: Lower, used: Sequence[Value]) -> Value:
        first, count = self.margins[0], sum(used)
        scaled = [use * (value - each.mu) / each.sigma for use, value, each in zip(used, x, self.margins, strict=True)]
        distance = sum(map(f.square, solve_lower(factor, scaled)))
        log_volume = sum(
            use * f.log(each.sigma) + f.log(row[-1]) for use, each, row in zip(used, self.margins, factor, strict=True)
        )
        if isinstance(first, StudentT):
            kernel = f.log_gamma_ratio(0.5 * first.nu, 0.5 * count) - 0.5 * (first.nu + count) * f.log1p(
                distance / first.nu
            )
        else:
            kernel = -0.5 * distance
        return kernel - log_volume - 0.5 * count * f.LOG_2PI

    def mean(self) -> tuple[Value, ...]:  # type: ignore[override]
        return tuple(each.mu for each in self.margins)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        first, standard = self.margins[0], rng.standard_normal((len(self.margins), *shape))
        if isinstance(first, StudentT):
            nu = np.asarray(first.nu)
            standard /= np.sqrt(rng.chisquare(nu, shape) / nu)
        pairs = zip(self.margins, self.factor, strict=True)
        return np.stack([np.asarray(each.mu + each.sigma * dot(row, standard)) for each, row in pairs], axis=-1)

    def log_validity(self) -> Value:
        return sum(each.log_validity() for each in self.margins)
