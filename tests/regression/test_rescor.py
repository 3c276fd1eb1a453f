"""Correlated residuals: with gaps in the responses, and where they can't be fitted."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import credibly as cb

pytestmark = pytest.mark.filterwarnings("ignore::credibly.SamplerWarning")

RNG = np.random.default_rng(4)
SCALE = np.array([[1, 0.6, -0.3], [0.6, 1, 0.2], [-0.3, 0.2, 1]])
DATA = pd.DataFrame(RNG.multivariate_normal([0, 1, 2], SCALE, 40), columns=list("abc"))
DATA["w"], DATA["cut"] = 1 + np.arange(40) % 3, np.arange(40) % 2
GAPPY = DATA.assign(
    **{name: DATA[name].mask((DATA.index < 8) & (np.arange(40) >> at & 1 == 1)) for at, name in enumerate("abc")}
)


@pytest.mark.parametrize("family", ["gaussian", "student"])
def test_a_row_with_gaps_has_the_marginal_likelihood_of_the_rest(family):
    fit = cb.brm("mvbind(a, b, c) | mi() + weights(w) ~ 1", GAPPY, family, seed=1)
    draw = fit.as_draws_df().iloc[0]
    mean, sd = (draw[[form.format(name) for name in "abc"]].to_numpy() for form in ("b_{}_Intercept", "sigma_{}"))
    ab, ac, bc = draw[["rescor__a__b", "rescor__a__c", "rescor__b__c"]]
    scale = np.array([[1, ab, ac], [ab, 1, bc], [ac, bc, 1]]) * np.outer(sd, sd)

    def exact(y):
        if not (seen := ~np.isnan(y)).any():
            return 0
        parameters = mean[seen], scale[np.ix_(seen, seen)]
        joint = (
            stats.multivariate_t(*parameters, draw["nu"])
            if family == "student"
            else stats.multivariate_normal(*parameters)
        )
        return joint.logpdf(y[seen])

    expected = GAPPY["w"] * np.array([exact(y) for y in GAPPY[list("abc")].to_numpy()])
    np.testing.assert_allclose(fit.log_lik()[0], expected, rtol=1e-9)
    np.testing.assert_allclose(fit.log_lik(GAPPY[3:4])[0], expected[3], rtol=1e-9)


def test_an_imputed_predictor_is_conditioned_on():
    fit = cb.brm(cb.mvbf("a ~ mi(b)", "b | mi() ~ c"), DATA.assign(b=GAPPY["b"]), seed=1, iter=300)
    d = fit.as_draws_df()
    b, r = d["Ymi_b[3]"], d["rescor__a__b"]
    residual = (b - d["b_b_Intercept"] - d["b_b_c"] * DATA["c"][2]) / d["sigma_b"]
    mean = d["b_a_Intercept"] + d["bsp_a_mib"] * b + r * d["sigma_a"] * residual
    np.testing.assert_allclose(
        fit.log_lik()[:, 2], stats.norm(mean, d["sigma_a"] * np.sqrt(1 - r**2)).logpdf(DATA["a"][2])
    )


def test_a_held_out_row_with_a_gap_is_really_left_out():
    data = DATA.assign(a=DATA["a"].mask(DATA.index == 0, 12), b=DATA["b"].mask(DATA.index == 0))
    fit = cb.brm(cb.mvbf("a ~ 1", "b | mi() ~ 1"), data, seed=1)
    held_out = fit.kfold(folds=DATA.index < 1 + 19).pointwise["elpd_kfold"][0]
    # From 20 rows with an sd near 1, a value of 12 has a log density near -20. If it were seen, it would be near -10.
    assert held_out < -15


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        (cb.mvbf("a | cens(cut) ~ 1", "b ~ 1"), "gaussian"),
        (cb.mvbf("Surv(a, cut) ~ 1", "b ~ 1"), "gaussian"),
        (cb.mvbf("mvbind(a, b) | trunc(lb = -9) ~ 1"), "gaussian"),
        (cb.mvbf("a | weights(w) ~ 1", "b ~ 1"), "gaussian"),
        (cb.mvbf(cb.bf("a ~ 1", nu=4), "b ~ 1"), "student"),
        (cb.mvbf(cb.bf("a ~ 1", "nu ~ 1"), "b ~ 1"), "student"),
    ],
)
def test_nothing_switches_the_correlations_off_silently(formula, family):
    with pytest.raises(cb.FormulaError, match="rescor=False"):
        cb.default_prior(formula, DATA, family)
    assert "rescor" not in set(cb.default_prior(cb.mvbf(formula, rescor=False), DATA, family)["class"])


def test_a_stated_choice_survives_another_formula():
    pair = cb.mvbf("a ~ 1", "b ~ 1", rescor=False)
    assert (cb.bf("c ~ 1") + pair).rescor is cb.mvbf(pair, "c ~ 1").rescor is (pair + cb.bf("c ~ 1")).rescor is False
