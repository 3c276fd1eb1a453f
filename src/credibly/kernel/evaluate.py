"""Evaluate a graph for many values of its inputs at once, with NumPy.

The last axis runs over those values: a number has shape (values,) and a vector (elements, values).
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from credibly.kernel import expr as e
from credibly.kernel.expr import Expr, Value
from credibly.kernel.graph import merged, ordered


class Evaluator:
    """Call it with the inputs' values to get each output, in a shape that broadcasts to its full one."""

    def __init__(self, outputs: Sequence[Value]) -> None:
        self.roots = merged([e.as_expr(output) for output in outputs], expand=True)
        self.order = ordered(self.roots)
        self.inputs = [node.payload for node in self.order if node.op is e.INPUT]
        self.longest = max((node.size or 1 for node in self.order), default=1)

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        uses = Counter([*self.roots, *(arg for node in self.order for arg in node.args)])
        values: dict[Expr, np.ndarray] = {}
        with np.errstate(all="ignore"):
            for node in self.order:
                values[node] = _step(node, [values[arg] for arg in node.args], inputs)
                for arg in node.args:
                    uses[arg] -= 1
                    if not uses[arg]:
                        del values[arg]
        return [np.asarray(values[root]) for root in self.roots]


def evaluate(outputs: Sequence[Value], inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    return Evaluator(outputs)(inputs)


def _step(node: Expr, args: list[np.ndarray], inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    match node.op:
        case e.INPUT:
            return inputs[node.payload]
        case e.DATA:
            return node.payload[..., None]
        case e.LITERAL | e.INDEX | e.MATRIX | e.COUNT:
            return node.payload
        case e.POSITION:
            return np.arange(node.size or 1)[:, None]
        case e.SUM:
            return args[0].sum(axis=0)
        case e.SPREAD:
            return np.broadcast_to(args[0], (node.size or 1, np.size(args[0])))
        case e.ELEMENT:
            return args[0][node.payload]
        case e.GATHER:
            return args[0][args[1]]
        case e.SCATTER:
            sums = np.zeros((node.size or 1, args[0].shape[1]))
            np.add.at(sums, args[1], args[0])
            return sums
        case e.RECURRENCE:
            result, weights = args[0] + np.zeros(args[1].shape[1:]), args[1]
            for i, reach in enumerate(np.minimum(args[2], len(weights)).tolist()):
                result[i] += np.einsum("kd,kd->d", weights[:reach], result[i - reach : i][::-1])
            return result
        case e.STAGE:
            return node.payload.evaluate(args[0], args[1], node.size)
        case e.VECMAT:
            return args[1].T @ args[0]
        case e.MATVEC:
            return args[1] @ args[0]
    assert node.op.numpy is not None
    return node.op.numpy(*args)
