"""Distributions over whole numbers, stated by their mean or their chance of success."""

from dataclasses import dataclass

import numpy as np

from credibly.distributions.base import BINARY, COUNT, NON_NEGATIVE, POSITIVE, PROBABILITY, Distribution, Shape
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, scale
from credibly.kernel.incomplete import log_betainc, log_gammainc, log_gammaincc


def poisson_draws(rng: np.random.Generator, mean: Value, shape: Shape) -> np.ndarray:
    """Poisson draws. A mean too large for NumPy, as vague priors can give, is returned as it is."""
    mean = np.asarray(mean)
    drawable = mean < 1e18
    return np.where(drawable, rng.poisson(np.where(drawable, mean, 0), shape), mean)


def log_choose(n: Value, k: Value) -> Value:
    return f.lgamma(n + 1) - f.lgamma(k + 1) - f.lgamma(n - k + 1)


@dataclass(eq=False)
class Bernoulli(Distribution):
    mu: Value
    support, domains = BINARY, (PROBABILITY,)

    def log_density(self, x: Value) -> Value:
        return f.log_chance(x, self.mu)

    def mean(self) -> Value:
        return self.mu

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return (rng.random(shape) < np.asarray(self.mu)) * 1.0


@dataclass(eq=False)
class Binomial(Distribution):
    mu: Value
    trials: Value
    support, domains = COUNT, (PROBABILITY, COUNT)

    def log_density(self, x: Value) -> Value:
        return log_choose(self.trials, x) + scale(x, f.log(self.mu)) + scale(self.trials - x, f.log1m(self.mu))

    def log_cdf(self, x: Value) -> Value:
        return log_betainc(self.trials - x, x + 1, f.complement(self.mu))

    def log_sf(self, x: Value) -> Value:
        return log_betainc(x + 1, self.trials - x, self.mu)

    def mean(self) -> Value:
        return self.mu * self.trials

    def size_biased(self) -> Distribution:
        return Binomial(self.mu, f.maximum(self.trials - 1, 0))

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.binomial(np.asarray(self.trials, dtype=np.int64), np.asarray(self.mu), shape) * 1.0

    def bounds(self) -> tuple[Value, Value]:
        return 0, self.trials


@dataclass(eq=False)
class Poisson(Distribution):
    mu: Value
    support, domains = COUNT, (NON_NEGATIVE,)

    def log_density(self, x: Value) -> Value:
        return scale(x, f.log(self.mu)) - self.mu - f.lgamma(x + 1)

    def log_cdf(self, x: Value) -> Value:
        return log_gammaincc(x + 1, self.mu)

    def log_sf(self, x: Value) -> Value:
        return log_gammainc(x + 1, self.mu)

    def mean(self) -> Value:
        return self.mu

    def size_biased(self) -> Distribution:
        return self

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return poisson_draws(rng, self.mu, shape)


@dataclass(eq=False)
class NegativeBinomial(Distribution):
    """Its variance is mu + mu^2 / shape."""

    mu: Value
    shape: Value
    support, domains = COUNT, (NON_NEGATIVE, POSITIVE)

    def _log_odds(self) -> Value:
        return f.log(self.mu) - f.log(self.shape)

    def log_density(self, x: Value) -> Value:
        varying = scale(x, f.log(self.mu)) - (x + self.shape) * f.log1p_exp(self._log_odds())
        return varying + (f.log_gamma_ratio(self.shape, x) - f.lgamma(x + 1))

    def log_zero(self) -> Value:
        return -self.shape * f.log1p_exp(self._log_odds())

    def log_cdf(self, x: Value) -> Value:
        # Past this shape it is a Poisson to eight digits, and the chance of success would round to 1.
        shape = f.minimum(self.shape, 1e9 * (1 + self.mu))
        return log_betainc(shape, x + 1, f.inv_logit(f.log(shape) - f.log(self.mu)))

    def log_sf(self, x: Value) -> Value:
        return log_betainc(x + 1, self.shape, f.inv_logit(self._log_odds()))

    def mean(self) -> Value:
        return self.mu

    def size_biased(self) -> Distribution:
        return NegativeBinomial(f.positive_product(self.mu, 1 + 1 / self.shape), self.shape + 1)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return poisson_draws(rng, rng.standard_gamma(np.asarray(self.shape), shape) / self.shape * self.mu, shape)
