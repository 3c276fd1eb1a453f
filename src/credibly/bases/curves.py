"""The two forms in which a spline's basis functions are stored and evaluated: piecewise cubics and radial sums."""

from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np

from credibly.bases.inputs import in_blocks
from credibly.records import Stored


@dataclass(frozen=True, eq=False)
class PiecewiseCubics:
    """Functions of one input minus `origin`. The `coefficients` are by falling power, interval and function."""

    origin: Annotated[np.ndarray, Stored("origin")]
    breaks: Annotated[np.ndarray, Stored("breaks")]
    coefficients: Annotated[np.ndarray, Stored("coefficients")]
    cyclic: Annotated[bool, Stored("cyclic")]

    @classmethod
    def with_straight_ends(cls, origin: np.ndarray, knots: np.ndarray, coefficients: np.ndarray) -> "PiecewiseCubics":
        """Cubics between the knots that carry on along their tangents."""
        span, width = knots[-1] - knots[0], knots[-1] - knots[-2]
        first, last = coefficients[:, 0], coefficients[:, -1]
        before, after = np.zeros((2, 4, 1, coefficients.shape[2]))
        before[2:, 0] = first[2], first[3] - span * first[2]
        after[2:, 0] = np.array([3 * width**2, 2 * width, 1, 0]) @ last, width ** np.arange(3, -1, -1) @ last
        breaks = np.concatenate([[knots[0] - span], knots, [knots[-1] + span]])
        return cls(origin, breaks, np.concatenate([before, coefficients, after], axis=1), cyclic=False)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        from scipy.interpolate import PPoly

        pieces = PPoly(self.coefficients, self.breaks, extrapolate="periodic" if self.cyclic else True)
        return np.asarray(pieces(points[:, 0] - self.origin))


@dataclass(frozen=True, eq=False)
class RadialSums:
    """Functions of several inputs minus `origin`: `weights` mix a kernel at each knot and then some monomials.

    The monomials are about `centre`: what is left of the data's mean, which a large `origin` holds only roughly.
    """

    origin: Annotated[np.ndarray, Stored("origin")]
    centre: Annotated[np.ndarray, Stored("centre")]
    knots: Annotated[np.ndarray, Stored("knots")]
    powers: Annotated[np.ndarray, Stored("powers")]
    weights: Annotated[np.ndarray, Stored("weights")]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        radial, polynomial = np.split(self.weights, [len(self.knots)])

        def evaluate(block: np.ndarray) -> np.ndarray:
            trend = monomials(block - self.centre, self.powers) @ polynomial
            return np.asarray(thin_plate_kernel(block, self.knots) @ radial + trend)

        return in_blocks(evaluate, points - self.origin, self.weights.shape[1], cost=len(self.knots))


Curves: TypeAlias = PiecewiseCubics | RadialSums


def thin_plate_kernel(points: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """r^2 log r for two inputs, and r^3 for one or three, up to a positive factor that later scaling removes."""
    from scipy.spatial.distance import cdist

    squares = cdist(points, knots, "sqeuclidean")
    squares *= np.log(squares + np.finfo(float).tiny) if knots.shape[1] == 2 else np.sqrt(squares)
    return np.asarray(squares)


def monomials(points: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """One column for each row of `powers`."""
    return np.asarray(np.prod(points[:, None, :] ** powers, axis=2))
