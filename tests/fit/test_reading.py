"""Reading a fit: its self-check, updates, predictions on new data, groups and averages."""

from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from fit.catalogue import fitted, quietly, refit, table
from scipy.special import expit

import credibly as cb
from credibly import memory
from credibly.kernel import compiled

SALES_PRIORS = [
    cb.prior("normal(400, 200)", "Intercept"),
    cb.prior("exponential(0.005)", "sigma"),
    cb.prior("normal(0, 100)", "b"),
]


def test_the_salespeople_answers():
    sales = cb.datasets.salespeople().dropna()
    fit = cb.brm("sales ~ customer_rate", sales, prior=SALES_PRIORS, seed=6)
    assert fit.prob("b_customer_rate > 60") == pytest.approx(0.81, abs=0.04)
    promoted, others = (
        cb.brm("sales ~ 1", sales[sales["promoted"] == group], prior=SALES_PRIORS[:2], seed=group).draws["b_Intercept"]
        for group in (1, 0)
    )
    assert np.quantile(promoted - others, [0.025, 0.5, 0.975]) == pytest.approx([312, 336, 359], abs=3)


def test_too_few_draws_are_reported_in_a_warning_and_the_summary():
    with pytest.warns(cb.SamplerWarning) as warned:
        fit = cb.brm("y ~ x", table(), iter=60, seed=1)
    assert any("too few effective draws" in str(each.message) for each in warned)
    assert not fit.diagnostics.ok and "Warning: There are too few" in repr(fit)


def test_two_modes_are_reported():
    model = cb.Model()
    model.observe("y", "gaussian", [4.0] * 30, mu=model.param("root", "normal(0, 2)") ** 2, sigma=1)
    fit = quietly(model.sample, chains=16, iter=200, seed=1)
    assert "2 different modes" in fit.diagnostics.problems[0]


def test_divergences_lead_to_reruns_unless_the_user_chose_the_step():
    model = cb.Model()
    model.observe("y", "poisson", [0], mu=model.param("rate", "normal(0, 1)") - 0.5)  # a wall at rate = 0.5
    fit = quietly(model.sample, iter=400, seed=1)
    attempts = fit.diagnostics.attempts
    assert len(attempts) == 3 and attempts[0].adapt_delta < attempts[1].adapt_delta < attempts[2].adapt_delta
    assert fit.diagnostics.divergences == attempts[-1].divergences > 0
    assert "Smaller steps didn't cure it" in fit.diagnostics.problems[0]
    assert len(quietly(fit.update, adapt_delta=0.8).diagnostics.attempts) == 1


@pytest.mark.parametrize("name", ["gaussian", "offset", "groups", "ordinal"])
def test_new_data_or_prior_numbers_compile_nothing(name, monkeypatch):
    # A prior this far from the data earns a second run without it, which is another model.
    monkeypatch.setattr("credibly.fitting.prior_problems", lambda source, draws: ())
    fit = refit(name, prior=cb.prior("normal(0, 2)"))
    before = set(compiled._kernels)
    fewer, firmer = quietly(fit.update, newdata=table()[:47]), quietly(fit.update, prior=cb.prior("normal(1, 0.01)"))
    assert set(compiled._kernels) == before
    assert fewer.nobs == 47 and firmer.draws["b_x"].mean() == pytest.approx(1, abs=0.02)


def test_an_update_inherits_nothing_derived():
    fit = refit("gaussian")
    old = quietly(fit.loo).elpd
    new = quietly(fit.update, ". ~ . + y2")
    assert "b_y2" in new.parameters and quietly(new.loo).elpd != old
    assert new.draws == quietly(cb.brm, new.description, table(), **vars(fit.settings)).draws


def test_starting_values_do_not_outlive_their_chains_or_parameters():
    fit = refit("gaussian", init={"b_x": 0.5})
    assert quietly(fit.update, chains=3).draws.chains == 3
    assert "b_x" not in quietly(fit.update, "y ~ z").parameters


def test_resampled_draws_get_ids_of_their_own():
    fit = fitted("gaussian")
    draws = fit.as_draws_df()
    assert fit.with_draws(draws.iloc[[4, 9]]).epred_draws(table()[:1])[".draw"].tolist() == [5, 10]
    assert fit.with_draws(draws.iloc[[4, 4]]).epred_draws(table()[:1])[".draw"].tolist() == [1, 2]
    with pytest.raises(cb.ArgumentError, match="'sigma'"):
        fit.with_draws(draws.drop(columns="sigma"))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("gaussian", lambda data: data.assign(f="d"), "'f'.*'d'"),
        ("offset", lambda data: data.drop(columns="z"), "'z'"),
        ("binomial", lambda data: data.drop(columns="trials"), "'trials'"),
        ("binomial", lambda data: data.drop(columns="w"), "'w'"),
        ("groups", lambda data: data.assign(g="new"), "'new'.*allow_new_levels"),
    ],
)
def test_new_data_is_never_guessed_at(name, change, message):
    with pytest.raises(cb.DataError, match=message):
        fitted(name).log_lik(change(table()))


