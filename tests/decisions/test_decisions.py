"""Chances, break-even points, expected values and priors from ranges, against known answers."""

import numpy as np
import pytest
from scipy import stats

import credibly as cb

PAYS = "b_customer_rate * uplift * margin > cost"
ASSUMED = {"cost": 1.5, "uplift": 0.1, "margin": 0.25}
NORMAL = {"x": stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)}


@pytest.fixture(scope="module")
def fit():
    priors = [
        cb.prior("normal(400, 200)", "Intercept"),
        cb.prior("normal(0, 100)"),
        cb.prior("exponential(0.005)", "sigma"),
    ]
    return cb.brm("sales ~ customer_rate", cb.datasets.salespeople().dropna(), prior=priors, seed=6)


def test_training_pays_with_a_chance_of_081_and_flips_near_0087(fit):
    result = cb.break_even(fit, PAYS, ASSUMED, vary="uplift", over=(0, 0.2))
    assert result.chance == cb.chance(fit, PAYS, ASSUMED) == pytest.approx(0.81, abs=0.025)
    assert result.flips == pytest.approx([0.087], abs=0.001)
    assert result.flips[0] == pytest.approx(6 / np.median(fit.draws["b_customer_rate"]), rel=1e-3)
    assert "required above that" in repr(result)
    assert np.array_equal(result.plot().draw().axes[0].lines[-1].get_ydata(), result.table["chance"])


def test_a_flip_follows_the_chance_required():
    result = cb.break_even(NORMAL, "x > cost", vary="cost", over=(-3, 3), required=0.9)
    assert result.flips == pytest.approx([stats.norm.ppf(0.1)], abs=1e-3)
    assert "required below that" in repr(result)


def test_there_can_be_two_flips_or_none():
    assert cb.break_even(NORMAL, "x + 4 > a^2", vary="a", over=(-3, 3)).flips == pytest.approx([-2, 2], abs=1e-3)
    assert "doesn't flip: the chance stays under" in repr(cb.break_even(NORMAL, "x > a", vary="a", over=(1, 3)))


def test_an_assumption_can_be_uncertain():
    cost = cb.prior("normal(1, 1)").sample(20_000, seed=1)
    assert cb.chance(NORMAL, "x > cost", {"cost": cost}) == pytest.approx(stats.norm.sf(2**-0.5), abs=0.012)


def test_the_value_of_perfect_information_is_the_normal_loss():
    result = cb.expected_values(NORMAL, {"wait": 0, "act": "x + edge"}, {"edge": 0.5})
    assert result.best == "act"
    assert result.table["expected_value"].tolist() == pytest.approx([0.5, 0], abs=1e-6)
    assert result.table.loc["act", "chance_best"] == pytest.approx(stats.norm.cdf(0.5), abs=1e-4)
    assert result.perfect_information == pytest.approx(stats.norm.pdf(0.5) - 0.5 * stats.norm.sf(0.5), abs=1e-4)


def test_a_sure_winner_is_not_called_certain():
    assert "over 99%" in repr(cb.expected_values(NORMAL, {"wait": 0, "act": "x + 50"}))


@pytest.mark.parametrize(
    ("draws", "statement", "assume", "message"),
    [
        (NORMAL, "x > cots", {"cost": 1}, "Did you mean 'cost'"),
        (NORMAL, "x > 1", {"cost": 1}, "Nothing uses"),
        (NORMAL, "x > 1", {"x": 1}, "can't be assumed"),
        (NORMAL, "x > cost", {"cost": "1"}, "must be a number"),
        (NORMAL, "x + 1", None, "no statement"),
        (NORMAL, "x == 1", None, "exact value"),
        ({"x": [1.0, 2.0], ".draw": [1, 1]}, "x > 1", None, "several rows"),
    ],
)
def test_bad_input_is_named(draws, statement, assume, message):
    with pytest.raises(cb.CrediblyError, match=message):
        cb.chance(draws, statement, assume)


@pytest.mark.parametrize(
    ("ends", "options", "oracle"),
    [
        ((150, 800), {}, stats.norm),
        ((1e6, 1e6 + 1), {}, stats.norm),
        ((150, 800), {"class_": "sigma"}, lambda mu, sd: stats.lognorm(sd, scale=np.exp(mu))),
        ((2, 9), {"distribution": "gamma", "prob": 0.8}, lambda shape, rate: stats.gamma(shape, scale=1 / rate)),
        ((0.02, 0.2), {"distribution": "beta"}, stats.beta),
    ],
)
def test_a_prior_from_a_range_has_that_range(ends, options, oracle):
    arguments = map(float, cb.prior_from_range(*ends, **options).text.rstrip(")").partition("(")[2].split(","))
    tail = (1 - options.get("prob", 0.95)) / 2
    assert oracle(*arguments).cdf(ends) == pytest.approx([tail, 1 - tail], abs=tail / 50)


@pytest.mark.parametrize("arguments", [(5, 1), (0, 10, "sigma"), ("a", 2)])
def test_an_impossible_range_is_refused(arguments):
    with pytest.raises(cb.PriorError, match="range"):
        cb.prior_from_range(*arguments)
