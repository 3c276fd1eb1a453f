"""A user's own family."""

import inspect
import math
import pickle

import numpy as np
import pytest
from distributions.truth import Truth, assert_follows
from families.models import assert_sampler_agrees, at, prior_fit
from scipy import special, stats

import credibly as cb
from credibly import math as m

RNG = np.random.default_rng(0)
X = np.repeat([-1.0, 1.0], 20)
DATA = {"x": X, "y": RNG.gumbel(1 + 0.5 * X, 2), "k": RNG.poisson(3, 40), "p": RNG.uniform(0.1, 0.9, 40), "c": X > 0}
NEW = {"x": np.array([-1.0, 1.0])}


def gumbel(y, mu, beta):
    z = (y - mu) / beta
    return -z - np.exp(-z) - m.log(beta)


GUMBEL_EXTRAS = {
    "mean": lambda mu, beta: mu + np.euler_gamma * beta,
    "log_cdf": lambda y, mu, beta: -m.exp((mu - y) / beta),
    "quantile": lambda p, mu, beta: mu - beta * m.log(-m.log(p)),
}


def poisson(y, mu):
    return y * m.log(mu) - mu - m.lgamma(y + 1)


def assert_predicts(formula, family, values, truths):
    model = prior_fit(formula, DATA, family)
    np.testing.assert_allclose(
        at(model, values).posterior_epred(NEW)[0], [each.moments()[0] for each in truths], rtol=2e-4
    )
    for draws, truth in zip(at(model, values, 600).posterior_predict(NEW, seed=1).T, truths, strict=True):
        assert_follows(draws, truth)
    assert_sampler_agrees(model)


def test_same_posterior_as_the_built_in_twin():
    family = cb.custom_family(
        lambda y, mu, sigma: -0.5 * ((y - mu) / sigma) ** 2 - np.log(sigma * math.sqrt(math.tau)), {"sigma": "log"}
    )
    own, twin = (cb.brm("y ~ x", DATA, each, seed=1, refresh=0) for each in (family, "gaussian"))
    np.testing.assert_allclose(own.with_draws(twin.as_draws_df()).log_lik(), twin.log_lik())
    for name in ("b_Intercept", "b_x", "sigma"):
        first, second = (fit.values([name]).reshape(4, -1) for fit in (own, twin))
        assert abs(first.mean() - second.mean()) < 5 * np.hypot(cb.mcse_mean(first), cb.mcse_mean(second))


@pytest.mark.parametrize("given", [(), ("log_cdf",), ("mean", "quantile")], ids=str)
@pytest.mark.parametrize(("centre", "beta"), [(1, 2), (5e4, 0.01)])
def test_predictions(given, centre, beta):
    family = cb.custom_family(gumbel, {"beta": "log"}, **{name: GUMBEL_EXTRAS[name] for name in given})
    truths = [Truth(stats.gumbel_r(mu, beta).logpdf, mu - 9 * beta, mu + 50 * beta) for mu in centre + 0.5 * NEW["x"]]
    assert_predicts("y ~ x", family, {"b_Intercept": centre, "b_x": 0.5, "beta": beta}, truths)


def test_censored_and_truncated():
    family = cb.custom_family(gumbel, {"beta": "log"}, log_cdf=GUMBEL_EXTRAS["log_cdf"])
    formula, values = "y | cens(c) + trunc(-4, 30) ~ x", {"b_Intercept": -3, "b_x": 0.5, "beta": 2}
    truths = [Truth(stats.gumbel_r(mu, 2).logpdf, -4, 30) for mu in (-3.5, -2.5)]
    assert_predicts(formula, family, values, truths)
    expected = [truths[0].log_density(DATA["y"][0]), truths[1].log_between(DATA["y"][-1], np.inf)]
    np.testing.assert_allclose(at(prior_fit(formula, DATA, family), values).log_lik()[0, [0, -1]], expected)


@pytest.mark.parametrize("mean", [3, 400])
def test_counts(mean):
    truths = [Truth(stats.poisson(mean * np.exp(0.2 * x)).logpmf, 0, whole=True) for x in NEW["x"]]
    family = cb.custom_family(poisson, {"mu": "log"}, discrete=True)
    assert_predicts("k ~ x", family, {"b_Intercept": np.log(mean), "b_x": 0.2}, truths)


