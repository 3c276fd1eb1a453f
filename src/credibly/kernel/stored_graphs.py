"""Expression graphs as saved records, for custom families and for models written with `cb.Model`."""

from collections.abc import Mapping

import numpy as np

from credibly.kernel import expr as e
from credibly.kernel import external
from credibly.kernel import functions as f
from credibly.kernel.expr import Op, Value, as_expr
from credibly.kernel.graph import ordered
from credibly.records import Record

# The keys are part of the file format. Add one for a new operation, and never change or remove one.
STORED_OPS: dict[str, Op] = {
    "literal": e.LITERAL,
    "input": e.INPUT,
    "data": e.DATA,
    "index": e.INDEX,
    "matrix": e.MATRIX,
    "sum": e.SUM,
    "element": e.ELEMENT,
    "gather": e.GATHER,
    "matvec": e.MATVEC,
    "stack": e.STACK,
    "add": e.add,
    "subtract": e.subtract,
    "multiply": e.multiply,
    "divide": e.divide,
    "negative": e.negative,
    "absolute": e.absolute,
    "less": e.less,
    "less_equal": e.less_equal,
    "equal": e.equal,
    "both": e.both,
    "either": e.either,
    "where": e.where,
    "scale": e.scale,
    "sqrt": f.sqrt,
    "exp": f.exp,
    "expm1": f.expm1,
    "log": f.log,
    "log1p": f.log1p,
    "log1p_unit": f.log1p_unit,
    "lgamma": f.lgamma,
    "digamma": f.digamma,
    "erfcx": f.erfcx,
    "maximum": f.maximum,
    "minimum": f.minimum,
    "untracked": f.untracked,
    "square": f.square,
    "inv_logit": f.inv_logit,
    "log1p_exp": f.log1p_exp,
    "log1m_exp": f.log1m_exp,
    "log_sum_exp": f.log_sum_exp,
    "tanh": f.tanh,
    "normal_cdf": f.normal_cdf,
    "log_normal_cdf": f.log_normal_cdf,
    "inv_cloglog": f.inv_cloglog,
    "gammainc": external.gammainc,
    "gammaincc": external.gammaincc,
    "betainc": external.betainc,
    "owens_t": external.owens_t,
    "i1e": external.i1e,
    "i0e": external.i0e,
    "sin": external.sin,
    "cos": external.cos,
    "tan": external.tan,
    "atan": external.atan,
}
_STORED_NAMES = {op: name for name, op in STORED_OPS.items()}


def graph_state(outputs: Mapping[str, Value]) -> Record:
    """Named expressions as JSON values and arrays."""
    roots = {name: as_expr(value) for name, value in outputs.items()}
    number = {node: position for position, node in enumerate(ordered(roots.values()))}
    nodes = [[_STORED_NAMES[node.op], [number[arg] for arg in node.args], node.size, node.payload] for node in number]
    return {"nodes": nodes, "outputs": {name: number[root] for name, root in roots.items()}}


def graph_from_state(state: Record, inputs: Mapping[str, Value]) -> dict[str, Value]:
    """The inverse of `graph_state`. Each operation is checked again, so a damaged file can't index out of bounds."""
    nodes: list[Value] = []
    for name, numbers, _, payload in state["nodes"]:
        op, args = STORED_OPS[name], [nodes[number] for number in numbers]
        match op:
            case e.INPUT:
                nodes.append(inputs[payload])
            case e.LITERAL | e.DATA | e.INDEX | e.MATRIX:
                nodes.append(float(payload) if op is e.LITERAL else np.asarray(payload)[()])
            case e.SUM:
                nodes.append(args[0].sum())
            case e.ELEMENT | e.GATHER:
                nodes.append(e.gather(args[0], payload if op is e.ELEMENT else args[1]))
            case e.MATVEC:
                nodes.append(e.matvec(args[1], args[0]))
            case _ if op.numpy or op.expand:
                nodes.append(op(*args))
            case _:
                raise ValueError(f"unknown operation {name}")
    return {name: nodes[position] for name, position in state["outputs"].items()}
