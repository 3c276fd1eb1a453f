"""Groups and folds reach the rows that they belong to."""

import pickle

import numpy as np
import pandas as pd
import pytest

import credibly as cb

pytestmark = pytest.mark.filterwarnings("ignore:Dropped:credibly.DataWarning")
DATA = pd.DataFrame({"y": np.random.default_rng(1).normal(size=30), "g": np.repeat(list("abc"), 10)})
DATA.loc[4, "y"] = np.nan
SHUFFLED = DATA.sample(frac=1, random_state=1)


@pytest.fixture(scope="module")
def fit():
    with pytest.warns(cb.DataWarning):
        return cb.brm("y ~ 1", SHUFFLED, seed=1)


@pytest.mark.parametrize("argument", ["group", "folds"])
@pytest.mark.parametrize("given", ["g", DATA["g"], SHUFFLED["g"], SHUFFLED["g"].tolist(), SHUFFLED.dropna()["g"].array])
def test_each_group_is_one_fold(fit, argument, given):
    folds = fit.kfold(**{argument: given}).pointwise["fold"]
    assert sorted(pd.crosstab(folds, DATA["g"]).max()) == [9, 10, 10] and folds.nunique() == 3


def test_a_pooled_model_compares_with_a_multilevel_one(fit):
    wider = fit.update(". ~ . + (1 | g)", prior=cb.prior("normal(0, 0.5)", class_="sd"))
    assert len(cb.loo_compare(fit.kfold(2, group="g"), wider.kfold(2, group=DATA["g"]))) == 2


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (DATA["g"][1:], "lacks the fitted row '0'"),
        (DATA["g"].set_axis([1] * 30), "to_numpy"),
        (DATA["g"].mask(DATA.index == 7), "is missing in row"),
        ([1, 2], "29 rows"),
        ("G", "no column 'G'"),
    ],
)
def test_what_matches_no_rows_is_refused(fit, given, cause):
    with pytest.raises(cb.CrediblyError, match=cause):
        fit.kfold(group=given)


def test_a_saved_fit_asks_for_the_column(fit):
    with pytest.raises(cb.DataError, match=r"group=data\['g'\]"):
        pickle.loads(pickle.dumps(fit)).kfold(group="g")
