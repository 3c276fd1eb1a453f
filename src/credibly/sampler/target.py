"""The density as the sampler sees it: compiled code, in coordinates where it is close to a standard normal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from credibly.jit import jit
from credibly.sampler.preconditioner import Preconditioner


class Code(Protocol):
    """One thread's way to call `double code(position, gradient followed by the values to record, table)`."""

    @property
    def code(self) -> int: ...
    @property
    def table(self) -> np.ndarray: ...
    def __call__(self, position: np.ndarray) -> tuple[float, np.ndarray]: ...


@dataclass(frozen=True)
class Target:
    workspace: Callable[[], Code]  # each thread needs one of its own
    centre: np.ndarray  # a plausible position
    spread: np.ndarray  # each coordinate's rough scale
    dense: int  # the metric is dense over this many leading coordinates, and diagonal over the rest
    recorded: int  # how many values the code writes after the gradient, to be kept with each draw

    @property
    def size(self) -> int:
        return len(self.centre)


# What the compiled loops take for the density: the addresses of the code and of its table, the three arrays of a
# preconditioner, and room for one position.
WhitenedDensity: TypeAlias = tuple[int, int, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def whitened_density(code: Code, preconditioner: Preconditioner) -> WhitenedDensity:
    return code.code, code.table.ctypes.data, *preconditioner, np.empty_like(preconditioner.shift)


@intrinsic
def _call(_: Any, *addresses: Any) -> Any:
    """Call machine code by its address, with three more addresses as its arguments."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        code, *pointers = (builder.extract_value(args[0], position) for position in range(4))
        kind = ir.FunctionType(ir.DoubleType(), [ir.IntType(64)] * 3)
        return builder.call(builder.inttoptr(code, kind.as_pointer()), pointers)

    return types.float64(types.StarArgTuple.from_types(addresses)), generate


@jit
def log_density(density: WhitenedDensity, points: np.ndarray, row: int | np.int64) -> float:
    """A point is a row of x, then the gradient, then the values to record. This fills in all that follows x."""
    code, table, shift, factor, scales, position = density
    size, dense = len(shift), len(factor)
    for i in range(dense):
        total = 0.0
        for j in range(np.uint64(i + 1)):
            total += factor[i, j] * points[row, j]
        position[i] = shift[i] + total
    x, gradient = points[row, dense:size], points[row, size:]
    tail, tail_shift, tail_gradient = position[dense:], shift[dense:], gradient[dense:]
    for i in range(size - dense):
        tail[i] = tail_shift[i] + scales[i] * x[i]
    value = _call(code, position.ctypes.data, gradient.ctypes.data, table)
    for i in range(dense):
        raw, gradient[i] = gradient[i], 0.0
        for j in range(np.uint64(i + 1)):
            gradient[j] += factor[i, j] * raw
    for i in range(size - dense):
        tail_gradient[i] *= scales[i]
    return value
