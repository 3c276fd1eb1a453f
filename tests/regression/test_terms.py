"""Special terms and responses, against their definitions and against simulated truth."""

import numpy as np
import pandas as pd
import pytest
from regression.regression_support import at_values, fitted, model, table
from scipy import special, stats

import credibly as cb
from credibly.fitting import variable_names

DATA = table()


def assert_recovered(draws, truth):
    for name, value in truth.items():
        assert abs(draws[name].mean() - value) < 4 * draws[name].std(), name


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("y ~ poly(x, 2) + scale(z) + f + offset(w)", "gaussian"),
        ("y ~ f + s(x, by = f) + t2(z, w); sigma ~ s(z, bs = 'cc', k = 5)", "gaussian"),
        ("y ~ gp(x, by = h, k = 6) + gp(z, w, k = 3)", "gaussian"),
        ("y ~ mo(o) * f * x", "gaussian"),
        ("y ~ mi(x) * z;; x | mi() ~ z", "gaussian"),
        ("r ~ x + cs(f); disc ~ 0 + z", "acat"),
        ("cbind(m1, m2, m3) | trials(n) ~ x + (1 | g)", "multinomial"),
    ],
)
def test_a_few_new_rows_get_what_they_got_within_the_whole_table(formula, family):
    fit, rows = at_values(model(formula), DATA, {}, family), [7, 3, 50]
    for method in (fit.posterior_epred, fit.log_lik):
        np.testing.assert_allclose(method(DATA.iloc[rows]), method()[:, rows])


def test_monotonic_terms_have_a_simplex_each():
    shares = {"simo_moo1": [0.5, 0.3, 0.2], "simo_moo:x1": [0.1, 0.1, 0.8]}
    values = {f"{name}[{at}]": share for name, each in shares.items() for at, share in enumerate(each, 1)}
    fit = at_values("y ~ x * mo(o)", DATA, values | {"b_Intercept": 1, "b_x": 2, "bsp_moo": 3, "bsp_moo:x": 4})
    main, with_x = (3 * np.cumsum([0, *each])[DATA.o - 1] for each in shares.values())
    np.testing.assert_allclose(fit.posterior_epred()[0], 1 + 2 * DATA.x + 3 * main + 4 * DATA.x * with_x)
    with pytest.raises(cb.DataError, match=r"mo\(o\).*1 to 4.*row 1 has 5"):
        fit.posterior_epred({"o": [5], "x": [0]})


def test_measurement_error_undoes_attenuation_in_an_interaction():
    x, z, noise, error = np.random.default_rng(1).normal(size=(4, 300))
    data = {"y": 2 * x + x * z + 0.5 * noise, "x": x + 0.7 * error, "z": z, "se": np.full(300, 0.7)}
    draws = fitted("y ~ me(x, se) * z", data, iter=600).as_draws_df()
    assert_recovered(draws, {"bsp_mexse": 2, "bsp_mexse:z": 1, "sdme_mex": 1})
    assert draws.bsp_mexse.std() < 0.16  # so that the attenuated 1.34 is ruled out


def test_a_predictor_that_is_missing_for_high_outcomes_is_imputed_without_bias():
    x, z, noise = np.random.default_rng(2).normal(size=(3, 300))
    y = 2 * x + 0.5 * x * z + noise
    data = {"y": y, "x": np.where(y > 0.5, np.nan, x), "z": z}
    draws = fitted(model("y ~ mi(x) * z;; x | mi() ~ 1"), data, iter=600).as_draws_df()
    assert_recovered(draws, {"b_y_Intercept": 0, "bsp_y_mix": 2, "bsp_y_mix:z": 0.5, "b_x_Intercept": 0})


