"""The numbers behind the plots of effects, which need no plotting library."""

import subprocess
import sys

import numpy as np
import pytest

import credibly as cb
from credibly.effects.conditional import conditional_effects
from credibly.effects.group_effects import ranked_group_effects


@pytest.fixture(scope="module")
def curved(brm, table):
    formula = cb.bf("y ~ a + k * x", "a ~ 1 + (1 | trials)", "k ~ 1", nl=True)
    return brm(formula, table, prior=[cb.prior("normal(0, 5)", nlpar=name) for name in "ak"])


def test_they_load_no_plotting_library():
    modules = "credibly.effects.conditional, credibly.effects.group_effects, credibly.checks.statistics"
    code = f"import sys, {modules}; sys.exit(bool({{'plotnine', 'matplotlib'}} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_conditional_effects_summarise_the_predictions(fit):
    result = conditional_effects(fit, "x", prob=0.8, resolution=4)
    table = result.estimates[0].table
    expected = np.quantile(fit.posterior_epred(table), [0.1, 0.5, 0.9], axis=0).T
    np.testing.assert_allclose(table[["lower__", "estimate__", "upper__"]], expected)
    assert result.held == {"g": "a"}


def test_groups_are_found_in_any_parameters_formula(curved, caption):
    assert "Group effects are left out" in caption(curved.conditional_effects("x"))
    (table,) = ranked_group_effects(curved, "trials", 0.95)
    medians = [np.median(curved.draws[f"r_trials__a[{level},Intercept]"]) for level in table["level"]]
    np.testing.assert_allclose(table["estimate"], medians)
    assert table["estimate"].is_monotonic_increasing
