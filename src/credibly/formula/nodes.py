"""The tree of an expression, and ways to walk it.

A sum of thousands of terms is a tree thousands deep, so nothing here recurses.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias, TypeGuard, TypeVar

from credibly.records import Record

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Name:
    """A column or a variable."""

    name: str


@dataclass(frozen=True, slots=True, eq=False)
class Constant:
    """A number, text or truth value. `NA` is NaN, and `NULL` is None."""

    value: float | str | bool | None

    # Compared as text, so that TRUE differs from 1 and NA equals itself.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and repr(self.value) == repr(other.value)

    def __hash__(self) -> int:
        return hash(repr(self.value))


@dataclass(frozen=True, slots=True, eq=False)
class Call:
    """A function, an operator or a pair of parentheses, with its arguments. `size` counts the nodes of its tree."""

    function: str
    args: tuple["Node", ...] = ()
    keywords: tuple[tuple[str, "Node"], ...] = ()
    size: int = field(init=False, repr=False)
    _hash: int = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", 1 + sum(node.size if isinstance(node, Call) else 1 for node in children(self)))
        object.__setattr__(self, "_hash", hash((self.function, self.args, self.keywords)))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Call) and self._hash == other._hash and node_state(self) == node_state(other)
        )

    def __reduce__(self) -> tuple[object, ...]:
        return node_from_state, (node_state(self),)

    def with_children(self, nodes: Sequence["Node"]) -> "Call":
        """The same call on other arguments, given in the order of `children`."""
        return _assemble(self.function, [keyword for keyword, _ in self.keywords], nodes)


Node: TypeAlias = Name | Constant | Call


def children(node: Node) -> tuple[Node, ...]:
    """The positional arguments of a call, then the named ones."""
    if not isinstance(node, Call):
        return ()
    return node.args + tuple(value for _, value in node.keywords) if node.keywords else node.args


def is_call(node: Node | None, *functions: str) -> TypeGuard[Call]:
    """Whether the node calls one of these functions or operators."""
    return isinstance(node, Call) and node.function in functions


def walk(node: Node, below: Callable[[Node], Sequence[Node]] = children) -> Iterator[Node]:
    """Every node from left to right, each after those that are `below` it."""
    backwards, waiting = [], [node]
    while waiting:
        backwards.append(waiting.pop())
        waiting.extend(below(backwards[-1]))
    return reversed(backwards)


def fold(
    node: Node, combine: Callable[[Node, list[Result]], Result], below: Callable[[Node], Sequence[Node]] = children
) -> Result:
    """Reduce a tree from its leaves up: `combine` gets each node with the results of those `below` it."""
    results: list[Result] = []
    for current in walk(node, below):
        first = len(results) - len(below(current))
        results[first:] = [combine(current, results[first:])]
    return results[0]


def substitute(node: Node, old: Name, new: Node) -> Node:
    """The tree with `new` wherever it had `old`."""

    def rebuild(current: Node, parts: list[Node]) -> Node:
        return current.with_children(parts) if isinstance(current, Call) else new if current == old else current

    return fold(node, rebuild)


def variables(node: Node) -> tuple[str, ...]:
    """The names in an expression, each once, in the order written."""
    return variables_in([node])


def variables_in(nodes: Iterable[Node]) -> tuple[str, ...]:
    """The names in several expressions, each once, in the order written."""
    return tuple(dict.fromkeys(part.name for node in nodes for part in walk(node) if isinstance(part, Name)))


def node_state(node: Node) -> Record:
    """The tree as a flat list of JSON values, each call after its arguments."""
    state: list[list[object]] = []
    for part in walk(node):
        if isinstance(part, Call):
            state.append(["call", part.function, len(part.args), *(keyword for keyword, _ in part.keywords)])
        elif isinstance(part, Name):
            state.append(["name", part.name])
        else:  # JSON has no infinity or NaN.
            state.append(["number", repr(part.value)] if isinstance(part.value, float) else ["constant", part.value])
    return state


def node_from_state(state: Record) -> Node:
    """The tree that `node_state` described."""
    nodes: list[Node] = []
    for kind, value, *rest in state:
        if kind == "call":
            positional, *keywords = rest
            first = len(nodes) - positional - len(keywords)
            nodes[first:] = [_assemble(value, keywords, nodes[first:])]
        else:
            nodes.append(Name(value) if kind == "name" else Constant(float(value) if kind == "number" else value))
    return nodes[0]


def _assemble(function: str, keywords: Sequence[str], nodes: Sequence[Node]) -> Call:
    positional = len(nodes) - len(keywords)
    return Call(function, tuple(nodes[:positional]), tuple(zip(keywords, nodes[positional:], strict=True)))
