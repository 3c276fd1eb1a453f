"""Power-scaling against priorsense, and against the definition of its distance."""

import numpy as np
import pytest

from credibly.draws import powerscale_weights, sensitivity
from credibly.errors import ArgumentError, ReliabilityWarning

NOISE = np.random.default_rng(6).normal(size=4000)


def normal_model(prior_sd, y):
    """A mean with a normal(0, prior_sd) prior, and one observation with an sd of 1."""
    variance = 1 / (1 + prior_sd**-2)
    mu = variance * y + np.sqrt(variance) * NOISE
    return mu[None], ["mu"], -0.5 * (mu / prior_sd) ** 2, -0.5 * (y - mu) ** 2


def distance(x, weights):
    order = x.argsort()
    p, q, gaps = np.arange(1, len(x)) / len(x), weights[order].cumsum()[:-1], np.diff(x[order])
    return np.sqrt(gaps @ (p * np.log2(2 * p / (p + q)) + q * np.log2(2 * q / (p + q))) / (gaps @ (p + q)))


@pytest.mark.parametrize("y", [1, 15, 100])
def test_sensitivity_follows_its_definition(y):
    model = (mu,), _, log_prior, _ = normal_model(1, y)
    slopes = [
        max(distance(sign * mu, powerscale_weights(log_prior, alpha)[0]) for sign in (1, -1)) / abs(np.log2(alpha))
        for alpha in (0.99, 1.01)
    ]
    assert sensitivity(*model).prior[0] == pytest.approx(np.mean(slopes), rel=1e-8)


def test_weights_give_the_exact_scaled_posterior():
    (mu,), _, log_prior, _ = normal_model(1, 2)
    weights, k = powerscale_weights(log_prior, 1.5)
    assert k < 0.5
    assert weights @ mu == pytest.approx(2 / 2.5, abs=4.5 * np.linalg.norm(weights * (mu - 2 / 2.5)))


@pytest.mark.parametrize(
    ("prior_sd", "y", "diagnosis"),
    [(10, 1, "-"), (1, 6, "potential prior-data conflict"), (0.1, 0, "potential strong prior / weak likelihood")],
)
def test_diagnoses(prior_sd, y, diagnosis):
    assert sensitivity(*normal_model(prior_sd, y)).diagnosis[0] == diagnosis


@pytest.mark.filterwarnings("error")
def test_flat_priors_and_degenerate_variables():
    values = np.stack([NOISE, np.ones(4000), np.r_[NOISE[1:], np.inf]])
    result = sensitivity(values, ["x", "fixed", "broken"], np.full(4000, -1.3), -0.5 * NOISE**2)
    np.testing.assert_array_equal(result.prior, [0, 0, np.nan])
    assert (result.likelihood[1], result.diagnosis.tolist()) == (0, ["-", "-", "unknown"])


def test_untrustworthy_weights():
    with pytest.warns(ReliabilityWarning, match="to the prior can't be trusted"):
        sensitivity(NOISE[None], ["x"], -500 * NOISE**2, -0.5 * NOISE**2)
    with pytest.raises(ArgumentError, match="missing"):
        powerscale_weights(np.r_[NOISE, np.nan], 1.01)
