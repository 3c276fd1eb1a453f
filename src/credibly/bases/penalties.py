"""Turning a basis and its wiggliness penalty into free columns and columns whose weights are independent."""

from dataclasses import dataclass

import numpy as np

from credibly.bases.curves import Curves


@dataclass(frozen=True, eq=False)
class Spline:
    """Basis functions, and their `values` at the distinct points of the data.

    The penalty on weights w is |root @ w|^2. `free` has orthonormal columns: the weights that have no penalty.
    """

    curves: Curves
    values: np.ndarray
    root: np.ndarray
    free: np.ndarray


def mean_squares(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each column's mean square, where `shares` are the distinct points' shares of the rows."""
    return np.asarray(np.einsum("i,ij,ij->j", shares, values, values))


def perpendicular(vector: np.ndarray) -> np.ndarray:
    """Orthonormal columns at right angles to a vector, by the reflection that takes it to the first axis."""
    return np.linalg.qr(vector[:, None], mode="complete")[0][:, 1:]


def independent_weights(root: np.ndarray, rank: int) -> np.ndarray:
    """The directions, wiggliest first, in which a penalty is a plain sum of squares."""
    # Decomposing the root, not the penalty, keeps twice the digits when the knots are uneven.
    _, sizes, directions = np.linalg.svd(root, full_matrices=False)
    return np.asarray(directions[:rank].T / sizes[:rank])


def largest_row_sum(values: np.ndarray) -> float:
    """The infinity norm, by which mgcv makes a penalty as large as its model matrix."""
    return float(np.linalg.norm(values, np.inf))