def test_a_gp_chooses_enough_basis_functions_for_each_level():
    rng = np.random.default_rng(3)
    x, level = rng.uniform(0, 1, 300), np.arange(300) % 2
    truth = np.where(level, np.sin(45 * x), np.sin(5 * x))
    fit = fitted("y ~ gp(x, by = factor(level))", {"x": x, "level": level, "y": rng.normal(truth, 0.2)}, iter=300)
    assert np.sqrt(np.mean((fit.posterior_epred().mean(axis=0) - truth) ** 2)) < 0.1
    with pytest.raises(cb.DataError, match=r"gp\(x.*only defined"):
        fit.posterior_epred({"x": [50], "level": [1]})


@pytest.mark.parametrize(("family", "distance"), [("gaussian", stats.chi2(2)), ("student", stats.f(2, 4, scale=2))])
def test_correlated_residuals_have_the_joint_density(family, distance):
    values = {"b_y_Intercept": 30, "b_y2_Intercept": 3, "sigma_y": 12, "sigma_y2": 1.5, "rescor__y__y2": -0.5}
    fit = at_values("mvbind(y, y2) ~ 1", DATA, values | {"nu": 4} if family == "student" else values, family, 2000)
    shape = np.array([[144, -9], [-9, 2.25]])
    joint = (
        stats.multivariate_t([30, 3], shape, 4) if family == "student" else stats.multivariate_normal([30, 3], shape)
    )
    np.testing.assert_allclose(fit.log_lik(ndraws=1)[0], joint.logpdf(DATA[["y", "y2"]]))
    residuals = fit.posterior_predict(DATA[:1], seed=1)[:, 0] - [30, 3]
    distances = np.einsum("ij,jk,ik->i", residuals, np.linalg.inv(shape), residuals)
    assert stats.kstest(distances, distance.cdf).pvalue > 1e-5


def test_a_dot_leaves_out_every_response():
    assert not [name for name in variable_names("mvbind(y, y2) ~ .", DATA[["y", "y2", "x"]]) if "y2_y" in name]


def test_predicted_shares_of_a_mixture_are_log_odds():
    values = {"b_mu1_Intercept": 20, "b_mu2_Intercept": 40, "sigma1": 5, "sigma2": 8}
    values |= {"b_theta1_Intercept": 0.3, "b_theta1_x": -1}
    fit = at_values(cb.bf("y ~ 1", "theta1 ~ x"), DATA, values, "mixture(gaussian, gaussian)")
    share = special.expit(0.3 - DATA.x)
    density = share * stats.norm.pdf(DATA.y, 20, 5) + (1 - share) * stats.norm.pdf(DATA.y, 40, 8)
    np.testing.assert_allclose(fit.log_lik()[0], np.log(density))
    np.testing.assert_allclose(fit.posterior_epred()[0], 20 * share + 40 * (1 - share))
    np.testing.assert_allclose(fit.posterior_epred(dpar="theta1")[0], share)


def test_shifting_a_predictor_leaves_ordinal_probabilities_unchanged():
    data = DATA.assign(r=np.digitize(DATA.y, [22, 30, 40]) + 1)
    near, far = (fitted("r ~ x", data.assign(x=data.x + shift), "cumulative").posterior_epred() for shift in (0, 1000))
    assert (np.abs(near.mean(axis=0) - far.mean(axis=0)) < 5 * near.std(axis=0) * np.sqrt(2 / 300)).all()


@pytest.mark.parametrize(
    ("names", "formula", "expected"),
    [
        (["y.a", "y.b", "y.c"], "y | trials(n) ~ .", "b_muc_x"),
        (["y.1", "y.2", "y.3"], "y | trials(n) ~ x", "b_mu3_x"),
        (["y_a", "y_b", "y_c"], "y | trials(n) ~ x", "b_muc_x"),
        (["y[,1]", "y[,2]", "y[,3]"], "y | trials(n) ~ x", "b_mu3_x"),
        (["y.a", "y.b", "y.c"], "cbind(y.a, y.b, y.c) | trials(n) ~ x", "b_muyc_x"),
        (["k", "l", "m"], "cbind(a = k, b = l, c = m) | trials(n) ~ x", "b_muc_x"),
    ],
)
def test_a_matrix_response_is_read_however_a_file_holds_it(names, formula, expected):
    data = DATA[["m1", "m2", "m3", "n", "x"]].set_axis([*names, "n", "x"], axis=1)
    fit = at_values(formula, data, {expected: 1}, "multinomial")
    assert len([name for name in fit.get_variables() if name.startswith("b_")]) == 4
    shares = fit.posterior_epred()[0] / DATA.n.to_numpy()[:, None]
    np.testing.assert_allclose(
        fit.log_lik()[0], stats.multinomial.logpmf(data[names].to_numpy(), DATA.n.to_numpy(), shares)
    )


