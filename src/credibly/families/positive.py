"""Families for amounts and durations. `mu` is the mean, except in the lognormal ones."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from credibly.distributions.base import NON_NEGATIVE, POSITIVE, Distribution, Shape, Wrapper, log_gap
from credibly.distributions.positive import Exponential, Gamma, LogNormal, PowerHazard
from credibly.distributions.truncated import Truncated
from credibly.families import moments
from credibly.families.family import ANY_SPAN, BELOW_OUTCOMES, Dpar, Family
from credibly.families.parameters import LOG_LOCATION, POSITIVE_LINKS, POSITIVE_MEAN, SHAPE, SIGMA
from credibly.families.traits import MuMeaning, Relatives
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, divide, less, where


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
        return log_gap(f.log_normal_cdf(-z), reflected)

    def mean(self) -> Value:
        return self.mu

    def mean_between(self, lower: Value, upper: Value, log_mass: Value) -> Value:
        """The size-biased form of an inverse Gaussian X is distributed as mu^2 / X."""
        biased = self.log_between(self.mu * divide(self.mu, upper), self.mu * divide(self.mu, lower))
        return f.exp(f.log(self.mu) + biased - log_mass)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        """Michael, Schucany and Haas's two roots, in a form that doesn't cancel when the shape is small."""
        mu = np.asarray(self.mu)
        y = 0.5 * mu / np.asarray(self.shape) * rng.standard_normal(shape) ** 2
        ratio = 1 + y + np.sqrt(y) * np.sqrt(y + 2)
        return np.where(rng.random(shape) < 1 / (1 + ratio), mu * ratio, mu / ratio)


@dataclass(eq=False)
class WeibullByMean(PowerHazard):
    mu: Value
    shape: Value

    def log_scale(self) -> Value:
        return f.log(self.mu) - f.lgamma(1 + 1 / self.shape)

    def mean(self) -> Value:
        return self.mu


@dataclass(eq=False)
class Shifted(Wrapper):
    """A positive distribution with `shift` added to every outcome."""

    shift: Value
    domains = (NON_NEGATIVE,)

    def log_density(self, x: Value) -> Value:
        return where(less(self.shift, x), self.base.log_density(x - self.shift), -inf)

    def log_cdf(self, x: Value) -> Value:
        return self.base.log_tail(x - self.shift, upper=False)

    def log_sf(self, x: Value) -> Value:
        return self.base.log_tail(x - self.shift, upper=True)

    def mean(self) -> Value:
        return self.base.mean() + self.shift

    def mean_between(self, lower: Value, upper: Value, log_mass: Value) -> Value:
        return Truncated(self.base, lower - self.shift, upper - self.shift).mean() + self.shift

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return self.base.random(rng, shape) + self.shift


def gamma(mu: Value, shape: Value) -> Gamma:
    return Gamma(shape, f.exp(f.log(shape) - f.log(mu)))


def exponential(mu: Value) -> Exponential:
    return Exponential(f.exp(-f.log(mu)))


def shifted_lognormal(mu: Value, sigma: Value, ndt: Value) -> Shifted:
    return Shifted(LogNormal(mu, sigma), ndt)


ADDITIONS = (*ANY_SPAN, "mi")
GAMMA = Family(
    "gamma",
    gamma,
    POSITIVE,
    (POSITIVE_MEAN, replace(SHAPE, size=moments.gamma_shape)),
    additions=ADDITIONS,
    mu_meaning=MuMeaning.MEAN,
)
LOGNORMAL = Family(
    "lognormal",
    LogNormal,
    POSITIVE,
    (LOG_LOCATION, SIGMA),
    additions=ADDITIONS,
    mu_meaning=MuMeaning.LOG_MEDIAN,
    symbol="LogNormal",
)
INVERSE_SQUARE = replace(POSITIVE_MEAN, links=("1/mu^2", *POSITIVE_MEAN.links))
SHAPE_IN_UNITS = replace(SHAPE, size=moments.inverse_gaussian_shape)
DELAY = Dpar("ndt", POSITIVE, POSITIVE_LINKS, BELOW_OUTCOMES)

FAMILIES = (
    GAMMA,
    LOGNORMAL,
    Family("shifted_lognormal", shifted_lognormal, POSITIVE, (LOG_LOCATION, SIGMA, DELAY)),
    Family(
        "exponential",
        exponential,
        NON_NEGATIVE,
        (POSITIVE_MEAN,),
        additions=ADDITIONS,
        mu_meaning=MuMeaning.MEAN,
        relatives=Relatives(overdispersed="weibull"),
    ),
    Family("weibull", WeibullByMean, POSITIVE, (POSITIVE_MEAN, SHAPE), additions=ADDITIONS, mu_meaning=MuMeaning.MEAN),
    Family(
        "inverse.gaussian",
        InverseGaussian,
        POSITIVE,
        (INVERSE_SQUARE, SHAPE_IN_UNITS),
        additions=ADDITIONS,
        mu_meaning=MuMeaning.MEAN,
    ),
)
