"""Summaries of draws, against R's results for draws that aren't in this repository.

`make test` doesn't collect this file. `.ci/run` runs it, with the results' folder in the variable REFERENCE.
"""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from draws.test_convergence import DIAGNOSTICS

from credibly.draws import (
    Elpd,
    compare_elpd,
    loo_pointwise,
    psis,
    qi,
    sensitivity,
    summarise,
)
from credibly.draws.loo import likelihood_efficiency
from credibly.errors import ReliabilityWarning

FOLDER = Path(os.environ["REFERENCE"])
SUMMARIES = json.loads((FOLDER / "draws_summaries.json").read_text())


def test_convergence_of_the_draws_match_r():
    table = pd.read_csv(FOLDER / "draws.csv")
    for name, expected in SUMMARIES["variables"].items():
        for function in DIAGNOSTICS:
            assert function(table[name].to_numpy().reshape(4, -1)) == pytest.approx(expected[function.__name__], 1e-9)


def test_intervals_of_the_quantiles_match_r():
    table = pd.read_csv(FOLDER / "draws.csv")
    for name, expected in SUMMARIES["variables"].items():
        for case in expected["qi"]:
            np.testing.assert_allclose(qi(table[name], case["width"]), case["intervals"], rtol=1e-12)
        both = [summarise(table[name].to_numpy()[None], robust=robust)[0, :2] for robust in (False, True)]
        np.testing.assert_allclose(np.ravel(both), [expected[key] for key in ("mean", "sd", "median", "mad")], 1e-11)


def test_loo_of_the_models_match_r():
    table, results = pd.read_csv(FOLDER / "log_lik.csv"), {}
    for name, expected in SUMMARIES["models"].items():
        log_lik = table.filter(regex=rf"^{name}\d").to_numpy().T
        results[name] = Elpd(loo_pointwise(log_lik), ndraws=1000)
        for column in ("elpd_loo", "mcse_elpd_loo", "p_loo"):
            np.testing.assert_allclose(results[name].pointwise[column], expected["loo"]["pointwise"][column], 1e-9)
        by_chain, case = loo_pointwise(log_lik, table["chain"].max()), expected["loo_with_r_eff"]
        np.testing.assert_allclose(likelihood_efficiency(log_lik, table["chain"].max()), case["r_eff"], 1e-9)
        for column in ("elpd_loo", "mcse_elpd_loo", "p_loo"):
            np.testing.assert_allclose(by_chain[column], case["pointwise"][column], 1e-9)
        for case in expected["loo"], expected["loo_with_r_eff"]:
            log_weights, k = psis(-log_lik, case["r_eff"])
            np.testing.assert_allclose(k, case["pareto_k"], rtol=1e-9)
            np.testing.assert_allclose(np.sort(log_weights[-1])[:-11:-1], case["largest_log_weights_last_point"], 1e-9)
    with pytest.warns(ReliabilityWarning, match="unreliable"):
        comparison = compare_elpd(results)
    expected = pd.DataFrame(SUMMARIES["loo_compare"]).set_index("model")
    pd.testing.assert_frame_equal(comparison[["elpd_diff", "se_diff"]], expected, rtol=1e-9)


def test_powerscale_of_the_draws_match_priorsense():
    table, names = pd.read_csv(FOLDER / "powerscale_draws.csv"), ["mu", "unrelated"]
    result = sensitivity(table[names].to_numpy().T, names, table.lprior.to_numpy(), table.log_lik.to_numpy())
    pd.testing.assert_frame_equal(result, pd.DataFrame(SUMMARIES["powerscale"]["sensitivity"]), rtol=1e-8, atol=0)
