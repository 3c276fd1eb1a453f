"""Any distribution, kept to an interval and normalised there."""

from dataclasses import dataclass
from math import inf

import numpy as np

from credibly.distributions.base import Shape, Wrapper, always
from credibly.distributions.numerical import numerical_mean, quantiles
from credibly.distributions.real import Symmetric
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, less, where

# Ratios of probabilities lose digits as their logs grow. Past the first, all the mass is at the nearer bound. Past the
# second, a density would be rounding noise, which a sampler could take for a mode.
FAR_TAIL, BEYOND_REACH = -1e8, -1e11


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
        return (np.ceil(lower), np.floor(upper)) if self.support.whole else (lower, upper)

    def _above(self) -> Value:
        """The exclusive lower bound. It lies below `lower` if the base has a probability at `lower` itself."""
        if self.base.support.whole:
            return np.ceil(self.lower) - 1
        if self.base.has_mass_at_least:
            return where(self.lower <= self.base.bounds()[0], -inf, self.lower)
        return self.lower

    def log_mass(self) -> Value:
        cuts_below, cuts_above = self._cuts()
        if cuts_below and cuts_above:
            return self.base.log_between(self._above(), self.upper)
        if cuts_below and isinstance(self.base, Symmetric) and always(self.base.mu == self.lower):
            return np.float64(-f.LOG_2)
        if cuts_below or cuts_above:
            return self.base.log_tail(self._above() if cuts_below else self.upper, upper=cuts_below)
        return np.float64(0)

    def _normalised(self, log_value: Value) -> Value:
        log_mass = self.log_mass()
        return log_value - where(less(BEYOND_REACH, log_mass), log_mass, inf)

    def log_density(self, x: Value) -> Value:
        return self._normalised(self.base.log_density(x))

    def log_between(self, above: Value, through: Value) -> Value:
        return self._normalised(self.base.log_between(f.maximum(above, self._above()), f.minimum(through, self.upper)))

    def log_cdf(self, x: Value) -> Value:
        return self.log_between(-inf, x)

    def log_sf(self, x: Value) -> Value:
        return self.log_between(x, inf)

    def _nearest(self, x: Value) -> Value:
        lower, upper = self.bounds()
        return f.minimum(f.maximum(x, lower), upper)

    def mean(self) -> Value:
        if not any(self._cuts()):
            return self.base.mean()
        log_mass, step = self.log_mass(), int(self.support.whole)
        with np.errstate(all="ignore"):
            mean = self.base.mean_between(*self.bounds(), log_mass)
            if mean is None and (biased := self.base.size_biased()):
                log_share = Truncated(biased, self.lower - step, self.upper - step).log_mass() - log_mass
                mean = f.exp(f.log(self.base.mean()) + log_share)
            if mean is None:
                return numerical_mean(self)
            return self._nearest(where(less(FAR_TAIL, log_mass), mean, self.base.mean()))

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        """Draw by rejection while that makes progress, and then by inverting the distribution function."""
        draws = np.array(self.base.random(rng, shape), dtype=float)
        outside = (draws < self.lower) | (draws > self.upper)
        left, rest = np.flatnonzero(outside), self.at(outside)
        while len(left):
            fresh = rest.base.random(rng, left.shape)
            outside = (fresh < rest.lower) | (fresh > rest.upper)
            draws.flat[left], left, rest = fresh, left[outside], rest.at(outside)
            if len(left) > 0.995 * len(outside):
                draws.flat[left] = rest._by_inversion(rng, fresh[outside])
                break
        return draws

    def _by_inversion(self, rng: np.random.Generator, rejected: np.ndarray) -> np.ndarray:
        draws = np.asarray(self._nearest(rejected))
        log_mass = np.broadcast_to(np.asarray(self.log_mass()), rejected.shape)
        if (near := log_mass > FAR_TAIL).any():
            rest, p = self.at(near), rng.random(near.sum())
            draws[near] = quantiles(
                rest, p, draws[near], lambda x: rest.base.log_between(rest._above(), x) - log_mass[near]
            )
        return draws
