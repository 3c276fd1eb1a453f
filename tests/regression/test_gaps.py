"""Autocorrelation across missing steps, against the dense multivariate normal of the whole series."""

import warnings

import numpy as np
import pandas as pd
import pytest
from regression.regression_support import at_values, examined, fitted
from scipy import signal, stats
from storage.saved_fits import FOLDER

import credibly as cb
from credibly.kernel.compiled import Compiled
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import placeholder
from credibly.model.shortcuts import log_likelihood
from credibly.regression.terms import kalman

pytestmark = pytest.mark.filterwarnings("ignore:Dropped:credibly.DataWarning")
STEPS, SIGMA, DRAWS = 30, 1.7, 20_000
ORDERS = [([0.8], []), ([0.5, -0.3, 0.4], []), ([], [0.7]), ([], [0.5, -0.3]), ([0.6], [0.5]), ([0.9, -0.2], [-0.4])]
orders = pytest.mark.parametrize(("ar", "ma"), ORDERS)


def covariance(ar, ma, steps):
    """Of a series that starts from rest."""
    loadings = SIGMA * signal.lfilter([1, *ma], [1, *np.negative(ar)], np.eye(steps), axis=0)
    return loadings @ loadings.T


def conditional(whole, y, wanted, given):
    """The mean and the covariance at the `wanted` steps."""
    slopes = np.linalg.solve(whole[np.ix_(given, given)], whole[np.ix_(given, wanted)]).T
    return slopes @ y[given], whole[np.ix_(wanted, wanted)] - slopes @ whole[np.ix_(given, wanted)]


def one_by_one(whole, y):
    """Each step's mean and sd, given the outcomes before it."""
    seen = np.flatnonzero(~np.isnan(y))
    moments = [conditional(whole, y, [step], seen[seen < step]) for step in range(len(y))]
    return np.array([(mean[0], np.sqrt(variance[0, 0])) for mean, variance in moments]).T


def series(seed=0):
    y = np.random.default_rng(seed).normal(0, 2, STEPS)
    y[np.array([1, 5, 6, 7, 12, 14, 24]) + seed] = np.nan
    return pd.DataFrame({"t": np.arange(STEPS), "y": y})


def fit_at(ar, ma, data, arguments="time = t, ", draws=1, left="y"):
    values = {f"{kind}[{lag}]": each for kind, own in (("ar", ar), ("ma", ma)) for lag, each in enumerate(own, 1)}
    formula = f"{left} ~ arma({arguments}p = {len(ar)}, q = {len(ma)})"
    return at_values(formula, data, {"b_Intercept": 0, "sigma": SIGMA} | values, draws=draws)


@orders
@pytest.mark.parametrize("layout", ["dropped", "absent", "no time"])
def test_the_likelihood_is_the_joint_normal_of_the_steps_observed(ar, ma, layout):
    parts = [series(seed).assign(g=seed) for seed in range(3)]
    data = pd.concat(parts, ignore_index=True).sort_values("t", kind="stable")
    data = data if layout == "no time" else data.sample(frac=1, random_state=1)
    data = data.dropna() if layout == "absent" else data
    fit = fit_at(ar, ma, data, "gr = g, " if layout == "no time" else "time = t, gr = g, ")
    whole, rows = covariance(ar, ma, STEPS), data.dropna()
    joint = sum(
        stats.multivariate_normal.logpdf(own.y, cov=whole[np.ix_(own.t, own.t)]) for _, own in rows.groupby("g")
    )
    mean, sd = np.hstack([one_by_one(whole, each.y.to_numpy()) for each in parts])[:, rows.index]
    assert fit.log_lik().sum() == pytest.approx(joint)
    np.testing.assert_allclose(fit.log_lik()[0], stats.norm.logpdf(rows.y, mean, sd))
    np.testing.assert_allclose(fit.posterior_epred()[0], mean, atol=1e-12)
    np.testing.assert_allclose(fit.posterior_epred(data)[0, data.y.notna()], mean, atol=1e-12)
    if layout != "no time":
        np.testing.assert_allclose(fit.log_lik(rows), fit.log_lik())
    given = {"b_Intercept": np.zeros(1), "Intercept": np.zeros(1), "sigma#dpar": np.array([SIGMA])}
    given |= {"ar": np.array(ar)[:, None], "ma": np.array(ma)[:, None]}
    (sampled,) = fit.model.posterior().observations
    assert evaluate([log_likelihood(sampled)], given)[0] == pytest.approx(joint)


