"""A kernel density estimate that respects bounds and heavy tails, for many curves at once.

Draws are binned and smoothed by FFT, with reflection at both ends of the grid. The bandwidth is the two-stage direct
plug-in of Sheather and Jones (1991).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from credibly.draws.inputs import finite_draws
from credibly.draws.sorting import blocks, sorted_quantiles
from credibly.errors import ArgumentError

Bounds = tuple[float | None, float | None]

_KERNEL_ROUGHNESS = 1 / (2 * math.sqrt(math.pi))
_NORMAL_IQR = 1.349
# An even grid is too coarse for draws that span more robust standard deviations than this: they get an asinh scale.
_HEAVY_SPAN = 64


class Estimate(NamedTuple):
    """Density estimates, as curves by points. `support` is about how many draws each value rests on."""

    grid: np.ndarray
    values: np.ndarray
    support: np.ndarray


def density(
    x: ArrayLike, *, weights: ArrayLike | None = None, bounds: Bounds | None = None, points: int = 512
) -> tuple[np.ndarray, np.ndarray]:
    """The density of draws, as a grid and the values on it. Curves by draws give two arrays of curves by points.

    `weights` broadcast against `x`, so one set of draws with several rows of weights gives several curves.

    Each of the two `bounds` is a limit that no mass crosses, `None` to end at the most extreme draw, or infinite to
    let the curve tail off. The grid increases, and is evenly spaced unless the tails are heavy: then it is finest
    where the draws are. Constant draws are a point mass: their grid is that one value, and their density infinite.
    """
    draws, shares = finite_draws(x), None
    if weights is not None:
        draws, shares = _with_shares(draws, finite_draws(weights, "The weights"))
    if draws.ndim > 2:
        raise ArgumentError(f"The draws must be one curve's, or curves by draws, not of shape {draws.shape}.")
    if not isinstance(points, int | np.integer) or points < 2:
        raise ArgumentError(f"`points` must be a whole number of at least 2, not {points!r}.")
    lower, upper = bounds or (None, None)
    if (lower is not None and not lower <= draws.min()) or (upper is not None and not upper >= draws.max()):
        raise ArgumentError(f"The draws run from {draws.min():g} to {draws.max():g}, outside the bounds {bounds}.")

    curves = np.atleast_2d(draws)
    ordered = np.sort(curves)
    if shares is not None:
        shares = np.take_along_axis(np.atleast_2d(shares), curves.argsort(), axis=1)
    grid, values = np.repeat(ordered[:, :1], points, axis=1), np.full((len(curves), points), np.inf)
    varying = np.flatnonzero(ordered[:, 0] < ordered[:, -1])
    stride = math.ceil(511 / (points - 1))  # few points are picked from a fine grid
    for block in blocks(len(varying), max(curves.shape[1], points)):
        rows = varying[block]
        fine = estimate(ordered[rows], None if shares is None else shares[rows], bounds, (points - 1) * stride + 1)
        grid[rows], values[rows] = fine.grid[:, ::stride], fine.values[:, ::stride]
    return (grid, values) if draws.ndim == 2 else (grid[0], values[0])


def estimate(
    ordered: np.ndarray, shares: np.ndarray | None = None, bounds: Bounds | None = None, points: int = 513
) -> Estimate:
    """The densities of rows of sorted draws, none of them constant, with weights that sum to 1 in each row."""
    draws = ordered.shape[1]
    size = draws if shares is None else 1 / (shares**2).sum(axis=1, keepdims=True)
    centre = ordered[:, draws // 2, None]
    scale = _robust_scale(ordered)
    heavy = (ordered[:, -1] - ordered[:, 0]) > _HEAVY_SPAN * scale[:, 0]

    def warp(x: np.ndarray) -> np.ndarray:
        warped = (x - centre) / (2 * scale)
        warped[heavy] = np.arcsinh(warped[heavy])
        return warped

    warped = warp(ordered)
    spread = _robust_scale(warped)
    low, high = _grid_ends(ordered, bounds, reach=3 * scale * size**-0.2)
    start, span = warp(low), warp(high) - warp(low)
    spectrum = _cosine_spectrum((warped - start) / span, shares, points)
    bandwidth = _plug_in_bandwidth(spectrum, spread / span, size)
    # Rounded draws would otherwise give a comb, with one tooth for each value.
    gaps = np.diff(warped)
    lattice = np.where(gaps > 0, gaps, np.inf).min(axis=1, keepdims=True) / span
    bandwidth = np.maximum(bandwidth, np.maximum(np.minimum(0.6 * lattice, 0.05), 1.5 / (points - 1)))
    smoothed = spectrum * np.exp(-0.5 * (np.pi * np.arange(points) * bandwidth) ** 2)
    on_unit_interval = np.maximum(np.fft.irfft(smoothed)[:, :points] * 2 * (points - 1), 0)

    grid = start + span * np.linspace(0, 1, points)
    values = on_unit_interval / (span * 2 * scale)
    values[heavy] /= np.cosh(grid[heavy])
    grid[heavy] = np.sinh(grid[heavy])
    grid = np.clip(centre + 2 * scale * grid, low, high)
    grid[:, :1], grid[:, -1:] = low, high
    return Estimate(grid, values, on_unit_interval * size * bandwidth / _KERNEL_ROUGHNESS)


def _with_shares(draws: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    totals = weights.sum(axis=-1, keepdims=True)
    if (weights < 0).any() or (totals == 0).any():
        raise ArgumentError("The weights can't be negative, or all zero. Log weights need `np.exp` first.")
    if weights.shape[-1] != draws.shape[-1] or len({len(np.atleast_2d(draws)), len(np.atleast_2d(weights))} - {1}) > 1:
        raise ArgumentError(f"Weights of shape {weights.shape} don't fit draws of shape {draws.shape}.")
    return np.broadcast_arrays(draws, weights / totals)


def _robust_scale(ordered: np.ndarray) -> np.ndarray:
    """The smaller of the standard deviation and its estimate from the quartiles, unless those are equal."""
    from_quartiles = np.diff(sorted_quantiles(ordered, (0.25, 0.75))) / _NORMAL_IQR
    span = ordered[:, -1:] - ordered[:, :1]
    deviation = span * (ordered / span).std(axis=1, keepdims=True)  # scaled so that the squares can't overflow
    return np.where(from_quartiles > 0, np.minimum(from_quartiles, deviation), deviation)


def _grid_ends(ordered: np.ndarray, bounds: Bounds | None, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the grid. A bound that lies far from the draws is ignored, since it would waste points."""
    lower, upper = bounds or (None, None)
    low, high = ordered[:, :1], ordered[:, -1:]
    return (
        low if lower is None else np.maximum(low - reach, lower),
        high if upper is None else np.minimum(high + reach, upper),
    )


