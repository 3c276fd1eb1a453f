"""Changing a formula by another, in which `.` stands for what was there."""

from collections.abc import Sequence

from credibly.errors import FormulaError, suggestion
from credibly.formula.formula import dot_columns, split_left, split_sides
from credibly.formula.nodes import Call, Node, substitute, variables
from credibly.formula.printing import deparse, is_operator, shown
from credibly.formula.syntax import parse
from credibly.formula.terms import DOT, Expansion, expand, term_label


def update_formula(old_text: str, change_text: str, columns: Sequence[str] = ()) -> str:
    """The text of a formula after a change such as `". ~ . + z"`. `columns` spell out a `.` in the old formula."""
    (old_left, old_right), (new_left, new_right) = split_sides(old_text), split_sides(change_text)
    if DOT.name in variables(old_right) and columns:
        on_left = () if old_left is None else variables(old_left)
        old_right = parse(_sum_text(expand(old_right, dot_columns(columns, on_left))))
    right = substitute(new_right, DOT, Call("(", (old_right,)))
    if DOT.name in variables(right):
        return f"{_left_text(old_left, new_left)} ~ {deparse(right)}".strip()
    expansion = expand(right)
    if expansion.idle and (absent := [node for node in expansion.idle if node not in expand(old_right).idle]):
        present = _term_texts(expand(old_right))
        raise FormulaError(
            f"The formula has no term {shown(absent[0])} to remove. {suggestion(deparse(absent[0]), present)}"
        )
    return f"{_left_text(old_left, new_left)} ~ {_sum_text(expansion)}".strip()


def _left_text(old: Node | None, new: Node | None) -> str:
    (old_response, old_additions), (response, additions) = split_left(old), split_left(new or old)
    if response is None:
        return ""
    if DOT.name in variables(response):
        if old_response is None:
            if response == DOT and not additions:
                return ""
            raise FormulaError("The old formula has no response for '.' to stand for.")
        bare = response == DOT or not is_operator(old_response)
        response = substitute(response, DOT, old_response if bare else Call("(", (old_response,)))
        additions = old_additions | additions
    return " | ".join(filter(None, [deparse(response), " + ".join(map(deparse, additions.values()))]))


def _term_texts(expansion: Expansion) -> list[str]:
    return [*map(term_label, expansion.terms), *map(deparse, expansion.offsets + expansion.groups)]


def _sum_text(expansion: Expansion) -> str:
    return " + ".join(([] if expansion.intercept else ["0"]) + _term_texts(expansion)) or "1"
