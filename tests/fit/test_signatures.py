"""The public functions spell out their arguments, and those that share arguments agree on them."""

import inspect
import subprocess
import sys
from dataclasses import fields

import pytest
from fit.catalogue import fitted, quietly, table

import credibly as cb
from credibly.fit.options import PREDICTION_HELP, PredictionOptions
from credibly.fit.sampler_arguments import AS_BEFORE
from credibly.inference.settings import Settings

METHODS = {name: each for name, each in vars(cb.Fit).items() if name[0] != "_" and inspect.isfunction(each)}
PIPED = [cb.add_epred_draws, cb.add_linpred_draws, cb.add_predicted_draws]
PREDICTIONS = [*(each for each in METHODS.values() if PREDICTION_HELP in each.__doc__), *PIPED]
SAMPLERS = [cb.brm, cb.Model.sample, cb.brm_by, cb.brm_multiple, cb.calibrate]
OTHER_DEFAULTS = {
    "average_prediction": {"incl_autocor": False},
    "average_contrast": {"incl_autocor": False, "re_formula": "marginal"},
    "average_slope": {"incl_autocor": False, "re_formula": "marginal"},
}


def defaults(function):
    return {name: each.default for name, each in inspect.signature(function).parameters.items()}


def name_of(function):
    return function.__name__


def test_a_fit_is_one_class_that_hides_nothing():
    fit = fitted("gaussian")
    assert cb.Fit.__bases__ == (object,)
    assert {each.__module__ for each in METHODS.values()} == {cb.Fit.__module__}
    assert set(dir(fit)) >= {*METHODS, *(field.name for field in fields(fit))}


@pytest.mark.parametrize("function", [*METHODS.values(), *PIPED, *SAMPLERS, cb.prior_from_range], ids=name_of)
def test_every_argument_is_named_and_typed(function):
    arguments = [each for name, each in inspect.signature(function).parameters.items() if name != "self"]
    assert [each for each in arguments if each.kind is each.VAR_KEYWORD or each.annotation is each.empty] == []


@pytest.mark.parametrize("function", PREDICTIONS, ids=name_of)
def test_predictions_share_their_arguments(function):
    expected = {field.name: field.default for field in fields(PredictionOptions)}
    assert defaults(function).items() >= (expected | OTHER_DEFAULTS.get(function.__name__, {})).items()
    assert all(f"    {name}: " in function.__doc__ for name in expected)


def test_the_predictions_are_all_found():
    assert {each for each in METHODS.values() if "draw_ids" in defaults(each)} == set(PREDICTIONS) - set(PIPED)


@pytest.mark.parametrize("function", [*SAMPLERS, cb.Fit.update], ids=name_of)
def test_the_ways_to_a_fit_share_the_samplers_arguments(function):
    expected = {field.name: AS_BEFORE if function is cb.Fit.update else field.default for field in fields(Settings)}
    if function is cb.calibrate:
        del expected["sample_prior"]
    assert defaults(function).items() >= expected.items()
    assert all(f"    {name}: " in function.__doc__ for name in expected)


def test_update_tells_none_from_an_argument_that_is_left_out():
    fit = quietly(cb.brm, "y ~ x", table(), iter=100, warmup=30, seed=1)
    assert quietly(fit.update, chains=2).settings == Settings(chains=2, iter=100, warmup=30, seed=1)
    assert quietly(fit.update, warmup=None).settings == Settings(iter=100, seed=1)


@pytest.mark.parametrize("name", ["posterior_epred", "average_prediction", "bayes_r2", "pp_check", "pairs"])
def test_a_misspelt_argument_gets_a_suggestion(name):
    with pytest.raises(cb.ArgumentError, match=rf"{name}\(\) has no argument 'ndraw'.*'ndraws'"):
        getattr(fitted("gaussian"), name)(ndraw=5)


def test_fitting_and_predicting_load_no_plotting_code():
    code = """
import sys, credibly as cb
fit = cb.brm("sales ~ customer_rate", cb.datasets.salespeople().dropna())
repr(fit), fit.predict(), fit.average_slope("customer_rate"), fit.update(iter=500)
print([name for name in ("credibly.plots", "credibly.report", "plotnine", "matplotlib") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
