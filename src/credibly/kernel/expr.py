"""Expression graphs, recorded by running ordinary arithmetic on `Expr` objects.

A node is one number or a vector. Python numbers become literals in the machine code. NumPy numbers and arrays become
arguments, so new data needs no new code, and whatever depends on data alone is computed once, by NumPy, while tracing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from credibly.errors import ModelError

UFUNCS: dict[np.ufunc, Callable[..., Value]] = {}  # what each of NumPy's functions does to an expression
_OPS: dict[str, Op] = {}


def _op_named(name: str) -> Op:
    return _OPS[name]


@dataclass(eq=False)
class Op:
    """An operation. Calling it computes on numbers and arrays, and records a node when given an `Expr`."""

    name: str
    numpy: Callable[..., Any] | None = None
    # From the result and the arguments, the derivative by each argument, or None where it is zero.
    partials: Callable[..., tuple[Value | None, ...]] | None = None
    expand: Callable[..., Value] | None = None  # its definition by simpler operations, in place of `numpy`
    simplify: Callable[..., Value | None] | None = None  # a cheaper or more accurate equivalent, or None

    def __post_init__(self) -> None:
        if isinstance(self.numpy, np.ufunc):
            UFUNCS[self.numpy] = self
        _OPS.setdefault(self.name, self)

    def __reduce__(self) -> tuple[Callable[[str], Op], tuple[str]]:
        """Operations are compared by identity, so a copied or pickled expression must hold the same ones."""
        return _op_named, (self.name,)

    @overload
    def __call__(self, first: Expr, /, *others: Value) -> Expr: ...
    @overload
    def __call__(self, first: Value, second: Expr, /, *others: Value) -> Expr: ...
    @overload
    def __call__(self, *args: Numbers) -> np.ndarray: ...
    @overload
    def __call__(self, *args: Value) -> Vector: ...
    def __call__(self, *args: Value) -> Value:
        if not any(isinstance(arg, Expr) for arg in args):
            compute = self.numpy or self.expand
            assert compute is not None
            with np.errstate(all="ignore"):
                return compute(*args)
        for arg in args:
            if isinstance(arg, Expr) and arg.op is WRAPPER:
                return arg.operate(self, args)
        nodes = tuple(map(as_expr, args))
        if self.simplify and (simpler := self.simplify(*nodes)) is not None:
            return simpler
        sizes = {node.size for node in nodes} - {None}
        if len(sizes) > 1:
            lengths = " and ".join(sorted(map(str, sizes)))
            raise ModelError(
                f"Vectors of lengths {lengths} can't be combined. Index one by the other's rows: a[group]."
            )
        return Expr(self, nodes, sizes.pop() if sizes else None)


class Expr:
    """A number (`size` is None) or a vector that depends on parameters whose values aren't known yet."""

    __slots__ = ("args", "op", "payload", "size")

    def __init__(self, op: Op, args: tuple[Expr, ...] = (), size: int | None = None, payload: Any = None) -> None:
        # The payload's type depends on the operation: an input's name, a literal's number, an array of data.
        self.op, self.args, self.size, self.payload = op, args, size, payload

    __hash__ = object.__hash__
    __pandas_priority__ = 5000  # a Series on the left hands the operation over

    def operate(self, op: Op, args: Sequence[Value]) -> Expr:
        """Apply an operation that has this object among its arguments. Only a `WRAPPER` subclass defines it."""
        raise NotImplementedError

    def __add__(self, other: Value) -> Expr:
        return add(self, other)

    def __radd__(self, other: Value) -> Expr:
        return add(other, self)

    def __sub__(self, other: Value) -> Expr:
        return subtract(self, other)

    def __rsub__(self, other: Value) -> Expr:
        return subtract(other, self)

    def __mul__(self, other: Value) -> Expr:
        return multiply(self, other)

    def __rmul__(self, other: Value) -> Expr:
        return multiply(other, self)

    def __truediv__(self, other: Value) -> Expr:
        return divide(self, other)

    def __rtruediv__(self, other: Value) -> Expr:
        return divide(other, self)

    def __and__(self, other: Value) -> Expr:
        return both(self, other)

    def __rand__(self, other: Value) -> Expr:
        return both(other, self)

    def __or__(self, other: Value) -> Expr:
        return either(self, other)

    def __ror__(self, other: Value) -> Expr:
        return either(other, self)

    # NumPy's stubs don't know that an array on the left hands a comparison over to `__array_ufunc__`.
    def __lt__(self, other: Value) -> Expr:  # type: ignore[misc]
        return less(self, other)

    def __gt__(self, other: Value) -> Expr:  # type: ignore[misc]
        return less(other, self)

    def __le__(self, other: Value) -> Expr:  # type: ignore[misc]
        return less_equal(self, other)

    def __ge__(self, other: Value) -> Expr:  # type: ignore[misc]
        return less_equal(other, self)

    def __neg__(self) -> Expr:
        return negative(self)

    def __abs__(self) -> Expr:
        return absolute(self)

    def __eq__(self, other: Value) -> Expr:  # type: ignore[override]
        return equal(self, other)

    def __ne__(self, other: Value) -> Expr:  # type: ignore[override]
        return ~equal(self, other)

    def __invert__(self) -> Expr:
        return equal(self, 0)

    def __pos__(self) -> Expr:
        return self

    def __pow__(self, exponent: Value) -> Value:
        return UFUNCS[np.power](self, exponent)

    def __rpow__(self, base: Value) -> Value:
        return UFUNCS[np.power](base, self)

    def __rmatmul__(self, matrix: ArrayLike) -> Expr:
        return matvec(matrix, self)

    def __getitem__(self, index: Index) -> Expr:
        return gather(self, index)

    def sum(self, **_: object) -> Expr:
        """The sum of a vector's elements. `np.sum` calls it."""
        return self if self.size is None else Expr(SUM, (self,))

    def mean(self, **_: object) -> Expr:
        return self.sum() / np.float64(self.size or 1)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Value, **options: object) -> Value:
        if ufunc not in UFUNCS or method != "__call__" or options:
            raise ModelError(f"{ufunc.__name__}() can't be applied to a parameter. Use the functions in credibly.math.")
        return UFUNCS[ufunc](*args)

    def __bool__(self) -> bool:
        raise ModelError("A parameter has no single value for `if` to test. Use credibly.math.where(test, yes, no).")

    def __float__(self) -> float:
        raise ModelError("A parameter has no single value. Use the functions in credibly.math, such as exp and log.")

    def __iter__(self) -> Iterator[Expr]:
        if self.size is None:
            raise ModelError(f"{self!r} is one number, so it has no elements to go through. Give the parameter a size.")
        return (self[position] for position in range(self.size))

    def __repr__(self) -> str:
        return str(self.payload) if self.op in (INPUT, LITERAL) else f"<{self.op.name} of parameters>"


