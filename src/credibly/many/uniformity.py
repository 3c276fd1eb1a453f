"""An exact test that ranks are uniform, by simultaneous bands for their ECDF (Säilynoja, Bürkner and Vehtari 2022)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import bdtr, gammaln

RANKS = 100  # calibration ranks the truth among one fewer draws, far enough apart to be nearly independent
SMALLEST_P = 1e-10  # below this, rounding hides the answer


@dataclass(frozen=True)
class Uniform:
    """`count` independent ranks, each equally likely to be any of 0 to `values - 1`."""

    count: int
    values: int

    @property
    def shares(self) -> np.ndarray:
        """The true CDF at each rank but the last."""
        return np.arange(1, self.values) / self.values

    def cumulative_counts(self, ranks: np.ndarray) -> np.ndarray:
        return np.cumsum(np.bincount(ranks, minlength=self.values))[:-1]

    @cached_property
    def _tails(self) -> np.ndarray:
        """For each rank and each cumulative count there, the smaller of its two binomial tails."""
        below = bdtr(np.arange(self.count + 1), self.count, self.shares[:, None])
        return np.minimum(below, below[::-1, ::-1])

    def _chance_of_reaching(self, tail: float) -> float:
        """The chance that any cumulative count lies this far out.

        It works with independent Poisson counts, which are multinomial given their sum.
        """
        rate = self.count / self.values
        steps = np.arange(min(self.count, int(rate + 12 * np.sqrt(rate)) + 30) + 1)
        step, inside = np.exp(steps * np.log(rate) - rate - gammaln(steps + 1)), np.ones(1)
        for tails in self._tails:
            inside = np.convolve(inside, step)[: self.count + 1]
            inside *= tails[: len(inside)] > tail
        whole = np.exp(self.count * np.log(self.count) - self.count - gammaln(self.count + 1))
        return float(np.clip(1 - np.convolve(inside, step)[self.count] / whole, SMALLEST_P, 1))

    def p_value(self, ranks: np.ndarray) -> float:
        """The chance that uniform ranks stray at least as far as these do, anywhere."""
        return self._chance_of_reaching(self._tails[np.arange(self.values - 1), self.cumulative_counts(ranks)].min())

    def band(self, false_alarm: float) -> tuple[np.ndarray, np.ndarray]:
        """The least and greatest cumulative counts of the ranks whose p-value is over `false_alarm`."""
        low, high = false_alarm / (2 * self.values), 0.5
        for _ in range(30):
            middle = np.sqrt(low * high)
            low, high = (middle, high) if self._chance_of_reaching(middle) <= false_alarm else (low, middle)
        inside = self._tails > low
        return inside.argmax(axis=1), self.count - inside[:, ::-1].argmax(axis=1)
