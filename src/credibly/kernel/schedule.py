"""Fuse a graph's vector operations into as few loops as their dependencies allow.

A sum, a scatter or a vector that is read out of order is complete only when its loop ends, so what needs it belongs
to a later phase. Everything of one length in one phase shares a loop. A likelihood and its derivative fall in the
same phase, so the rows are read once for both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from credibly.kernel import expr as e
from credibly.kernel.expr import Expr
from credibly.kernel.graph import ordered

REDUCTIONS = (e.SUM, e.SCATTER, e.VECMAT)
READS_WHOLE = (e.ELEMENT, e.GATHER, e.MATVEC)  # their first argument
SCANS = (e.RECURRENCE, e.REVERSE_RECURRENCE, e.LAGGED_PRODUCTS, e.STAGE)  # each runs alone, one element at a time
IN_MEMORY = (e.INPUT, e.DATA, e.INDEX, e.SCATTER, e.VECMAT, *SCANS)


@dataclass
class Loop:
    size: int
    goals: list[Expr] = field(default_factory=list)
    body: list[Expr] = field(default_factory=list)  # each after its arguments
    scan: Expr | None = None


def schedule(outputs: Sequence[Expr]) -> tuple[list[Loop], set[Expr]]:
    """The loops in order, and the vectors that they must leave in memory."""
    order = ordered(outputs)
    phase: dict[Expr, int] = {}
    loops: dict[tuple[int, int], Loop] = {}
    stored: set[Expr] = set()

    def add_goal(goal: Expr, source: Expr) -> int:
        assert source.size is not None
        loops.setdefault((phase[source], source.size), Loop(source.size)).goals.append(goal)
        return phase[source] + 1

    def complete(vector: Expr) -> int:
        if vector.op in IN_MEMORY:
            return phase[vector]
        stored.add(vector)
        return add_goal(vector, vector)

    for node in order:
        if node.op in REDUCTIONS:
            phase[node] = add_goal(node, node.args[0])
        elif node.op in SCANS:
            start = max(map(complete, node.args))
            loops[start, -id(node)], phase[node] = Loop(0, scan=node), start + 1
        elif node.op in READS_WHOLE:
            phase[node] = complete(node.args[0])
        else:
            phase[node] = max((phase[arg] for arg in node.args), default=0)
    for output in outputs:
        if output.size is not None:
            complete(output)

    in_order = [loop for _, loop in sorted(loops.items(), key=lambda item: item[0][0])]
    done = {node for node in order if node.size is None or node.op in IN_MEMORY}
    for loop in in_order:
        reductions = list(dict.fromkeys(goal for goal in loop.goals if goal.op in REDUCTIONS))
        wanted = [goal.args[0] if goal.op in REDUCTIONS else goal for goal in loop.goals]
        loop.body = ordered(wanted, done) + reductions
        fresh = set(loop.body)
        for node in loop.body:
            stored.update(arg for arg in node.args if arg not in fresh and arg.size and arg.op not in IN_MEMORY)
        done |= fresh
    return in_order, stored
