import numpy as np
import pandas as pd
import pytest
from scipy import stats

import credibly as cb
from credibly.checks import simulations
from credibly.plots import pp_check
from credibly.plots.ppc.check import TYPES


def observed(plot):
    return plot.data[plot.data["source"] == "Observed"]


@pytest.mark.parametrize("type", TYPES)
def test_every_type_draws_a_panel_for_each_group(count_fit, table, render, type):
    options = {} if type == "loo_pit" else {"ndraws": 1 if type == "hist" else 10}
    plot = render(pp_check(count_fit, f"{type}_grouped", group=table["g"], seed=1, **options))
    assert set(plot.data["group"]) == {"a", "b"}
    assert len(plot.axs) == (4 if type == "hist" else 2)


def test_densities_integrate_to_one_and_a_seed_repeats_them(fit, render):
    plot = render(fit.pp_check(ndraws=7, seed=1))
    areas = [np.trapezoid(curve["y"], curve["x"]) for _, curve in plot.data.groupby("draw")]
    np.testing.assert_allclose(areas, np.ones(8), atol=0.02)
    pd.testing.assert_frame_equal(plot.data, fit.pp_check(ndraws=7, seed=1).data)


def test_distribution_function_and_histogram_match_the_data(fit, table):
    curve = observed(fit.pp_check("ecdf_overlay", ndraws=2))
    np.testing.assert_allclose(curve["y"], stats.ecdf(table["y"]).cdf.evaluate(curve["x"]))
    assert observed(fit.pp_check("hist"))["y"][::2].sum() == len(table)


def test_discrete_outcomes_get_bars_unless_asked_otherwise(count_fit, table):
    bars = count_fit.pp_check(seed=1).data
    assert bars["observed"].tolist() == [(table["count"] == x).sum() for x in bars["x"]]
    assert bars["median"].sum() == pytest.approx(len(table), rel=0.1)
    assert count_fit.pp_check("dens_overlay").labels.y == "Density"


def test_yes_and_no_label_their_bars(brm, table, texts):
    assert {"no", "yes"} <= texts(brm("answer ~ x", table, "bernoulli").pp_check())


def test_statistics_go_through_the_draws_in_chunks(fit, table, monkeypatch):
    monkeypatch.setattr(simulations, "_CELLS_AT_ONCE", 20 * len(table))
    asked, simulate = [], simulations.Simulations._simulate
    monkeypatch.setattr(
        simulations.Simulations, "_simulate", lambda check, ids: asked.append(ids) or simulate(check, ids)
    )
    plot = fit.pp_check("stat", stat="sd", group="g", ndraws=50)
    np.testing.assert_allclose(observed(plot)["value"], table.groupby("g")["y"].std())
    assert list(map(len, asked)) == [20, 20, 10] and len(set(np.concatenate(asked))) == 50
    both = observed(fit.pp_check(stat=("max", lambda y: (y > 10).mean()), ndraws=5))
    assert both[["x", "y"]].iloc[0].tolist() == [table["y"].max(), (table["y"] > 10).mean()]


def test_rows_are_set_against_their_own_predictions(fit, table):
    rows = fit.pp_check("intervals", seed=1).data
    assert rows["observed"].between(rows["lower"], rows["upper"]).mean() == pytest.approx(0.9, abs=0.07)
    rows = fit.pp_check("scatter_avg", newdata=table[:30], seed=1).data
    np.testing.assert_allclose(rows["predicted"], fit.fitted()["Estimate"][:30], atol=0.2)
    bars = fit.pp_check("loo_pit", seed=1).data
    assert bars["count"].sum() == len(table) and bars["count"].between(bars["lower"], bars["upper"]).all()


def test_many_rows_are_thinned_and_stay_matched(brm, caption):
    rng = np.random.default_rng(0)
    x = rng.normal(size=30_000)
    plot = brm("y ~ x", {"x": x, "y": 10 * x + rng.normal(size=len(x))}).pp_check("scatter_avg", seed=1)
    assert "2,000 of 30,000 rows" in caption(plot)
    np.testing.assert_allclose(plot.data["predicted"], 10 * x[plot.data["row"] - 1], atol=0.25)


@pytest.mark.parametrize("type", ["dens_overlay", "ecdf_overlay", "bars", "stat", "stat_2d", "intervals"])
def test_wild_priors_get_readable_limits_and_say_what_is_outside(wild_prior_fit, render, caption, type):
    plot = render(wild_prior_fit.pp_check(type, ndraws=40, seed=1))
    assert np.abs([*plot.axs[0].get_xlim(), *plot.axs[0].get_ylim()]).max() < 1e4
    assert "priors alone" in caption(plot) and "% of the simulated values" in caption(plot)


