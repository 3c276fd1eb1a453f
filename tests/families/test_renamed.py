"""A family's name is only a label: a renamed copy behaves as the original, and a namesake gets none of its traits."""

import warnings
from dataclasses import replace
from inspect import Parameter, Signature

import numpy as np
import pandas as pd
import pytest

import credibly as cb
from credibly.checks import rows
from credibly.checks.examination import Examination
from credibly.families.catalogue import FAMILIES
from credibly.families.family import Family
from credibly.families.mixture import mixture
from credibly.families.traits import DparMeaning
from credibly.math import log, minimum
from credibly.regression import identity
from credibly.report import evidence, priors
from credibly.report.blocks import Text
from credibly.report.contents import document

ROWS, DRAWS = 40, 250  # the fewest draws that the predictive checks accept
NEW_NAME = "renamed"
ADDITIONS = [
    "se(z, sigma = TRUE)",
    "cens(censored)",
    "trunc(ub = 900)",
    "rate(z)",
    "mi()",
    "weights(z)",
    "bhaz(df = 5)",
]


@pytest.fixture(autouse=True)
def quick_and_repeatable(monkeypatch):
    """Hold the draws equal, though a model's text would seed them. For speed, nothing is refitted or rendered."""
    monkeypatch.setattr(identity, "stream_key", lambda *_: 0)
    monkeypatch.setattr(rows, "_MOST_REFIT_WORK", 0)
    for module in (evidence, priors):
        monkeypatch.setattr(module, "gallery", lambda requests, **_: [Text(title) for title, _ in requests])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cb.CrediblyWarning)
        yield


def data_for(family):
    rng, support = np.random.default_rng(1), family.support
    data = pd.DataFrame(
        {"x": rng.normal(size=ROWS), "z": rng.uniform(1, 2, ROWS), "n": 8, "censored": np.arange(ROWS) % 9 == 1}
    )
    latent = 0.5 * data.x + 0.3 * rng.standard_t(3, ROWS)
    if family.outcome == "columns":
        shares = rng.dirichlet([3, 4, 5], ROWS)
        data[["a", "b", "c"]] = rng.multinomial(8, shares) if support.whole else shares
    elif family.outcome != "number":
        data["y"] = pd.qcut(latent, 3, ["low", "mid", "high"])
    elif support.whole:
        data["y"] = rng.binomial(1 if support.upper == 1 else 8, 1 / (1 + np.exp(-3 * latent)))
    else:
        data["y"] = np.tanh(latent) if support.lower < 0 else 1 / (1 + np.exp(-latent))
    if family.parameter_for(DparMeaning.EXTRA_ZEROS) or family.parameter_for(DparMeaning.HURDLE):
        data.loc[::3, "y"] = 0
    return data


def left_side(family, *additions):
    response = "cbind(a, b, c)" if family.outcome == "columns" else "y"
    additions = [*(["trials(n)"] if family.data else []), *additions]
    return f"{response} | {' + '.join(additions)}" if additions else response


def answer(ask):
    """The result as text, or else the refusal."""
    try:
        result = ask()
    except cb.CrediblyError as error:
        return repr(error)
    return pd.DataFrame(result.reshape(len(result), -1)[:5] if isinstance(result, np.ndarray) else result).to_csv()


def accepted(family, data):
    """The default priors of each model that the family might be used in."""
    formulas = [f"{left_side(family)} ~ x + {term}" for term in ("(1 | censored)", "ar()", "cs(z)")]
    formulas += [f"{left_side(family, addition)} ~ x" for addition in ADDITIONS]
    found = {text: answer(lambda text=text: cb.default_prior(text, data, family)) for text in formulas}
    both = cb.mvbf(f"{left_side(family)} ~ 1", "z ~ 1", rescor=True)
    return found | {"rescor": answer(lambda: cb.default_prior(both, data, family))}


