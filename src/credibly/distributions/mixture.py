"""A finite mixture."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from credibly.distributions.base import Distribution, Shape, Support
from credibly.distributions.truncated import log_tail
from credibly.kernel import functions as f
from credibly.kernel.expr import Value


def choose(rng: np.random.Generator, chances: tuple[Value, ...], shape: Shape) -> np.ndarray:
    """A position from 0 in each cell, with these chances."""
    remaining, position = rng.random(shape), np.zeros(shape, dtype=np.intp)
    for chance in chances[:-1]:
        remaining -= chance
        position += remaining >= 0
    return position


@dataclass(eq=False)
class Mixture(Distribution):
    components: tuple[Distribution, ...]
    shares: tuple[Value, ...]

    @property
    def support(self) -> Support:  # type: ignore[override]
        return self.components[0].support

    def bounds(self) -> tuple[Value, Value]:
        return self.components[0].bounds()

    def _mixed(self, logs: list[Value]) -> Value:
        return reduce(f.log_sum_exp, [f.log(share) + each for share, each in zip(self.shares, logs, strict=True)])

    def log_density(self, x: Value) -> Value:
        return self._mixed([each.log_density(x) for each in self.components])

    def log_cdf(self, x: Value) -> Value:
        return self._mixed([log_tail(each, x, upper=False) for each in self.components])

    def log_sf(self, x: Value) -> Value:
        return self._mixed([log_tail(each, x, upper=True) for each in self.components])

    def mean(self) -> Value:
        return sum(share * each.mean() for share, each in zip(self.shares, self.components, strict=True))

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return np.choose(choose(rng, self.shares, shape), [each.random(rng, shape) for each in self.components])

    def log_validity(self) -> Value:
        return sum(each.log_validity() for each in self.components)
