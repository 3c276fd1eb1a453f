"""Thin-plate regression splines (Wood 2003): the full spline, cut down to its leading eigenvectors."""

from dataclasses import replace
from itertools import product

import numpy as np

from credibly.bases.curves import Curves, PiecewiseCubics, RadialSums, monomials, thin_plate_kernel
from credibly.bases.penalties import Spline, mean_squares
from credibly.errors import DataError

MOST_KNOTS = 2000
DEFAULT_K = {1: 10, 2: 30, 3: 110}
_LEAST_EIGENVALUE = 1e-15  # Relative to the largest. Below this an eigenvector is rounding error.


def free_powers(inputs: int) -> np.ndarray:
    """The powers of the monomials that have no penalty, in mgcv's order. With three inputs they reach degree 2."""
    order = 2 if inputs < 3 else 3
    return np.array([powers[::-1] for powers in product(range(order), repeat=inputs) if sum(powers) < order])


def spread_knots(points: np.ndarray) -> np.ndarray:
    """The knots: all the distinct, sorted points, or a subset if there are too many."""
    if len(points) <= MOST_KNOTS:
        return points
    if points.shape[1] == 1:
        return np.asarray(points[np.linspace(0, len(points) - 1, MOST_KNOTS).round().astype(np.intp)])
    # Even steps through a sorted grid would fall on a few lines.
    return np.asarray(points[np.sort(np.random.default_rng(1).choice(len(points), MOST_KNOTS, replace=False))])


def thin_plate_spline(
    points: np.ndarray, shares: np.ndarray, origin: np.ndarray, knots: np.ndarray, k: int, label: str
) -> Spline:
    """The spline of `k` functions on distinct, sorted `knots`, which are measured from `origin`."""
    from scipy.linalg import block_diag, rq

    powers = free_powers(knots.shape[1])
    wiggly, polynomials = k - len(powers), monomials(knots, powers)
    polynomials /= np.maximum(np.abs(polynomials).max(axis=0), np.finfo(float).tiny)
    if np.linalg.matrix_rank(polynomials, rtol=1e-9) < len(powers):
        raise DataError(
            f"The inputs of {label} don't vary separately: one has too few values, or follows from the others. "
            "Leave that one out."
        )
    eigenvalues, eigenvectors = _leading_eigenpairs(thin_plate_kernel(knots, knots), k)
    # The penalty's scale depends on which basis of this null space is taken. These reflections give mgcv's.
    allowed = rq((polynomials.T @ eigenvectors)[::-1])[1][:wiggly].T
    sizes, directions = np.linalg.eigh(allowed.T * eigenvalues @ allowed)
    if sizes[0] < _LEAST_EIGENVALUE:
        raise DataError(
            f"The values in {label} are spread too unevenly for a thin-plate spline with k = {k}. "
            "Transform them, for example with log(), or lower k."
        )
    weights = block_diag(eigenvectors @ allowed, np.eye(len(powers)))
    sums = RadialSums(origin, shares @ (points - origin), knots, powers, weights)
    curves: Curves = _as_cubics(sums) if knots.shape[1] == 1 else sums
    values = curves(points)
    scales = np.sqrt(mean_squares(values, shares))
    values /= scales
    if isinstance(curves, RadialSums):
        curves = replace(curves, weights=weights / scales)
    else:
        curves = replace(curves, coefficients=curves.coefficients / scales)
    root = np.pad((directions * np.sqrt(sizes)).T, ((0, 0), (0, len(powers)))) / scales
    return Spline(curves, values, root, np.eye(k)[:, wiggly:])


def _leading_eigenpairs(kernel: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The `k` eigenvalues of largest size, in falling order and relative to the largest, and their vectors."""
    kernel /= np.abs(kernel).max()
    if len(kernel) > 8 * k:
        from scipy.sparse.linalg import eigsh

        values, vectors = eigsh(kernel, k, v0=np.random.default_rng(1).normal(size=len(kernel)))
    else:
        values, vectors = np.linalg.eigh(kernel)
    kept = np.argsort(-np.abs(values))[:k]
    kept = kept[np.argsort(-values[kept])]
    # Signs are fixed, so that the basis doesn't depend on the linear algebra library.
    return values[kept] / np.abs(values).max(), vectors[:, kept] * np.copysign(1, vectors[0, kept])


def _as_cubics(sums: RadialSums) -> PiecewiseCubics:
    """Sums of |x - knot|^3 as the piecewise cubics that they are, so that a row's cost doesn't grow with the knots."""
    knots, radial, (constant, linear) = sums.knots[:, 0], sums.weights[:-2], sums.weights[-2:]
    x = knots[:-1, None]
    # Each interval's moments of the weights: those of the knots on its left, less those on its right.
    running = np.cumsum(knots[:, None] ** np.arange(4)[:, None, None] * radial, axis=1)
    m0, m1, m2, m3 = 2 * running[:, :-1] - running[:, -1:]
    coefficients = [
        m0,
        3 * (x * m0 - m1),
        3 * (x * (x * m0 - 2 * m1) + m2) + linear,
        x * (x * (x * m0 - 3 * m1) + 3 * m2) - m3 + constant + linear * (x - sums.centre),
    ]
    return PiecewiseCubics.with_straight_ends(sums.origin, knots, np.array(coefficients))
