"""Terms whose effects are standardised given many others, or given an offset alone, against exact posteriors."""

import numpy as np
import pandas as pd
import pytest

import credibly as cb
from credibly.kernel import linear


@pytest.mark.parametrize("most_apart", [linear.MOST_APART, 1])
def test_an_offset_and_crossed_groups_without_an_intercept(most_apart, monkeypatch):
    monkeypatch.setattr(linear, "MOST_APART", most_apart)
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": rng.integers(4, size=40), "h": rng.integers(3, size=40)})
    data = data.assign(x=rng.normal(size=40), t=rng.normal(3, 1, 40), y=rng.normal(4, 1, 40))
    priors = [cb.prior("normal(0, 1)"), cb.prior("constant(1)", "sd"), cb.prior("constant(1)", "sigma")]
    fit = cb.brm("y ~ 0 + x + offset(t) + (1 | g) + (1 | h)", data, prior=priors, seed=1)
    design = np.column_stack([data.x, np.eye(4)[data.g], np.eye(3)[data.h]])
    exact = data.t + design @ np.linalg.solve(design.T @ design + np.eye(8), design.T @ (data.y - data.t))
    for draws, mean in zip(fit.posterior_epred().T, exact, strict=True):
        assert abs(draws.mean() - mean) < 5 * cb.mcse_mean(draws.reshape(4, -1))


@pytest.mark.filterwarnings("ignore::credibly.SamplerWarning")
def test_a_smooth_for_each_of_40_levels():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.uniform(-1, 1, 800), "f": [f"level{row % 40}" for row in range(800)]})
    truth = np.tile(np.linspace(-3, 3, 40), 20) * data.x**2
    data["y"] = truth + rng.normal(0, 0.1, 800)
    fit = cb.brm("y ~ f + s(x, by = f, k = 5)", data, chains=1, iter=100, max_treedepth=5, adapt_delta=0.8, seed=1)
    assert np.std(fit.posterior_epred().mean(axis=0) - truth) < 0.1  # closer to the truth than the data are


def test_too_many_terms_are_refused():
    data = {"y": np.arange(802.0), "f": [f"level{row // 2}" for row in range(802)], "g": ["a", "b"] * 401}
    with pytest.raises(cb.FormulaError, match="too many group terms"):
        cb.brm("y ~ (0 + f || g)", data)


def test_too_many_correlations_in_all_are_refused():
    data = {"y": np.arange(80.0), "f": [f"level{row // 2}" for row in range(80)]} | dict.fromkeys(
        "ghi", ["a", "b"] * 40
    )
    with pytest.raises(cb.FormulaError, match="too many correlations"):
        cb.brm("y ~ (f | g) + (f | h) + (f | i)", data)