def _cosine_spectrum(unit: np.ndarray, shares: np.ndarray | None, points: int) -> np.ndarray:
    """The mean of cos(k pi x) for each k, from draws in [0, 1] shared between their two nearest grid points."""
    curves, draws = unit.shape
    position = unit * (points - 1)
    left = np.minimum(position.astype(np.intp), points - 2)
    mass = 1 / draws if shares is None else shares
    to_right = (position - left) * mass
    cells = (left + points * np.arange(curves)[:, None]).ravel()
    binned = np.bincount(cells, (mass - to_right).ravel(), curves * points)
    binned += np.bincount(cells + 1, to_right.ravel(), curves * points)
    return np.fft.rfft(binned.reshape(curves, points), 2 * (points - 1)).real


def _plug_in_bandwidth(spectrum: np.ndarray, spread: np.ndarray, size: float | np.ndarray) -> np.ndarray:
    """The plug-in bandwidth. Each stage estimates a derivative's roughness, which sets the next one's bandwidth."""
    frequency = np.pi * np.arange(spectrum.shape[1])
    power = 2 * spectrum**2

    def roughness(order: int, pilot: np.ndarray) -> np.ndarray:
        terms = power * frequency**order * np.exp(-0.5 * (frequency * pilot) ** 2)
        return np.maximum(terms.sum(axis=1, keepdims=True), 1e-12)

    root_two_pi = math.sqrt(2 * math.pi)
    pilot = spread * (30 * 32 / (105 * math.sqrt(2) * size)) ** (1 / 9)
    pilot = (6 / (root_two_pi * roughness(6, pilot) * size)) ** (1 / 7)
    bandwidth = (_KERNEL_ROUGHNESS / (roughness(4, pilot) * size)) ** 0.2
    # Reflection makes flat draws look perfectly smooth, so stop at Terrell's (1990) largest sensible bandwidth.
    return np.minimum(bandwidth, 1.144 * np.maximum(spread, 1 / 8) * size**-0.2)
