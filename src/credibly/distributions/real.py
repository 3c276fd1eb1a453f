"""Distributions over the whole real line, with Stan's arguments."""

import math
from dataclasses import dataclass

import numpy as np

from credibly.distributions.base import POSITIVE, REAL, Distribution, Shape
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, absolute, less, where
from credibly.kernel.external import atan, stdtr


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

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return self.mu + self.sigma * self.standard_random(rng, shape)


@dataclass(eq=False)
class Normal(Symmetric):
    mu: Value
    sigma: Value
    domains = (REAL, POSITIVE)

    def standard_log_density(self, z: Value) -> Value:
        return -0.5 * f.square(z) - 0.5 * f.LOG_2PI

    def standard_log_cdf(self, z: Value) -> Value:
        return f.log_normal_cdf(z)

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
        return f.log(stdtr(self.nu, z))

    def standard_random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.standard_t(self.nu, shape)


@dataclass(eq=False)
class Cauchy(Symmetric):
    mu: Value
    sigma: Value
    domains = (REAL, POSITIVE)

    def standard_log_density(self, z: Value) -> Value:
        return -f.log1p(f.square(z)) - math.log(math.pi)

    def standard_log_cdf(self, z: Value) -> Value:
        return f.log(where(less(z, -1), atan(np.divide(-1, z)), atan(z) + math.pi / 2) / math.pi)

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
