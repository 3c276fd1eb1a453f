"""Whole-vector operations, made of lookups and choices so that they need no derivatives or code of their own."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from credibly.kernel import expr as e
from credibly.kernel.expr import Expr, Value, Vector

Join = Callable[[Expr, Expr], Value]


def taken(vector: Value, positions: np.ndarray) -> Vector:
    """`vector[positions]`, in one lookup at most."""
    vector = e.as_vector(vector)
    if np.array_equal(positions, np.arange(e.size_of(vector) or 0)):
        return vector
    if isinstance(vector, Expr) and vector.op is e.GATHER:
        return vector.args[0][vector.args[1].payload[positions]]
    return vector[positions]


def length(value: Value) -> int:
    """The number of elements, which is 1 for a single number."""
    return 1 if (size := e.size_of(value)) is None else size


def concatenated(pieces: Sequence[Value]) -> Vector:
    """Numbers and vectors, end to end."""
    pieces = [piece for piece in pieces if length(piece)]
    if len(pieces) == 1:
        return e.as_vector(pieces[0] if e.size_of(pieces[0]) else pieces[0] + np.zeros(1))
    first, second = (
        pieces if len(pieces) == 2 else map(concatenated, (pieces[: len(pieces) // 2], pieces[len(pieces) // 2 :]))
    )

    def placed(piece: Value, start: int) -> Value:
        return taken(piece, np.clip(positions - start, 0, length(piece) - 1)) if e.size_of(piece) else piece

    positions = np.arange(length(first) + length(second))
    return e.where(positions < length(first), placed(first, 0), placed(second, length(first)))


def folded(join: Join, vector: Expr) -> Expr:
    """All the elements joined by an associative operation, such as the maximum: in pairs, then pairs of pairs."""
    while (size := length(vector)) > 1:
        left = np.arange(0, size, 2)
        joined = e.as_expr(join(vector[left], vector[np.minimum(left + 1, size - 1)]))
        vector = e.where(left + 1 < size, joined, vector[left]) if size % 2 else joined
    return vector[0] if vector.size else vector


def accumulated(join: Join, vector: Expr) -> Expr:
    """Each element joined with all before it, as in a cumulative sum. The reach doubles at each step."""
    positions, reach = np.arange(length(vector)), 1
    while reach < len(positions):
        joined = e.as_expr(join(vector[np.maximum(positions - reach, 0)], vector))
        vector = e.where(positions >= reach, joined, vector)
        reach *= 2
    return vector


def _bitonic_masks(size: int) -> Iterator[int]:
    """Batcher's sorting network: at each step, a position is compared with the one that differs from it by a mask."""
    for stage in range((size - 1).bit_length()):
        yield 2 ** (stage + 1) - 1
        yield from (2**step for step in reversed(range(stage)))


def ascending(vector: Expr) -> Expr:
    """The elements in order. Which ones are compared doesn't depend on their values."""
    positions = np.arange(length(vector))
    for mask in _bitonic_masks(len(positions)):
        partners = np.where(positions ^ mask < len(positions), positions ^ mask, positions)
        other = vector[partners]
        vector = e.where(e.where(positions < partners, other < vector, vector < other), other, vector)
    return vector