# The same code runs on expressions, to trace a graph, and on numbers and arrays, to compute at once.
Numbers: TypeAlias = np.ndarray | float
Vector: TypeAlias = Expr | np.ndarray  # a value that is no Python number, so it can be indexed and summed
Value: TypeAlias = Expr | np.ndarray | float
Index: TypeAlias = int | np.integer | slice | Sequence[int] | np.ndarray

LITERAL, INPUT, DATA, INDEX, MATRIX, COUNT = map(Op, ("literal", "input", "data", "index", "matrix", "count"))
SUM, SPREAD, ELEMENT, GATHER, SCATTER = map(Op, ("sum", "spread", "element", "gather", "scatter"))
MATVEC, VECMAT, POSITION, RECURRENCE = map(Op, ("matvec", "vecmat", "position", "recurrence"))
LAGGED_PRODUCTS = Op("lagged products")  # for each k, the sum of a[i] * b[i - 1 - k] over the i whose reach is above k
REVERSE_RECURRENCE = Op("reverse recurrence")  # the transpose, which runs from the last element to the first


STACK = Op("stack", expand=lambda *values: sum(only_at(at, value, len(values)) for at, value in enumerate(values)))
STAGE = Op("stage")
WRAPPER = Op("wrapper")  # never in a graph: it marks a subclass that wraps a node and applies operations itself
ROWS = "rows"  # the payload of a sum over rows
MOST_INSPECTED = 50  # how many terms of a sum are searched for one that may be infinite


