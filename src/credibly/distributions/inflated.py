"""Distributions with extra mass at zero, or at zero and one."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from credibly.distributions.base import PROBABILITY, Shape, Support, Wrapper, always
from credibly.distributions.truncated import Truncated
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, equal, less, less_equal, where


@dataclass(eq=False)
class ZeroInflated(Wrapper):
    """Zero with probability `extra`, and otherwise the base, which may give zero too."""

    extra: Value
    domains, has_mass_at_least = (PROBABILITY,), True

    @property
    def support(self) -> Support:  # type: ignore[override]
        return replace(self.base.support, closed=(True, self.base.support.closed[1]))

    def _log_share(self) -> Value:
        """The weight of the base's density among positive values."""
        return f.log1m(self.extra)

    def log_density(self, x: Value) -> Value:
        from_base = self._log_share() + self.base.log_density(x)
        return where(equal(x, 0), f.log_sum_exp(f.log(self.extra), from_base), from_base)

    def _others_between(self, above: Value, through: Value) -> Value:
        return self.base.log_between(above, through)

    def log_between(self, above: Value, through: Value) -> Value:
        """The extra zeros are added last, as in both ends of a difference they would swamp it."""
        others = self._log_share() + self._others_between(above, through)
        has_zero = less(above, 0) * less_equal(0, through)
        return others if always(has_zero == 0) else where(has_zero, f.log_sum_exp(f.log(self.extra), others), others)

    def log_cdf(self, x: Value) -> Value:
        return self.log_between(-inf, x)

    def log_sf(self, x: Value) -> Value:
        return self._log_share() + self.base.log_tail(x, upper=True)

    def mean(self) -> Value:
        return f.exp(self._log_share() + f.log(self.base.mean()))

    def mean_between(self, lower: Value, upper: Value, log_mass: Value) -> Value:
        others = Truncated(self.base, lower, upper)
        return f.exp(self._log_share() + others.log_mass() - log_mass + f.log(others.mean()))

    def _others(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return self.base.random(rng, shape)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return np.where(rng.random(shape) < np.asarray(self.extra), 0.0, self._others(rng, shape))


class Hurdle(ZeroInflated):
    """Zero with probability `extra`, and otherwise the base's positive values."""

    def _log_share(self) -> Value:
        if not self.base.support.whole:
            return super()._log_share()
        log_zero = self.base.log_zero()
        # A count that is all but surely 0 is otherwise 1, so that chance is its mean.
        return super()._log_share() - where(less(log_zero, -1e-100), f.log1m_exp(log_zero), f.log(self.base.mean()))

    def log_density(self, x: Value) -> Value:
        positive = where(equal(x, 0), 1 if self.base.support.whole else 0.5, x)
        return where(equal(x, 0), f.log(self.extra), self._log_share() + self.base.log_density(positive))

    def _others_between(self, above: Value, through: Value) -> Value:
        return self.base.log_between(f.maximum(above, 0), through)

    def mean_between(self, lower: Value, upper: Value, log_mass: Value) -> Value:
        mean = super().mean_between(f.maximum(lower, int(self.base.support.whole)), upper, log_mass)
        return where(less(0, upper), mean, 0)

    def _others(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return (Truncated(self.base, 1) if self.base.support.whole else self.base).random(rng, shape)


@dataclass(eq=False)
class ZeroOneInflated(Wrapper):
    """An end of the unit interval with probability `zoi`, which is the upper one with probability `coi`."""

    zoi: Value
    coi: Value
    domains, support, has_mass_at_least = (PROBABILITY, PROBABILITY), PROBABILITY, True

    def log_density(self, x: Value) -> Value:
        between = less(0, x) * less(x, 1)
        at_end = f.log(self.zoi) + f.log_chance(equal(x, 1), self.coi)
        return where(between, f.log1m(self.zoi) + self.base.log_density(where(between, x, 0.5)), at_end)

    def has_mass_at(self, x: np.ndarray) -> np.ndarray:
        return (x == 0) | (x == 1)

    def mean(self) -> Value:
        return self.zoi * self.coi + (1 - self.zoi) * self.base.mean()

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        zoi, coi = np.asarray(self.zoi), np.asarray(self.coi)
        return np.where(rng.random(shape) < zoi, rng.random(shape) < coi, self.base.random(rng, shape))
