"""Cubic regression splines, natural and cyclic, whose weights are the values at the knots (Wood 2017, 5.3)."""

import numpy as np

from credibly.bases.curves import PiecewiseCubics
from credibly.bases.penalties import Spline


def cubic_spline(points: np.ndarray, origin: np.ndarray, knots: np.ndarray, cyclic: bool) -> Spline:
    """The spline on increasing `knots`, which are measured from `origin`."""
    from scipy.interpolate import CubicSpline

    count = len(knots)
    if cyclic:
        pieces = CubicSpline(knots, np.eye(count - 1)[np.arange(count) % (count - 1)], bc_type="periodic")
        curves = PiecewiseCubics(origin, knots, pieces.c, cyclic=True)
        free = np.full((count - 1, 1), (count - 1) ** -0.5)
    else:
        pieces = CubicSpline(knots, np.eye(count), bc_type="natural")
        curves = PiecewiseCubics.with_straight_ends(origin, knots, pieces.c)
        # Any two lines would span the space, but t2() scales them one by one, so its prior depends on the pair.
        # In mgcv's pair, one is zero at the first knot.
        free, triangle = np.linalg.qr(np.column_stack([knots - knots[0], np.ones(count)]))
        free *= np.sign(np.diag(triangle))
    # The second derivative is linear in an interval, so its squared integral needs only its middle value and rise.
    widths, cubic, quadratic = np.diff(knots)[:, None], pieces.c[0], pieces.c[1]
    root = np.vstack([np.sqrt(widths) * (2 * quadratic + 3 * widths * cubic), np.sqrt(3 * widths**3) * cubic])
    return Spline(curves, curves(points), root, free)
