import numpy as np
import pandas as pd
import pytest
from plotnine import labs

import credibly as cb


def test_every_effect_gets_a_panel_with_the_others_held(fit, table, texts, caption):
    plot = fit.conditional_effects()
    assert list(plot.data["effect__"].unique()) == ["x", "g", "x:g"]
    rows = plot.data[plot.data["effect__"] == "g"]
    expected = fit.fitted({"x": [table["x"].mean()] * 2, "g": ["a", "b"]}, robust=True)
    np.testing.assert_allclose(rows[["estimate__", "se__", "lower__", "upper__"]], expected)
    assert "g = a" in caption(plot)
    assert {"a", "b", "x by g", "g = b", "Mine"} <= texts(plot + labs(title="Mine"))


def test_conditions_give_panels_with_their_own_points(fit, table, render):
    plot = render(fit.conditional_effects("x", conditions={"g": ["a", "b"]}, points=True, prob=0.5, resolution=5))
    np.testing.assert_allclose(plot.data["lower__"], fit.fitted(plot.data[["x", "g"]], prob=0.5)["Q25"])
    assert plot.layers[0].data.groupby("PANEL").size().tolist() == table.groupby("g").size().tolist()


def test_a_numeric_moderator_takes_its_mean_and_one_sd_each_way(brm, table):
    fit = brm("y ~ x * trials", table)
    values = fit.conditional_effects("x:trials").data["trials"].unique()
    np.testing.assert_allclose(values, table["trials"].mean() + table["trials"].std() * np.array([-1, 0, 1]))
    assert set(fit.conditional_effects("x:trials", int_conditions={"trials": [6, 9]}).data["trials"]) == {6, 9}


def test_spaghetti_lines_are_single_draws(fit, render):
    strands = render(fit.conditional_effects("g:x", spaghetti=True, ndraws=6, resolution=3)).layers[0].data
    slopes = [np.polyfit(line["x"], line["y"], 1)[0] for _, line in strands.groupby("group")]
    assert len(slopes) == 12
    assert all(np.isclose(fit.draws["b_x"], slope, rtol=1e-9).any() for slope in slopes[:6])


def test_predictions_are_wider_than_averages(fit):
    rows = fit.conditional_effects("x", method="posterior_predict", seed=1).data
    assert (rows["upper__"] - rows["lower__"]).median() == pytest.approx(3.92 * fit.draws["sigma"].mean(), rel=0.06)


def test_trials_and_offsets_put_the_points_on_the_curves_scale(brm, table, count_fit, render):
    plot = render(brm("wins | trials(trials) ~ x", table, "binomial").conditional_effects(points=True))
    assert plot.labels.y == "wins per trial" and plot.data["upper__"].max() < 1
    np.testing.assert_allclose(plot.layers[0].data["y"], table["wins"] / table["trials"])
    plot = render(count_fit.conditional_effects("x", conditions={"trials": 100}, points=True))
    assert plot.labels.y == "count at trials = 100"
    np.testing.assert_allclose(plot.layers[0].data["y"], 100 * table["count"] / table["trials"])


def test_the_axis_names_the_event(brm, table):
    assert brm("answer ~ x", table, "bernoulli").conditional_effects().labels.y == "P(answer = yes)"


def test_wild_priors_stay_readable(wild_prior_fit, render, caption):
    plot = render(wild_prior_fit.conditional_effects())
    assert plot.axs[0].get_ylim()[1] < 1e3 and "run past the range" in caption(plot)


def test_categories_get_a_probability_curve_each(brm, table, texts):
    data = table.assign(grade=pd.qcut(table["count"] / table["trials"], 3, ["low", "mid", "high"]))
    fit = brm("grade ~ x * g", data, "cumulative")
    plot = fit.conditional_effects("x:g")
    low = plot.data[plot.data["cats__"] == "low"]
    np.testing.assert_allclose(low["estimate__"], np.median(fit.posterior_epred(low[["x", "g"]])[..., 0], axis=0))
    assert {"low", "high", "Probability", "g = a", "g = b"} <= texts(plot)


def test_a_cox_model_shows_hazard_ratios(brm, table):
    fit = brm("time ~ g", table.assign(time=np.exp(table["y"] / 10)), "cox")
    ratios = fit.conditional_effects().data["estimate__"]
    np.testing.assert_allclose(ratios, [1, np.median(np.exp(fit.draws["b_gb"]))])


@pytest.mark.parametrize(("term", "slope"), [("x + ar(time = t)", "b_x"), ("me(x, se)", "bsp_mexse")])
def test_lines_are_free_of_carried_residuals_and_measurement_error(brm, table, term, slope):
    fit = brm(f"y ~ {term}", table.assign(t=table.index, se=0.3))
    shown = fit.conditional_effects().data
    lines = fit.draws["b_Intercept"][:, None] + np.outer(fit.draws[slope], shown["x"])
    np.testing.assert_allclose(shown["upper__"], np.quantile(lines, 0.975, axis=0))


@pytest.mark.parametrize("kind", ["datetime64[ns]", "str"])
def test_dates_lie_along_an_axis(brm, table, texts, kind):
    days = pd.Series(pd.date_range("2024-01-01", periods=len(table))).astype(kind)
    plot = brm("y ~ as.numeric(day)", table.assign(day=days)).conditional_effects(points=True)
    assert np.ptp(plot.data["x__"]) == len(table) - 1
    assert "2024-03-01" in texts(plot)


def test_a_response_shows_only_its_own_predictors(brm, table):
    fit = brm(cb.mvbf("y ~ mi(x)", "x | mi() ~ g", rescor=False), table.assign(x=table["x"].mask(table.index < 5)))
    assert [set(fit.conditional_effects(resp=name).data["effect__"]) for name in "yx"] == [{"x"}, {"g"}]


def test_awkward_names_stay_text(brm, table, texts):
    levels = {"a": r"$\nope$", "b": "__import__('os')"}
    data = pd.DataFrame({"$y$": table["y"], "<b>$x$</b>": table["x"], "class": table["g"].map(levels)})
    fit = brm("`$y$` ~ `<b>$x$</b>` * class", data)
    assert {"<b>$x$</b>", *levels.values()} <= texts(fit.conditional_effects(points=True))
    assert {"class", *levels.values()} <= texts(fit.conditional_effects("class"))
    assert {"class", "<b>$x$</b>", *levels.values()} <= texts(fit.conditional_effects("<b>$x$</b>:class"))
    assert r"class = $\nope$" in texts(fit.pp_check(group="class", ndraws=2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"effects": "X"}, "'x'"),
        ({"effects": "x:g:x"}, "one predictor or two"),
        ({"conditions": {"G": "a"}}, "'g'"),
        ({"method": "epred"}, "posterior_epred"),
        ({"spagetti": True}, "'spaghetti'"),
        ({"points": True, "dpar": "sigma"}, "scale"),
    ],
)
def test_mistakes_are_named(fit, options, message):
    with pytest.raises(cb.ArgumentError, match=message):
        fit.conditional_effects(**options)