@pytest.mark.parametrize(("p", "q"), [(1, 0), (3, 0), (0, 1), (0, 2), (1, 1), (2, 3), (4, 1)])
def test_the_filters_gradient_matches_differences(p, q):
    rng = np.random.default_rng(p + 10 * q)
    flags = (rng.random(90) < np.repeat([0.6, 1, 0.6], 30)) * kalman.OBSERVED
    flags[[0, 17, 70]] = kalman.OBSERVED | kalman.START
    places = np.flatnonzero(flags)
    inputs = [placeholder(name, size) if size else None for name, size in (("r", len(places)), ("ar", p), ("ma", q))]
    mean, variance = kalman.traced(flags, places, *inputs)
    output = (rng.normal(size=len(places)) * mean + rng.normal(size=len(places)) * variance).sum()
    function = Compiled(output, [each for each in inputs if each is not None]).workspace()
    point = np.append(rng.normal(size=len(places)), rng.uniform(-0.5, 0.5, p + q))
    differences = [
        (function(point + nudge)[0] - function(point - nudge)[0]) / 2e-6 for nudge in 1e-6 * np.eye(len(point))
    ]
    np.testing.assert_allclose(function(point)[1], differences, atol=1e-6)


@orders
def test_a_forecast_is_the_conditional_normal_whatever_else_is_asked_for(ar, ma):
    data = series(4)  # its last gap is one step before its end
    fit, ahead = fit_at(ar, ma, data, draws=DRAWS), [30, 31, 35]
    mean, expected = conditional(covariance(ar, ma, 36), data.y.to_numpy(), ahead, data.dropna().index)
    for others in ([], [27, 28, 29]):
        new = {"t": ahead + others}
        np.testing.assert_allclose(fit.posterior_epred(new, ndraws=1)[0, :3], mean, atol=1e-12)
        paths, variances = fit.posterior_predict(new, seed=1)[:, :3], np.diag(expected)
        assert (np.abs(paths.mean(axis=0) - mean) < 5 * np.sqrt(variances / DRAWS)).all()
        error = np.sqrt((np.outer(variances, variances) + expected**2) / DRAWS)
        assert (np.abs(np.cov(paths.T) - expected) < 5 * error).all()
    for at, step in enumerate(ahead):
        alone = fit.log_lik({"t": [step], "y": [0.5]}, ndraws=1)
        assert alone[0, 0] == pytest.approx(stats.norm.logpdf(0.5, mean[at], np.sqrt(expected[at, at])))


@orders
def test_simulated_outcomes_are_wider_after_a_gap(ar, ma):
    data = series()
    fit, (mean, sd) = fit_at(ar, ma, data, draws=DRAWS), one_by_one(covariance(ar, ma, STEPS), data.y.to_numpy())
    for new, rows in ((None, data.dropna().index), (data, data.index), (data[["t"]], data.index)):
        scores = (fit.posterior_predict(new, seed=1) - mean[rows]) / sd[rows]
        assert np.abs(scores.mean(axis=0)).max() < 5 / np.sqrt(DRAWS)
        assert np.abs(scores.std(axis=0) - 1).max() < 5 / np.sqrt(2 * DRAWS)


def test_a_series_starts_at_its_first_outcome_and_goes_on_after_its_last_row():
    data = pd.DataFrame({"y": [np.nan, 1, 3, 2, np.nan, np.nan]})
    fit = fit_at([0.5], [], data, "")
    np.testing.assert_allclose(fit.log_lik()[0], stats.norm.logpdf([1, 3, 2], [0, 0.5, 1.5], SIGMA))
    np.testing.assert_allclose(fit.posterior_epred({"any": [0, 0]})[0], [2 / 8, 2 / 16])


def test_a_row_that_lacks_its_series_is_placed_by_its_neighbours_or_refused():
    data = pd.DataFrame({"y": [1.0, 9, 2, 3, 9, 4, 5], "g": ["a", None, "a", "a", None, "b", "b"]})
    np.testing.assert_allclose(fit_at([0.5], [], data, "gr = g, ").posterior_epred()[0], [0, 0.25, 1, 0, 2])
    with pytest.raises(cb.DataError, match=r"Row 2 is a step .* 'g' isn't known"):
        examined("y ~ ar(gr = g)", data.assign(g=["a", None, "b", "a", "b", "a", "b"]))


