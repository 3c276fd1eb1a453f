"""Expressions and numbers as text, spelt as R spells them, since the names of coefficients rest on that."""

import json
import math
import re

from credibly.formula.nodes import Call, Constant, Name, Node

PLAIN_NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
RESERVED: dict[str, float | bool | None] = {
    "TRUE": True,
    "FALSE": False,
    "NULL": None,
    "NA": math.nan,
    "NaN": math.nan,
    "Inf": math.inf,
}
_TIGHT = {"/", "^", ":", "%%", "%/%"}
_SPACED = {"+", "-", "*", "~", "=", "|", "||", "&", "&&", "!", "<", "<=", ">", ">=", "==", "!="}


def number_text(number: float) -> str:
    """Up to 15 significant digits, in scientific notation where that is shorter."""
    if not math.isfinite(number):
        return "NA" if math.isnan(number) else "Inf" if number > 0 else "-Inf"
    mantissa, exponent = f"{number + 0.0:.14e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    decimals = max(0, len(mantissa.partition(".")[2]) - int(exponent))
    return min(f"{number + 0.0:.{decimals}f}", f"{mantissa}e{exponent}", key=len)


def is_operator(node: Node) -> bool:
    """Whether the node is written between or before its arguments."""
    return (
        isinstance(node, Call)
        and len(node.args) in (1, 2)
        and (node.function in _TIGHT or node.function in _SPACED or node.function.startswith("%"))
    )


def deparse(node: Node) -> str:
    """The expression as R would print it."""
    pieces: list[str] = []
    waiting: list[Node | str] = [node]
    while waiting:
        match waiting.pop():
            case str(piece):
                pieces.append(piece)
            case Name(name):
                pieces.append(_name_text(name))
            case Constant(value):
                pieces.append(_constant_text(value))
            case Call() as call:
                waiting.extend(reversed(_layout(call)))
    return "".join(pieces)


def shown(node: Node) -> str:
    """The expression in quotes for a message, cut short when it is long."""
    text = node.name if isinstance(node, Name) else deparse(node)
    return f"'{text}'" if len(text) <= 100 else f"'{text[:97]}...'"


def _layout(call: Call) -> list[Node | str]:
    if is_operator(call):
        if len(call.args) == 1:
            return [call.function, call.args[0]]
        return [call.args[0], call.function if call.function in _TIGHT else f" {call.function} ", call.args[1]]
    inside: list[Node | str] = [piece for argument in call.args for piece in (", ", argument)]
    for keyword, value in call.keywords:
        inside += [", ", f"{_name_text(keyword)} = ", value]
    return ["(" if call.function == "(" else f"{call.function}(", *inside[1:], ")"]


def _name_text(name: str) -> str:
    if re.fullmatch(PLAIN_NAME, name) and name not in RESERVED:
        return name
    return "`" + re.sub(r"([`\\])", r"\\\1", name) + "`"


def _constant_text(value: float | str | bool | None) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    return "NULL" if value is None else number_text(value)
