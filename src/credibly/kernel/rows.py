"""The part of a graph that runs row by row: which data it reads, and the same graph on a choice of rows."""

from collections.abc import Iterable

import numpy as np

from credibly.kernel import expr as e
from credibly.kernel.expr import Expr, Value

_LOOKUPS = (e.GATHER, e.MATVEC)  # a row's value comes from that row of their last argument
# A row's value can't be told from that row's data.
_BY_POSITION = (e.INPUT, e.SCATTER, e.POSITION, e.RECURRENCE, e.STACK, e.STAGE)


def _row_wise(values: Iterable[Value]) -> list[Expr]:
    """The vector nodes of these values, each after its arguments, down to where the rows end."""
    order: dict[Expr, None] = {}
    stack = [(value, False) for value in values if isinstance(value, Expr)]
    while stack:
        node, ready = stack.pop()
        if node.size is None or node in order:
            continue
        if ready or node.op in _LOOKUPS or node.op in _BY_POSITION:
            order[node] = None
        else:
            stack += [(node, True), *((arg, False) for arg in node.args)]
    return list(order)


def row_data(values: Iterable[Value]) -> list[np.ndarray] | None:
    """The arrays in which two rows must agree to have equal values, or None if no two rows can."""
    values = list(values)
    arrays = [value for value in values if isinstance(value, np.ndarray) and value.ndim]
    for node in _row_wise(values):
        if node.op in _BY_POSITION:
            return None
        if node.op is e.DATA or node.op in _LOOKUPS:
            arrays.append(node.args[-1].payload if node.args else node.payload)
    return list({id(array): array for array in arrays}.values())


class RowChoice:
    """Restrict values to the given `rows`. Values that shared nodes or data before still share them."""

    def __init__(self, rows: np.ndarray | slice) -> None:
        self.rows = rows
        self.image: dict[Expr, Expr] = {}
        self.arrays: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # the original is held, so its id isn't reused

    def __call__(self, value: Value) -> Value:
        if not isinstance(value, Expr):
            return self._array(value) if isinstance(value, np.ndarray) and value.ndim else value
        for node in _row_wise([value]):
            if node not in self.image:
                self.image[node] = self._node(node)
        return self.image.get(value, value)

    def _array(self, array: np.ndarray) -> np.ndarray:
        if id(array) not in self.arrays:
            self.arrays[id(array)] = array, array[self.rows]
        return self.arrays[id(array)][1]

    def _node(self, node: Expr) -> Expr:
        assert node.size is not None
        size = len(range(node.size)[self.rows] if isinstance(self.rows, slice) else self.rows)
        if node.op in _BY_POSITION:
            return node[self.rows]
        if node.op is e.DATA:
            return e.as_expr(self._array(node.payload))
        if node.op in _LOOKUPS:
            source, lookup = node.args
            chosen = Expr(lookup.op, size=lookup.size and size, payload=self._array(lookup.payload))
            return Expr(node.op, (source, chosen), size)
        return Expr(node.op, tuple(self.image.get(arg, arg) for arg in node.args), size)
