"""Directions among a design's columns that the data can't limit: collinearity and separation."""

from collections.abc import Callable

import numpy as np

from credibly.regression.terms.population import column_spreads

COLLINEAR = 1e-7  # the share of a column that must lie outside the span of the others, as in R's lm()


def null_direction(columns: np.ndarray) -> np.ndarray | None:
    """Weights, for columns scaled alike, of a combination that is zero. The quick test settles nearly every case."""
    gram = columns.T @ columns
    lengths = np.sqrt(np.diag(gram))
    if not lengths.all():
        return (lengths == 0) * 1.0
    if np.linalg.eigvalsh(gram / lengths / lengths[:, None])[0] > 1e-9:
        return None
    _, singular, axes = np.linalg.svd(np.asarray(np.linalg.qr(columns, mode="r")) / lengths)
    rank = int((singular > COLLINEAR).sum())
    return np.linalg.norm(axes[rank:], axis=0) if rank < len(gram) else None


def separating_columns(
    columns: np.ndarray, escapes: Callable[[slice], np.ndarray], limits: np.ndarray, intercept: bool
) -> np.ndarray | None:
    """The columns along which no row's likelihood ever falls.

    `escapes` gives 1 or -1 for rows whose likelihood rises for ever that way, 0 for others, and NaN for those to
    ignore. `limits` is 1 or -1 for a slope that is bounded below or above.
    """
    spreads, count = column_spreads(columns), columns.shape[1]

    def direction(rows: slice, signs: np.ndarray, chosen: np.ndarray) -> np.ndarray | None:
        scaled, signs = (columns[rows][:, chosen] / spreads[chosen])[~np.isnan(signs)], signs[~np.isnan(signs)]
        matrix = np.hstack([scaled, np.ones((len(scaled), int(intercept)))])
        bounds = (np.eye(len(chosen), matrix.shape[1]) * limits[chosen, None])[limits[chosen] != 0]
        return _recession(np.vstack([matrix * np.where(signs, signs, 1)[:, None], -matrix[signs == 0], bounds]))

    # Rows that overlap in a sample overlap in the whole.
    every, sample = np.arange(count), slice(None, None, max(len(columns) // (300 + 30 * count), 1))
    if sample.step > 2 and direction(sample, escapes(sample), every) is None:
        return None
    signs = escapes(slice(None))
    if (found := direction(slice(None), signs, every)) is None:
        return None
    involved = np.flatnonzero(np.abs(found[:count]) > 1e-4 * np.abs(found).max())
    alone = [at for at in involved[:20] if direction(slice(None), signs, np.array([at])) is not None]
    return np.array(alone) if alone else involved if len(involved) else every


def _recession(matrix: np.ndarray) -> np.ndarray | None:
    """A direction d with matrix @ d >= 0 in every row, or None if there is none.

    Newton's method for logistic regression decides it. If a step moves no row by as much as 1, it yields positive
    weights under which the rows sum to zero, and so rules a direction out. Otherwise the steps settle on one.
    """
    position = np.zeros(len(matrix))
    for _ in range(30):
        misses = 1 / (1 + np.exp(np.minimum(position, 300)))
        weighted = matrix * np.sqrt(misses * (1 - misses))[:, None]
        curvatures, axes = np.linalg.eigh(weighted.T @ weighted)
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