def test_counts_with_an_upper_end():
    def binomial(y, mu):
        return m.lgamma(13) - m.lgamma(y + 1) - m.lgamma(13 - y) + y * m.log(mu) + (12 - y) * m.log1m(mu)

    truths = [Truth(stats.binom(12, special.expit(1 + x)).logpmf, 0, 12, whole=True) for x in NEW["x"]]
    family = cb.custom_family(binomial, {"mu": "logit"}, discrete=True, ub=12)
    assert_predicts("k ~ x", family, {"b_Intercept": 1, "b_x": 1}, truths)


def test_an_interval():
    family = cb.custom_family(lambda y, mu: m.log(mu) + (mu - 1) * m.log(y), {"mu": "log"}, lb=0, ub=1)
    truths = [Truth(stats.beta(np.exp(x), 1).logpdf, 0, 1) for x in NEW["x"]]
    assert_predicts("p ~ x", family, {"b_Intercept": 0, "b_x": 1}, truths)
    with pytest.raises(cb.DataError, match="at most 1"):
        cb.brm("k ~ x", DATA, family)


def test_a_density_with_a_kink():
    family = cb.custom_family(lambda y, mu: m.where(y < mu, 3 * (y - mu), mu - y) + math.log(0.75))
    truths = [Truth(stats.laplace_asymmetric(3**-0.5, mu, 3**-0.5).logpdf, breaks=(mu,)) for mu in (1, 3)]
    assert_predicts("y ~ x", family, {"b_Intercept": 2, "b_x": 1}, truths)


def test_a_distribution_function_that_overflows():
    family = cb.custom_family(
        lambda y, mu: -m.log1p_exp(y - mu) - m.log1p_exp(mu - y),
        log_cdf=lambda y, mu: m.log(m.exp(y - mu) / (1 + m.exp(y - mu))),
    )
    truths = [Truth(stats.logistic(mu).logpdf, breaks=(mu,)) for mu in (1, 3)]
    assert_predicts("y ~ x", family, {"b_Intercept": 2, "b_x": 1}, truths)


def test_no_mean_is_made_up():
    cauchy = prior_fit("y ~ x", DATA, cb.custom_family(lambda y, mu: -m.log(math.pi * (1 + (y - mu) ** 2))))
    with pytest.raises(cb.ModelError, match="too heavy"):
        cauchy.posterior_epred()
    draws = at(cauchy, {"b_Intercept": 0, "b_x": 0}, 1000).posterior_predict(NEW, seed=1)
    assert_follows(draws.ravel(), Truth(stats.cauchy.logpdf), mean=False)
    unnormalised = prior_fit("y ~ x", DATA, cb.custom_family(lambda y, mu: -((y - mu) ** 2)))
    with pytest.raises(cb.ModelError, match="doesn't add up to 1"):
        unnormalised.posterior_predict()


def test_saving_and_loading(tmp_path):
    family = cb.custom_family(gumbel, {"beta": "log"}, **GUMBEL_EXTRAS)
    fit = prior_fit(cb.bf("y | cens(c) ~ x", "beta ~ x"), DATA, family)
    fit.save(tmp_path / "fit")
    for again in (cb.load(tmp_path / "fit"), pickle.loads(pickle.dumps(fit))):
        np.testing.assert_array_equal(again.log_lik(), fit.log_lik())
        np.testing.assert_array_equal(again.posterior_epred(), fit.posterior_epred())
        np.testing.assert_array_equal(again.posterior_predict(seed=1), fit.posterior_predict(seed=1))
    assert_sampler_agrees(again)


@pytest.mark.parametrize(
    ("function", "options", "advice"),
    [
        (lambda y, mu: y if y > mu else mu, {}, r"credibly\.math\.where"),
        (lambda y, mu: max(y, mu), {}, r"credibly\.math\.where"),
        (lambda y, mu: math.exp(y - mu), {}, r"credibly\.math"),
        (lambda y, mu: stats.norm.logpdf(y, mu), {}, r"credibly\.math"),
        (lambda y, mu: None, {}, "must return one number"),
        (lambda y, mu: (y - mu) * np.ones(3), {}, "must return one number"),
        (lambda y, mu, sigma: y - mu, {}, "doesn't depend on 'sigma'"),
        (lambda y, centre: y - centre, {}, "then `mu`"),
        ("gumbel", {}, "must be a function"),
        (gumbel, {"links": {"scale": "log"}}, "names 'scale'"),
        (gumbel, {"links": {"beta": "lgo"}}, "log"),
        (gumbel, {"lb": 1, "ub": 0}, "`lb` the smaller"),
        (gumbel, {"lb": "0"}, "must be numbers"),
        (gumbel, {"mean": lambda mu: mu}, r"function of \(mu, beta\)"),
    ],
)
def test_errors(function, options, advice):
    with pytest.raises(cb.CrediblyError, match=advice):
        cb.custom_family(function, **options)


