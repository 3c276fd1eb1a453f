"""Naming a family, mixing families, refusing outcomes, and the manual's page."""

import re
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from families.models import assert_sampler_agrees, at, prior_fit
from scipy import special, stats

import credibly as cb
from credibly.families.catalogue import FAMILIES, read_family

PAGE = (Path(__file__).parents[2] / "docs" / "families.md").read_text()
DATA = {"y": np.array([0.5, 1.2, 0, 3.1, 4, 2.2]), "x": np.repeat([-1.0, 1.0], 3)}


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_the_manual_lists_its_parameters_links_and_additions(family):
    (row,) = (line for line in PAGE.splitlines() if f"| `{family.name}` |" in line)
    _, _, _, links, others, additions, _ = (cell.strip() for cell in row.split("|"))
    assert links.split(", ") == list(family.parameters[0].links)
    assert re.findall(r"`(\w+)`", others) == [dpar.name for dpar in family.parameters[1:]]
    assert set(re.findall(r"\w+", additions)) == {*family.data, *family.additions}
    for dpar in family.parameters[1:]:
        prior = dpar.prior.format(scale="s", least="min(y)") or f"fixed at {dpar.fixed}"
        assert f"`{dpar.name}` {prior}" in others


@pytest.mark.parametrize(
    "text", [*FAMILIES, "Gamma(link='inverse', link_shape='softplus')", "mixture(poisson, nmix=3)"]
)
def test_a_family_reads_back_from_its_text(text):
    family = read_family(text)
    assert read_family(repr(family)).parameters == family.parameters


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("poison", "Did you mean 'poisson'"),
        ("poisson(link='logit')", "no link for mu"),
        ("poisson(lnk='log')", "Did you mean 'link'"),
        ("mixture(gaussian)", "2 to 20 components"),
        ("mixture(gaussian, poisson)", "same values"),
        ("mixture(exponential, hurdle_gamma)", "same values"),
        ("mixture(beta, zero_one_inflated_beta)", "same values"),
        ("mixture(cumulative, cumulative)", "can't be part of a mixture"),
        ("mixture(gaussian, gaussian, order='sigma')", "order = 'mu' or 'none'"),
    ],
)
def test_errors(text, advice):
    with pytest.raises(cb.ArgumentError, match=advice):
        read_family(text)


@pytest.mark.parametrize(
    ("family", "advice"),
    [
        ("gamma", "is 0 in row 3.*'hurdle_lognormal'"),
        ("mixture(exponential, gamma)", "is 0 in row 3"),
        ("poisson", "is 0.5 in row 1"),
        ("beta", "is 1.2 in row 2"),
    ],
)
def test_an_outcome_outside_the_support_is_named(family, advice):
    with pytest.raises(cb.DataError, match=advice):
        cb.brm("y ~ 1", DATA, family)


def test_a_mixture_whose_shares_are_predicted():
    model = prior_fit(cb.bf("y ~ 1", "theta2 ~ x"), DATA, "mixture(gaussian, nmix=2)")
    means = {"b_mu1_Intercept": 1, "b_mu2_Intercept": 3, "b_theta2_Intercept": 0.3, "b_theta2_x": 1}
    fit, share = at(model, means | {"sigma1": 0.5, "sigma2": 1}), special.expit(0.3 + DATA["x"])
    density = (1 - share) * stats.norm.pdf(DATA["y"], 1, 0.5) + share * stats.norm.pdf(DATA["y"], 3)
    np.testing.assert_allclose(fit.log_lik()[0], np.log(density))
    np.testing.assert_allclose(fit.posterior_epred()[0], 1 + 2 * share)
    assert_sampler_agrees(model)


def test_the_examples_in_the_manual_run():
    rng = np.random.default_rng(0)
    x, g = rng.uniform(0.1, 3, 120), np.arange(120) % 8
    y = (5 + rng.normal(0, 0.5, 8)[g]) * x / (1 + x) + rng.normal(0, 0.3, 120) * rng.lognormal(0, 0.4, 8)[g]
    names = {"cb": cb, "data": {"x": x, "g": g, "y": y}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            cb,
            "brm",
            lambda *args, **options: cb.fitting.new_regression(
                *args[:2], options.get("family", "gaussian"), options.get("prior")
            ).posterior(),
        )
        for block in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
            exec(block, names)
            assert names.pop("fit").observations


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_its_relatives_exist_and_take_the_same_outcomes(family):
    for name in filter(None, astuple(family.relatives)):
        relative = FAMILIES[name]
        assert (relative.support.whole, relative.support.lower, relative.data) == (
            family.support.whole,
            family.support.lower,
            family.data,
        )
