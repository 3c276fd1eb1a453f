"""Any distribution, kept to an interval and normalised there."""

from dataclasses import dataclass
from math import inf

import numpy as np

from credibly.distributions.base import Distribution, Shape
from credibly.distributions.real import Symmetric
from credibly.kernel import functions as f
from credibly.kernel.expr import Expr, Value, less, where


def _always(test: Value) -> bool:
    return not isinstance(test, Expr) and bool(np.all(test))


def log_mass_between(base: Distribution, above: Value, through: Value) -> Value:
    """log P(above < X <= through), from whichever tail keeps its digits."""
    lower_tail = base.log_cdf(above)
    from_below = f.log_diff_exp(base.log_cdf(through), lower_tail)
    return where(less(lower_tail, -f.LOG_2), from_below, f.log_diff_exp(base.log_sf(above), base.log_sf(through)))


@dataclass(eq=False)
class Truncated(Distribution):
    """`base` between `lower` and `upper`, both included."""

    base: Distribution
    lower: Value = -inf
    upper: Value = inf

    def bounds(self) -> tuple[Value, Value]:
        (lower, upper), (cuts_below, cuts_above) = self.base.bounds(), self._cuts()
        if cuts_below:
            lower = self.lower if _always(lower <= self.lower) else f.maximum(lower, self.lower)
        if cuts_above:
            upper = self.upper if _always(upper >= self.upper) else f.minimum(upper, self.upper)
        return lower, upper

    def _cuts(self) -> tuple[bool, bool]:
        lower, upper = self.base.bounds()
        return (
            not (_always(self.lower == -inf) or _always(self.lower <= lower)),
            not (_always(self.upper == inf) or _always(self.upper >= upper)),
        )

    def _edges(self) -> tuple[Value, Value]:
        lower, upper = self.bounds()
        return lower - self.base.support.whole, upper

    def log_mass(self) -> Value:
        (above, through), (cuts_below, cuts_above) = self._edges(), self._cuts()
        if cuts_below and cuts_above:
            return log_mass_between(self.base, above, through)
        if cuts_below and isinstance(self.base, Symmetric) and _always(self.base.mu == above):
            return np.float64(-f.LOG_2)
        return self.base.log_sf(above) if cuts_below else self.base.log_cdf(through) if cuts_above else np.float64(0)

    def log_density(self, x: Value) -> Value:
        return self.base.log_density(x) - self.log_mass()

    def log_cdf(self, x: Value) -> Value:
        return Truncated(self.base, self.lower, x).log_mass() - self.log_mass()

    def log_sf(self, x: Value) -> Value:
        return Truncated(self.base, x + self.base.support.whole, self.upper).log_mass() - self.log_mass()

    def log_validity(self) -> Value:
        return self.base.log_validity()

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        """By rejection where that is quick, and by inverting the distribution function where it isn't."""
        draws = self.base.random(rng, shape)
        for _ in range(20):
            outside = (draws < self.lower) | (draws > self.upper)
            if not outside.any():
                return draws
            draws = np.where(outside, self.base.random(rng, shape), draws)
        outside = (draws < self.lower) | (draws > self.upper)
        draws[outside] = self.at(outside).quantile(rng.random(np.count_nonzero(outside)))
        return draws

    def quantile(self, p: np.ndarray) -> np.ndarray:
        """By bisection over the doubles themselves, which reaches any magnitude in 64 steps."""
        low, high = (
            _as_ordered(np.broadcast_to(np.asarray(end, float), p.shape).view(np.int64)) for end in self.bounds()
        )
        rounded = np.floor if self.base.support.whole else np.asarray
        with np.errstate(all="ignore"):
            for _ in range(64):
                middle = (low >> 1) + (high >> 1) + (low & high & 1)
                enough = self.log_cdf(rounded(_as_ordered(middle).view(float))) >= np.log(p)
                low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        return rounded(_as_ordered(high).view(float))


def _as_ordered(bits: np.ndarray) -> np.ndarray:
    """Between a double's bits and an integer that sorts as the double does. It is its own inverse."""
    return bits ^ ((bits >> 63) & np.iinfo(np.int64).max)
