"""Model matrices: brms's columns and names, the same for any rows and after saving."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from formula.formula_support import build, through_file
from hypothesis import given, settings
from hypothesis import strategies as st

from credibly.errors import FormulaError
from credibly.formula import Design, Frame, Name, deparse

pytestmark = pytest.mark.filterwarnings("ignore::credibly.errors.CrediblyWarning")

BRMS = json.loads(Path(__file__).with_name("brms_designs.json").read_text())  # Written by brms_designs.R.
DATA = pd.DataFrame(BRMS["data"]).astype({"o": pd.CategoricalDtype(ordered=True)})


@pytest.mark.parametrize("text", BRMS["cases"])
def test_the_matrix_is_that_of_brms(text):
    model, expected = build(text, DATA), BRMS["cases"][text]
    assert list(model.names) == expected["names"]
    np.testing.assert_allclose(model.matrix.T, expected["columns"], rtol=1e-10, atol=1e-12)
    assert model.matrix.flags.f_contiguous
    offset = model.design.offset(model.frame)
    assert offset == pytest.approx(expected["offset"]) if "offset" in expected else offset is None


@pytest.mark.parametrize("text", BRMS["cases"])
def test_a_row_is_the_same_in_any_company_and_after_saving(text):
    model = build(text, DATA)
    saved = Frame.from_state(through_file(model.frame.state())), Design.from_state(through_file(model.design.state()))
    for frame, design in (saved, pickle.loads(pickle.dumps((model.frame, model.design)))):
        assert design.names == model.names
        np.testing.assert_array_equal(design.matrix(frame), model.matrix)
        for rows in ([4], [7, 0, 7]):
            new = DATA.iloc[frame.table.rows[rows]].astype({"o": int, "f": pd.CategoricalDtype(list("zcba"))})
            np.testing.assert_array_equal(design.matrix(frame.on(new, design.nodes)), model.matrix[rows])
            np.testing.assert_array_equal(design.matrix(frame.take(rows)), model.matrix[rows])
        assert design.matrix(frame.take([])).shape == (0, len(design.names))


def test_terms_know_their_columns():
    terms = build("y ~ f * log(x + k)", DATA).design.terms
    assert [(term.label, term.variables, term.columns) for term in terms] == [
        ("f", ("f",), slice(1, 3)),
        ("log(x + k)", ("x", "k"), slice(3, 4)),
        ("f:log(x + k)", ("f", "x", "k"), slice(4, 6)),
    ]


def test_names_that_would_collide_stay_unique():
    numbers = [1, 2, 4]
    data = {"v2": pd.Categorical([0, 1, 1]), "v21": numbers, "v21.1": numbers, "Intercept": numbers}
    model = build("~ v2 + v21 + v21.1 + Intercept + g", data | {"g": ["a", "b c", "bc"]})
    assert model.names == ("Intercept", "v21", "v21.2", "v21.1", "Intercept.1", "gbc", "gbc.1")
    assert model.matrix[:, 4].tolist() == numbers


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.text(min_size=1).filter(lambda text: text != "."), min_size=5, max_size=5, unique=True))
def test_awkward_names_change_only_the_labels(texts):
    x, f, *levels = texts
    codes, numbers = [0, 1, 2, 0, 1, 2], [1.0, 2, 4, 8, 3, 5]
    plain = build("~ x * f", {"x": numbers, "f": pd.Categorical(codes)})
    text = f"~ {deparse(Name(x))} * {deparse(Name(f))}"
    awkward = build(text, {x: numbers, f: pd.Categorical.from_codes(codes, levels)})
    np.testing.assert_array_equal(awkward.matrix, plain.matrix)
    assert len(set(awkward.names)) == len(plain.names)


def test_polynomial_contrasts_stay_orthonormal_with_many_levels():
    contrasts = build("~ ordered(k)", {"k": range(95)}).matrix[:, 1:]
    np.testing.assert_allclose(contrasts.T @ contrasts, np.eye(94), atol=1e-12)


def test_a_huge_matrix_is_refused_before_it_is_made():
    with pytest.raises(FormulaError, match=r"too many columns.*\(1 \| g\)"):
        build("~ factor(a):factor(b)", {"a": range(300), "b": range(300)})
