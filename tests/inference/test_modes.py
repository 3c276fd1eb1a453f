"""Posteriors with several modes: the dominant one is sampled, or the fit says that it can't be trusted."""

import numpy as np
import pytest
from fit.catalogue import quietly

import credibly as cb
from credibly.inference.density import Density
from credibly.inference.reparameterise import reparameterised
from credibly.inference.search_space import search_space
from credibly.model.declared import declared
from credibly.regression.learning import new_regression

TIME = np.arange(200.0)
WAVES = cb.bf("y ~ a * sin(2 * pi * t / p) + b * cos(2 * pi * t / p)", "a + b + p ~ 1", nl=True)
AMPLITUDES = [cb.prior("normal(0, 3)", nlpar=name) for name in "ab"]


def two_waves(strong, weak, prior, seed=1, **sampler):
    noise = np.random.default_rng(seed).normal(size=len(TIME))
    y = 2 * np.sin(2 * np.pi * TIME / strong + 1) + np.sin(2 * np.pi * TIME / weak) + noise
    priors = [*AMPLITUDES, cb.prior(prior, nlpar="p", lb=2)]
    return quietly(cb.brm, WAVES, {"t": TIME, "y": y}, prior=priors, seed=seed, **sampler)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("strong", "weak", "prior"), [(6, 11, "normal(10, 3)"), (3.3, 40, "uniform(2, 100)")])
def test_the_stronger_of_two_periods_is_sampled(strong, weak, prior, seed):
    fit = two_waves(strong, weak, prior, seed, chains=1 + seed)
    assert np.abs(fit.draws["b_p_Intercept"] / strong - 1).max() < 0.02


def test_what_was_found_is_told_and_saved(tmp_path):
    two_waves(6, 11, "normal(10, 3)").save(tmp_path / "waves.fit")
    fit = cb.load(tmp_path / "waves.fit")
    best, second, *_ = fit.diagnostics.modes.found
    assert fit.diagnostics.ok and (best.chains, second.chains) == (4, 0)
    assert second.differs[0] == "b_p_Intercept"
    assert [each.values["b_p_Intercept"] for each in (best, second)] == pytest.approx([6, 11], rel=0.02)

    def squares(mode):
        angle = 2 * np.pi * TIME / mode.values["b_p_Intercept"]
        return np.linalg.lstsq(np.column_stack([np.sin(angle), np.cos(angle)]), fit.data["y"])[1][0]

    # The priors account for the rest.
    assert second.log_density == pytest.approx(100 * np.log(squares(best) / squares(second)), abs=3)
    assert "different modes" in " ".join(str(fit).split())
    assert fit.check()["modes"].status == "note"


def test_a_search_that_seldom_reaches_its_best_mode_is_in_doubt(monkeypatch):
    monkeypatch.setattr("credibly.inference.mode_search.LEAST_GRADIENTS", 0)
    monkeypatch.setattr("credibly.inference.mode_search.MOST_GRADIENTS", 1500)
    fit = two_waves(3.3, 4.1, "uniform(2, 12)")
    assert not fit.diagnostics.ok
    assert "may have been missed" in fit.check()["modes"].finding


@pytest.mark.parametrize("seed", range(3))
def test_a_change_of_slope_is_found_though_the_density_has_corners(seed):
    t = np.arange(100.0)
    y = -0.5 * np.minimum(t, 12) - 0.08 * np.maximum(t - 60, 0) + np.random.default_rng(seed).normal(0, 0.3, 100)
    model = cb.Model()
    a, b, change = (model.param(name, "normal(0, 5)") for name in ("a", "b", "change"))
    mean = a + b * t + change * np.maximum(t - model.param("knot", "uniform(0, 100)"), 0)
    model.observe("y", "gaussian", y, mu=mean, sigma=model.param("sigma", "exponential(1)"))
    knots = np.arange(1, 99, 0.25)
    squares = [np.linalg.lstsq(np.column_stack([t**0, t, np.maximum(t - knot, 0)]), y)[1][0] for knot in knots]
    draws = quietly(model.sample, seed=seed).draws["knot"]
    assert draws.min() < knots[np.argmin(squares)] < draws.max() < 50


@pytest.mark.parametrize("chains", [1, 4])
def test_a_choice_of_sign_is_a_problem_even_with_one_chain(chains):
    x, noise = np.random.default_rng(0).normal(size=(2, 50))
    model = cb.Model()
    a, b = (model.param(name, "normal(0, 0.5)") for name in "ab")
    model.observe("y", "gaussian", noise - 4 * x, mu=a * b * x, sigma=1)
    fit = quietly(model.sample, chains=chains, seed=1)
    assert any("2 different modes" in each for each in fit.diagnostics.problems)
    assert fit.check()["modes"].status == "problem"


