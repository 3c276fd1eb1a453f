"""A projection against the plain product."""

import numpy as np
import pytest
from scipy import sparse

from credibly.kernel import expr as e
from credibly.kernel.evaluate import evaluate
from credibly.kernel.graph import inputs_of, ordered
from credibly.kernel.linear import MOST_APART, project

ROWS = 30


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("terms", [0, 1, MOST_APART + 1])
def test_an_offset_and_any_number_of_terms(kind, terms):
    rng, b = np.random.default_rng(terms), e.placeholder("b", 3)
    value = (
        rng.normal(size=ROWS) + b[rng.integers(3, size=ROWS)] + sum(x @ b for x in rng.normal(size=(terms, ROWS, 3)))
    )
    matrix, given = rng.normal(size=(4, ROWS)), {"b": rng.normal(size=(3, 2))}
    projected = project(kind(matrix), value)
    np.testing.assert_allclose(evaluate([projected], given)[0], matrix @ evaluate([value], given)[0])
    assert any(node.size == ROWS for node in ordered([projected])) == (terms > MOST_APART)


def test_terms_on_other_rows_need_no_code():
    own = np.eye(ROWS)[:, :, None]
    value = sum(own[row] @ e.placeholder(f"b{row}", 1) for row in range(ROWS))
    assert inputs_of(project(own[7].T, value)) == ["b7"]
