"""The normal approximation at a mode. It gives the mode's mass, and the first preconditioner of a chain there."""

from dataclasses import dataclass

import numpy as np

from credibly.inference.optimiser import Optimiser, Optimum
from credibly.sampler.preconditioner import Preconditioner, solve_lower

NEGLIGIBLE_LOG_MASS = 8.0  # a mode this far below the best holds about one draw in 3,000
SHALLOW = 1.0  # a dip in log density that chains cross freely
MOST_ROUNDS = 8  # of taking the curvature and optimising again with it
FIRST_STEP, LATER_STEP = 1e-5, 1e-2  # for differences of the gradient: in spreads at first, and then in sds


@dataclass(frozen=True, eq=False)
class Mode:
    preconditioner: Preconditioner  # centred on the mode, and whitened by its curvature
    log_density: float

    @property
    def position(self) -> np.ndarray:
        return self.preconditioner.shift

    @property
    def log_mass(self) -> float:
        """By Laplace's approximation, up to a constant."""
        return self.log_density + np.log(np.diag(self.preconditioner.factor)).sum()

    def distance(self, position: np.ndarray) -> float:
        """In sds, along the axis where it is greatest."""
        return float(np.abs(self.preconditioner.whitened(position)).max())

    def recorded(self, optimiser: Optimiser) -> np.ndarray:
        """Two rows: the recorded values at the mode, and their sds as far as the dense coordinates show them."""
        steps = np.eye(optimiser.target.dense + 1, optimiser.target.size, -1) / 100
        values, *moved = (optimiser.recorded(self.preconditioner.position(step)) for step in steps)
        return np.array([values, 100 * np.linalg.norm(np.reshape(moved, (-1, len(values))) - values, axis=0)])


def mode_at(optimiser: Optimiser, optimum: Optimum, *, may_jump: bool) -> Mode | None:
    """The mode at or near an optimum, or None if there is no usable one.

    A density that `may_jump` can be highest at a step or a corner, where it has no curvature to go by.
    """
    mode = _smooth_mode(optimiser, optimum)
    if mode is None and may_jump:
        return _rough_mode(optimiser, optimum.position, optimum.log_density)
    return mode


def _root_of_inverse(curvature: np.ndarray) -> tuple[np.ndarray, float]:
    """A lower triangular root, and about the least curvature in any direction. A negative one counts by its size."""
    try:
        reversed_root = np.linalg.cholesky(curvature[::-1, ::-1])
        least = float(np.diag(reversed_root).min(initial=1)) ** 2
    except np.linalg.LinAlgError:
        least = 0.0
    if least < 1e-6:
        values, axes = np.linalg.eigh(curvature[::-1, ::-1])
        floor = max(1e-6, 1e-12 * np.abs(values).max())
        reversed_root = np.linalg.cholesky(axes * np.maximum(np.abs(values), floor) @ axes.T)
    inverse = solve_lower(reversed_root, np.eye(len(curvature)))
    return np.ascontiguousarray(inverse.T[::-1, ::-1]), least


def _smooth_mode(optimiser: Optimiser, optimum: Optimum) -> Mode | None:
    """Whiten by the curvature and optimise in turn, until the gradient is small beside the width."""
    dense, step = optimiser.target.dense, FIRST_STEP
    for _ in range(MOST_ROUNDS):
        gradients = optimiser.dense_gradients(
            optimum.preconditioner, np.vstack([np.zeros(dense), step * np.eye(dense)])
        )
        hessian = (gradients[0] - gradients[1:]) / step
        if not np.isfinite(hessian).all():
            return None
        # Equal scales first, so that the small eigenvalues keep their digits.
        scales = np.maximum(np.abs(np.diag(hessian)), 1e-8) ** -0.5
        factor, least = _root_of_inverse(0.5 * (hessian + hessian.T) * scales * scales[:, None])
        factor *= scales[:, None]
        whitened = optimum.preconditioner._replace(factor=optimum.preconditioner.factor @ factor)
        # Differences are trusted where their step was small beside the width found, yet not lost in rounding.
        widths = np.abs(np.diag(factor)) / step
        sound = least > 1e-4 and widths.min(initial=1e3) > 30 and widths.max(initial=1) < 1e7
        if sound and np.square(gradients[0] @ factor).sum() < 0.1 and (optimum.converged or step == LATER_STEP):
            return Mode(whitened, optimum.log_density)
        step, optimum = LATER_STEP, optimiser.maximise(whitened)
    return None


def _falls(optimiser: Optimiser, position: np.ndarray, top: float, axis: int, step: float) -> list[float]:
    """How far the log density lies below `top` on either side along one coordinate, the lesser first."""
    move = step * (np.arange(len(position)) == axis)
    return sorted(top - optimiser.log_density(position + sign * move) for sign in (-1, 1))


def _rough_mode(optimiser: Optimiser, position: np.ndarray, top: float) -> Mode | None:
    """Take each coordinate's width from how far the density takes to fall, halving a long step until it is right."""
    dense, widths = optimiser.target.dense, optimiser.target.spread.copy()
    for axis in range(dense):
        widths[axis] *= 8
        for _ in range(40):
            least, most = _falls(optimiser, position, top, axis, widths[axis])
            if least < -2 * SHALLOW or optimiser.stopped:
                return None  # the density still rises, as it does on the way up a spike
            if least + min(most, 2 * SHALLOW) < 2.5 * SHALLOW and least < SHALLOW:
                break
            widths[axis] /= 2
        else:
            return None
    return Mode(Preconditioner.diagonal(position, widths, dense), top)
