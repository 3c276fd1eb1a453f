"""gr(g, cov = A), against the exact posterior of a Gaussian model whose scales are known."""

import numpy as np
import pandas as pd
import pytest
from regression.regression_support import fitted

import credibly as cb
from credibly.draws import ess_bulk

RNG = np.random.default_rng(3)
LABELS = [*"abcdefgh"]  # the data lack the last two
ROOT = RNG.normal(size=(8, 3))
A = pd.DataFrame(ROOT @ ROOT.T + np.diag(RNG.uniform(0.2, 1, 8)), LABELS, LABELS)
DATA = pd.DataFrame({"g": np.repeat(LABELS[:6], [1, 2, 5, 3, 1, 8]), "y": RNG.normal(0, 2, 20)})
FORMULA = "y ~ 0 + Intercept + (1 | gr(g, cov = A))"
PRIORS = [cb.prior("normal(0, 2)"), cb.prior("constant(1.5)", "sd"), cb.prior("constant(1)", "sigma")]


def test_fitted_levels_and_their_unseen_relatives_have_the_exact_posterior():
    shuffled = A.loc[RNG.permutation(LABELS), RNG.permutation(LABELS)]
    fit = fitted(FORMULA, DATA, prior=PRIORS, data2={"A": shuffled}, iter=4000)
    draws = fit.posterior_epred({"g": LABELS}, allow_new_levels=True, sample_new_levels="gaussian", seed=1)

    prior = 4 + 1.5**2 * A
    with_data = prior[DATA.g].to_numpy()
    gain = with_data @ np.linalg.inv(prior.loc[DATA.g, DATA.g] + np.eye(len(DATA)))
    mean, covariance = gain @ DATA.y, prior.to_numpy() - gain @ with_data.T
    standardised = np.linalg.solve(np.linalg.cholesky(covariance), (draws - mean).T)
    error = min(ess_bulk(each.reshape(2, -1)) for each in [*standardised, *standardised**2]) ** -0.5
    assert np.abs(standardised.mean(axis=1)).max() < 5 * error
    assert np.abs(np.cov(standardised) - np.eye(8)).max() < 5 * np.sqrt(2) * error


def changed(row, column, value):
    matrix = A.copy()
    matrix.loc[row, column] = value
    return matrix


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (A.to_numpy(), "'A' needs labels"),
        (A.iloc[:, :5], "'A' must be square"),
        (A.drop(index="c", columns="c"), "'A' has no row for 'c' of 'g'"),
        (A.rename(columns={"b": "B"}), "row labelled 'b', but no such column"),
        (A.rename(index={"b": "a"}), "label 'a' in several rows"),
        (changed("b", "d", np.nan), "in the row 'b' and the column 'd'"),
        (changed("b", "d", 9), "isn't symmetric: it has 9 for 'b' with 'd'"),
        (changed("e", "e", 0), "isn't positive definite: given the rows before it, 'e'"),
    ],
)
def test_a_faulty_matrix_is_named_with_its_label(matrix, message):
    with pytest.raises(cb.DataError, match=message):
        cb.brm(FORMULA, DATA, data2={"A": matrix})


def test_a_matrix_that_is_not_given_is_asked_for():
    with pytest.raises(cb.DataError, match="'A', which `data2` lacks"):
        cb.brm(FORMULA, DATA)
