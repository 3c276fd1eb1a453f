"""Outcomes that are known only to lie below a value, above one, or between two."""

from dataclasses import dataclass

import numpy as np

from credibly.distributions.base import Shape, Wrapper
from credibly.distributions.truncated import log_mass_between, log_tail
from credibly.kernel.expr import Value, where

LEFT, EXACT, RIGHT, INTERVAL = -1, 0, 1, 2


@dataclass(eq=False)
class Censored(Wrapper):
    """As in brms, left means X <= x, right X > x, and an interval x < X <= end. Predictions are uncensored."""

    kinds: np.ndarray
    end: Value = 0

    def log_density(self, x: Value) -> Value:
        total = None
        for kind in np.unique(self.kinds):
            if kind == EXACT:
                value = self.base.log_density(x)
            else:
                value = (
                    log_mass_between(self.base, x, self.end)
                    if kind == INTERVAL
                    else log_tail(self.base, x, upper=kind == RIGHT)
                )
            total = value if total is None else where(self.kinds == kind, value, total)
        return total

    def mean(self) -> Value:
        return self.base.mean()

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return self.base.random(rng, shape)