@pytest.mark.parametrize("means", [(-3, 3), (0, 7, 16)])
def test_label_switching_is_a_note_and_the_labels_are_in_order(means):
    rng = np.random.default_rng(0)
    y = np.concatenate([rng.normal(mean, 1, 50 + 20 * at) for at, mean in enumerate(means)])
    fit = cb.brm("y ~ 1", {"y": y}, f"mixture(gaussian, nmix={len(means)}, order='none')", seed=1)
    assert fit.diagnostics.ok and "swap labels" in fit.diagnostics.notes[0]
    estimates = fit.fixef()
    assert (np.abs(np.sort(estimates["Estimate"]) - means) < 4 * estimates["Est.Error"].max()).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_robust_regression_sets_a_cluster_of_outliers_aside(seed):
    x, noise = np.random.default_rng(seed).normal(size=(2, 90))
    y = 2 * x + 0.05 * noise
    x[:15], y[:15] = 8 + 0.3 * x[:15], 0.5 * noise[:15] - 5
    slopes = quietly(cb.brm, "y ~ x", {"x": x, "y": y}, "student", seed=seed).draws["b_x"]
    assert np.abs(slopes - 2).max() < 0.1


def test_modes_that_the_chains_move_between_are_no_problem():
    model = cb.Model()
    model.observe("y", "gaussian", [2.2], mu=model.param("root", "normal(0, 3)") ** 2, sigma=1)
    fit = model.sample(seed=1, iter=30_000)
    assert fit.diagnostics.ok and [each.chains for each in fit.diagnostics.modes.found] == [4, 4]


@pytest.mark.parametrize("formula", ["y ~ x + (x | g)", "y ~ s(x)", "y ~ gp(x)", "y ~ me(x, se)", "y ~ x + ar()"])
def test_no_search_is_spent_on_a_linear_predictor(formula):
    x, y = np.random.default_rng(0).normal(size=(2, 40))
    data = {"x": x, "y": y, "g": np.arange(40) % 5, "se": np.full(40, 0.1)}
    assert not search_space(Density(reparameterised(new_regression(formula, data, "gaussian").posterior()))).nonlinear


def test_nor_on_a_linear_model_that_was_declared():
    model, group = cb.Model(), np.arange(12) % 3
    level = model.param("tau", "exponential(1)") * model.param("z", "normal(0, 1)", size=3)
    rate = group * 0.5 + 1
    model.observe("y", "poisson", group, mu=rate * np.exp(model.param("a", "normal(0, 1)") + level[group]))
    assert not search_space(Density(reparameterised(declared(model).posterior()))).nonlinear


@pytest.mark.parametrize("seed", range(3))
def test_the_larger_of_two_steps_is_the_only_mode_that_matters(seed):
    rng, t = np.random.default_rng(seed), np.arange(100.0)
    step = rng.uniform(5, 25)
    y = 2 * (t > step) - 0.8 * (t > 70) + rng.normal(0, 0.5, 100)
    priors = [*AMPLITUDES, cb.prior("uniform(0, 100)", nlpar="c")]
    formula = cb.bf("y ~ a + b * (t > c)", "a + b + c ~ 1", nl=True)
    fit = quietly(cb.brm, formula, {"t": t, "y": y}, prior=priors, iter=200, max_treedepth=6, seed=seed)
    assert abs(np.median(fit.draws["b_c_Intercept"]) - step) < 3
    assert not fit.diagnostics.modes.rivals


def test_labels_are_swapped_though_the_shares_log_odds_change_sign():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    y = np.where(rng.logistic(size=200) < 0.8 + x, 3, -3) + rng.normal(size=200)
    fit = cb.brm(cb.bf("y ~ 1", "theta1 ~ x"), {"y": y, "x": x}, "mixture(gaussian, gaussian, order='none')", seed=1)
    assert fit.diagnostics.ok and "swap labels" in fit.diagnostics.notes[0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("more_terms", "group_sd"), [("", 0), ("+ factor(g)", 0.3), ("+ (1 | g)", 0.3)])
def test_outliers_with_leverage_in_several_predictors_are_set_aside(more_terms, group_sd, seed):
    rng = np.random.default_rng(seed)
    x, g = rng.normal(size=(3, 200)), rng.integers(6, size=200)
    y = 2 * x.sum(axis=0) + rng.normal(0, group_sd, 6)[g] + rng.normal(0, 0.05, 200)
    x[:, :40], y[:40] = 10 + 0.3 * x[:, :40], rng.normal(-5, 0.5, 40)
    data = dict(zip("abc", x, strict=True), y=y, g=g)
    fit = quietly(cb.brm, f"y ~ a + b + c {more_terms}", data, "student", iter=200, seed=seed)
    assert np.abs(fit.draws["b_a"] - 2).max() < 0.1
