"""Outcomes that are known only to lie below a value, above one, or between two."""

from dataclasses import dataclass

import numpy as np

from credibly.distributions.base import Shape, Wrapper
from credibly.kernel.expr import Value, where

LEFT, EXACT, RIGHT, INTERVAL = -1, 0, 1, 2


@dataclass(eq=False)
class Censored(Wrapper):
    """As in brms, left means X <= x, right X > x, and an interval x < X <= end. Predictions are uncensored."""

    kinds: np.ndarray
    end: Value = 0

    def _log_likelihood(self, kind: int, x: Value) -> Value:
        if kind == EXACT:
            return self.base.log_density(x)
        return self.base.log_between(x, self.end) if kind == INTERVAL else self.base.log_tail(x, upper=kind == RIGHT)

    def log_density(self, x: Value) -> Value:
        first, *others = np.unique(self.kinds)
        total = self._log_likelihood(first, x)
        for kind in others:
            total = where(self.kinds == kind, self._log_likelihood(kind, x), total)
        return total

    def has_mass_at(self, x: np.ndarray) -> np.ndarray:
        return (self.kinds != EXACT) | self.base.has_mass_at(x)

    def mean(self) -> Value:
        return self.base.mean()

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return self.base.random(rng, shape)
