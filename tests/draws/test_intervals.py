"""Densities, intervals and modes against exact values for known distributions.

Each tolerance is 4.5 Monte Carlo standard errors, for a false alarm rate of about 1e-5, plus any smoothing bias.
"""

import numpy as np
import pytest
from scipy import optimize, stats

from credibly.draws import density, hdci, hdi, mode, qi, summarise
from credibly.errors import ArgumentError

N = 20_000
Z = 4.5
SMOOTH = {"normal": stats.norm(3, 2), "gamma": stats.gamma(4), "beta": stats.beta(8, 3), "cauchy": stats.cauchy()}


def sample(distribution, size=N):
    return distribution.rvs(size, random_state=np.random.default_rng(3))


def assert_unbiased(estimates, exact):
    """For estimators whose error has no simple formula, it comes from replicates."""
    error = np.std(estimates, axis=0, ddof=1) / np.sqrt(len(estimates))
    np.testing.assert_array_less(np.abs(np.mean(estimates, axis=0) - exact), Z * error)


def test_summarise_matches_numpy():
    x = sample(stats.gamma(2), (40, 2001))
    x[3, 7] = np.nan
    limits = np.quantile(x, [0.1, 0.9], axis=1)
    np.testing.assert_allclose(summarise(x, 0.8).T, [x.mean(axis=1), x.std(axis=1, ddof=1), *limits])
    robust = [np.median(x, axis=1), 1.4826 * stats.median_abs_deviation(x, axis=1), *limits]
    np.testing.assert_allclose(summarise(x, 0.8, robust=True).T, robust)
    np.testing.assert_array_equal(summarise(x, interval="hdi")[:1, 2:], hdci(x[0]))
    assert summarise(np.full((1, 1000), 0.1)).tolist() == [[0.1, 0, 0.1, 0.1]]


@pytest.mark.parametrize("width", [0.5, 0.9])
@pytest.mark.parametrize("name", SMOOTH)
def test_highest_density_intervals_of_one_hill(name, width):
    law = SMOOTH[name]
    below = optimize.minimize_scalar(lambda p: law.ppf(p + width) - law.ppf(p), bounds=(0, 1 - width)).x
    replicates = sample(law, (30, N))
    limits = np.concatenate([hdci(x, width) for x in replicates])
    assert_unbiased(limits, law.ppf([below, below + width]))
    np.testing.assert_array_equal(np.concatenate([hdi(x, width) for x in replicates[:5]]), limits[:5])


@pytest.mark.parametrize("distance", [10, 500])
def test_hdi_splits_between_hills(distance):
    random = np.random.default_rng(4)
    replicates = random.normal(size=(30, N)) + distance * (random.random((30, N)) < 0.2)

    def lower_hill(z):  # the half-width at which a hill a quarter as high has the same density
        return np.sqrt(z**2 - 2 * np.log(4))

    z = optimize.brentq(lambda z: 1.6 * stats.norm.cdf(z) + 0.4 * stats.norm.cdf(lower_hill(z)) - 1.9, 1.7, 4)
    assert_unbiased([hdi(x, 0.9) for x in replicates], [[-z, z], [distance - lower_hill(z), distance + lower_hill(z)]])


@pytest.mark.parametrize("law", [stats.uniform(), stats.lognorm(2), stats.poisson(30), stats.poisson(900)])
def test_noise_does_not_split_an_hdi(law):
    assert {len(hdi(x)) for x in sample(law, (10, 4000))} == {1}


def test_draws_at_a_boundary():
    x = sample(stats.expon())
    ((lower, upper),) = hdi(x)
    assert 0 <= lower < 0.001
    assert upper == pytest.approx(-np.log(0.05), abs=Z * np.sqrt(0.95 / 0.05 / N))


