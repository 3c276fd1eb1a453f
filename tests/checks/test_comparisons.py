"""Comparisons take the same rows and the same measure: they convert where that is exact, and otherwise refuse."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import credibly as cb

pytestmark = pytest.mark.filterwarnings("ignore::credibly.CrediblyWarning")

ROWS, RNG = 40, np.random.default_rng(3)
DATA = pd.DataFrame({"x": RNG.normal(size=ROWS), "z": RNG.normal(size=ROWS), "g": np.arange(ROWS) % 4})
DATA["y"] = np.exp(0.5 * DATA["x"] + RNG.normal(0, 0.5, ROWS))
DATA["count"] = RNG.poisson(2, ROWS)
DATA["event"] = np.repeat([0, 1], ROWS // 2)
DATA["amount"] = DATA["y"] * (DATA["g"] > 0)
DATA["share"] = np.select([DATA["g"] == 0, DATA["g"] == 1], [0, 1], DATA["y"] / (1 + DATA["y"]))
DATA["c"], DATA["w"] = (DATA["g"] == 1) * 1, 1 + DATA["g"]
DATA["rating"] = RNG.integers(0, 4, ROWS)
DATA["word"] = np.array(list("dcba"))[DATA["rating"]]
DATA["gappy"] = DATA["x"].mask(DATA.index < 4)
UNIT_SIGMA = [cb.prior("normal(0, 2)"), cb.prior("constant(1)", "sigma")]


def fit(formula, family="gaussian", data=DATA, **options):
    return cb.brm(formula, data, family, seed=1, **options)


def gap(a, b):
    """elpd(a) - elpd(b), and its standard error."""
    table = cb.loo_compare(a=a, b=b)
    return table["elpd"]["a"] - table["elpd"]["b"], table["se_diff"].max()


def error(*results):
    return np.linalg.norm(np.concatenate([each.pointwise["mcse_elpd_loo"] for each in results]))


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (("count ~ 1",), ("count ~ 1", "poisson"), "in 40 of 40 rows.* a probability"),
        (("amount ~ 1",), ("amount ~ 1", "hurdle_gamma"), "in 10 of 40 rows.* a probability"),
        (("share ~ 1",), ("share ~ 1", "zero_one_inflated_beta"), "in 20 of 40 rows.* a probability"),
        (("rating ~ 1",), ("rating ~ 1", "cumulative"), "a probability"),
        (("event ~ 1", "student"), ("event ~ 1", "bernoulli"), "a probability"),
        (("log1p(count) ~ 1",), ("count ~ 1", "poisson"), "a probability"),
        (("y | cens(c) ~ 1",), ("y ~ 1",), "censored differently"),
        (("y | cens(2 * c, y + 1) ~ 1",), ("y | cens(2 * c, y + 2) ~ 1",), "censored differently"),
        (("I(-y) | cens(c) ~ 1",), ("y | cens(c) ~ 1",), "can't be converted"),
        (("sqrt(amount) ~ 1",), ("amount ~ 1",), "can't be converted"),
        (("y | weights(w) ~ 1",), ("y ~ 1",), "different weights"),
        (("round(y) ~ 1",), ("y ~ 1",), "other values"),
        (("I(x^2) ~ 1",), ("x ~ 1",), "other values"),
        (("I(y / w) ~ 1",), ("y ~ 1",), "other values"),
        (("I(count > 1) ~ 1", "bernoulli"), ("count ~ 1", "poisson"), "other values"),
        (("mvbind(y, z) ~ 1",), ("y ~ 1",), "resp="),
        ((cb.mvbf("y ~ z", "z ~ y", rescor=False),), ("mvbind(y, z) ~ 1",), "circle"),
        (("y ~ gappy",), ("y ~ 1",), "36 rows and the second to 40"),
    ],
)
def test_different_measures_and_outcomes_are_refused(first, second, cause):
    fits = fit(*first, iter=300), fit(*second, iter=300)
    for compare in (cb.loo_compare, cb.bayes_factor, lambda a, b: cb.loo_compare(a.loo(), b.loo())):
        with pytest.raises(cb.ArgumentError, match=cause):
            compare(*fits)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("count ~ 1", "poisson"), ("count ~ 1", "hurdle_negbinomial")),
        (("I(count - 0.5) | cens('interval', count + 0.5) ~ 1",), ("count ~ 1", "poisson")),
        (("y ~ 1",), ("y ~ 1", "lognormal")),
        (("y ~ 1", "gamma"), ("y ~ 1", "hurdle_gamma")),
        (("amount ~ 1", "hurdle_lognormal"), ("amount ~ 1", "hurdle_gamma")),
        (("event ~ x", "bernoulli"), ("event | trials(1) ~ 1", "binomial")),
        (("event ~ x", "bernoulli"), ("event ~ 1", "categorical")),
        (("rating ~ 1", "cumulative"), ("rating | trials(3) ~ 1", "binomial")),
        (("word ~ 1", "categorical"), ("ordered(word, levels = c('d', 'c', 'b', 'a')) ~ 1", "cumulative")),
        (("y | weights(1) + cens(0) ~ 1",), ("y ~ 1",)),
        (("Surv(y, 1 - c) ~ 1", "cox"), ("y | cens(c) ~ 1", "weibull")),
        (("gappy | mi() ~ z",), ("gappy ~ 1",)),
        (("mvbind(y, z) ~ 1",), (cb.mvbf("z ~ y", "y ~ x", rescor=False),)),
    ],
)
def test_the_same_measure_is_compared_as_it_is(first, second):
    a, b = fit(*first, iter=300).loo(), fit(*second, iter=300).loo()
    assert gap(a, b)[0] == pytest.approx(a.elpd - b.elpd)


@pytest.mark.parametrize("additions", ["", "| cens(c) + weights(w)"])
def test_a_log_response_scores_as_the_lognormal_family(additions):
    logged, direct = (
        fit(f"{y} {additions} ~ 0 + x", family, prior=UNIT_SIGMA)
        for y, family in (("log(y)", "gaussian"), ("y", "lognormal"))
    )
    same_draws = logged.with_draws(direct.as_draws_df())
    table = cb.loo_compare(same_draws, direct)
    np.testing.assert_allclose(table["elpd"], direct.loo().elpd)
    assert table["se_diff"].max() < 1e-9
    assert cb.bayes_factor(logged, direct, log=True) == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("scale(log10(y + 1))", lambda y: (np.log10(y + 1) - np.log10(DATA.y + 1).mean()) / np.log10(DATA.y + 1).std()),
        ("I(1 - 3 / y)", lambda y: 1 - 3 / y),
        ("I((y^0.3 - 1) / 0.3)", lambda y: (y**0.3 - 1) / 0.3),
        ("qnorm(plogis(sqrt(y)))", lambda y: stats.norm.ppf(stats.logistic.cdf(np.sqrt(y)))),
        ("qlogis(pnorm(log(y, base = 3)))", lambda y: stats.logistic.ppf(stats.norm.cdf(np.log(y) / np.log(3)))),
        ("expm1(-log2(2 * log1p(y)))", lambda y: np.expm1(-np.log2(2 * np.log1p(y)))),
        ("exp(0.5^y)", lambda y: np.exp(0.5**y)),
    ],
)
def test_a_transformed_response_gets_its_jacobian(text, function):
    a, b = fit(f"{text} ~ 1", iter=300).loo(), fit("y ~ 1", iter=300).loo()
    slope = (function(DATA["y"] + 1e-6) - function(DATA["y"] - 1e-6)) / 2e-6
    assert gap(a, b)[0] == pytest.approx(a.elpd + np.log(np.abs(slope)).sum() - b.elpd, abs=1e-5)


def different_rows():
    left, right = DATA.drop([0, 1]), DATA.drop([2, 3])
    yield "event ~ x", DATA.assign(x=left["x"]), "event ~ z", DATA.assign(z=right["z"])
    yield "event ~ x", left, "event ~ z", right
    yield "event ~ x", left.reset_index(), "event ~ x", right.reset_index()
    yield "event ~ x", DATA[::2].reset_index(), "event ~ z", DATA[1::2]
    repeated = DATA.assign(x=left["x"], z=right["z"]).set_axis(["same"] * ROWS)
    yield "event ~ x", repeated, "event ~ z", repeated


@pytest.mark.parametrize(("first", "left", "second", "right"), list(different_rows()))
def test_equal_outcomes_are_not_the_same_rows(first, left, second, right):
    a, b = fit(first, "bernoulli", left, iter=300), fit(second, "bernoulli", right, iter=300)
    assert np.array_equal(a.outcomes(), b.outcomes())
    for compare in (cb.loo_compare, cb.bayes_factor):
        with pytest.raises(cb.ArgumentError, match="same rows of one table"):
            compare(a, b)


SHUFFLED = DATA.sample(frac=1, random_state=1)


@pytest.mark.parametrize(
    "data",
    [
        SHUFFLED,
        SHUFFLED.reset_index(drop=True),
        SHUFFLED.sort_values("event").to_dict("list"),
        DATA.dropna(),
        DATA.dropna().reset_index(drop=True),
        DATA.set_axis([f"person {at}" for at in range(ROWS)]),
        DATA.set_index(["g", "word"]),
    ],
)
def test_the_same_rows_are_found_in_any_order(data):
    a = fit("event ~ gappy", "bernoulli", iter=300)
    b = fit("event ~ gappy", "bernoulli", data, iter=300).with_draws(a.as_draws_df())
    assert gap(a, b) == pytest.approx((0, 0), abs=1e-9)


def test_a_rescaled_predictor_and_saved_results_can_be_compared(tmp_path):
    labelled = DATA.set_axis(pd.date_range("2020-01-01", periods=ROWS))
    a = fit("event ~ gappy", "bernoulli", labelled)
    a.save(tmp_path / "a.fit")
    result = pickle.loads(pickle.dumps(a.loo()))
    assert result.pointwise.index.equals(labelled.index[4:])
    assert gap(cb.load(tmp_path / "a.fit"), result) == pytest.approx((0, 0), abs=1e-9)
    scaled = fit("event ~ gappy", "bernoulli", DATA.assign(gappy=10 * DATA["gappy"] + 3)).loo()
    assert abs(gap(result, scaled)[0]) < 5 * error(result, scaled)


def test_a_model_compares_with_a_formula():
    model = cb.Model()
    model.observe("outcome", "gaussian", DATA["y"], mu=model.param("b", "normal(0, 2)") * DATA["x"].to_numpy(), sigma=1)
    as_model = model.sample(seed=1)
    assert cb.bayes_factor(as_model, fit("y ~ 0 + x", prior=UNIT_SIGMA), log=True) == pytest.approx(0, abs=0.03)
    with pytest.raises(cb.ArgumentError, match="a probability"):
        counts = cb.Model()
        counts.observe("n", "poisson", DATA["count"], mu=counts.param("rate", "exponential(1)"))
        cb.loo_compare(counts.sample(seed=1), fit("count ~ 1"))


def test_missing_outcomes_add_nothing_to_a_standard_error():
    result = fit("gappy | mi() ~ 1").loo()
    assert result.se == pytest.approx(result.pointwise["elpd_loo"][4:].std() * 6)


def test_folds_must_leave_out_the_same():
    model = fit("y ~ factor(g > 1)", iter=300)
    grouped, plain = fit("y ~ g", iter=300).kfold(2, group="g"), model.kfold(2)
    for other in (plain, model):
        with pytest.raises(cb.ArgumentError, match="same groups"):
            cb.loo_compare(grouped, other)
    assert len(cb.loo_compare(grouped, fit("y ~ 1", iter=300).kfold(folds=grouped.pointwise["fold"]))) == 2
    with pytest.warns(cb.ReliabilityWarning, match="different folds"):
        cb.loo_compare(plain, model.kfold(3))


def log_mean_over_slopes(log_lik):
    """Over the prior normal(0, 2), by quadrature."""
    slopes = np.linspace(-6, 6, 2401)
    return np.log(np.trapezoid(np.exp(log_lik(slopes[:, None]).sum(axis=1)) * stats.norm(0, 2).pdf(slopes), slopes))


def test_a_bayes_factor_is_conditional_on_a_measured_predictor():
    priors = [*UNIT_SIGMA, cb.prior("constant(0)", "meanme"), cb.prior("constant(1)", "sdme")]
    noisy, plain = fit("y ~ 0 + me(x, 0.5)", prior=priors), fit("y ~ 0 + z", prior=UNIT_SIGMA)
    x, y, z = (DATA[name].to_numpy() for name in "xyz")
    # Given its measurement, a true value is normal with mean 0.8 x and variance 0.2.
    exact = log_mean_over_slopes(lambda b: stats.norm(0.8 * b * x, np.sqrt(1 + 0.2 * b**2)).logpdf(y))
    other = log_mean_over_slopes(lambda b: stats.norm(b * z).logpdf(y))
    assert noisy.log_marginal_likelihood() == pytest.approx(exact, abs=0.1)
    assert cb.bayes_factor(noisy, plain, log=True) == pytest.approx(exact - other, abs=0.1)


def test_comparisons_are_conditional_on_an_imputed_predictor():
    priors = [cb.prior("normal(0, 2)", resp="y"), cb.prior("constant(1)", "sigma", resp="y")]
    priors += [cb.prior("constant(0)", "Intercept", resp="gappy"), cb.prior("constant(1)", "sigma", resp="gappy")]
    imputed = fit(cb.mvbf("y ~ 0 + mi(gappy)", "gappy | mi() ~ 1", rescor=False), prior=priors)
    plain = fit("y ~ 0 + z", prior=UNIT_SIGMA)
    x, absent, y, z = DATA["gappy"].fillna(0).to_numpy(), DATA.index < 4, DATA["y"].to_numpy(), DATA["z"].to_numpy()
    exact = log_mean_over_slopes(lambda b: stats.norm(b * x, np.sqrt(1 + absent * b**2)).logpdf(y))
    other = log_mean_over_slopes(lambda b: stats.norm(b * z).logpdf(y))
    assert cb.bayes_factor(imputed, plain, log=True) == pytest.approx(exact - other, abs=0.06)
    assert gap(imputed, plain)[0] == pytest.approx(imputed.loo(resp="y").elpd - plain.loo().elpd)
    with pytest.raises(cb.ArgumentError, match="resp="):
        cb.loo_compare(imputed.loo(), plain)
    assert len(cb.loo_compare(imputed.kfold(2, resp="y"), plain.kfold(2))) == 2


def test_a_modelled_predictor_with_correlated_residuals_is_conditioned_on_exactly():
    priors = [cb.prior("normal(0, 2)", resp="y"), cb.prior("constant(1)", "sigma", resp="y")]
    priors += [cb.prior("constant(0)", "Intercept", resp="x"), cb.prior("constant(1)", "sigma", resp="x")]
    joint, plain = fit(cb.mvbf("y ~ 0 + x", "x ~ 1"), prior=priors), fit("y ~ 0 + z", prior=UNIT_SIGMA)
    x, y, z = (DATA[name].to_numpy() for name in "xyz")
    given_r = [
        log_mean_over_slopes(lambda b, r=r: stats.norm((b + r) * x, np.sqrt(1 - r**2)).logpdf(y))
        for r in np.linspace(-0.9, 0.9, 91)
    ]
    exact = np.log(np.sum(np.exp(given_r)) * 0.02 / 2) - log_mean_over_slopes(lambda b: stats.norm(b * z).logpdf(y))
    assert cb.bayes_factor(joint, plain, log=True) == pytest.approx(exact, abs=0.06)
    b, r = joint.draws["b_y_x"], joint.draws["rescor__y__x"]
    log_lik = stats.norm(np.outer(x, b + r), np.sqrt(1 - r**2)).logpdf(y[:, None])
    expected = cb.draws.loo_pointwise(log_lik, joint.draws.chains)["elpd_loo"].sum()
    assert cb.loo_compare(a=joint, b=plain)["elpd"]["a"] == pytest.approx(expected) == joint.loo(resp="y").elpd
