"""NUTS on targets whose moments are known. Tolerances are five Monte Carlo standard errors."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special, stats

import credibly as cb
from credibly.inference.initial_points import dispersed, usable
from credibly.inference.mode_search import find_modes
from credibly.inference.optimiser import Optimiser
from credibly.inference.search_space import SearchSpace
from credibly.kernel import functions as f
from credibly.kernel.compiled import Compiled
from credibly.kernel.expr import placeholder
from credibly.sampler.chain import Plan
from credibly.sampler.chains import Pool, empty_table, statistics_in
from credibly.sampler.metric import fisher_preconditioner
from credibly.sampler.target import Target

CHAINS, DRAWS = 4, 10_000


def run(log_density, inputs, *, dense=None, threads=2, draws=DRAWS, seed=1, **plan):
    """The draws as coordinates by chains by iterations, the statistics by name, and the run."""
    size = sum(node.size or 1 for node in inputs)
    code = Compiled(log_density, inputs, inputs)
    target = Target(code.workspace, np.zeros(size), np.ones(size), size if dense is None else dense, size)
    table = empty_table(size, CHAINS * draws)
    plan = Plan(**{"draws": draws, "thin": 1, "warmup": None, "acceptance": 0.9, "max_treedepth": 10} | plan)
    seeds = np.random.SeedSequence(seed)
    rng = np.random.default_rng(seeds.spawn(1)[0])
    with Pool(target, CHAINS, threads=threads) as pool:
        points = [usable(Optimiser(target), point, rng) for point in dispersed(target, CHAINS, rng)]
        search = find_modes(pool, points, SearchSpace(), rng)
        warmup = pool.sample(search.chain_starts, plan, seeds, table)
    result = SimpleNamespace(warmup=warmup, modes=search.chain_modes)
    return table[:size].reshape(size, CHAINS, draws), statistics_in(table), result


def assert_mean(values, expected):
    assert abs(values.mean() - expected) < 5 * cb.mcse_mean(values * 1.0)


def assert_follows(draws, distribution):
    for p in (0.005, 0.05, 0.25, 0.5, 0.75, 0.95, 0.995):
        assert_mean(draws < distribution.ppf(p), p)


@pytest.mark.parametrize(
    ("log_density", "distribution"),
    [
        (lambda x: -0.5 * f.square((x - 30) / 1e-3), stats.norm(30, 1e-3)),
        (lambda x: -0.5 * f.square(x / 1e6), stats.norm(0, 1e6)),
        (lambda x: -3 * f.log1p(x * x / 5), stats.t(5)),
        (lambda x: -10.5 * f.log1p(x * x / 20), stats.t(20)),
        (lambda x: 2 * x - f.exp(x), stats.loggamma(2)),
        (lambda x: 30 * x - f.exp(x), stats.loggamma(30)),
        (lambda x: -abs(x), stats.laplace()),
    ],
)
def test_one_dimension(log_density, distribution):
    x = placeholder("x")
    draws, statistics, _ = run(log_density(x), [x])
    assert_follows(draws[0], distribution)
    assert statistics["divergent__"].mean() < 1e-3


def test_a_correlated_normal_takes_one_gradient_a_draw():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(8, 8)) * np.logspace(-3, 3, 8)[:, None]
    centre, x = rng.normal(size=8), placeholder("x", 8)
    draws, statistics, _ = run(-0.5 * f.square(np.linalg.inv(root) @ (x - centre)).sum(), [x])
    white = np.einsum("ij,jck->ick", np.linalg.inv(root), draws - centre[:, None, None])
    for i, j in zip(*np.triu_indices(8), strict=True):
        assert_mean(white[i] * white[j], i == j)
    assert statistics["n_leapfrog__"].mean() == 1
    assert min(map(cb.ess_tail, white)) > 0.8 * CHAINS * DRAWS


def test_many_skewed_coordinates_with_a_diagonal_metric():
    shapes, x = np.linspace(3, 40, 150), placeholder("x", 150)
    draws, _, _ = run((shapes * x - f.exp(x)).sum(), [x], dense=0, draws=2000)
    for row, shape in zip(draws, shapes, strict=True):
        assert_mean(row, special.digamma(shape))
        assert_mean((row - special.digamma(shape)) ** 2, special.polygamma(1, shape))


def test_a_banana_needs_and_gets_deep_trees():
    x, y = placeholder("x"), placeholder("y")
    draws, statistics, _ = run(-0.5 * x * x - 0.5 * f.square((y - x * x) / 0.5), [x, y], acceptance=0.99)
    assert_follows(draws[0], stats.norm())
    assert_mean(draws[1], 1)
    assert statistics["treedepth__"].max() >= 5


def test_a_target_with_no_mode_falls_back_to_windows():
    scale, x = placeholder("scale"), placeholder("x", 3)
    wall = f.log(1 - f.square(scale / 0.7))  # the funnel below would push the mode onto this wall's edge
    draws, _, _ = run(0 * wall - 0.5 * f.square(x / f.exp(scale)).sum() - 3 * scale, [scale, x], acceptance=0.95)
    assert_follows(draws[0], stats.uniform(-0.7, 1.4))


def test_the_statistics_describe_the_draws():
    x = placeholder("x", 4)
    draws, statistics, _ = run((3 * x - f.exp(x)).sum(), [x])
    np.testing.assert_allclose(statistics["lp__"], (3 * draws - np.exp(draws)).sum(axis=0).ravel(), atol=1e-9)
    assert_follows((statistics["energy__"] + statistics["lp__"]).reshape(CHAINS, -1), stats.gamma(2))
    assert (statistics["n_leapfrog__"] >= 2 ** statistics["treedepth__"] - 1).all()
    assert (statistics["n_leapfrog__"] <= 2 ** (statistics["treedepth__"] + 1) - 1).all()
    assert np.ptp(statistics["stepsize__"].reshape(CHAINS, -1), axis=1).max() == 0
    assert 0.8 < statistics["accept_stat__"].mean() <= 1


def test_threads_change_nothing_and_a_seed_does():
    x = placeholder("x", 3)
    density = (2 * x - f.exp(x)).sum()
    one, several, reseeded = (
        run(density, [x], draws=200, **how)[0] for how in ({"threads": 1}, {"threads": 4}, {"seed": 2})
    )
    np.testing.assert_array_equal(one, several)
    assert not np.array_equal(one, reseeded)
    assert not np.array_equal(one[:, 0], one[:, 1])


@pytest.mark.parametrize("warmup", [0, 7, 64, 333])
def test_a_stated_warm_up_is_run_exactly(warmup):
    x = placeholder("x")
    draws, _, result = run(5 * x - f.exp(x), [x], warmup=warmup, thin=2, draws=2000)
    assert result.warmup == warmup
    assert_mean(draws[0], special.digamma(5))


def test_chains_stay_with_the_mode_that_they_found():
    x = placeholder("x")
    draws, _, result = run(-200 * f.square(x * x - 1), [x], draws=200)
    assert len(set(result.modes)) == 2
    assert cb.rhat(draws[0]) > 1.5


def test_a_mode_of_no_weight_traps_no_chain():
    x = placeholder("x")
    draws, _, result = run(-200 * f.square(x * x - 1) + 30 * x, [x], draws=200)
    assert len(set(result.modes)) == 1
    assert (draws > 0).all()


def test_the_fisher_preconditioner_of_a_normal_is_exact_from_a_few_draws(monkeypatch):
    monkeypatch.setattr("credibly.sampler.metric.PRIOR_DRAWS", 0)
    rng = np.random.default_rng(3)
    root = np.tril(rng.normal(size=(3, 3))) + 2 * np.eye(3)
    x = 2 * root @ rng.normal(size=(3, 6))  # spread twice too widely, which the gradients correct
    found, _ = fisher_preconditioner(x, -np.linalg.solve(root @ root.T, x), 3)
    np.testing.assert_allclose(found.factor @ found.factor.T, root @ root.T, rtol=1e-8)
