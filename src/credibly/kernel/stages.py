"""Steps that are no map over rows, written as plain loops with a reverse pass of their own."""

from collections.abc import Callable

import numpy as np

from credibly.jit import CFunction
from credibly.kernel.expr import STAGE, Expr, as_expr

# source, its length, data, target, and for the reverse pass the forward one's result and its adjoint
_SIGNATURE = "void(CPointer(f8), i8, CPointer(f8), CPointer(f8), CPointer(f8), CPointer(f8))"


class Pass:
    """Compiled by Numba when a model first uses it."""

    def __init__(self, function: Callable[..., None], reverse: "Pass | None" = None) -> None:
        self.compiled, self.reverse = CFunction(function, _SIGNATURE), reverse


class Stage:
    """A function from one vector to another, for the sampler alone. The reverse pass may overwrite the adjoint."""

    def __init__(self, forward: Callable[..., None], reverse: Callable[..., None]) -> None:
        self.forward = Pass(forward, Pass(reverse))

    def __call__(self, source: Expr, data: np.ndarray, size: int) -> Expr:
        return Expr(STAGE, (source, as_expr(data)), size, self.forward)
