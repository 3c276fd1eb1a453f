"""Expressions over variables whose names may hold any character."""

from collections.abc import Mapping

import numpy as np
import pytest

from credibly.errors import FormulaError
from credibly.formula import Call, Constant, Name, evaluate_node, parse_over

X = np.array([-1.0, 0.25, 0.5, 2.0])
NAMES = ["b_x", "b_woolB", "b_woolB:tensionM", "r_g[a b,Intercept]", "b_Age", "b_Age>35", "theta[2]", "r_g[it's,x]"]
DRAWS = {name: X + 10 * position for position, name in enumerate(NAMES)}


def evaluate_over(text, values):
    return evaluate_node(parse_over(text, values), values)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("b_woolB:tensionM-b_woolB", X * 0 + 10),
        ("2*r_g[a b,Intercept]", 2 * (X + 30)),
        ("`r_g[a b,Intercept]` + r_g[it's,x]", 2 * X + 100),
        ("b_Age>35", X + 50),
        ("b_Age>35>50", X > 0),
        ("b_Age>350", X > 310),
        ("b_Age > 40", X > 0),
        ("theta[2]^2/1e1", (X + 60) ** 2 / 10),
        ("b_x<-0.5", X < -0.5),
        ("0 < b_x < 1", (X > 0) & (X < 1)),
        ("not b_x > 0 or(b_x > 1 and TRUE)", (X <= 0) | (X > 1)),
        ("log(exp (b_x), base = 2) * pi", X / np.log(2) * np.pi),
        ("ifelse(b_x > 0, sqrt(b_x), 0)", np.sqrt(np.maximum(X, 0))),
    ],
)
def test_values(text, expected):
    result = evaluate_over(text, DRAWS)
    assert result.dtype == expected.dtype
    np.testing.assert_allclose(result, expected)


def test_a_hypothesis_parses_into_its_sides():
    assert parse_over("theta[2] = 0", NAMES) == Call("=", (Name("theta[2]"), Constant(0.0)))


def test_draws_keep_their_shape_and_a_variable_may_be_named_like_a_function():
    assert evaluate_over("exp(exp) > 1", {"exp": X.reshape(2, 2)}).tolist() == [[False, True], [True, True]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("b_xx > 0", "'b_xx'. Did you mean 'b_x'"),
        ("theta[3] > 0", r"Did you mean 'theta\[2\]'"),
        ("b_woolB:tensionH > 0", "Did you mean 'b_woolB:tensionM'"),
        ("log(b_x) > 0", "undefined in 1 of 4 draws"),
        ("b_x > mean(b_x)", "each draw alone"),
        ("b_x = 0", "Compare with"),
        ("theta[2] > > 1", r"theta\[2\] > > 1\n {15}\^"),
    ],
)
def test_bad_expressions_are_explained(text, message):
    with pytest.raises(FormulaError, match=message):
        evaluate_over(text, DRAWS)


def test_only_the_named_variables_are_read():
    class Lazy(Mapping):
        def __getitem__(self, name):
            return {"r[7]": X}[name]

        def __iter__(self):
            raise AssertionError("the names were listed")

        def __len__(self):
            return 100_000

    assert evaluate_over("r[7] > 0", Lazy()).sum() == 3
