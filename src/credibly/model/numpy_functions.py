"""What NumPy's functions do to a vector of parameters. Each gives NumPy's own answer, and any other is refused.

They take traced expressions and arrays. `quantity.py` pairs labelled arguments first.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from math import log, pi, prod, sqrt
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from credibly.errors import ModelError
from credibly.kernel import expr as e
from credibly.kernel import functions as f
from credibly.kernel.expr import Expr, Numbers, Value, Vector
from credibly.kernel.external import atan
from credibly.kernel.vectors import accumulated, ascending, concatenated, folded, length, taken
from credibly.memory import require_memory


def _sign(x: Value) -> Value:
    return e.less(0, x) - e.less(x, 0)


def _power(base: Value, exponent: Value) -> Value:
    """A negative base has whole powers, whether they are given as Python's numbers or as NumPy's."""
    if isinstance(exponent, Expr) or np.any(np.mod(exponent, 1)):
        return f.power(base, exponent)
    powers = [e.where(np.equal(exponent, each), f.power(base, int(each)), 0) for each in np.unique(exponent)]
    if np.ndim(exponent) or not exponent:
        return e.as_expr(sum(powers) + np.zeros(e.size_of(base) or ()))
    return f.power(base, int(exponent))


def _arctan2(y: Value, x: Value) -> Value:
    half_turn = e.where(y < 0, -pi, pi)
    return e.where(
        e.absolute(x) < e.absolute(y), half_turn / 2 - atan(x / y), atan(y / x) + e.where(x < 0, half_turn, 0)
    )


def _arcsinh(x: Value) -> Value:
    sign = e.where(x < 0, -1, 1)
    return sign * f.log1p(sign * x + x * x / (1 + f.sqrt(1 + x * x)))


UFUNCS: dict[np.ufunc, Callable[..., Value]] = e.UFUNCS | {
    np.arccos: lambda x: 2 * atan(f.sqrt((1 - x) / (1 + x))),
    np.arccosh: lambda x: f.log(x + f.sqrt(x - 1) * f.sqrt(x + 1)),
    np.arcsin: lambda x: atan(x / f.sqrt(1 - x * x)),
    np.arcsinh: _arcsinh,
    np.arctan2: _arctan2,
    np.arctanh: lambda x: (f.log1p(x) - f.log1m(x)) / 2,
    np.cbrt: lambda x: _sign(x) * f.power(abs(x), 1 / 3),
    np.cosh: lambda x: (f.exp(x) + f.exp(-x)) / 2,
    np.exp2: lambda x: f.exp(x * log(2)),
    np.fabs: e.absolute,
    np.hypot: lambda x, y: f.sqrt(x * x + y * y),
    np.invert: lambda x: e.equal(x, 0),
    np.log2: lambda x: f.log(x) / log(2),
    np.log10: lambda x: f.log(x) / log(10),
    np.logical_not: lambda x: e.equal(x, 0),
    np.not_equal: lambda x, y: 1 - e.equal(x, y),
    np.reciprocal: lambda x: 1 / x,
    np.sign: _sign,
    np.sinh: lambda x: (f.expm1(x) - f.expm1(-x)) / 2,
    special.erf: lambda x: 1 - 2 * f.normal_cdf(-sqrt(2) * x),
    special.erfc: lambda x: 2 * f.normal_cdf(-sqrt(2) * x),
    special.log_expit: lambda x: -f.log1p_exp(-x),
    **dict.fromkeys((np.positive, np.conjugate), lambda x: x),
    **dict.fromkeys((np.power, np.float_power), _power),
    **dict.fromkeys((np.deg2rad, np.radians), lambda x: x * (pi / 180)),
    **dict.fromkeys((np.rad2deg, np.degrees), lambda x: x * (180 / pi)),
}
ASSOCIATIVE = (np.add, np.multiply, np.maximum, np.minimum, np.logaddexp)  # these can reduce and accumulate


class Function(NamedTuple):
    """A NumPy function for parameters. `pairing` says what becomes of its arguments' labels.

    Under "kept", the arguments' elements are paired, and the result's go with them. Under "dropped" they are paired,
    and the result has no labels. Under "none" the function goes by position alone.
    """

    apply: Callable[..., Value | tuple[int, ...]]
    pairing: Literal["kept", "dropped", "none"] = "none"


def _fold(join: Callable[[Value, Value], Value]) -> Function:
    return Function(lambda a: a.sum() if join is e.add else folded(join, a))


def _running(join: Callable[[Value, Value], Value]) -> Function:
    return Function(lambda a: accumulated(join, e.as_expr(concatenated([a]))), "kept")


def ufunc_method(ufunc: np.ufunc, method: str) -> Function | None:
    if method == "__call__":
        return Function(UFUNCS[ufunc], "kept") if ufunc in UFUNCS else None
    methods = {"reduce": _fold, "accumulate": _running}
    return methods[method](UFUNCS[ufunc]) if ufunc in ASSOCIATIVE and method in methods else None


def _require_data(*values: object) -> None:
    if any(isinstance(value, Expr) for value in values):
        raise ModelError("One of its arguments is a parameter, where it takes only data.")


def _rearranged(pieces: Sequence[Value], arrange: Callable[..., np.ndarray]) -> Value:
    """NumPy arranges the elements' positions, and the elements follow."""
    if any(not isinstance(piece, Expr) and np.ndim(piece) > 1 for piece in pieces):
        raise ModelError("It would make a table, and a parameter is a number or a vector.")
    starts = np.cumsum([0, *map(length, pieces)])
    places = [
        start + np.arange(size) if (size := e.size_of(piece)) is not None else start
        for start, piece in zip(starts, pieces, strict=False)
    ]
    positions = np.asarray(arrange(*places))
    if positions.ndim > 1 or not positions.size:
        raise ModelError(f"It would have the shape {positions.shape}, and a parameter is a number or a vector.")
    whole = concatenated(pieces)
    return taken(whole, positions) if positions.ndim else whole[positions]


