"""An order that is only the alphabet's is never taken silently."""

import pickle
import re
import warnings

import numpy as np
import pandas as pd
import pytest

import credibly as cb
from credibly.regression import order

LIKERT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def ratings(labels):
    x = np.linspace(-2, 2, 120)
    noisy = x + np.random.default_rng(0).normal(size=120)
    return pd.DataFrame({"x": x, "r": np.array(labels)[pd.qcut(noisy, len(labels), labels=False)]})


def sorted_by_pandas(labels):
    data = ratings(labels)
    return data.assign(r=pd.Categorical(data["r"], ordered=True))


@pytest.mark.parametrize(
    "labels",
    [
        LIKERT,
        ["low", "medium", "high"],
        ["grade1", "grade2", "grade10"],
        ["under 18", "18-64", "65+"],
        ["$5,000 to 9,999", "$10,000 to 19,999", "$20,000+"],
    ],
)
def test_the_advice_gives_the_order_that_was_meant(labels):
    for formula, data in [("r", ratings(labels)), ("ordered(r)", ratings(labels)), ("r", sorted_by_pandas(labels))]:
        with pytest.raises(cb.DataError) as caught:
            cb.default_prior(f"{formula} ~ x", data, "cumulative")
        advised = re.search(r"Write (ordered.*\)\))", str(caught.value))[1]
        assert advised == f"ordered(r, levels = c({', '.join(map(repr, labels))}))"
    assert cb.brm(f"{advised} ~ x", data, "cumulative", seed=1).prob("b_x > 0") > 0.99


@pytest.mark.parametrize("term", ["mo(ordered(r))", "ordered(r)", "mo(factor(r, ordered = TRUE))"])
@pytest.mark.parametrize("labels", [["selten", "manchmal", "oft"], ["S", "M", "L"]])
def test_predictors_and_unknown_words_are_refused_too(term, labels):
    with pytest.raises(cb.DataError, match=r"alphabetical order.*List every category"):
        cb.default_prior(f"x ~ {term}", ratings(labels))


def test_a_few_declared_words_may_have_been_listed_so():
    with pytest.warns(cb.DataWarning, match="egg < larva < pupa"):
        cb.default_prior("r ~ x", sorted_by_pandas(["egg", "larva", "pupa"]), "cumulative")


@pytest.mark.parametrize(
    "labels",
    [
        list("abc"),
        [f"grade{at}" for at in range(1, 6)],
        ["Stage I", "Stage II", "Stage III", "Stage IV"],
        ["1 - poor", "2 - fair", "3 - good"],
        ["a. low", "b. high"],
        ["mild", "moderate", "severe"],
        ["no", "yes"],
    ],
)
def test_labels_that_show_their_order_pass(labels):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for formula, data in [("ordered(r)", ratings(labels)), ("r", sorted_by_pandas(labels))]:
            assert len(cb.default_prior(f"{formula} ~ x", data, "cumulative"))


def test_the_summary_shows_the_order_of_a_monotonic_term_also_in_a_fit_saved_unchecked(monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(order, "evident_order", list)
        saved = pickle.dumps(cb.brm("x ~ mo(ordered(r))", ratings(["low", "mid", "high"]), seed=1))
    assert "mo(ordered(r)): high < low < mid" in str(pickle.loads(saved))
