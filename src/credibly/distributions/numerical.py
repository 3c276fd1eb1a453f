"""Means, quantiles and draws for distributions with no formula for them. Arguments are arrays."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.special import expit

from credibly.distributions.base import TINY, Distribution, Shape
from credibly.errors import ModelError
from credibly.kernel.expr import Expr, Op, Value, gather

CELLS_AT_ONCE, MOST_ENTRIES = 1024, 2**22
GRID_SIZES, COUNT_SIZES = (241, 961, 3841, 15361), (32, 256, 2048, 16384, 131072)  # tried in turn
Table = tuple[np.ndarray, np.ndarray]  # points by cells, and the probability at or around each
UNNORMALISED = (
    "The density doesn't add up to 1 over its support, or is too irregular or wide to add up. Check its constant, "
    "`lb` and `ub`, or give custom_family() its `mean` and `quantile`."
)
HEAVY_TAILED = "The density's tails are too heavy to find its mean, if it has one. Give custom_family() its `mean`."


def _from_line(z: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A map from the real line onto the support, and its Jacobian."""
    below, above, grown = np.isfinite(lower), np.isfinite(upper), np.exp(z)
    x = np.where(below & above, lower + (upper - lower) * expit(z), np.where(below, lower + grown, upper - 1 / grown))
    jacobian = np.where(below & above, (upper - lower) * expit(z) * expit(-z), np.where(below, grown, 1 / grown))
    return np.where(below | above, x, z), np.where(below | above, jacobian, 1)


def _cell_count(distribution: Distribution) -> int:
    return len(np.asarray(distribution.values()[0]))


def _grid(distribution: Distribution, size: int) -> Table | None:
    """A grid that is refined around the distribution's mass, or None if its probabilities don't add up to 1."""
    lower, upper = map(np.asarray, distribution.bounds())
    middle, width = np.zeros(_cell_count(distribution)), 30.0
    steps = np.linspace(-12, 12, size)[:, None]  # points lie at the sinh of these, in widths from the middle
    for _ in range(40):
        z = middle + width * np.sinh(steps)
        x, jacobian = _from_line(z, lower, upper)
        logs = distribution.log_density(x) + np.log(jacobian * width * np.cosh(steps) * (steps[1] - steps[0]))
        logs = np.where((x > lower) & (x < upper) & (logs < np.inf), logs, -np.inf)
        masses = np.exp(logs - logs.max(axis=0))
        total, masses = masses.sum(axis=0) * np.exp(logs.max(axis=0)), masses / masses.sum(axis=0)
        at = np.argmax(np.cumsum(masses, axis=0) >= 0.5, axis=0)
        median = np.take_along_axis(z, at[None], axis=0)[0]
        spread = np.maximum((masses * np.abs(z - median)).sum(axis=0), 0.1 * width * np.cosh(steps[at, 0]))
        if np.all((np.abs(median - middle) < width) & (np.abs(np.log(spread / width)) < 1)):
            break
        middle, width = median, spread
    if not np.all(np.abs(total - 1) < (2e-3 if size == GRID_SIZES[-1] else 1e-4)):  # a jump converges slowly
        return None
    return np.where(masses > 0, x, np.take_along_axis(x, at[None], axis=0)), masses


def _counts(distribution: Distribution, size: int) -> Table | None:
    """The first whole numbers of the support. None if their probabilities don't add up to 1."""
    lower, upper = map(np.asarray, distribution.bounds())
    x = lower + np.arange(size)[:, None] + np.zeros(_cell_count(distribution))
    masses = np.where(x <= upper, np.exp(distribution.log_density(x)), 0)
    return (x, masses) if np.all(np.abs(masses.sum(axis=0) - 1) < 1e-8) else None