def _moves(function: Callable[..., np.ndarray]) -> Function:
    def apply(a: Value, *args: object, **options: object) -> Value:
        _require_data(*args, *options.values())
        return _rearranged([a], lambda positions: function(positions, *args, **options))

    return Function(apply)


def _joins(function: Callable[..., np.ndarray]) -> Function:
    def apply(pieces: Sequence[Value]) -> Value:
        return _rearranged(list(pieces), lambda *places: function(places))

    return Function(apply)


def _insert(arr: Value, obj: np.ndarray, values: Value) -> Value:
    _require_data(obj)
    return _rearranged([arr, values], lambda old, new: np.insert(old, obj, new))


def _linear(function: Callable[[np.ndarray], np.ndarray], vector: Value) -> Value:
    """A function that is linear in the vector, as the matrix of what it makes of each element."""
    size = length(vector)
    shape = np.shape(function(np.zeros(size)))
    require_memory(size * (size + 2 * prod(shape)), "Its matrix", "Use a shorter vector.")
    result = e.matvec(np.column_stack([function(unit) for unit in np.eye(size)]), concatenated([vector]))
    return result if shape else result[0]


def _convolve(a: Value, v: Value, mode: Literal["full", "same", "valid"] = "full") -> Value:
    vector, data = (a, v) if isinstance(a, Expr) else (v, a)
    _require_data(data)
    return _linear(lambda unit: np.convolve(unit, np.asarray(data), mode), vector)


def _interp(x: np.ndarray, xp: np.ndarray, fp: Value) -> Value:
    _require_data(x, xp)
    return _linear(lambda unit: np.interp(x, xp, unit), fp)


def _average(a: Vector, *, weights: Vector | None = None) -> Value:
    return a.mean() if weights is None else (a * weights).sum() / weights.sum()


def _variance(a: Expr, *, ddof: float = 0) -> Value:
    return f.square(a - a.mean()).sum() / np.float64(length(a) - ddof)


