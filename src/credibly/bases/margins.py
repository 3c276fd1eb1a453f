"""Choosing one spline from a smooth's arguments, and refusing those that the data can't support."""

import numpy as np

from credibly.bases.cubic import cubic_spline
from credibly.bases.inputs import distinct_points
from credibly.bases.penalties import Spline
from credibly.bases.thin_plate import DEFAULT_K, MOST_KNOTS, free_powers, spread_knots, thin_plate_spline
from credibly.errors import DataError, FormulaError, listing

BASES = ("tp", "cr", "cc")


def learn_spline(
    points: np.ndarray, shares: np.ndarray, bs: str, k: int | None, knots: np.ndarray | None, label: str
) -> Spline:
    """The spline of basis `bs` for these points, which may repeat, and each of which has a share of the rows."""
    inputs = points.shape[1]
    if bs not in BASES:
        raise FormulaError(f"The basis bs = {bs!r} in {label} isn't supported. The choices are {listing(BASES)}.")
    if inputs > (most := max(DEFAULT_K) if bs == "tp" else 1):
        raise FormulaError(f"{label} has {inputs} inputs, but bs = {bs!r} takes at most {most}. Use t2() for more.")
    k, least = DEFAULT_K[inputs] if k is None else k, 4 if bs == "cc" else len(free_powers(inputs)) + 1
    if not least <= k <= MOST_KNOTS:
        raise FormulaError(f"{label} needs k between {least} and {MOST_KNOTS}, not {k}.")
    distinct = distinct_points(points)[0]
    if len(distinct) < k:
        advice = f"Use k = {len(distinct)} or less." if len(distinct) >= least else "Use a factor or a plain slope."
        raise DataError(f"{label} has only {len(distinct)} distinct values, too few for k = {k}. {advice}")
    origin = shares @ points
    if bs != "tp":
        return cubic_spline(points, origin, _cubic_knots(distinct, origin, knots, k, bs, label), cyclic=bs == "cc")
    if knots is not None:
        distinct = distinct_points(knots)[0]
        if len(distinct) < k:
            raise FormulaError(f"{label} has {len(distinct)} distinct knots, but k = {k} needs at least as many.")
    return thin_plate_spline(points, shares, origin, spread_knots(distinct) - origin, k, label)


def _cubic_knots(
    distinct: np.ndarray, origin: np.ndarray, knots: np.ndarray | None, k: int, bs: str, label: str
) -> np.ndarray:
    """The knots that were given, or else quantiles of the distinct values, measured from `origin`."""
    if knots is not None:
        ends = np.unique(knots)
        if len(ends) == k:
            return np.asarray(ends - origin)
        if bs != "cc" or len(ends) != 2:
            alternative = ", or the two ends of its period" if bs == "cc" else ""
            raise FormulaError(f"{label} has {len(ends)} distinct knots, but needs k = {k} of them{alternative}.")
        if distinct[0, 0] < ends[0] or distinct[-1, 0] > ends[1]:
            raise DataError(
                f"{label} has values from {distinct[0, 0]:.10g} to {distinct[-1, 0]:.10g}, outside its period from "
                f"{ends[0]:.10g} to {ends[1]:.10g}. Widen the knots, or wrap the values with %%."
            )
        distinct = np.union1d(distinct, ends)
    return np.asarray(np.quantile(distinct.ravel() - origin, np.linspace(0, 1, k)))
