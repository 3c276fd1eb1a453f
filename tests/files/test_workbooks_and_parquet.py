"""Files whose cells have types of their own."""

import datetime as dt

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from credibly.errors import DataWarning
from credibly.files import read_data

pytestmark = pytest.mark.filterwarnings("error")

HEAD = ["g", "x", "day", "ok"]
BODY = [["a", 1.234, dt.date(2024, 1, 31), True], ["b", 2, dt.datetime(2024, 2, 1, 9, 30), False]]
ROWS = [HEAD, *BODY]
DAYS = [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01 09:30")]
TABLE = {"g": ["a", "b"], "x": [1.234, 2], "day": DAYS, "ok": [True, False]}
SAME = {
    "clean": {"Data": ROWS},
    "title and empty rows": {"Data": [["Sales"], ["Exported", dt.date(2024, 5, 1)], [], HEAD, BODY[0], [], BODY[1]]},
    "offset": {"Data": [[], *([None, *row] for row in ROWS)]},
    "stored as text": {"Data": [HEAD, BODY[0], [" b ", "2,0", "2024-02-01 09:30", "false"]]},
    "other sheets": {"Notes": [["Read me"], ["Made by Ann"]], "Data": ROWS, "Empty": []},
    "old date system": {"Data": ROWS, "edit": lambda book: setattr(book, "epoch", CALENDAR_MAC_1904)},
    "hidden sheet": {"Data": ROWS, "Old": ROWS, "edit": lambda book: setattr(book["Old"], "sheet_state", "hidden")},
    "capitals": {"Data": ROWS, "name": "DATA.XLSX"},
}


@pytest.mark.parametrize("kind", SAME)
def test_gives_the_clean_table(workbook, kind):
    assert read_data(workbook(**SAME[kind])).to_dict("list") == TABLE


def test_several_sheets(workbook, refusal):
    path = workbook(A=[["x", "y"], [1, 2]], B=[["x", "z"], [3, 4]])
    assert "'A', 'B'. Choose one, as in --sheet A" in refusal(read_data, path, columns=["x"])
    assert "no sheet 'C'" in refusal(read_data, path, sheet="C")
    for choice in ({"sheet": "b"}, {"sheet": 2}, {"sheet": "2"}, {"columns": ["x", "z"]}):
        assert read_data(path, **choice)["x"].tolist() == [3]


def test_a_stored_number_doesnt_settle_one_typed_as_text(workbook, refusal):
    path = workbook(Data=[[], ["g", "x"], ["a", 2.5], ["b", "1.234"]])
    assert "'1.234' in row 4" in refusal(read_data, path)
    assert read_data(path, decimal=",")["x"].tolist() == [2.5, 1234]


def test_merged_labels_belong_to_each_row(workbook):
    path = workbook(lambda book: book["S"].merge_cells("A2:A3"), S=[["g", "x"], ["a", 1], [None, 2], ["b", 4]])
    assert read_data(path)["g"].tolist() == ["a", "a", "b"]


def test_formula_errors_are_announced(workbook):
    with pytest.warns(DataWarning, match="'#DIV/0!' in row 3"):
        table = read_data(workbook(S=[["g", "x"], ["a", 1], ["b", "#DIV/0!"], ["c", 2]]))
    assert table["x"].isna().tolist() == [False, True, False]


def test_half_converted_dates_are_announced(workbook):
    with pytest.warns(DataWarning, match="swapped the day and the month"):
        read_data(workbook(S=[["day", "x"], [dt.date(2024, 3, 1), 1], ["13/01/2024", 2]]))


def test_oversized_workbooks(workbook, refusal, monkeypatch):
    assert "limit" in refusal(read_data, workbook(lambda book: book["S"].cell(1048576, 16384, 1), S=ROWS))
    monkeypatch.setattr("credibly.files.workbooks.MOST_UNPACKED_BYTES", 1000)
    assert "unpacks to" in refusal(read_data, workbook(S=ROWS))


def test_parquet_keeps_its_types(tmp_path):
    order = pd.Categorical(["low", "high"], ["low", "high"], ordered=True)
    columns = {"ID": [2**53 + 1, None], "g": ["NA", "b"], "day": [dt.date(2024, 1, 31), None], "o": pa.array(order)}
    pq.write_table(pa.table({**columns, "unused": [[1], [2]]}), tmp_path / "a.PARQUET")
    table = read_data(tmp_path / "a.PARQUET", columns=["id", "g", "day", "o"])
    assert list(table) == ["id", "g", "day", "o"]
    assert table.iloc[0].tolist() == [2**53 + 1, "NA", DAYS[0], "low"]
    assert table["o"].dtype == order.dtype