def _quantile(a: Expr, q: Numbers) -> Value:
    _require_data(q)
    places, ordered = np.quantile(np.arange(length(a)), q), concatenated([ascending(a)])
    below, above = np.floor(places).astype(int), np.ceil(places).astype(int)
    return ordered[below] + (ordered[above] - ordered[below]) * (places - below)


def _diff(a: Vector, n: int = 1, *, prepend: Value | None = None, append: Value | None = None) -> Value:
    a = concatenated([piece for piece in (prepend, a, append) if piece is not None]) if n else a
    if not 0 <= n < length(a):
        raise ModelError(f"Differences of order {n} need more than {length(a)} elements.")
    return reduce(lambda vector, _: vector[1:] - vector[:-1], range(n), a)


def _clip(
    a: Value,
    a_min: Value | None = None,
    a_max: Value | None = None,
    *,
    min: Value | None = None,
    max: Value | None = None,
) -> Value:
    for limit, bound in ((f.maximum, a_min), (f.maximum, min), (f.minimum, a_max), (f.minimum, max)):
        a = a if bound is None else limit(a, bound)
    return a


def _norm(x: Expr, ord: float = 2) -> Value:
    if ord in (np.inf, -np.inf):
        return folded(f.maximum if ord > 0 else f.minimum, abs(x))
    return f.power(e.as_vector(f.power(abs(x), ord)).sum(), 1 / ord) if ord else (x != 0).sum()


def _like(fill: float) -> Function:
    return Function(lambda a: np.full(a.size or (), fill))


FUNCTIONS: dict[Callable[..., object], Function] = {
    np.all: Function(lambda a: (a == 0).sum() == 0),
    np.any: Function(lambda a: (a != 0).sum() > 0),
    np.append: Function(lambda arr, values: _rearranged([arr, values], np.append)),
    np.average: Function(_average, "dropped"),
    np.clip: Function(_clip, "kept"),
    np.convolve: Function(_convolve),
    np.copy: Function(lambda a: a, "kept"),
    np.count_nonzero: Function(lambda a: (a != 0).sum()),
    np.cumprod: _running(e.multiply),
    np.cumsum: _running(e.add),
    np.diff: Function(_diff),
    np.insert: Function(_insert),
    np.interp: Function(_interp),
    np.linalg.norm: Function(_norm),
    np.mean: Function(lambda a: a.mean()),
    np.median: Function(lambda a: _quantile(a, 0.5)),
    np.ndim: Function(lambda a: int(a.size is not None)),
    np.ones_like: _like(1.0),
    np.percentile: Function(lambda a, q: _quantile(a, q / 100)),
    np.polyval: Function(lambda p, x: reduce(lambda total, each: total * x + each, p, 0 * x)),
    np.prod: _fold(e.multiply),
    np.ptp: Function(lambda a: folded(f.maximum, a) - folded(f.minimum, a)),
    np.quantile: Function(_quantile),
    np.shape: Function(lambda a: (a.size,) if a.size else ()),
    np.size: Function(lambda a: length(a)),
    np.sort: Function(lambda a: ascending(a)),
    np.std: Function(lambda a, *, ddof=0: f.sqrt(_variance(a, ddof=ddof))),
    np.sum: _fold(e.add),
    np.var: Function(_variance),
    np.where: Function(lambda condition, x, y: e.where(condition, x, y), "kept"),
    np.zeros_like: _like(0.0),
    **dict.fromkeys((np.max, np.amax), _fold(f.maximum)),
    **dict.fromkeys((np.min, np.amin), _fold(f.minimum)),
    **dict.fromkeys((np.ravel, np.atleast_1d), Function(lambda a: concatenated([a]), "kept")),
    **{each: _moves(each) for each in (np.delete, np.flip, np.flipud, np.repeat, np.roll, np.take, np.tile)},
    **{each: _joins(each) for each in (np.concatenate, np.hstack, np.stack)},
}
