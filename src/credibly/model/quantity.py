"""What the user of a `Model` calculates with: a traced expression that keeps its labels and takes NumPy's functions."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from functools import cache, partial, wraps
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from credibly.draws.labels import Label
from credibly.errors import CrediblyError, DataError, ModelError, listing
from credibly.formula import label_text, match_levels
from credibly.kernel import expr as e
from credibly.kernel.expr import Expr, Op, Value
from credibly.kernel.vectors import concatenated, taken
from credibly.model.alignment import Labels, alignment
from credibly.model.inputs import checked_labels
from credibly.model.numpy_functions import FUNCTIONS, UFUNCS, Function, ufunc_method

MOST_LISTED = 1000  # single numbers that make up a vector: each has code of its own
_PRODUCTS = (np.dot, np.matmul, np.linalg.matmul)
_ARRAY_METHODS = "all any clip copy cumprod cumsum dot max mean min prod ravel repeat std sum take var"
_METHODS = {name: getattr(np, name) for name in _ARRAY_METHODS.split()}
# NumPy applies these to an array of single parameters, such as np.array([a, b]), by calling each one's method.
_METHODS |= {ufunc.__name__: ufunc for ufunc in UFUNCS}


class Quantity(Expr):
    """A parameter, or something that follows from parameters. The model itself holds only the `node`."""

    __slots__ = ("labels", "node")

    def __init__(self, node: Expr, labels: Labels | None = None) -> None:
        super().__init__(e.WRAPPER, size=node.size)
        self.node, self.labels = node, labels if node.size else None
        _let_pandas_defer_products()

    def operate(self, op: Op, args: Sequence[Value]) -> Expr:
        return _call(op.name, Function(op, "kept"), args, {})

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Value, **options: Any) -> Value:
        if isinstance(args[0], np.ndarray) and options.get("out", [None])[0] is args[0]:
            del options["out"]  # `total += b`, which binds the name to the result
        if ufunc is np.matmul and not options:
            return _product(*args)
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return _call(name, ufunc_method(ufunc, method), args, options)

    def __array_function__(
        self, function: Callable[..., object], _: object, args: Sequence[Any], options: dict[str, object]
    ) -> object:
        if function in _PRODUCTS and len(args) == 2 and not options:
            return _product(*args)
        if function in (np.inner, np.vdot) and all(np.ndim(arg) == 1 for arg in args):
            return _product(*args)
        if function in (np.concatenate, np.hstack, np.stack) and args and isinstance(args[0], list | tuple):
            args = (_Pieces(separated(piece)[0] for piece in args[0]), *args[1:])
        return _call(function.__name__, FUNCTIONS.get(function), args, options)

    def __array__(self, dtype: object = None, copy: bool | None = None) -> np.ndarray:
        if self.size is not None or dtype not in (None, object):
            raise ModelError(
                f"{self!r} has no values until the model is sampled, so it can't become an array. Pass it as it is to "
                "NumPy's functions or credibly.math's, and join vectors with np.concatenate."
            )
        holder = np.empty(1, dtype=object)
        holder.fill(self)
        return holder.reshape(())

    def __getattr__(self, name: str) -> Callable[..., Value]:
        if name not in _METHODS:
            raise AttributeError(f"A parameter has no {name!r}. Its draws are in the fit that sample() returns.")
        return partial(_METHODS[name], self)

    def sum(self, *args: object, **options: object) -> Expr:
        return _METHODS["sum"](self, *args, **options)

    def mean(self, *args: object, **options: object) -> Expr:
        return _METHODS["mean"](self, *args, **options)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.size,) if self.size else ()

    def __pow__(self, exponent: Value) -> Value:
        return self.__array_ufunc__(np.power, "__call__", self, exponent)

    def __rpow__(self, base: Value) -> Value:
        return self.__array_ufunc__(np.power, "__call__", base, self)

    def __matmul__(self, other: object) -> Expr:
        return _product(self, other)

    def __rmatmul__(self, other: object) -> Expr:
        return _product(other, self)

    def _refuse_rounding(self, *_: object) -> NoReturn:
        raise ModelError("A parameter can't be rounded or divided with a remainder: the sampler needs a gradient.")

    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __round__ = _refuse_rounding

    def __setitem__(self, *_: object) -> NoReturn:
        raise ModelError(f"The elements of {self!r} can't be replaced. Use np.where or np.concatenate.")

    def __len__(self) -> int:
        if self.size is None:
            raise TypeError(f"{self!r} is one number, so it has no length. Give the parameter a size.")
        return self.size

    def __iter__(self) -> Iterator["Quantity"]:
        return map(Quantity, self.node)

    def __getitem__(self, index: Any) -> "Quantity":
        rows = index.index if isinstance(index, pd.Series) else None
        if self.size is None:
            return Quantity(self.node[index])
        if isinstance(index, Expr):
            raise ModelError(f"{self!r} can't be indexed by a parameter. Use np.where(test, yes, no).")
        levels = self.labels.levels if self.labels and self.labels.declared else None
        if isinstance(index, slice):
            positions = self._slice(index)
        elif np.ndim(index) == 1 and np.asarray(index).dtype == bool and not isinstance((levels or [0])[0], bool):
            positions, rows = self._mask(index), None
        elif levels is None and type(index) is int and -self.size <= index < 0:
            positions = np.asarray(index + self.size)  # but in a column of codes, -1 is pandas's for a missing value
        else:
            positions = np.asarray(index) if levels is None else self._positions(index, levels)
        node = self.node[positions]
        distinct = levels and node.size and len(np.unique(positions)) == node.size
        picked = tuple(levels[position] for position in positions.tolist()) if levels and distinct else None
        if isinstance(index, slice) and (index.step or 1) < 0:
            picked = None  # b - b[::-1] goes by position, as b - np.flip(b) does
        return Quantity(node, Labels(picked, rows=rows) if picked or rows is not None else None)

    def _slice(self, index: slice) -> np.ndarray:
        if any(isinstance(end, str) for end in (index.start, index.stop)):
            raise ModelError(f"A slice of {self!r} goes by position. To pick labels, list them.")
        return np.arange(len(self))[index]

    def _mask(self, mask: Sized) -> np.ndarray:
        if len(mask) != len(self):
            raise DataError(f"{self!r} has {len(self)} elements, but the mask that picks them has {len(mask)}.")
        return np.flatnonzero(self.in_order(mask, "the mask"))

    def in_order(self, data: object, name: str) -> np.ndarray:
        """Data with a value for each element, in the elements' order."""
        return np.asarray(aligned({repr(str(self)): self, name: data}, repr(str(self)))[0][name])

    def _positions(self, labels: object, levels: Sequence[Label]) -> np.ndarray:
        factor = checked_labels(np.atleast_1d(np.asarray(labels, dtype=object)))
        positions = match_levels(factor.levels, levels)
        if (positions < 0).any():
            unseen = np.array(factor.levels, dtype=object)[positions < 0]
            raise DataError(
                f"{self!r} has no level {listing(unseen)}. It is indexed by its levels, which are {listing(levels)}."
            )
        return positions[factor.codes] if np.asarray(labels, dtype=object).ndim else positions[0]

    def __repr__(self) -> str:
        return repr(self.node)


