"""The store keeps draws, ids and labels unchanged."""

import datetime
import json
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from credibly.draws import Draws, Indexed
from credibly.errors import ArgumentError


def test_lookup(draws):
    assert np.shares_memory(draws["sigma"], draws.values[2])
    assert list(dict(draws)) == list(draws.names)
    assert "sigm" not in draws and draws.get("sigm") is None
    np.testing.assert_array_equal(draws.by_chain(["sigma", "b_Intercept"])[0, 1], draws["sigma"][100:])
    with pytest.raises(ArgumentError, match="Did you mean 'sigma'"):
        draws["sigm"]


def test_a_table_can_change_but_the_store_cannot(draws):
    table = draws.to_frame()
    assert list(table) == [*draws.names, ".chain", ".iteration", ".draw"]
    assert table.iloc[100, -3:].tolist() == [2, 1, 101]
    table.iloc[0, 0] = -99
    assert draws.values[0, 0] != -99
    copy = pickle.loads(pickle.dumps(draws))
    assert copy == draws
    with pytest.raises(ValueError, match="read-only"):
        copy["sigma"][0] = 0


def test_state_keeps_ids_and_the_types_of_labels():
    labels = ("1", 2, 2.5, np.inf, True, datetime.date(2020, 1, 2), datetime.datetime(2020, 1, 2, 3), ("a", 1))
    labels += (pd.Timestamp("2020-01-02", tz="UTC"), pd.Timedelta(days=1), pd.Interval(0, 1), np.int64(7))
    ids = {".chain": [2, 4], ".iteration": [5, 1], ".draw": [15, 31]}
    original = Draws(np.ones((12, 2)), "abcdefghijkl", 1, {"r": Indexed(np.arange(12), (labels,))}, ids)
    restored = Draws.from_state(json.loads(json.dumps(original.state(), default=np.ndarray.tolist, allow_nan=False)))
    assert restored == original
    assert list(map(type, restored.arrays["r"].labels[0])) == [*map(type, labels[:-1]), int]
    assert restored.to_frame()[".draw"].tolist() == [15, 31]


def test_state_keeps_the_labels_that_a_formula_can_have():
    labels = (pd.Period("2020-03"), Decimal("1.50"), datetime.timedelta(days=2), b"x")
    original = Draws(np.ones((4, 2)), "abcd", 1, {"r": Indexed(np.arange(4), (labels,))})
    assert Draws.from_state(json.loads(json.dumps(original.state(), default=np.ndarray.tolist))) == original


def test_labels_saved_as_mappings_are_read():
    saved = [{"Timestamp": "2020-01-02"}, {"Timedelta": "P1DT0H0M0S"}, {"tuple": [2.5, {"interval": [0, 1, "left"]}]}]
    state = Draws(np.ones((3, 2)), "abc", 1).state() | {"arrays": {"r": {"rows": [0, 1, 2], "labels": [saved]}}}
    expected = (pd.Timestamp("2020-01-02"), pd.Timedelta(days=1), (2.5, pd.Interval(0, 1, "left")))
    assert Draws.from_state(state).arrays["r"].labels == (expected,)


@pytest.mark.parametrize(("names", "chains", "problem"), [("a", 1, "one row"), ("aa", 1, "repeat"), ("ab", 2, "equal")])
def test_inconsistent_parts_are_refused(names, chains, problem):
    with pytest.raises(ArgumentError, match=problem):
        Draws(np.ones((2, 3)), names, chains)
