"""Every operation that a user's function can record has a stored name, which doesn't depend on its name in code."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import credibly.math
from credibly.kernel import expr, external, functions
from credibly.kernel.expr import Expr, Op, placeholder
from credibly.kernel.graph import ordered
from credibly.kernel.stored_graphs import STORED_OPS, graph_from_state, graph_state
from credibly.model.numpy_functions import UFUNCS

B = placeholder("b", 3)


def test_every_operation_that_computes_has_one_stored_name():
    defined = {each for module in (expr, functions, external) for each in vars(module).values() if isinstance(each, Op)}
    assert {op for op in defined if op.numpy or op.expand} <= set(STORED_OPS.values())
    assert len(set(STORED_OPS.values())) == len(STORED_OPS)


def test_what_a_user_can_record_has_a_stored_name():
    arity = {"where": 3, "maximum": 2, "minimum": 2}
    values = [B[0], B[[0, 2]], B.sum(), B.mean(), np.eye(3) @ B, B * np.ones(3), 2**B, (B > 0) & ~(B >= 1) | (B == 2)]
    values += [getattr(credibly.math, name)(*[B] * arity.get(name, 1)) for name in credibly.math.__all__]
    values += [apply(*[B] * ufunc.nin) for ufunc, apply in UFUNCS.items() if ufunc is not np.matmul]
    recorded = {node.op for node in ordered(value for value in values if isinstance(value, Expr))}
    assert len(recorded) > 40
    assert recorded <= set(STORED_OPS.values())


def test_renaming_an_operation_changes_no_record(monkeypatch: pytest.MonkeyPatch):
    monkeypatch.setattr(functions.inv_logit, "name", "logistic")
    record = graph_state({"p": functions.inv_logit(B)})
    assert record == {"nodes": [["input", [], 3, "b"], ["inv_logit", [0], 3, None]], "outputs": {"p": 1}}
    assert_allclose(graph_from_state(record, {"b": np.log([1, 3, 4])})["p"], [0.5, 0.75, 0.8])