def behaviour(family, data):
    """All that a fit says, at draws from its priors, which miss the data in enough ways to call for advice."""
    further = [dpar.name for dpar in family.parameters if not (dpar.main or dpar.on_request or family.is_mixture)]
    formula = cb.bf(f"{left_side(family)} ~ x", *(f"{name} ~ z" for name in further[-1:]), family=family)
    stated = [
        replace(each, text="normal(0, 0.2)") if each.class_ == "b" else each for each in cb.weak_priors(formula, data)
    ]
    fit = cb.brm(formula, data, prior=stated, sample_prior="only", chains=1, iter=2 * DRAWS, seed=1, refresh=0)
    fit = replace(fit, settings=replace(fit.settings, sample_prior="no"))
    report = document(fit, Examination(fit), {}, None, None)
    assert "unexpected" not in repr(report)
    return {
        "log_lik": answer(fit.log_lik),
        "epred": answer(fit.posterior_epred),
        "predict": answer(lambda: fit.posterior_predict(seed=1)),
        "check": answer(fit.check().to_frame),
        "pp_check": answer(lambda: fit.pp_check(ndraws=2, seed=1).data),
        "effects": answer(lambda: fit.conditional_effects("x", resolution=3).data),
        **{section.title: repr(section.blocks) for section in report.sections},
    }


def assert_alike(family, copy, name):
    data = data_for(family)
    expected, found = (accepted(each, data) | behaviour(each, data) for each in (family, copy))
    for key, text in found.items():
        assert text.replace(copy.notation, family.notation).replace(NEW_NAME, name) == expected[key], key


@pytest.mark.parametrize("name", FAMILIES)
def test_a_renamed_copy_behaves_as_its_original(name):
    family = FAMILIES[name]
    if family.link.name == "1/mu^2":  # which has no mean where the priors make the predictor negative
        family = family.with_link("mu", "log")
    assert_alike(family, replace(family, name=NEW_NAME), name)


@pytest.mark.parametrize("name", ["gaussian", "poisson"])
def test_so_does_a_mixture_of_copies(name):
    family, copy = FAMILIES[name], replace(FAMILIES[name], name=NEW_NAME)
    assert_alike(mixture([family, family], None), mixture([family, copy], None), name)


def test_a_family_that_declares_no_traits_is_described_by_its_predictions():
    poisson = FAMILIES["poisson"]
    bare = Family(poisson.name, poisson.distribution, poisson.support, poisson.parameters)
    declared, undeclared = (behaviour(each, data_for(poisson))["The answer"] for each in (poisson, bare))
    assert "rate ratio" in declared
    assert "ratio" not in undeclared and "average y is" in undeclared


def laplace(name="laplace", scale="width"):
    """A custom family with this name, whose second parameter is called `scale`."""

    def density(y, mu, width):
        return -abs(y - mu) / width - log(2 * width)

    def quantile(p, mu, width):
        return mu + width * (log(2 * minimum(p, 0.5)) - log(2 * minimum(1 - p, 0.5)))

    density.__signature__ = Signature([Parameter(each, Parameter.POSITIONAL_ONLY) for each in ("y", "mu", scale)])
    return cb.custom_family(density, {scale: "log"}, name=name, mean=lambda mu, width: mu, quantile=quantile)


@pytest.mark.parametrize("name", ["gaussian", "cox", "von_mises", "asym_laplace", "cumulative", "lognormal"])
def test_a_custom_family_gains_nothing_from_a_built_in_ones_name(name):
    assert_alike(laplace(name), laplace(NEW_NAME), name)


@pytest.mark.parametrize("name", ["sigma", "zi", "nu", "mu2"])
def test_nor_from_what_its_parameters_are_called(name):
    data = data_for(laplace())
    expected, found = (
        accepted(each, data) | behaviour(each, data) for each in (laplace(scale=name), laplace(scale=NEW_NAME))
    )
    del found["The model"]  # which writes the name of a Greek letter as that letter
    for key, text in found.items():
        assert text.replace(NEW_NAME, name) == expected[key], key
