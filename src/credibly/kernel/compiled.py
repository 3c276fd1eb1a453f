"""A traced number and its gradient as machine code, cached by the graph's structure and bound to its data."""

import ctypes
import math
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from credibly.kernel import expr as e
from credibly.kernel.emit import emit
from credibly.kernel.emitter import Emitter, Slot, block_rows
from credibly.kernel.expr import Expr
from credibly.kernel.gradient import gradient, skips_elements
from credibly.kernel.graph import merged, ordered
from credibly.kernel.machine import LOCK, Code, Processor, host

KERNELS_KEPT = 256
# A graph with vectors and nodes this few isn't optimised, since that would take longer than all the sampling.
SHORT_VECTOR, SHORT_GRAPH = 16, 128
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
_kernels: OrderedDict[object, tuple[Code, list[Slot]]] = OrderedDict()


def _aligned(count: int) -> np.ndarray:
    """Zeros that start on a cache line."""
    memory = np.zeros(count + 8)
    skip = -memory.ctypes.data % 64 // 8
    return memory[skip : skip + count]


def _packed(node: Expr, block: int) -> np.ndarray:
    """A node's data in the layout that the code reads. Padding repeats the last row, so that it is valid input."""
    array = np.atleast_1d(node.payload)
    if node.size is None and node.op is e.DATA:
        return array.copy()
    rows, blocks = len(array), math.ceil(len(array) / block)
    if node.op is e.MATRIX:
        whole = rows // block
        packed = _aligned(blocks * block * array.shape[1]).reshape(blocks, -1, block)
        packed[:whole] = array[: whole * block].reshape(whole, block, array.shape[1]).transpose(0, 2, 1)
        packed[whole:, :, : rows % block] = array[whole * block :].T
        return packed
    padded = np.empty(blocks * block, np.int32) if node.op is e.INDEX else _aligned(blocks * block)
    padded[:rows], padded[rows:] = array, array[-1]
    return padded


def _with_gradient(emitter: Emitter, output: Expr, inputs: Sequence[Expr], extras: Sequence[Expr]) -> Code:
    """Composite operations are written out only after differentiation, since they have derivatives of their own."""
    count = len(inputs)
    output, *nodes = merged([output, *inputs, *extras])
    inputs, extras = nodes[:count], nodes[count:]
    output, *nodes = merged([output, *inputs, *gradient(output, inputs), *extras], expand=True)
    return emit(emitter, nodes[:count], output, nodes[count:])


@dataclass(frozen=True)
class Workspace:
    """All that one thread needs to call `double code(position, gradient, table)`."""

    code: int
    table: np.ndarray
    extras: int  # how many numbers it writes after the gradient
    _keeps_alive: object

    def __call__(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        position = np.ascontiguousarray(position, dtype=float)
        derivatives = np.empty(len(position) + self.extras)
        value = _SIGNATURE(self.code)(position.ctypes.data, derivatives.ctypes.data, self.table.ctypes.data)
        return value, derivatives


class Compiled:
    """`output` and its gradient, as a function of the inputs laid end to end. The `extras` follow the gradient."""

    def __init__(
        self, output: Expr, inputs: Sequence[Expr], extras: Sequence[Expr] = (), processor: Processor | None = None
    ) -> None:
        self._extras = sum(node.size or 1 for node in extras)
        processor = processor or host()
        self._block = block_rows(processor)
        lengths: dict[int, int] = {}
        data: dict[int, int] = {}
        number: dict[Expr, int] = {}
        self._arrays: list[np.ndarray] = []
        finite: list[bool] = []  # derivatives guard against NaN and infinity only in the data that holds any
        structure, positions = [], {node.payload: position for position, node in enumerate(inputs)}
        for node in ordered([*inputs, output, *extras]):
            detail = node.payload
            if node.op is e.COUNT:
                detail = lengths.setdefault(node.payload, len(lengths))
            elif node.op is e.INPUT:
                detail = positions[node.payload]
            elif node.op is e.GATHER:
                detail = skips_elements(node)  # its derivative is guarded only if so
            elif isinstance(detail, np.ndarray):
                detail = data.setdefault(id(detail), len(data))
                if detail == len(self._arrays):
                    self._arrays.append(_packed(node, self._block))
                    finite.append(node.op is not e.DATA or bool(np.isfinite(node.payload).all()))
            length = node.size and lengths.setdefault(node.size, len(lengths))
            structure.append((node.op, length, detail, *[number[arg] for arg in node.args]))
            number[node] = len(number)
        self._lengths = list(lengths)

        small = (
            max(lengths, default=0) <= SHORT_VECTOR
            and len(structure) <= SHORT_GRAPH
            and not any(step[2] is e.ROWS for step in structure)
        )
        level = 0 if small else 1
        key = (processor, level, tuple(finite), tuple(number[node] for node in (output, *extras)), *structure)
        with LOCK:
            if key not in _kernels:
                emitter = Emitter(processor, lengths, data, optimisation_level=level)
                _kernels[key] = _with_gradient(emitter, output, inputs, extras), emitter.slots
                if len(_kernels) > KERNELS_KEPT:
                    _kernels.popitem(last=False)
            _kernels.move_to_end(key)
            self._code, self._slots = _kernels[key]

    def workspace(self) -> Workspace:
        """Scratch memory for one thread. The code and the data are shared."""
        padded = [math.ceil(length / self._block) * self._block for length in self._lengths]
        room = [
            padded[number] * copies if kind == "scratch" else math.ceil(number / 8) * 8 if kind == "doubles" else 0
            for kind, number, copies in self._slots
        ]
        scratch = _aligned(sum(room))
        free, words = scratch.ctypes.data, []
        for (kind, number, _), doubles in zip(self._slots, room, strict=True):
            if kind in ("scratch", "doubles"):
                words.append(free)
                free += 8 * doubles
            else:
                words.append(self._lengths[number] if kind == "length" else self._arrays[number].ctypes.data)
        return Workspace(self._code.address, np.array(words, dtype=np.int64), self._extras, (self, scratch))
