"""Surv() with R's codings, against the likelihood that each stands for."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import credibly as cb

pytestmark = pytest.mark.filterwarnings("ignore::credibly.SamplerWarning")

RNG = np.random.default_rng(2)
DATA = pd.DataFrame({"t": RNG.exponential(size=30), "died": np.arange(30) % 3 == 0, "code": np.arange(30) % 4})
DATA = DATA.assign(
    one=DATA["died"] * 1,
    two=DATA["died"] + 1,
    word=np.where(DATA["died"], "dead", "alive"),
    start=DATA["t"] * RNG.random(30) * (DATA["code"] > 0),
    end=(DATA["t"] + 1).where(DATA["code"] == 3),
    lo=DATA["t"].mask(DATA["code"] == 2),
    hi=(DATA["t"] + (DATA["code"] == 3)).mask(DATA["code"] == 0),
)
DATA["least"], DATA["most"] = DATA["lo"].fillna(-np.inf), DATA["hi"].fillna(np.inf)
T = DATA["t"].to_numpy()


def fit(response, family="exponential", data=DATA, right="1"):
    return cb.brm(f"{response} ~ {right}", data, family, iter=300, seed=1)


def right(d):
    return np.where(DATA["died"], d.logpdf(T), d.logsf(T))


def interval(d):
    return np.choose(DATA["code"], [d.logsf(T), d.logpdf(T), d.logcdf(T), np.log(d.sf(T) - d.sf(T + 1))])


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        *((f"Surv(t, {status})", right) for status in ("died", "one", "two", "word == 'dead'", "event = two")),
        ("Surv(t)", lambda d: d.logpdf(T)),
        ("Surv(t, two) | weights(2)", lambda d: 2 * right(d)),
        ("Surv(t, two, type = 'left')", lambda d: np.where(DATA["died"], d.logpdf(T), d.logcdf(T))),
        ("Surv(start, t, two)", lambda d: right(d) - d.logsf(DATA["start"].to_numpy())),
        ("Surv(t, end, code, type = 'interval')", interval),
        ("Surv(lo, hi, type = 'interval2')", interval),
        ("Surv(least, most, type = 'interval2')", interval),
    ],
)
def test_each_form_has_its_likelihood(response, expected, tmp_path):
    fit(response).save(tmp_path / "saved.fit")
    saved = cb.load(tmp_path / "saved.fit")
    exact = expected(stats.expon(scale=np.exp(saved.draws["b_Intercept"][:, None])))
    np.testing.assert_allclose(saved.log_lik(), exact, rtol=1e-9)
    # A row alone is read with the coding of the whole data.
    for row in range(4):
        np.testing.assert_allclose(saved.log_lik(DATA[row : row + 1])[:, 0], exact[:, row], rtol=1e-9)


def test_the_summary_counts_each_kind():
    assert "Events: 10 observed; 20 right-censored\n" in str(fit("Surv(t, two)"))
    assert "Events: 20 observed; 10 right-censored\n" in str(fit("t | cens(one)"))
    assert "8 observed; 8 right-censored, 7 left-censored, 7 interval-censored" in str(
        fit("Surv(lo, hi, type = 'interval2')")
    )
    assert "30 observed; none censored" in str(fit("Surv(t)"))


def test_a_row_with_neither_end_is_missing():
    with pytest.warns(cb.DataWarning, match="Dropped 1 of 30"):
        assert fit("Surv(lo, hi, type = 'interval2')", data=DATA.assign(lo=DATA["lo"][1:])).nobs == 29


def test_it_works_with_the_rest_of_a_formula():
    model = fit("Surv(t, two)", "cox", DATA[["t", "two", "code"]], right=".")
    assert list(model.fixef().index) == ["Intercept", "code"]
    assert len(model.predict({"code": [1, 2]})) == 2
    assert model.update(". ~ 1").censoring.sum() == 20


@pytest.mark.parametrize(
    ("response", "family", "cause"),
    [
        ("Surv(t, code)", "weibull", "code == value"),
        ("Surv(t, word)", "weibull", "'alive', 'dead'"),
        ("Surv(start, t)", "weibull", "needs a status"),
        ("Surv(t, 0 * one + 1)", "weibull", "1 in every row"),
        ("Surv(t, one, type = 'mstate')", "weibull", "isn't supported"),
        ("Surv(t, one, origin = 1)", "weibull", "origin"),
        ("Surv(t, one, type = 'interval')", "weibull", r"Surv\(time, end, status"),
        ("Surv(t, one) | cens(one)", "weibull", "Keep one"),
        ("Surv(t + 1, t, one)", "weibull", "row 1"),
        ("Surv(t + 1, t, type = 'interval2')", "weibull", "row 1"),
        ("Surv(one, two, died)", "poisson", "continuous times"),
        ("t | cens(two)", "weibull", r"Surv\(time, status\)"),
    ],
)
def test_what_is_ambiguous_is_refused(response, family, cause):
    with pytest.raises(cb.CrediblyError, match=cause):
        fit(response, family)
