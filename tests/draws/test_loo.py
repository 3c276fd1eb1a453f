"""PSIS and LOO against R's loo package."""

import pickle

import numpy as np
import pandas as pd
import pytest
from draws.simulated import log_liks, r_figures
from scipy.signal import lfilter
from scipy.special import logsumexp

from credibly.draws import Elpd, compare_elpd, loo_pointwise, psis
from credibly.draws.loo import likelihood_efficiency
from credibly.errors import ArgumentError

LOG_LIKS = log_liks()


@pytest.mark.parametrize("name", LOG_LIKS)
def test_simulated_rows_match_r(name):
    log_lik, expected = LOG_LIKS[name], r_figures()["log_lik"][name]
    result = Elpd(loo_pointwise(log_lik), ndraws=log_lik.shape[1])
    pointwise = np.array(expected["pointwise"], float)
    known = ~np.isnan(pointwise)  # R's Monte Carlo error underflows for the farthest outlier
    assert np.isfinite(result.pointwise.mcse_elpd_loo).all()
    np.testing.assert_allclose(result.pointwise.to_numpy()[known], pointwise[known], rtol=1e-8)
    (elpd, se), (p_loo, _), (looic, _) = expected["estimates"]
    assert (result.elpd, result.se, result.p_loo, result.looic) == pytest.approx((elpd, se, p_loo, looic), rel=1e-9)
    np.testing.assert_allclose(psis(-log_lik, 0.5)[1], np.array(expected["k_at_half_efficiency"], float), rtol=1e-8)
    np.testing.assert_allclose(logsumexp(psis(-log_lik)[0] + log_lik, axis=1), result.pointwise.elpd_loo, rtol=1e-10)


def test_the_monte_carlo_error_allows_for_autocorrelated_draws():
    """Each row is the same problem, drawn afresh as four AR(1) chains, so the rows' spread is the true error."""
    noise = np.random.default_rng(0).normal(size=(300, 4, 1100))
    mu = 0.1 * lfilter([0.6], [1, -0.8], noise)[..., 100:].reshape(300, -1)
    log_lik = -0.5 * (1 - mu) ** 2
    result, naive = loo_pointwise(log_lik, chains=4), loo_pointwise(log_lik)
    assert result["mcse_elpd_loo"].mean() == pytest.approx(result["elpd_loo"].std(), rel=4 / 600**0.5)
    assert naive["mcse_elpd_loo"].mean() < 0.4 * result["elpd_loo"].std()
    # Rows with tails of different lengths are smoothed together, and each must come out as it would alone.
    r_eff = likelihood_efficiency(log_lik, 4)
    alone = [psis(-row, each)[1] for row, each in zip(log_lik[:20], r_eff, strict=False)]
    np.testing.assert_allclose(result["pareto_k"][:20], alone, atol=1e-9)


def test_special_rows_among_many():
    log_lik = np.tile(LOG_LIKS["normal"][0], (600, 1))
    log_lik[550], log_lik[551], log_lik[552, 7] = 0, -2.5, -np.inf
    log_lik.flags.writeable = False
    table = pd.DataFrame(loo_pointwise(log_lik))
    assert table.loc[550:551].to_numpy().tolist() == [[0, 0, 0, 0], [-2.5, 0, 0, 0]]
    assert table.loc[552, ["elpd_loo", "pareto_k"]].tolist() == [-np.inf, np.inf]
    expected = r_figures()["log_lik"]["normal"]["pointwise"][0]
    np.testing.assert_allclose(table.drop([550, 551, 552]), [expected] * 597, rtol=1e-8)
    assert "very bad" in repr(Elpd(table, ndraws=2000))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_meaningless_log_likelihoods_are_refused(bad):
    log_lik = LOG_LIKS["few_draws"].copy()
    log_lik[1, 3] = bad
    with pytest.raises(ArgumentError, match="missing or infinitely large"):
        loo_pointwise(log_lik)


@pytest.mark.parametrize("draws", [2, 20])
def test_too_few_draws_give_plain_importance_sampling_and_no_trust(draws):
    log_lik = LOG_LIKS["normal"][:3, :draws]
    result = loo_pointwise(log_lik)
    np.testing.assert_allclose(result["elpd_loo"], np.log(draws) - logsumexp(-log_lik, axis=1))
    assert np.isinf(result["pareto_k"]).all()


def result_with(bad_rows=0, rows=20, slope=1, **details):
    k = np.where(np.arange(rows) < bad_rows, 0.8, 0.1)
    return Elpd({"elpd_loo": -slope * np.arange(rows), "p_loo": 0.1, "pareto_k": k}, ndraws=4000, **details)


def test_advice_fits_the_number_of_bad_rows():
    assert "All Pareto k estimates are good (k < 0.7)" in repr(result_with(0))
    assert "reloo=True" in repr(result_with(2)) and "kfold" not in repr(result_with(2))
    assert "fit.kfold()" in repr(result_with(11))
    assert result_with(2, refitted=[1]).unreliable.tolist() == [0]
    assert pickle.loads(pickle.dumps(result_with(2, refitted=[0, 1]))).advice == ""
    folds = Elpd({"elpd_kfold": [-1.0, -2.0]}, "kfold", ndraws=100)
    assert (folds.pareto_k, folds.elpd, folds.se, "Pareto" in repr(folds)) == (None, -3, 1, False)


def test_comparison():
    table = compare_elpd({"worse": result_with(slope=3), "better": result_with()})
    assert list(table.index) == ["better", "worse"]
    np.testing.assert_allclose(table.loc["worse"], [-380, 2 * 700**0.5, -570, 3 * 700**0.5, 2])
    with pytest.raises(ArgumentError, match="20 rows and 'b' has 19"):
        compare_elpd({"a": result_with(), "b": result_with(rows=19)})
