"""The numbers in the plain-words answer are the true ones, on the scale that the sentence names."""

import re

import numpy as np
import pandas as pd
import pytest
from report import coverage
from report.designs import designs
from scipy.special import expit, ndtr

import credibly as cb
from credibly.report.answer import statements
from credibly.report.scales import Scale
from credibly.report.sentences import change

ROWS = 4000


def said(formula, outcome, family="gaussian"):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=ROWS), "g": rng.choice(["a", "b"], ROWS), "n": rng.integers(5, 30, ROWS)})
    data = data.assign(b=data["g"] == "b", big=data["x"] * 2000)
    fit = cb.brm(formula, data.assign(y=outcome(rng, data)), family, seed=1)
    return " ".join(sentence for each in statements(fit) for sentence in each.sentences)


# In each phrase, # stands for the number.
@pytest.mark.filterwarnings("ignore::credibly.SamplerWarning")
@pytest.mark.parametrize(
    ("formula", "family", "outcome", "expected"),
    [
        ("y ~ x", "gaussian", lambda r, d: r.normal(-2 * d.x), {"x is higher by 1, average y is # lower": 2}),
        ("y ~ big", "gaussian", lambda r, d: r.normal(2 * d.x), {"higher by 1000, average y is # higher": 1}),
        ("y ~ 1", "poisson", lambda r, d: r.poisson(7, ROWS), {"Overall, average y is # ": 7}),
        ("y ~ 0 + g", "gaussian", lambda r, d: r.normal(10 + 3 * d.b), {"b rather than a, average y is # higher": 3}),
        (
            "y ~ g",
            "bernoulli",
            lambda r, d: np.where(r.random(ROWS) < 0.2 + 0.3 * d.b, "yes", "no"),
            {"odds that y is yes are # times as high (odds ratio": 4, "y is yes is # percentage points higher": 30},
        ),
        (
            "y | trials(n) ~ g",
            "binomial(link='probit')",
            lambda r, d: r.binomial(d.n, ndtr(1.0 * d.b)),
            {"one trial counts towards y is # percentage points higher": 34.1},
        ),
        (
            "y ~ g + offset(log(n))",
            "poisson",
            lambda r, d: r.poisson(d.n * (1 + d.b)),
            {"the rate of y is # times as high (rate ratio": 2},
        ),
        ("log10(y) ~ x", "gaussian", lambda r, d: 3**d.x * r.lognormal(size=ROWS), {"geometric mean) is # times": 3}),
        (
            "y ~ x * g",
            "gaussian",
            lambda r, d: r.normal(d.x * (1 - 3 * d.b)),
            {"g is a and x is 0.7 rather than -0.7, average y is # higher": 1.4, "-0.7, average y is # lower": 2.8},
        ),
        (
            "y ~ poly(x, 2)",
            "gaussian",
            lambda r, d: r.normal(d.x**2),
            {"rather than -1.3, average y is # lower": 1.69, "1.3 rather than 0, average y is # higher": 1.69},
        ),
        (
            "y ~ g",
            "cumulative",
            lambda r, d: 1 + np.digitize(r.logistic(1.0 * d.b), [-1, 0.5, 2]),
            {
                "higher category of y are # times": np.e,
                "3 or a higher category is # percentage": 100 * (2 * expit(0.5) - 1),
            },
        ),
        ("y ~ g", "lognormal", lambda r, d: r.lognormal(1.0 * d.b), {"median y is # times": np.e}),
        ("y ~ g", "cox", lambda r, d: r.exponential(1 / (1 + d.b)), {"# times as high (hazard ratio": 2}),
    ],
)
def test_the_sentence_has_the_true_effect(formula, family, outcome, expected):
    text = said(formula, outcome, family)
    for phrase, truth in expected.items():
        found = re.search(r"([\d.]+)".join(map(re.escape, phrase.split("#"))), text)
        assert found, text
        assert float(found[1]) == pytest.approx(truth, rel=0.15), text
    assert ("odds" in text) == (family in ("bernoulli", "cumulative"))


def test_each_response_is_described_and_checked_by_its_own_predictors():
    rng = np.random.default_rng(0)
    x, first, second = rng.normal(size=(3, 300))
    data = {"x": x, "m": x + first, "y": 2 * (x + first) + second}
    fit = cb.brm(cb.mvbf("m ~ x", "y ~ m", rescor=False), data, seed=1)
    assert [(each.column, each.sentences[0].split()[7]) for each in statements(fit)] == [("x", "m"), ("m", "y")]
    assert fit.check().ok


def test_an_unsettled_direction_is_said_to_be_so():
    sentence = change(Scale("average y"), np.linspace(-30, 10, 1001))
    assert sentence == (
        "average y is 10 lower (95% interval 9 higher to 29 lower). "
        "The chance that it is lower is 75%, so the direction isn't settled."
    )


@pytest.mark.parametrize("name", ["within_people", "meta_analysis", "meta_analysis_of_shares"])
def test_the_answer_is_about_the_population_of_groups(name):
    # A right interval misses in 6 or more of 20 studies about once in 3,000 tries.
    covered = pd.DataFrame([coverage.study(name, seed) for seed in range(20)]).sum()
    assert covered.min() >= 15


@pytest.mark.filterwarnings("ignore::credibly.SamplerWarning")
def test_the_answer_says_what_it_averaged_over():
    design = designs()["logistic_with_groups"]
    fit = cb.brm(design.formula, design.simulate(np.random.default_rng(1)), design.family, iter=600, seed=1)
    odds, points, remark = statements(fit)[0].sentences
    assert odds.startswith("For a typical id, where A is b rather than a, the odds")
    assert "each with its own x" in remark and "whole population of id" in remark
    exact = np.quantile(100 * fit.average_contrast("A")[".value"], [0.025, 0.975])
    np.testing.assert_allclose(coverage.stated_interval(points), exact, atol=0.6)


def test_a_cox_coefficient_is_a_hazard_ratio_only_under_the_log_link():
    assert "hazard ratio" not in said("y ~ g", lambda r, d: r.exponential(1 / (1 + d.b)), "cox(link='softplus')")
