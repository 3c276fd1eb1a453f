"""The algebra of a formula's right side: from `+ - * : / ^ %in%` to a list of terms in R's order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeAlias

from credibly.errors import FormulaError, warn
from credibly.formula import limits
from credibly.formula.nodes import Call, Constant, Name, Node, fold, is_call
from credibly.formula.printing import deparse, shown

# The expressions whose product a term is: one for a main effect, and more for an interaction.
Term: TypeAlias = tuple[Node, ...]
DOT = Name(".")
BARS = ("|", "||")
_OPERATORS = ("+", "-", "*", ":", "/", "^", "%in%", "(")
_Product: TypeAlias = frozenset[Node]


@dataclass(frozen=True)
class Expansion:
    """A right side multiplied out. `idle` holds what was subtracted without being there."""

    intercept: bool
    terms: tuple[Term, ...]
    offsets: tuple[Call, ...]
    groups: tuple[Call, ...]
    idle: tuple[Node, ...]


@dataclass
class _Sum:
    """An ordered set of terms, and whether it adds the intercept, removes it, or (None) says nothing of it."""

    products: dict[_Product, None] = field(default_factory=dict)
    intercept: bool | None = None

    def add(self, products: Iterable[_Product]) -> "_Sum":
        for product in products:
            self.products[product] = None
            limits.require_at_most(limits.TERMS, len(self.products), "terms once the formula is multiplied out")
        return self


def term_label(term: Term) -> str:
    return ":".join(map(deparse, term))


def expand(side: Node, dot: Sequence[str] = ()) -> Expansion:
    """Multiply out a right side, in which `.` stands for the columns `dot`."""
    expander = _Expander(dot)
    total = fold(side, expander.combine, _operands)
    terms = [tuple(sorted(product, key=expander.order.__getitem__)) for product in sorted(total.products, key=len)]
    alone = [term[0] for term in terms if len(term) == 1]
    return Expansion(
        intercept=total.intercept is not False,
        terms=tuple(term for term in terms if not _stands_alone(term[0])),
        offsets=tuple(node for node in alone if is_call(node, "offset")),
        groups=tuple(node for node in alone if _is_group(node) and isinstance(node, Call)),
        idle=tuple(expander.idle),
    )


def _is_group(node: Node) -> bool:
    return is_call(node, "(") and is_call(node.args[0], *BARS)


def _stands_alone(node: Node) -> bool:
    return is_call(node, "offset") or _is_group(node)


def _operands(node: Node) -> Sequence[Node]:
    if not is_call(node, *_OPERATORS) or _is_group(node):
        return ()
    return node.args[:1] if node.function == "^" else node.args


class _Expander:
    def __init__(self, dot: Sequence[str]) -> None:
        self.dot = dot
        self.order: dict[Node, int] = {}
        self.idle: list[Node] = []
        self.pairs = 0

    def combine(self, node: Node, sums: list[_Sum]) -> _Sum:
        """The terms of a node from those of its operands. The left one is changed in place, to keep sums linear."""
        if not sums or not isinstance(node, Call):
            return self._leaf(node)
        if node.function == "(":
            return sums[0]
        if node.function == "^":
            return self._power(node, sums[0])
        left, right = sums if len(sums) == 2 else (_Sum(), sums[0])
        if right.intercept is not None:
            left.intercept = right.intercept != (node.function == "-")
        if node.function == "+":
            return left.add(right.products)
        if node.function == "-":
            if right.products and not any(product in left.products for product in right.products):
                self.idle.append(node.args[-1])
            for product in right.products:
                left.products.pop(product, None)
            return left
        return self._interact(node, left, right)

    def _leaf(self, node: Node) -> _Sum:
        if isinstance(node, Constant):
            if isinstance(node.value, str):
                raise FormulaError(f"{shown(node)} is text. Name a column without quotes, or in backticks.")
            if node.value not in (0, 1):
                raise FormulaError(
                    f"{shown(node)} can't be a term: the only numbers are 1 and 0, for the intercept and its absence. "
                    "Write arithmetic inside I(), as in I(2 * x)."
                )
            return _Sum(intercept=bool(node.value))
        if is_call(node, *BARS):
            raise FormulaError(f"A group term needs its own parentheses, as in y ~ x + (1 | g), but got {shown(node)}.")
        if node == DOT and not self.dot:
            raise FormulaError("Here '.' stands for no columns. Name the terms that you mean.")
        nodes = [Name(name) for name in self.dot] if node == DOT else [node]
        for each in nodes:
            self.order.setdefault(each, len(self.order))
        return _Sum().add(frozenset([each]) for each in nodes)

    def _interact(self, node: Call, left: _Sum, right: _Sum) -> _Sum:
        for side in (left, right):
            self._require_ordinary(node, side)
        lefts, rights = list(left.products), list(right.products)
        if node.function == "/":
            return left.add(self._cross([frozenset(chain(*lefts))], rights))
        if node.function == "*":
            return left.add(rights).add(self._cross(lefts, rights))
        rights = [frozenset(chain(*rights))] if node.function == "%in%" else rights
        return _Sum(intercept=left.intercept).add(self._cross(lefts, rights))

    def _power(self, node: Call, base: _Sum) -> _Sum:
        power = node.args[1].value if isinstance(node.args[1], Constant) else None
        if not isinstance(power, float) or not power.is_integer() or power < 1:
            raise FormulaError(
                f"In a formula, ^ crosses terms and takes a whole number, so {shown(node)} can't be read. "
                f"For a power, write I({deparse(node)})."
            )
        self._require_ordinary(node, base)
        if len(base.products) == 1:
            warn(
                f"In a formula, ^ crosses terms, so {shown(node)} is just {shown(node.args[0])}. "
                f"For a power, write I({deparse(node)})."
            )
        raised = base
        for _ in range(min(int(power), len(base.products)) - 1):
            raised = _Sum(intercept=base.intercept).add(self._cross(list(base.products), list(raised.products)))
        return raised

    def _cross(self, lefts: list[_Product], rights: list[_Product]) -> Iterable[_Product]:
        self.pairs += len(rights) * sum(map(len, lefts)) + len(lefts) * sum(map(len, rights))
        limits.require_at_most(limits.CROSSINGS, self.pairs, "crossings of terms once the formula is multiplied out")
        return (left | right for left in lefts for right in rights)

    @staticmethod
    def _require_ordinary(node: Call, side: _Sum) -> None:
        if not side.products:
            raise FormulaError(f"{shown(node)} crosses a term with no term. Write arithmetic inside I(), as in I(1/x).")
        for product in side.products:
            if len(product) == 1 and _stands_alone(part := next(iter(product))):
                raise FormulaError(f"{shown(part)} can only be added with +, so {shown(node)} can't be read.")
