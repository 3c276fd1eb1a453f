"""Where each chain starts: it climbs from a point of its own, and the curvature at the top is its first metric."""

from dataclasses import dataclass

import numpy as np

from credibly.errors import ModelError
from credibly.sampler import nuts
from credibly.sampler.climb import MEMORY, climb
from credibly.sampler.target import Code, Frame, Target, diagonal_frame, log_density, solve_lower, whitened_density

Summit = tuple[Frame, float, bool]  # where a climb ended, the log density there, and whether it levelled off


@dataclass(frozen=True, eq=False)
class Mode:
    frame: Frame  # centred on the mode, and whitened by its curvature
    height: float

    @property
    def log_mass(self) -> float:
        """By Laplace's approximation, up to a constant."""
        return self.height + np.log(np.diag(self.frame.factor)).sum()

    def is_near(self, position: np.ndarray) -> bool:
        return bool(np.abs(self.frame.whitened(position)).max() < 1)


def dispersed(target: Target, chains: int, rng: np.random.Generator) -> np.ndarray:
    """A Latin hypercube, so that chains start on both sides of every coordinate's centre."""
    strata = rng.permuted(np.tile(np.arange(chains)[:, None], len(target.centre)), axis=0)
    return target.centre + target.spread * (4 * (strata + rng.random(strata.shape)) / chains - 2)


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


class Climber:
    """One thread's search for a mode."""

    def __init__(self, target: Target, code: Code, control: np.ndarray) -> None:
        self.target, self.code, self.control = target, code, control
        self.size = len(target.centre)
        self.points = np.zeros((2, 2 * self.size + len(target.rows)))

    def _plain_frame(self, position: np.ndarray) -> Frame:
        return diagonal_frame(position, self.target.spread, self.target.dense)

    def _height(self, position: np.ndarray) -> float:
        value, slope = self.code(position)
        self.control[nuts.GRADIENTS] += 1
        return value if np.isfinite(value) and np.isfinite(slope[: self.size]).all() else -np.inf

    def footing(self, wanted: np.ndarray, rng: np.random.Generator) -> Frame:
        """A frame at the wanted start, or nearer the centre if the density there is zero or absurdly small."""
        centre = self.target.centre
        middle = self._height(centre)
        for attempt in range(200):
            if self._height(wanted) > middle - 1e3 * (1 + abs(middle)):
                return self._plain_frame(wanted)
            if middle > -np.inf:
                wanted = 0.5 * (wanted + centre)
            else:
                wanted = centre + self.target.spread * rng.uniform(-2, 2, self.size) * 2.0 ** (attempt % 10 - 4)
        raise ModelError(
            "The model gives the data zero probability at every starting point tried. A link that doesn't keep the "
            "mean in its range (such as identity for counts) needs priors or bounds that do; or give `init=`."
        )

    def climb(self, frame: Frame, iterations: int = 300) -> Summit:
        """The same frame moved uphill, the log density there, and whether the climb levelled off."""
        self.points[0, : self.size] = 0
        work = np.empty((2 * MEMORY + 3, max(self.size, MEMORY)))
        value, level = climb(whitened_density(self.code, frame), self.points, work, iterations, self.control)
        return frame._replace(shift=frame.position(self.points[0, : self.size])), value, level

    def scout(self, mode: Mode, axis: int, far: float) -> Summit | None:
        """Climb with one coordinate held at a far value, and then let it go."""
        shift, factor = mode.frame.shift.copy(), mode.frame.factor.copy()
        shift[axis], factor[axis] = far, 0
        if self._height(shift) == -np.inf:
            return None
        held, _, _ = self.climb(mode.frame._replace(shift=shift, factor=factor), 30)
        return self.climb(mode.frame._replace(shift=held.shift), 100)

    def _slopes(self, frame: Frame, steps: np.ndarray) -> np.ndarray:
        density, dense = whitened_density(self.code, frame), self.target.dense
        slopes = np.full((len(steps), dense), np.nan)
        self.points[0, : self.size] = 0
        for row, step in enumerate(steps):
            self.points[0, :dense] = step
            if not self.control[nuts.STOP] and np.isfinite(log_density(density, self.points, 0)):
                slopes[row] = self.points[0, self.size : self.size + dense]
        self.control[nuts.GRADIENTS] += len(steps)
        return slopes

    def mode(self, frame: Frame, value: float, level: bool) -> Mode | None:
        """Whiten and climb in turn until the curvature stands still. None if there is no usable mode here."""
        dense, step = self.target.dense, 1e-5
        for _ in range(8):
            slopes = self._slopes(frame, np.vstack([np.zeros(dense), step * np.eye(dense)]))
            hessian = (slopes[0] - slopes[1:]) / step
            if not np.isfinite(hessian).all():
                return None
            # Equal scales first, so that the small eigenvalues keep their digits.
            scales = np.maximum(np.abs(np.diag(hessian)), 1e-8) ** -0.5
            factor, least = _root_of_inverse(0.5 * (hessian + hessian.T) * scales * scales[:, None])
            factor *= scales[:, None]
            frame = frame._replace(factor=frame.factor @ factor)
            # Differences are trusted where their step was small beside the width found, yet not lost in rounding.
            widths = np.abs(np.diag(factor)) / step
            sound = least > 1e-4 and widths.min(initial=1e3) > 30 and widths.max(initial=1) < 1e7
            if sound and np.square(slopes[0] @ factor).sum() < 0.1 and (level or step > 1e-5):
                return Mode(frame, value)
            step = 1e-2
            frame, value, level = self.climb(frame)
        return None
