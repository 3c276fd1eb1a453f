"""The ways in which a text file is saved and laid out."""

import unicodedata

import pytest

from credibly.errors import ArgumentError, DataWarning
from credibly.files import read_data

pytestmark = pytest.mark.filterwarnings("error")

HEAD, BODY = "city,n,y\n", "Zürich,1,1594.5\nKöln,2,-4.25\nSão Paulo,3,12\nKöln,5,0.5\n"
CLEAN = HEAD + BODY
TABLE = {"city": ["Zürich", "Köln", "São Paulo", "Köln"], "n": [1, 2, 3, 5], "y": [1594.5, -4.25, 12, 0.5]}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())

SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "sep line": "sep=;\r\n" + GERMAN,
    "quoted": QUOTED,
    "space before quotes": QUOTED.replace(",", ", "),
    "padded": CLEAN.replace(",", " \N{NO-BREAK SPACE},  "),
    "decomposed accents": CLEAN.replace("Köln", unicodedata.normalize("NFD", "Köln"), 1),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-le"),
    "title": "Sales, by city\n\n" + CLEAN,
    "title as wide as the table": "Sales, by city, this year\n\n" + CLEAN,
    "padded title": "Sales;;\n;;\n" + GERMAN,
    "export details": "# Exported: 2024-09-08\nAuthor:,Ann\nRows,4\n" + CLEAN,
    "group headings": "Place,Values,\n" + CLEAN,
    "empty rows": "\n" + HEAD + "\n" + BODY.replace("\n", "\n  \n", 1) + ",,\n,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "spare separator in the rows": HEAD + BODY.replace("\n", ",\n"),
    "spare separator in the header": HEAD.replace("\n", ",\n") + BODY,
}
LEFT_OUT = {
    "total": (CLEAN + "Total,11,1602.75\n", "line 6 .* as a total"),
    "unlabelled total": (CLEAN + ",,1602.75\n", "as a total"),
    "total in another language": (GERMAN + "Yhteensä;11;1602,75\n", "as a total"),
    "summaries": (CLEAN + "Mean,2.75,400\nMax,5,1594.5\n", "and 1 more"),
    "source": (CLEAN + "\nSource: survey, 2024\n", "as a note"),
    "code fence": (f"```csv\n{CLEAN}```\n", "as a note"),
    "units": (HEAD + ",count,kg\n" + BODY, "line 2 .* as units"),
    "joined files": (HEAD + BODY.replace("São", HEAD + "São"), "repeat of the column names"),
    "windows encoding": (CLEAN.encode("cp1252"), "read as Windows-1252, which gives 'Zürich'"),
}


@pytest.mark.parametrize("kind", SAME)
def test_gives_the_clean_table(read, kind):
    assert read(SAME[kind]).to_dict("list") == TABLE


@pytest.mark.parametrize("kind", LEFT_OUT)
def test_gives_the_clean_table_and_says_how(read, kind):
    content, message = LEFT_OUT[kind]
    with pytest.warns(DataWarning, match=message):
        assert read(content).to_dict("list") == TABLE


@pytest.mark.parametrize(
    ("content", "name", "table"),
    [
        ("x   y\n 1  2.5\n 3  4\n", "DATA.TXT", {"x": [1, 3], "y": [2.5, 4]}),
        ("x\n1,5\n2,25\n3\n", "a.CSV", {"x": [1.5, 2.25, 3]}),
        ("city\nNew York\nSan Jose\n", "a.csv", {"city": ["New York", "San Jose"]}),
        ("w, kg;h, cm\n1,5;2,5\n3,5;4,5\n", "a.csv", {"w, kg": [1.5, 3.5], "h, cm": [2.5, 4.5]}),
        (",x\n0,1.5\n1,2.5\n", "a.csv", {"column_1": [0, 1], "x": [1.5, 2.5]}),
        ("g,2020,2021\na,1,2\nb,3,4\n", "a.csv", {"g": ["a", "b"], "2020": [1, 3], "2021": [2, 4]}),
        ("g,h\na,b\n\nc,d\n", "a.csv", {"g": ["a", "c"], "h": ["b", "d"]}),
        ("who,x\nAnn,1\nBo,4\nMax,2\n", "a.csv", {"who": ["Ann", "Bo", "Max"], "x": [1, 4, 2]}),
        ("who,x\nAnn,few\nBo,4\nCy,2\n", "a.csv", {"who": ["Ann", "Bo", "Cy"], "x": ["few", "4", "2"]}),
        ('g,x\n"a,\nb",1\n5" nail,2\n', "a.csv", {"g": ["a, b", '5" nail'], "x": [1, 2]}),
    ],
)
def test_shapes_that_could_be_mistaken(read, content, name, table):
    assert read(content, name).to_dict("list") == table


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"", "a.csv", "is empty"),
        ("\n \n", "a.csv", "is empty"),
        (HEAD, "a.csv", "no rows of data"),
        (BODY, "a.csv", "no column names: line 1"),
        (bytes(range(256)) * 4, "a.csv", "isn't text"),
        (b"PK\x03\x04rest", "a.csv", "Rename it to end in .xlsx"),
        (b"PK\x03\x04rest", "a.xlsx", "can't be read as a workbook"),
        (CLEAN, "a.xlsx", "rename it to end in .csv"),
        (CLEAN, "a.parquet", "isn't a Parquet file"),
        (b"\x1f\x8b\x08", "a.csv.gz", "Unpack"),
        ('[{"x": 1}]', "a.csv", "JSON"),
        (CLEAN + "Bonn,6,1,5\n", "a.csv", "Line 6 of 'a.csv' has 4 fields"),
        (CLEAN + "Bonn,6\n", "a.csv", "Line 6 of 'a.csv' has 2 fields"),
        ("x,y\n1,5,2\n3,5,4\n", "a.csv", "Line 2 of 'a.csv' has 3 fields"),
        ('x,g\n1,"a\n2,b\n3,c\n', "a.csv", "Line 2 of 'a.csv' opens a quote"),
        ("x,y,x\n1,2,3\n", "a.csv", "named 'x': columns 1 and 3"),
    ],
)
def test_bad_files_get_one_line(read, refusal, content, name, message):
    assert message in refusal(read, content, name)


