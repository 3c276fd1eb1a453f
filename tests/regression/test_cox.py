"""The Cox model's coefficients against the partial likelihood, whatever the shape of the hazard."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import credibly as cb
from credibly.bases.msplines import Baseline
from credibly.families.survival import Cox

# Each turns a cumulative hazard into a time.
SHAPES = {
    "falling": lambda total: total**3,
    "rising": lambda total: total ** (1 / 3),
    "bursts": lambda total: np.interp(total, [0, 0.3, 0.4, 0.9, 1.2, 50], [0, 0.01, 1, 1.05, 4, 200]),
    "whole years": lambda total: np.ceil(3 * total),
}


def partial_likelihood(data):
    """Cox's estimate and its standard error, from the definition."""
    start, stop, x, event = (data[name].to_numpy() for name in ("start", "stop", "x", "event"))
    at_risk = (start < stop[event, None]) & (stop >= stop[event, None])

    def loss(b):
        return np.log(at_risk @ np.exp(b * x)).sum() - b * x[event].sum()

    best = optimize.minimize_scalar(loss).x
    return best, 1e-3 / np.sqrt(loss(best + 1e-3) + loss(best - 1e-3) - 2 * loss(best))


def study(shape, rows=400):
    rng = np.random.default_rng(1)
    x = rng.normal(size=rows)
    times = shape(rng.exponential(size=rows) / np.exp(x))
    end = np.quantile(times, 0.9)
    return pd.DataFrame({"start": 0.0, "stop": np.minimum(times, end), "event": times <= end, "x": x})


def assert_agrees(fit, estimate, error):
    """A third of a standard error is what grouping the event times into pieces may cost, Monte Carlo error included."""
    assert fit.fixef().loc["x", "Estimate"] == pytest.approx(estimate, abs=error / 3)
    assert fit.fixef().loc["x", "Est.Error"] == pytest.approx(error, rel=0.1)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_treatment_begun_later_has_no_invented_effect(shape):
    whole = study(SHAPES[shape]).assign(x=0.0)
    begun = pd.Series(np.random.default_rng(2).exponential(whole["stop"].median(), len(whole)))
    treated = begun < whole["stop"]
    before = whole.assign(stop=np.minimum(whole["stop"], begun), event=whole["event"] & ~treated)
    data = pd.concat([before, whole.assign(start=begun, x=1.0)[treated]])
    fit = cb.brm("Surv(start, stop, event) ~ x", data, "cox", seed=1)
    if shape == "whole years":  # Breslow's rule understates the information in ties
        estimate, error = partial_likelihood(data)
        assert fit.fixef().loc["x", "Estimate"] == pytest.approx(estimate, abs=error / 2)
    else:
        assert_agrees(fit, *partial_likelihood(data))


@pytest.mark.parametrize("shape", ["falling", "bursts"])
def test_splines_give_way_where_they_would_move_a_coefficient(shape, tmp_path):
    data = study(SHAPES[shape])
    fit = cb.brm("stop | cens(!event) ~ x", data, "cox", seed=1)
    assert_agrees(fit, *partial_likelihood(data))
    assert "constant pieces" in str(fit)
    fit.save(tmp_path / "saved.fit")
    np.testing.assert_allclose(cb.load(tmp_path / "saved.fit").log_lik(data[:3]), fit.log_lik()[:, :3])
    # Simulated times are spread as the observed ones are, also among the earliest.
    for share in (0.05, 0.5):
        below = (fit.posterior_predict(seed=1) <= data["stop"].quantile(share)).mean()
        assert below == pytest.approx(share, abs=2 * np.sqrt(share * (1 - share) / len(data)))


def test_rounded_times_keep_the_coefficient():
    """Breslow's estimate is near 0.7 here."""
    data = study(SHAPES["whole years"], 1000).eval("stop = stop ** 4")
    fit = cb.brm("Surv(stop, event) ~ x", data, "cox", seed=1)
    assert "constant pieces" in str(fit)
    assert fit.fixef().loc["x", "Q2.5"] < 1 < fit.fixef().loc["x", "Q97.5"]


@pytest.mark.parametrize(
    ("response", "shape", "size"),
    [("Surv(stop, event)", lambda total: total, 5), ("Surv(stop, event) | bhaz(df = 7)", SHAPES["falling"], 7)],
)
def test_splines_stay_where_they_are_sound_or_asked_for(response, shape, size):
    prior = cb.prior("normal(0, 1)")
    assert f"baseline of {size} cubic splines" in str(cb.brm(f"{response} ~ x", study(shape), "cox", prior, seed=1))


@pytest.mark.parametrize("tied", [[], [1]])
def test_equal_rates_in_all_pieces_are_an_exponential_distribution(tied):
    breaks, exact = np.array([0, 1e-4, 1, 4]), stats.expon(scale=2)
    cox, times = Cox(2.0, tuple(np.diff(breaks) / 4), Baseline(breaks, 0, tied)), np.array([0, 1e-4, 0.5, 1, 3, 9])
    densities = exact.pdf(times)
    if tied:
        densities[2:4] = (exact.cdf(1) - exact.cdf(1e-4)) / (1 - 1e-4)
    np.testing.assert_allclose(np.exp(cox.log_density(times)), densities)
    np.testing.assert_allclose(cox.log_sf(times), exact.logsf(times))
    assert stats.kstest(cox.random(np.random.default_rng(1), (5000,)), exact.cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("addition", "family", "cause"),
    [
        ("bhaz(gr = event)", "cox", "gr.*isn't supported"),
        ("bhaz(df = 3)", "cox", "from 4 to 100"),
        ("bhaz()", "cox", "does nothing"),
        ("bhaz(df = 5)", "weibull", "weibull family"),
    ],
)
def test_a_baseline_that_cant_be_given_is_refused(addition, family, cause):
    with pytest.raises(cb.FormulaError, match=cause):
        cb.brm(f"stop | {addition} ~ x", study(SHAPES["rising"]), family)
