"""Advice in errors leads to the model that was asked for."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import special

import credibly as cb

DATA = pd.DataFrame({"x": np.linspace(0.1, 0.9, 9), "s": [1, 2, 3] * 3, "f": [3, 5, 2] * 3, "g": list("abc") * 3})


def refusal(*arguments):
    with pytest.raises(cb.CrediblyError) as caught:
        cb.default_prior(*arguments)
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("logit", special.logit),
        ("expit", special.expit),
        ("probit", special.ndtri),
        ("np.square", np.square),
        ("log1m", lambda x: np.log(1 - x)),
    ],
)
def test_the_function_to_write_is_the_same_function(name, function):
    advised = re.search(r"Write (.*)\.$", refusal(f"s ~ {name}(x)", DATA))[1].replace("(p)", "(x)")
    np.testing.assert_allclose(
        cb.brm(f"{advised} ~ 1", DATA, sample_prior="only").outcomes(), function(DATA["x"]), atol=1e-12
    )


@pytest.mark.parametrize("term", ["lag(x)", "asin(x)", "np.arcsin(x)", "sinh(x)", "cumsum(x)", "np.maximum(x, 0)"])
def test_no_other_function_is_offered_as_a_spelling(term):
    assert "Did you mean" not in refusal(f"s ~ {term}", DATA)


@pytest.mark.parametrize("family", ["quasipoisson", "quasibinomial", "com_poisson", "dirichlet_multinomial"])
def test_no_other_family_is_offered_as_a_spelling(family):
    assert "Did you mean" not in refusal("s ~ x", DATA, family)


def test_failures_are_not_taken_for_trials():
    assert "s | trials(s + f) ~" in refusal("cbind(s, f) ~ x", DATA, "binomial")


def test_the_advice_for_cmc_leaves_out_the_first_level():
    with pytest.raises(cb.ArgumentError) as caught:
        cb.bf("s ~ 0 + f", cmc=False)
    advised = re.search(r"as in (0 \+ .*)\.$", str(caught.value))[1]
    assert len(cb.brm(f"s ~ {advised}", DATA.assign(f=DATA["g"]), seed=1).fixef()) == 2
