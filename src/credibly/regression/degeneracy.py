"""Directions among a design's columns that the data can't limit: collinearity and separation."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from credibly.kernel.indicators import usual_values
from credibly.regression.scale import column_spreads

if TYPE_CHECKING:
    from scipy import sparse

COLLINEAR = 1e-7  # the share of a column that must lie outside the span of the others, as in R's lm()
Matrix: TypeAlias = "np.ndarray | sparse.csr_array"  # sparse for a wide design of indicators
# For some of the rows, a matrix that a direction must have no negative product with if no likelihood is to fall.
# It has a column for each slope, and then one for each intercept or threshold that is free to move.
Constraints = Callable[[slice], Matrix]
LEAST_SPARSE_CELLS = 10**6


def null_direction(columns: np.ndarray) -> np.ndarray | None:
    """Weights, for columns scaled alike, of a combination that is zero. The quick test settles nearly every case."""
    gram = columns.T @ columns
    lengths = np.sqrt(np.diag(gram))
    if not lengths.all():
        return (lengths == 0) * 1.0
    with suppress(np.linalg.LinAlgError):
        np.linalg.cholesky(gram / lengths / lengths[:, None] - 1e-9 * np.eye(len(gram)))
        return None
    _, singular, axes = np.linalg.svd(np.asarray(np.linalg.qr(columns, mode="r")) / lengths)
    rank = int((singular > COLLINEAR).sum())
    return np.linalg.norm(axes[rank:], axis=0) if rank < len(gram) else None


def _thinned(columns: np.ndarray, *, may_shift: bool) -> Matrix:
    """Sparse if that pays. Beside a free intercept, moving a column changes nothing, so its usual value can be zero."""
    usual, shares = usual_values(columns)
    if columns.size < LEAST_SPARSE_CELLS or (shares * (may_shift | (usual == 0))).mean() < 0.9:
        return columns
    from scipy import sparse

    pieces = (columns[:, at : at + 64] - usual[at : at + 64] * may_shift for at in range(0, len(usual), 64))
    return _joined([sparse.csr_array(piece) for piece in pieces], axis=1)


def _joined(parts: list[Matrix], axis: int) -> Matrix:
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts, axis=axis)
    from scipy import sparse

    return (sparse.hstack if axis else sparse.vstack)([sparse.csr_array(part) for part in parts], format="csr")


def by_directions(columns: np.ndarray, directions: Callable[[slice], np.ndarray], *, intercept: bool) -> Constraints:
    """`directions` gives 1 or -1 for a row whose likelihood rises for ever that way, NaN to ignore one, and else 0."""
    thin = _thinned(columns, may_shift=intercept)

    def constraints(rows: slice) -> Matrix:
        signs = directions(rows)
        kept, signs = thin[rows][~np.isnan(signs)], signs[~np.isnan(signs)]
        matrix = _joined([kept, np.ones((len(signs), int(intercept)))], axis=1)
        return _joined([matrix * np.where(signs, signs, 1)[:, None], -matrix[signs == 0]], axis=0)

    return constraints


def by_ranks(columns: np.ndarray, categories: np.ndarray) -> Constraints:
    """Each row's predictor must stay between the thresholds on either side of its category, which may move too."""
    thin = _thinned(columns, may_shift=True)

    def constraints(rows: slice) -> Matrix:
        ranks = np.unique(categories[rows], return_inverse=True)[1]
        kept, count = thin[rows], ranks.max()
        over, under = (_joined([kept, -np.eye(count + 1, count, -shift)[ranks]], axis=1) for shift in (1, 0))
        return _joined([over[ranks > 0], -under[ranks < count]], axis=0)

    return constraints


def separating_columns(columns: np.ndarray, constraints: Constraints, limits: np.ndarray) -> np.ndarray | None:
    """The columns along which no row's likelihood ever falls. `limits` is 1 or -1 for one bounded below or above."""
    spreads, count = column_spreads(columns), columns.shape[1]

    def direction(matrix: Matrix, chosen: np.ndarray) -> np.ndarray | None:
        matrix = _joined([matrix[:, chosen] * (1 / spreads[chosen]), matrix[:, count:]], axis=1)
        bounds = (np.eye(len(chosen), matrix.shape[1]) * limits[chosen, None])[limits[chosen] != 0]
        return _recession(_joined([matrix, bounds], axis=0))

    # Selection that overlap in a sample overlap in the whole.
    every, sample = np.arange(count), slice(None, None, max(len(columns) // (300 + 30 * count), 1))
    if sample.step > 2 and direction(constraints(sample), every) is None:
        return None
    matrix = constraints(slice(None))
    if (found := direction(matrix, every)) is None:
        return None
    involved = np.flatnonzero(np.abs(found[:count]) > 1e-4 * np.abs(found).max())
    alone = [at for at in involved[:20] if direction(matrix, np.array([at])) is not None]
    return np.array(alone) if alone else involved if len(involved) else every


def _recession(matrix: Matrix) -> np.ndarray | None:
    """A direction d with matrix @ d >= 0 in every row, or None if there is none.

    Newton's method for logistic regression decides it. If a step moves no row by as much as 1, it yields positive
    weights under which the rows sum to zero, and so rules a direction out. Otherwise the steps settle on one.
    """
    position = np.zeros(matrix.shape[0])
    for _ in range(30):
        misses = 1 / (1 + np.exp(np.minimum(position, 300)))
        weighted = matrix * np.sqrt(misses * (1 - misses))[:, None]
        gram = weighted.T @ weighted
        curvatures, axes = np.linalg.eigh(gram if isinstance(gram, np.ndarray) else gram.toarray())
        if curvatures[0] <= 1e-14 * curvatures[-1]:
            return axes[:, 0]
        step = axes @ (misses @ matrix @ axes / curvatures)
        moves = matrix @ step
        if (moves * (1 - misses)).max() < 0.9:
            return None
        if moves.min() > -1e-8 * moves.max():
            return step
        position += moves / max(1, -moves.min() / (1 + np.abs(position).max()) / 4)
    return step