def test_a_dict_of_new_data_is_paired_by_label_in_every_result():
    fit = fitted("gaussian")
    shuffled = {"x": pd.Series([1.0, 2.0], index=["p", "q"]), "f": pd.Series(["b", "a"], index=["q", "p"])}
    long = fit.epred_draws(shuffled)
    assert long[["x", "f"]].drop_duplicates().to_numpy().tolist() == [[1, "a"], [2, "b"]]
    expected = fit.posterior_epred({"x": [1, 2], "f": ["a", "b"]}).T.ravel()
    np.testing.assert_allclose(long[".epred"], expected)
    np.testing.assert_allclose(fit.average_prediction(shuffled, by="f")[".epred"], expected)
    assert len(fit.epred_draws({"x": 1, "f": "a"})) == fit.ndraws


def test_new_levels_are_independent_across_ids_and_shared_within_one():
    fit = fitted("meta")
    new = {"g": [f"new{at // 2}" for at in range(400)]}
    means = fit.posterior_epred(new, allow_new_levels=True, seed=1)
    standard = (means - fit.draws["b_Intercept"][:, None]) / fit.draws["sd_g__Intercept"][:, None]
    assert np.array_equal(means[:, ::2], means[:, 1::2])
    assert standard[:, ::2].var(axis=1, ddof=1).mean() == pytest.approx(1, abs=0.04)


def test_tables_of_group_effects():
    fit = fitted("groups")
    slope = fit.draws["r_g[g2,x]"]
    assert fit.ranef().loc[("g", "g2", "x"), "Estimate"] == pytest.approx(slope.mean())
    assert fit.coef().loc[("g", "g2", "x"), "Est.Error"] == pytest.approx((slope + fit.draws["b_x"]).std(ddof=1))
    assert fit.coef().loc[("h", "g2", "x"), "Estimate"] == pytest.approx(fit.draws["b_x"].mean())
    assert fit.varcorr().index.get_level_values("group").tolist() == ["g", "g", "g", "h", "residual"]
    by_level = fit.hypothesis("x > 0", scope="ranef", group="g").set_index("Group")
    assert by_level.loc["g2", "Post.Prob"] == (slope > 0).mean()
    assert fit.hypothesis("x > 0.2", "sd", group="g")["Post.Prob"].item() == fit.prob("sd_g__x > 0.2")


def test_an_ordinal_level_has_thresholds_of_its_own():
    fit = quietly(fitted("ordinal").update, "rating ~ (1 | g)")
    lowest = fit.posterior_epred({"g": ["g0"]})[:, 0, 0]
    assert expit(fit.coef(robust=True).loc[("g", "g0", "Intercept[1]"), "Estimate"]) == pytest.approx(
        np.median(lowest), abs=1e-3
    )
    assert set(fit.coef().index.get_level_values("term")) == {"Intercept[1]", "Intercept[2]"}


def test_averaging_over_groups_matches_the_lognormal_mean():
    fit = quietly(cb.brm, "count ~ (1 | g)", table(), "poisson", cb.prior("uniform(0, 2)", "sd"), iter=200, seed=1)
    exact = np.exp(fit.draws["b_Intercept"] + fit.draws["sd_g__Intercept"] ** 2 / 2)
    np.testing.assert_allclose(fit.average_prediction(re_formula="marginal")[".epred"], exact, rtol=1e-6)


def test_average_slopes_and_contrasts():
    fit, data = fitted("bernoulli"), table()
    chances = fit.posterior_epred()
    exact = fit.draws["b_x"] * (chances * (1 - chances)).mean(axis=1)
    np.testing.assert_allclose(fit.average_slope("x")[".value"], exact, rtol=1e-5)
    fit = fitted("offset")
    ratios = fit.average_contrast("x", comparison="ratio")[".value"]
    np.testing.assert_allclose(ratios, np.exp(fit.draws["b_x"]))
    fit = fitted("gaussian")
    contrasts = cb.mean_qi(fit.average_contrast("f"), ".value").set_index(".contrast")[".value"]
    assert contrasts["b - a"] == pytest.approx((fit.draws["b_fb"] + fit.draws["b_x:fb"] * data["x"].mean()).mean())
    by_level = cb.mean_qi(fit.average_prediction(by="f"), ".epred")
    np.testing.assert_allclose(by_level[".epred"], fit.fitted()["Estimate"].groupby(data["f"]).mean())


def test_averages_count_a_row_as_often_as_its_weight():
    fit = fitted("binomial")
    expected = np.average(fit.posterior_epred(), axis=1, weights=table()["w"])
    np.testing.assert_allclose(fit.average_prediction()[".epred"], expected)


def test_an_array_too_large_for_a_container_is_refused(tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text("1000000\n")
    monkeypatch.setattr(memory, "control_groups", lambda _: [tmp_path])
    with pytest.raises(cb.ArgumentError, match=r"GB.*`ndraws`"):
        fitted("bernoulli").posterior_epred({"x": np.zeros(100_000)})


def test_unknown_arguments_name_the_way_out():
    with pytest.raises(cb.ArgumentError, match="reloo"):
        fitted("gaussian").loo(moment_match=True)
    with pytest.raises(cb.ArgumentError, match="'K'"):
        fitted("gaussian").kfold(k=3)


def test_every_name_that_a_fit_shows_is_documented():
    fit = fitted("gaussian")
    shown = [name for name in dir(fit) if name[0] != "_" and name not in [field.name for field in fields(fit)]]
    assert "loo" in shown and "values" in shown
    assert [name for name in shown if not getattr(cb.Fit, name).__doc__] == []
