"""Ordered and unordered categories, against probabilities worked out directly."""

import numpy as np
import pandas as pd
import pytest
from distributions.truth import assert_mean, assert_share
from families.cases import LINKS, ORDERED, UNORDERED
from families.models import assert_sampler_agrees, at, prior_fit
from scipy import special, stats

import credibly as cb
from credibly.families.catalogue import FAMILIES

RATINGS = pd.DataFrame({"y": [1, 2, 3, 4] * 2, "x": np.repeat([-1, 1], 4), "z": [1, 0, 0, -1] * 2, "w": [2, 0.5] * 4})
THRESHOLDS = np.array([-0.9, 0.1, 0.8])
VALUES = {f"b_Intercept[{at}]": value for at, value in enumerate(THRESHOLDS, 1)} | {"b_x": 0.4}
LINKED = [(name, link) for name in ORDERED for link in FAMILIES[name].parameters[0].links]
NDRAWS = 5000


@pytest.mark.parametrize("extended", [False, True], ids=["plain", "cs, disc and weights"])
@pytest.mark.parametrize(("name", "link"), LINKED)
def test_ordered(name, link, extended):
    shifts = np.array([0.1, -0.05, 0.02]) * extended
    formula = cb.bf("y | weights(w) ~ x + cs(z)", "disc ~ 0 + x") if extended else "y ~ x"
    values = (
        VALUES | ({f"bcs_z[{at}]": shift for at, shift in enumerate(shifts, 1)} | {"b_disc_x": 0.2})
        if extended
        else VALUES
    )
    model = prior_fit(formula, RATINGS, f"{name}(link='{link}')")
    expected = np.array(
        [
            ORDERED[name](LINKS[link][1], np.exp(0.2 * row.x * extended) * (THRESHOLDS - 0.4 * row.x - shifts * row.z))
            for row in RATINGS.itertuples()
        ]
    )
    fit = at(model, values, NDRAWS)
    np.testing.assert_allclose(fit.posterior_epred(ndraws=1)[0], expected, rtol=1e-9)
    np.testing.assert_allclose(
        fit.log_lik(ndraws=1)[0], np.log(expected[range(8), RATINGS.y - 1]) * RATINGS.w**extended
    )
    assert_share((fit.posterior_predict(seed=1)[..., None] == [1, 2, 3, 4]).sum(axis=0), NDRAWS, expected)
    assert_sampler_agrees(model)


@pytest.mark.parametrize(("name", "link"), LINKED)
def test_ordered_far_along_the_link(name, link):
    model = prior_fit("y ~ x", RATINGS, f"{name}(link='{link}')")
    assert np.isfinite(at(model, VALUES | {"b_x": 60}).log_lik()).all()
    for slope in (60, 1e4) if link != "cauchit" else (1e12,):
        fit = at(model, VALUES | {"b_x": slope}, 20)
        assert (fit.posterior_predict(seed=1) == np.where(RATINGS.x > 0, 4, 1)).all()
        np.testing.assert_allclose(fit.posterior_epred().sum(axis=-1), 1)


def unordered_rows(name):
    columns = np.array([[1, 2, 4], [0, 7, 0], [3, 1, 3], [2, 2, 3], [5, 0, 2], [1, 1, 5]])
    columns = {"multinomial": columns, "dirichlet": (columns + 1) / 10, "categorical": np.eye(3)[[0, 1, 2] * 2]}[name]
    return pd.DataFrame(columns, columns=list("abc")).assign(y=list("abc") * 2, x=np.repeat([-1, 1], 3), w=[2, 0.5] * 3)


@pytest.mark.parametrize("name", UNORDERED)
def test_unordered(name):
    (left, reference), rows = UNORDERED[name], unordered_rows(name)
    model = prior_fit(f"{left} {'+' if '|' in left else '|'} weights(w) ~ x", rows, name)
    values = {"b_mub_Intercept": 0.3, "b_mub_x": 0.5, "b_muc_Intercept": -0.4, "b_muc_x": -0.2, "phi": 6}
    fit = at(model, values, NDRAWS)
    truths = [reference(special.softmax([0, 0.3 + 0.5 * x, -0.4 - 0.2 * x])) for x in rows.x]
    outcomes = rows[list("abc")].to_numpy()
    expected = [
        (each.logpdf if name == "dirichlet" else each.logpmf)(y) for each, y in zip(truths, outcomes, strict=True)
    ]
    np.testing.assert_allclose(fit.log_lik(ndraws=1)[0], np.array(expected) * rows.w.to_numpy())
    means, variances = np.array([(each.mean(), np.diag(each.cov())) for each in truths]).swapaxes(0, 1)
    np.testing.assert_allclose(fit.posterior_epred(ndraws=1)[0], means)
    draws = fit.posterior_predict(seed=1)
    draws = draws[..., None] == [1, 2, 3] if name == "categorical" else draws
    assert_mean(draws, means, np.sqrt(variances))
    margins = (
        stats.beta(6 * means, 6 * (1 - means)) if name == "dirichlet" else stats.binom(truths[0].n, means / truths[0].n)
    )
    assert_share((draws <= means).sum(axis=0), NDRAWS, margins.cdf(means))
    assert_sampler_agrees(model)
    assert np.isfinite(at(model, values | {"b_mub_x": 300}).log_lik()).all()


@pytest.mark.parametrize("name", [*ORDERED, *UNORDERED])
def test_vague_priors_simulate(name):
    left, rows, mains = (
        ("y", RATINGS, ["mu"]) if name in ORDERED else (UNORDERED[name][0], unordered_rows(name), ["mub", "muc"])
    )
    fit = prior_fit(f"{left} ~ x", rows, name, [cb.prior("normal(0, 300)", "b", dpar=each) for each in mains], 2000)
    total, draws = 7 if name == "multinomial" else 1, fit.posterior_predict(seed=1)
    np.testing.assert_allclose(fit.posterior_epred().sum(axis=-1), total)
    assert np.allclose(draws.sum(axis=-1), total) if draws.ndim == 3 else np.isin(draws, [1, 2, 3, 4]).all()
