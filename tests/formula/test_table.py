"""Reading columns from each kind of table."""

import datetime as dt
import pickle
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from formula.formula_support import through_file

from credibly.errors import DataError
from credibly.formula import Table, as_factor, column_names, match_levels, read_table

COLUMNS = {
    "x": [1.5, None, 3.0],
    "^n.*$": [1, None, 3],
    "text": ["b", "A", None],
    "flag": [True, None, False],
    "money": [Decimal("1.50"), Decimal("2.25"), None],
    "day": [dt.date(2020, 1, 2), None, dt.date(2020, 1, 1)],
    "id": [2**60 + 1, 2**60, None],
}
KINDS = {
    "dict": dict,
    "objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "nullable": lambda columns: pd.DataFrame({name: pd.array(values) for name, values in columns.items()}),
    "arrow-backed": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "arrow": pa.table,
    "dict of series": lambda columns: {name: pl.Series(values) for name, values in columns.items()},
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_reads_alike(kind):
    data = KINDS[kind](COLUMNS)
    assert column_names(data) == tuple(COLUMNS)
    assert len(read_table(data, [])) == 3
    table = read_table(data, COLUMNS)
    np.testing.assert_array_equal(table["x"], [1.5, np.nan, 3])
    np.testing.assert_array_equal(table["^n.*$"], [1, np.nan, 3])
    np.testing.assert_array_equal(table["money"], [1.5, 2.25, np.nan])
    np.testing.assert_array_equal(table["flag"].values, [1, np.nan, 0])
    assert (table["text"].levels, table["text"].codes.tolist()) == (("A", "b"), [1, 0, -1])
    assert table["day"].levels == (dt.date(2020, 1, 1), dt.date(2020, 1, 2))
    assert table["id"].levels == (2**60, 2**60 + 1)
    assert table.to_pandas()["id"].tolist()[:2] == COLUMNS["id"][:2]


@pytest.mark.parametrize(
    ("data", "levels", "ordered"),
    [
        (pd.DataFrame({"f": pd.Categorical(["lo", None, "hi"], ["lo", "mid", "hi"], True)}), ("lo", "mid", "hi"), True),
        (pl.DataFrame({"f": ["lo", None, "hi"]}, {"f": pl.Enum(["lo", "mid", "hi"])}), ("lo", "mid", "hi"), False),
        (pl.DataFrame({"f": ["lo", None, "hi"]}, {"f": pl.Categorical}), ("hi", "lo"), False),
        (pa.table({"f": pa.DictionaryArray.from_arrays([1, None, 0], ["hi", "lo"], ordered=True)}), ("hi", "lo"), True),
    ],
)
def test_declared_categories_keep_their_order(data, levels, ordered):
    factor = read_table(data, ["f"])["f"]
    assert (factor.levels, factor.ordered, factor.declared) == (levels, ordered, True)
    assert factor.codes.tolist() == [levels.index("lo"), -1, levels.index("hi")]


def test_levels_sort_as_in_an_english_locale():
    # In R: icuSetCollate(locale = "en_US"); sort(x)
    expected = (
        "_x",
        "-",
        "(a",
        "<5",
        ">5",
        "1",
        "10",
        "2",
        "a",
        "A",
        "a b",
        "a_b",
        "a-b",
        "ab",
        "Ab",
        "e",
        "é",
        "f",
        "Z",
    )
    assert read_table({"f": sorted(expected)}, ["f"])["f"].levels == expected
    assert repr(as_factor(np.array([10, 2.5, np.nan, 2, 0.1 + 0.2, 0.3])).levels) == "(0.3, 2, 2.5, 10)"


def test_levels_match_across_types_but_texts_stay_distinct():
    assert match_levels([1.0, "2", "2.0", 7, "x"], [1, 2]).tolist() == [0, 1, 1, -1, -1]
    assert match_levels([1, "01", "001"], ["01", "1"]).tolist() == [1, 0, -1]
    assert match_levels(["True", 0], [False, True]).tolist() == [1, 0]
    assert match_levels([pd.Timestamp("2020-01-02"), "2020-01-02"], [dt.date(2020, 1, 2)]).tolist() == [0, 0]


def test_floats_are_shared_until_copied():
    x = np.arange(4.0)
    table = read_table({"x": x, "unused": object()}, ["x"])
    assert np.shares_memory(table["x"], x)
    assert not np.shares_memory(table.copy()["x"], x)
    assert x.flags.writeable
    assert not table["x"].flags.writeable
    assert table.take([3, 1]).take(slice(1, 2)).rows.tolist() == [1]


def test_pandas_kinds_come_back_after_saving():
    data = pd.DataFrame(
        {
            "x": [0.5, np.nan],
            "n": [1, 2],
            "gap": pd.array([1, None]),
            "flag": [True, False],
            "text": ["b", None],
            "f": pd.Categorical([3, 1], [3, 2, 1], ordered=True),
            "bins": pd.cut([1.0, 2.0], 2),
            "when": pd.to_datetime(["2020-01-02", None]),
            "month": pd.period_range("2020-01", periods=2, freq="M"),
        }
    )
    table = read_table(data, data.columns)
    for restored in (Table.from_state(through_file(table.state())), pickle.loads(pickle.dumps(table))):
        pd.testing.assert_frame_equal(restored.to_pandas(), data)


@pytest.mark.parametrize(
    "label", [dt.time(3), dt.timedelta(2), dt.datetime(2020, 1, 1, 5), UUID(int=1), b"a", (1, "a")]
)
def test_labels_keep_their_type_after_saving(label):
    (restored,) = Table.from_state(through_file(read_table({"g": [label]}, ["g"]).state()))["g"].levels
    assert (restored, type(restored)) == (label, type(label))


def test_a_single_value_in_a_dict_fills_its_column():
    assert read_table({"x": [1, 2], "g": "ab"}, ["g"]).to_pandas()["g"].tolist() == ["ab", "ab"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"y": [1], "Rate": [1]}, "no column 'rate'. Did you mean 'Rate'"),
        (pd.DataFrame([[1, 2, 3]], columns=["y", "rate", "rate"]), "2 columns named 'rate'"),
        (pa.table([[1], [2], [3]], names=["y", "rate", "rate"]), "same name"),
        ({"y": [1, 2], "rate": [1]}, "'y' has 2"),
        (pd.DataFrame({"y": [], "rate": []}), "no rows"),
        ({"y": [1, 2], "rate": [1, -np.inf]}, "'rate' has -Inf in row 2"),
        ({"y": [1], "rate": [[1, 2]]}, "holds lists"),
        ({"y": [1], "rate": np.ones((1, 2))}, "shape"),
        ({"y": [1], "rate": np.array([1j])}, "complex"),
        ("sales.csv", "Read the file first"),
    ],
)
def test_bad_tables_are_explained(data, message):
    with pytest.raises(DataError, match=message):
        read_table(data, ["y", "rate"])
