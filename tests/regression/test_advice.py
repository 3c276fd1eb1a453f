"""Advice in errors leads to the model that was asked for."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import special

import credibly as cb

DATA = pd.DataFrame({"x": np.linspace(0.1, 0.9, 9), "s": [1, 2, 3] * 3, "f": [3, 5, 2] * 3, "g": list("abc") * 3})


def refusal(*arguments):
    with pytest.raises(cb.CrediblyError) as caught:
        cb.default_prior(*arguments)
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("logit", special.logit),
        ("expit", special.expit),
        ("probit", special.ndtri),
        ("np.square", np.square),
        ("log1m", lambda x: np.log(1 - x)),
    ],
)
def test_the_function_to_write_is_the_same_function(name, function):
    advised = re.search(r"Write (.*)\.$", refusal(f"s ~ {name}(x)", DATA))[1].replace("(p)", "(x)")
    np.testing.assert_allclose(
        cb.brm(f"{advised} ~ 1", DATA, sample_prior="only").outcomes(), function(DATA["x"]), atol=1e-12
    )


@pytest.mark.parametrize("term", ["lag(x)", "asin(x)", "np.arcsin(x)", "sinh(x)", "cumsum(x)", "np.maximum(x, 0)"])
def test_no_other_function_is_offered_as_a_spelling(term):
    assert "Did you mean" not in refusal(f"s ~ {term}", DATA)


@pytest.mark.parametrize("family", ["quasipoisson", "quasibinomial", "com_poisson", "dirichlet_multinomial"])
def test_no_other_family_is_offered_as_a_spelling(family):
    assert "Did you mean" not in refusal("s ~ x", DATA, family)


def test_failures_are_not_taken_for_trials():
    assert "s | trials(s + f) ~" in refusal("cbind(s, f) ~ x", DATA, "binomial")


def test_the_advice_for_cmc_leaves_out_the_first_level():
    with pytest.raises(cb.ArgumentError) as caught:
        cb.bf("s ~ 0 + f", cmc=False)
    advised = re.search(r"as in (0 \+ .*)\.$", str(caught.value))[1]
    assert len(cb.brm(f"s ~ {advised}", DATA.assign(f=DATA["g"]), seed=1).fixef()) == 2


def advised_outcomes(y, family, addition=""):
    message = refusal(f"y {addition} ~ 1", {"y": y, "c": np.zeros(len(y))}, family)
    assert "binomial" not in message
    advised = re.search(r"(I|pmax)\(.*\)", message)[0]
    family = (re.findall(r"with the family '(\w+)'", message) or [family])[0]
    return cb.brm(f"{advised} ~ 1", {"y": y}, family, sample_prior="only").outcomes()


def test_outcomes_in_other_units_are_converted():
    degrees = np.array([5.0, 90, 200, 355])
    for angles in (degrees, np.radians(degrees)):
        np.testing.assert_allclose(advised_outcomes(angles, "von_mises"), np.radians([5, 90, -160, -5]))
    for percent in (np.array([2.0, 50, 94]), np.array([0.0, 50, 100])):
        np.testing.assert_allclose(advised_outcomes(percent, "beta"), percent / 100)


@pytest.mark.parametrize("addition", ["", "| cens(c)"])
def test_a_time_of_zero_stays_a_time(addition):
    np.testing.assert_allclose(advised_outcomes(np.array([0.0, 1, 7]), "weibull", addition), [0.5, 1, 7])


@pytest.mark.parametrize(
    ("column", "advice"),
    [
        (pd.to_timedelta(DATA["f"], unit="D"), "pd.Timedelta"),
        (pd.date_range("2010-01-13", periods=9).strftime("%d/%m/%Y"), "pd.to_datetime"),
    ],
)
def test_what_as_numeric_refuses_is_given_another_way(column, advice):
    assert advice in refusal("as.numeric(t) ~ x", DATA.assign(t=column))


def test_a_time_that_starts_again_can_be_made_to_run_on():
    data = {"y": np.sin(np.arange(24)), "month": [*range(1, 13)] * 2, "year": [2020] * 12 + [2021] * 12}
    advised = re.search(r"runs on: (.*)\.$", refusal("y ~ ar(time = month)", data))[1]
    assert "ar" in set(cb.default_prior(f"y ~ ar({advised})", data)["class"])


@pytest.mark.parametrize("name", ["death", "Event", "os_status", "hasFailed"])
def test_an_event_indicator_in_cens_gives_a_warning(name):
    with pytest.warns(cb.DataWarning, match=rf"the 3 rows.*Surv\(f, {name}\)"):
        cb.default_prior(f"f | cens({name}) ~ x", DATA.assign(**{name: DATA["s"] == 1}), "weibull")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("marker", ["censored", "cens_status", "no_event", "status == 1", "1 - status"])
def test_a_censoring_indicator_does_not(marker):
    data = DATA.assign(**dict.fromkeys(["censored", "cens_status", "no_event", "status"], (DATA["s"] == 1) * 1))
    assert len(cb.default_prior(f"f | cens({marker}) ~ x", data, "weibull"))
