from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from many.calibration_cases import CASES, case, table
from scipy import stats

import credibly as cb
from credibly.families.catalogue import FAMILIES
from credibly.inference.pipeline import sample
from credibly.inference.settings import Settings
from credibly.many.calibration import simulable_model
from credibly.many.simulation import simulated
from credibly.many.uniformity import Uniform
from credibly.model.blocks import Parameter

QUICK = {"chains": 1, "iter": 1000, "seed": 1, "false_alarm": 1e-4}


def one_simulation(arguments, seed=0):
    source = simulable_model(*arguments)
    truth, _ = sample(source, Settings("only", chains=1, iter=2, seed=seed))
    return source, *simulated(source, truth, seed)


def test_p_values_equal_those_of_counting_every_outcome():
    uniform = Uniform(5, 4)
    outcomes = [np.array(ranks) for ranks in product(range(4), repeat=5)]
    p = np.array([uniform.p_value(ranks) for ranks in outcomes])
    assert len(set(p.round(9))) > 4
    np.testing.assert_allclose(p, [(p <= each + 1e-9).mean() for each in p], atol=1e-9)
    lower, upper = uniform.band(0.1)
    counts = np.array([uniform.cumulative_counts(ranks) for ranks in outcomes])
    assert (((counts >= lower) & (counts <= upper)).all(axis=1) == (p > 0.1)).all()


def test_every_family_has_a_case():
    assert set(FAMILIES) <= set(CASES)


@pytest.mark.parametrize("name", ["cumulative", "missing_values", "model"])
def test_a_slice_is_calibrated(name):
    result = cb.calibrate(*CASES[name](), nsims=50, **QUICK)
    assert result.ok, result
    assert len(result.ranks) == 50
    assert "log_lik__" in result.table.index


def test_a_dropped_jacobian_is_caught(monkeypatch):
    model = cb.Model()
    model.observe("y", "poisson", 0, mu=model.param("rate", "gamma(2, 2)"))
    assert cb.calibrate(model, nsims=100, **QUICK).ok
    constrain = Parameter.constrain
    monkeypatch.setattr(Parameter, "constrain", lambda self, *raw: (constrain(self, *raw)[0], 0))
    result = cb.calibrate(model, nsims=200, **QUICK)
    assert not result.ok
    assert repr(result).startswith("Not calibrated")
    assert not result.table["uniform"]["rate"]
    assert result.table["mean_rank"]["rate"] > 0.5
    curve = result.plot("rate").data
    assert (curve["y"] < curve["lower"]).any()


@pytest.mark.parametrize("arguments", [CASES["default_priors"], CASES["shifted_lognormal"]])
def test_priors_do_not_follow_the_simulated_outcomes(arguments):
    source, changed, _ = one_simulation((*arguments(), "gaussian", None)[:4])
    assert not changed.data().equals(source.data())
    assert changed.prior_table().equals(source.prior_table())


def test_a_category_that_nobody_chose_keeps_its_parameters():
    rare = cb.prior("normal(-12, 0.5)", "Intercept", dpar="muc")
    source, changed, _ = one_simulation(case("choice ~ x", "categorical", rare)())
    assert "c" not in set(changed.data()["choice"])
    assert changed.prior_table().equals(source.prior_table())


def test_a_series_is_simulated_forwards():
    fixed = [cb.prior(f"constant({value})", name) for name, value in (("ar", 0.6), ("ma", 0.3), ("sigma", 2))]
    _, changed, truth = one_simulation(case("y ~ arma(time = time)", "gaussian", *fixed, rows=2000)())
    errors = [0.0]
    for residual in changed.data().sort_values("time")["y"] - truth["Intercept"][0]:
        errors.append(residual - 0.3 * errors[-1])
    innovations = np.array(errors[1:]) - 0.6 * np.array(errors[:-1])
    assert stats.kstest(innovations, stats.norm(0, 2).cdf).pvalue > 1e-4
    assert stats.pearsonr(innovations[1:], innovations[:-1]).pvalue > 1e-4


def test_rows_are_censored_only_past_their_own_limits():
    source, changed, _ = one_simulation(case("positive | cens(stopped) ~ x", "lognormal", rows=200)())
    before, after = source.data(), changed.data()
    censored, at_risk = after["stopped"] == 1, before["stopped"] == 1
    assert 0 < censored.sum() < at_risk.sum()
    assert (after["positive"] == before["positive"]).equals(censored)
    assert (after["positive"] <= before["positive"])[at_risk].all()


def test_failed_simulations_are_counted_and_no_executor_changes_the_ranks(monkeypatch):
    def refusing_zeros(*arguments):
        source, truth = simulated(*arguments)
        if not source.data()["y"].all():
            raise cb.DataError("An outcome is 0.")
        return source, truth

    monkeypatch.setattr("credibly.many.calibration.simulated", refusing_zeros)
    model = cb.Model()
    model.observe("y", "poisson", [1, 2], mu=model.param("rate", "gamma(2, 2)"))
    result = cb.calibrate(model, nsims=24, **QUICK)
    assert sorted([*result.failures, *result.ranks.index]) == list(range(1, 25))
    assert not result.ok
    assert f"{len(result.failures)} simulations gave no fit" in repr(result)
    with ThreadPoolExecutor(1) as pool:
        assert cb.calibrate(model, nsims=24, executor=pool, **QUICK).ranks.equals(result.ranks)


@pytest.mark.parametrize(
    ("formula", "message"),
    [("y ~ x", "flat on 'b_x'"), ("y | weights(se) ~ 1", "Weights"), ("log(positive) ~ 1", "plain column")],
)
def test_what_cannot_generate_data_is_refused(formula, message):
    with pytest.raises(cb.CrediblyError, match=message):
        cb.calibrate(formula, table(), nsims=2)
