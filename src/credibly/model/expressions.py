"""Arithmetic written as text, such as a prior's arguments, turned into numbers or traced expressions."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from inspect import signature

import numpy as np

import credibly.math as math
from credibly.errors import FormulaError, suggestion
from credibly.formula import Call, Constant, Name, Node, deparse
from credibly.kernel import expr as e
from credibly.kernel.expr import Value
from credibly.kernel.functions import power, square


def _unary(function: Callable[[Value], Value]) -> Callable[[Value], Value]:
    return lambda x: function(x)


def _binary(function: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    return lambda a, b: function(a, b)


_ONE_ARGUMENT: dict[str, Callable[..., Value]] = {
    name: getattr(math, name) for name in set(math.__all__) - {"where", "maximum", "minimum"}
}
_ONE_ARGUMENT |= {"abs": e.absolute, "square": square, "plogis": math.inv_logit, "qlogis": math.logit}
_ONE_ARGUMENT |= {"Phi": math.normal_cdf, "pnorm": math.normal_cdf, "(": operator.pos, "I": operator.pos}
_TWO_ARGUMENTS: dict[str, Callable[..., Value]] = {"*": e.multiply, "/": e.divide, "^": power, "pow": power}
_TWO_ARGUMENTS |= {"&": e.both, "|": e.either, "<": e.less, "<=": e.less_equal, "==": e.equal}
_TWO_ARGUMENTS |= dict.fromkeys(("pmax", "fmax"), math.maximum) | dict.fromkeys(("pmin", "fmin"), math.minimum)

FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name: _unary(function) for name, function in _ONE_ARGUMENT.items()},
    **{name: _binary(function) for name, function in _TWO_ARGUMENTS.items()},
    "+": lambda first, *rest: reduce(e.add, rest, first),
    "-": lambda first, *rest: reduce(e.subtract, rest, first) if rest else e.negative(first),
    ">": lambda a, b: e.less(b, a),
    ">=": lambda a, b: e.less_equal(b, a),
    "!=": lambda a, b: 1 - e.equal(a, b),
    "!": lambda a: e.equal(a, 0),
    "inv": lambda x: e.divide(1, x),
    "step": lambda x: e.less_equal(0, x),
    "log2": lambda x: math.log(x) / np.log(2),
    "log10": lambda x: math.log(x) / np.log(10),
    "ifelse": lambda test, yes, no: e.where(test, yes, no),
}


def trace(node: Node, values: Mapping[str, Value], known: Mapping[Node, Value] | None = None) -> Value:
    """The node's value. Its numbers become arguments of the compiled code, so changing them compiles nothing."""
    if known and node in known:
        return known[node]
    if isinstance(node, Name):
        if node.name not in values and node.name != "pi":
            raise FormulaError(
                f"{node.name!r} is no number or parameter. {suggestion(node.name, values) if values else ''}"
            )
        return values.get(node.name, np.float64(np.pi))
    if isinstance(node, Constant):
        if not isinstance(node.value, float | int):
            raise FormulaError(f"{deparse(node)} is not a number.")
        return np.float64(node.value)
    return _apply(node, [trace(arg, values, known) for arg in node.args])


def _apply(call: Call, args: list[Value]) -> Value:
    if call.function == "c" and args and all(isinstance(arg, np.floating) for arg in args):
        return np.array(args)
    if call.function not in FUNCTIONS:
        named = [name for name in FUNCTIONS if name.isidentifier()]
        raise FormulaError(f"{call.function}() can't be used here. {suggestion(call.function, named)}")
    function = FUNCTIONS[call.function]
    if call.keywords:
        raise FormulaError(f"{deparse(call)} names an argument. Give them in order, with no names.")
    try:
        signature(function).bind(*args)
    except TypeError:
        raise FormulaError(f"{deparse(call)} has the wrong number of arguments.") from None
    if call.function in ("^", "pow") and isinstance(args[1], np.floating) and args[1].is_integer():
        args[1] = int(args[1])  # so that a negative number has a square
    return function(*args)
