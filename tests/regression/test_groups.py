"""Predictions with group terms: chosen terms, new levels, averages over groups, and multiple membership."""

import numpy as np
import pytest
from regression.regression_support import at_values, table
from scipy import integrate, special, stats

import credibly as cb

DRAWS = 20_000
DATA = table()
SLOPES = {"b_Intercept": 0.5, "b_x": 1, "sd_g__Intercept": 2, "sd_g__x": 0.7, "cor_g__Intercept__x": -0.6}


def effects(fit, array, labels, term="Intercept"):
    return fit.as_draws_df().iloc[0][[f"{array}[{label},{term}]" for label in labels]].to_numpy(float)


def test_re_formula_keeps_only_the_effects_that_it_names():
    fit = at_values("y ~ x + (x | g) + (1 | f)", DATA, SLOPES)
    population, intercepts = 0.5 + DATA.x, effects(fit, "r_g", DATA.g)
    slopes, others = DATA.x * effects(fit, "r_g", DATA.g, "x"), effects(fit, "r_f", DATA.f)
    for re_formula, columns, expected in [
        (None, ["x", "g", "f"], population + intercepts + slopes + others),
        ("NA", ["x"], population),
        ("~ (1 | g)", ["x", "g"], population + intercepts),
        ("~ (0 + x | g) + (1 | f)", ["x", "g", "f"], population + slopes + others),
    ]:
        np.testing.assert_allclose(fit.posterior_epred(DATA[columns], re_formula=re_formula)[0], expected)
    with pytest.raises(cb.ArgumentError, match="lacks"):
        fit.posterior_epred(re_formula="~ (1 | h)")


def test_new_levels_are_independent_across_ids_and_shared_within_one():
    fit = at_values("y ~ x + (x | g)", DATA, SLOPES, draws=DRAWS)
    new = {"x": [0, 1, 0, 0], "g": ["one", "one", "two", "one"]}
    with pytest.raises(cb.DataError, match=r"'one', 'two'.*allow_new_levels"):
        fit.posterior_epred(new)
    at_0, at_1, other, again = fit.posterior_epred(new, allow_new_levels=True, seed=1).T
    np.testing.assert_array_equal(at_0, again)
    standard = np.array([at_0 / 2, (at_1 - at_0) / 0.7, other / 2])
    np.testing.assert_allclose(np.cov(standard), [[1, -0.6, 0], [-0.6, 1, 0], [0, 0, 1]], atol=5 * np.sqrt(2 / DRAWS))


def test_a_new_nested_level_keeps_its_known_parent():
    values = {"b_Intercept": 0, "sd_g__Intercept": 5, "sd_g:f__Intercept": 1}
    fit = at_values("y ~ (1 | g/f)", DATA, values, draws=DRAWS)
    drawn = fit.posterior_epred({"g": ["i"], "f": ["new"]}, allow_new_levels=True, seed=1)[:, 0]
    assert stats.kstest(drawn - effects(fit, "r_g", "i"), "norm").pvalue > 1e-5


@pytest.mark.parametrize(
    ("formula", "family", "inverse"), [("b", "bernoulli", special.expit), ("count", "poisson", np.exp)]
)
def test_marginal_means_are_integrals_over_the_groups(formula, family, inverse):
    fit = at_values(f"{formula} ~ x + (x | g) + (1 | f)", DATA, SLOPES | {"sd_f__Intercept": 0.5}, family)
    for x in (-1, 2):
        sd = np.sqrt(4 + (0.7 * x) ** 2 - 2 * 0.6 * 2 * 0.7 * x + 0.25)
        expected = integrate.quad(lambda z, x=x, sd=sd: inverse(0.5 + x + sd * z) * stats.norm.pdf(z), -12, 12)[0]
        assert fit.posterior_epred({"x": [x]}, re_formula="marginal")[0, 0] == pytest.approx(expected, rel=1e-6)


def test_a_truncated_beta_binomial_has_a_marginal_mean_and_slope():
    data, values = DATA.assign(k=DATA.m3), {"b_Intercept": -0.5, "b_x": 1, "sd_g__Intercept": 0.8, "phi": 4}
    fit = at_values("k | trials(n) + trunc(lb = 1) ~ x + (1 | g)", data, values, "beta_binomial")
    z, weights = np.polynomial.hermite_e.hermegauss(40)

    def expected(x, n):
        chance, counts = special.expit(-0.5 + x + 0.8 * z), np.arange(1, n + 1)[:, None]
        masses = stats.betabinom.pmf(counts, n, 4 * chance, 4 * (1 - chance))
        return np.average((counts * masses).sum(axis=0) / masses.sum(axis=0), weights=weights)

    new = {"x": [-1, 1], "n": [3, 9]}
    means = fit.posterior_epred(new, re_formula="marginal")[0]
    np.testing.assert_allclose(means, list(map(expected, *new.values())), rtol=1e-5)
    slopes = [(expected(x + 1e-4, n) - expected(x - 1e-4, n)) / 2e-4 for x, n in zip(*new.values(), strict=True)]
    assert fit.average_slope("x", newdata=new)[".value"].mean() == pytest.approx(np.mean(slopes), rel=1e-3)


def test_marginal_means_allow_for_effects_correlated_across_formulas():
    values = {"b_Intercept": 1, "b_sigma_Intercept": -1, "sd_g__Intercept": 0.5, "sd_g__sigma_Intercept": 0.1}
    formula = cb.bf("y ~ (1 | p | g)", "sigma ~ (1 | p | g)")
    fit = at_values(formula, DATA.assign(y=DATA.pos), values | {"cor_g__Intercept__sigma_Intercept": 0.8}, "lognormal")
    z = np.linspace(-8, 8, 2001)  # given sigma's effect, mu's is normal
    means = np.exp(1 + 0.5 * 0.8 * z + 0.25 * 0.36 / 2 + np.exp(2 * (-1 + 0.1 * z)) / 2)
    expected = np.trapezoid(means * stats.norm.pdf(z), z)
    assert fit.posterior_epred(re_formula="marginal")[0, 0] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ("", (0.5, 0.5)),
        (", weights = cbind(w, z)", (DATA.w / (DATA.w + DATA.z), DATA.z / (DATA.w + DATA.z))),
        (", weights = cbind(w, z), scale = FALSE", (DATA.w, DATA.z)),
    ],
)
def test_multiple_membership_weighs_its_groups(options, weights):
    fit = at_values(f"y ~ (1 | mm(g, g2{options}))", DATA, {"b_Intercept": 0})
    expected = weights[0] * effects(fit, "r_mmgg2", DATA.g) + weights[1] * effects(fit, "r_mmgg2", DATA.g2)
    np.testing.assert_allclose(fit.posterior_epred()[0], expected)
    np.testing.assert_allclose(fit.posterior_epred(DATA[:5])[0], expected[:5])