def test_discrete_lumpy_and_constant_draws():
    counts = sample(stats.poisson(3.5))
    assert (mode(counts), hdi(counts, 0.5).tolist(), hdci(counts, 0.5).tolist()) == (3, [[2, 4]], [[2, 4]])
    kept = np.arange(N) % 2
    # Poisson(12.5) has 68% on 9..15 and 74% on 9..16.
    assert hdi(kept * sample(stats.poisson(12.5)), 0.855).tolist() == [[0, 0], [9, 16]]
    hurdle = kept * sample(stats.norm(0.01, 0.001))
    assert (mode(hurdle), hdi(hurdle)[0].tolist(), len(hdi(hurdle))) == (0, [0, 0], 2)
    for x in ([0.1] * 50, [0.1]):
        assert [function(x).tolist() for function in (qi, hdi, hdci)] == [[[0.1, 0.1]]] * 3
        assert mode(x) == 0.1


def test_limits_stay_in_range_and_hold_their_share():
    random = np.random.default_rng(5)
    for _ in range(150):
        size, width = random.choice([2, 3, 10, 300, 2000]), random.choice([0.01, 0.5, 0.95, 1])
        x = random.standard_t(random.choice([0.3, 30]), size) + random.choice([0, 9, 1e4], size)
        x = x.round(random.choice([0, 1, 12])) * random.choice([1e-200, 1, 1e200]) * (random.random(size) < 0.7)
        assert x.min() <= mode(x) <= x.max()
        for pieces in (hdi(x, width), hdci(x, width)):
            assert (np.diff([x.min(), *pieces.ravel(), x.max()]) >= 0).all()
            assert ((x >= pieces[:, :1]) & (x <= pieces[:, 1:])).any(axis=0).mean() >= width


@pytest.mark.parametrize(("name", "exact"), [("normal", 3), ("cauchy", 0), ("gamma", 3)])
def test_mode(name, exact):
    assert_unbiased([mode(x) for x in sample(SMOOTH[name], (30, 4000))], exact)


@pytest.mark.parametrize("law", [*SMOOTH.values(), stats.uniform(), stats.halfnorm()])
def test_density_follows_the_exact_curve(law):
    grid, values = density(sample(law), bounds=law.support())
    assert (np.diff(grid) > 0).all() and law.support()[0] <= grid[0] and grid[-1] <= law.support()[1]
    assert np.trapezoid(values, grid) == pytest.approx(1, abs=1e-3)
    # The error of a kernel estimate with the best bandwidth, whose bias is at most about one more standard error.
    x = law.ppf([0.1, 0.3, 0.5, 0.7, 0.9])
    bandwidth = np.diff(law.ppf([0.25, 0.75]))[0] / 1.349 * N**-0.2 / 2
    error = np.sqrt(law.pdf(x) * 0.282 / (N * bandwidth))
    np.testing.assert_array_less(np.abs(np.interp(x, grid, values) - law.pdf(x)), (Z + 1) * error)


def test_weights_tilt_a_density():
    x = sample(stats.norm())
    weights = np.exp(np.outer([0, 0.5], x))
    grids, values = density(x, weights=weights, points=200)
    assert grids.shape == (2, 200)
    np.testing.assert_allclose(values[0], density(x, points=200)[1], atol=1e-9)
    assert np.trapezoid(grids[1] * values[1], grids[1]) == pytest.approx(0.5, abs=Z * np.sqrt(1.25 * np.e**0.25 / N))


def test_many_curves_equal_single_ones():
    curves = np.stack([sample(stats.norm(), 500), np.ones(500), sample(stats.cauchy(), 500)])
    together = np.array(density(curves))
    np.testing.assert_allclose(together.swapaxes(0, 1), [density(x) for x in curves], atol=1e-12)
    assert np.isinf(together[1, 1]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qi([1, 2], 95), "width=0.95"),
        (lambda: hdi([1, np.nan]), "missing"),
        (lambda: mode([1, np.inf]), "infinite"),
        (lambda: hdci([]), "at least one"),
        (lambda: qi(["a"]), "numbers"),
        (lambda: qi(np.ones((9, 2))), "pooled"),
        (lambda: density([-1, 1], bounds=(0, None)), "outside the bounds"),
        (lambda: density([0, 1], weights=[-1, 2]), "negative"),
        (lambda: summarise(np.ones((1, 2)), interval="hpd"), "no interval"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ArgumentError, match=message):
        call()
