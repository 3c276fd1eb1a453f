"""The ways in which numbers, dates, truth values, labels and missing values are spelt."""

import pandas as pd
import pytest

from credibly.errors import DataError, DataWarning

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("1,234.5|12|1,000", [1234.5, 12, 1000]),
        ("1.234,5|12|1.000", [1234.5, 12, 1000]),
        ("1\N{NARROW NO-BREAK SPACE}234,5|1 000", [1234.5, 1000]),
        ("1'234.5|12,34,567", [1234.5, 1234567]),
        ("1,234,567|1,234", [1234567, 1234]),
        ("0,125|1,234", [0.125, 1.234]),
        ("1.234|2.345", [1.234, 2.345]),
        ("$1,200.50|-$3|$-4|($5)|6", [1200.5, -3, -4, -5, 6]),
        ("12,5 €|-3 €", [12.5, -3]),
        ("\N{MINUS SIGN}3.5|(2)|4-|+1|1e-3", [-3.5, -2, -4, 1, 0.001]),
        ("1,5E-03|2,5", [0.0015, 2.5]),
        ("\uff11\uff12|\uff0d3\uff0e5", [12, -3.5]),
        ("1|NA|n/a|NULL||.|#N/A|NaN| 2 ", [1, *[None] * 7, 2]),
        ("007|07|7", ["007", "07", "7"]),
        ("9007199254740993||9007199254740992", [2**53 + 1, None, 2**53]),
        ("12345678901234567890|12345678901234567891", ["12345678901234567890", "12345678901234567891"]),
        ("TRUE|false|NA|True", [True, False, None, True]),
        ("WAHR|FALSCH", [True, False]),
        ("None|Mild| Mild |", ["None", "Mild", "Mild", None]),
        ("+|-|Na", ["+", "-", "Na"]),
        ("Ł1|Ł2", ["Ł1", "Ł2"]),
        ("CHF1|CHF2", ["CHF1", "CHF2"]),
        ("CHF 12.50|CHF -3", [12.5, -3]),
        ("kr. 12,50|3 kr.", [12.5, 3]),
        ("1.5|Inf|-inf", [1.5, float("inf"), -float("inf")]),
        ("1,5|Inf", [1.5, float("inf")]),
        ("1|Inf", [1, float("inf")]),
        ("1,2|3|1,2,4", ["1,2", "3", "1,2,4"]),
        ("1-|2|2-|3", ["1-", "2", "2-", "3"]),
        ("1.1|1.10|1.05", [1.1, 1.1, 1.05]),
        ("1.25|1.10|2.30", [1.25, 1.1, 2.3]),
        ("1|2|3+", ["1", "2", "3+"]),
        ("1.2.3|1.2.10", ["1.2.3", "1.2.10"]),
    ],
)
def test_spellings(column, cells, values):
    assert column(cells) == values


def test_types(read):
    table = read("i,f,b,d\n1,1.0,TRUE,2024-01-31\n2,2.0,FALSE,2024-02-01\n")
    assert [dtype.kind for dtype in table.dtypes] == ["i", "f", "b", "M"]


@pytest.mark.parametrize(
    ("cells", "values", "message"),
    [
        ("40%|12.5 %|0", [0.4, 0.125, 0], "40% is 0.4"),
        ("1|#DIV/0!|None|-|2", [1, None, None, None, 2], r"'#DIV/0!' in line 3 .*\(3 in all"),
        (
            "yes|Yes|yes.|yes|NO|No|No|",
            [*["yes"] * 4, *["No"] * 3, None],
            "'Yes' in line 3 .* read as 'yes'.* --case keep",
        ),
        ("EU|NA|AS", ["EU", None, "AS"], "'NA' in line 3 .* --text x"),
    ],
)
def test_readings_that_are_announced(column, cells, values, message):
    with pytest.warns(DataWarning, match=message):
        assert column(cells) == values


