"""Expressions over draws, whose variables have names such as `r_g[a b,Intercept]` and need no backticks."""

import heapq
import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Mapping, Set

import numpy as np

from credibly.errors import FormulaError, suggestion
from credibly.formula.arguments import Argument, Value
from credibly.formula.columns import Logical
from credibly.formula.evaluation import BUILT_IN, Scope
from credibly.formula.nodes import Name, Node, variables
from credibly.formula.printing import PLAIN_NAME, RESERVED, shown
from credibly.formula.registry import Learned
from credibly.formula.syntax import NUMBER, QUOTED_NAME, STRING, parse_masked, require_text
from credibly.formula.table import Table

_LONGEST_NAME = 500
_WORDS = {"and": "&  ", "or": "| ", "not": "!  "}
_TOKEN = re.compile(
    rf"(?P<literal>{QUOTED_NAME}|{STRING}|{NUMBER}|%[^%\s]*%)"
    rf"|(?P<word>{PLAIN_NAME})(?:(?P<applied>\s*(?:\(|=(?!=)))|(?::[\w.]+)*(?:\[[^\]]*\])?)|\S"
)
# A name can't end within a word or a number, or before an index or the rest of an interaction.
_NAME_END = re.compile(r"(?:(?<![\w.])|(?![\w.]))(?![\[:])")


def parse_over(text: str, names: Iterable[str]) -> Node:
    """The tree of an expression, in which the longest known name wins wherever several readings are possible."""
    require_text(text)
    known = names if isinstance(names, Mapping | Set) else set(names)
    ends = [match.start() for match in _NAME_END.finditer(text)]
    masked, position = list(text), 0
    while token := _TOKEN.search(text, position):
        start, word = token.start(), token["word"]
        candidates = ends[bisect_right(ends, start) : bisect_right(ends, start + _LONGEST_NAME)]
        end = None if token["literal"] else next((end for end in candidates[::-1] if text[start:end] in known), None)
        if end is None and word and not token["applied"] and word not in _WORDS and word not in RESERVED:
            end = token.end()  # An unknown name, kept whole for the message.
        if end is not None:
            masked[start:end] = "x" * (end - start)
        elif word in _WORDS:
            masked[start : token.end("word")] = _WORDS[word]
        position = end or (token.end("word") if word else token.end())
    node = parse_masked(text, "".join(masked))
    for name in variables(node):
        if name not in BUILT_IN:
            _require_known(name, known)
    return node


def evaluate_node(node: Node, values: Mapping[str, np.ndarray]) -> np.ndarray:
    """The value of a parsed expression in each draw. Only the variables that it names are read."""
    scope = _Draws(values)
    result = scope.evaluate(node)
    numbers = result.numbers()
    if undefined := np.count_nonzero(np.isnan(numbers)):
        raise FormulaError(
            f"{shown(node)} is undefined in {undefined} of {numbers.size} draws, as the log or the root of a negative "
            "number is. Restate it so that it has a value in every draw."
        )
    return (numbers != 0 if isinstance(result.value, Logical) else numbers).reshape(scope.shape if numbers.ndim else ())


class _Draws(Scope):
    def __init__(self, values: Mapping[str, np.ndarray]) -> None:
        super().__init__(Table({}, np.empty(0, dtype=np.intp)), {})
        self.values = values
        self.shape: tuple[int, ...] = ()

    def look_up(self, node: Name) -> Value:
        if node.name in BUILT_IN and node.name not in self.values:
            return Argument.literal(BUILT_IN[node.name]).value
        _require_known(node.name, self.values)
        draws = np.asarray(self.values[node.name], dtype=np.float64)
        self.shape = draws.shape or self.shape
        return draws.ravel() if draws.ndim else draws

    def freeze(self, node: Node, learn: Callable[[], Learned]) -> Learned:
        raise FormulaError(
            f"{shown(node)} would mix the draws together, but an expression is computed in each draw alone. "
            "For the smaller or larger of two variables, use pmin() or pmax()."
        )


def _require_known(name: str, known: Collection[str]) -> None:
    if name not in known:
        # Comparing with every one of 100,000 names would take seconds: try the shortest, and its neighbours.
        ordered = sorted(known)
        place = bisect_right(ordered, name)
        likely = [*heapq.nsmallest(500, known, key=len), *ordered[max(0, place - 250) : place + 250]]
        raise FormulaError(f"There is no variable {name!r}. {suggestion(name, likely)}")