def test_missing_file_and_folder(tmp_path, refusal):
    assert "There is no file" in refusal(read_data, tmp_path / "absent.csv")
    assert "is a folder" in refusal(read_data, tmp_path)


def test_options_override_detection(read, refusal):
    content = "a:b\nc:d\nx:g\n1:Łódź\n".encode("cp1250")
    assert read(content, sep=":", encoding="cp1250", header_row=3).to_dict("list") == {"x": [1], "g": ["Łódź"]}
    assert "Line 4" in refusal(read, content, encoding="utf-8")
    assert "--header-row 9" in refusal(read, CLEAN, header_row=9)


@pytest.mark.parametrize("option", [{"sep": ";;"}, {"decimal": ";"}, {"encoding": "x"}, {"header_row": 0}])
def test_bad_options(read, option):
    with pytest.raises(ArgumentError, match=next(iter(option))):
        read(CLEAN, **option)


@pytest.mark.parametrize("label", ["Total,a", "Subtotal,", "North total,"])
def test_totals_among_the_data(read, refusal, label):
    content = f"g,h,x\nN,a,1\nN,b,2\n{label},3\nS,a,5\n"
    assert "line 4" in refusal(read, content)
    assert read(content, totals="drop")["x"].tolist() == [1, 2, 5]
    assert read(content, totals="keep")["x"].tolist() == [1, 2, 3, 5]


def test_only_the_needed_columns_can_stop_a_run(read, refusal):
    content = 'Y,when,amount,note,note\n1,01/02/2024,"1,234",ok,\n2,03/04/2024,"2,345",OK,\n'
    assert read(content, columns=["y"], optional=["w"]).to_dict("list") == {"y": [1, 2]}
    assert list(read(content, columns=lambda name: name == "Y")) == ["Y"]
    assert read(content, columns=[]).shape == (2, 0)
    assert "Did you mean 'amount'?" in refusal(read, content, columns=["amont"])
    assert read("ab,AB\n1,2\n", columns=["AB"])["AB"].tolist() == [2]
    assert "more than one column" in refusal(read, "ab,AB\n1,2\n", columns=["Ab"])


LONG = "g,x\n" + "".join(f"a,{number}.5\n" for number in range(3000))


@pytest.mark.parametrize(
    ("ending", "label"),
    [("b,7\n", "b"), ("\n\nb,7\r\n", "b"), ('"b\nc",7\n', "b c"), ('"b,c", "7"\n', "b,c"), ("é,7", "é")],
)
def test_long_files_read_as_short_ones_do(read, ending, label):
    table = read("Title\n" + LONG + ending)
    assert table["x"].tolist() == [number + 0.5 for number in range(3000)] + [7]
    assert table["g"].iloc[-1] == label


@pytest.mark.parametrize("ending", ["b,1,2\nc,3\n", 'b,"1\nc,3\n', 'b,"1,5"\n'])
def test_long_files_name_the_right_line(read, refusal, ending):
    assert "ine 3003 " in refusal(read, LONG + "\n" + ending)


def test_a_quote_left_open_on_the_last_lines_of_a_long_file(read, refusal):
    content = "x,g\n" + "1,a\n" * 3000 + '2,"b\n3,c\n'
    assert "Line 3002 of 'data.csv' opens a quote" in refusal(read, content)


def test_the_needed_names_tell_the_header_from_headings_above_it(read):
    assert read("Place,Values\ng,y\na,1\nb,2\n", columns=["y"])["y"].tolist() == [1, 2]