def test_each_series_may_have_its_own_sigma():
    data = pd.concat([series(0).assign(g=0), series(1).assign(g=1)])
    values = {"b_Intercept": 0, "ar[1]": 0.8, "b_sigma_Intercept": np.log(SIGMA), "b_sigma_g": np.log(3)}
    fit, whole = at_values(cb.bf("y ~ ar(t, g)", "sigma ~ g"), data, values), covariance([0.8], [], STEPS)
    joint = sum(
        stats.multivariate_normal.logpdf(own.y, cov=9**g * whole[np.ix_(own.t, own.t)])
        for g, own in data.dropna().groupby("g")
    )
    assert fit.log_lik().sum() == pytest.approx(joint)


@pytest.mark.parametrize(
    ("formula", "family", "cause"),
    [
        ("y ~ ar(time = t)", "student", "student family"),
        ("y ~ ar(time = t); sigma ~ x", "gaussian", "changes with 'x'"),
        ("y | se(x) ~ ma()", "gaussian", "changes with 'x'"),
    ],
)
def test_where_there_is_no_exact_likelihood_the_way_out_works(formula, family, cause):
    data = series().assign(x=np.linspace(1, 2, STEPS))
    with pytest.raises(cb.DataError, match=rf"gap before row 3.*{cause}.*y \| mi\(\)"):
        examined(formula, data, family)
    imputing = formula.replace("y | ", "y | mi() + ").replace("y ~", "y | mi() ~")
    assert examined(imputing, data, family).observations[0].size == STEPS


def test_new_rows_that_skip_steps_are_answered_only_where_that_is_exact():
    data = series().fillna(1.0).assign(x=np.linspace(1, 2, STEPS))
    heavy = at_values("y ~ ar(time = t)", data, {"b_Intercept": 0, "ar[1]": 0.5}, "student")
    assert heavy.posterior_epred({"t": [32]})[0, 0] == pytest.approx(data.y.iloc[-1] / 8)
    with pytest.raises(cb.DataError, match=r"row 1 of the new data.*student"):
        heavy.log_lik({"t": [32], "y": [0]})
    varying = at_values(cb.bf("y ~ ar(time = t)", "sigma ~ x"), data, {})
    assert varying.posterior_predict({"t": [30, 31], "x": [2, 3]}).shape == (1, 2)
    with pytest.raises(cb.DataError, match="a row for every step"):
        varying.posterior_predict({"t": [31], "x": [3]})


def test_the_posterior_matches_one_that_imputes_the_gaps():
    rng = np.random.default_rng(5)
    g = np.repeat(np.arange(6), 40)
    y = signal.lfilter([1, 0.4], [1, -0.6], rng.normal(size=(6, 40))).ravel() + rng.normal(size=6)[g]
    data = {"g": g, "y": np.where((rng.random(240) < 0.3) & (np.arange(240) % 40 > 0), np.nan, y)}
    priors = [cb.prior("normal(0, 0.4)", "ar", lb=-1, ub=1), cb.prior("normal(0, 0.3)", "ma", lb=-0.9, ub=0.9)]
    names = ["ar[1]", "ma[1]", "sigma", "sd_g__Intercept"]
    ours, theirs = (
        fitted(f"{left} ~ (1 | g) + arma(gr = g)", data, prior=priors, iter=2000).summary().table.loc[names]
        for left in ("y", "y | mi()")
    )
    error = np.sqrt(sum(each["Est.Error"] ** 2 / each["Bulk_ESS"] for each in (ours, theirs)))
    assert ((ours.Estimate - theirs.Estimate).abs() < 5 * error).all()


@pytest.mark.parametrize("ma", [[0.4], [0.5, 0.3]])
def test_a_moving_average_is_not_mistaken_for_its_mirror_image(ma):
    rng = np.random.default_rng(0)
    y = np.where(np.arange(400) % 4 == 1, np.nan, signal.lfilter([1, *ma], [1], rng.normal(size=400)))
    draws = fitted(f"y ~ ma(q = {len(ma)})", {"y": y}, chains=4, iter=400).as_draws_df()
    for name, truth in {"sigma": 1, **{f"ma[{lag}]": each for lag, each in enumerate(ma, 1)}}.items():
        assert abs(draws[name].mean() - truth) < 4 * draws[name].std() < 0.5


