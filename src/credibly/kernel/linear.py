"""Find the linear structure in a vector expression, so that products with data can be taken once, ahead of time."""

from itertools import filterfalse, islice
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from credibly.kernel import expr as e
from credibly.kernel.expr import Expr, Value
from credibly.kernel.small_matrices import is_zero

if TYPE_CHECKING:
    from scipy.sparse import sparray

Matrix: TypeAlias = "np.ndarray | sparray"
DENSE_FROM = 0.1  # a matrix this full is quicker to multiply whole than entry by entry
# Each of a model's terms is projected on all before it, so taking them apart makes the code grow as their square.
MOST_APART = 48


def summands(value: Value) -> list[Expr]:
    found, stack = [], [e.as_expr(value)]
    while stack:
        node = stack.pop()
        if node.op is e.add and node.size:
            stack += node.args
        elif node.op is e.subtract and node.size and (node.args[1].size is None or node.args[1].op is e.DATA):
            first, second = node.args
            stack += [first, e.as_expr(-second.payload) if second.op is e.DATA else -second]
        else:
            found.append(node)
    return found[::-1]


def _split_data(node: Expr) -> tuple[np.ndarray | None, Expr]:
    """A vector of data that multiplies the rest, if there is one, and the rest."""
    if node.op is e.multiply:
        for data, rest in (node.args, node.args[::-1]):
            if data.op is e.DATA and data.size:
                return data.payload, rest
    return None, node


def as_product(node: Expr, size: int) -> tuple[np.ndarray, Expr | None] | None:
    """The node as columns of data and their coefficients, which are None for an offset. None if it is neither."""
    if node.op is e.DATA and node.size:
        return node.payload[:, None], None
    if node.op is e.MATVEC:
        return node.args[1].payload, node.args[0]
    data, rest = _split_data(node)
    if rest.size is not None:
        return None
    return np.broadcast_to(1.0, (size, 1)) if data is None else data[:, None], rest


def as_lookup(node: Expr) -> tuple[np.ndarray, Expr] | None:
    """The node as data times elements gathered from a vector."""
    data, rest = _split_data(node)
    return (np.ones(rest.size or 1) if data is None else data, rest) if rest.op is e.GATHER else None


def product(columns: np.ndarray, coefficients: Expr | None) -> Value:
    """The inverse of `as_product`."""
    if coefficients is None:
        return columns[:, 0]
    return columns[:, 0] * coefficients if coefficients.size is None else e.matvec(columns, coefficients)


def _sparse_product(matrix: Matrix, vector: Expr) -> Value:
    if isinstance(matrix, np.ndarray):
        return e.matvec(matrix, vector)
    if matrix.nnz > DENSE_FROM * matrix.shape[0] * matrix.shape[1]:
        return e.matvec(matrix.toarray(), vector)
    if not matrix.nnz:
        return 0
    entries = matrix.tocoo()
    order = interleaved(entries.nnz)
    return e.scatter(entries.data[order] * vector[entries.col[order]], entries.row[order], matrix.shape[0])


def interleaved(count: int) -> np.ndarray:
    """An order that separates neighbours. Additions to one element wait for each other, so sorted rows are slow."""
    return np.argsort(np.arange(count) % -(-count // 8), kind="stable")


def _projected(matrix: Matrix, node: Expr) -> Value:
    from scipy import sparse

    size = matrix.shape[1]
    if e.is_literal(node, 0):
        return 0
    if linear := as_product(node, size):
        # Terms that share no rows, such as the curves of two levels of a factor, need no code at all.
        return product(columns, linear[1]) if (columns := matrix @ linear[0]).any() else 0
    if lookup := as_lookup(node):
        source, index = lookup[1].args
        entries = sparse.csr_array((lookup[0], index.payload, np.arange(size + 1)), shape=(size, source.size))
        return _sparse_product(matrix @ entries, source)
    return _sparse_product(matrix, node)


def project(matrix: Matrix, value: Value) -> Value:
    """A sparse or dense matrix times a vector expression, with no pass over its elements wherever it is linear."""
    nodes = summands(value)
    lookups = sum(
        node.size is not None and _split_data(node)[1].op is e.GATHER for node in nodes
    )  # these seldom vanish
    every = (_projected(matrix, node) for node in nodes)
    parts = [] if lookups > MOST_APART else list(islice(filterfalse(is_zero, every), MOST_APART + 1))
    if max(lookups, len(parts)) > MOST_APART and isinstance(value, Expr) and value.size:
        return _sparse_product(matrix, value)
    return sum([*parts, *every])
