"""Any distribution, kept to an interval and normalised there."""

from dataclasses import dataclass
from math import inf

import numpy as np

from credibly.distributions.base import Distribution, Shape, Wrapper
from credibly.distributions.numerical import numerical_mean
from credibly.distributions.real import Symmetric
from credibly.kernel import functions as f
from credibly.kernel.expr import Expr, Value, less, less_equal, where


def always(test: Value) -> bool:
    return not isinstance(test, Expr) and bool(np.all(test))


def log_tail(base: Distribution, x: Value, *, upper: bool) -> Value:
    """log P(X > x) or log P(X <= x), for an x that may lie outside the support."""
    least, most = base.bounds()
    before = (
        0
        if always(least == -inf) and isinstance(x, Expr)
        else (less if base.has_mass_at_least else less_equal)(x, least)
    )
    past = 0 if always(most == inf) and isinstance(x, Expr) else less_equal(most, x)
    if always(before + past):
        return where(before if upper else past, np.float64(0), -inf)
    with np.errstate(all="ignore"):
        value = base.log_sf(x) if upper else base.log_cdf(x)
    for outside, holds in ((before, upper), (past, not upper)):
        value = value if always(outside == 0) else where(outside, 0 if holds else -inf, value)
    return value


def log_mass_between(base: Distribution, above: Value, through: Value) -> Value:
    """log P(above < X <= through), from whichever tail keeps its digits."""
    if always(through >= base.bounds()[1]):
        return log_tail(base, above, upper=True)
    below, whole = log_tail(base, above, upper=False), log_tail(base, through, upper=False)
    if always(below == -inf):
        return whole
    with np.errstate(all="ignore"):
        from_above = f.log_diff_exp(log_tail(base, above, upper=True), log_tail(base, through, upper=True))
        return where(less(below, -f.LOG_2), f.log_diff_exp(whole, below), from_above)


@dataclass(eq=False)
class Truncated(Wrapper):
    """`base` between `lower` and `upper`, both included."""

    lower: Value = -inf
    upper: Value = inf

    def _cuts(self) -> tuple[bool, bool]:
        lower, upper = self.base.bounds()
        return (
            not (always(self.lower == -inf) or always(self.lower <= lower)),
            not (always(self.upper == inf) or always(self.upper >= upper)),
        )

    def bounds(self) -> tuple[Value, Value]:
        (lower, upper), (cuts_below, cuts_above) = self.base.bounds(), self._cuts()
        if cuts_below:
            lower = self.lower if always(lower == -inf) or always(lower <= self.lower) else f.maximum(lower, self.lower)
        if cuts_above:
            upper = self.upper if always(upper == inf) or always(upper >= self.upper) else f.minimum(upper, self.upper)
        return lower, upper

    def _above(self) -> Value:
        """What the values are greater than. A lower bound that the base can take exactly is among them."""
        if self.base.support.whole:
            return np.ceil(self.lower) - 1
        return (
            where(self.lower <= self.base.bounds()[0], -inf, self.lower) if self.base.has_mass_at_least else self.lower
        )

    def log_mass(self) -> Value:
        cuts_below, cuts_above = self._cuts()
        if cuts_below and cuts_above:
            return log_mass_between(self.base, self._above(), self.upper)
        if cuts_below and isinstance(self.base, Symmetric) and always(self.base.mu == self.lower):
            return np.float64(-f.LOG_2)
        if cuts_below or cuts_above:
            return log_tail(self.base, self._above() if cuts_below else self.upper, upper=cuts_below)
        return np.float64(0)

    def log_density(self, x: Value) -> Value:
        return self.base.log_density(x) - self.log_mass()

    def log_cdf(self, x: Value) -> Value:
        return log_mass_between(self.base, self._above(), x) - self.log_mass()

    def log_sf(self, x: Value) -> Value:
        return log_mass_between(self.base, x, self.upper) - self.log_mass()

    def mean(self) -> Value:
        if not any(self._cuts()):
            return self.base.mean()
        if (
            isinstance(self.base, Symmetric)
            and (shift := self.base.mean_shift(self.lower, self.upper, self.log_mass())) is not None
        ):
            return self.base.mu + shift
        if (biased := self.base.size_biased()) is None:
            return numerical_mean(self)
        step = int(self.base.support.whole)
        return self.base.mean() * f.exp(
            Truncated(biased, self.lower - step, self.upper - step).log_mass() - self.log_mass()
        )

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        """By rejection for as long as that makes headway, and then by inverting the distribution function."""
        draws = np.array(self.base.random(rng, shape), dtype=float)
        outside = (draws < self.lower) | (draws > self.upper)
        left, rest = np.flatnonzero(outside), self.at(outside)
        while len(left):
            fresh = rest.base.random(rng, left.shape)
            outside = (fresh < rest.lower) | (fresh > rest.upper)
            draws.flat[left], left, rest = fresh, left[outside], rest.at(outside)
            if len(left) > 0.995 * len(outside):
                draws.flat[left] = quantiles(rest, rng.random(len(left)))
                break
        return draws


def quantiles(distribution: Distribution, p: np.ndarray) -> np.ndarray:
    """By bisection over the doubles themselves, which reaches any magnitude in 64 steps."""
    rounded = np.floor if distribution.support.whole else np.asarray
    least, most = distribution.bounds()
    ends = (np.ceil(least) if distribution.support.whole else least, most)
    low, high = (_as_ordered(np.broadcast_to(np.asarray(end, float), p.shape).view(np.int64)) for end in ends)
    with np.errstate(all="ignore"):
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            x = rounded(_as_ordered(middle).view(float))
            log_cdf = distribution.log_cdf(x)
            enough = np.where(np.isnan(log_cdf), np.abs(x) > 1e100, log_cdf >= np.log(p)) & ~(
                np.isnan(log_cdf) & (x < 0)
            )
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return rounded(_as_ordered(high).view(float))


def _as_ordered(bits: np.ndarray) -> np.ndarray:
    """Between a double's bits and an integer that sorts as the double does. It is its own inverse."""
    return bits ^ ((bits >> 63) & np.iinfo(np.int64).max)