def test_the_sampler_admits_just_the_invertible_moving_averages():
    flags, weights = np.array([kalman.OBSERVED | kalman.START]), np.random.default_rng(0).normal(0, 0.7, (3, 200))
    _, variance = kalman.traced(flags, np.array([0]), placeholder("r", 1), None, placeholder("ma", 3))
    admitted = np.isfinite(evaluate([variance], {"r": np.zeros((1, 200)), "ma": weights})[0][0])
    assert admitted.tolist() == [np.abs(np.roots([1, *each])).max() < 1 for each in weights.T]


def test_a_prior_draw_of_missing_outcomes_is_one_of_the_series():
    data = series()
    values = {"Intercept": 0, "ar": 0.8, "sigma": SIGMA}
    priors = [cb.prior(f"constant({value})", class_) for class_, value in values.items()]
    fit = fitted("y | mi() ~ ar()", data, prior=priors, sample_prior="only", iter=DRAWS)
    gaps = np.flatnonzero(data.y.isna())
    expected = covariance([0.8], [], STEPS)[np.ix_(gaps, gaps)]
    error = np.sqrt((np.outer(np.diag(expected), np.diag(expected)) + expected**2) / DRAWS)
    assert (np.abs(fit.as_draws_df().filter(like="Ymi").cov() - expected) < 5 * error).all(axis=None)


def test_correlated_residuals_across_a_gap_are_refused():
    data = series().assign(z=np.cos(np.arange(STEPS)))
    with pytest.raises(cb.DataError, match=r"correlated residuals.*rescor=False"):
        examined("mvbind(y, z) ~ ar()", data)


def test_dropped_rows_stay_steps_through_saving_and_updating(tmp_path):
    data = pd.concat([series(0).assign(g="a"), series(1).assign(g="b")]).sort_values("t").assign(x=np.arange(60.0))
    priors = [cb.prior("normal(0, 0.3)", "ar")]
    direct = fitted("y ~ x + ar(gr = g)", data, prior=priors, iter=20)
    fitted("y ~ x + g", data, iter=20).save(tmp_path / "plain.fit")
    for earlier in (fitted("y ~ x", data, iter=20), cb.load(tmp_path / "plain.fit")):
        with warnings.catch_warnings(action="ignore", category=cb.SamplerWarning):
            updated = earlier.update("y ~ x + ar(gr = g)", prior=priors)
        np.testing.assert_allclose(updated.with_draws(direct.as_draws_df()).log_lik(), direct.log_lik())


def test_moving_a_gap_is_a_change_to_a_saved_fit(tmp_path):
    y = series().y.dropna().to_numpy()
    fitted("y ~ ar()", {"y": np.insert(y, 3, np.nan)}, iter=20, file=tmp_path / "a.fit")
    with pytest.warns(cb.RefitWarning, match="the gaps in the series"):
        fitted("y ~ ar()", {"y": np.insert(y, 9, np.nan)}, iter=20, file=tmp_path / "a.fit")


@pytest.mark.parametrize(
    ("name", "forecast"),
    [
        ("gaps", [1.3152049427, 1.1688942224, 1.127705053]),
        ("gaps-by-row", [1.249467346, 1.2862115434, 1.2895971832]),
        ("uneven", [1.3863279667, 1.321519602, 1.2796662065]),
    ],
)
def test_a_fit_of_format_1_still_takes_each_row_as_a_step(name, forecast):
    """The forecasts are those of the release that saved the fits. Their likelihoods are tested with other formats'."""
    fit = cb.load(FOLDER / f"v1-{name}.fit")
    last = fit.data["t"].max() if "t" in fit.data else 0
    new = {"x": [0] * 3, "g": ["g1"] * 3, "t": last + np.array([1, 2, 40])}
    np.testing.assert_allclose(fit.posterior_epred(new)[0], forecast, atol=1e-9)
    with warnings.catch_warnings(action="ignore", category=cb.SamplerWarning):
        again = fit.update(prior=cb.prior("normal(0, 1)"))
    np.testing.assert_allclose(again.with_draws(fit.as_draws_df()).log_lik(), fit.log_lik())
