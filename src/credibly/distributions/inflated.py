"""Distributions with extra mass at zero, or at zero and one."""

from dataclasses import dataclass, replace

import numpy as np

from credibly.distributions.base import PROBABILITY, Distribution, Shape, Support, Wrapper
from credibly.distributions.truncated import Truncated, log_tail
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, equal, less, where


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

    def log_cdf(self, x: Value) -> Value:
        return f.log_sum_exp(f.log(self.extra), self._log_share() + log_tail(self.base, x, upper=False))

    def log_sf(self, x: Value) -> Value:
        return self._log_share() + log_tail(self.base, x, upper=True)

    def mean(self) -> Value:
        return f.exp(self._log_share()) * self.base.mean()

    def size_biased(self) -> Distribution | None:
        return self.base.size_biased()

    def _others(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return self.base.random(rng, shape)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return np.where(rng.random(shape) < self.extra, 0.0, self._others(rng, shape))


class Hurdle(ZeroInflated):
    """Zero with probability `extra`, and otherwise the base's positive values."""

    def _log_share(self) -> Value:
        return f.log1m(self.extra) - (f.log1m_exp(self.base.log_zero()) if self.base.support.whole else 0)

    def log_density(self, x: Value) -> Value:
        return where(
            equal(x, 0),
            f.log(self.extra),
            self._log_share() + self.base.log_density(where(equal(x, 0), self._inside(), x)),
        )

    def _inside(self) -> float:
        return 1 if self.base.support.whole else 0.5

    def log_cdf(self, x: Value) -> Value:
        return f.log1m_exp(self.log_sf(x))

    def _others(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return (Truncated(self.base, 1) if self.base.support.whole else self.base).random(rng, shape)


@dataclass(eq=False)
class ZeroOneInflated(Wrapper):
    """An end of the unit interval with probability `zoi`, which is the upper one with probability `coi`."""

    zoi: Value
    coi: Value
    domains, support = (PROBABILITY, PROBABILITY), PROBABILITY

    def log_density(self, x: Value) -> Value:
        between = less(0, x) * less(x, 1)
        at_end = f.log(self.zoi) + f.log_chance(equal(x, 1), self.coi)
        return where(between, f.log1m(self.zoi) + self.base.log_density(where(between, x, 0.5)), at_end)

    def mean(self) -> Value:
        return self.zoi * self.coi + (1 - self.zoi) * self.base.mean()

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return np.where(rng.random(shape) < self.zoi, rng.random(shape) < self.coi, self.base.random(rng, shape))
