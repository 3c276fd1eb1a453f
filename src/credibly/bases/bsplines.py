"""B-splines and natural cubic splines on given breaks: the two boundary knots, with the inner knots between them."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.interpolate import BSpline


def b_splines(breaks: np.ndarray, degree: int) -> "BSpline":
    """A SciPy spline whose values are all the B-splines. Beyond the boundary their end polynomials carry on."""
    from scipy.interpolate import BSpline

    return BSpline(np.pad(breaks, degree, mode="edge"), np.eye(len(breaks) + degree - 1), degree)


def natural_splines(x: np.ndarray, breaks: np.ndarray, intercept: bool) -> np.ndarray:
    """R's mixtures of cubic B-splines that have no curvature at the boundary, and are straight beyond it."""
    splines, ends, first = b_splines(breaks, 3), breaks[[0, -1]], 0 if intercept else 1
    inside = np.clip(x, *ends)
    values, beyond = splines(inside), np.flatnonzero(x != inside)
    values[beyond] += (x - inside)[beyond, None] * splines(inside[beyond], nu=1)
    straight = np.linalg.qr(splines(ends, nu=2)[:, first:].T, mode="complete")[0][:, 2:]
    return np.asarray(values[:, first:] @ straight)
