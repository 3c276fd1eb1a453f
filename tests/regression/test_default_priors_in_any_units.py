"""Default priors leave the answer to the data, whatever the outcome's units and however it ties."""

import pickle

import numpy as np
import pytest
from scipy import stats

import credibly as cb
from credibly.regression import dpars, scale


def default(class_, formula, data, family="gaussian"):
    table = cb.default_prior(formula, data, family)
    return table["prior"][table["class"] == class_].iloc[0]


def quantiles(distribution, n=100):
    return distribution.ppf((np.arange(n) + 0.5) / n)


@pytest.mark.parametrize(("ceiling", "sd"), [(750, 300), (1000, 300), (1140, 300), (1088, 10)])
def test_an_outcome_censored_at_one_value_gives_the_maximum_likelihood_mean(ceiling, sd):
    y = np.minimum(quantiles(stats.norm(1100, sd), 200), ceiling)
    draws = cb.brm("y | cens(c) ~ 1", {"y": y, "c": y == ceiling}, seed=1).draws["b_Intercept"]
    mean, _ = stats.norm.fit(stats.CensoredData.right_censored(y, y == ceiling))
    assert abs(np.median(draws) - mean) < 0.3 * draws.std()


@pytest.mark.parametrize("jitter", [0, 30])
def test_ties_and_near_ties_give_the_t_interval(jitter):
    y = np.append(50_000 + jitter * quantiles(stats.norm(), 60), quantiles(stats.norm(55_000, 20_000), 40))
    draws = cb.brm("y ~ 1", {"y": y}, seed=1).draws["b_Intercept"]
    exact = stats.t.interval(0.95, 99, y.mean(), stats.sem(y))
    np.testing.assert_allclose(np.quantile(draws, [0.025, 0.975]), exact, atol=0.25 * stats.sem(y))


def test_the_mad_is_kept_where_the_rows_outweigh_it():
    y = np.maximum(quantiles(stats.norm(100, 1000), 5000), 0)
    assert default("sigma", "y ~ 1", {"y": y}) == "student_t(3, 0, 148.3)"


def test_a_student_fit_keeps_the_mad_beside_an_outlier():
    y = np.append(quantiles(stats.norm(0, 10)), 1e5)
    mad = round(stats.median_abs_deviation(y, scale="normal"), 1)
    assert default("sigma", "y ~ 1", {"y": y}, "student") == f"student_t(3, 0, {mad:g})"


REACTIONS = np.random.default_rng(1).normal(500, 50, 100) + np.random.default_rng(2).exponential(200, 100)


@pytest.mark.parametrize("formula", ["y ~ 1", cb.bf("y ~ 1", "beta ~ 1")])
def test_reaction_times_in_milliseconds(formula):
    fit, (ratio, _, sigma) = cb.brm(formula, {"y": REACTIONS}, "exgaussian", seed=1), stats.exponnorm.fit(REACTIONS)
    beta = fit.draws["beta"] if "beta" in fit.draws else np.exp(fit.draws["b_beta_Intercept"])
    assert abs(np.median(beta) - ratio * sigma) < 0.4 * beta.std()
    assert default("beta", "y ~ 1", {"y": REACTIONS / 1000}, "exgaussian") == "gamma(1, 0.1)"


def test_reaction_times_under_a_softplus_link():
    fit = cb.brm(cb.bf("y ~ 1", "beta ~ 1"), {"y": REACTIONS}, "exgaussian(link_beta='softplus')", seed=1)
    (ratio, _, sigma), beta = stats.exponnorm.fit(REACTIONS), fit.draws["b_beta_Intercept"]
    assert abs(np.median(beta) - ratio * sigma) < 0.4 * beta.std()


@pytest.mark.parametrize(
    ("family", "name", "truth", "distribution"),
    [
        ("inverse.gaussian(link='log')", "shape", 9000, stats.invgauss(700 / 9000, scale=9000)),
        ("gamma", "shape", 5000, stats.gamma(5000)),
        ("beta", "phi", 20_000, stats.beta(40, 19_960)),
        ("von_mises", "kappa", 4000, stats.norm(1, 4000**-0.5)),
    ],
)
def test_a_large_precision_is_not_held_down(family, name, truth, distribution):
    draws = cb.brm("y ~ 1", {"y": quantiles(distribution)}, family, seed=1).draws[name]
    assert abs(draws.mean() - truth) < 0.5 * draws.std()


def test_a_precision_that_only_the_predictors_reveal_gives_a_warning_whose_advice_mends_it():
    x = np.random.default_rng(0).normal(size=100)
    data = {"x": x, "y": np.exp(x) * quantiles(stats.gamma(5000))}
    with pytest.warns(cb.PriorWarning, match="holds it down") as caught:
        fit = cb.brm("y ~ x", data, "gamma", seed=1)
    advised = str(caught[0].message).split("'")[-4]
    draws = fit.update(prior=cb.prior(advised, "shape")).draws["shape"]
    assert abs(draws.mean() - 5000) < 0.5 * draws.std()


def test_a_saved_fit_keeps_the_defaults_that_it_was_sampled_with(monkeypatch):
    data = {"y": np.maximum(REACTIONS, 750)}
    with monkeypatch.context() as earlier:
        earlier.setattr(scale, "MOST_TAIL_WITH_TIES", np.inf)
        earlier.setattr(dpars, "_widened", lambda dpar, _: dpar)
        saved = pickle.dumps(cb.brm("y ~ 1", data, "exgaussian", sample_prior="only", seed=1))
    kept = {"student_t(3, 750, 2.5)", "gamma(1, 0.1)"}
    assert kept <= set(pickle.loads(saved).prior_summary()["prior"])
    assert kept.isdisjoint(cb.default_prior("y ~ 1", data, "exgaussian")["prior"])
