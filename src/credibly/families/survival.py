"""The Cox model: a baseline hazard of any shape, multiplied by `mu`."""

from dataclasses import dataclass, field

import numpy as np

from credibly.bases.msplines import Baseline
from credibly.distributions.base import NON_NEGATIVE, POSITIVE, STATIC, Distribution, Shape
from credibly.errors import ModelError
from credibly.families.family import Dpar, Family
from credibly.kernel import functions as f
from credibly.kernel.expr import Value
from credibly.kernel.small_matrices import dot

GRID_POINTS = 512


@dataclass(eq=False)
class Cox(Distribution):
    mu: Value
    shares: tuple[Value, ...]  # of the baseline's splines
    baseline: Baseline = field(metadata=STATIC)
    support, domains = NON_NEGATIVE, (POSITIVE,)

    def _mixed(self, splines: np.ndarray, x: Value) -> Value:
        return dot((column.reshape(np.shape(x)) for column in splines.T), self.shares)

    def log_density(self, x: Value) -> Value:
        return f.log(self.mu) + f.log(self._mixed(self.baseline.hazard(np.ravel(x)), x)) + self.log_sf(x)

    def log_cdf(self, x: Value) -> Value:
        return f.log1m_exp(self.log_sf(x))

    def log_sf(self, x: Value) -> Value:
        return -self.mu * self._mixed(self.baseline.cumulative(np.clip(np.ravel(x), 0, 1e300)), x)

    def mean(self) -> Value:
        raise ModelError(
            "A Cox model says nothing of times past its follow-up, so it has no mean time. Use dpar='mu' for the "
            "relative hazard, or posterior_predict() for times."
        )

    def mean_between(self, lower: Value, upper: Value, log_mass: Value) -> Value:
        return self.mean()

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        """Past the follow-up, the hazard is taken to stay as it ended."""
        times = np.linspace(self.baseline.breaks[0], self.baseline.breaks[-1], GRID_POINTS + 1)
        splines, wanted = self.baseline.cumulative(times).T, rng.standard_exponential(shape) / self.mu

        def reached(point: np.ndarray) -> np.ndarray:
            return dot((spline[point] for spline in splines), self.shares)

        point = np.zeros(shape, dtype=np.intp)
        for step in 2 ** np.arange(GRID_POINTS.bit_length() - 1)[::-1]:
            point += step * (reached(point + step) < wanted)
        return times[point] + (times[1] - times[0]) * (wanted - reached(point)) / (reached(point + 1) - reached(point))


HAZARD_RATIO = Dpar("mu", POSITIVE, ("log", "identity", "softplus"), main=True)
FAMILIES = (Family("cox", Cox, NON_NEGATIVE, (HAZARD_RATIO,), shared=("baseline",)),)
