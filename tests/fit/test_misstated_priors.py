"""Bounds that the data press against, and priors on the wrong scale: in a warning, and in check()."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import credibly as cb
from credibly import prior

RNG = np.random.default_rng(0)
X, GROUP = RNG.normal(size=100), np.arange(100) % 10
NOISE = stats.norm.ppf((RNG.permutation(100) + 0.5) / 100)
NOISE -= np.polyval(np.polyfit(X, NOISE, 1), X)  # so that the least squares slopes are exactly as written
DATA = pd.DataFrame(
    {
        "x": X,
        "g": GROUP,
        "y": 2 * X + 3 * NOISE,
        "null": NOISE - 0.1 * X,
        "grouped": NOISE + np.linspace(-6, 6, 10)[GROUP],
        "count": RNG.poisson(200 * np.exp(0.3 * X)),
        "won": np.arange(100) % 10 < 3,
    }
)


def as_model(text, observe, **bounds):
    def fit():
        model = cb.Model()
        observe(model, model.param("a", text, **bounds))
        return model.sample(seed=1)

    return fit


def formula(*arguments):
    return lambda: cb.brm(arguments[0], DATA, *arguments[1:], seed=1)


def as_slope(model, a):
    model.observe("y", "gaussian", DATA["y"], mu=-a * X, sigma=3)


def as_sd(model, a):
    model.observe("y", "gaussian", 3 * NOISE, mu=0, sigma=a)


def as_chance(successes):
    return lambda model, a: model.observe("y", "binomial", successes, mu=a, trials=200)


def as_log_odds(model, a):
    model.observe("y", "binomial", 30, mu=cb.math.inv_logit(a), trials=100)


def as_sd_of_nothing(model, a):
    model.observe("y", "gaussian", 0.7 * NOISE, mu=a * model.param("z", "normal(0, 1)", size=10)[GROUP], sigma=1)


def judged(make):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = make()
    return fit.check()["prior"], [str(each.message) for each in caught if each.category is cb.PriorWarning]


CURVE = cb.bf("count ~ a + c * x", "a + c ~ 1", nl=True)
FAULTS = {
    "uniform(0, 1.3) on b_x rules out values above 1.3": formula("y ~ x", "gaussian", prior("uniform(0, 1.3)")),
    "uniform(0, 0.01) on b_x rules out values above": formula("y ~ x", "gaussian", prior("uniform(0, 0.01)")),
    "flat with lb = 3 on b_x rules out values below 3": formula("y ~ x", "gaussian", prior("flat", lb=3)),
    "ub = 0 on b_x rules out values above 0": formula("y ~ x", "gaussian", prior("normal(0, 5)", ub=0)),
    "on sigma rules out values above 2": formula("y ~ x", "gaussian", prior("uniform(0, 2)", "sigma")),
    "on sd_g__Intercept rules out": formula("grouped ~ (1 | g)", "gaussian", prior("uniform(0, 1)", "sd")),
    "lognormal(0, 1) on a rules out values below 0": as_model("lognormal(0, 1)", as_slope),
    "ub = 2 on a rules out values above 2": as_model("normal(0, 5)", as_sd, ub=2),
    "uniform(0, 0.5) on a rules out values above 0.5": as_model("uniform(0, 0.5)", as_chance(140)),
    "beta(1, 1) on Intercept is on the log odds": formula("won ~ x", "bernoulli", prior("beta(1, 1)", "Intercept")),
    "beta(3, 7) on b_Intercept is on the log odds": formula("won ~ 0 + Intercept", "bernoulli", prior("beta(3, 7)")),
    "normal(0.3, 0.05) on Intercept is on": formula("won ~ 1", "bernoulli", prior("normal(0.3, 0.05)", "Intercept")),
    "probability at 100.0%": formula("won ~ 1", "bernoulli", prior("normal(30, 5)", "Intercept")),
    "on Intercept is on the log scale": formula("count ~ x", "poisson", prior("normal(200, 50)", "Intercept")),
    "typical value between exp": formula("count ~ x", "lognormal", prior("normal(200, 50)", "Intercept")),
    "read as a ratio": formula("count ~ x", "poisson", prior("normal(1.35, 0.1)")),
    "on Intercept_sigma is on the log scale": formula(
        cb.bf("count ~ x", "sigma ~ 1"), "gaussian", prior("normal(20, 5)", "Intercept", dpar="sigma")
    ),
    "on b_a_Intercept is on the log scale": formula(
        CURVE, "poisson", [prior("normal(20, 5)", nlpar="a"), prior("normal(0, 1)", nlpar="c")]
    ),
    "normal(0.3, 0.05) on a is on the log odds": as_model("normal(0.3, 0.05)", as_log_odds),
}
SOUND = {
    "a far bound": formula("y ~ x", "gaussian", prior("uniform(0, 10)")),
    "a sign that the data touch": formula("null ~ x", "gaussian", prior("normal(0, 1)", lb=0)),
    "an sd near zero": formula("null ~ (1 | g)", "gaussian", prior("uniform(0, 10)", "sd")),
    "a likelihood that levels off": formula("y ~ x", "student", prior("uniform(1, 30)", "nu")),
    "a probability with no link": formula("won ~ 1", "bernoulli(link='identity')", prior("beta(1, 1)", "Intercept")),
    "vague priors": formula("count ~ x", "poisson", [prior("uniform(-999, 999)", each) for each in ("b", "Intercept")]),
    "a vague sign": formula("count ~ x", "poisson", prior("normal(0, 100)", lb=0)),
    "strong and right": formula(
        "count ~ x", "poisson", [prior("normal(0.3, 0.01)"), prior("normal(5, 1)", "Intercept")]
    ),
    "no successes": as_model("beta(1, 1)", as_chance(0)),
    "no failures": as_model("uniform(0, 1)", as_chance(200)),
    "a factor near zero": as_model("exponential(1)", as_sd_of_nothing),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_misstated_prior_is_named_in_a_warning_and_in_check(words):
    verdict, warned = judged(FAULTS[words])
    assert verdict.status == "problem" and words in f"{verdict.finding} {verdict.next_step}"
    assert len(warned) == 1 and words in warned[0]


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_prior_raises_no_alarm(name):
    verdict, warned = judged(SOUND[name])
    assert verdict.status in ("ok", "note") and not warned, verdict.finding


def test_the_estimate_without_the_bound_is_that_of_least_squares():
    verdict, _ = judged(formula("y ~ x", "gaussian", prior("uniform(0, 1)")))
    said = re.search(r"would be (\S+) \(95% interval (\S+) to (\S+)\)", verdict.finding).groups()
    error = stats.linregress(X, DATA["y"]).stderr
    assert list(map(float, said)) == pytest.approx([2, 2 - 1.98 * error, 2 + 1.98 * error], abs=0.6 * error)


def test_the_prior_that_is_offered_means_what_the_user_meant():
    verdict, _ = judged(formula("won ~ 1", "bernoulli", prior("normal(0.3, 0.05)", "Intercept")))
    offered = prior(re.search(r"normal\(.*?\)", verdict.next_step).group(), "Intercept")
    chances = special.expit(offered.sample(seed=1))
    assert (chances.mean(), chances.std()) == pytest.approx((0.3, 0.05), abs=0.01)
    assert formula("won ~ 1", "bernoulli", offered)().check().ok


def test_a_bound_that_cuts_off_part_of_the_posterior_is_a_note():
    verdict, warned = judged(formula("y ~ x", "gaussian", prior("uniform(0, 2)")))
    assert verdict.status == "note" and not warned
    assert abs(int(re.search(r"(\d+)% of the posterior", verdict.finding).group(1)) - 50) < 12


def test_a_reused_fit_warns_again(tmp_path):
    for _ in range(2):
        with pytest.warns(cb.PriorWarning):
            cb.brm("y ~ x", DATA, prior=prior("uniform(0, 1)"), file=tmp_path / "bounded.fit")


def test_two_priors_drawn_with_one_seed_are_independent():
    first, second = (prior(f"normal({mean}, 1)").sample(seed=1) for mean in (0, 1))
    assert abs(np.corrcoef(first, second)[0, 1]) < 5 / len(first) ** 0.5
    assert (first == prior("normal(0, 1)").sample(seed=1)).all()


@pytest.mark.parametrize("family", ["lognormal", "gamma"])
@pytest.mark.parametrize(("top", "text"), [(200, "normal(200, 50)"), (200, "normal(200, 150)"), (2, "normal(2, 0.5)")])
def test_a_non_linear_formula_for_the_outcomes_scale_under_a_log_link(family, top, text):
    dose = np.linspace(0.2, 5, 100)
    data = {"dose": dose, "y": top * dose / (0.1 + dose) * np.exp(0.05 * NOISE)}
    priors = [prior(text, nlpar="V"), prior("normal(0, 1)", nlpar="K", lb=0)]
    with pytest.warns(cb.PriorWarning, match=r"right side in log\(\)"):
        fit = cb.brm(cb.bf("y ~ V * dose / (K + dose)", "V + K ~ 1", nl=True), data, family, prior=priors, seed=1)
    assert fit.check()["prior"].status == "problem"
    fit = cb.brm(cb.bf("y ~ log(V * dose / (K + dose))", "V + K ~ 1", nl=True), data, family, prior=priors, seed=1)
    assert fit.draws["b_V_Intercept"].mean() == pytest.approx(top, rel=0.02)
    assert fit.check()["prior"].status == "ok"
