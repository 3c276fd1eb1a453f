"""Models declared step by step, against exact posteriors."""

import pickle

import numpy as np
import pandas as pd
import pytest
from fit.catalogue import quietly
from scipy import stats

import credibly as cb


def assert_follows(fit, name, exact):
    """The share of draws below each of three exact quantiles, within five Monte Carlo errors."""
    for share in (0.05, 0.5, 0.95):
        below = (fit.draws.by_chain(name)[0] < exact.ppf(share)).astype(float)
        assert abs(below.mean() - share) < 5 * max(cb.mcse_mean(below), (share * (1 - share) / below.size) ** 0.5)


def conversion():
    model = cb.Model()
    model.observe("obs", "binomial", 30, mu=model.param("theta", "beta(5, 45)"), trials=200)
    return model


def test_a_beta_prior_and_a_binomial_count():
    fit = conversion().sample(seed=1, sample_prior="yes")
    assert_follows(fit, "theta", stats.beta(35, 215))
    assert_follows(fit, "prior_theta", stats.beta(5, 45))
    assert_follows(conversion().sample(seed=1, sample_prior="only"), "theta", stats.beta(5, 45))
    assert fit.log_marginal_likelihood() == pytest.approx(stats.betabinom(200, 5, 45).logpmf(30), abs=0.02)


def test_several_observations_of_a_vector_indexed_by_labels_and_positions():
    model, shop = cb.Model(), pd.Series(["north", "south", "north"])
    rate = model.param("rate", "gamma(2, 1)", levels=shop)
    model.observe("week", "poisson", [3, 10, 5], mu=rate[shop] * np.array([1, 2, 3]))
    model.observe("later", "poisson", [4, 7], mu=rate["south"], weights=[2, 0])
    model.derived("twice", 2 * rate["north"])
    fit = model.sample(seed=1)
    assert_follows(fit, "rate[north]", stats.gamma(10, scale=1 / 5))
    assert_follows(fit, "rate[south]", stats.gamma(20, scale=1 / 5))
    assert np.array_equal(fit.draws["twice"], 2 * fit.draws["rate[north]"])
    assert fit.log_lik().shape == (4000, 5) and fit.posterior_predict(resp="later").shape == (4000, 2)
    assert set(fit.spread_draws("rate[shop]")["shop"]) == {"north", "south"}
    assert np.array_equal(pickle.loads(pickle.dumps(fit)).log_lik(), fit.log_lik())


def test_a_hierarchy_with_a_flat_top_and_a_constant():
    model, y = cb.Model(), np.array([1.0, 3, 8, 4])
    model.param("mu", "flat")
    model.param("tau", "constant(2)")
    model.observe("y", "gaussian", y, mu=model.param("u", "normal(mu, tau)", size=4)[np.arange(4)], sigma=1)
    fit = model.sample(seed=1)
    assert_follows(fit, "mu", stats.norm(4, (5 / 4) ** 0.5))
    assert_follows(fit, "u[3]", stats.norm(0.8 * 8 + 0.2 * 4, (0.8 + 0.04 * 5 / 4) ** 0.5))
    with pytest.raises(cb.PriorError, match="flat on 'mu'"):
        model.sample(sample_prior="only")


def test_bounds_cut_the_prior():
    model = cb.Model()
    model.param("a", "normal(centre, 1)", centre=1, lb=0, ub=1.5)
    assert_follows(model.sample(seed=1), "a", stats.truncnorm(-1, 0.5, loc=1))


def test_use_as_a_scale_cuts_the_prior():
    model = cb.Model()
    model.param("tau", "normal(0, 1)")
    u = model.param("u", "normal(0, tau)")
    model.observe("y", "gaussian", [1, 2], mu=u, sigma=model.param("s", "normal(0, 2)", size=2)[[1, 0]])
    fit = model.sample(sample_prior="only", seed=1)
    assert_follows(fit, "tau", stats.halfnorm(scale=1))
    assert_follows(fit, "s[2]", stats.halfnorm(scale=2))
    assert fit.prior_summary()["lb"].tolist() == ["0", "", "0"]


def test_a_fit_is_out_of_reach_of_later_changes():
    model, x = cb.Model(), np.array([1.0, 2, 3])
    model.observe("y", "gaussian", [1, 2, 3], mu=model.param("b", "normal(0, 1)") * x, sigma=1)
    fit = model.sample(seed=1)
    x[:] = 0
    model.param("later", "normal(0, 1)")
    np.testing.assert_allclose(fit.posterior_epred(), np.outer(fit.draws["b"], [1, 2, 3]))
    assert fit.update().parameters == ("b",)


def test_a_prior_made_flat_stays_so_in_a_copy():
    flat = pickle.loads(pickle.dumps(conversion().sample(seed=1).without_prior("theta")))
    assert_follows(flat.update(seed=2), "theta", stats.beta(31, 171))


def test_an_improper_posterior_is_blamed_on_its_flat_prior():
    model = cb.Model()
    a = model.param("a", "flat")
    with pytest.raises(cb.ModelError, match="no observation depends on it"):
        model.sample()
    model.observe("y", "gaussian", [1, 2], mu=a + model.param("b", "flat"), sigma=1)
    problems = quietly(model.sample, seed=1, chains=8, iter=200, max_treedepth=5).diagnostics.problems
    assert any("is flat" in each or "different modes" in each for each in problems)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m, a: m.param("a", "flat"), "already has"),
        (lambda m, a: m.param("s", "normal(0, 1)", lower=0), "no argument 'lower'"),
        (lambda m, a: m.param("s", "normal(nope, 1)"), "'nope'"),
        (lambda m, a: m.param("s", "normal(a, 1)", size=3), "disagree on its length"),
        (lambda m, a: m.param("s", "flat", lb=0, ub=a), r"uniform\("),
        (lambda m, a: m.param("s", "flat", levels=["x", "y"])["z"], "no level 'z'"),
        (lambda m, a: m.observe("y", "poisson(link='log')", [1, 2], mu=a), "applies no link"),
        (lambda m, a: m.observe("y", "poisson", [1, 2.5], mu=a), "2.5 in row 2"),
        (lambda m, a: m.observe("y", "poisson", [1, 2, 3], mu=a), "3 outcomes"),
        (lambda m, a: m.observe("y", "poisson", [1, 2], mu=a * np.array([1, np.nan])), "missing in row 2"),
        (lambda m, a: m.observe("y", "gaussian", [1, 2], mu=a), "also needs 'sigma'"),
        (lambda m, a: cb.Model().observe("y", "poisson", [1, 2], mu=a), "another Model"),
        (lambda m, a: cb.Model().sample(), "no parameters"),
        (lambda m, a: m.sample(draws=10), "Use `iter`"),
    ],
)
def test_mistakes_are_named(mistake, message):
    model = cb.Model()
    with pytest.raises(cb.CrediblyError, match=message):
        mistake(model, model.param("a", "normal(0, 1)", size=2))