def as_expr(value: Value | ArrayLike) -> Expr:
    if isinstance(value, Expr):
        return value
    if isinstance(value, int | float) and type(value) in (int, float, bool):  # np.float64 is a float too, but is data
        return Expr(LITERAL, payload=float(value))
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise ModelError(f"Only numbers can be combined with a parameter, not {str(value)[:60]!r}.") from None
    if array.ndim > 1:
        raise ModelError("A table of numbers meets a parameter only in a matrix product: write X @ b.")
    return Expr(DATA, size=len(array) if array.ndim else None, payload=array)


def as_vector(value: Value) -> Vector:
    """The value in a form that can be indexed and summed: an expression as it is, and numbers as an array."""
    return value if isinstance(value, Expr) else np.asarray(value)


def placeholder(name: str, size: int | None = None) -> Expr:
    """An input of the graph."""
    return Expr(INPUT, size=size, payload=name)


def size_of(value: Value) -> int | None:
    return value.size if isinstance(value, Expr) else shape[0] if (shape := np.shape(value)) else None


def spread(value: Value, size: int) -> Expr:
    """The value as a vector of this size. A single number is repeated."""
    node = as_expr(value)
    return node if node.size is not None else Expr(SPREAD, (node,), size)


def total(value: Value, size: int | None) -> Value:
    """The sum over `size` elements. A single number stands for all of them, and so is multiplied by `size`."""
    if size is None or (type(value) is int and not value):
        return value
    return as_vector(value).sum() if size_of(value) is not None else value * Expr(COUNT, payload=size)


def total_over_rows(value: Value, size: int) -> Value:
    """`total`, marked as a sum over the data's rows. Such loops get wider code, which is slower to compile."""
    summed = total(value, size)
    return Expr(SUM, summed.args, payload=ROWS) if isinstance(summed, Expr) and summed.op is SUM else summed


@overload
def gather(vector: Expr, index: Index) -> Expr: ...
@overload
def gather(vector: Value, index: Index) -> Vector: ...
def gather(vector: Value, index: Index) -> Vector:
    """`vector[index]`, for one position or an array of them."""
    if not isinstance(vector, Expr):
        return np.asarray(vector)[index]
    if vector.size is None:
        raise ModelError(f"{vector!r} is one number, so it can't be indexed. Give the parameter a size.")
    positions = np.arange(vector.size)[index] if isinstance(index, slice) else np.asarray(index)
    if positions.dtype.kind not in "iu" or positions.ndim > 1 or not positions.size:
        raise ModelError(f"The index of {vector!r} must be whole numbers. To index by labels, give it `levels=`.")
    if positions.min() < 0 or positions.max() >= vector.size:
        outside = positions.min() if positions.min() < 0 else positions.max()
        raise ModelError(f"{vector!r} has no position {outside}: its positions run from 0 to {vector.size - 1}.")
    if positions.ndim == 0:
        return Expr(ELEMENT, (vector,), payload=int(positions))
    return Expr(GATHER, (vector, Expr(INDEX, size=len(positions), payload=positions)), len(positions))


@overload
def scatter(values: Expr, index: np.ndarray, size: int) -> Expr: ...
@overload
def scatter(values: Value, index: np.ndarray, size: int) -> Vector: ...
def scatter(values: Value, index: np.ndarray, size: int) -> Vector:
    """A vector whose element k is the sum of the values whose index is k."""
    if not isinstance(values, Expr):
        return np.bincount(index, np.broadcast_to(values, index.shape), size)
    return Expr(SCATTER, (spread(values, len(index)), Expr(INDEX, size=len(index), payload=index)), size)


def only_at(position: int, value: Value, size: int) -> Expr:
    """A vector of zeros but for one element."""
    return where(Expr(POSITION, size=size) == position, value, 0)


def stack(values: Sequence[Value]) -> Expr:
    """A short vector made of single numbers."""
    return Expr(STACK, tuple(map(as_expr, values)), len(values))


