"""Pareto smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024).

The largest weights are replaced by quantiles of a generalised Pareto distribution, fitted as in Zhang and Stephens
(2009). Its shape k says whether the weights can be trusted.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import exprel, logsumexp

from credibly.errors import ArgumentError
from credibly.jit import jit

_SHORTEST_TAIL = 5
# Log ratios that span less than this are equal weights. Their tail is rounding error, and there is nothing to distrust.
EQUAL_SPAN = 1e-8


def pareto_k_threshold(ndraws: int) -> float:
    """The largest Pareto k at which this many draws give a reliable estimate."""
    return min(1 - 1 / math.log10(max(ndraws, 2)), 0.7)


def tail_length(ndraws: int, r_eff: float = 1.0) -> int:
    """How many of the largest weights are smoothed."""
    return min(math.ceil(min(0.2 * ndraws, 3 * math.sqrt(ndraws / r_eff))), ndraws - 1)


def psis(log_ratios: ArrayLike, r_eff: ArrayLike = 1) -> tuple[np.ndarray, np.ndarray]:
    """Smoothed log weights whose exponentials sum to 1, and Pareto k, for log ratios given as items by draws.

    `r_eff` is the draws' relative efficiency, overall or by item. Equal ratios have k = 0. Where a ratio is infinite,
    or the tail is too short or too tied to fit, k is infinite and the weights are left as they are.
    """
    ratios = np.array(log_ratios, dtype=np.float64, order="C")
    if ratios.ndim not in (1, 2) or not ratios.shape[-1]:
        raise ArgumentError(f"The log ratios must be items by draws, not of shape {ratios.shape}.")
    log_weights = np.atleast_2d(ratios)
    items, draws = log_weights.shape
    largest = log_weights.max(axis=1)
    if not (largest > -np.inf).all():
        raise ArgumentError("The log ratios hold missing values, or give no weight to any draw.")
    efficiency = np.asarray(r_eff, dtype=np.float64)
    if efficiency.shape not in ((), (1,), (items,)) or not ((efficiency > 0) & np.isfinite(efficiency)).all():
        raise ArgumentError("`r_eff` must be one positive number, or one for each item.")

    unbounded = np.isinf(largest)
    log_weights[unbounded] = np.where(log_weights[unbounded] == np.inf, 0.0, -np.inf)
    log_weights -= np.where(unbounded, 0.0, largest)[:, None]
    equal = log_weights.min(axis=1) > -EQUAL_SPAN
    lengths = np.broadcast_to([tail_length(draws, value) for value in efficiency.flat], items)
    pareto_k = np.where(equal & ~unbounded, 0.0, np.inf)
    for length in np.unique(lengths):
        rows = np.flatnonzero((lengths == length) & ~equal & ~unbounded)[:, None]
        top = log_weights[rows[:, 0]].argpartition(-length - 1, axis=1)[:, -length - 1 :]
        top = np.take_along_axis(top, log_weights[rows, top].argsort(axis=1), axis=1)
        smoothed, pareto_k[rows[:, 0]] = smooth_tails(np.exp(log_weights[rows, top]))
        fitted = np.isfinite(pareto_k[rows[:, 0]])  # the others keep their logs, which may have underflowed in exp
        with np.errstate(divide="ignore"):
            log_weights[rows[fitted], top[fitted, 1:]] = np.log(smoothed[fitted])
    log_weights -= logsumexp(log_weights, axis=1, keepdims=True)
    return ratios, pareto_k.reshape(ratios.shape[:-1])


def smooth_tails(largest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The smoothed tails and Pareto k. Each row holds the cutoff and then the tail, in rising order up to 1."""
    cutoff, tail = largest[:, :1], largest[:, 1:]
    length = tail.shape[1]
    if length < _SHORTEST_TAIL:
        return tail, np.full(len(tail), np.inf)
    with np.errstate(all="ignore"):
        shape, scale = _fit_generalised_pareto((tail - cutoff) / (1 - cutoff))
        shape = (shape * length + 0.5 * 10) / (length + 10)  # a weak prior: 10 observations at 0.5
        exponential = -np.log1p(-(np.arange(length) + 0.5) / length)
        quantiles = cutoff + (1 - cutoff) * scale * exponential * exprel(shape * exponential)
    fitted = np.isfinite(shape) & (tail[:, :1] < 1)
    return np.where(fitted, np.minimum(quantiles, 1), tail), np.where(fitted, shape, np.inf)[:, 0]


def _fit_generalised_pareto(excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shape and scale from rows that rise to 1, by averaging theta = -shape / scale over its profile likelihood."""
    length = excess.shape[1]
    points = 30 + math.isqrt(length)
    quartile = excess[:, int(length / 4 + 0.5) - 1, None]
    grid = 1 + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    shapes = np.zeros(grid.shape)
    _add_mean_logs(excess, grid, np.empty(points), shapes)
    profile = length * (np.log(-grid / shapes) - shapes)
    weights = np.exp(profile - profile.max(axis=1, keepdims=True))
    theta = (grid * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    shape = np.log1p(-theta * excess).mean(axis=1, keepdims=True)
    return shape, -shape / theta


@jit
def _add_mean_logs(excess: np.ndarray, grid: np.ndarray, products: np.ndarray, means: np.ndarray) -> None:
    """The mean of log(1 - theta x) for each theta, with one logarithm for as many factors as can't overflow."""
    items, length = excess.shape
    points = grid.shape[1]
    for item in range(items):
        largest_log = math.log(1 - grid[item, 0])
        run = 48 if largest_log < 12 else int(576 / largest_log) if largest_log < 576 else 1
        for start in range(0, length, run):
            for point in range(points):
                products[point] = 1.0
            for i in range(start, min(start + run, length)):
                x = excess[item, i]
                for point in range(points):
                    products[point] *= 1 - grid[item, point] * x
            for point in range(points):
                means[item, point] += math.log(products[point]) / length
