"""L-BFGS on a target, and the evaluations of the density that a search for modes needs."""

from typing import NamedTuple

import numpy as np

from credibly.sampler import lbfgs, nuts
from credibly.sampler.chains import Worker
from credibly.sampler.preconditioner import Preconditioner
from credibly.sampler.target import Target, log_density, whitened_density


class Optimum(NamedTuple):
    """Where an optimisation ended. It need not be a mode."""

    preconditioner: Preconditioner  # the one that it ran with, centred on where it ended
    log_density: float
    converged: bool

    @property
    def position(self) -> np.ndarray:
        return self.preconditioner.shift


class Optimiser:
    """It belongs to one thread, and counts its gradients as its worker's."""

    def __init__(self, target: Target, worker: Worker | None = None) -> None:
        self.target = target
        self._code, self._control = worker or Worker.of(target)
        self._points = np.zeros((2, 2 * target.size + target.recorded))

    @property
    def gradients(self) -> int:
        """How many its worker has computed."""
        return int(self._control[nuts.GRADIENTS])

    @property
    def stopped(self) -> bool:
        """Whether the user has interrupted the fit."""
        return bool(self._control[nuts.STOP])

    def log_density(self, position: np.ndarray) -> float:
        """Minus infinity wherever the density or its gradient isn't finite."""
        value, gradient = self._code(position)
        self._control[nuts.GRADIENTS] += 1
        return value if np.isfinite(value) and np.isfinite(gradient[: self.target.size]).all() else -np.inf

    def recorded(self, position: np.ndarray) -> np.ndarray:
        """The values that a draw at this position would keep."""
        return self._code(position)[1][self.target.size :]

    def dense_gradients(self, preconditioner: Preconditioner, steps: np.ndarray) -> np.ndarray:
        """The gradient in the dense whitened coordinates after each row of steps. It is NaN where there is none."""
        density, size, dense = whitened_density(self._code, preconditioner), self.target.size, self.target.dense
        gradients = np.full((len(steps), dense), np.nan)
        self._points[0, :size] = 0
        for row, step in enumerate(steps):
            self._points[0, :dense] = step
            if not self.stopped and np.isfinite(log_density(density, self._points, 0)):
                gradients[row] = self._points[0, size : size + dense]
        self._control[nuts.GRADIENTS] += len(steps)
        return gradients

    def guess_at(self, position: np.ndarray) -> Preconditioner:
        """A preconditioner that knows only each coordinate's rough scale."""
        return Preconditioner.diagonal(position, self.target.spread, self.target.dense)

    def maximise(self, start: Preconditioner, iterations: int = 300) -> Optimum:
        """Go uphill from where the preconditioner is centred."""
        size = self.target.size
        self._points[0, :size] = 0
        work = np.empty((2 * lbfgs.MEMORY + 3, max(size, lbfgs.MEMORY)))
        density = whitened_density(self._code, start)
        value, converged = lbfgs.maximise(density, self._points, work, iterations, self._control)
        return Optimum(start.centred_on(start.position(self._points[0, :size])), value, converged)

    def maximise_from(self, position: np.ndarray, iterations: int = 300) -> Optimum:
        return self.maximise(self.guess_at(position), iterations)
