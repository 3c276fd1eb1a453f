"""Reverse-mode differentiation, from one expression graph to another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from credibly.errors import ModelError
from credibly.kernel import expr as e
from credibly.kernel.expr import Expr, Value
from credibly.kernel.graph import ordered

_TESTS = (e.less, e.less_equal, e.equal, e.both, e.either)


def skips_elements(node: Expr) -> bool:
    """Whether it reads only some of a vector's elements."""
    if node.op is not e.GATHER:
        return node.op is e.ELEMENT
    vector, index = node.args
    return not np.bincount(index.payload.astype(np.intp, copy=False), minlength=vector.size or 1).all()


def gradient(output: Expr, inputs: Sequence[Expr]) -> list[Expr]:
    """The derivatives of one number with respect to each input."""
    order = ordered([output])
    active = set(inputs)
    for node in order:
        if node.op not in _TESTS and any(arg in active for arg in node.args):
            active.add(node)

    # Each node's shares of the derivative, kept by the length that they run over until they are all in.
    shares: dict[Expr, dict[int | None, list[Value]]] = defaultdict(lambda: defaultdict(list))
    shares[output][None].append(e.as_expr(1))
    # Below a branch or a lookup, a share of exactly 0 must stay 0: what is not taken may hold NaN.
    branched: set[Expr] = set()

    def adjoint(node: Expr) -> Expr:
        parts = [(reduce(e.add, terms), size) for size, terms in shares[node].items()]
        return e.as_expr(
            reduce(e.add, [e.total(part, size if node.size is None else None) for part, size in parts] or [0])
        )

    for node in reversed(order):
        if node.args and node in active and node in shares:
            for arg, share, size in _pull_back(node, adjoint(node), node in branched):
                if arg in active:
                    shares[arg][size].append(share)
                    if node in branched or node.op in (e.where, e.scale) or skips_elements(node):
                        branched.add(arg)
    return [adjoint(node) if node.size is None else e.spread(adjoint(node), node.size) for node in inputs]


def _pull_back(node: Expr, adjoint: Expr, branched: bool) -> Iterator[tuple[Expr, Value, int | None]]:
    """Each argument, its share of the derivative, and the length that the share runs over."""
    op, first, last = node.op, node.args[0], node.args[-1]
    if op is e.SUM:
        yield first, adjoint, first.size
    elif op is e.SPREAD:
        yield first, adjoint, node.size
    elif op is e.STACK:
        for position, arg in enumerate(node.args):
            yield arg, adjoint if adjoint.size is None else adjoint[position], None
    elif op is e.ELEMENT:
        yield first, e.only_at(node.payload, adjoint, first.size or 1), first.size
    elif op in (e.GATHER, e.MATVEC):
        assert node.size is not None
        transposed = e.SCATTER if op is e.GATHER else e.VECMAT
        yield first, Expr(transposed, (e.spread(adjoint, node.size), last), first.size), first.size
    elif op is e.SCATTER:
        yield first, adjoint if adjoint.size is None else Expr(e.GATHER, (adjoint, last), first.size), first.size
    elif op is e.STAGE:
        args = (*node.args, node, e.spread(adjoint, node.size or 1))
        yield first, Expr(e.STAGE, args, first.size, node.payload.reverse), first.size
    elif op is e.RECURRENCE:
        weights, size = node.args[1], node.size or 1
        carried = Expr(e.REVERSE_RECURRENCE, (e.spread(adjoint, size), weights, last), size)
        yield first, carried, size
        yield weights, Expr(e.LAGGED_PRODUCTS, (carried, node, last), weights.size), weights.size
    elif op is e.where:
        yield node.args[1], e.where(first, adjoint, 0), node.size
        yield last, e.where(first, 0, adjoint), node.size
    elif op.partials is None:
        raise ModelError(f"{op.name}() has no derivative, so it can't be applied to a parameter.")
    else:
        times = e.scale if branched or op is e.scale else e.multiply
        for arg, partial in zip(node.args, op.partials(node, *node.args), strict=True):
            if partial is not None:
                yield arg, times(adjoint, partial), node.size
