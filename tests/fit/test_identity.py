"""Results stay with the rows and the names that the user means."""

import numpy as np
import pandas as pd
import pytest
from fit.catalogue import fitted, quietly

import credibly as cb

INDEXES = {
    "range": pd.RangeIndex(10),
    "shuffled": pd.Index([7, 3, 9, 1, 0, 12, 5, 4, 2, 8], name="id"),
    "text": pd.Index(list("jihgfedcba")),
    "dates": pd.date_range("2024-03-28", periods=10, tz="Europe/Warsaw"),
    "periods": pd.period_range("2024-01", periods=10, freq="M"),
    "levels": pd.MultiIndex.from_product([["a", "b"], range(5)], names=["site", "visit"]),
}


@pytest.mark.parametrize("kind", INDEXES)
def test_results_by_row_join_to_the_input_before_and_after_saving(kind, tmp_path):
    x = np.arange(10.0)
    data = pd.DataFrame({"x": x, "y": np.where(x == 1, np.nan, 2 * x + 0.01 * np.sin(x))}, INDEXES[kind])
    with pytest.warns(cb.DataWarning):
        fit = cb.brm("y ~ x", data, seed=1)
    fit.save(tmp_path / "fit")
    for each in (fit, cb.load(tmp_path / "fit"), quietly(fit.update, ". ~ . + I(x^2)")):
        for result in (each.fitted(), each.predict(), each.fitted(data)):
            joined = data.join(result).dropna()
            assert len(joined) == 9
            np.testing.assert_allclose(joined["Estimate"], joined.y, atol=0.1)
        assert each.residuals().index.equals(data.dropna().index) and each.data.index.equals(data.dropna().index)


@pytest.fixture(scope="module")
def sales():
    return cb.brm("sales ~ customer_rate", cb.datasets.salespeople().dropna(), seed=1)


def test_the_intercept_is_the_summarys(sales):
    chance = sales.prob("b_Intercept > 270")
    assert 0.2 < chance < 0.9
    assert sales.prob("Intercept > 270") == cb.chance(sales, "Intercept > 270") == chance
    assert sales.hypothesis("Intercept > 270", None)["Post.Prob"].item() == chance
    assert list(sales.powerscale_sensitivity("Intercept")["variable"]) == ["b_Intercept"]
    assert sales.prob("Intercept > b_Intercept") == 1
    with pytest.raises(cb.ArgumentError, match="two meanings"):
        sales.spread_draws("Intercept")
    assert sales.gather_draws("Intercept", "b_Intercept")[".variable"].nunique() == 2


def test_thresholds_are_the_summarys():
    fit = fitted("ordinal")
    middle = np.median(fit.draws["b_Intercept[1]"])
    assert fit.prob(f"Intercept[1] > {middle}") == fit.prob(f"b_Intercept[1] > {middle}")


def test_a_column_named_like_a_parameter_is_pointed_out():
    rng = np.random.default_rng(0)
    fit = cb.brm("y ~ shape", {"y": rng.gamma(5, size=50), "shape": rng.normal(size=50)}, "gamma", seed=1)
    with pytest.warns(cb.DataWarning, match="b_shape"):
        assert fit.prob("shape > 1") == 1
