"""Orthonormal polynomials, for poly() and for the contrasts of ordered factors."""

import numpy as np


def learn_polynomials(points: np.ndarray, degree: int) -> tuple[np.ndarray, np.ndarray]:
    """The polynomials of degree 1 and up that are orthonormal over these points, and their recurrence.

    Row k of the recurrence says how much of each earlier polynomial to take from `x * p[k - 1]`, and ends with what
    to divide by. Every earlier one is removed, twice, since three terms alone lose orthogonality at high degrees.
    """
    recurrence, basis = np.zeros((degree + 1, degree + 1)), np.empty((degree + 1, len(points)))
    recurrence[0, 0] = np.sqrt(len(points))
    basis[0] = 1 / recurrence[0, 0]
    for k in range(1, degree + 1):
        raised = points * basis[k - 1]
        for _ in range(2):
            overlap = basis[:k] @ raised
            raised -= overlap @ basis[:k]
            recurrence[k, :k] += overlap
        recurrence[k, k] = np.linalg.norm(raised)
        basis[k] = raised / recurrence[k, k]
    return basis[1:].T, recurrence


def evaluate_polynomials(points: np.ndarray, recurrence: np.ndarray) -> np.ndarray:
    """The learned polynomials at any points, one column each."""
    basis = np.empty((len(recurrence), len(points)))
    basis[0] = 1 / recurrence[0, 0]
    for k in range(1, len(recurrence)):
        # No matrix product, whose rounding could depend on which other rows are present.
        earlier = sum(weight * polynomial for weight, polynomial in zip(recurrence[k, :k], basis, strict=False))
        basis[k] = (points * basis[k - 1] - earlier) / recurrence[k, k]
    return basis[1:].T
