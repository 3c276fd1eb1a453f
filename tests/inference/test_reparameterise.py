"""Standardised levels: the posterior is unchanged, and hard hierarchies pass the sampler's checks."""

import numpy as np
import pytest
from scipy import stats

import credibly as cb
from credibly.inference.density import Density
from credibly.inference.pilot import Pilot
from credibly.inference.reparameterise import reparameterised
from credibly.model.declared import declared
from credibly.regression.learning import new_regression


@pytest.mark.parametrize("size", [None, 3])
@pytest.mark.parametrize("prior", ["normal(mu, tau)", "student_t(nu, mu, tau)"])
def test_standardising_a_models_hierarchy_is_only_a_change_of_variables(prior, size):
    model, y = cb.Model(), np.array([3, 0, 7])
    model.param("mu", "normal(1, 2)"), model.param("tau", "exponential(1)"), model.param("nu", "gamma(2, 0.1)")
    rate = np.exp(model.param("a", prior, size=size) + model.param("b", "normal(0, 1)") * np.arange(3.0))
    model.observe("y", "poisson", y, mu=rate)
    target = Density(reparameterised(declared(model).posterior())).target
    code, position = target.workspace(), target.centre + 0.3 * np.sin(np.arange(target.size))

    def variables(position):
        return code(position)[1][target.size : -1]

    steps = 1e-6 * np.eye(target.size)
    jacobian = np.array([variables(position + step) - variables(position - step) for step in steps]) / 2e-6
    mu, tau, nu, *a, b = variables(position)
    expected = stats.norm(1, 2).logpdf(mu) + stats.expon.logpdf(tau) + stats.gamma(2, scale=10).logpdf(nu)
    expected += (stats.t(nu, mu, tau) if "nu" in prior else stats.norm(mu, tau)).logpdf(a).sum() + stats.norm.logpdf(b)
    expected += stats.poisson(np.exp(a + b * np.arange(3))).logpmf(y).sum()
    assert code(position)[0] == pytest.approx(expected + np.linalg.slogdet(jacobian)[1], abs=1e-6)


def test_counts_far_from_the_priors_centre_are_not_overshot():
    rng, model, group = np.random.default_rng(0), cb.Model(), np.arange(100) % 20
    effects = 9 + rng.normal(size=20)
    model.param("mu", "normal(0, 10)"), model.param("tau", "exponential(1)")
    a = model.param("a", "normal(mu, tau)", size=20)
    model.observe("y", "poisson", rng.poisson(np.exp(effects[group])), mu=np.exp(a[group]))
    fit = model.sample(seed=1)
    assert fit.diagnostics.ok
    assert abs(fit.draws["a[1]"].mean() - effects[0]) < 5 * fit.draws["a[1]"].std()


def test_hundreds_of_levels_move_with_a_coefficient_that_varies_between_them():
    rng, model, group = np.random.default_rng(0), cb.Model(), np.arange(4000) % 400
    x = rng.normal(size=400)[group]
    y = rng.poisson(np.exp(2 + rng.normal(0, 0.5, 400)[group] + 0.3 * x))
    model.param("tau", "exponential(1)")
    a, b = model.param("a", "normal(0, tau)", size=400), model.param("b", "normal(0, 2)")
    model.observe("y", "poisson", y, mu=np.exp(model.param("base", "normal(0, 5)") + a[group] + b * x))
    fit = model.sample(seed=1)
    assert fit.diagnostics.ok
    assert abs(fit.draws["b"].mean() - 0.3) < 5 * fit.draws["b"].std()


def test_the_pilot_gives_the_values_of_levels_that_are_not_reported():
    data = {"g": np.arange(30) % 5, "y": np.arange(30) % 5 + np.arange(30) % 3}
    graph = new_regression("y ~ (1 | g)", data, "poisson").posterior()
    key = graph.level_sets[0].effects.vectors[0].payload
    reported = Pilot(graph).at_optimum()[key]
    graph.variables = [each for each in graph.variables if each.key != key]
    np.testing.assert_allclose(Pilot(graph).at_optimum()[key], reported, atol=1e-6)
