"""Awkward posteriors at default settings: each gives the right answer or a warning, never a confident wrong one."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import credibly as cb

FLAT = [cb.prior("flat", "Intercept"), cb.prior("flat", "sigma")]


def assert_share_below(fit, name, value, expected):
    below = (fit.draws[name] < value).reshape(4, -1) * 1.0
    assert abs(below.mean() - expected) < 5 * cb.mcse_mean(below), name


def assert_matches_grid(fit, name, grid, log_density):
    mass = np.exp(log_density - log_density.max())
    shares = (np.cumsum(mass) - mass / 2) / mass.sum()
    for p in (0.05, 0.5, 0.95):
        assert_share_below(fit, name, np.interp(p, shares, grid), p)


def assert_matches_least_squares(columns, y):
    """Under flat priors, each slope is a Student t about its least squares estimate."""
    names = [f"x{at}" for at in range(columns.shape[1])]
    fit = cb.brm(f"y ~ {' + '.join(names)}", pd.DataFrame(columns, columns=names).assign(y=y), prior=FLAT, seed=1)
    assert fit.diagnostics.ok
    q, r = np.linalg.qr(columns - columns.mean(axis=0))
    target, df = y - y.mean(), len(y) - len(names) - 2
    errors = np.linalg.norm(np.linalg.inv(r), axis=1) * np.linalg.norm(target - q @ (q.T @ target)) / np.sqrt(df)
    for name, estimate, error in zip(names, np.linalg.solve(r, q.T @ target), errors, strict=True):
        for p in (0.05, 0.5, 0.95):
            assert_share_below(fit, f"b_{name}", stats.t(df, estimate, error).ppf(p), p)


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def test_predictors_scaled_by_a_million_and_a_ten_thousandth(rng):
    x = rng.normal(size=(80, 2))
    assert_matches_least_squares(x * [1e6, 1e-4] + [5e7, 0], x.sum(axis=1) + rng.normal(size=80))


def test_nearly_collinear_columns(rng):
    x = rng.normal(size=(80, 1)) + 1e-6 * rng.normal(size=(80, 3))
    assert_matches_least_squares(x, x[:, 0] + rng.normal(size=80))


def test_a_response_near_a_billion_with_spread_one(rng):
    x = rng.normal(size=(200, 1))
    assert_matches_least_squares(x, 1e9 + 0.5 * x[:, 0] + rng.normal(size=200))


def test_a_fit_that_is_nearly_exact(rng):
    x = rng.normal(size=(60, 2))
    assert_matches_least_squares(x, 1e3 * x.sum(axis=1) + 1e-5 * rng.normal(size=60))


def test_badly_scaled_predictors_in_a_logistic_model(rng):
    x = rng.normal(size=(300, 2))
    y = rng.logistic(size=300) < x.sum(axis=1)
    plain, scaled = (
        cb.brm("y ~ a + b", {"a": a, "b": b, "y": y}, "bernoulli", seed=1) for a, b in (x.T, (x * [1e6, 1e-4]).T)
    )
    for name, unit in (("b_a", 1e6), ("b_b", 1e-4)):
        errors = [cb.mcse_mean(draws.reshape(4, -1)) for draws in (plain.draws[name], scaled.draws[name] * unit)]
        assert abs(scaled.draws[name].mean() * unit - plain.draws[name].mean()) < 5 * np.hypot(*errors)


def test_five_rows(rng):
    y = rng.normal(3, 2, size=5)
    fit = cb.brm("y ~ 1", {"y": y}, prior=cb.prior("flat", "Intercept"), seed=1)
    sigma = np.linspace(0.01, 150, 60_000)
    scale = float(fit.prior_summary().set_index("class").loc["sigma", "prior"].split(",")[-1].strip(" )"))
    log_density = stats.t(3, 0, scale).logpdf(sigma) - 4 * np.log(sigma) - 5 * y.var() / (2 * sigma**2)
    assert_matches_grid(fit, "sigma", sigma, log_density)


def test_rare_events():
    fit = cb.brm("y ~ 1", {"y": np.arange(20_000) < 1}, "bernoulli", seed=1)
    eta = np.linspace(-30, 0, 30_000)
    assert_matches_grid(
        fit, "b_Intercept", eta, stats.t(3, 0, 2.5).logpdf(eta) + eta + 20_000 * special.log_expit(-eta)
    )


def test_a_start_where_the_density_is_zero_is_moved():
    model = cb.Model()
    model.observe("y", "poisson", [3, 5, 4, 6], mu=model.param("a", "normal(0, 3)") - 1)
    with warnings.catch_warnings(action="ignore", category=cb.SamplerWarning):  # the edge can cause divergences
        fit = model.sample(seed=1, init={"a": 0.0})
    a = np.linspace(1.001, 15, 10_000)
    assert_matches_grid(fit, "a", a, stats.norm.logpdf(a, 0, 3) + 18 * np.log(a - 1) - 4 * a)


def test_more_columns_than_rows(rng):
    x, y = rng.normal(size=(15, 60)), rng.normal(size=15)
    data = pd.DataFrame(x).add_prefix("x").assign(y=y)
    fit = cb.brm("y ~ 0 + .", data, prior=[cb.prior("normal(0, 1)"), cb.prior("constant(0.1)", "sigma")], seed=1)
    covariance = np.linalg.inv(np.eye(60) + x.T @ x / 0.01)
    for at, (mean, sd) in enumerate(zip(covariance @ x.T @ y / 0.01, np.sqrt(np.diag(covariance)), strict=True)):
        assert_share_below(fit, f"b_x{at}", mean + sd, stats.norm.cdf(1))


@pytest.mark.parametrize("sizes", [[8, 8, 8], [1] * 25 + [6, 6]], ids=["three groups", "groups of one row"])
def test_few_or_tiny_groups(rng, sizes):
    """With the intercept flat and sigma known, the sd's posterior is a one-dimensional integral."""
    g = np.repeat(np.arange(len(sizes)), sizes)
    y = rng.normal(size=len(sizes))[g] + rng.normal(size=len(g))
    priors = [FLAT[0], cb.prior("constant(1)", "sigma"), cb.prior("student_t(3, 0, 2.5)", "sd")]
    fit = cb.brm("y ~ 1 + (1 | g)", {"y": y, "g": g}, prior=priors, seed=1)
    sd, means = np.linspace(0, 100, 100_000), np.bincount(g, y) / sizes
    precisions = 1 / (sd[:, None] ** 2 + 1 / np.array(sizes))
    misfit = precisions @ means**2 - (precisions @ means) ** 2 / precisions.sum(axis=1)
    marginal = 0.5 * (np.log(precisions).sum(axis=1) - np.log(precisions.sum(axis=1)) - misfit)
    assert_matches_grid(fit, "sd_g__Intercept", sd, marginal + stats.t(3, 0, 2.5).logpdf(sd))


