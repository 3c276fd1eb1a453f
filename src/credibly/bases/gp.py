"""The Hilbert-space approximation of a Gaussian process, set up as in brms.

See Solin and Särkkä (2020), and Riutort-Mayol, Bürkner, Andersen, Solin and Vehtari (2023). Length scales, frequencies
and the boundary all refer to the inputs divided by `x_scale`.
"""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from credibly.bases.distances import greatest_distance, least_distance
from credibly.bases.inputs import as_points, distinct_points, in_blocks, row_products
from credibly.errors import ArgumentError, DataError, FormulaError, listing
from credibly.records import Stored

MOST_FUNCTIONS = 10_000
_TAIL = 0.01
# Riutort-Mayol et al.: the boundary is at least this many length scales, and k this many for each that it holds.
_RULES = {"exp_quad": (3.2, 1.75), "matern52": (4.1, 2.65), "matern32": (4.5, 3.42)}
_LEAST_MARGIN = 1.2


@dataclass(frozen=True, eq=False)
class GpBasis:
    """A basis of `k` sine waves for each input and their products, which vanish `c * extent` from the `centre`.

    `centre` is in the data's units. `reach` is the farthest that the data lies from it along any input. `spacings` has
    the least and greatest distance between points: over all inputs, and then along each.
    `dataclasses.replace` gives the basis with another `k` or `c`.
    """

    label: Annotated[str, Stored("label")]
    k: Annotated[int, Stored("k")]
    c: Annotated[float, Stored("c")]
    centre: Annotated[np.ndarray, Stored("centre")]
    x_scale: Annotated[float, Stored("x_scale")]
    extent: Annotated[float, Stored("extent")]
    reach: Annotated[float, Stored("reach")]
    spacings: Annotated[np.ndarray, Stored("spacings")]

    def __post_init__(self) -> None:
        if self.k < 1 or self.k ** len(self.centre) > MOST_FUNCTIONS:
            most = int(MOST_FUNCTIONS ** (1 / len(self.centre)) + 1e-9)
            raise FormulaError(f"{self.label} needs k between 1 and {most:,}, not {self.k}.")
        if not self.reach < self.boundary < math.inf:
            raise DataError(
                f"{self.label} needs a finite c above {self.reach / self.extent:.3g} for its boundary to enclose the "
                f"data, not {self.c:g}."
            )

    @property
    def boundary(self) -> float:
        """The distance from the centre at which the basis functions vanish, which is brms's L."""
        return self.c * self.extent

    @property
    def frequencies(self) -> np.ndarray:
        """Each basis function's frequency along each input, the first input changing fastest: brms's slambda."""
        inputs = len(self.centre)
        return np.asarray(self._steps()[np.indices([self.k] * inputs).reshape(inputs, -1)[::-1].T])

    def matrix(self, x: np.ndarray) -> np.ndarray:
        """The basis functions at these points, as rows by functions, which is brms's Xgp."""
        points = as_points(x, self.label, inputs=len(self.centre))
        half_width = self.boundary * self.x_scale
        if (outside := np.abs(points - self.centre) > half_width).any():
            row, column = np.argwhere(outside)[0]
            which = f" for input {column + 1}" if len(self.centre) > 1 else ""
            raise DataError(
                f"{self.label} was given {points[row, column]:.10g}{which}, but is only defined from "
                f"{self.centre[column] - half_width:.10g} to {self.centre[column] + half_width:.10g}. "
                "Fit it again with a larger c, and raise k in proportion."
            )

        def evaluate(block: np.ndarray) -> np.ndarray:
            shifted = (block - self.centre) / self.x_scale + self.boundary
            return row_products([np.sin(np.outer(u, self._steps())) / self.boundary**0.5 for u in shifted.T[::-1]])

        distinct, positions = distinct_points(points)
        width = self.k ** len(self.centre)
        return np.asarray(in_blocks(evaluate, distinct, width, cost=width)[positions])

    def lengthscale_prior(self, along: int | None = None) -> tuple[float, float]:
        """The shape and scale of the inv_gamma with 1% of its mass beyond each of the least and greatest distances.

        `along` picks one input, for a process with a length scale for each.
        """
        from scipy.optimize import brentq
        from scipy.special import gammaincinv

        least, greatest = self.spacings[0 if along is None else along + 1]
        # With only two values the distances are equal, and no inv_gamma would do.
        ratio = np.clip(least / greatest, 0.01, 0.5)
        shape = brentq(lambda a: gammaincinv(a, _TAIL) / gammaincinv(a, 1 - _TAIL) - ratio, 1, 100)
        return float(shape), float(greatest * gammaincinv(shape, _TAIL))

    def _steps(self) -> np.ndarray:
        return np.arange(1, self.k + 1) * np.pi / (2 * self.boundary)


def learn_gp(x: np.ndarray, *, k: int, c: float = 1.25, label: str, scale: bool = True, gr: bool = True) -> GpBasis:
    """The basis for the columns of x. As in brms, `gr` centres it on the distinct points and not on all rows."""
    points = as_points(x, label)
    distinct = distinct_points(points)[0]
    alone = [np.unique(column)[:, None] for column in distinct.T]
    if min(map(len, alone)) < 2:
        raise DataError(f"An input of {label} has the same value in every row, so it has no curve to fit.")
    spacings = np.array([[least_distance(values), greatest_distance(values)] for values in [distinct, *alone]])
    x_scale, centre = float(spacings[0, 1]) if scale else 1.0, (distinct if gr else points).mean(axis=0)
    scaled = (distinct - centre) / x_scale
    extent, reach = max(1.0, float(np.ptp(scaled))), float(np.abs(scaled).max())
    return GpBasis(label, int(k), float(c), centre, x_scale, extent, reach, spacings / x_scale)


def enough_basis(lengthscale: float | np.ndarray, basis: GpBasis, cov: str = "exp_quad") -> tuple[int, float]:
    """The least k and c that represent every one of these length scales, with c no less than the basis has.

    The basis is enough if its own k and c are no smaller. As in brms, c multiplies the whole range.
    """
    if cov not in _RULES:
        raise FormulaError(f"There is no rule for k with cov = {cov!r} in {basis.label}, only with {listing(_RULES)}.")
    lengths = np.asarray(lengthscale, dtype=np.float64)
    if not (np.isfinite(lengths) & (lengths > 0)).all():
        raise ArgumentError(f"A length scale of {basis.label} must be finite and above 0.")
    room, resolution = _RULES[cov]
    c = max(basis.c, max(_LEAST_MARGIN * basis.reach, room * float(lengths.max())) / basis.extent)
    return math.ceil(resolution * c * basis.extent / lengths.min()), c
