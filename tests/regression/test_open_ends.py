"""Inf as the end of an interval."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import credibly as cb
from credibly.errors import DataError, DataWarning

QUICK = {"seed": 1, "refresh": 0, "chains": 2, "iter": 600}


@pytest.fixture
def data():
    y = np.random.default_rng(0).gamma(4, 1, 60)
    kind = np.resize(["none", "right", "interval", "interval"], 60)
    upper, lower = np.where(np.arange(60) % 4 == 2, y + 1, np.inf), np.resize([-np.inf, 0.1, 0.2], 60)
    return pd.DataFrame({"y": y, "kind": kind, "upper": upper, "lower": lower})


def normal(fit):
    draws = fit.as_draws_df()
    return stats.norm(draws[["b_Intercept"]].to_numpy(), draws[["sigma"]].to_numpy())


def test_censoring(data):
    fit = cb.brm("y | cens(kind, upper) ~ 1", data, **QUICK)
    exact = normal(fit)
    expected = np.where(data.kind == "none", exact.logpdf(data.y), np.log(exact.sf(data.y) - exact.sf(data.upper)))
    np.testing.assert_allclose(fit.log_lik(), expected, rtol=1e-7)
    np.testing.assert_allclose(fit.log_lik(data), expected, rtol=1e-7)


def test_truncation(data, tmp_path):
    cb.brm("y | trunc(lb = lower, ub = upper) ~ 1", data, **QUICK).save(tmp_path / "a.fit")
    fit = cb.load(tmp_path / "a.fit")
    exact = normal(fit)
    mass = exact.cdf(data.upper) - exact.cdf(data.lower)
    np.testing.assert_allclose(fit.log_lik(), exact.logpdf(data.y) - np.log(mass), rtol=1e-7)
    mean = exact.mean() + exact.var() * (exact.pdf(data.lower) - exact.pdf(data.upper)) / mass
    np.testing.assert_allclose(fit.posterior_epred(data), mean, rtol=1e-7)


def test_a_missing_bound_drops_its_row(data):
    data.loc[3, "upper"] = np.nan
    with pytest.warns(DataWarning, match="Dropped 1 of 60 .* 'upper'"):
        assert cb.brm("y | trunc(ub = upper) ~ 1", data, **QUICK).nobs == 59


def test_a_predictor_must_still_be_finite(data):
    with pytest.raises(DataError, match="'upper' has Inf in row 1"):
        cb.brm("y | cens(kind, upper) ~ upper", data)