@pytest.mark.parametrize(
    ("cells", "sep", "message", "option", "values"),
    [
        ("12|1,234", ",", "'1,234' in line 3", {"decimal": "."}, [12, 1234]),
        ("12|1,234", ";", "'1,234' in line 3", {"decimal": ","}, [12, 1.234]),
        ("12|1.234", ";", "'1.234' in line 3", {"decimal": ","}, [12, 1234]),
        ("12|1.234", "\t", "'1.234' in line 3", {"decimal": "."}, [12, 1.234]),
        ("1.1|1.2|1.10", ",", "'1.10' in line 4", {"text": ["x"]}, ["1.1", "1.2", "1.10"]),
        ("1.1|1.2|1.10", ",", "'1.10' in line 4", {"decimal": "."}, [1.1, 1.2, 1.1]),
        ("m|M|m", ",", "'M' in line 3", {"case": "merge"}, ["m"] * 3),
        ("1 mM|1 MM", ",", "'1 MM' in line 3", {"case": "keep"}, ["1 mM", "1 MM"]),
        ("AA|Aa|aa", ",", "'Aa' in line 3", {"case": "keep"}, ["AA", "Aa", "aa"]),
        ("1,5|2,5|3,5|x", ";", "'x' in line 5", {"missing": ["x"]}, [1.5, 2.5, 3.5, None]),
        ("1.5|2.5|12,5", ",", "'12,5' in line 4", {"text": ["x"]}, ["1.5", "2.5", "12,5"]),
        ("01/02/2024", ",", "'01/02/2024' in line 2", {"dates": "dmy"}, [pd.Timestamp("2024-02-01")]),
        ("01/02/2024", ",", "'01/02/2024' in line 2", {"dates": "mdy"}, [pd.Timestamp("2024-01-02")]),
        ("24/01/15", ",", "'24/01/15' in line 2", {"dates": "ymd"}, [pd.Timestamp("2024-01-15")]),
    ],
)
def test_an_ambiguity_names_the_cell_and_the_flag_that_settles_it(column, refusal, cells, sep, message, option, values):
    said = refusal(column, cells, sep)
    assert message in said
    assert f"--{next(iter(option))} " in said
    assert column(cells, sep, **option) == values


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("x;y\n1.234;2,5\n", 1234),
        ("x;y\n1,234;2,5\n", 1.234),
        ("x;y\n1.234;2.5\n", 1.234),
        ('x,y\n"1,234",2.5\n', 1234),
    ],
)
def test_other_columns_show_the_decimal_mark(read, content, value):
    assert read(content)["x"].tolist() == [value]


@pytest.mark.parametrize(
    ("cells", "cell"),
    [
        ("$5|€6", "€6"),
        ("40%|35", "35"),
        ("2024-01-31|2024-02-30|2024-03-01", "2024-02-30"),
        ("31/01/2024|30/01/2024|01/29/2024", "01/29/2024"),
        ("2024-01-31 10:00Z|2024-01-31 11:00", "2024-01-31 11:00"),
    ],
)
def test_cells_at_odds_with_their_column(column, refusal, cells, cell):
    assert repr(cell) in refusal(column, cells)


@pytest.mark.parametrize(
    "cells",
    [
        "2024-01-31|2024-02-01",
        "2024/1/31|2024/2/1",
        "31/01/2024|01/02/2024",
        "1/31/24|2/1/24",
        "31.01.24|01.02.24",
        "31 Jan 2024|1-Feb-24",
        "January 31st, 2024|Thu, Feb 1, 2024",
        "31JAN2024|Feb 2024",
    ],
)
def test_dates(column, cells):
    assert column(cells + "|NA") == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01"), None]


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024-01-31T15:30:00", "2024-01-31 15:30"),
        ("1/31/2024 3:30 PM", "2024-01-31 15:30"),
        ("01.02.2024 9:05", "2024-02-01 09:05"),
        ("2024-01-31T15:30:00+02:00", "2024-01-31 13:30Z"),
    ],
)
def test_times(column, cell, moment):
    assert column(cell) == [pd.Timestamp(moment)]


@pytest.mark.parametrize(
    ("cells", "years"),
    [
        ("15/03/55|20/04/62|21/01/88|22/01/03", [1955, 1962, 1988, 2003]),
        ("15-Mar-41|20-Apr-52", [1941, 1952]),
        ("03/15/35|04/20/26", [2035, 2026]),
    ],
)
def test_the_century_of_two_digit_years(column, cells, years):
    with pytest.warns(DataWarning, match=f"line 2 .* read as in {years[0]}"):
        assert [day.year for day in column(cells, dates="mdy" if cells[0] == "0" else "dmy")] == years


def test_the_users_own_labels_and_missing_codes(column):
    assert column("NA|1.10|1.1|", text=["X"]) == ["NA", "1.10", "1.1", None]
    assert column("1.5|-999|-999.0", missing=[-999]) == [1.5, None, None]
    assert column("1,5|-9,50|-9,5", ";", missing=[-9.5]) == [1.5, None, None]


def test_missing_codes_by_column(read, refusal):
    assert read("x,y\n99,99\n1,2\n", missing={"X": 99}).isna().sum().tolist() == [1, 0]
    assert "no column 'z'" in refusal(read, "x,y\n1,2\n", missing={"z": [99]})


@pytest.mark.parametrize(
    "form", ["%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%d-%b-%y", "%d%b%y", "%b %d, %y", "%d-%m-%Y %H:%M"]
)
@pytest.mark.parametrize("start", ["1971-01-01", "2023-11-20"])
def test_a_run_of_dates_is_read_rightly_or_refused(column, form, start):
    days = pd.date_range(start, periods=90, freq="3D")
    cells = "|".join(days.strftime(form))
    if (form, start) == ("%y/%m/%d", "2023-11-20"):  # These could be the 23rd and 24th of months in 2001 to 2031.
        with pytest.raises(DataError, match="more than one way"):
            column(cells)
    else:
        assert column(cells) == days.tolist()
