"""The Cox model: a baseline hazard that is learned from the data, multiplied by `mu`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from credibly.bases.msplines import Baseline
from credibly.distributions.base import NON_NEGATIVE, POSITIVE, STATIC, Distribution, Shape
from credibly.errors import ModelError
from credibly.families.family import ANY_SPAN, Dpar, Family
from credibly.families.traits import MuMeaning, Structured
from credibly.kernel import functions as f
from credibly.kernel.expr import Expr, Value, gather, stack, where
from credibly.kernel.small_matrices import dot

GRID_POINTS = 512


@dataclass(eq=False)
class Cox(Distribution):
    mu: Value
    shares: tuple[Value, ...]  # the weights of the baseline's basis functions
    baseline: Baseline = field(metadata=STATIC)
    support, domains = NON_NEGATIVE, (POSITIVE,)

    def _mixed(self, splines: np.ndarray, x: np.ndarray) -> Value:
        return dot((column.reshape(np.shape(x)) for column in splines.T), self.shares)

    def _of_piece(self, values: Sequence[Value], piece: np.ndarray) -> Value:
        if isinstance(values[-1], Expr):
            return gather(stack(values), piece)
        return dot((piece == at for at in range(len(values))), values)

    def _cumulative(self, x: np.ndarray) -> Value:
        if self.baseline.degree:
            return self._mixed(self.baseline.cumulative(np.ravel(x)), x)
        # Looking up each row's piece costs the same however many there are.
        breaks, piece = self.baseline.breaks, self.baseline.piece(x)
        passed = np.maximum(x - breaks[piece], 0) / np.diff(breaks)[piece]
        before = list(accumulate(self.shares, initial=0.0))
        return self._of_piece(before, piece) + passed * self._of_piece(self.shares, piece)

    def log_density(self, x: Value) -> Value:
        x = np.asarray(x)  # times are always data, since the family doesn't allow mi()
        if self.baseline.degree:
            return f.log(self.mu) + f.log(self._mixed(self.baseline.hazard(np.ravel(x)), x)) + self.log_sf(x)
        breaks, piece = self.baseline.breaks, self.baseline.piece(x)
        share, log_width = self._of_piece(self.shares, piece), np.log(np.diff(breaks)[piece])
        value = f.log(self.mu) + self._of_piece([f.log(each) for each in self.shares], piece) + self.log_sf(x)
        if (tied := np.isin(piece, self.baseline.tied) & (x <= breaks[-1])).any():
            # The piece's probability, spread evenly over it. Taking tied times as exact shrinks the coefficients.
            value = where(tied, self.log_sf(breaks[piece]) + f.log1m_exp(-self.mu * share), value)
        return value - np.where(x < breaks[0], np.inf, log_width)

    def log_cdf(self, x: Value) -> Value:
        return f.log1m_exp(self.log_sf(x))

    def log_sf(self, x: Value) -> Value:
        return -self.mu * self._cumulative(np.clip(np.asarray(x), 0, 1e300))

    def mean(self) -> Value:
        raise ModelError(
            "A Cox model says nothing of times past its follow-up, so it has no mean time. Use dpar='mu' for the "
            "relative hazard, or posterior_predict() for times."
        )

    def mean_between(self, lower: Value, upper: Value, log_mass: Value) -> Value:
        return self.mean()

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        """Past the follow-up, the hazard is taken to stay as it ended."""
        breaks = self.baseline.breaks
        # Every break is a point of the grid, however close they lie.
        places = np.linspace(0, GRID_POINTS, len(breaks)).round()
        times = np.interp(np.arange(GRID_POINTS + 1), places, breaks)
        splines, wanted = self.baseline.cumulative(times).T, rng.standard_exponential(shape) / self.mu

        def reached(point: np.ndarray) -> np.ndarray:
            return np.asarray(dot((spline[point] for spline in splines), self.shares))

        point = np.zeros(shape, dtype=np.intp)
        for step in 2 ** np.arange(GRID_POINTS.bit_length() - 1)[::-1]:
            point += step * (reached(point + step) < wanted)
        rise = dot((np.diff(spline)[point] for spline in splines), self.shares)
        return times[point] + np.diff(times)[point] * (wanted - reached(point)) / rise


HAZARD_RATIO = Dpar("mu", POSITIVE, ("log", "identity", "softplus"), main=True)
COX = Family(
    "cox",
    Cox,
    NON_NEGATIVE,
    (HAZARD_RATIO,),
    additions=(*ANY_SPAN, "bhaz"),
    structured=(Structured.BASELINE_HAZARD,),
    mu_meaning=MuMeaning.HAZARD_RATIO,
)
FAMILIES = (COX,)
