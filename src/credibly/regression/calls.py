"""Read the arguments of a special term or an addition. What isn't understood is refused."""

from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

import numpy as np

from credibly.errors import FormulaError, listing, suggestion
from credibly.formula import Call, Constant, Frame, Node, deparse
from credibly.formula.formula import truth
from credibly.formula.nodes import is_call
from credibly.model.expressions import trace

Item = TypeVar("Item")


def call_arguments(
    call: Call, options: Sequence[str], example: str, *, inputs: bool = False, required: int = 0
) -> dict[str, Node]:
    """A call's arguments by name, of which the first `required` must be there. NA and NULL count as left out.

    With `inputs`, the unnamed ones are the caller's to read.
    """
    for name, _ in call.keywords:
        if name not in options:
            raise FormulaError(f"{call.function}({name} = ...) isn't supported. {suggestion(name, options)}")
    unnamed = () if inputs else call.args
    named = dict(zip(options, unnamed, strict=False)) | dict(call.keywords)
    arguments = {name: node for name, node in named.items() if deparse(node) not in ("NA", "NULL")}
    complete = all(name in arguments for name in options[:required]) and (call.args or not inputs)
    if len(named) != len(unnamed) + len(call.keywords) or not complete:
        raise FormulaError(f"{deparse(call)} isn't supported in this form. Write it like {example}.")
    return arguments


def require_column(frame: Frame, node: Node, label: str, role: str, advice: str) -> None:
    """Refuse a constant where a column is meant. It would pass for a column with one value in every row."""
    if not frame.varies(node):
        quoted = isinstance(node, Constant) and isinstance(node.value, str)
        raise FormulaError(
            f"{label} has {deparse(node)} as {role}, which must be a column. "
            + ("A column's name takes no quotes." if quoted else advice)
        )


def switch(call: Call, arguments: Mapping[str, Node], name: str, *, default: bool = False) -> bool:
    return truth(arguments[name], call) if name in arguments else default


def _numbers(node: Node, label: str) -> np.ndarray:
    try:
        with np.errstate(all="ignore"):
            values = np.atleast_1d(np.asarray(trace(node, {}), dtype=float))
    except FormulaError as error:
        raise FormulaError(f"{label} needs a number in place of {deparse(node)}. {error}") from None
    if not np.isfinite(values).all():
        raise FormulaError(f"{label} needs a finite number in place of {deparse(node)}.")
    return values


def _only(values: Sequence[Item], node: Node, label: str) -> Item:
    if len(values) != 1:
        raise FormulaError(f"{label} takes one value in place of {deparse(node)}.")
    return values[0]


def one_number(node: Node, label: str) -> float:
    return _only(_numbers(node, label).tolist(), node, label)


def whole_numbers(node: Node, label: str, least: int, most: int) -> list[int]:
    values = _numbers(node, label)
    if (values % 1).any() or not ((least <= values) & (values <= most)).all():
        raise FormulaError(f"{label} needs a whole number from {least} to {most:,} in place of {deparse(node)}.")
    return values.astype(int).tolist()


def whole_number(node: Node, label: str, least: int, most: int) -> int:
    return _only(whole_numbers(node, label, least, most), node, label)


def words(node: Node, label: str, choices: Collection[str]) -> list[str]:
    parts = node.args if is_call(node, "c") else (node,)
    found = [part.value for part in parts if isinstance(part, Constant) and isinstance(part.value, str)]
    if not found or len(found) < len(parts) or not set(found) <= set(choices):
        raise FormulaError(f"{deparse(node)} isn't supported in {label}. The choices are {listing(choices)}.")
    return found


def word(node: Node, label: str, choices: Collection[str]) -> str:
    return _only(words(node, label, choices), node, label)
