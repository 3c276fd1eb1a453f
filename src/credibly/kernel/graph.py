"""Walk and rewrite expression graphs."""

from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from typing import overload

import numpy as np

from credibly.kernel import expr as e
from credibly.kernel.expr import INPUT, Expr, Value, as_expr


def ordered(outputs: Iterable[Expr], known: Container[Expr] = ()) -> list[Expr]:
    """Every node that the outputs need, each after its arguments, stopping at nodes already known."""
    order: list[Expr] = []
    seen: set[Expr] = set()
    stack = [(node, False) for node in outputs][::-1]
    while stack:
        node, ready = stack.pop()
        if ready:
            order.append(node)
        elif node not in seen and node not in known:
            seen.add(node)
            stack.append((node, True))
            stack += [(arg, False) for arg in reversed(node.args)]
    return order


def inputs_of(*values: Value) -> list[str]:
    """The names of the inputs that the values depend on."""
    return [node.payload for node in ordered(value for value in values if isinstance(value, Expr)) if node.op is INPUT]


def identity(node: Expr) -> Hashable:
    """The key that tells apart nodes of equal operation and arguments. Arrays count by identity, not value."""
    return id(node.payload) if isinstance(node.payload, np.ndarray) else node.payload


def merged(outputs: Sequence[Expr], *, expand: bool = False) -> list[Expr]:
    """The same outputs with shared subexpressions merged and, if asked, composite operations written out."""
    image: dict[Expr, Expr] = {}
    unique: dict[Hashable, Expr] = {}

    def visit(roots: Sequence[Expr]) -> list[Expr]:
        for node in ordered(roots, image):
            args = tuple([image[arg] for arg in node.args])
            key = (node.op, tuple(map(id, args)), node.size, identity(node))
            if key not in unique:
                if expand and node.op.expand:
                    unique[key] = visit([as_expr(node.op.expand(*args))])[0]
                else:
                    unique[key] = Expr(node.op, args, node.size, node.payload)
                image[unique[key]] = unique[key]
            image[node] = unique[key]
        return [image[root] for root in roots]

    return visit(outputs)


class Rewrite:
    """A rewrite of graphs from the leaves up. Values that shared nodes before it still share them after."""

    def __init__(self) -> None:
        self.image: dict[Expr, Expr] = {}

    @overload
    def __call__(self, value: Expr) -> Expr: ...
    @overload
    def __call__(self, value: Value) -> Value: ...
    def __call__(self, value: Value) -> Value:
        if not isinstance(value, Expr):
            return value
        for node in ordered([value], self.image):
            self.image[node] = self.rebuilt(node, tuple([self.image[arg] for arg in node.args]))
        return self.image[value]

    def rebuilt(self, node: Expr, args: tuple[Expr, ...]) -> Expr:
        """The node's replacement, given its rewritten arguments. By default it is the same operation on them."""
        unchanged = all(new is old for new, old in zip(args, node.args, strict=True))
        return node if unchanged else Expr(node.op, args, node.size, node.payload)


class Substitution(Rewrite):
    """Replace inputs by expressions, simplifying again on the way."""

    def __init__(self, replacements: Mapping[str, Value]) -> None:
        super().__init__()
        self.replacements = replacements

    def rebuilt(self, node: Expr, args: tuple[Expr, ...]) -> Expr:
        if node.op is INPUT:
            return as_expr(self.replacements[node.payload])
        if node.op is e.ELEMENT and args[0].op is e.STACK:
            return args[0].args[node.payload]
        if node.op.simplify:
            return node.op(*args)
        return Expr(node.op, args, node.size, node.payload) if args else node
