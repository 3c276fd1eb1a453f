import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import credibly as cb
from credibly.plots.style import PRIOR


def moments(curve):
    mean = np.trapezoid(curve["x"] * curve["density"], curve["x"])
    return mean, np.sqrt(np.trapezoid((curve["x"] - mean) ** 2 * curve["density"], curve["x"]))


def test_importing_credibly_loads_no_plotting_library():
    code = "import sys, credibly; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("prior", "exact"),
    [
        (cb.prior("normal(400, 200)"), stats.norm(400, 200)),
        (cb.prior("cauchy(0, 2)", "sigma"), stats.halfcauchy(0, 2)),
        (cb.prior("beta(0.5, 0.5)"), stats.beta(0.5, 0.5)),
        (cb.prior("flat", lb=1, ub=5), stats.uniform(1, 4)),
    ],
)
def test_a_priors_curve_is_its_exact_density(render, prior, exact):
    curve = render(prior.plot()).data
    np.testing.assert_allclose(curve["density"], exact.pdf(curve["x"]))
    assert np.ptp(exact.cdf(curve["x"])) > 0.9


def test_a_prior_states_its_interval_or_why_it_has_no_curve(caption):
    assert "between -1.96 and 1.96" in caption(cb.prior("normal(0, 1)").plot())
    for text in ("flat", "constant(1)"):
        with pytest.raises(cb.PriorError, match="no curve"):
            cb.prior(text).plot()


def test_the_likelihood_is_found_far_from_a_strong_prior(brm, table, render):
    fit = brm("y ~ x", table, prior=cb.prior("normal(0, 0.05)"))
    curves = dict(list(render(fit.plot_prior_posterior("b_x")).data.groupby("curve")))
    line = stats.linregress(table["x"], table["y"])
    np.testing.assert_allclose(moments(curves["Likelihood"]), (line.slope, line.stderr), atol=0.01)
    np.testing.assert_allclose(moments(curves["Prior"]), (0, 0.05), atol=0.003)
    assert moments(curves["Posterior"])[0] == pytest.approx(fit.draws["b_x"].mean(), abs=0.005)


def test_curves_that_dont_exist_are_left_out_and_named(brm, count_fit, wild_prior_fit, caption):
    separated = brm("y ~ x", {"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]}, "bernoulli", prior=cb.prior("normal(0, 1)"))
    plot = separated.plot_prior_posterior("b_x")
    assert set(plot.data["curve"]) == {"Prior", "Posterior"} and "left out" in caption(plot)
    flat = count_fit.plot_prior_posterior("b_x").data
    assert set(flat["panel"]) == {"b_x (flat prior)"} and "Prior" not in set(flat["curve"])
    assert set(wild_prior_fit.plot_prior_posterior().data["curve"]) == {"Prior"}


def test_scaling_the_likelihood_narrows_the_posterior(fit, render):
    curves = render(fit.powerscale_plot_dens("b_x")).data.groupby(["component", "power"])
    ratios = (
        np.array([moments(curve)[1] for _, curve in curves]) / moments(curves.get_group(("prior", "1 (as fitted)")))[1]
    )
    np.testing.assert_allclose(ratios, [0.8**-0.5, 1, 1.25**-0.5, 1, 1, 1], atol=0.04)


def test_traces_are_the_chains_draws(fit, wild_prior_fit, render):
    assert list(fit.plot().data["variable"].unique()) == list(fit.summary().table.index)
    traces = render(fit.plot("sigma")).data
    np.testing.assert_array_equal(traces.loc[traces["chain"] == "2", "y"], fit.draws.by_chain("sigma")[0, 1])
    assert wild_prior_fit.plot().layers[0].geom.aes_params["fill"] == PRIOR


def test_ranks_expose_a_chain_that_disagrees(fit):
    draws = fit.as_draws_df()
    draws.loc[draws[".chain"] == 4, "sigma"] += 10
    ranks = fit.with_draws(draws).plot_ranks("sigma", bins=4).data
    assert ranks.loc[ranks["chain"] == "4", "count"][::2].tolist() == [0, 0, 0, 1000]


def test_every_divergence_is_marked(fit, render, caption):
    draws = fit.as_draws_df()
    draws["divergent__"] = draws[".draw"].isin([2, 3, 2000]) * 1.0
    diverged = fit.with_draws(draws)
    points = render(diverged.pairs(["b_x", "sigma"], ndraws=50)).data
    np.testing.assert_array_equal(points.loc[points["divergent"], "y"], draws["sigma"][[1, 2, 1999]])
    for plot in (diverged.plot("b_x"), diverged.plot_ranks("b_x")):
        assert len(render(plot).layers[2].data) == 3 and "3 in all" in caption(plot)


@pytest.mark.parametrize("levels", [8, 400])
def test_the_caterpillar_orders_the_levels(brm, render, caption, levels):
    rng = np.random.default_rng(0)
    g = np.repeat(np.arange(levels), 4)
    data = pd.DataFrame({"g": [f"${each}$" for each in g], "y": rng.normal(size=levels)[g] + rng.normal(size=len(g))})
    fit = brm("y ~ (1 | g)", data)
    plot = render(fit.plot_ranef("g"))
    medians = fit.spread_draws("r_g[level,term]").groupby("level", observed=True)["r_g"].median().sort_values()
    np.testing.assert_allclose(plot.data["estimate"], medians)
    assert list(plot.data["level"]) == list(medians.index) and len(plot.layers[2].data) == min(levels, 150)
    ticks = [each.get_text().replace("\\", "") for each in plot.axs[0].get_yticklabels()]
    assert ticks == list(medians.index) if levels == 8 else "150 are drawn" in caption(plot)
    assert ("first 16 of 400" in caption(fit.plot("r_g"))) == (levels == 400)
    with pytest.raises(cb.ArgumentError, match="'g'"):
        fit.plot_ranef("G")


def test_a_declared_model_plots_and_plots_stack(tmp_path):
    model = cb.Model()
    model.observe("obs", "binomial", 30, mu=model.param("theta", "beta(5, 45)"), trials=200)
    fit = model.sample(seed=1, refresh=0)
    curves = fit.plot_prior_posterior()
    assert moments(curves.data[curves.data["curve"] == "Likelihood"])[0] == pytest.approx(31 / 202, abs=0.003)
    (curves / (fit.pp_check() | fit.pp_check("stat"))).save(tmp_path / "all.png", dpi=40)
    assert (tmp_path / "all.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["plot", "plot_ranks", "pairs", "plot_prior_posterior", "powerscale_plot_dens"])
def test_mistakes_are_named(fit, name):
    with pytest.raises(cb.ArgumentError, match="'sigma'"):
        getattr(fit, name)("sigam")
    with pytest.raises(cb.ArgumentError, match="'variable'"):
        getattr(fit, name)(variables="sigma")