class _Pieces(tuple[Value, ...]):
    """Vectors that are to be joined, where any other list is one vector."""


@cache
def _let_pandas_defer_products() -> None:
    """pandas leaves its other operators to an object of higher `__pandas_priority__`, but takes `@` by position."""

    def deferring(dot: Callable[..., object]) -> Callable[..., object]:
        return wraps(dot)(
            lambda self, other: _product(self, other) if isinstance(other, Quantity) else dot(self, other)
        )

    for kind in (pd.DataFrame, pd.Series):
        kind.dot = deferring(kind.dot)


def separated(value: object) -> tuple[Any, Labels | None]:
    """A value as an expression or as plain data, and its labels."""
    if isinstance(value, Quantity):
        return value.node, value.labels
    if isinstance(value, Mapping) and value:
        return separated(list(value.values()))[0], Labels(rows=pd.Index(list(value), name="keys", tupleize_cols=False))
    if isinstance(value, pd.Series):
        return separated(value.to_numpy())[0], Labels(rows=value.index)
    if isinstance(value, np.ma.MaskedArray):
        return np.ma.filled(value.astype(float), np.nan), None
    if isinstance(value, _Pieces) or not isinstance(value, list | tuple | np.ndarray):
        return (value.to_numpy() if isinstance(value, pd.Index) else value), None
    if isinstance(value, np.ndarray) and (value.dtype != object or value.ndim != 1):
        return separated(value.item()) if value.dtype == object and not value.ndim else (value, None)
    if not any(isinstance(each, Quantity) for each in value):
        with suppress(TypeError, ValueError):  # what isn't numbers is refused where it is used
            value = np.asarray(value)
        return value, None
    if len(value) > MOST_LISTED:
        raise ModelError(
            f"This lists {len(value):,} calculations one by one, and the limit is {MOST_LISTED:,}. Calculate with "
            "whole vectors, as in b[ids] or X @ np.stack([a, b])."
        )
    pieces = [separated(each)[0] for each in value]
    if any(e.size_of(piece) is not None for piece in pieces):
        raise ModelError("A list of vectors is a table, and a parameter is a number or a vector. Use np.concatenate.")
    return concatenated(pieces), None


