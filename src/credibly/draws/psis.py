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


def tail_lengths(ndraws: int, r_eff: np.ndarray) -> np.ndarray:
    """How many of the largest weights are smoothed, at each relative efficiency."""
    return np.minimum(np.ceil(np.minimum(0.2 * ndraws, 3 * np.sqrt(ndraws / r_eff))), ndraws - 1).astype(np.intp)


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
    pareto_k = np.where(equal & ~unbounded, 0.0, np.inf)
    if len(rows := np.flatnonzero(~equal & ~unbounded)[:, None]):
        lengths = np.broadcast_to(tail_lengths(draws, efficiency), items)[rows[:, 0]]
        first = draws - lengths.max() - 1
        top = log_weights[rows[:, 0]].argpartition(first, axis=1)[:, first:]
        top = np.take_along_axis(top, log_weights[rows, top].argsort(axis=1), axis=1)
        largest = np.exp(log_weights[rows, top])
        smoothed, pareto_k[rows[:, 0]] = smooth_tails(largest, lengths)
        with np.errstate(divide="ignore"):  # weights that stay keep their logs, which may have underflowed in exp
            logs = np.where(smoothed == largest[:, 1:], log_weights[rows, top[:, 1:]], np.log(smoothed))
        log_weights[rows, top[:, 1:]] = logs
    log_weights -= logsumexp(log_weights, axis=1, keepdims=True)
    return ratios, pareto_k.reshape(ratios.shape[:-1])


def smooth_tails(largest: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each row's largest weights, in rising order up to 1: all but the first of them, and Pareto k.

    The last `lengths` are the row's tail, and come back smoothed. The one before those is its cutoff.
    """
    weights, length = largest[:, 1:], lengths[:, None]
    if lengths.max() < _SHORTEST_TAIL:
        return weights, np.full(len(weights), np.inf)
    start = weights.shape[1] - length
    cutoff, place = np.take_along_axis(largest, start, axis=1), np.arange(weights.shape[1]) - start
    with np.errstate(all="ignore"):
        shape, scale = _fit_generalised_pareto(np.maximum(weights - cutoff, 0) / (1 - cutoff), length)
        shape = (shape * length + 0.5 * 10) / (length + 10)  # a weak prior: 10 observations at 0.5
        exponential = -np.log1p(-(place + 0.5) / length)
        quantiles = cutoff + (1 - cutoff) * scale * exponential * exprel(shape * exponential)
    fitted = np.isfinite(shape) & (np.take_along_axis(weights, start, axis=1) < 1) & (length >= _SHORTEST_TAIL)
    return np.where(fitted & (place >= 0), np.minimum(quantiles, 1), weights), np.where(fitted, shape, np.inf)[:, 0]


def _fit_generalised_pareto(excess: np.ndarray, length: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shape and scale, by averaging theta = -shape / scale over its profile likelihood.

    Each row ends in `length` values that rise to 1. The zeros before those add nothing to any sum.
    """
    points = 30 + np.sqrt(length).astype(np.intp)
    quartile = np.take_along_axis(excess, excess.shape[1] - length + (length + 2) // 4 - 1, axis=1)
    steps = np.arange(points.max())
    grid = 1 + (1 - np.sqrt(points / (np.minimum(steps, points - 1) + 0.5))) / (3 * quartile)
    shapes = np.zeros(grid.shape)
    _add_logs(excess, grid, np.empty(len(steps)), shapes)
    shapes /= length
    profile = length * (np.log(-grid / shapes) - shapes)
    weights = np.exp(profile - profile.max(axis=1, keepdims=True)) * (steps < points)
    theta = (grid * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    shape = np.log1p(-theta * excess).sum(axis=1, keepdims=True) / length
    return shape, -shape / theta


@jit
def _add_logs(excess: np.ndarray, grid: np.ndarray, products: np.ndarray, sums: np.ndarray) -> None:
    """The sum of log(1 - theta x) for each theta, with one logarithm for as many factors as can't overflow."""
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
                sums[item, point] += math.log(products[point])
