"""Each quick route to the log density against the plain one."""

import numpy as np
import pandas as pd
import pytest

import credibly as cb
from credibly.inference.density import Density
from credibly.inference.reparameterise import reparameterised
from credibly.kernel import expr as e
from credibly.kernel.graph import ordered
from credibly.model.shortcuts import log_likelihood
from credibly.regression.learning import new_regression

ROWS = 600
PRIOR = cb.prior("normal(0, 1)")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(5)
    table = pd.DataFrame({"x": rng.normal(size=ROWS), "d": rng.integers(3, size=ROWS), "w": rng.integers(3, size=ROWS)})
    table["g"], table["h"] = rng.integers(12, size=ROWS), rng.integers(5, size=ROWS)
    table["within"] = table.g * 3 + rng.integers(3, size=ROWS)
    table["many"] = [f"level{at}" for at in rng.integers(40, size=ROWS)]
    table["other"] = (table.g + 1 + rng.integers(11, size=ROWS)) % 12
    eta = 0.3 * table.x + 0.5 * rng.normal(size=12)[table.g] + 0.4 * rng.normal(size=36)[table.within]
    return table.assign(y=eta + rng.normal(size=ROWS), k=rng.poisson(np.exp(eta + 1)), c=rng.integers(-1, 2, size=ROWS))


def longest_vector(graph):
    return max(node.size or 1 for node in ordered([e.as_expr(log_likelihood(graph.observations[0]))]))


@pytest.mark.parametrize(
    ("formula", "family", "most_rows"),
    [
        ("y ~ x + d", "gaussian", 4),
        ("y | weights(w) ~ x + offset(d)", "gaussian", 3),
        ("y ~ x + (1 + x | g)", "gaussian", 24),
        ("y ~ x + (1 + d | g) + (1 | h)", "gaussian", 180),
        ("y ~ x + many", "gaussian", 42),
        ("k ~ d", "poisson", 100),
        ("k | weights(w) ~ d + (1 | h)", "negbinomial", 250),
        ("k ~ x * many", "negbinomial", ROWS),
        ("y | cens(c) ~ x", "student", 250),
        ("k ~ s(x, by = factor(g), k = 6)", "poisson", ROWS),
        ("y ~ d + gp(x, by = factor(g), k = 15)", "gaussian", ROWS),
    ],
)
def test_a_shortcut_equals_the_plain_path(data, formula, family, most_rows):
    graph = reparameterised(new_regression(formula, data, family, PRIOR).posterior())
    quick, plain = (Density(graph, shortcuts=choice).target for choice in (True, False))
    assert longest_vector(graph) <= most_rows
    for position in quick.centre + quick.spread * np.random.default_rng(0).normal(size=(3, len(quick.centre))):
        for ours, expected in zip(quick.workspace()(position), plain.workspace()(position), strict=True):
            np.testing.assert_allclose(ours, expected, rtol=1e-9, atol=1e-8)


def test_a_curve_for_each_level_is_computed_on_its_own_rows(data):
    graph = reparameterised(new_regression("k ~ gp(x, by = factor(within), k = 8)", data, "poisson").posterior())
    rows = [node.size for node in ordered([log_likelihood(graph.observations[0])]) if node.op is e.MATVEC]
    assert sum(rows) == ROWS


def test_a_wide_factor_is_looked_up_and_not_multiplied(data):
    graph = reparameterised(new_regression("k ~ x + many", data, "poisson", PRIOR).posterior())
    widths = [node.args[0].size for node in ordered([log_likelihood(graph.observations[0])]) if node.op is e.MATVEC]
    assert max(widths) <= 2


