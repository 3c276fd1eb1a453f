"""One seed repeats one call exactly, and gives any other call random numbers of its own."""

import numpy as np
import pytest
from fit.catalogue import quietly, table

import credibly as cb


def correlation(a, b):
    return abs(np.corrcoef(np.ravel(a), np.ravel(b))[0, 1])


def share(successes):
    return cb.brm("y | trials(n) ~ 1", {"y": [successes], "n": [2000]}, "binomial", seed=1)


def as_model(successes):
    model = cb.Model()
    model.observe("y", "binomial", [successes], mu=model.param("p", "beta(1, 1)"), trials=2000)
    return model.sample(seed=1)


@pytest.mark.parametrize(("fit_of", "name"), [(share, "b_Intercept"), (as_model, "p")])
def test_fits_of_other_data_are_independent(fit_of, name):
    first, again, other = fit_of(230), fit_of(230), fit_of(231)
    np.testing.assert_array_equal(first.draws.values, again.draws.values)
    assert correlation(first.draws[name], other.draws[name]) < 0.1
    assert correlation(first.posterior_predict(seed=1), other.posterior_predict(seed=1)) < 0.1


def test_fits_of_other_models_are_independent():
    fit = cb.brm("y ~ x", table(), seed=1)
    for other in (fit.update(prior=cb.prior("normal(0, 100)")), fit.update("y2 ~ x"), fit.update(". ~ . + z")):
        assert correlation(fit.draws["b_x"], other.draws["b_x"]) < 0.1


def test_outcomes_in_other_rows_have_noise_of_their_own():
    fit = cb.brm("y ~ x", table(), seed=1)
    low, again, high = (fit.posterior_predict({"x": [x]}, seed=1) for x in (0, 0, 1))
    np.testing.assert_array_equal(low, again)
    assert np.std(high - low) == pytest.approx(np.sqrt(2) * fit.draws["sigma"].mean(), rel=0.07)


def test_a_new_level_keeps_its_effect_between_calls_and_another_has_its_own():
    fit = quietly(cb.brm, "y ~ x + (1 | g)", table(), seed=1)

    def effect(label, x):
        rows = {"x": [x], "g": [label]}
        return fit.posterior_epred(rows, allow_new_levels=True, seed=1) - fit.posterior_epred(rows, re_formula="NA")

    np.testing.assert_allclose(effect("new", 0), effect("new", 1), atol=1e-12)
    assert correlation(effect("new", 0), effect("other", 0)) < 0.15
