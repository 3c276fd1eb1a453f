"""L-BFGS, compiled: SciPy's would spend longer in Python than a small model takes to sample."""

import math

import numpy as np

from credibly.jit import jit
from credibly.sampler.nuts import GRADIENTS, STOP
from credibly.sampler.target import WhitenedDensity, log_density

MEMORY = 12  # how many past steps the estimate of the Hessian rests on


@jit
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@jit
def _combine(out: np.ndarray, a: np.ndarray, weight: float, b: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = a[i] + weight * b[i]


@jit
def maximise(
    density: WhitenedDensity, points: np.ndarray, work: np.ndarray, iterations: int, control: np.ndarray
) -> tuple[float, bool]:
    """Move the first of two points uphill. Returns the log density there, and whether the search converged.

    `work` has 2 * MEMORY + 3 rows, each as long as x and at least MEMORY.
    """
    size, row = len(density[2]), np.int64(0)
    x, gradient, trial, trial_gradient = (
        points[0, :size],
        points[0, size : 2 * size],
        points[1, :size],
        points[1, size : 2 * size],
    )
    direction, curvatures, shares = work[-1, :size], work[-2], work[-3]
    value, pairs = log_density(density, points, row), 0
    scale = 1 / max(math.sqrt(_dot(gradient, gradient)), 1.0)
    for _ in range(iterations):
        _combine(direction, gradient, 0.0, gradient)
        oldest = max(pairs - MEMORY, 0)
        for pair in range(pairs - 1, oldest - 1, -1):
            k = pair % MEMORY
            shares[k] = _dot(direction, work[k]) / curvatures[k]
            _combine(direction, direction, -shares[k], work[MEMORY + k])
        for i in range(size):
            direction[i] *= scale
        for pair in range(oldest, pairs):
            k = pair % MEMORY
            _combine(direction, direction, shares[k] - _dot(direction, work[MEMORY + k]) / curvatures[k], work[k])
        rise = _dot(direction, gradient)
        if not rise > 1e-5:
            return value, rise >= 0

        # Bisect for a step that gains enough and also shrinks the derivative (the weak Wolfe conditions).
        length, shortest, longest, found = 1.0, 0.0, math.inf, False
        for _ in range(50):
            _combine(trial, x, length, direction)
            reached = log_density(density, points, row + 1)
            control[GRADIENTS] += 1
            remaining = _dot(direction, trial_gradient)
            if control[STOP]:
                break
            if not (value + 1e-4 * length * rise <= reached < math.inf and abs(remaining) < math.inf):
                longest = length
            elif remaining > 0.9 * rise:
                shortest = length
            else:
                found = True
                break
            length = 4 * length if longest == math.inf else shortest + 0.3 * (longest - shortest)
        if not found:
            return value, False

        k, pairs = pairs % MEMORY, pairs + 1
        move, change = work[k, :size], work[MEMORY + k, :size]
        _combine(move, trial, -1.0, x)
        _combine(change, gradient, -1.0, trial_gradient)
        curvatures[k] = _dot(move, change)
        scale = curvatures[k] / _dot(change, change)
        value = reached
        for i in range(2 * size):
            points[0, i] = points[1, i]
    return value, False
