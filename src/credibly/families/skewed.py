"""Skewed families over the whole real line."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from credibly.distributions.base import POSITIVE, REAL, UNIT, Distribution, Shape
from credibly.families.family import ANY_SPAN, Dpar, Family
from credibly.families.parameters import LOCATION, POSITIVE_LINKS, SIGMA, chance
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, less, where
from credibly.kernel.external import owens_t


def _skew_log_density(z: Value, alpha: Value) -> Value:
    return f.log_normal_cdf(alpha * z) - 0.5 * f.square(z) + (f.LOG_2 - 0.5 * f.LOG_2PI)


def _skew_log_cdf(z: Value, alpha: Value) -> Value:
    """Owen's formula cancels to noise in a thin tail. There, Gauss-Laguerre integrates the falling density."""
    value = f.normal_cdf(z) - 2 * owens_t(z, alpha)
    fall = alpha * f.exp(-0.5 * (f.square(alpha * z) + f.LOG_2PI) - f.log_normal_cdf(alpha * z)) - z
    nodes, weights = np.polynomial.laguerre.laggauss(7)
    terms = [
        _skew_log_density(z - t / fall, alpha) + (math.log(w) + t) for t, w in zip(nodes.tolist(), weights, strict=True)
    ]
    return where(less(value, 1e-7), reduce(f.log_sum_exp, terms) - f.log(fall), f.log(value))


@dataclass(eq=False)
class SkewNormal(Distribution):
    """`mu` is its mean and `sigma` its sd."""

    mu: Value
    sigma: Value
    alpha: Value
    domains = (REAL, POSITIVE, REAL)

    def _shape(self) -> tuple[Value, Value, Value]:
        """The usual delta, location and scale."""
        delta = self.alpha / f.sqrt(1 + f.square(self.alpha))
        scale = self.sigma / f.sqrt(1 - 2 / math.pi * f.square(delta))
        return delta, self.mu - scale * delta * math.sqrt(2 / math.pi), scale

    def _standard(self, x: Value) -> Value:
        _, location, scale = self._shape()
        return (x - location) / scale

    def log_density(self, x: Value) -> Value:
        return _skew_log_density(self._standard(x), self.alpha) - f.log(self._shape()[2])

    def log_cdf(self, x: Value) -> Value:
        return _skew_log_cdf(self._standard(x), self.alpha)

    def log_sf(self, x: Value) -> Value:
        return _skew_log_cdf(-self._standard(x), -self.alpha)

    def mean(self) -> Value:
        return self.mu

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        (delta, location, scale), (folded, plain) = self._shape(), rng.standard_normal((2, *shape))
        return location + scale * (delta * np.abs(folded) + np.sqrt(1 - delta**2) * plain)


@dataclass(eq=False)
class ExGaussian(Distribution):
    """A normal with sd `sigma` plus an exponential with mean `beta`. `mu` is the mean of the sum."""

    mu: Value
    sigma: Value
    beta: Value
    domains = (REAL, POSITIVE, POSITIVE)

    def _parts(self, x: Value) -> tuple[Value, Value]:
        z, ratio = (x - self.mu + self.beta) / self.sigma, self.sigma / self.beta
        # Where beta is small, the plain form is the difference of two huge squares.
        scaled = f.log(0.5 * f.erfcx(math.sqrt(0.5) * (ratio - z))) - 0.5 * f.square(z)
        return z, where(less(z, ratio - 20), scaled, ratio * (0.5 * ratio - z) + f.log_normal_cdf(z - ratio))

    def log_density(self, x: Value) -> Value:
        return self._parts(x)[1] - f.log(self.beta)

    def log_cdf(self, x: Value) -> Value:
        z, delayed = self._parts(x)
        return f.log_diff_exp(f.log_normal_cdf(z), delayed)

    def log_sf(self, x: Value) -> Value:
        z, delayed = self._parts(x)
        return f.log_sum_exp(f.log_normal_cdf(-z), delayed)

    def mean(self) -> Value:
        return self.mu

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return self.mu + self.sigma * rng.standard_normal(shape) + self.beta * (rng.standard_exponential(shape) - 1)


@dataclass(eq=False)
class AsymmetricLaplace(Distribution):
    """`mu` is its `quantile`, which makes it the likelihood of quantile regression."""

    mu: Value
    sigma: Value
    quantile: Value
    domains = (REAL, POSITIVE, UNIT)

    def _loss(self, x: Value) -> Value:
        z = (x - self.mu) / self.sigma
        return z * (self.quantile - less(z, 0))

    def log_density(self, x: Value) -> Value:
        return f.log(self.quantile) + f.log1m(self.quantile) - f.log(self.sigma) - self._loss(x)

    def _log_tail(self, x: Value, on_that_side: Value) -> Value:
        nearer = where(less(x, self.mu), f.log(self.quantile), f.log1m(self.quantile)) - self._loss(x)
        return where(on_that_side, nearer, f.log1m_exp(nearer))

    def log_cdf(self, x: Value) -> Value:
        return self._log_tail(x, less(x, self.mu))

    def log_sf(self, x: Value) -> Value:
        return self._log_tail(x, 1 - less(x, self.mu))

    def mean(self) -> Value:
        return self.mu + self.sigma * (1 - 2 * self.quantile) / (self.quantile * (1 - self.quantile))

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        up, down = rng.standard_exponential((2, *shape))
        return self.mu + self.sigma * (up / self.quantile - down / (1 - self.quantile))


ALPHA = Dpar("alpha", REAL, ("identity",), "normal(0, 4)", typical=0)
BETA = Dpar("beta", POSITIVE, POSITIVE_LINKS, "gamma(1, 0.1)", "normal(1.7, 1.3)", typical=None)
ADDITIONS = (*ANY_SPAN, "mi")

FAMILIES = (
    Family("skew_normal", SkewNormal, REAL, (LOCATION, SIGMA, ALPHA), additions=(*ADDITIONS, "se")),
    Family("exgaussian", ExGaussian, REAL, (LOCATION, SIGMA, BETA), additions=ADDITIONS),
    Family("asym_laplace", AsymmetricLaplace, REAL, (LOCATION, SIGMA, chance("quantile", UNIT)), additions=ADDITIONS),
)
