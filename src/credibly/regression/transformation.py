"""Undo a one-to-one transformation of the response, such as log(y), so that its density can be given for y."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from credibly.errors import DataError
from credibly.formula import Call, Frame, Node
from credibly.formula.nodes import children, is_call
from credibly.model.observation import Untransformed
from credibly.regression.gaps import read_with_gaps

LOG_BASES = {"log": np.e, "log1p": np.e, "log2": 2.0, "log10": 10.0}
# The derivative of each function of one argument, from that argument x and the result y.
DERIVATIVES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray | float]] = {
    **dict.fromkeys(("(", "I", "+"), lambda x, y: 1.0),
    "-": lambda x, y: -1.0,
    "log": lambda x, y: 1 / x,
    "log2": lambda x, y: 1 / (x * np.log(2)),
    "log10": lambda x, y: 1 / (x * np.log(10)),
    "log1p": lambda x, y: 1 / (1 + x),
    "exp": lambda x, y: y,
    "expm1": lambda x, y: np.exp(x),
    "sqrt": lambda x, y: 0.5 / y,
    "qlogis": lambda x, y: 1 / (x * (1 - x)),
    "plogis": lambda x, y: y * (1 - y),
    "qnorm": lambda x, y: np.sqrt(2 * np.pi) * np.exp(0.5 * y**2),
    "pnorm": lambda x, y: np.exp(-0.5 * x**2) / np.sqrt(2 * np.pi),
}


def log_base(frame: Frame, node: Node) -> float | None:
    """The base, if the expression is a logarithm."""
    while is_call(node, "(", "I"):
        node = node.args[0]
    if is_call(node, "log") and len(children(node)) == 2:
        return float(frame.numbers(children(node)[1])[0])
    return LOG_BASES.get(node.function) if isinstance(node, Call) else None


def before_transformation(frame: Frame, node: Node) -> Untransformed:
    """The innermost expression of which this one is a known one-to-one function."""
    derivative = np.ones(len(frame))
    with np.errstate(all="ignore"), suppress(DataError):  # an inner value may be infinite, as in exp(-1 / y) at 0
        while isinstance(node, Call) and (step := _step(frame, node)):
            node, derivative = step[0], derivative * step[1]
    return Untransformed(read_with_gaps(frame, node), derivative)


def _step(frame: Frame, call: Call) -> tuple[Node, np.ndarray | float] | None:
    """The one argument that varies by row, and the call's derivative with respect to it."""
    known = call.function in (*DERIVATIVES, "scale", "*", "/", "^")
    varying = [node for node in call.args if known and frame.varies(node)]
    if len(varying) != 1 or any(frame.varies(node) for _, node in call.keywords):
        return None
    inner, y = varying[0], read_with_gaps(frame, call)
    x, first = read_with_gaps(frame, inner), inner is call.args[0]
    if call.function == "scale":
        return inner, np.nanstd(y) / np.nanstd(x)
    if call.function in DERIVATIVES and len(call.args) == 1 and not call.keywords:
        return inner, DERIVATIVES[call.function](x, y)
    others = [*(node for node in call.args if node is not inner), *(node for _, node in call.keywords)]
    constant = frame.numbers(others[0])
    match call.function, first:
        case ("+", _) | ("-", True):
            return inner, 1.0
        case "-", False:
            return inner, -1.0
        case "*", _:
            return inner, constant
        case "/", _:
            return inner, 1 / constant if first else -y / x
        case "^", True if not (x < 0).any():
            return inner, constant * x ** (constant - 1)
        case "^", False:
            return inner, y * np.log(constant)
        case "log", True:
            return inner, 1 / (x * np.log(constant))
    return None
