"""Each tutorial runs with no warning, draws its pictures, and bears out what its prose says."""

import io
import warnings
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from docs.pages import ROOT, TUTORIALS, run
from plotnine.exceptions import PlotnineWarning
from pytest import approx
from scipy import stats

import credibly as cb


@cache
def ran(name):
    page = ROOT / f"docs/tutorials/{name}.md"
    with warnings.catch_warnings():
        warnings.simplefilter("error", cb.CrediblyWarning)
        variables, steps = run(page.read_text(encoding="utf-8"), str(page))
    return SimpleNamespace(**variables), steps


def width(table):
    return table["Q97.5"] - table["Q2.5"]


def ends(table):
    return table[[".lower", ".upper"]].iloc[-1].tolist()


@pytest.mark.parametrize("name", [page.stem for page in TUTORIALS])
def test_every_result_is_shown(name):
    steps = ran(name)[1]
    assert steps
    for step in steps:
        if step.block["picture"]:
            with warnings.catch_warnings():
                warnings.simplefilter("error", PlotnineWarning)
                step.result.save(io.BytesIO(), format="png", dpi=30, verbose=False)
        else:
            assert (step.result is not None) == bool(step.block["text"]), f"Run `make docs` for:\n{step.block['code']}"


def test_average():
    page = ran("average")[0]
    assert 0.07 < (page.before.posterior_predict(seed=1) < 0).mean() < 0.14
    assert ends(cb.median_qi(page.draws, "b_Intercept")) == approx([507, 546], abs=3)
    assert page.fit.as_draws_df().sigma.mean() == approx(185, abs=2)
    assert ends(cb.median_qi(page.difference, "b_Intercept")) == approx([312, 359], abs=4)
    assert page.difference.b_Intercept.min() > 250
    assert np.ptp(page.compared.Estimate) < 2


def test_regression():
    page = ran("regression")[0]
    assert page.before.prob("b_rating > 0") == approx(0.5, abs=0.04)
    assert page.fit.prob("b_rating > 0") == 1
    assert page.fit.fixef().loc["rating", ["Estimate", "Q2.5", "Q97.5"]].tolist() == approx([70, 50, 90], abs=4)
    assert page.fit.prob("b_rating > 60") == approx(0.81, abs=0.035)
    line, person = page.fit.fitted(page.well_rated).iloc[0], page.fit.predict(page.well_rated, seed=1).iloc[0]
    assert [line.Estimate, person.Estimate] == approx([596, 596], abs=12)
    assert width(person) > 10 * width(line)
    assert page.fit.fixef().Estimate.tolist() == approx([page.intercept, page.slope], abs=2)


def test_priors():
    page = ran("priors")[0]
    slopes = page.compared.loc["b_smoke"]
    assert slopes.Estimate.tolist() == approx([-280, -280, -50], abs=20)
    assert slopes.loc["strong", "Q97.5"] > 0 > slopes.loc[["original", "weak"], "Q97.5"].max()
    assert width(slopes).idxmin() == "strong"
    weak, strong = (fit.powerscale_sensitivity("b_smoke").iloc[0] for fit in (page.weak, page.strong))
    assert weak.prior < 0.05 < weak.likelihood
    assert "conflict" in strong.diagnosis


def test_proportion():
    page = ran("counts")[0]
    qi, hdi = page.intervals[[".lower", ".upper"]].to_numpy()
    assert qi == approx(stats.beta(3, 19).interval(0.95), abs=0.007)
    assert (hdi < qi).all() and np.ptp(hdi) < np.ptp(qi)


def test_poisson_fails_the_variance_check_and_the_negative_binomial_passes():
    page = ran("counts")[0]
    poisson, negbinomial = (
        (fit.posterior_predict(seed=1).var(axis=1, ddof=1) > page.children.Days.var()).mean()
        for fit in (page.poisson, page.negbinomial)
    )
    assert poisson == 0 and 0.3 < negbinomial < 0.7
    assert "overdispersion" in str(page.poisson.check())
    assert page.averages.Estimate.tolist() == approx([16.5, 16.5], abs=0.25)
    assert np.divide(*width(page.averages)) == approx(0.25, abs=0.04)
    assert page.ranking.elpd_diff["poisson"] / page.ranking.se_diff["poisson"] == approx(-7, abs=0.5)


def test_conversion():
    page, exact = ran("conversion")[0], stats.beta(35, 215)
    rate = page.fit.as_draws_df().rate
    assert rate.mean() == approx(exact.mean(), abs=0.002)
    assert cb.hdi(rate, 0.94).ravel() == approx([0.10, 0.18], abs=0.008)
    assert page.fit.prob("rate > 0.10") == approx(exact.sf(0.1), abs=0.015)
    assert page.checks.max_rhat < 1.01 and page.checks.min_ess_bulk > 400 and page.checks.divergences == 0


def test_pooling():
    page = ran("pooling")[0]
    draws = page.fit.as_draws_df()
    assert draws[["b_Days", "sd_Subject__Days", "sigma"]].mean().tolist() == approx([10.4, 6.5, 26], abs=0.5)
    assert 0.2 < (draws.cor_Subject__Intercept__Days > 0).mean() < 0.8
    slopes = page.slopes.pivot(index="Subject", columns="model", values="b_Days")
    alone, pooled = slopes["No pooling"], slopes["Partial pooling"]
    assert alone.min() < pooled.min() and pooled.max() < alone.max()
    assert pooled[308] > 18 and pooled[[309, 335]].abs().max() < 2.5
    assert np.ptp(page.effects.Estimate) < 0.3
    assert width(page.effects).idxmin() == "complete pooling"
    assert width(page.expected)["stranger"] > 3 * width(page.expected)["308"]
    assert page.expected.Estimate["stranger"] == approx((draws.b_Intercept + 9 * draws.b_Days).mean(), abs=5)


def test_forecast():
    page = ran("forecast")[0]
    assert page.errors.error.autocorr() > 0.6
    assert page.memory["ar[1]"].item() == approx(0.8, abs=0.03)
    assert page.growth.percent.tolist() == approx([13.5, 13.5], abs=0.5)
    simple, with_memory = page.growth[".upper"] - page.growth[".lower"]
    assert with_memory > 2 * simple
    spread = np.log(page.forecast[".upper"] / page.forecast[".lower"]).to_numpy()
    assert spread[0] < spread[2] < spread[-1]
    assert page.inside.sum() >= 20 and 0.03 < page.too_high < 0.1
