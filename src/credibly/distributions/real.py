"""Distributions over the whole real line, with Stan's arguments."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from credibly.distributions.base import POSITIVE, REAL, Distribution, Shape, always, drop
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, absolute, divide, less, where
from credibly.kernel.external import atan
from credibly.kernel.incomplete import log_betainc


class Symmetric(Distribution):
    """A shape that is symmetric about 0, moved to `mu` and stretched by `sigma`."""

    mu: Value
    sigma: Value

    def standard_log_density(self, z: Value) -> Value:
        raise NotImplementedError

    def standard_log_cdf(self, z: Value) -> Value:
        raise NotImplementedError

    def standard_random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        raise NotImplementedError

    def log_density(self, x: Value) -> Value:
        return self.standard_log_density((x - self.mu) / self.sigma) - f.log(self.sigma)

    def log_cdf(self, x: Value) -> Value:
        return self.standard_log_cdf((x - self.mu) / self.sigma)

    def log_sf(self, x: Value) -> Value:
        return self.standard_log_cdf((self.mu - x) / self.sigma)

    def mean(self) -> Value:
        return self.mu

    def _mean_between(self, log_moment: Callable[[Value], Value], lower: Value, upper: Value, log_mass: Value) -> Value:
        """`log_moment(z)` is the log of the integral of t f(t) from z on, for the standard shape."""
        shift = drop(lambda x: f.exp(log_moment((x - self.mu) / self.sigma) - log_mass), lower, upper)
        return self.mu + self.sigma * shift

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return np.asarray(self.mu + self.sigma * self.standard_random(rng, shape))


@dataclass(eq=False)
class Normal(Symmetric):
    mu: Value
    sigma: Value
    domains = (REAL, POSITIVE)

    def standard_log_density(self, z: Value) -> Value:
        return -0.5 * f.square(z) - 0.5 * f.LOG_2PI

    def standard_log_cdf(self, z: Value) -> Value:
        return f.log_normal_cdf(z)

    def mean_between(self, lower: Value, upper: Value, log_mass: Value) -> Value:
        return self._mean_between(self.standard_log_density, lower, upper, log_mass)

    def standard_random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.standard_normal(shape)


@dataclass(eq=False)
class StudentT(Symmetric):
    nu: Value
    mu: Value
    sigma: Value
    domains = (POSITIVE, REAL, POSITIVE)

    def standard_log_density(self, z: Value) -> Value:
        constant = f.log_gamma_ratio(0.5 * self.nu, 0.5) - 0.5 * f.LOG_2PI
        return constant - 0.5 * (self.nu + 1) * f.log1p(f.square(z) / self.nu)

    def standard_log_cdf(self, z: Value) -> Value:
        tail = log_betainc(0.5 * self.nu, 0.5, self.nu / (self.nu + f.square(z))) - f.LOG_2
        # Near the middle, that form loses its precision and its gradient, so a series in the density is used.
        middle = f.log(0.5 + z * f.exp(self.standard_log_density(z / math.sqrt(3))))
        return where(less(absolute(z), 1e-3), middle, where(less(z, 0), tail, f.log1m_exp(tail)))

    def mean_between(self, lower: Value, upper: Value, log_mass: Value) -> Value | None:
        if always(self.nu <= 1):
            return None
        return self._mean_between(
            lambda z: self.standard_log_density(z) + f.log((self.nu + f.square(z)) / (self.nu - 1)),
            lower,
            upper,
            log_mass,
        )

    def standard_random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.standard_t(np.asarray(self.nu), shape)


@dataclass(eq=False)
class Cauchy(Symmetric):
    mu: Value
    sigma: Value
    domains = (REAL, POSITIVE)

    def standard_log_density(self, z: Value) -> Value:
        return -f.log1p(f.square(z)) - math.log(math.pi)

    def standard_log_cdf(self, z: Value) -> Value:
        return f.log(where(less(z, -1), atan(divide(-1, z)), atan(z) + math.pi / 2) / math.pi)

    def standard_random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.standard_cauchy(shape)

    def mean(self) -> Value:
        return math.nan


@dataclass(eq=False)
class Logistic(Symmetric):
    mu: Value
    sigma: Value
    domains = (REAL, POSITIVE)

    def standard_log_density(self, z: Value) -> Value:
        return -f.log1p_exp(z) - f.log1p_exp(-z)

    def standard_log_cdf(self, z: Value) -> Value:
        return -f.log1p_exp(-z)

    def standard_random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.logistic(size=shape)


@dataclass(eq=False)
class DoubleExponential(Symmetric):
    mu: Value
    sigma: Value
    domains = (REAL, POSITIVE)

    def standard_log_density(self, z: Value) -> Value:
        return -absolute(z) - f.LOG_2

    def standard_log_cdf(self, z: Value) -> Value:
        return where(less(z, 0), z - f.LOG_2, f.log1p(-0.5 * f.exp(-z)))

    def standard_random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.laplace(size=shape)
