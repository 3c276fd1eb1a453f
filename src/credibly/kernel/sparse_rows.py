"""Multiply only the rows of a matrix that aren't all zero, as few are in the curve for one level of a factor."""

import numpy as np

from credibly.kernel import expr as e
from credibly.kernel.expr import Expr, Value
from credibly.kernel.graph import Rewrite
from credibly.kernel.indicators import SAMPLED_ROWS
from credibly.kernel.linear import summands

SPARSE_UP_TO = 0.1  # the share of the rows in use
SPREADING = 2  # putting the results among all the rows costs about as much as this many columns


def _rows_in_use(node: Expr) -> np.ndarray | None:
    """The non-zero rows of a product's matrix, or None if multiplying only those would be no quicker."""
    if node.op is not e.MATVEC or (matrix := node.args[1].payload).shape[1] <= SPREADING:
        return None
    if matrix[:: len(matrix) // SAMPLED_ROWS + 1].any(axis=1).all():  # a quick look, which settles most
        return None
    rows = np.flatnonzero(matrix.any(axis=1))
    return rows if 0 < len(rows) <= SPARSE_UP_TO * len(matrix) else None


def quicker_than_factored(mean: Value) -> bool:
    """Whether a sum of products takes fewer steps this way than with a triangular factor in place of its rows."""
    columns = steps = rows = 0
    sparse = False
    for node in summands(mean):
        if node.op is e.MATVEC:
            (rows, width), used = node.args[1].payload.shape, _rows_in_use(node)
            steps += rows * width if used is None else len(used) * width + SPREADING * rows
            columns, sparse = columns + width, sparse or used is not None
    return sparse and steps < columns * min(rows, columns)


class OnRowsInUse(Rewrite):
    """Rewrite each matrix product so that it skips the rows that are all zero."""

    def rebuilt(self, node: Expr, args: tuple[Expr, ...]) -> Expr:
        if (rows := _rows_in_use(node)) is not None:
            return e.scatter(e.matvec(args[1].payload[rows], args[0]), rows, len(args[1].payload))
        return super().rebuilt(node, args)