def test_infinite_simulations_are_counted_as_outside(fit, monkeypatch, caption):
    def simulate(check, ids):
        values = fit.posterior_predict(draw_ids=ids, seed=1)
        values[:, :20], values[:, 20:40] = np.inf, -1e300
        return values

    monkeypatch.setattr(simulations.Simulations, "_simulate", simulate)
    plot = fit.pp_check(ndraws=5, seed=1)
    assert "20% of the simulated values" in caption(plot)
    curve = plot.data[plot.data["draw"] == 1]
    assert np.trapezoid(curve["y"], curve["x"]) == pytest.approx(0.8, abs=0.02)


def test_weights_count_as_repeated_rows(brm):
    fit = brm("y | weights(w) ~ 1", {"y": [0, 1, 1], "w": [300, 100, 0]}, "bernoulli")
    bars = fit.pp_check(seed=1).data
    assert bars["observed"].tolist() == [300, 100]
    assert (bars["upper"] - bars["lower"]).between(25, 55).all()
    fractional = brm("y | weights(w) ~ 1", {"y": [0, 1], "w": [299.5, 100.5]}, "bernoulli")
    np.testing.assert_allclose(fractional.pp_check().data["observed"], [299.5, 100.5], atol=1)


def test_censored_outcomes_get_kaplan_meier_or_a_warning(brm, table, caption):
    censoring = (np.arange(len(table)) % 4 == 0).astype(int)
    censored = brm("y | cens(c) ~ x", table.assign(c=censoring))
    curve = observed(pp_check(censored, ndraws=3)).drop_duplicates("x", keep="last")[:-1]
    expected = stats.ecdf(stats.CensoredData.right_censored(table["y"], censoring)).sf.evaluate(curve["x"])
    np.testing.assert_allclose(curve["y"], expected)
    with pytest.warns(cb.ReliabilityWarning, match="km_overlay"):
        plot = pp_check(censored, "stat", ndraws=3)
    assert "50 censored rows" in caption(plot)
    assert observed(plot)["value"].item() == pytest.approx(table["y"][censoring == 0].mean())
    with pytest.raises(cb.ModelError, match="on the right"):
        censored.update(newdata=table.assign(c=-censoring)).pp_check("km_overlay")


def test_categories_label_their_bars(brm, texts):
    y = pd.Categorical.from_codes(np.tile([0, 0, 0, 1, 2], 40), ["low", "$mid$", "high"], ordered=True)
    plot = brm("y ~ 1", {"y": y}, "cumulative").pp_check(seed=1)
    assert plot.data["observed"].tolist() == [120, 40, 40]
    np.testing.assert_allclose(plot.data["median"], [120, 40, 40], atol=4)
    assert {"low", "$mid$", "high"} <= texts(plot)


def test_weighted_rows_of_a_series_keep_their_past(brm):
    rng, rows = np.random.default_rng(0), 150
    data = {"y": rng.normal(size=rows).cumsum(), "t": np.arange(rows), "w": np.tile([1, 0, 2], rows // 3)}
    fit = brm("y | weights(w) ~ ar(time = t)", data, prior=cb.prior("uniform(-0.95, 0.95)", "ar"))
    shown = fit.pp_check("scatter_avg", seed=1).data
    np.testing.assert_allclose(shown["predicted"], fit.fitted()["Estimate"][shown["row"] - 1], atol=0.2)


def test_missing_outcomes_are_left_out(brm, table, caption):
    plot = brm("y | mi() ~ x", table.assign(y=table["y"].mask(table.index < 10))).pp_check("stat", ndraws=20)
    assert observed(plot)["value"].item() == pytest.approx(table["y"][10:].mean())
    assert "10 rows with a missing outcome" in caption(plot)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"type": "dens_overly"}, "'dens_overlay'"),
        ({"type": "stat_grouped"}, "needs `group`"),
        ({"type": "bars"}, "fractions"),
        ({"type": "hist", "stat": "sd"}, "no use for"),
        ({"stat": "meen"}, "'mean'"),
        ({"stat": np.sort}, "one number"),
        ({"group": "G"}, "'g'"),
        ({"group": "x"}, "qcut"),
        ({"group": [1, 2]}, "each of the 200"),
        ({"ndraw": 3}, "'ndraws'"),
        ({"resp": "z"}, "no response"),
    ],
)
def test_mistakes_are_named(fit, options, message):
    with pytest.raises(cb.ArgumentError, match=message):
        fit.pp_check(**options)


def test_each_response_is_checked_in_its_own_way(brm, table, caption):
    formula = cb.mvbf("y | cens(c) ~ x", cb.bf("count ~ x", family="poisson"), rescor=False)
    fit = brm(formula, table.assign(c=table.index % 4 == 0))
    with pytest.raises(cb.ArgumentError, match="resp="):
        fit.pp_check()
    assert "Kaplan-Meier" in caption(fit.pp_check(resp="y", ndraws=3))
    assert "Bars are" in caption(fit.pp_check(resp="count", ndraws=3))
