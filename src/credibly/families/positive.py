"""Families for amounts and durations. But for the lognormal ones, `mu` is the mean."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from credibly.distributions.base import NON_NEGATIVE, POSITIVE, Distribution, Shape, Wrapper
from credibly.distributions.positive import Exponential, Gamma, LogNormal, Weibull
from credibly.distributions.truncated import log_tail
from credibly.families.family import ANY_SPAN, BELOW_OUTCOMES, Dpar, Family
from credibly.families.parameters import LOG_LOCATION, POSITIVE_LINKS, POSITIVE_MEAN, SHAPE, SIGMA
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, less, where


@dataclass(eq=False)
class InverseGaussian(Distribution):
    mu: Value
    shape: Value
    support, domains = POSITIVE, (POSITIVE, POSITIVE)

    def log_density(self, x: Value) -> Value:
        return 0.5 * (f.log(self.shape) - 3 * f.log(x) - f.LOG_2PI - self.shape * f.square(x / self.mu - 1) / x)

    def _parts(self, x: Value) -> tuple[Value, Value]:
        root = f.sqrt(self.shape / x)
        return root * (x / self.mu - 1), 2 * self.shape / self.mu + f.log_normal_cdf(-root * (x / self.mu + 1))

    def log_cdf(self, x: Value) -> Value:
        z, reflected = self._parts(x)
        return f.log_sum_exp(f.log_normal_cdf(z), reflected)

    def log_sf(self, x: Value) -> Value:
        z, reflected = self._parts(x)
        return f.log_diff_exp(f.log_normal_cdf(-z), reflected)

    def mean(self) -> Value:
        return self.mu

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.wald(self.mu, self.shape, shape)


@dataclass(eq=False)
class Shifted(Wrapper):
    """A positive base, moved up."""

    shift: Value
    domains = (NON_NEGATIVE,)

    def log_density(self, x: Value) -> Value:
        return where(less(self.shift, x), self.base.log_density(x - self.shift), -inf)

    def log_cdf(self, x: Value) -> Value:
        return log_tail(self.base, x - self.shift, upper=False)

    def log_sf(self, x: Value) -> Value:
        return log_tail(self.base, x - self.shift, upper=True)

    def mean(self) -> Value:
        return self.base.mean() + self.shift

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return self.base.random(rng, shape) + self.shift


def gamma(mu: Value, shape: Value) -> Gamma:
    return Gamma(shape, f.exp(f.log(shape) - f.log(mu)))


def exponential(mu: Value) -> Exponential:
    return Exponential(f.exp(-f.log(mu)))


def weibull(mu: Value, shape: Value) -> Weibull:
    return Weibull(shape, f.exp(f.log(mu) - f.lgamma(1 + 1 / shape)))


def shifted_lognormal(mu: Value, sigma: Value, ndt: Value) -> Shifted:
    return Shifted(LogNormal(mu, sigma), ndt)


ADDITIONS = (*ANY_SPAN, "mi")
GAMMA = Family("gamma", gamma, POSITIVE, (POSITIVE_MEAN, SHAPE), additions=ADDITIONS)
LOGNORMAL = Family("lognormal", LogNormal, POSITIVE, (LOG_LOCATION, SIGMA), additions=ADDITIONS)
INVERSE_SQUARE = replace(POSITIVE_MEAN, links=("1/mu^2", *POSITIVE_MEAN.links))
DELAY = Dpar("ndt", POSITIVE, POSITIVE_LINKS, BELOW_OUTCOMES)

FAMILIES = (
    GAMMA,
    LOGNORMAL,
    Family("shifted_lognormal", shifted_lognormal, POSITIVE, (LOG_LOCATION, SIGMA, DELAY)),
    Family("exponential", exponential, NON_NEGATIVE, (POSITIVE_MEAN,), additions=ADDITIONS),
    Family("weibull", weibull, POSITIVE, (POSITIVE_MEAN, SHAPE), additions=ADDITIONS),
    Family("inverse.gaussian", InverseGaussian, POSITIVE, (INVERSE_SQUARE, SHAPE), additions=ADDITIONS),
)
