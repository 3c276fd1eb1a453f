"""Long tables and comparisons put each draw beside the right labels."""

import operator

import numpy as np
import pandas as pd
import pytest

from credibly.draws import Draws, Indexed, compare_levels, gather_draws, mean_qi, spread_draws
from credibly.errors import ArgumentError, DataWarning

pytestmark = pytest.mark.filterwarnings("error")
IDS = [".chain", ".iteration", ".draw"]


def test_specs_are_joined_on_draws_and_shared_indices(draws):
    table = spread_draws(draws, "b_I(x[1]^2)", "r_Subject[Subject, term]", "r_site[site,]")
    assert list(table) == ["Subject", "term", "site", "b_I(x[1]^2)", "r_Subject", "r_site", *IDS]
    assert (len(table), table.Subject.dtype, list(table.site.cat.categories)) == (2400, np.int64, ["z,1", "a]"])
    for (subject, term, site), rows in table.groupby(["Subject", "term", "site"], observed=True):
        np.testing.assert_array_equal(rows.r_Subject, draws[f"r_Subject[{subject},{term}]"])
        np.testing.assert_array_equal(rows.r_site, draws[f"r_site[{site},Intercept]"])
        np.testing.assert_array_equal(rows[["b_I(x[1]^2)", *IDS]], draws.to_frame()[["b_I(x[1]^2)", *IDS]])
    with pytest.warns(DataWarning, match="different labels"):
        assert set(spread_draws(draws, "r_Subject[s,term]", "r_site[site,term]").term) == {"Intercept"}


def test_exact_names_patterns_and_wide_indices(draws):
    assert list(spread_draws(draws, "theta[2]")) == ["theta[2]", *IDS]
    assert list(spread_draws(draws, "b_.*", "b_Int.*", regex=True)) == ["b_Intercept", "b_I(x[1]^2)", *IDS]
    assert list(spread_draws(draws, "th.*[i]", "s[a-z]+", regex=True)) == ["i", "theta", "sigma", *IDS]
    wide = spread_draws(draws, "r_Subject[Subject,term] | term")
    np.testing.assert_array_equal(wide[wide.Subject == 308].Days, draws["r_Subject[308,Days]"])
    wide.loc[0, "Days"] = -99
    assert draws.values.min() > -99


def test_gather(draws):
    table = gather_draws(draws, "sigma", "theta[i]", "b_.*", "sigma", regex=True)
    assert list(table) == ["i", ".variable", ".value", *IDS]
    assert table.i.dtype == "Int64"
    np.testing.assert_array_equal(table[".value"], draws.values[[2, 11, 12, 13, 0, 1]].ravel())


def test_original_ids_and_date_labels_survive():
    days = tuple(pd.date_range("2020-01-01", periods=2))
    ids = {".chain": [2, 4], ".iteration": [5, 1], ".draw": [15, 31]}
    table = spread_draws(Draws(np.eye(2), "ab", 1, {"r": Indexed(np.arange(2), (days,))}, ids), "r[day]")
    assert (table[".draw"].tolist(), table.day.dt.day.tolist()) == ([15, 31, 15, 31], [1, 1, 2, 2])


@pytest.mark.parametrize(
    ("specs", "message"),
    [
        (["sigm"], "Did you mean 'sigma'"),
        (["r_subject[a,b]"], "Did you mean 'r_Subject'"),
        (["b_.*"], "regex=True"),
        (["theta"], r"theta\[i\]"),
        (["theta[7]"], "looks like a label"),
        (["r_Subject[Subject,Days]"], "looks like a label"),
        (["r_Subject[Subject,]"], "would mix"),
        (["r_Subject[Subject]"], "number of indices"),
        (["r_Subject[i,i]"], "twice"),
        (["sigma[i]"], "no indices"),
        (["theta[sigma]", "sigma"], "Two columns"),
        (["theta[i]", "r_site[i,]"], "different labels"),
        ([], "Name the variables"),
    ],
)
def test_bad_specs(draws, specs, message):
    with pytest.raises(ArgumentError, match=message):
        spread_draws(draws, *specs)


@pytest.mark.parametrize(
    ("comparison", "pairs"),
    [
        (None, [(309, 308), (310, 308), (310, 309)]),
        ("control", [(309, 308), (310, 308)]),
        ("ordered", [(309, 308), (310, 309)]),
        ([(308, 310)], [(308, 310)]),
    ],
)
def test_levels_are_compared_within_draw_and_term(draws, comparison, pairs):
    table = spread_draws(draws, "r_Subject[Subject,term]", "sigma").sample(frac=1, random_state=0)
    result = compare_levels(table, "r_Subject", "Subject", comparison)
    assert list(result) == ["Subject", "term", "r_Subject", *IDS]
    assert list(result.Subject.unique()) == [f"{a} - {b}" for a, b in pairs]
    assert len(mean_qi(result)) == 2 * len(pairs)
    for a, b in pairs:
        rows = result[(result.Subject == f"{a} - {b}") & (result.term == "Days")].sort_values(".draw")
        np.testing.assert_array_equal(rows.r_Subject, draws[f"r_Subject[{a},Days]"] - draws[f"r_Subject[{b},Days]"])


def test_predictions_are_matched_on_the_other_predictors():
    rows = pd.DataFrame({"id": list("pqrs"), "g": list("aabb"), "x": [1.0, 2, 2, 1], ".row": [1, 2, 3, 4]})
    table = rows.merge(pd.DataFrame({".draw": range(1, 10)}), how="cross")
    table[".epred"] = table[".draw"] * np.where(table.g == "b", 3 * table.x, 1)
    result = mean_qi(compare_levels(table, ".epred", "g", fun=operator.truediv))
    assert result[["g", "x", ".epred"]].to_numpy().tolist() == [["b / a", 2, 6], ["b / a", 1, 3]]
    with pytest.warns(DataWarning, match="no partner"):
        assert len(compare_levels(table[1:], ".epred", "g")) == 17
    with pytest.raises(ArgumentError, match="nothing to compare"):
        compare_levels(table.assign(x=table[".row"]), ".epred", "g")
    with pytest.raises(ArgumentError, match="no level 'c'"):
        compare_levels(table, ".epred", "g", [("c", "a")])
