"""Distributions over positive numbers, with Stan's arguments."""

from dataclasses import dataclass
from math import inf

import numpy as np

from credibly.distributions.base import NON_NEGATIVE, POSITIVE, REAL, TINY, Distribution, Shape
from credibly.distributions.real import Normal
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, divide, less, scale, where
from credibly.kernel.incomplete import log_gammainc, log_gammaincc


@dataclass(eq=False)
class Exponential(Distribution):
    rate: Value
    support, domains = NON_NEGATIVE, (POSITIVE,)

    def log_density(self, x: Value) -> Value:
        return f.log(self.rate) + self.log_sf(x)

    def log_cdf(self, x: Value) -> Value:
        return f.log1m_exp(self.log_sf(x))

    def log_sf(self, x: Value) -> Value:
        return -self.rate * x

    def mean(self) -> Value:
        return 1 / self.rate

    def size_biased(self) -> Distribution:
        return Gamma(2, self.rate)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.standard_exponential(shape) / np.asarray(self.rate)


@dataclass(eq=False)
class Gamma(Distribution):
    shape: Value
    rate: Value
    support, domains = POSITIVE, (POSITIVE, POSITIVE)

    def log_density(self, x: Value) -> Value:
        return self.shape * f.log(self.rate) - f.lgamma(self.shape) + scale(self.shape - 1, f.log(x)) - self.rate * x

    def log_cdf(self, x: Value) -> Value:
        return log_gammainc(self.shape, self.rate * x)

    def log_sf(self, x: Value) -> Value:
        return log_gammaincc(self.shape, self.rate * x)

    def mean(self) -> Value:
        return self.shape / self.rate

    def size_biased(self) -> Distribution:
        return Gamma(self.shape + 1, self.rate)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        draws = rng.standard_gamma(np.asarray(self.shape), shape) / np.asarray(self.rate)
        return np.maximum(draws, TINY)  # a small shape underflows


@dataclass(eq=False)
class InverseGamma(Distribution):
    shape: Value
    scale: Value
    support, domains = POSITIVE, (POSITIVE, POSITIVE)

    def log_density(self, x: Value) -> Value:
        return self.shape * f.log(self.scale) - f.lgamma(self.shape) - (self.shape + 1) * f.log(x) - self.scale / x

    def log_cdf(self, x: Value) -> Value:
        return Gamma(self.shape, self.scale).log_sf(divide(1, x))

    def log_sf(self, x: Value) -> Value:
        return Gamma(self.shape, self.scale).log_cdf(divide(1, x))

    def mean(self) -> Value:
        return where(less(1, self.shape), divide(self.scale, self.shape - 1), inf)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return divide(1, Gamma(self.shape, self.scale).random(rng, shape))


@dataclass(eq=False)
class LogNormal(Distribution):
    mu: Value
    sigma: Value
    support, domains = POSITIVE, (REAL, POSITIVE)

    def log_density(self, x: Value) -> Value:
        return Normal(self.mu, self.sigma).log_density(f.log(x)) - f.log(x)

    def log_cdf(self, x: Value) -> Value:
        return Normal(self.mu, self.sigma).log_cdf(f.log(x))

    def log_sf(self, x: Value) -> Value:
        return Normal(self.mu, self.sigma).log_sf(f.log(x))

    def mean(self) -> Value:
        return f.exp(self.mu + 0.5 * f.square(self.sigma))

    def size_biased(self) -> Distribution:
        return LogNormal(self.mu + f.square(self.sigma), self.sigma)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return f.exp(Normal(self.mu, self.sigma).random(rng, shape))


class PowerHazard(Distribution):
    """A Weibull in any parameterisation. It uses the log of the scale, since a small shape underflows the scale."""

    shape: Value
    support, domains = POSITIVE, (POSITIVE, POSITIVE)

    def log_scale(self) -> Value:
        raise NotImplementedError

    def _log_cumulative_hazard(self, x: Value) -> Value:
        return self.shape * (f.log(x) - self.log_scale())

    def log_density(self, x: Value) -> Value:
        return f.log(self.shape) - f.log(x) + self._log_cumulative_hazard(x) + self.log_sf(x)

    def log_cdf(self, x: Value) -> Value:
        return f.LOGS[f.inv_cloglog](self._log_cumulative_hazard(x))

    def log_sf(self, x: Value) -> Value:
        return -f.exp(self._log_cumulative_hazard(x))

    def mean_between(self, lower: Value, upper: Value, log_mass: Value) -> Value:
        biased = Gamma(1 + 1 / self.shape, 1).log_between(-self.log_sf(lower), -self.log_sf(upper))
        return f.exp(self.log_scale() + f.lgamma(1 + 1 / self.shape) + biased - log_mass)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return np.maximum(f.exp(self.log_scale() + f.log(rng.standard_exponential(shape)) / self.shape), TINY)


@dataclass(eq=False)
class Weibull(PowerHazard):
    shape: Value
    scale: Value

    def log_scale(self) -> Value:
        return f.log(self.scale)

    def mean(self) -> Value:
        return self.scale * f.exp(f.lgamma(1 + 1 / self.shape))
