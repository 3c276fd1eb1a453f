"""A constant is never taken for a column, nor a code for a count of time. The way out that an error names works."""

import re

import numpy as np
import pandas as pd
import pytest

import credibly as cb
from credibly.regression.learning import new_regression

MONTHS = pd.date_range("2010-01-01", periods=48, freq="MS")
DATA = pd.DataFrame({"y": np.random.default_rng(1).normal(size=48), "t": np.arange(48), "g": list("ab") * 24})
CODES = {name: MONTHS.strftime(name).astype(float) for name in ("%Y%m", "%Y.%m", "%m.%Y", "%m%Y")}


def learned(terms, **columns):
    return new_regression(f"y ~ {terms}", DATA.assign(**columns), "gaussian")


@pytest.mark.parametrize(
    ("term", "advice"),
    [
        *((term, "p = 2") for term in ("ar(2)", "ar(t, 2)", "arma(t, 2, 1)", "ar(t, 1 + 1)")),
        ("ma(t, 2)", "q = 2"),
        *((term, "no quotes") for term in ("ar(gr = 'g')", "ar('t')", "s(t, by = 'g')", "gp(t, by = 'g')")),
        *((term, "k = 5") for term in ("s(t, 5)", "t2(t, 4)", "gp(t, 10)")),
        ("s(t, by = 2)", "leave `by` out"),
    ],
)
def test_a_constant_is_no_column(term, advice):
    with pytest.raises(cb.FormulaError, match=f"must be a column.*{advice}"):
        learned(term)


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize("terms", ["fourier({}, 12)", "{} + ar(t)", "s({}) + ar(t)", "g:poly({}, 2) + ma(t)"])
def test_a_code_is_no_count(code, terms):
    with pytest.raises(cb.DataError, match="counts months") as refusal:
        learned(terms.format("t"), t=CODES[code])
    count = re.search("Write (.*) in its place", str(refusal.value))[1]
    learned(terms.format(count), t=CODES[code])
    model = learned(count, t=CODES[code])
    np.testing.assert_array_equal(np.diff(model.frame.numbers(model.responses[0].data.terms[0].nodes[0])), 1)


@pytest.mark.parametrize("terms", ["factor(t %% 100) + ar(t)", "I(t >= 201207) + ar(t)", "fourier(I(t), 12)"])
def test_a_code_may_be_taken_apart_or_as_it_is(terms):
    assert learned(terms, t=CODES["%Y%m"]).nobs == 48


@pytest.mark.parametrize(
    ("frequency", "steps", "days"),
    [("MS", 12, 365.25), ("QS", 4, 365.25), ("W", 52, 365.25), ("h", 24, 1), ("MS", 6, 186)],
)
def test_the_period_of_dates_is_in_days(frequency, steps, days):
    dates = pd.date_range("2010-01-01", periods=48, freq=frequency)
    with pytest.raises(cb.DataError, match=f"give the period as {days}"):
        learned(f"fourier(t, {steps})", t=dates)
    learned(f"fourier(t, {days}) + fourier(I(as.numeric(t)), {steps}.5)", t=dates)


@pytest.mark.parametrize(
    ("frequency", "pattern"), [("MS", "%m.%y"), ("W", "%V.%G"), ("D", "%d%m%Y"), ("D", "%m%d%Y"), ("6MS", "%m.%Y")]
)
def test_other_codes_that_end_in_a_year_are_refused(frequency, pattern):
    dates = pd.date_range("2010-06-15", periods=48, freq=frequency)
    with pytest.raises(cb.DataError, match="Give the times as dates"):
        learned("ar(t)", t=dates.strftime(pattern).astype(float))