def test_censoring_may_be_text_and_within_intervals():
    data = pd.DataFrame({"y": [1.0, 2, 3, 4], "end": [np.nan, np.nan, np.nan, 6]})
    data["kind"] = ["none", "left", "right", "interval"]
    fit, normal = at_values("y | cens(kind, end) ~ 1", data, {"b_Intercept": 3, "sigma": 2}), stats.norm(3, 2)
    expected = [normal.pdf(1), normal.cdf(2), normal.sf(3), normal.cdf(6) - normal.cdf(4)]
    np.testing.assert_allclose(np.exp(fit.log_lik()[0]), expected)


def test_a_truncated_count_has_the_mean_of_the_values_left():
    fit = at_values("y | trunc(lb = 2, ub = 6) ~ 1", {"y": [2, 3, 4, 5, 6]}, {"b_Intercept": np.log(3)}, "poisson")
    assert np.exp(fit.log_lik()).sum() == pytest.approx(1)
    assert fit.posterior_epred()[0, 0] == pytest.approx(3.387, abs=5e-4)


def test_a_non_linear_formula_is_read_alike_for_new_data():
    formula, prior = (
        model("y ~ a * (x < -0.5) + exp(k) * z; a + k ~ 1"),
        [cb.prior("normal(0, 1)", nlpar=n) for n in "ak"],
    )
    fit = at_values(formula, DATA, {"b_a_Intercept": 2, "b_k_Intercept": 1}, prior=prior)
    for new in (None, DATA[["x", "z"]]):
        np.testing.assert_allclose(fit.posterior_epred(new)[0], 2 * (DATA.x < -0.5) + np.e * DATA.z)


@pytest.mark.parametrize(
    ("formula", "family", "lacking"),
    [
        ("count ~ x + offset(w)", "poisson", "w"),
        ("m1 | trials(n) ~ x", "binomial", "n"),
        ("count | rate(w) ~ x", "poisson", "w"),
    ],
)
def test_new_data_needs_every_column_that_affects_the_answer(formula, family, lacking):
    with pytest.raises(cb.DataError, match=f"'{lacking}'"):
        at_values(formula, DATA, {}, family).posterior_epred({"x": [1]})


def test_the_second_level_is_the_event():
    fit = at_values("y ~ 1", {"y": ["yes", "no", "yes"]}, {"b_Intercept": 1}, "bernoulli")
    np.testing.assert_allclose(np.exp(fit.log_lik()[0]), special.expit([1, -1, 1]))
    assert "y = yes" in dict(fit.model.header())["Event"]


def test_one_mask_drops_rows_for_all_formulas():
    data = DATA.assign(y=DATA.y.mask(DATA.index == 1), z=DATA.z.mask(DATA.index == 4))
    with pytest.warns(cb.DataWarning, match="1 in 'y', 1 in 'z'"):
        fit = at_values(model("y ~ x; sigma ~ z"), data, {})
    np.testing.assert_array_equal(fit.data.x, DATA.x.drop([1, 4]))


def test_a_non_linear_parameter_may_start_like_the_parameter_of_a_category():
    data = {"c": list("abc") * 10, "x": np.linspace(-1, 1, 30)}
    table = cb.default_prior(cb.bf("c ~ mult * x", "mult ~ 1", nl=True), data, "categorical")
    assert set(table["nlpar"]) == {"mult"}
