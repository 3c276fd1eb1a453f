"""Distributions over an interval."""

from dataclasses import dataclass
from math import inf

import numpy as np

from credibly.distributions.base import POSITIVE, UNIT, Distribution, Shape
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, less, scale, where
from credibly.kernel.incomplete import log_betainc


@dataclass(eq=False)
class Beta(Distribution):
    alpha: Value
    beta: Value
    support, domains = UNIT, (POSITIVE, POSITIVE)

    def log_density(self, x: Value) -> Value:
        return scale(self.alpha - 1, f.log(x)) + scale(self.beta - 1, f.log1m(x)) - f.log_beta(self.alpha, self.beta)

    def log_cdf(self, x: Value) -> Value:
        return log_betainc(self.alpha, self.beta, x)

    def log_sf(self, x: Value) -> Value:
        return log_betainc(self.beta, self.alpha, 1 - x)

    def mean(self) -> Value:
        return self.alpha / (self.alpha + self.beta)

    def size_biased(self) -> Distribution:
        return Beta(self.alpha + 1, self.beta)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.beta(np.asarray(self.alpha), np.asarray(self.beta), shape)


@dataclass(eq=False)
class Uniform(Distribution):
    lower: Value
    upper: Value

    def log_density(self, x: Value) -> Value:
        return -f.log(self.upper - self.lower)

    def log_cdf(self, x: Value) -> Value:
        return f.log((x - self.lower) / (self.upper - self.lower))

    def mean(self) -> Value:
        return 0.5 * (self.lower + self.upper)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.uniform(np.asarray(self.lower), np.asarray(self.upper), shape)

    def bounds(self) -> tuple[Value, Value]:
        return self.lower, self.upper

    def log_validity(self) -> Value:
        return where(less(self.lower, self.upper), 0, -inf)