def test_censoring_needs_a_distribution_function():
    with pytest.raises(cb.FormulaError, match="can't be used with the gumbel family"):
        cb.brm("y | cens(c) ~ x", DATA, cb.custom_family(gumbel, {"beta": "log"}))


def named(name):
    """A normal whose log sd, which may be negative, has this name."""

    def log_density(y, mu, log_sd):
        return -0.5 * ((y - mu) * np.exp(-log_sd)) ** 2 - log_sd - 0.5 * math.log(2 * math.pi)

    kinds = inspect.signature(log_density).parameters
    log_density.__signature__ = inspect.Signature([kinds["y"], kinds["mu"], kinds["log_sd"].replace(name=name)])
    return cb.custom_family(log_density)


QUIET = {"x": X, "g": np.arange(40) % 8, "y": 3 * X + np.random.default_rng(1).normal(0, 0.2, 40)}


@pytest.mark.parametrize("name", ["scale", "sigma", "nu", "zi", "shape", "rate", "theta", "L", "lscale", "ar", "sd"])
@pytest.mark.parametrize("text", ["flat", "uniform(-5, -0.1)"])
def test_a_parameter_may_have_any_name(name, text):
    fit = cb.brm("y ~ x", QUIET, named(name), [cb.prior(text, name), cb.prior("flat", "Intercept")], seed=1)
    squares = np.sum(np.square(QUIET["y"] - np.polyval(np.polyfit(X, QUIET["y"], 1), X)))
    exact = 0.5 * (np.log(squares / 2) - special.digamma(38 / 2))
    assert abs(fit.draws[name].mean() - exact) < 5 * cb.mcse_mean(fit.draws.by_chain(name)[0])


@pytest.mark.parametrize(("name", "term"), [("b", "b_x"), ("sd", "sd_g__Intercept")])
def test_a_parameter_that_is_named_like_a_class_of_terms_keeps_its_own_prior(name, term):
    model = ("y ~ x + (1 | g)", QUIET, named(name))
    with pytest.raises(cb.PriorError, match=f"dpar='{name}'"):
        cb.brm(*model, cb.prior("normal(0, 5)", name))
    fit = cb.brm(*model, [cb.prior("normal(0, 5)", name), cb.prior("constant(-1.5)", name, dpar=name)], seed=1)
    fit = pickle.loads(pickle.dumps(fit))
    assert (fit.draws[name] == -1.5).all() and fit.priors()[term].base.sigma == 5
    assert fit.posterior_linpred(re_formula="NA").mean(axis=0) == pytest.approx(3 * X, abs=0.2)
    assert cb.default_prior(*model).query("`class` == 'b' and dpar == ''")["prior"].eq("(flat)").all()


def test_such_a_parameters_prior_can_be_replaced_and_left_out():
    fit = cb.brm("y ~ x", QUIET, named("sd"), cb.prior("normal(0, 5)", "sd"), seed=1)
    assert (fit.update(prior=cb.prior("constant(-1)", "sd")).draws["sd"] == -1).all()
    assert fit.without_prior("sd").priors()["sd"].log_density(1.0) == 0


def test_values_with_a_probability_of_their_own_are_declared():
    family = cb.custom_family(gumbel, {"beta": "log"}, mass_at=[0])
    assert family.distribution(mu=0.0, beta=1.0).has_mass_at(np.array([0.0, 1.0])).tolist() == [True, False]


@pytest.mark.parametrize("formula", ["y ~ x", cb.bf("y ~ x", "Intercept ~ x")])
def test_a_name_that_a_fit_uses_itself_is_refused(formula):
    with pytest.raises(cb.FormulaError, match="another use for the name 'Intercept'"):
        cb.brm(formula, QUIET, named("Intercept"))
