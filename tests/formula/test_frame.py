"""Missing values, values that can't be used, and new data."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from formula.formula_support import build

from credibly.errors import DataError, DataWarning, FormulaError
from credibly.formula import Name, parse

DATA = {
    "y": [1.0, 2, 3, 4, 5, 6],
    "x": [3.0, 1, 0, -1, 7, 2],
    "f": list("abcabc"),
    "k": [1, 1, 2, 2, 5, 5],
    "l": [True, False] * 3,
}


def test_one_mask_covers_every_expression_and_warns_once():
    data = DATA | {"y": [None, 2, 3, 4, 5, 6], "x": [3, 1, None, 1, 7, None], "unused": [None] * 6}
    with pytest.warns(DataWarning, match="Dropped 3 of 6 rows.*1 in 'y', 2 in 'x'") as caught:
        model = build("y ~ log(x) + f", data)
    assert len(caught) == 1
    assert (model.frame.dropped.tolist(), model.frame.table.rows.tolist()) == ([0, 2, 5], [1, 3, 4])
    assert model.frame.numbers(Name("y")).tolist() == [2, 4, 5]
    assert model.names == ("Intercept", "logx", "fb")
    with pytest.raises(DataError, match="'c' in row 1, a level"):
        model.on({"x": [1], "f": ["c"]})


def test_a_summary_skips_missing_values_unless_told_not_to():
    data = {"y": [1, 2, 3], "x": [1, None, 5]}
    with pytest.warns(DataWarning):
        assert build("y ~ I(x - mean(x))", data).matrix[:, 1].tolist() == [-2, 2]
    with pytest.raises(DataError, match=r"na\.rm = FALSE"):
        build("y ~ I(x - mean(x, na.rm = FALSE))", data)


def test_an_expression_may_fill_or_make_missing_values():
    model = build(
        "y ~ 0 + ifelse(is.na(x), mean(x), x) + pmax(x, 2, na.rm = TRUE)", {"y": [1, 2, 3], "x": [1, None, 5]}
    )
    assert model.matrix.tolist() == [[1, 2], [3, 2], [5, 5]]
    assert model.on({"x": [None]}).tolist() == [[3, 2]]
    with pytest.warns(DataWarning, match="1 in 'ifelse"):
        assert build("y ~ ifelse(x < 0, NA, x)", DATA).frame.dropped.tolist() == [3]


def test_a_bad_value_in_a_dropped_row_does_no_harm():
    with pytest.warns(DataWarning):
        assert build("y ~ log(x)", {"y": [None, 1, 2], "x": [0, 1, 1]}).matrix[:, 1].tolist() == [0, 0]


def test_constants_and_truth_values_are_numbers():
    frame = build("l | trials(1) + trunc(ub = Inf) ~ 1", DATA).frame
    assert frame.numbers(parse("1")).tolist() == [1] * 6
    assert frame.numbers(parse("Inf")).tolist() == [np.inf] * 6
    assert frame.column(Name("l")).tolist() == [1, 0] * 3
    assert frame.factor(Name("l")).levels == (False, True)


@pytest.mark.parametrize(
    ("term", "column", "message"),
    [
        ("log(v)", [1, 2, 0, 4], r"'log\(v\)' is infinite in row 3, where 'v' is 0"),
        ("scale(log(v))", [1, 2, 0, 4], r"'log\(v\)' is infinite in row 3"),
        ("I(v - mean(sqrt(v)))", [1, -2, 3, 4], r"'sqrt\(v\)' is undefined in row 2, where 'v' is -2"),
        ("I(sqrt(v) > 1)", [1, -2, 3, 4], "undefined in row 2"),
        ("cut(v, c(1, 2, 9))", [2, 1, 3, 4], "no level in row 2.*include.lowest"),
        ("factor(v, levels = c('a', 'b'))", list("abBa"), "no level in row 3, where 'v' is 'B'"),
        ("v", [1, 2, "n/a", 4], r"'v' has 'n/a' in row 3.*factor\(\)"),
        ("v", ["1", "12,5", "3", "4"], "'v' has '12,5' in row 2"),
        ("v", ["1,5", "12,5", "3,1", "4,0"], "'1,5' in row 1"),
        ("v", ["1", "2", "3", "4"], "numbers stored as text"),
        ("log(v)", ["1", "2", "?", "4"], "'v' has '\\?' in row 3"),
        ("v", [dt.date(2020, 1, day) for day in (1, 2, 3, 4)], "dates or times, such as 2020-01-01 in row 1"),
        ("v", [f"2020-01-0{day}" for day in (1, 2, 3, 4)], "dates or times"),
        ("scale(v)", np.arange(4).astype("datetime64[D]"), "dates or times"),
        ("I(v + 1)", pd.Categorical([1, 2, 1, 2]), "holds categories"),
        ("I(v == 'A')", list("abab"), "no level 'A'. Did you mean 'a'"),
        ("I(v == 'yes')", [0, 1, 0, 1], "can't be compared"),
        ("relevel(v, 'z')", list("abab"), "no level 'z'"),
        ("v", list("aaaa"), "'v' has only one level"),
        ("I(v > 0)", [1, 2, 3, 4], "only one level"),
        ("scale(v)", [2, 2, 2, 2], "same value in every row"),
        ("poly(v, 2)", [1, 2, 1, 2], "3 distinct values"),
        ("v:I(v + 1)", [1e200, 1, 2, 3], "too large"),
        ("v", [None] * 4, "No row is complete"),
    ],
)
def test_unusable_values_are_named(term, column, message):
    with pytest.raises(DataError, match=message):
        build(f"y ~ {term}", {"y": [1, 2, 3, 4], "v": column})


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("I(f == c('a', 'b'))", "%in%"),
        ("I(x * c(1, 2))", "is a list"),
        ("log('x')", "no quotes"),
        ("log(poly(x, 2))", "one column"),
        ("I(x:k)", "interaction"),
        ("poly(x, k)", "fixed value"),
        ("relevel(factor(k + 1), 2)", "in quotes"),
        ("I(2)", "one number"),
        ("max(x, 0)", "pmax"),
        ("I(x %in% 1:1e9)", "too many numbers"),
    ],
)
def test_misused_functions_are_explained(term, message):
    with pytest.raises(FormulaError, match=message):
        build(f"y ~ {term}", DATA)


def test_text_may_be_declared_as_categories_or_numbers_and_may_always_group():
    data = {"y": [1, 2, 3], "v": ["1", "20", "3"], "g": ["1", "n/a", "3"]}
    model = build("y ~ factor(g) + as.numeric(v) + (1 | g)", data)
    assert model.matrix[:, -1].tolist() == [1, 20, 3]
    assert model.frame.factor(Name("g")).levels == ("1", "3", "n/a")


@pytest.mark.parametrize("k", [[5, 2], [5.0, 2.0], ["5", "2"], pd.Categorical([5, 2], [9, 5, 2])])
@pytest.mark.parametrize("trained", [DATA["k"], pd.Categorical(DATA["k"]), pd.Categorical(map(str, DATA["k"]))])
def test_the_type_of_a_level_changes_nothing(trained, k):
    model = build("y ~ factor(k) + as.numeric(factor(k))", DATA | {"k": trained})
    assert model.on({"k": k}).tolist() == [[1, 0, 1, 3], [1, 1, 0, 2]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"f": ["a", "B"]}, "'f' has 'B' in row 2, a level.*Did you mean 'b'"),
        ({"k": [1, 3]}, "'k' has 3 in row 2, a level"),
        ({"x": [1, None]}, "'x' is missing in row 2"),
        ({"x": [1, "high"]}, "'x' has 'high' in row 2"),
        ({"y": [1, 0]}, "infinite in row 2"),
        ({"l": [0, 2]}, "'l' has 2 in row 2"),
    ],
)
def test_bad_new_data_is_named(change, message):
    model = build("~ x + f + factor(k) + l + offset(log(y))", DATA)
    with pytest.raises(DataError, match=message):
        model.on({name: values[:2] for name, values in DATA.items()} | change)


def test_new_data_needs_only_what_is_asked_for():
    assert build("y ~ 1", DATA).on(pd.DataFrame(index=range(3))).tolist() == [[1]] * 3
    with pytest.raises(DataError, match="no column 'k'"):
        build("y ~ x + offset(k)", DATA).on({"x": [1]})
    assert build("y ~ 0 + I(pi * x)", DATA).on({"x": [1], "pi": [3]}).tolist() == [[np.pi]]
    with pytest.raises(DataError, match="no column 'pi'"):
        build("y ~ pi", DATA | {"pi": DATA["x"]}).on({"x": [1]})


def test_groups_hold_their_own_levels_and_parts_keep_those_of_the_whole():
    frame = build("y ~ (1 | k)", DATA).frame
    assert frame.on({"k": ["new", 2]}, [Name("k")]).factor(Name("k")).levels == (2, "new")
    part = frame.take(slice(2, 6)).take([3, 0]).factor(Name("k"))
    assert (part.levels, part.codes.tolist()) == ((1, 2, 5), [2, 1])
