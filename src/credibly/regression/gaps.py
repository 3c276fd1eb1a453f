"""Read a column whose missing values are part of the model, and so drop no row."""

from collections.abc import Sequence

import numpy as np

from credibly.formula import Call, Constant, Frame, Name, Node


def with_gaps(node: Node) -> tuple[Node, Node]:
    """Expressions for whether a value is missing, and for the value with 0 in its place. Neither drops a row."""
    absent = Call("is.na", (node,))
    return absent, Call("ifelse", (absent, Constant(0.0), node))


def read_with_gaps(frame: Frame, node: Node) -> np.ndarray:
    absent, filled = map(frame.numbers, with_gaps(node))
    return np.where(absent, np.nan, filled)


def with_ends(node: Node, gaps: bool) -> Sequence[Node]:
    """Expressions for an interval's end. A column is only tested with is.na(), and so may hold Inf.

    Without `gaps`, a missing end drops its row.
    """
    if not isinstance(node, Name):
        return with_gaps(node) if gaps else [node]
    absent = Call("is.na", (node,))
    return [absent if gaps else Call("ifelse", (absent, Constant(np.nan), Constant(0.0)))]


def read_ends(frame: Frame, node: Node, gaps: bool) -> np.ndarray:
    return read_with_gaps(frame, node) if gaps and not isinstance(node, Name) else _numbers(frame, node)


def _numbers(frame: Frame, node: Node) -> np.ndarray:
    column = frame.table[node.name] if isinstance(node, Name) and node.name in frame.table else None
    return column if isinstance(column, np.ndarray) else frame.numbers(node)
