"""Columns that mix numbers and words, and columns that carry their own row labels."""

import numpy as np
import pandas as pd
import pytest

import credibly as cb
from credibly.errors import DataError
from credibly.formula import Frame, parse, read_table
from credibly.formula.index import index_of

X = parse("x")


def frame(cells):
    return Frame.learn(read_table({"x": cells}, ["x"]), [X])


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "1", "2", "3+"] * 5,
        [0, 1, 2, "more"] * 5,
        ["1", "2", "3"] * 40 + ["4 or more"],
        ["<1", "1", "2", "3", "4", "5-9"] * 3,
    ],
)
def test_a_few_repeated_labels_are_categories_in_new_data_and_after_saving(cells):
    learned = Frame.from_state(frame(cells).state())
    levels = learned.predictor(X).levels
    assert set(map(str, levels)) == set(map(str, cells))
    new = learned.on({"x": [2]}, [X]).predictor(X)
    assert (new.levels, str(levels[new.codes[0]])) == (levels, "2")


@pytest.mark.parametrize(
    ("cells", "cell"),
    [
        (["1", "2", "3"] * 20 + ["three"], "'three' in row 61"),
        (["1", "2", "3", "n/a"] * 20, "'n/a' in row 4"),
        (["1", "2", "3", "Refused"] * 20, "'Refused' in row 4"),
        (["1.5", "2.5", "3", "high"] * 20, "'high' in row 4"),
        ([*map(str, range(30)), "30+"] * 5, "'30\\+' in row 31"),
    ],
)
def test_a_stray_word_among_numbers_is_refused(cells, cell):
    with pytest.raises(DataError, match=f"'x' has {cell}"):
        frame(cells).predictor(X)


def test_such_labels_name_coefficients():
    data = {"y": np.arange(40) % 7, "children": ["0", "1", "2", "3+"] * 10}
    assert set(cb.default_prior("y ~ children", data)["coef"]) == {"", "children1", "children2", "children3P"}


def test_series_are_paired_by_label():
    x = pd.Series([1.0, 2, 3], ["a", "b", "c"])
    data = {"x": x, "y": (10 * x)[::-1]}
    assert read_table(data, ["y"])["y"].tolist() == [10, 20, 30]
    assert index_of(data, 3).tolist() == ["a", "b", "c"]
    assert read_table({"x": x, "y": pd.Series([7.0, 8, 9])}, ["x", "y"])["y"].tolist() == [7, 8, 9]


@pytest.mark.parametrize(("first", "second"), [([0, 1, 2], [2, 1, 0]), ([1, 2, 3], [2, 3, 4]), ([1, 1, 2], [2, 1, 1])])
def test_series_whose_pairing_is_unclear_are_refused(first, second):
    with pytest.raises(DataError, match="'x' and 'y' have different indexes"):
        read_table({"x": pd.Series(1.0, first), "y": pd.Series(1.0, second)}, ["x", "y"])
