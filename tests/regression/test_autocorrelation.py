"""ARMA likelihoods and forecasts, against their recursions written out."""

import numpy as np
import pandas as pd
import pytest
from regression.regression_support import at_values, fitted, table
from scipy import signal, stats

import credibly as cb

DRAWS = 20_000
DATA = table()
SERIES = pd.DataFrame({"t": np.arange(40.0), "y": np.sin(np.arange(40.0) ** 2)})
AR = {"b_Intercept": 0, "ar[1]": 0.8, "sigma": 1}


def one_step_means(y, ar, ma):
    """As in brms, both parts act on what is left of the outcome after the moving average."""
    errors = signal.lfilter([1], [1, *ma], y)
    return signal.lfilter([0, *ar], [1], errors) + signal.lfilter([0, *ma], [1], errors)


def assert_covariance(paths, expected):
    variances = np.diag(expected)
    error = np.sqrt((np.outer(variances, variances) + expected**2) / len(paths))
    assert (np.abs(np.cov(paths.T) - expected) < 5 * error).all()


def test_the_likelihood_follows_each_series_in_the_order_of_time():
    data = DATA.sample(frac=1, random_state=1).reset_index(drop=True)
    values = {"b_Intercept": 30, "b_x": 9, "ar[1]": 0.5, "ar[2]": -0.2, "ma[1]": 0.3, "sigma": 6}
    fit = at_values("y ~ x + arma(time = t, gr = series, p = 2, q = 1)", data, values)
    residuals = (data.y - 30 - 9 * data.x)[data.t.sort_values().index]
    carried = residuals.groupby(data.series).transform(one_step_means, [0.5, -0.2], [0.3])
    expected = stats.norm.logpdf((residuals - carried).sort_index(), 0, 6)
    np.testing.assert_allclose(fit.log_lik()[0], expected)
    np.testing.assert_allclose(fit.log_lik(data)[0], expected)


@pytest.mark.parametrize(
    ("term", "values", "weights"),
    [
        ("ar(time = t)", {"ar[1]": 0.8}, 0.8 ** np.arange(5)),
        ("ma(time = t, q = 2)", {"ma[1]": 0.6, "ma[2]": -0.4}, [1, 0.6, -0.4, 0, 0]),
    ],
)
def test_forecast_paths_have_the_covariance_of_the_process(term, values, weights):
    fit = at_values(f"y ~ {term}", SERIES, {"b_Intercept": 0, "sigma": 2} | values, draws=DRAWS)
    paths = fit.posterior_predict({"t": np.arange(40.0, 45)}, seed=1)
    loadings = 2 * signal.lfilter(weights, [1], np.eye(5), axis=0)
    assert_covariance(paths, loadings @ loadings.T)
    means = fit.posterior_epred({"t": np.arange(40.0, 45)}, ndraws=1)[0]
    assert (np.abs(paths.mean(axis=0) - means) < 5 * paths.std(axis=0) / np.sqrt(DRAWS)).all()


def test_a_forecast_decays_from_the_last_residual_through_steps_that_are_skipped():
    fit = at_values("y ~ ar(time = t)", SERIES, AR, draws=DRAWS)
    new, steps = {"t": [45.0, 42.0]}, np.array([6, 3])
    np.testing.assert_allclose(fit.posterior_epred(new, ndraws=1)[0], SERIES.y.iloc[-1] * 0.8**steps)
    variances = (1 - 0.64**steps) / 0.36
    shared = 0.8**3 * variances[1]
    assert_covariance(fit.posterior_predict(new, seed=1), np.array([[variances[0], shared], [shared, variances[1]]]))


@pytest.mark.parametrize("frequency", ["B", "MS"])
def test_a_weekend_or_a_long_month_is_one_step(frequency):
    dates = pd.date_range("2020-01-01", periods=110, freq=frequency)
    fit = at_values("y ~ ar(time = t)", SERIES.assign(t=dates[:40]), AR)
    np.testing.assert_allclose(fit.posterior_epred({"t": dates[40:]})[0], SERIES.y.iloc[-1] * 0.8 ** np.arange(1, 71))


def test_without_times_new_rows_follow_their_own_series():
    fit = at_values("y ~ ar(gr = g)", SERIES.assign(g=np.repeat(["a", "b"], 20)), AR)
    expected = [0.8 * SERIES.y[19], 0.8 * SERIES.y[39], 0.64 * SERIES.y[19], 0]
    np.testing.assert_allclose(fit.posterior_epred({"g": ["a", "b", "a", "new"]})[0], expected)


def test_a_forecast_uses_the_fitted_latent_values_and_group_effects_for_the_past():
    values = {"b_Intercept": 1, "bsp_mexse": 2, "ar[1]": 0.5}
    fit = at_values("y ~ me(x, se) + (1 | series) + ar(t, series)", DATA, values)
    draw, last = fit.as_draws_df().iloc[0], DATA.iloc[-1]
    level = 1 + draw[f"r_series[{last.series},Intercept]"]
    new = {"x": [3, 3], "se": [1e-12] * 2, "t": [last.t + 1] * 2, "series": [last.series, "new"]}
    expected = level + 6 + 0.5 * (last.y - level - 2 * draw["Xme_mex[120]"])
    assert fit.posterior_epred(new, allow_new_levels=True, seed=1)[0, 0] == pytest.approx(expected)
    with pytest.raises(cb.ArgumentError, match="incl_autocor=False"):
        fit.posterior_epred(new, re_formula="marginal")


def test_a_moving_average_is_recovered():
    y = 3 + signal.lfilter([1, 0.6], [1], np.random.default_rng(1).normal(0, 2, 500))
    draws = fitted("y ~ ma()", {"y": y}).as_draws_df()
    for name, truth in {"b_Intercept": 3, "ma[1]": 0.6, "sigma": 2}.items():
        assert abs(draws[name].mean() - truth) < 4 * draws[name].std()
    assert draws["ma[1]"].std() == pytest.approx(np.sqrt(0.64 / 500), rel=0.25)
