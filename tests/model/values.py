"""The value of what a user has calculated from parameters."""

import numpy as np

from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import Expr
from credibly.model.quantity import separated


def value_of(result, **parameters):
    node = separated(result)[0]
    if not isinstance(node, Expr):
        return np.asarray(node, dtype=float)
    given = {name: np.asarray(value, dtype=float)[..., None] for name, value in parameters.items()}
    return np.broadcast_to(evaluate([node], given)[0], (node.size, 1) if node.size else 1)[..., 0]
