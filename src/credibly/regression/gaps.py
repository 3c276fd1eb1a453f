"""Read a column whose missing values are part of the model, and so drop no row."""

import numpy as np

from credibly.formula import Call, Constant, Frame, Node


def with_gaps(node: Node) -> tuple[Node, Node]:
    """Expressions for whether a value is missing, and for the value with 0 in its place. Neither drops a row."""
    absent = Call("is.na", (node,))
    return absent, Call("ifelse", (absent, Constant(0.0), node))


def read_with_gaps(frame: Frame, node: Node) -> np.ndarray:
    absent, filled = map(frame.numbers, with_gaps(node))
    return np.where(absent, np.nan, filled)
