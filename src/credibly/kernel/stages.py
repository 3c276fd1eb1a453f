"""Operations that aren't elementwise, such as a Kalman filter, as Numba loops with a reverse pass of their own."""

import ctypes
from collections.abc import Callable

import numpy as np

from credibly.jit import CFunction
from credibly.kernel.expr import STAGE, Expr, as_expr

# source, its length, data, target, and for the reverse pass the forward one's result and its adjoint
_SIGNATURE = "void(CPointer(f8), i8, CPointer(f8), CPointer(f8), CPointer(f8), CPointer(f8))"
_FORWARD = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, *[ctypes.c_void_p] * 4)


class Pass:
    """The forward or reverse pass of a stage. Numba compiles it when a model first uses it."""

    def __init__(self, function: Callable[..., None], reverse: "Pass | None" = None) -> None:
        self.compiled, self.reverse = CFunction(function, _SIGNATURE), reverse

    def evaluate(self, source: np.ndarray, data: np.ndarray, size: int) -> np.ndarray:
        """The forward pass of each column of `source`."""
        function = _FORWARD(self.compiled.address)
        sources, data = np.ascontiguousarray(source.T, dtype=float), np.ascontiguousarray(data, dtype=float)
        targets = np.zeros((len(sources), size))
        for each, target in zip(sources, targets, strict=True):
            function(each.ctypes.data, len(each), data.ctypes.data, target.ctypes.data, None, None)
        return targets.T


class Stage:
    """A function from one vector to another. The reverse pass may overwrite the adjoint."""

    def __init__(self, forward: Callable[..., None], reverse: Callable[..., None]) -> None:
        self.forward = Pass(forward, Pass(reverse))

    def __call__(self, source: Expr, data: np.ndarray, size: int) -> Expr:
        return Expr(STAGE, (source, as_expr(data)), size, self.forward)