@pytest.mark.parametrize("seed", range(5))
def test_two_modes_are_reported(rng, seed):
    model = cb.Model()
    model.observe("y", "gaussian", rng.normal(4, 1, size=40), mu=model.param("root", "normal(0, 3)") ** 2, sigma=1)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = model.sample(seed=seed)
    assert any("2 different modes" in str(each.message) for each in caught)
    assert "different modes" in str(fit)


def test_a_prior_far_from_the_data_moves_the_mass_to_a_second_mode(rng):
    y = rng.normal(170, 10, 200)
    fit = cb.brm("y ~ 1", pd.DataFrame({"y": y}), prior=[cb.prior("normal(0, 5)", "Intercept"), FLAT[1]], seed=1)
    grid = np.linspace(-20, 200, 20_000)
    squares = np.square(y[:, None] - grid).sum(axis=0)
    assert_matches_grid(fit, "b_Intercept", grid, stats.norm.logpdf(grid, 0, 5) - 199 / 2 * np.log(squares))


@pytest.mark.parametrize("term", ["s(t, k = 50)", "gp(t, k = 80, c = 1.25)", "gp(t)"])
def test_quick_waves_are_not_put_down_to_noise(rng, term):
    t, noise = np.linspace(0, 20, 100), rng.normal(0, 0.2, 100)
    fit = cb.brm(f"y ~ {term}", pd.DataFrame({"t": t, "y": 0.2 * t + 0.6 * np.sin(3 * t) + noise}), seed=1)
    assert abs(fit.draws["sigma"].mean() - noise.std()) < 3 * fit.draws["sigma"].std()


@pytest.mark.parametrize("data_seed", [11, 13])
def test_a_slope_that_multiplies_the_levels_is_not_drawn_up_the_spike_at_the_mode(data_seed):
    rng = np.random.default_rng(data_seed)
    person, item = np.divmod(np.arange(1000), 10)
    eta = np.exp(rng.normal(0, 0.3, 10))[item] * (rng.normal(size=100)[person] + rng.normal(size=10)[item])
    answers = pd.DataFrame({"y": rng.binomial(1, special.expit(eta)), "person": person, "item": item})
    formula = cb.bf("y ~ exp(la) * eta", "eta ~ (1 | q | item) + (1 | person)", "la ~ (1 | q | item)", nl=True)
    priors = [
        cb.prior("normal(0, 5)", nlpar="eta"),
        cb.prior("normal(0, 1)", nlpar="la"),
        cb.prior("constant(1)", "sd", group="person", nlpar="eta"),
        cb.prior("normal(0, 0.5)", "sd", group="item", nlpar="la"),
    ]
    fit = cb.brm(formula, answers, "bernoulli", prior=priors, iter=4000, seed=1)
    assert fit.diagnostics.ok
    assert abs(fit.draws["b_la_Intercept"].mean()) < 3 * fit.draws["b_la_Intercept"].std()


def test_a_group_with_its_own_sigma_and_no_noise_is_refused():
    table = pd.DataFrame({"g": list("aaaaabbbbb"), "y": [1, 2, 3, 4, 5, 2, 2, 2, 2, 2.0]})
    with pytest.raises(cb.ModelError, match="'y' is 2 in every row of the group that row 6 is in"):
        cb.brm(cb.bf("y ~ g", "sigma ~ g"), table)


@pytest.mark.parametrize("centred", [lambda a: a - a.mean(), lambda a: a - a[0]], ids=["on the mean", "on the first"])
@pytest.mark.parametrize("teams", [8, 40])
def test_a_hierarchy_that_enters_by_differences_is_standardised_by_its_data(rng, centred, teams):
    home, away = np.nonzero(~np.eye(teams, dtype=bool))
    attack, defence = rng.normal(0, 0.3, (2, teams))
    model = cb.Model()
    base = model.param("base", "normal(5, 1)")
    model.param("sa", "normal(0, 2)"), model.param("sd", "normal(0, 2)")
    a, d = (centred(model.param(name, f"normal(0, s{name})", size=teams)) for name in "ad")
    for name, i, j in (("home", home, away), ("away", away, home)):
        model.observe(name, "poisson", rng.poisson(np.exp(5 + attack[i] + defence[j])), mu=np.exp(base + a[i] + d[j]))
    fit = model.sample(seed=1)
    assert fit.diagnostics.ok
    gap = fit.draws["a[2]"] - fit.draws["a[1]"]
    assert abs(gap.mean() - (attack[1] - attack[0])) < 4 * gap.std()
