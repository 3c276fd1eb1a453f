"""A finite mixture."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from credibly.distributions.base import Distribution, Shape, Support
from credibly.distributions.categories import choose
from credibly.distributions.truncated import Truncated
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, scale


@dataclass(eq=False)
class Mixture(Distribution):
    components: tuple[Distribution, ...]
    shares: tuple[Value, ...]

    @property
    def support(self) -> Support:  # type: ignore[override]
        return self.components[0].support

    @property
    def has_mass_at_least(self) -> bool:
        return self.components[0].has_mass_at_least

    def has_mass_at(self, x: np.ndarray) -> np.ndarray:
        return self.components[0].has_mass_at(x)

    def bounds(self) -> tuple[Value, Value]:
        return self.components[0].bounds()

    def _mixed(self, logs: list[Value]) -> Value:
        return reduce(f.log_sum_exp, [f.log(share) + each for share, each in zip(self.shares, logs, strict=True)])

    def log_density(self, x: Value) -> Value:
        return self._mixed([each.log_density(x) for each in self.components])

    def log_cdf(self, x: Value) -> Value:
        return self._mixed([each.log_tail(x, upper=False) for each in self.components])

    def log_sf(self, x: Value) -> Value:
        return self._mixed([each.log_tail(x, upper=True) for each in self.components])

    def log_between(self, above: Value, through: Value) -> Value:
        return self._mixed([each.log_between(above, through) for each in self.components])

    def mean(self) -> Value:
        return sum(share * each.mean() for share, each in zip(self.shares, self.components, strict=True))

    def mean_between(self, lower: Value, upper: Value, log_mass: Value) -> Value:
        parts = [Truncated(each, lower, upper) for each in self.components]
        weights = [share * f.exp(part.log_mass() - log_mass) for share, part in zip(self.shares, parts, strict=True)]
        return sum(scale(weight, part.mean()) for weight, part in zip(weights, parts, strict=True))

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return np.choose(choose(rng, self.shares, shape), [each.random(rng, shape) for each in self.components])

    def log_validity(self) -> Value:
        return sum(each.log_validity() for each in self.components)