@pytest.mark.parametrize(
    ("formula", "family", "prior"),
    [
        ("y ~ x + (1 + x | g)", "gaussian", None),
        ("y ~ x + (1 + x || g) + (1 | h)", "student", None),
        ("k ~ x + (1 + x | g / within)", "poisson", None),
        ("k ~ x + (1 | g) + (1 | h)", "negbinomial", None),
        ("I(k > 2) ~ x + (1 | g) + (1 | within)", "bernoulli", None),
        ("pmin(k, 3) ~ x + (1 | g)", "cumulative", None),
        (cb.bf("y ~ x + (1 | p | g)", "sigma ~ (1 | p | g)"), "gaussian", None),
        (
            cb.bf("y ~ a + exp(b) * x", "a + b ~ 1 + (1 | g)", nl=True),
            "gaussian",
            [cb.prior("normal(0, 1)", nlpar=n) for n in "ab"],
        ),
        ("y ~ (1 | mm(g, other))", "gaussian", None),
        ("k ~ s(x, k = 5) + (1 | g)", "poisson", None),
        ("y ~ gp(x, k = 6, c = 1.5)", "gaussian", None),
        ("y ~ x + I(x + d / 9) + d", "gaussian", cb.prior("horseshoe(3)")),
    ],
)
def test_standardising_is_only_a_change_of_variables(data, formula, family, prior):
    """At the same effects, the two densities differ by the log Jacobian of the map between their coordinates."""
    regression = new_regression(formula, data, family, prior)
    ours, plain = (Density(each).target for each in (reparameterised(regression.posterior()), regression.posterior()))
    size, codes = len(ours.centre), [ours.workspace(), plain.workspace()]

    def reported(code, position):
        return code(position)[1][size:-1]

    def jacobian(code, position):
        steps = 1e-6 * np.eye(size)
        return np.array([reported(code, position + step) - reported(code, position - step) for step in steps]).T / 2e-6

    position = ours.centre + 0.5 * ours.spread * np.random.default_rng(1).normal(size=size)
    twin = plain.centre.copy()
    for _ in range(60):  # Gauss-Newton, for the plain coordinates of the same values
        step = np.linalg.lstsq(jacobian(codes[1], twin), reported(codes[0], position) - reported(codes[1], twin))[0]
        twin += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-11:
            break
    slopes = np.linalg.lstsq(jacobian(codes[1], twin), jacobian(codes[0], position))[0]
    value, gradient = codes[0](position)
    assert value == pytest.approx(codes[1](twin)[0] + np.linalg.slogdet(slopes)[1], abs=1e-4)
    differences = [(codes[0](position + step)[0] - codes[0](position - step)[0]) / 2e-6 for step in 1e-6 * np.eye(size)]
    np.testing.assert_allclose(gradient[:size], differences, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("formula", "family"), [("y ~ x + (1 + x | g)", "gaussian"), ("k ~ x + (1 | g / within)", "poisson")]
)
def test_standardised_levels_mix_well(data, formula, family):
    fit = cb.brm(formula, data, family, seed=1)
    assert fit.diagnostics.ok
    assert 1000 * fit.diagnostics.min_ess_bulk / fit.draws["n_leapfrog__"].sum() > 40


@pytest.mark.parametrize("rows_in_group", [2, 300])
def test_a_declared_hierarchy_equals_its_formula(rows_in_group):
    rng = np.random.default_rng(2)
    g = np.repeat(np.arange(12), rows_in_group)
    y = rng.poisson(np.exp(3 + 2 * rng.normal(size=12)[g]))
    model = cb.Model()
    level, _ = model.param("level", "normal(0, 5)"), model.param("sd", "normal(0, 3)", lb=0)
    model.observe("y", "poisson", y, mu=np.exp(level + model.param("effect", "normal(0, sd)", size=12)[g]))
    as_model = model.sample(seed=1)
    priors = [cb.prior("normal(0, 5)", "Intercept"), cb.prior("normal(0, 3)", "sd")]
    fitted = cb.brm("y ~ 1 + (1 | g)", {"y": y, "g": g}, "poisson", priors, seed=2)
    assert as_model.diagnostics.ok
    for ours, theirs in (("level", "b_Intercept"), ("sd", "sd_g__Intercept"), ("effect[3]", "r_g[2,Intercept]")):
        a, b = as_model.draws[ours].reshape(4, -1), fitted.draws[theirs].reshape(4, -1)
        assert abs(a.mean() - b.mean()) < 5 * np.hypot(cb.mcse_mean(a), cb.mcse_mean(b))