def aligned(
    values: Mapping[str, object], first: str | None = None, *, declaring: bool = False
) -> tuple[dict[str, Value], Labels | None]:
    """The values with their elements in one order, and the labels of that order. The keys name them in errors.

    While `declaring` the levels of `first`, a vector without labels is known to be in their order.
    """
    parts = {name: separated(value) for name, value in values.items()}
    plain = {name: value for name, (value, _) in parts.items()}
    labelled = {name: labels for name, (_, labels) in parts.items() if labels}
    bare = [name for name, value in plain.items() if name not in labelled and e.size_of(value) is not None]
    keyed = [name for name, value in values.items() if isinstance(value, Mapping)]
    if keyed and not any(labels.levels for labels in labelled.values()):
        for name in bare:
            raise DataError(f"{keyed[0]} is a dict, but {name} has no labels to match its keys. Give it `levels=`.")
    if not labelled:
        return plain, None
    labels, orders = alignment(labelled, first)
    moved = {name: taken(plain[name], order) for name, order in orders.items() if order is not None}
    if moved and not declaring and (unpaired := [*bare, *(name for name in labelled if name not in orders)]):
        raise DataError(
            f"The labels of {' and '.join(orders)} are in different orders, so it isn't clear which order "
            f"{unpaired[0]} is in. Give it the same labels, as a Series or a dict."
        )
    return plain | moved, labels


def _described(value: object, position: int) -> str:
    if isinstance(value, Quantity):
        return repr(str(value)) if value.node.op is e.INPUT else f"the vector in place {position + 1}"
    if isinstance(value, pd.Series) and value.name is not None:
        return f"the Series {label_text(value.name)!r}"
    return f"the {type(value).__name__} in place {position + 1}"


def _paired(values: Sequence[object]) -> tuple[list[Value], Labels | None]:
    names = [_described(value, position) for position, value in enumerate(values)]
    names = [f"{name} in place {at + 1}" if name in names[:at] else name for at, name in enumerate(names)]
    plain, labels = aligned(dict(zip(names, values, strict=True)))
    return list(plain.values()), labels


def _call(name: str, function: Function | None, args: Sequence[object], options: Mapping[str, object]) -> Any:
    """Apply a function to the operands, once their elements are paired by label."""
    if function is None:
        raise ModelError(
            f"{name}() can't be applied to a parameter. Use the functions in credibly.math, or apply it to the fit's "
            "draws."
        )
    one_axis = {"axis": (None, 0, -1), "out": (None,), "dtype": (None,), "keepdims": (False,)}
    options = {key: value for key, value in options.items() if not any(value is each for each in one_axis.get(key, ()))}
    operands = [*args, *options.values()]
    values, labels = (
        ([separated(each)[0] for each in operands], None) if function.pairing == "none" else _paired(operands)
    )
    positional, named = values[: len(args)], dict(zip(options, values[len(args) :], strict=True))
    try:
        result = function.apply(*positional, **named)
    except CrediblyError as error:
        if isinstance(function.apply, Op):
            raise
        raise type(error)(f"{name}() can't be applied here. {error}") from None
    except (TypeError, ValueError, IndexError, AttributeError) as error:
        culprit = f"the argument {listing(options)}" if options else "these arguments"
        raise ModelError(f"{name}() can't be applied to a parameter with {culprit}.") from error
    return Quantity(result, labels if function.pairing == "kept" else None) if isinstance(result, Expr) else result


def _dimensions(value: object) -> int:
    return len(value.shape) if hasattr(value, "shape") else 1 if isinstance(value, Mapping) else np.asarray(value).ndim


def _product(left: Any, right: Any) -> Expr:
    """`left @ right`, for two vectors, or a vector and a table."""
    if not (_dimensions(left) and _dimensions(right)):
        return _call("dot", Function(e.multiply, "kept"), (left, right), {})
    if _dimensions(left) > 1:
        return _table_times(left, right)
    if _dimensions(right) > 1:
        return _table_times(right.T if hasattr(right, "T") else np.transpose(right), left)
    return _call("dot", Function(lambda a, b: e.multiply(a, b).sum(), "dropped"), (left, right), {})


def _table_times(table: object, vector: Quantity) -> Quantity:
    """Columns that have names are paired with the vector by them."""
    try:
        matrix = np.asarray(table, dtype=float)
    except (TypeError, ValueError):
        raise DataError("A table that multiplies a parameter must hold only numbers. Select its columns.") from None
    if (names := getattr(table, "columns", None)) is not None:
        matrix = matrix[:, vector.in_order(pd.Series(np.arange(len(names)), names), "the table's columns")]
    rows = Labels(rows=table.index) if isinstance(table, pd.DataFrame) else None
    return Quantity(e.matvec(matrix, vector.node), rows)
