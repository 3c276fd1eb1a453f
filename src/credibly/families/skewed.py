"""Skewed families over the whole real line."""

import math
from dataclasses import dataclass

import numpy as np

from credibly.distributions.base import POSITIVE, REAL, UNIT, Distribution, Shape, drop, log_gap
from credibly.distributions.real import Normal
from credibly.families import moments
from credibly.families.family import ANY_SPAN, Dpar, Family
from credibly.families.parameters import LOCATION, POSITIVE_LINKS, SIGMA, chance
from credibly.families.traits import MuMeaning
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, less, where
from credibly.kernel.external import owens_t

STANDARD = Normal(0, 1)


def _skew_log_density(z: Value, alpha: Value) -> Value:
    return f.log_normal_cdf(alpha * z) - 0.5 * f.square(z) + (f.LOG_2 - 0.5 * f.LOG_2PI)


def _skew_log_cdf_derivatives(log_cdf: Value, z: Value, alpha: Value) -> tuple[Value, Value]:
    stretch = 1 + f.square(alpha)
    by_alpha = -f.exp(-0.5 * f.square(z) * stretch - log_cdf) / (math.pi * stretch)
    return f.exp(_skew_log_density(z, alpha) - log_cdf), by_alpha


@f.composite(_skew_log_cdf_derivatives)
def _skew_log_cdf(z: Value, alpha: Value) -> Value:
    """Owen's formula cancels to noise in a thin tail. There, Gauss-Laguerre integrates the falling density."""
    value, start = f.normal_cdf(z) - 2 * owens_t(z, alpha), _skew_log_density(z, alpha)
    # The log density's derivative. Far out, the exact hazard has no digits left, and is close to its argument.
    hazard = f.exp(STANDARD.standard_log_density(alpha * z) - f.log_normal_cdf(alpha * z))
    fall = alpha * where(less(alpha * z, -1e4), -alpha * z, hazard) - z
    nodes, weights = np.polynomial.laguerre.laggauss(5)
    area = sum(
        weight * f.exp(f.minimum(_skew_log_density(z - t / fall, alpha) - start + t, 0))
        for t, weight in zip(nodes.tolist(), weights.tolist(), strict=True)
    )
    return where(less(value, 1e-8), start + f.log(area / fall), f.log(value))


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

    def mean_between(self, lower: Value, upper: Value, log_mass: Value) -> Value:
        delta, location, scale = self._shape()
        stretched = Normal(location, scale / f.sqrt(1 + f.square(self.alpha))).log_between(lower, upper)
        ends = drop(lambda x: f.exp(self.log_density(x) - log_mass), lower, upper)
        return location + scale * (scale * ends + delta * math.sqrt(2 / math.pi) * f.exp(stretched - log_mass))

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        (delta, location, scale), (folded, plain) = self._shape(), rng.standard_normal((2, *shape))
        return np.asarray(location + scale * (delta * np.abs(folded) + plain / np.hypot(1, np.asarray(self.alpha))))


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
        return log_gap(f.log_normal_cdf(z), delayed)

    def log_sf(self, x: Value) -> Value:
        z, delayed = self._parts(x)
        return f.log_sum_exp(f.log_normal_cdf(-z), delayed)

    def mean(self) -> Value:
        return self.mu

    def mean_between(self, lower: Value, upper: Value, log_mass: Value) -> Value:
        def moment(x: Value) -> Value:
            z, delayed = self._parts(x)
            return f.exp(STANDARD.standard_log_density(z) - log_mass) + z * f.exp(delayed - log_mass)

        return self.mu + self.sigma * drop(moment, lower, upper)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        normal = self.mu + self.sigma * rng.standard_normal(shape)
        return np.asarray(normal + self.beta * (rng.standard_exponential(shape) - 1))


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

    def _log_side(self, x: Value, on_that_side: Value) -> Value:
        nearer = where(less(x, self.mu), f.log(self.quantile), f.log1m(self.quantile)) - self._loss(x)
        return where(on_that_side, nearer, f.log1m_exp(nearer))

    def log_cdf(self, x: Value) -> Value:
        return self._log_side(x, less(x, self.mu))

    def log_sf(self, x: Value) -> Value:
        return self._log_side(x, 1 - less(x, self.mu))

    def mean(self) -> Value:
        return self.mu + self.sigma * (1 - 2 * self.quantile) / (self.quantile * (1 - self.quantile))

    def mean_between(self, lower: Value, upper: Value, log_mass: Value) -> Value:
        """On each side of mu it is an exponential, whose mean beyond a point is a fixed step from there."""

        def above(x: Value) -> Value:
            return f.exp(self.log_sf(x) - log_mass) * (x - self.mu + self.sigma / self.quantile)

        def below(x: Value) -> Value:
            return f.exp(self.log_cdf(x) - log_mass) * (x - self.mu - self.sigma / (1 - self.quantile))

        up = where(less(self.mu, upper), drop(above, f.maximum(lower, self.mu), upper), 0)
        return self.mu + up - where(less(lower, self.mu), drop(below, lower, f.minimum(upper, self.mu)), 0)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        up, down = rng.standard_exponential((2, *shape))
        return self.mu + self.sigma * (up / self.quantile - down / (1 - self.quantile))


ALPHA = Dpar("alpha", REAL, ("identity",), "normal(0, 4)", typical=0)
BETA = Dpar(
    "beta",
    POSITIVE,
    POSITIVE_LINKS,
    "gamma(1, 0.1)",
    "normal(1.7, 1.3)",
    typical=None,
    may_be_flat=True,
    size=moments.sd,
)
ADDITIONS = (*ANY_SPAN, "mi")

FAMILIES = (
    Family(
        "skew_normal",
        SkewNormal,
        REAL,
        (LOCATION, SIGMA, ALPHA),
        additions=(*ADDITIONS, "se"),
        mu_meaning=MuMeaning.MEAN,
    ),
    Family("exgaussian", ExGaussian, REAL, (LOCATION, SIGMA, BETA), additions=ADDITIONS, mu_meaning=MuMeaning.MEAN),
    Family(
        "asym_laplace",
        AsymmetricLaplace,
        REAL,
        (LOCATION, SIGMA, chance("quantile", UNIT)),
        additions=ADDITIONS,
        mu_meaning=MuMeaning.QUANTILE,
    ),
)
