"""Cross-validation, marginal likelihoods and Savage-Dickey ratios, where the answer is known in closed form."""

import numpy as np
import pandas as pd
import pytest
from fit.catalogue import fitted, quietly, table
from scipy import stats

import credibly as cb

ROWS = 24
RNG = np.random.default_rng(5)
DATA = pd.DataFrame({"x": RNG.normal(size=ROWS), "z": RNG.normal(size=ROWS), "g": np.arange(ROWS) % 6})
DATA["y"] = 0.3 * DATA["x"] + RNG.normal(size=ROWS)
PRIORS = [cb.prior("normal(0, 2)"), cb.prior("constant(1)", "sigma")]


def linear(data=DATA, columns=("x", "z"), **options):
    return cb.brm(f"y ~ 0 + {' + '.join(columns)}", data, prior=PRIORS, seed=1, **options)


def covariance(data=DATA, columns=("x", "z")):
    """Of the outcomes, with the slopes integrated out."""
    design = data[list(columns)].to_numpy()
    return 4 * design @ design.T + np.eye(len(data))


def held_out(y, covariance, rows):
    """The exact log density of each of these rows, given all the others."""
    others = np.setdiff1d(np.arange(len(y)), rows)
    weights = np.linalg.solve(covariance[np.ix_(others, others)], covariance[np.ix_(others, rows)])
    variances = np.diag(covariance[np.ix_(rows, rows)] - covariance[np.ix_(rows, others)] @ weights)
    return stats.norm(y[others] @ weights, np.sqrt(variances)).logpdf(y[rows])


def slopes():
    design = DATA[["x", "z"]].to_numpy()
    spread = np.linalg.inv(design.T @ design + np.eye(2) / 4)
    return spread @ design.T @ DATA["y"].to_numpy(), spread


@pytest.fixture(scope="module")
def fit():
    return linear(iter=10_000)


def test_loo(fit):
    exact = [held_out(DATA["y"].to_numpy(), covariance(), [row]).item() for row in range(ROWS)]
    pointwise = fit.loo().pointwise
    assert (np.abs(pointwise["elpd_loo"] - exact) < 5 * pointwise["mcse_elpd_loo"] + 0.002).all()


def test_a_row_that_decides_a_slope_alone_is_refitted():
    data = DATA.assign(z=np.r_[10.0, np.full(ROWS - 1, 0.05)])
    fit = linear(data, iter=10_000)
    with pytest.warns(cb.ReliabilityWarning, match="reloo"):
        fit.loo()
    exact = held_out(data["y"].to_numpy(), covariance(data), [0]).item()
    # The likelihood is about 18 times narrower than the refit's prediction, so each draw has a relative sd near 3.5.
    assert fit.loo(reloo=True).pointwise["elpd_loo"][0] == pytest.approx(exact, abs=5 * 3.5 / 8000**0.5)


def test_kfold_by_group_predicts_for_a_new_group():
    priors = [*PRIORS, cb.prior("constant(0.7)", "sd")]
    result = cb.brm("y ~ 0 + x + z + (1 | g)", DATA, prior=priors, iter=6000, seed=1).kfold(3, group="g").pointwise
    assert (result["fold"].groupby(DATA["g"]).nunique() == 1).all()
    whole = covariance() + 0.49 * np.equal.outer(*[DATA["g"].to_numpy()] * 2)
    for _, rows in result.groupby("fold"):
        exact = held_out(DATA["y"].to_numpy(), whole, rows.index.to_numpy())
        np.testing.assert_allclose(rows["elpd_kfold"], exact, atol=0.12)


def test_marginal_likelihoods_and_their_ratio(fit):
    both, one = (stats.multivariate_normal(cov=covariance(DATA, each)).logpdf(DATA["y"]) for each in ("xz", "x"))
    assert fit.log_marginal_likelihood() == pytest.approx(both, abs=0.02)
    assert cb.bayes_factor(linear(columns="x"), fit, log=True) == pytest.approx(one - both, abs=0.03)


def test_comparisons_refuse_other_rows_and_flat_priors(fit):
    with pytest.raises(cb.ArgumentError):
        cb.loo_compare(fit, linear(DATA.assign(y=DATA["y"] + 1)))
    with pytest.raises(cb.ArgumentError, match="same outcomes"):
        cb.bayes_factor(fit, linear(DATA[1:]))
    with pytest.raises(cb.PriorError, match="flat on 'b_x'"):
        fitted("gaussian").log_marginal_likelihood()


