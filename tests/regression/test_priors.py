"""Default priors and names against brms's, the user's priors, and weak ones."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from regression.regression_support import examined, fitted, model, table
from scipy import stats

import credibly as cb
from credibly.fitting import variable_names

CASES = json.loads((Path(__file__).parent / "brms_priors.json").read_text())
every_case = pytest.mark.parametrize("case", CASES, ids=[case["model"] for case in CASES])
DATA = table()


def comparable(rows):
    def to_five_digits(row):
        return re.sub(r"\d+\.?\d*", lambda number: f"{float(number[0]):.5g}", row)

    return {to_five_digits(row) for row in rows} - {"simo||||||"}


@every_case
def test_default_priors_are_those_of_brms(case):
    ours = cb.default_prior(model(case["model"]), DATA, case["family"])
    ours["prior"] = ours.prior.where((ours.source == "default") & (ours.prior != "(flat)"), "")
    rows = ours[["class", "coef", "group", "resp", "dpar", "nlpar", "prior"]].agg("|".join, axis=1)
    assert comparable(rows) == comparable(case["rows"])


@pytest.mark.parametrize(("median", "in_r"), [(0.45, "0.4"), (1.05, "1"), (1.95, "2"), (-4.45, "-4.4"), (0.25, "0.2")])
def test_the_median_is_rounded_as_r_rounds(median, in_r):
    priors = cb.default_prior("y ~ 1", {"y": [median - 1, median, median + 1]}).set_index("class")
    assert priors.prior["Intercept"] == f"student_t(3, {in_r}, 2.5)"


@pytest.mark.parametrize(
    ("formula", "family", "names"),
    [
        ("y ~ s(z, by = x)", "gaussian", "bs_sz:x_1 bs_sz:x_2 sds_szx_1"),
        ("y ~ gp(x, z, by = h, k = 4, iso = FALSE)", "gaussian", "sdgp_gpxzhu lscale_gpxzhux lscale_gpxzhvz"),
        ("y ~ x * mo(o) * h", "gaussian", "bsp_moo bsp_moo:x bsp_moo:hv bsp_moo:x:hv simo_moo:x1[3]"),
        ("y ~ z * me(x, se) + me(w, se)", "gaussian", "bsp_mexse bsp_mewse bsp_mexse:z corme__mex__mew"),
        ("cat ~ x", "categorical", "b_muB1_x b_muC2_Intercept"),
    ],
)
def test_variables_have_the_names_that_brms_gives(formula, family, names):
    assert set(names.split()) <= set(variable_names(formula, DATA, family))


@pytest.mark.filterwarnings("ignore::credibly.DataWarning")
def test_latent_values_are_numbered_among_the_rows_used():
    data = DATA.assign(x=DATA.x.mask(DATA.index == 0), y=DATA.y.mask(DATA.index == 5))
    names = variable_names("y | mi() ~ me(x, se)", data)
    assert [name for name in names if name.startswith("Ymi")] == ["Ymi[5]"]
    assert {"Xme_mex[1]", "Xme_mex[119]"} <= set(names)


@every_case
def test_weak_priors_make_a_model_proper_and_simulable(case):
    formula, family = model(case["model"]), case["family"]
    priors = cb.weak_priors(formula, DATA, family)
    priors += [cb.prior("normal(0, 5)", nlpar=name) for name in "ak" if "; a " in case["model"]]
    fit = fitted(formula, DATA, family, priors, sample_prior="only", chains=1, iter=40)
    assert not np.isnan(fit.posterior_predict(seed=1)).any()


def test_the_narrowest_prior_wins_and_is_cut_to_its_range():
    priors = [
        cb.prior("normal(5, 1)", "b"),
        cb.prior("normal(0, 3)", "b", coef="z", lb=0),
        cb.prior("normal(0, 2)", "sigma"),
        cb.prior("exponential(2)", "sd", group="g", coef="x"),
        cb.prior("lkj(3)", "cor"),
    ]
    draws = fitted("y ~ x + z + (x | g)", DATA, prior=priors, sample_prior="only").as_draws_df()
    expected = {
        "b_x": stats.norm(5, 1),
        "b_z": stats.halfnorm(0, 3),
        "sigma": stats.halfnorm(0, 2),
        "sd_g__x": stats.expon(0, 0.5),
        "cor_g__Intercept__x": stats.beta(3, 3, -1, 2),
    }
    for name, distribution in expected.items():
        assert stats.kstest(draws[name], distribution.cdf).pvalue > 1e-5, name


def test_r2d2_gives_the_explained_variance_its_beta_prior():
    prior = cb.prior("R2D2(mean_R2 = 0.25, prec_R2 = 8)")
    draws = fitted("y ~ x + z + w", DATA, prior=prior, sample_prior="only").as_draws_df()
    explained = (draws[["sdb_x", "sdb_z", "sdb_w"]] ** 2).sum(axis=1)
    assert stats.kstest(explained / (explained + draws.sigma**2), stats.beta(2, 6).cdf).pvalue > 1e-5
    assert stats.kstest(draws.b_x / draws.sdb_x, stats.norm.cdf).pvalue > 1e-5


def test_the_horseshoe_follows_its_options():
    prior = cb.prior("horseshoe(3, scale_global = 0.1, df_global = 4, scale_slab = 0.5, autoscale = FALSE)")
    draws = fitted("y ~ x + z + w", DATA, prior=prior, sample_prior="only").as_draws_df()
    local = (draws.sdb_x**-2 - 1 / (0.25 * draws.hs_slab)) ** -0.5 / draws.hs_global
    for values, df in ((draws.hs_global / 0.1, 4), (local, 3)):
        assert stats.kstest(2 * stats.t.cdf(values, df) - 1, "uniform").pvalue > 1e-5


def test_draws_of_shared_priors_have_general_names():
    fit = fitted("y ~ mo(o) + (1 | g)", DATA, prior=cb.prior("normal(0, 5)"), sample_prior="yes", chains=1, iter=100)
    assert {"prior_bsp", "prior_sd_g", "prior_sigma", "prior_Intercept"} <= set(fit.get_variables())


@pytest.mark.parametrize(
    ("formula", "prior", "message"),
    [
        ("y ~ x", {"text": "normal(0)"}, "takes 2 arguments"),
        ("y ~ x", {"text": "normal(0, 1)", "coef": "q"}, "no coef 'q'.*'x'"),
        ("y ~ x", {"text": "normal(0, 1)", "class_": "sd"}, "no class 'sd'"),
        ("y ~ x", {"text": "normal(0, 1)", "coef": "Intercept"}, "class 'Intercept'"),
        ("y ~ x + z", {"text": "normal(c(0, 1), 1)"}, "one number"),
        ("y ~ x", {"text": "constant(0)", "class_": "sigma"}, "above 0"),
        ("y ~ x", {"text": "uniform(-2, -1)", "class_": "sigma"}, "no probability"),
        ("y ~ (x | g)", {"text": "lkj(2)", "class_": "cor", "lb": 0}, "no bounds"),
        ("y ~ (x | g)", {"text": "normal(0, 1)", "class_": "cor"}, "correlation matrix"),
        ("y ~ x + z", {"text": "horseshoe(1)", "lb": 0}, "no bounds"),
        ("y ~ x + z", {"text": "horseshoe(1, main = TRUE)"}, "main"),
        ("y ~ x + z", {"text": "lasso(1)"}, "lasso"),
        ("y ~ x + z", {"text": "R2D2(cons_D2 = c(1, 2, 3))"}, "each of the 2 slopes"),
        ("y ~ x + mo(o)", {"text": "horseshoe(1)"}, "special term"),
        ("y ~ mo(o)", {"text": "dirichlet(1, 2)", "class_": "simo"}, "each of its 3 shares"),
        ("y ~ a * x; a ~ 1", {"text": "normal(0, 1)", "class_": "sigma"}, "parameter 'a' has no prior"),
    ],
)
def test_a_prior_that_cannot_be_used_is_refused(formula, prior, message):
    with pytest.raises(cb.PriorError, match=message):
        examined(formula, DATA, prior=cb.prior(**prior))


def test_a_prior_only_fit_needs_proper_priors():
    with pytest.raises(cb.PriorError, match=r"b_x.*weak_priors"):
        fitted("y ~ x", DATA, sample_prior="only")