def _tables(distribution: Distribution, shape: Shape) -> Iterator[Table]:
    """For each run of cells in turn, the smallest table that holds all their probability."""
    flat = distribution.map(lambda value: np.broadcast_to(np.asarray(value), shape).ravel())
    tabulate, sizes = (_counts, COUNT_SIZES) if distribution.support.whole else (_grid, GRID_SIZES)
    first = 0
    while first < math.prod(shape):
        for size in sizes:
            with np.errstate(all="ignore"):
                cells = slice(first, first + min(CELLS_AT_ONCE, MOST_ENTRIES // size))
                table = tabulate(flat.map(partial(gather, index=cells)), size)
            if table:
                break
        else:
            raise ModelError(UNNORMALISED)
        yield table
        first += table[0].shape[1]


def _table_mean(x: np.ndarray, masses: np.ndarray, whole: bool) -> np.ndarray:
    moments, rim = np.abs(x) * masses, len(x) // 24
    remote = masses < 1e-30
    remote[:rim] = remote[-rim:] = not whole
    if np.any((moments * remote).sum(axis=0) > 1e-3 * moments.sum(axis=0)):
        raise ModelError(HEAVY_TAILED)
    return (x * masses).sum(axis=0)


def numerical_mean(distribution: Distribution) -> Value:
    """The mean by numerical integration. It is for prediction only, since it can't be compiled."""

    def mean(*values: Value) -> np.ndarray:
        arrays, shape = iter(values), np.broadcast_shapes(*(np.asarray(value).shape for value in values))
        tables = _tables(distribution.map(lambda _: next(arrays)), shape)
        return np.concatenate([_table_mean(*table, distribution.support.whole) for table in tables]).reshape(shape)

    values = distribution.values()
    return Op("numerical_mean", mean)(*values) if any(isinstance(value, Expr) for value in values) else mean(*values)


def _table_draws(x: np.ndarray, masses: np.ndarray, whole: bool, rng: np.random.Generator) -> np.ndarray:
    """One draw for each cell of a table. A continuous distribution is interpolated between the points."""
    p, below = rng.random(x.shape[1]), np.cumsum(masses, axis=0) - (0 if whole else masses / 2)
    after = (below < np.minimum(p, below[-1])).sum(axis=0)
    ends = np.array([np.maximum(after - 1, 0), after])
    (low, high), (left, right) = np.take_along_axis(below, ends, axis=0), np.take_along_axis(x, ends, axis=0)
    return right if whole else left + np.clip((p - low) / np.maximum(high - low, TINY), 0, 1) * (right - left)


def numerical_draws(distribution: Distribution, rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Random draws that need only the log density."""
    runs = [_table_draws(*table, distribution.support.whole, rng) for table in _tables(distribution, shape)]
    return np.concatenate(runs).reshape(shape)


def quantiles(
    distribution: Distribution, p: np.ndarray, typical: Value, log_cdf: Callable[[Value], Value]
) -> np.ndarray:
    """The quantiles, by bisection over the doubles themselves, which reaches any magnitude in 64 steps.

    Where the distribution function overflows to NaN, the search turns back towards `typical`.
    """

    def number(order: np.ndarray) -> np.ndarray:
        x = _as_ordered(order).view(float)
        return np.floor(x) if distribution.support.whole else x

    ends = (np.broadcast_to(np.asarray(end, float), p.shape) for end in distribution.bounds())
    low, high = (_as_ordered(end.view(np.int64)) for end in ends)
    with np.errstate(all="ignore"):
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            x = number(middle)
            reached = log_cdf(x)
            enough = np.where(np.isnan(reached), x >= np.asarray(typical), reached >= np.log(p))
            low, high = np.where(enough, low, np.minimum(middle + 1, high)), np.where(enough, middle, high)
            if np.array_equal(number(low), number(high)):
                break
    return number(high)


def _as_ordered(bits: np.ndarray) -> np.ndarray:
    """Convert a double's bits to an integer that sorts as the double does, or back."""
    return bits ^ ((bits >> 63) & np.iinfo(np.int64).max)
