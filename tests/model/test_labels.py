"""In a Model, labelled values meet by label, and what can't be matched is refused."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from model.values import value_of

import credibly as cb
from credibly.kernel.stored_graphs import graph_state
from credibly.model.steps import ModelSteps, ParamStep

CHANNELS, B = ["tv", "search", "radio"], np.array([1.0, 2, 3])
COST = pd.Series({"radio": 300.0, "tv": 100, "search": 200})  # 100 * B, in another order
SPEND = pd.DataFrame({"search": [1.0, 0, 0, 1], "radio": [0, 1.0, 0, 1], "tv": [0, 0, 1.0, 1]})


def declared(levels=CHANNELS):
    model = cb.Model()
    return model, model.param("b", "normal(0, 1)", levels=levels)


def means(model):
    """Under the prior, to the nearest whole number."""
    fit = pickle.loads(pickle.dumps(model.sample(seed=1, sample_prior="only")))
    return fit.update(seed=2).as_draws_df().filter(like="[").mean().round().to_dict()


@pytest.mark.parametrize(
    ("levels", "order"),
    [
        *(
            (kind(CHANNELS), CHANNELS)
            for kind in (list, tuple, np.array, pd.Index, pd.Series, pl.Series, dict.fromkeys)
        ),
        (pd.Categorical(CHANNELS), CHANNELS),
        (pd.Categorical(["c", "a"], ["a", "b", "c"]), "cab"),
        (dict.fromkeys(CHANNELS).keys(), CHANNELS),
        ([30, 10, 20], [30, 10, 20]),
        ([*CHANNELS, "tv"], sorted(CHANNELS)),
        (set(CHANNELS), sorted(CHANNELS)),
        (pd.Categorical(list("aabc"), list("cba")), "cba"),
    ],
)
def test_levels_keep_their_order_if_each_is_listed_once(levels, order):
    assert list(means(declared(levels)[0])) == [f"b[{label}]" for label in order]


@pytest.mark.parametrize("given", [COST, COST.to_dict(), 100 * B, pd.Series(100 * B)])
def test_a_priors_arguments_and_bounds(given):
    model = cb.Model()
    model.param("b", "normal(centre, 0.01)", levels=CHANNELS, centre=given)
    model.param("c", "normal(b + 1, 0.01)", levels=sorted(CHANNELS))
    model.param("d", "normal(c - b, 0.01)")
    model.param("low", "uniform(-1000, 1000)", levels=CHANNELS, lb=given, ub=COST[::-1] + 0.1)
    expected = {"b": COST, "c": COST + 1, "d": COST * 0 + 1, "low": COST}
    assert means(model) == {f"{name}[{label}]": each[label] for name, each in expected.items() for label in CHANNELS}


ARITHMETIC = {
    "a Series on the right": (lambda b, c: b * COST, 100 * B**2),
    "on the left": (lambda b, c: COST - b, 99 * B),
    "a dict": (lambda b, c: COST.to_dict() / b, [100] * 3),
    "in a ufunc": (lambda b, c: np.maximum(COST / 150, b) + np.power(b, COST / 100), B + B**B),
    "in where": (lambda b, c: np.where(COST > 250, b, 0) + cb.math.where(COST < 150, b, 0), [1, 0, 3]),
    "first times a number": (lambda b, c: b["search"] * COST + b, 201 * B),
    "another order": (lambda b, c: b + c, 11 * B),
    "after functions": (lambda b, c: (cb.math.log(np.exp(1 + 2 * b)) + c)[["radio", "tv"]], [37, 13]),
    "one label": (lambda b, c: (b - b.mean())["tv"] + np.cumsum(b)["search"], 2),
    "a table": (lambda b, c: SPEND @ b + SPEND.dot(c) + np.dot(SPEND, 2 * b) + b @ SPEND.T, [28, 42, 14, 84]),
    "a polars table": (lambda b, c: pl.from_pandas(SPEND) @ b, [2, 3, 1, 6]),
    "some columns": (lambda b, c: SPEND[["radio", "tv"]] @ b[["tv", "radio"]], [0, 3, 1, 4]),
    "inner products": (lambda b, c: COST @ b + b @ c + np.average(b, weights=COST), 1400 + 140 + 14 / 6),
    "a mask": (lambda b, c: b[COST > 150], [2, 3]),
    "a slice and a Series": (lambda b, c: b[1:] * COST[["radio", "search"]], [400, 900]),
    "slices go by position": (lambda b, c: b[1:] - b[:-1] + (b - b[::-1])[:2], [-1, 1]),
    "so do rows": (lambda b, c: b[CHANNELS] - c[CHANNELS[::-1]], [-29, -18, -7]),
}


@pytest.mark.parametrize("name", ARITHMETIC)
def test_arithmetic(name):
    (model, b), (calculate, expected) = declared(), ARITHMETIC[name]
    c = model.param("c", "normal(0, 1)", levels=["radio", "tv", "search"])
    np.testing.assert_allclose(value_of(calculate(b, c), b=B, c=[30, 10, 20]), expected)


def test_numbers_as_labels_outlast_arithmetic():
    model, z = declared([2, 0, 1])
    effect = model.derived("effect", 5 + model.param("tau", "exponential(1)") * z)
    assert value_of(effect[np.array([0, 0, 2])], b=B, tau=10).tolist() == [25, 25, 15]
    by_group = pd.DataFrame({"id": [0, 1, 2], "x": [20.0, 30, 10]}).groupby("id")["x"].mean()
    for labelled in (by_group, by_group.to_dict()):
        assert value_of(z * labelled, b=B).tolist() == [10, 40, 90]
        assert value_of(z[pd.Series([1, 2, 0])] * labelled, b=B).tolist() == [90, 10, 40]
    assert list(means(model))[3:] == ["effect[2]", "effect[0]", "effect[1]"]
    with pytest.raises(cb.DataError, match="row numbers or the levels"):
        z * pd.Series([20.0, 30, 10])


def test_outcomes_keep_their_order_and_their_index():
    model = cb.Model()
    b = model.param("b", "normal(0, 1000)", levels=CHANNELS)
    model.observe("y", "gaussian", COST, mu=b, sigma={"search": 0.02, "tv": 0.01, "radio": 0.03})
    fit = pickle.loads(pickle.dumps(model.sample(seed=1)))
    np.testing.assert_allclose(fit.as_draws_df()[[f"b[{each}]" for each in CHANNELS]].std(), B / 100, rtol=0.1)
    pd.testing.assert_series_equal(fit.fitted()["Estimate"], COST, check_names=False, atol=0.01)


@pytest.mark.parametrize("ids", [list("dbca"), [40, 20, 30, 10], [4, 2, 3, 1]])
@pytest.mark.parametrize("index", [None, [7, 5, 9, 6], list("wxyz")])
def test_columns_of_a_table_with_a_row_for_each_level(ids, index):
    table = pd.DataFrame({"id": ids, "x": [1.0, 2, 3, 4]}, index)
    _, b = declared(table.id)
    for each in (b, b[table.id]):
        assert value_of(each * table.x, b=table.x).tolist() == [1, 4, 9, 16]
        if index:
            assert value_of(each * table.x[::-1], b=table.x).tolist() == [1, 4, 9, 16]


def test_rows_meet_by_their_index_unless_they_are_different_rows():
    a, x = cb.Model().param("a", "normal(0, 1)"), pd.Series(B, pd.date_range("2020", periods=3))
    assert value_of(a * x + x[::-1], a=1).tolist() == [2, 4, 6]
    assert value_of(a * x[:1] + x[2:], a=1).tolist() == [4]  # with no row in common, only positions can pair them
    assert value_of(a * x[:-1] + x[1:].to_numpy(), a=1).tolist() == [3, 5]
    # A lag can't be told from two columns of which one lacks the first row and the other the last.
    with pytest.raises(cb.DataError, match="as for a lag"):
        a * x[:-1] + x[1:]


def test_a_copy_of_a_model_still_pairs_by_label():
    model = cb.Model()
    model.param("b", "normal(centre, 0.01)", levels=CHANNELS, centre=B)
    model = pickle.loads(pickle.dumps(model))
    model.param("c", "normal(b, 0.01)", levels=sorted(CHANNELS))
    assert means(model)["c[tv]"] == 1


def test_steps_recorded_by_position_keep_their_meaning():
    """As in a fit of format 1, where vectors with different levels met by position."""
    steps = (
        ParamStep("b", graph_state({"centre": B[:2]}), "normal(centre, 0.01)", 2, ("x", "y")),
        ParamStep("c", graph_state({}), "normal(b, 0.01)", 2, ("y", "x")),
        ParamStep("d", graph_state({}), "normal(b, 0.01)", 2, None),
    )
    model = cb.Model()
    model._take_steps(ModelSteps(steps, (), {}))
    assert means(model) == {"b[x]": 1, "b[y]": 2, "c[y]": 1, "c[x]": 2, "d[1]": 1, "d[2]": 2}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m, b: b * COST.rename({"tv": "TV"}), "no value for 'tv', and has 'TV' besides"),
        (lambda m, b: m.param("c", "normal(0, 1)", levels=CHANNELS, lb={"tv": 0}), "'lb'.*'search', 'radio'"),
        (lambda m, b: m.param("c", "normal(b, 1)", levels=list("xyz")), "'b'.*no value for 'x'"),
        (lambda m, b: b + m.param("c", "normal(0, 1)", levels=list("xyz")), "Index both"),
        (lambda m, b: SPEND.assign(sales=1.0) @ b, "columns.*'sales' besides"),
        (lambda m, b: m.observe("y", "gaussian", COST[[*CHANNELS, "tv"]], mu=b, sigma=1), r"repeats 'tv'.*b\[ids\]"),
        (lambda m, b: m.observe("y", "gaussian", COST, mu=b, sigma=B), "which order 'sigma' is in"),
        (lambda m, b: m.observe("y", "gaussian", COST, mu=b, sigma=pd.Series(B)), "which order 'sigma' is in"),
        (lambda m, b: m.observe("y", "gaussian", SPEND.tv[::-1], mu=SPEND @ b, sigma=1), "different orders"),
        (lambda m, b: m.param("c", "normal(0, 1)", size=3) * COST.to_dict(), "no labels to match"),
        (lambda m, b: b + b[sorted(CHANNELS)], "picked in the order"),
        (lambda m, b: (2 * b)[[0, 1]], "no level '0'"),
    ],
)
def test_what_cannot_be_matched_is_named(mistake, message):
    with pytest.raises(cb.DataError, match=message):
        mistake(*declared())


@pytest.mark.parametrize("index", [pd.RangeIndex(5), pd.Index(list("vwxyz")), pd.date_range("2020", periods=5)])
@pytest.mark.parametrize(
    "mean",
    [
        lambda b, rows: b["tv"] * rows["tv"],
        lambda b, rows: b[rows["channel"]],
        lambda b, rows: rows[CHANNELS] @ b,
    ],
)
def test_columns_that_lost_different_rows_are_refused(index, mean):
    table = pd.DataFrame({"y": 1.0, "channel": [*CHANNELS, "tv", "tv"], **dict.fromkeys(CHANNELS, 2.0)}, index)
    model, b = declared()
    y, mu = table["y"].drop(index[1]), mean(b, table.drop(index[4]))
    with pytest.raises(cb.DataError, match="differ: in place 2"):
        model.observe("y", "gaussian", y, mu=mu, sigma=1)
    model.observe("y", "gaussian", y.to_numpy(), mu=mu, sigma=1)


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copied_model_keeps_its_labels_and_its_parameters(copied):
    original = cb.Model()
    v = original.param("v", "normal(q, 0.01)", q=pd.Series([10.0, -10], index=["a", "b"]))
    model, v = copied((original, v))
    model.param("u", "normal(v + e, 0.01)", e=pd.Series([100.0, 0], index=["b", "a"]))
    model.derived("twice", 2 * v)
    assert list(means(model).values()) == [10, -10, 10, 90, 20, -20] and len(means(original)) == 2
