"""The baseline hazard of a Cox model: M-splines, each of which integrates to 1 (Ramsay 1988)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from credibly.bases.bsplines import b_splines
from credibly.bases.inputs import as_points
from credibly.errors import DataError, FormulaError
from credibly.records import Stored

_DEGREE = 3
_MOST_DF = 2000
_LABEL = "The baseline hazard"


@dataclass(frozen=True, eq=False)
class Baseline:
    """A baseline hazard's M-splines on `breaks`. They are 0 before the first, and constant after the last.

    Carrying the cubics on instead could make the hazard negative. With degree 0, each is constant from just after one
    break up to the next.
    """

    breaks: Annotated[np.ndarray, Stored("breaks")]
    degree: Annotated[int, Stored("degree")] = _DEGREE
    # The pieces whose events are all recorded at their ends, as rounded times are.
    tied: Annotated[tuple[int, ...], Stored("tied")] = ()

    @property
    def size(self) -> int:
        return len(self.breaks) - 1 + self.degree

    def described(self) -> str:
        return f"baseline of {self.size} {'cubic splines' if self.degree else 'constant pieces'}"

    def piece(self, t: np.ndarray) -> np.ndarray:
        """The number of the piece that holds each time. A time at a break belongs to the piece that ends there."""
        return np.searchsorted(self.breaks[1:-1], t)

    def hazard(self, t: np.ndarray) -> np.ndarray:
        """The basis functions at these times, as rows by functions, which is brms's Zbhaz."""
        times, inside = self._clipped(t)
        splines = b_splines(self.breaks, self.degree)(inside) if self.degree else np.eye(self.size)[self.piece(times)]
        return np.asarray(splines / self._areas() * (times >= inside)[:, None])

    def cumulative(self, t: np.ndarray) -> np.ndarray:
        """The integrals of `hazard` from 0: brms's Zcbhaz."""
        times, inside = self._clipped(t)
        integrals = b_splines(self.breaks, self.degree).antiderivative()(inside) / self._areas()
        return np.asarray(integrals + np.outer(np.maximum(times - inside, 0), self.hazard(self.breaks[-1:])))

    def _clipped(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        times = as_points(t, _LABEL, inputs=1)[:, 0]
        return times, np.clip(times, self.breaks[0], self.breaks[-1])

    def _areas(self) -> np.ndarray:
        knots, order = np.pad(self.breaks, self.degree, mode="edge"), self.degree + 1
        return np.asarray((knots[order:] - knots[:-order]) / order)


def learn_baseline(times: np.ndarray, df: int = 5) -> Baseline:
    """A spline baseline with knots at quantiles of all times, and ends a fiftieth of their range beyond them."""
    times = as_points(times, _LABEL, inputs=1)[:, 0]
    if not _DEGREE < df <= _MOST_DF:
        raise FormulaError(f"{_LABEL} needs df between {_DEGREE + 1} and {_MOST_DF}, not {df}.")
    if times.min() < 0:
        raise DataError(f"{_LABEL} needs times of 0 or more, but was given {times.min():g}.")
    if not (margin := np.ptp(times) / 50):
        raise DataError(f"{_LABEL} needs times that differ, but all are {times[0]:g}.")
    breaks = np.quantile(times, np.linspace(0, 1, df - _DEGREE + 1))
    breaks[[0, -1]] = max(breaks[0] - margin, 0), breaks[-1] + margin
    if not ((baseline := Baseline(breaks))._areas() > 0).all():
        raise DataError(f"{_LABEL} can't have df = {df}, because too many times are tied. Lower df.")
    return baseline