@overload
def matvec(matrix: ArrayLike, vector: Expr) -> Expr: ...
@overload
def matvec(matrix: ArrayLike, vector: Value) -> Vector: ...
def matvec(matrix: ArrayLike, vector: Value) -> Vector:
    """The product of a matrix of data and a vector."""
    matrix = np.asarray(matrix, dtype=float)
    if not isinstance(vector, Expr):
        return matrix @ vector
    if matrix.ndim != 2 or matrix.shape[1] != vector.size:
        raise ModelError(f"A matrix of shape {matrix.shape} can't multiply {vector!r}, whose size is {vector.size}.")
    return Expr(MATVEC, (vector, Expr(MATRIX, payload=matrix)), len(matrix))


def recurrence(values: Expr, weights: Expr, reach: np.ndarray) -> Expr:
    """The vector y with y[i] = values[i] + the sum of weights[k] * y[i - 1 - k], over the k below reach[i].

    `reach` counts from 0 within each run of elements, and the runs lie one after another.
    """
    return Expr(RECURRENCE, (values, weights, Expr(INDEX, size=len(reach), payload=reach)), values.size)


def is_literal(node: Expr, number: float) -> bool:
    return node.op is LITERAL and node.payload == number


def _drop_identity(identity: float) -> Callable[[Expr, Expr], Expr | None]:
    return lambda a, b: b if is_literal(a, identity) else a if is_literal(b, identity) else None


def _simpler_product(a: Expr, b: Expr) -> Expr | None:
    return -b if is_literal(a, -1) else -a if is_literal(b, -1) else _drop_identity(1)(a, b)


def _simpler_quotient(a: Expr, b: Expr) -> Expr | None:
    if is_literal(b, 1):
        return a
    return a * (1 / b) if a.size is not None and b.size is None else None  # one division before the loop


def _simpler_scale(a: Expr, b: Expr) -> Expr | None:
    """The plain product a * b if a can't be 0 or b can't be infinite, so that no guard is needed. Otherwise None."""
    if a.op is LITERAL and a.payload and np.isfinite(a.payload):
        return a * b
    parts = [b]
    for part in parts:
        if part.op in (add, subtract, negative) and len(parts) < MOST_INSPECTED:
            parts += part.args
        elif part.op in (LITERAL, DATA):
            if not np.isfinite(part.payload).all():
                return None
        elif (part.args[0] if part.op is GATHER else part).op not in (INPUT, MATVEC):
            return None
    return a * b


def _comparison(name: str, ufunc: np.ufunc) -> Op:
    """A comparison. Its result is 0 or 1, so that it can enter arithmetic."""
    op = UFUNCS[ufunc] = Op(name, lambda a, b: ufunc(a, b) * 1.0)
    return op


add: Op = Op("add", np.add, lambda _, a, b: (1, 1), simplify=_drop_identity(0))
subtract: Op = Op(
    "subtract", np.subtract, lambda _, a, b: (1, -1), simplify=lambda a, b: a if is_literal(b, 0) else None
)
multiply: Op = Op("multiply", np.multiply, lambda _, a, b: (b, a), simplify=_simpler_product)
divide: Op = Op("divide", np.divide, lambda q, a, b: (1 / b, -q * (1 / b)), simplify=_simpler_quotient)
negative: Op = Op(
    "negative", np.negative, lambda _, a: (-1,), simplify=lambda a: a.args[0] if a.op is negative else None
)
absolute: Op = Op(
    "absolute",
    np.absolute,
    lambda _, a: (where(a < 0, -1, 1),),
    simplify=lambda a: abs(a.args[0]) if a.op is negative else None,
)
less: Op = _comparison("less", np.less)
less_equal: Op = _comparison("less_equal", np.less_equal)
equal: Op = _comparison("equal", np.equal)
both: Op = _comparison("both", np.logical_and)
either: Op = _comparison("either", np.logical_or)
where: Op = Op(
    "where", np.where, simplify=lambda test, yes, no: (yes if test.payload else no) if test.op is LITERAL else None
)
# a * b, but 0 wherever a is 0, even if b is infinite or NaN
scale: Op = Op("scale", lambda a, b: np.where(a == 0, 0.0, a * b), lambda _, a, b: (b, a), simplify=_simpler_scale)

UFUNCS[np.greater] = lambda a, b: less(b, a)
UFUNCS[np.greater_equal] = lambda a, b: less_equal(b, a)
UFUNCS[np.bitwise_and], UFUNCS[np.bitwise_or], UFUNCS[np.matmul] = both, either, matvec
