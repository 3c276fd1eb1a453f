"""Means and random draws from a log density alone, for distributions with no formula for them. Arguments are arrays."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from credibly.distributions.base import Distribution, Shape
from credibly.errors import ModelError
from credibly.kernel.expr import Expr, Op, Value

CELLS_AT_ONCE = 1024
STEPS = np.linspace(-8, 8, 241)[:, None]  # points lie at the sinh of these, in widths from the middle
MOST_COUNTS = 100_000
UNNORMALISED = (
    "The density doesn't add up to 1 over its support, or is too irregular to integrate. Give its `quantile`."
)


def _chunks(distribution: Distribution, shape: Shape) -> Iterator[tuple[slice, Distribution]]:
    flat = distribution.map(lambda value: np.broadcast_to(value, shape).ravel())
    for first in range(0, int(np.prod(shape)), CELLS_AT_ONCE):
        cells = slice(first, first + CELLS_AT_ONCE)
        yield cells, flat.map(lambda value: value[cells])  # noqa: B023


def _from_line(z: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The real line laid onto the support, and the slope of that map."""
    below, above, grown = np.isfinite(lower), np.isfinite(upper), np.exp(z)
    x = np.where(below & above, lower + (upper - lower) * expit(z), np.where(below, lower + grown, upper - 1 / grown))
    slope = np.where(below & above, (upper - lower) * expit(z) * expit(-z), np.where(below, grown, 1 / grown))
    return np.where(below | above, x, z), np.where(below | above, slope, 1)


def _grid(distribution: Distribution) -> tuple[np.ndarray, np.ndarray]:
    """Points by cells, and the probability around each. The grid closes in on wherever the mass is."""
    lower, upper = map(np.asarray, distribution.bounds())
    middle, width = np.zeros(len(distribution.values()[0])), 30.0
    for _ in range(40):
        z = middle + width * np.sinh(STEPS)
        x, slope = _from_line(z, lower, upper)
        logs = distribution.log_density(x) + np.log(slope * width * np.cosh(STEPS) * (STEPS[1] - STEPS[0]))
        logs = np.where((x > lower) & (x < upper) & ~np.isnan(logs), logs, -np.inf)
        masses = np.exp(logs - logs.max(axis=0))
        total, masses = masses.sum(axis=0) * np.exp(logs.max(axis=0)), masses / masses.sum(axis=0)
        at = np.argmax(np.cumsum(masses, axis=0) >= 0.5, axis=0)
        median = np.take_along_axis(z, at[None], axis=0)[0]
        spread = np.maximum((masses * np.abs(z - median)).sum(axis=0), 0.1 * width * np.cosh(STEPS[at, 0]))
        if np.all((np.abs(median - middle) < width) & (np.abs(np.log(spread / width)) < 1)):
            break
        middle, width = median, spread
    if not np.all(np.abs(total - 1) < 0.01):
        raise ModelError(UNNORMALISED)
    return np.where(masses > 0, x, np.take_along_axis(x, at[None], axis=0)), masses


def _counts(distribution: Distribution) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers by cells, up to where the probability runs out, and the probability of each."""
    (lower, upper), count = distribution.bounds(), 32
    while count <= MOST_COUNTS and np.isfinite(lower).all():
        x = lower + np.arange(count)[:, None] + np.zeros(len(distribution.values()[0]))
        masses = np.where(x <= upper, np.exp(distribution.log_density(x)), 0)
        if np.all(np.abs(masses.sum(axis=0) - 1) < 1e-9):
            return x, masses
        count *= 4
    raise ModelError(UNNORMALISED)


def _tables(distribution: Distribution, shape: Shape) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    for cells, chunk in _chunks(distribution, shape):
        with np.errstate(all="ignore"):
            table = _counts(chunk) if distribution.support.whole else _grid(chunk)
        yield cells, *table


def numerical_mean(distribution: Distribution) -> Value:
    """For prediction only: as an expression, it can be evaluated but not compiled."""

    def mean(*values: np.ndarray) -> np.ndarray:
        arrays, shape = iter(values), np.broadcast_shapes(*map(np.shape, values))
        tables = _tables(distribution.map(lambda _: next(arrays)), shape)
        return np.concatenate([(x * masses).sum(axis=0) for _, x, masses in tables]).reshape(shape)

    values = distribution.values()
    return Op("numerical_mean", mean)(*values) if any(isinstance(value, Expr) for value in values) else mean(*values)


def numerical_draws(distribution: Distribution, rng: np.random.Generator, shape: Shape) -> np.ndarray:
    draws = rng.random(shape).ravel()
    for cells, x, masses in _tables(distribution, shape):
        # A continuous point stands in the middle of its mass, and draws fall evenly between points.
        below = np.cumsum(masses, axis=0) - (0 if distribution.support.whole else masses / 2)
        after = np.minimum((below < draws[cells]).sum(axis=0), len(x) - 1)
        ends = np.array([np.maximum(after - 1, 0), after])
        (low, high), (left, right) = np.take_along_axis(below, ends, axis=0), np.take_along_axis(x, ends, axis=0)
        share = np.clip((draws[cells] - low) / np.maximum(high - low, 1e-300), 0, 1)
        draws[cells] = right if distribution.support.whole else left + share * (right - left)
    return draws.reshape(shape)