def test_one_of_several_responses_compares_with_its_own_model():
    alone = quietly(fitted("gaussian").update, "y2 ~ x")
    joint = quietly(fitted("rescor").loo, resp="y2")
    assert quietly(cb.loo_compare, alone=alone, joint=joint)["elpd_diff"].min() > -2


@pytest.mark.parametrize(("weights", "sds"), [((1, 0), 0), ((1, 0), 1.5), ((1, 0), -2), ((1, -1), 1)])
def test_savage_dickey(fit, weights, sds):
    mean, spread = slopes()
    posterior = stats.norm(weights @ mean, np.sqrt(weights @ spread @ weights))
    value = posterior.mean() + sds * posterior.std()
    exact = posterior.pdf(value) / stats.norm(0, 2 * np.linalg.norm(weights)).pdf(value)
    result = fit.hypothesis(f"x {'- z' * bool(weights[1])} = {value}")
    # The estimate rests on the draws within a window of about half an sd.
    error = (0.5 * stats.norm.pdf(sds) * fit.diagnostics.min_ess_bulk) ** -0.5
    assert result["Evid.Ratio"].item() == pytest.approx(exact, rel=5 * error) and "Bound" not in result


@pytest.mark.parametrize("sds", [-8, -4.4, -4.1, 3.5, 3.8, 4.1, 4.4, 30])
def test_savage_dickey_gives_a_bound_in_the_far_tail(fit, sds):
    mean, spread = slopes()
    posterior = stats.norm(mean[0], np.sqrt(spread[0, 0]))
    value = posterior.mean() + sds * posterior.std()
    with pytest.warns(cb.ReliabilityWarning, match="too far in the tail"):
        result = fit.hypothesis(f"x = {value}")
    height = result["Evid.Ratio"].item() * stats.norm(0, 2).pdf(value)
    assert result["Bound"].item() == "<" and posterior.pdf(value) < height < posterior.pdf(posterior.ppf(0.005))


def test_savage_dickey_at_a_boundary():
    model = cb.Model()
    model.observe("y", "poisson", [0, 0, 0], mu=model.param("rate", "exponential(2)"))
    result = model.sample(seed=1, iter=10_000).hypothesis("rate = 0")
    assert result["Evid.Ratio"].item() == pytest.approx(2.5, rel=0.2) and "Bound" not in result


def test_no_ratio_is_made_up_for_parameters_that_depend_on_each_other():
    model = cb.Model()
    model.param("mu", "normal(0, 5)")
    model.param("u", "normal(mu, 0.1)")
    questions = [(model.sample(seed=1), "mu = u"), (fitted("monotonic"), "simo_mograde1[1] = simo_mograde1[2]")]
    for fit, text in [*questions, (fitted("gaussian"), "x = 0")]:
        with pytest.warns(cb.ReliabilityWarning, match="no evidence ratio"):
            assert np.isnan(fit.hypothesis(text)["Evid.Ratio"].item())


def test_loo_pit_is_uniform_under_censoring():
    y = np.random.default_rng(1).normal(size=400)
    data = {"y": y.clip(-1, 0.3), "c": np.select([y < -1, y > 0.3], [-1, 1])}
    assert stats.kstest(cb.brm("y | cens(c) ~ 1", data, seed=1).loo_pit(seed=1), "uniform").pvalue > 1e-4


def test_power_scaling_finds_a_conflict_and_ignores_a_shifted_predictor():
    data = table()
    priors = [cb.prior("normal(1, 2)", "Intercept"), cb.prior("normal(0, 5)")]
    fit = cb.brm("y ~ x", data.assign(x=data["x"] + 20), prior=priors, seed=1)
    assert set(fit.powerscale_sensitivity()["diagnosis"]) == {"-"}
    strong = {"strong": cb.prior("normal(0, 0.15)")}
    found = fit.update(prior=strong["strong"]).powerscale_sensitivity("b_x")
    assert found["diagnosis"].item() == "potential prior-data conflict"
    side_by_side = fit.compare_priors(strong, "b_x")["Estimate"]["b_x"]
    assert 0 < side_by_side["strong"] < side_by_side["original"] == pytest.approx(fit.draws["b_x"].mean())
