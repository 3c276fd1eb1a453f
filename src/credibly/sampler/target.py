"""The density as the sampler sees it: compiled code, in coordinates where it is close to a standard normal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from scipy.linalg.lapack import dtrtrs

from credibly.jit import jit


class Code(Protocol):
    """One thread's way to call `double code(position, gradient followed by the values to record, table)`."""

    @property
    def code(self) -> int: ...
    @property
    def table(self) -> np.ndarray: ...
    def __call__(self, position: np.ndarray) -> tuple[float, np.ndarray]: ...


@dataclass(frozen=True)
class Target:
    workspace: Callable[[], Code]
    centre: np.ndarray  # a plausible position
    spread: np.ndarray  # starts lie within two of these of the centre
    dense: int  # the metric is dense over this many leading coordinates, and diagonal over the rest
    rows: np.ndarray  # the row of the draws that each recorded value goes to
    scales: tuple[int, ...] = ()  # the dense coordinates that are logs of scales, or like them
    spiked: bool = False  # whether climbing leads away from the mass, so that chains must start without a mode
    nonlinear: tuple[int, ...] = ()  # the dense coordinates along which there may be any number of modes
    heavy_tails: bool = False  # whether the likelihood can set rows aside as outliers
    # Draws of the dense coordinates from the prior, a row each and the first at its mode. NaN where it has none.
    from_prior: Callable[[np.random.Generator, int], np.ndarray] | None = None
    sampled: tuple[int, ...] = ()  # the recorded values that are parameters with a prior, and don't follow from others
    observations: int = 0  # how many rows a gradient reads


class Frame(NamedTuple):
    """position = shift + (factor @ x[:dense], scales * x[dense:]), with a lower triangular factor."""

    shift: np.ndarray
    factor: np.ndarray
    scales: np.ndarray

    def position(self, x: np.ndarray) -> np.ndarray:
        dense = len(self.factor)
        return self.shift + np.concatenate([self.factor @ x[:dense], self.scales * x[dense:]])

    def whitened(self, position: np.ndarray) -> np.ndarray:
        dense, moved = len(self.factor), position - self.shift
        return np.concatenate([solve_lower(self.factor, moved[:dense]), moved[dense:] / self.scales])

    def then(self, inner: "Frame") -> "Frame":
        """The frame of coordinates that `inner` maps to this one's."""
        return Frame(self.position(inner.shift), self.factor @ inner.factor, self.scales * inner.scales)


def solve_lower(factor: np.ndarray, values: np.ndarray) -> np.ndarray:
    return dtrtrs(factor.T, values, trans=1)[0] if len(factor) else values


def diagonal_frame(shift: np.ndarray, scales: np.ndarray, dense: int) -> Frame:
    return Frame(shift, np.diag(scales[:dense]), scales[dense:].copy())


def whitened_density(code: Code, frame: Frame) -> tuple[Any, ...]:
    """The argument that the compiled loops take for the density."""
    return code.code, code.table.ctypes.data, *frame, np.empty_like(frame.shift)


@intrinsic
def _call(_: Any, *addresses: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        code, *pointers = (builder.extract_value(args[0], position) for position in range(4))
        kind = ir.FunctionType(ir.DoubleType(), [ir.IntType(64)] * 3)
        return builder.call(builder.inttoptr(code, kind.as_pointer()), pointers)

    return types.float64(types.StarArgTuple.from_types(addresses)), generate


@jit
def log_density(density: tuple[Any, ...], points: np.ndarray, row: int | np.int64) -> float:
    """A point is a row of x, then the gradient, then the values to record. This fills in all that follows x."""
    code, table, shift, factor, scales, position = density
    size, dense = len(shift), len(factor)
    for i in range(dense):
        total = 0.0
        for j in range(np.uint64(i + 1)):
            total += factor[i, j] * points[row, j]
        position[i] = shift[i] + total
    x, slope = points[row, dense:size], points[row, size:]
    tail, tail_shift, tail_slope = position[dense:], shift[dense:], slope[dense:]
    for i in range(size - dense):
        tail[i] = tail_shift[i] + scales[i] * x[i]
    value = _call(code, position.ctypes.data, slope.ctypes.data, table)
    for i in range(dense):
        raw, slope[i] = slope[i], 0.0
        for j in range(np.uint64(i + 1)):
            slope[j] += factor[i, j] * raw
    for i in range(size - dense):
        tail_slope[i] *= scales[i]
    return value
