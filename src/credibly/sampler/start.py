"""Where each chain starts: it climbs from a point of its own, and the curvature at the top is its first metric."""

from dataclasses import dataclass

import numpy as np

from credibly.errors import ModelError
from credibly.sampler import nuts
from credibly.sampler.climb import MEMORY, climb
from credibly.sampler.target import Code, Frame, Target, diagonal_frame, log_density, solve_lower, whitened_density

Summit = tuple[Frame, float, bool]  # where a climb ended, the log density there, and whether it levelled off
SHORT_STEP = 0.02  # of a coordinate's spread
NEGLIGIBLE_LOG_MASS = 8.0  # a mode this far below the best holds about one draw in 3,000
SHALLOW = 1.0  # a dip in log density that chains cross freely
CLIFF = 5.0  # a fall in log density one sd from a mode, where a normal's is 0.5


@dataclass(frozen=True, eq=False)
class Mode:
    frame: Frame  # centred on the mode, and whitened by its curvature
    height: float

    @property
    def log_mass(self) -> float:
        """By Laplace's approximation, up to a constant."""
        return self.height + np.log(np.diag(self.frame.factor)).sum()

    def distance(self, position: np.ndarray) -> float:
        """In sds, along the axis where it is greatest."""
        return float(np.abs(self.frame.whitened(position)).max())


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
        self._recorded: dict[Mode, tuple[np.ndarray, np.ndarray]] = {}

    def _plain_frame(self, position: np.ndarray) -> Frame:
        return diagonal_frame(position, self.target.spread, self.target.dense)

    def height(self, position: np.ndarray) -> float:
        value, slope = self.code(position)
        self.control[nuts.GRADIENTS] += 1
        return value if np.isfinite(value) and np.isfinite(slope[: self.size]).all() else -np.inf

    def footing(self, wanted: np.ndarray, rng: np.random.Generator) -> Frame:
        """A frame at the wanted start, or nearer the centre if the density there is zero or absurdly small."""
        centre = self.target.centre
        middle = self.height(centre)
        for attempt in range(200):
            if self.height(wanted) > middle - 1e3 * (1 + abs(middle)):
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

    def summit_from(self, start: np.ndarray) -> Summit | None:
        return self.climb(self._plain_frame(start), 100) if self.height(start) > -np.inf else None

    def nearest_summit(self, start: np.ndarray) -> Summit | None:
        """Climb with a short first step, which doesn't leap over a narrow mode."""
        if self.height(start) == -np.inf:
            return None
        near, value, level = self.climb(diagonal_frame(start, SHORT_STEP * self.target.spread, self.target.dense), 5)
        return (
            self.climb(self._plain_frame(near.shift), 200)
            if not level
            else (self._plain_frame(near.shift), value, level)
        )

    def scout(self, mode: Mode, axis: int, far: float) -> Summit | None:
        """Climb with one coordinate held at a far value, and then let it go."""
        shift, factor = mode.frame.shift.copy(), mode.frame.factor.copy()
        shift[axis], factor[axis] = far, 0
        if self.height(shift) == -np.inf:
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

    def _falls(self, position: np.ndarray, height: float, axis: int, step: float) -> tuple[float, float]:
        """How much lower the log density is on either side along one coordinate, the lesser first."""
        move = step * (np.arange(self.size) == axis)
        least, most = sorted(height - self.height(position + sign * move) for sign in (-1, 1))
        return least, most

    def measured(self, summit: Summit) -> Mode | None:
        """The mode at a summit. A non-linear model may have a corner or a step there, which curvature misjudges."""
        mode = self.mode(*summit)
        if not self.target.nonlinear:
            return mode
        if mode is None:
            return self._rough_mode(summit[0].shift, summit[1])
        widths = 1 / np.linalg.norm(solve_lower(mode.frame.factor, np.eye(self.target.dense)), axis=0)
        falls = (self._falls(mode.frame.shift, mode.height, axis, widths[axis])[0] for axis in self.target.nonlinear)
        return self._rough_mode(mode.frame.shift, mode.height) if any(fall > CLIFF for fall in falls) else mode

    def _rough_mode(self, position: np.ndarray, height: float) -> Mode | None:
        """Widths from how far the density takes to fall, and correlations from the slopes at that distance."""
        dense, widths = self.target.dense, self.target.spread.copy()
        for axis in range(dense):
            widths[axis] *= 8
            for _ in range(40):
                least, most = self._falls(position, height, axis, widths[axis])
                if least < -2 * SHALLOW or self.control[nuts.STOP]:
                    return None  # no summit, as on the way up a spike of no mass
                if least + min(most, 2 * SHALLOW) < 2.5 * SHALLOW and least < SHALLOW:
                    break
                widths[axis] /= 2
            else:
                return None
        frame = diagonal_frame(position, widths, dense)
        hessian = (self._slopes(frame, -np.eye(dense)) - self._slopes(frame, np.eye(dense))) / 2
        hessian = np.nan_to_num(hessian + hessian.T) / 2
        np.fill_diagonal(hessian, np.maximum(np.diag(hessian), 1))
        if np.linalg.eigvalsh(hessian).min(initial=1) > 1e-3:
            frame = frame._replace(factor=frame.factor @ _root_of_inverse(hessian)[0])
        return Mode(frame, height)

    def recorded(self, mode: Mode) -> tuple[np.ndarray, np.ndarray]:
        """The recorded values at a mode, and their sds as far as the dense coordinates show them."""
        if mode not in self._recorded:
            steps = np.eye(self.target.dense + 1, self.size, -1) / 100
            values, *moved = (self.code(mode.frame.position(step))[1][self.size :] for step in steps)
            self._recorded[mode] = values, 100 * np.linalg.norm(np.reshape(moved, (-1, len(values))) - values, axis=0)
        return self._recorded[mode]
