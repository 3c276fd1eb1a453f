"""Turn the part of a matrix product that codes a factor back into a lookup, so that many levels cost no more."""

from collections.abc import Iterator

import numpy as np

from credibly.kernel import expr as e
from credibly.kernel.expr import Expr, Value
from credibly.kernel.graph import Rewrite

LEAST_RUN = 24  # a lookup costs about as much as this many columns
SAMPLED_ROWS = 101


def _runs(matrix: np.ndarray, usual: np.ndarray) -> Iterator[tuple[range, np.ndarray]]:
    """Runs of columns in which each row departs from the usual values at most once, and in which column, or -1."""
    first, owner = 0, np.full(len(matrix), -1)
    for at in range(matrix.shape[1] + 1):
        rows = np.flatnonzero(matrix[:, at] != usual[at]) if at < matrix.shape[1] else None
        if rows is None or (owner[rows] >= 0).any():
            if at - first >= LEAST_RUN:
                yield range(first, at), owner
            first, owner = at, np.full(len(matrix), -1)
        if rows is not None:
            owner[rows] = at


def usual_values(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From a sample of rows: each column's commonest value, if it has one in over half of them, and that share."""
    sample = matrix[:: len(matrix) // SAMPLED_ROWS + 1]
    usual = np.sort(sample, axis=0)[len(sample) // 2]
    return usual, (sample == usual).mean(axis=0)


def _product(matrix: np.ndarray, vector: Expr) -> Expr | None:
    usual, shares = usual_values(matrix)
    if np.count_nonzero(shares > 0.5) < LEAST_RUN:
        return None
    total: Value = 0
    dense = np.ones(matrix.shape[1], dtype=bool)
    for run, owner in _runs(matrix, usual):
        columns = np.where(owner < 0, run[0], owner)
        total += (matrix[np.arange(len(matrix)), columns] - usual[columns]) * vector[columns]
        dense[run] = False
    if dense.all():
        return None
    rest = e.matvec(matrix[:, dense], vector[np.flatnonzero(dense)]) if dense.any() else 0
    return e.multiply(usual * ~dense, vector).sum() + rest + total


class WithLookups(Rewrite):
    """Rewrite each matrix product so that its runs of indicator columns become lookups."""

    def rebuilt(self, node: Expr, args: tuple[Expr, ...]) -> Expr:
        wide = node.op is e.MATVEC and (args[0].size or 0) >= LEAST_RUN
        if wide and (simpler := _product(args[1].payload, args[0])) is not None:
            return simpler
        return super().rebuilt(node, args)
