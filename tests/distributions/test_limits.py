"""Known values, and the limits where a plain formula would lose its digits."""

import numpy as np
import pytest
from distributions.truth import Truth, assert_follows
from scipy import special, stats

from credibly.distributions.counts import NegativeBinomial, Poisson
from credibly.distributions.inflated import Hurdle
from credibly.distributions.mixture import Mixture
from credibly.distributions.positive import Gamma
from credibly.distributions.real import Normal, StudentT
from credibly.distributions.truncated import Truncated
from credibly.families.positive import InverseGaussian
from credibly.families.skewed import ExGaussian, SkewNormal
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import placeholder


def test_poisson_truncated_at_both_ends():
    truncated = Truncated(Poisson(3.0), 2, 6)
    assert np.exp(truncated.log_density(np.arange(2.0, 7))).sum() == pytest.approx(1, abs=1e-12)
    assert truncated.mean() == pytest.approx(3.387, abs=5e-4)


@pytest.mark.parametrize("shape", [1e10, 1e15, 1e30])
def test_negative_binomial_tends_to_poisson(shape):
    x, distribution = np.arange(12.0), NegativeBinomial(3.0, shape)
    np.testing.assert_allclose(distribution.log_density(x), stats.poisson.logpmf(x, 3), atol=1e-6)
    np.testing.assert_allclose(distribution.log_cdf(x), stats.poisson.logcdf(x, 3), atol=1e-6)
    np.testing.assert_allclose(distribution.log_sf(x), stats.poisson.logsf(x, 3), atol=1e-6)


@pytest.mark.parametrize("distribution", [ExGaussian(0.0, 1.0, 1e-9), SkewNormal(0.0, 1.0, 0.0)], ids=repr)
def test_skewed_distributions_tend_to_normal(distribution):
    x = np.linspace(-45, 45, 61)
    np.testing.assert_allclose(distribution.log_density(x), stats.norm.logpdf(x), atol=1e-6)
    np.testing.assert_allclose(distribution.log_cdf(x), special.log_ndtr(x), atol=1e-6)
    np.testing.assert_allclose(distribution.log_sf(x), special.log_ndtr(-x), atol=1e-6)


@pytest.mark.parametrize("alpha", [-30, -2, 0.3, 5, 30])
def test_skew_normal_on_both_sides_of_its_change_of_method(alpha):
    mean, variance = stats.skewnorm.stats(alpha)
    z = -np.geomspace(0.01, 12, 40)
    truth = Truth(lambda x: stats.skewnorm.logpdf(x, alpha))
    expected = [truth.log_between(-np.inf, each) for each in z]
    np.testing.assert_allclose(SkewNormal(mean, np.sqrt(variance), alpha).log_cdf(z), expected, rtol=1e-8, atol=1e-6)


def test_student_near_its_middle():
    x = np.array([-1e-2, -1e-3, -9e-4, -1e-9, 0, 1e-9, 9e-4, 1e-3, 1e-2])
    np.testing.assert_allclose(StudentT(3.0, 0.0, 1.0).log_cdf(x), stats.t.logcdf(x, 3), rtol=1e-10)


def test_hurdle_keeps_a_tiny_lower_tail():
    expected = np.log(1e-40 + stats.poisson.pmf([1, 2], 100).sum())
    assert Hurdle(Poisson(100.0), 1e-40).log_cdf(np.float64(2)) == pytest.approx(expected)


def test_truncated_hurdle_draws_exact_zeros_by_inversion():
    truncated = Truncated(Hurdle(Gamma(1.0, 1.0), 1e-5), upper=1e-5)
    truth = Truth(lambda x: np.where(x == 0, np.log(1e-5), np.log1p(-1e-5) - x), 0, 1e-5, atoms=(0,))
    assert_follows(truncated.random(np.random.default_rng(0), (2000,)), truth)


def test_inverse_gaussian_draws_with_a_tiny_shape():
    """There it is the Levy distribution."""
    draws = InverseGaussian(1e6, 1e-12).random(np.random.default_rng(0), (4000,))
    assert stats.kstest(draws, stats.levy(0, 1e-12).cdf).pvalue > 1e-8


@pytest.mark.parametrize("mu", [-1e3, -1e6, -1e30])
def test_truncation_far_from_the_mass_keeps_to_the_nearer_bound(mu):
    truncated = Truncated(Normal(mu, 1.0), 0.0, 5.0)
    assert truncated.mean() == pytest.approx(-1 / mu, abs=2e-6)
    assert truncated.random(np.random.default_rng(0), (100,)).max() < 0.03


def test_rounding_noise_is_no_mode_of_a_truncated_density():
    """The density of 2 among 0 to 6 falls as mu^-4, while both its parts grow until they are equal as doubles."""
    mu = np.geomspace(1e3, 1e30, 28)
    assert (Truncated(Poisson(mu), upper=6).log_density(2.0) < 6 - 4 * np.log(mu)).all()


def test_the_gap_between_two_components_keeps_its_digits():
    mixture = Mixture((Normal(-20.0, 1.0), Normal(20.0, 1.0)), (0.5, 0.5))
    assert mixture.log_between(-1.0, 1.0) == pytest.approx(special.log_ndtr(-19))


@pytest.mark.parametrize("base", [Poisson, lambda mu: NegativeBinomial(mu, 2.0)])
def test_a_hurdle_whose_mean_underflows_gives_ones(base):
    hurdle = Hurdle(base(np.exp(placeholder("eta"))), 0.2)
    values = [hurdle.mean(), Truncated(hurdle, upper=5.0).mean(), np.exp(hurdle.log_density(1.0))]
    np.testing.assert_allclose(evaluate(values, {"eta": np.array([-900.0, -300, -40])}), 0.8)
