"""Every step of the workflow, over every kind of family and term: it works, or it refuses in plain words."""

import pickle

import numpy as np
import pytest
from fit.catalogue import CASES, ROWS, fitted, quietly, table

import credibly as cb

every_model = pytest.mark.parametrize("name", CASES)
CATEGORIES = {"ordinal", "specific", "nominal", "mixed"}
CENSORED = {"censored", "interval", "cox"}


@every_model
def test_predictions_agree_as_arrays_tables_and_summaries(name):
    fit, resp, new = fitted(name), CASES[name].resp, table().dropna()[:4]
    assert fit.parameters[0] in fit.summary().table.index and "Rhat" in repr(fit) and "<table" in fit._repr_html_()
    options = {"resp": resp, "seed": 3}
    assert np.array_equal(
        fit.linpred_draws(new, **options)[".linpred"], fit.posterior_linpred(new, **options).swapaxes(0, 1).ravel()
    )
    assert fit.posterior_predict(new, **options).shape[:2] == (fit.ndraws, 4)
    assert fit.predicted_draws(**options)[".row"].max() == ROWS
    assert np.isfinite(fit.predict(new, **options)).all(axis=None)
    assert np.isfinite(fit.log_lik(new)).all()
    if name == "cox":
        with pytest.raises(cb.ModelError, match="no mean time"):
            fit.fitted()
        return
    means = fit.posterior_epred(new, **options).mean(axis=0).ravel()
    np.testing.assert_allclose(fit.fitted(new, **options)["Estimate"], means)
    np.testing.assert_allclose(cb.mean_qi(new.pipe(cb.add_epred_draws, fit, **options), ".epred")[".epred"], means)


@every_model
def test_residuals_and_r2_use_only_outcomes_that_were_seen(name):
    fit, resp = fitted(name), CASES[name].resp
    if name in CATEGORIES:
        with pytest.raises(cb.ModelError, match="is a number"):
            fit.residuals(resp=resp)
    elif name in CENSORED:
        assert np.array_equal(fit.residuals()["Estimate"].isna(), fit.censoring != 0)
        with pytest.raises(cb.ModelError, match="Censored"):
            fit.bayes_r2()
    else:
        means = fit.posterior_epred(resp=resp)
        residuals = fit.residuals(method="posterior_epred", summary=False, resp=resp)
        np.testing.assert_allclose(residuals, fit.outcomes(resp=resp) - means)
        weights = fit.observed(resp).weights
        if weights is not None:  # whole numbers, which stand for repeated rows
            means, residuals = (np.repeat(each, weights.astype(int), axis=1) for each in (means, residuals))
        explained = np.nanvar(means + 0 * residuals, axis=1)
        expected = explained / (explained + np.nanvar(residuals, axis=1))
        np.testing.assert_allclose(fit.bayes_r2(resp=resp), expected, atol=1e-9)


@every_model
def test_criteria_and_hypotheses(name):
    fit = fitted(name)
    log_lik = fit.log_lik()
    within_sample = np.log(np.exp(log_lik).mean(axis=0)).sum()
    loo = quietly(fit.loo)
    assert loo.elpd + loo.p_loo == pytest.approx(within_sample) and loo.p_loo > 0
    np.testing.assert_allclose(fit.total_log_lik(), log_lik.sum(axis=1))
    np.testing.assert_allclose(fit.with_draws(fit.as_draws_df()).log_prior(), fit.draws["lprior"])
    assert np.isfinite(quietly(fit.powerscale_sensitivity)[["prior", "likelihood"]]).all(axis=None)
    first = fit.parameters[0]
    chances = quietly(fit.hypothesis, [f"{first} > 0.5", f"{first} = 0"])["Post.Prob"]
    assert chances[0] == fit.prob(f"{first} > 0.5") == (fit.draws[first] > 0.5).mean()


@pytest.mark.parametrize("name", ["interval", "cox", "ordinal", "smooth", "serial", "missing", "rescor"])
def test_kfold_predicts_worse_than_the_fit_to_all_rows(name):
    result = quietly(fitted(name).kfold, 2)
    assert np.isfinite(result.pointwise["elpd_kfold"]).all() and result.pointwise["p_kfold"].sum() > -5


@every_model
def test_copies_give_the_same_answers(name):
    fit = fitted(name)
    for copy in (pickle.loads(pickle.dumps(fit)), fit.with_draws(fit.as_draws_df())):
        assert copy.draws == fit.draws
        assert np.array_equal(copy.log_lik(), fit.log_lik())


@every_model
def test_plots_hold_finite_numbers(name):
    fit, resp = fitted(name), CASES[name].resp
    if name in ("meta", "mixture"):
        with pytest.raises(cb.ModelError, match="no predictors"):
            fit.conditional_effects()
    else:
        assert np.isfinite(fit.conditional_effects(resp=resp, resolution=5).data["estimate__"]).all()
    if name in ("multinomial", "dirichlet"):
        with pytest.raises(cb.ModelError, match="one outcome a row"):
            fit.pp_check()
    else:
        assert np.isfinite(quietly(fit.pp_check, resp=resp, ndraws=3).data["x"]).all()


@pytest.mark.filterwarnings("ignore::FutureWarning")
@every_model
def test_arviz_gets_the_draws_and_the_log_likelihood(name):
    fit = fitted(name)
    exported = fit.to_arviz(posterior_predictive=True)
    (log_lik,) = exported.log_likelihood.data_vars.values()
    exact = fit.log_lik()
    assert np.array_equal(log_lik.to_numpy().reshape(fit.ndraws, -1), exact[:, exact.any(axis=0)])
    assert sum(each.size for each in exported.posterior.data_vars.values()) == fit.ndraws * len(fit.parameters)
    for response, y in exported.observed_data.data_vars.items():
        assert exported.posterior_predictive[response].shape[2:] == y.shape


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_agrees_on_the_summary_and_loo():
    az = pytest.importorskip("arviz")
    fit = fitted("gaussian").update(iter=2000)
    ours = fit.summary().table
    theirs = az.summary(fit.to_arviz(), round_to="none").loc[ours.index]
    np.testing.assert_allclose(theirs[["mean", "r_hat"]], ours[["Estimate", "Rhat"]], rtol=1e-6)
    assert az.loo(fit.to_arviz(), pointwise=True).pareto_k.max() == pytest.approx(fit.loo().pareto_k.max(), abs=0.15)


def test_categories_are_never_averaged_beside_another_response():
    with pytest.raises(cb.ArgumentError, match="resp"):
        fitted("mixed").predict()
