"""R-hat, ESS and MCSE against R's posterior package."""

import numpy as np
import pytest
from draws.simulated import chains, r_figures

from credibly.draws import convergence, ess_bulk, ess_tail, mcse_mean, rhat
from credibly.errors import ArgumentError

DIAGNOSTICS = (rhat, ess_bulk, ess_tail, mcse_mean)
CHAINS = chains()


@pytest.mark.parametrize("name", CHAINS)
def test_simulated_chains_match_r(name):
    expected = np.array(r_figures()["chains"][name], float)
    np.testing.assert_allclose([function(CHAINS[name]) for function in DIAGNOSTICS], expected, rtol=1e-9)


@pytest.mark.parametrize("length", [100, 101])
@pytest.mark.parametrize("bad", [np.nan, -np.nan, np.inf, -np.inf, None])
def test_constant_or_non_finite_draws_give_nan(bad, length):
    x = np.full((4, length), 0.1) if bad is None else CHAINS["independent"][:, :length].copy()
    if bad is not None:
        x[1, 50] = bad
    assert np.isnan([function(x) for function in DIAGNOSTICS]).all()


def test_chains_stuck_at_different_values_fail():
    assert rhat(np.array([[0.1], [0.2], [0.3], [0.7]]).repeat(100, axis=1)) == np.inf


def test_variables_in_one_call_do_not_affect_each_other():
    names = [name for name, x in CHAINS.items() if x.shape == (4, 1000)]
    stacked = np.stack([np.full((4, 1000), np.nan), *(CHAINS[name] for name in names)])
    expected = np.array([[None] * 3, *(r_figures()["chains"][name][:3] for name in names)], float)
    np.testing.assert_allclose(np.transpose(convergence(stacked)), expected, rtol=1e-9)


def test_draws_that_differ_only_in_their_last_bits_are_ranked():
    steps = (CHAINS["independent"] * 100).round()
    assert ess_bulk(1 + steps * 2.0**-52) == pytest.approx(ess_bulk(steps), rel=1e-12)


def test_shapes():
    assert rhat(CHAINS["one_chain"][0]) == rhat(CHAINS["one_chain"])
    assert np.isnan([function([1, 2, 3]) for function in DIAGNOSTICS]).all()
    with pytest.raises(ArgumentError, match="transpose"):
        rhat(CHAINS["independent"].T)
