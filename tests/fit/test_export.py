"""What ArviZ makes of counts, missing outcomes and several responses."""

import numpy as np
import pandas as pd
import pytest

import credibly as cb

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.normal(size=(50, 3)), [f"p{at}" for at in range(50)], list("abx"))
DATA = DATA.assign(n=RNG.poisson(3, 50), gappy=DATA["x"][4:], w=np.arange(50) % 3)


@pytest.mark.parametrize(
    ("formula", "family", "kinds"),
    [
        ("n ~ x", "poisson", "i"),
        ("n ~ x", "gaussian", "f"),
        ("I(n > 2) ~ x", "bernoulli", "i"),
        (cb.mvbf("a ~ x", cb.bf("n ~ x", family="poisson")), "gaussian", "fi"),
    ],
)
def test_counts_are_integers(formula, family, kinds):
    exported = cb.brm(formula, DATA, family, seed=1).to_arviz(posterior_predictive=True)
    for group in (exported.observed_data, exported.posterior_predictive):
        assert "".join(each.dtype.kind for each in group.data_vars.values()) == kinds


def test_rows_keep_their_labels():
    exported = cb.brm("gappy | mi() ~ a", DATA, seed=1).to_arviz()
    assert exported.observed_data["gappy"].to_series().to_dict() == DATA["gappy"][4:].to_dict()


@pytest.mark.parametrize(
    "formula",
    [
        "gappy | mi() ~ a",
        "a | weights(w) ~ x",
        "mvbind(a, b) ~ x",
        "mvbind(a, gappy) | mi() ~ b",
        cb.mvbf("a ~ mi(gappy)", "gappy | mi() ~ b", rescor=False),
    ],
)
def test_arviz_agrees_on_loo_and_its_pit(formula):
    az = pytest.importorskip("arviz")
    fit = cb.brm(formula, DATA, seed=1)
    exported, recent = fit.to_arviz(posterior_predictive=True, seed=1), az.__version__ >= "1"
    for resp in (None, *fit.responses):
        theirs, ours = az.loo(exported, var_name=resp), fit.loo(resp=resp)
        error = np.linalg.norm(ours.pointwise["mcse_elpd_loo"])
        assert (theirs.elpd if recent else theirs.elpd_loo) == pytest.approx(ours.elpd, abs=error)
    if recent:
        for resp, theirs in az.loo_pit(exported).items():
            ours = pd.Series(fit.loo_pit(resp=resp, seed=2), DATA.index)[theirs.to_series().index]
            # Each is a share of its own simulated outcomes.
            np.testing.assert_allclose(theirs, ours, atol=5 * (2 * 0.25 / (fit.ndraws / 2)) ** 0.5)
