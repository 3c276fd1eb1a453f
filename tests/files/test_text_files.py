"""The ways in which a text file is saved and laid out."""

import bz2
import gzip
import io
import lzma
import tracemalloc
import unicodedata
import zipfile

import numpy as np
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
    "title with commas and no empty line": "Sales, by city, this year\n" + CLEAN,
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
    "notes": (CLEAN + "\nCollected in May\nAsk Ann, or Bo\n", "and 1 more .* as a note"),
    "sentence": (CLEAN + "Figures for May are provisional,,\n", "line 6 .* as a note"),
    "total and note": (CLEAN + "Total,11,1602.75\nSource: survey\n", "as a (note|total)"),
    "second names": (HEAD + "City,Visits made,How much?\n" + BODY, "second row of names"),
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
        (",x\na,1.5\na,2.5\n", "a.csv", {"column_1": ["a", "a"], "x": [1.5, 2.5]}),
        ("Sales, by day\n\nx\n1.5\n2\n3\n", "a.csv", {"x": [1.5, 2, 3]}),
        ("Sales, by day\n\ng,h\n" + "a,b\n" * 4, "a.csv", {"g": ["a"] * 4, "h": ["b"] * 4}),
        ("Towns, by size\n\ng,h,i\na,b,c\nd,e,f\n", "a.csv", {"g": ["a", "d"], "h": ["b", "e"], "i": ["c", "f"]}),
        ("g,x\na\x02\x03,1\n", "a.csv", {"g": ["a\x02\x03"], "x": [1]}),
        ("Cases, all\n\ng,1999,2000\na,1,2\nb,3,4\n", "a.csv", {"g": ["a", "b"], "1999": [1, 3], "2000": [2, 4]}),
        ("g,h\n\nc,d\na,b\na,d\n", "a.csv", {"g": ["c", "a", "a"], "h": ["d", "b", "d"]}),
        ("answer\nDid not try\nDid try it\n", "a.txt", {"answer": ["Did not try", "Did try it"]}),
        ("g,h\nO'Neil,a;b\n'x,c;d\n", "a.csv", {"g": ["O'Neil", "'x"], "h": ["a;b", "c;d"]}),
        ("g,2020,2021\na,1,2\nb,3,4\n", "a.csv", {"g": ["a", "b"], "2020": [1, 3], "2021": [2, 4]}),
        (",g\na,u\nb,v\n", "a.csv", {"g": ["u", "v"]}),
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
        (b"PK\x03\x04rest", "a.csv", "can't be read as a workbook"),
        (b"PK\x03\x04rest", "a.xlsx", "can't be read as a workbook"),
        (bytes(range(256)) * 4, "a.xlsx", "is damaged"),
        (CLEAN, "a.zip", "can't be unpacked"),
        (CLEAN, "a.sav", "isn't an SPSS, Stata or SAS file"),
        (CLEAN, "a.rds", "isn't an R file"),
        (CLEAN, "a.parquet", "isn't a Parquet file"),
        (b"\x1f\x8b\x08", "a.csv.gz", "Unpack"),
        ('[{"x": 1}]', "a.csv", "JSON"),
        (CLEAN + "Bonn,6,1,5\n", "a.csv", "Line 6 of 'a.csv' has 4 fields"),
        (CLEAN + "Bonn,6\n", "a.csv", "Line 6 of 'a.csv' has 2 fields"),
        ("id,weight\n1,72,5\n2,80,1\n", "a.csv", "Line 2 of 'a.csv' has 3 fields"),
        ("name,pay\nAl,52,100\nBo,61,500\n", "a.csv", "Line 2 of 'a.csv' has 3 fields"),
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
    assert read("Place,Values\ng,y\na,1\nb,2\n", columns=[], optional=["y", "z"])["y"].tolist() == [1, 2]


@pytest.mark.parametrize(
    "content",
    [
        "dose,y\n1,0\n1,2\n2,1\n4,1\n8,4\n",
        "who,dose,y\na,1,0\nb,1,2\nc,2,1\nd,4,1\ne,8,4\n",
        "rating,y\ngood,3.5\npoor,4.1\ngood,2.2\naverage,5.0\n",
        "rating,y\naverage,100\npoor,102\ngood,104\naverage,102\n",
        "state,y\nAL,3\nNY,4\nCA,9\nSD,1\n",
        "test,y\nHDL,50\nLDL,100\nFat,20\nTotal cholesterol,190\n",
        "who,x,y\nAnn,1,2\nBo,3,4\nCy,,\n",
        "who,x,y\nAnn,absent,sick\nBo,3,4\nCy,5,6\nDi,7,8\n",
        "who,x\nAnn,3 (est)\nBo,3\nCy,5\nDi,7\n",
        "who,x\nAnn,n/k\nBo,3\nCy,5\nDi,7\n",
        "who,x,y\n,,2\nBo,3,4\nCy,5,6\n",
        "who,x\nAnn,1\nBo,2\n\n*Cy,4\n",
        "x,y\n1,2\n3,4\nfive,\n",
        "place,y\nUniversity of New Mexico,2\nYale,4\nUniversity of New York,\n",
        "who, town\nAnn, York\nBo, Leeds\nCy, Hull\n",
    ],
)
def test_no_row_is_dropped_on_a_guess(read, content):
    assert len(read(content)) == len(content.split("\n")) - content.split("\n").count("") - 1


@pytest.mark.parametrize("title", ["Bands, by member\n\n", "Bands, by member\n", "Bands,members\n\n"])
def test_a_title_as_wide_as_a_table_of_distinct_labels(read, refusal, title):
    content, line = title + "name,plays\nJohn,guitar\nPaul,bass\n", title.count("\n") + 1
    assert f"--header-row 1 (header_row=1) or --header-row {line} " in refusal(read, content)
    for option in ({"header_row": line}, {"columns": ["name", "plays"]}):
        assert read(content, **option).to_dict("list") == {"name": ["John", "Paul"], "plays": ["guitar", "bass"]}


def test_a_heading_above_every_name(read, refusal):
    content = "Details,Values\nsmoker,change\n" + "no,1.5\nyes,2\n" * 5
    assert "--header-row 1 (header_row=1) or --header-row 2 " in refusal(read, content)
    assert read(content, header_row=2).shape == (10, 2)


def test_a_label_that_is_asked_for_as_a_column_doesnt_move_the_header(read, refusal):
    assert "no column 'male'" in refusal(read, "sex,y\nfemale,1\nmale,2\nfemale,3\n", columns=["male"])


def test_a_total_in_another_language_with_few_digits(read, refusal):
    assert "line 5" in refusal(read, "g,x\na,120\nb,31\nc,204\nYhteensä,355\n")


@pytest.mark.parametrize("last", ["Total,7", "average,3", "Max,5", ",9"])
def test_a_last_row_that_may_be_a_total_needs_the_users_word(read, refusal, last):
    content = f"g,x\nShell,1\nBP,3\nEsso,5\n{last}\n"
    assert "line 5" in refusal(read, content)
    assert (len(read(content, totals="keep")), len(read(content, totals="drop"))) == (4, 3)


MEASURED = np.random.default_rng(1).normal(50, 10, (30, 2)).round(1)
MEAN, SD = MEASURED.mean(axis=0), MEASURED.std(axis=0, ddof=1)


def with_foot(foot, prefix="s"):
    rows = [(f"{prefix}{number}", values) for number, values in enumerate(MEASURED)] + foot
    return "id,x,y\n" + "".join(f"{label},{x:.2f},{y:.2f}\n" for label, (x, y) in rows)


@pytest.mark.parametrize("prefix", ["s", ""])
@pytest.mark.parametrize(
    "foot",
    [
        [("Mean", MEAN), ("SD", SD), ("N", (30, 30))],
        [("n", (30, 30)), ("Minimum", MEASURED.min(axis=0)), ("Average", MEAN), ("St Dev", SD)],
        [("Mean", MEAN), ("SEM", SD / 30**0.5), ("Variance", SD**2)],
        [("Mittelwert", MEAN), ("Streuung", SD)],
        [("\n", MEAN), ("", SD)],
        [("", MEAN)],
        [("\nKeskiarvo", MEAN), ("Keskihajonta", SD)],
        [("Overall", MEASURED.sum(axis=0))],
    ],
)
def test_a_block_of_summaries_at_the_foot(read, foot, prefix):
    with pytest.warns(DataWarning, match="as a total"):
        assert read(with_foot(foot, prefix))[["x", "y"]].to_numpy().tolist() == MEASURED.tolist()


def test_an_unknown_row_below_a_mean_is_refused(read, refusal):
    content = with_foot([("Mean", MEAN), ("CV", SD / MEAN)])
    with pytest.warns(DataWarning, match="line 32"):
        assert "line 33" in refusal(read, content)
        assert len(read(content, totals="drop")) == 30


def test_data_below_a_subtotal_stay(read, refusal):
    content = with_foot([("Subtotal", MEASURED.sum(axis=0)), ("s30", (41, 52)), ("s31", (47, 58))])
    assert "line 32" in refusal(read, content)
    assert read(content, totals="drop")["id"].tolist() == [f"s{number}" for number in range(32)]


def test_a_bare_number_where_the_earlier_file_had_percentages(read, refusal):
    with pytest.warns(DataWarning, match="shares"):
        how = read("rate\n5%\n40%\n").attrs["read_options"]
        assert read("rate\n120%\n", like=how)["rate"].tolist() == [1.2]
    assert "Write 20% or 0.2" in refusal(read, "Rate\n20\n", like=how)
    assert read("rate\n0.2\n", like=how)["rate"].tolist() == [0.2]


def test_a_person_called_max_stays_when_the_total_goes(read):
    with pytest.warns(DataWarning, match="Left out line 5"):
        assert read("who,x\nAnn,1\nBo,5\nMax,2\nTotal,8\n")["who"].tolist() == ["Ann", "Bo", "Max"]


@pytest.mark.parametrize(
    ("content", "name", "index"),
    [
        ('"x" "y"\n"1" 1.5 2\n"2" 2.5 3\n', "a.txt", [0, 1]),
        ('"x" "y"\n"Fiat 128" 1.5 2\n"Mazda" 2.5 3\n', "a.txt", ["Fiat 128", "Mazda"]),
        ("x\ty\n4\t1.5\t2\n9\t2.5\t3\n", "a.tsv", [4, 9]),
        ('"x","y"\n"1",1.5,2\n"2",2.5,3\n', "a.csv", [0, 1]),
        ('"","x","y"\n"a",1.5,2\n"b",2.5,3\n', "a.csv", ["a", "b"]),
        ('"";"x";"y"\n"1";1,5;2\n"2";2,5;3\n', "a.csv", [0, 1]),
        (",x,y\n0,1.5,2\n1,2.5,3\n", "a.csv", [0, 1]),
    ],
)
def test_row_names_are_the_index(read, content, name, index):
    table = read(content, name)
    assert (table.to_dict("list"), table.index.tolist()) == ({"x": [1.5, 2.5], "y": [2, 3]}, index)
    assert read(content, name, columns=["column_1", "y"]).shape == (2, 2)


def test_row_names_beside_one_column(read):
    assert read('"x"\n"1" 1.5\n"2" 2.5\n', "a.txt").to_dict("list") == {"x": [1.5, 2.5]}


def test_qualtrics(read):
    ids = ",".join(f'"{{""ImportId"":""{name}""}}"' for name in ("startDate", "QID1", "QID2", "QID3"))
    head = f'StartDate,Q1,Q2,Q3\nStart Date,"Rate it,\nfrom 1 to 5",2,Tick all\n{ids}\n'
    with pytest.warns(DataWarning, match="line 2 .* and 1 more .* Qualtrics"):
        table = read(head + '2024-01-31 10:00:00,4,a,"1,2"\n2024-02-01 11:00:00,5,b,"1,2,4"\n')
    assert table.iloc[:, 1:].to_dict("list") == {"Q1": [4, 5], "Q2": ["a", "b"], "Q3": ["1,2", "1,2,4"]}
    assert table["StartDate"].dtype.kind == "M"


def test_surveymonkey(read):
    table = read(
        "Respondent ID,Age?,Rate us,,,,,\n,Response,Speed,Price,1,2,3,4\n11,30,4,2,1,1,1,1\n12,41,5,3,1,1,1,1\n"
    )
    assert table.iloc[:, :4].to_dict("list") == {
        "Respondent ID": [11, 12],
        "Age?": [30, 41],
        "Rate us - Speed": [4, 5],
        "Rate us - Price": [2, 3],
    }


def test_names_in_two_rows(read):
    assert list(read("id,Before,,After,\n,x,y,x,y\n1,2,3,4,5\n2,3,4,5,6\n"))[::2] == ["id", "Before - y", "After - y"]


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma)])
def test_compressed_files(read, suffix, library):
    assert read(library.compress(GERMAN.encode()), f"a.csv.{suffix}").to_dict("list") == TABLE


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", content)
    return buffer.getvalue()


PACKERS = {"a.csv.gz": gzip.compress, "a.bz2": bz2.compress, "a.xz": lzma.compress, "a.zip": zipped}


@pytest.mark.parametrize(("name", "pack"), [*PACKERS.items(), ("a.rds", gzip.compress)])
def test_a_file_that_unpacks_beyond_memory_is_refused_without_unpacking_it(read, refusal, monkeypatch, name, pack):
    packed = pack(b"1,2\n" * 5_000_000) if name.endswith(("zip", "gz", "rds")) else pack(b"1,2\n" * 50_000) * 100
    monkeypatch.setattr("credibly.files.archives.free_bytes", lambda: 1_000_000)
    tracemalloc.start()
    try:
        assert "may not fit in memory" in refusal(read, packed, name)
        assert tracemalloc.get_traced_memory()[1] < 12_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", PACKERS)
def test_damaged_archives(read, refusal, name):
    packed = PACKERS[name](LONG.encode())
    middle = len(packed) // 2
    for damaged in (packed[:middle], packed[:middle] + bytes(20) + packed[middle + 20 :]):
        assert "can't be unpacked" in refusal(read, damaged, name)


def test_zip_archives(tmp_path, refusal):
    path = tmp_path / "a.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("study/", "study/a.csv", "study/README.txt", "__MACOSX/study/._a.csv"):
            archive.writestr(name, CLEAN if name == "study/a.csv" else "")
    assert read_data(path).to_dict("list") == TABLE
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", "x\n1\n")
    assert "Choose one, as in --sheet study/a.csv" in refusal(read_data, path)
    assert read_data(path, sheet="b.csv").to_dict("list") == {"x": [1]}


def test_text_that_is_named_as_a_workbook(read):
    assert read(CLEAN.replace(",", "\t"), "a.xls").to_dict("list") == TABLE


def test_a_table_says_how_it_was_read_and_a_later_file_can_follow_it(read, refusal):
    how = read("day;x;id\n31/01/2024;2,5;1.10\n", missing=[-999], text=["id"]).attrs["read_options"]
    assert how == {"sep": ";", "decimal": ",", "dates": "dmy", "missing": ["-999"], "text": ["id"]}
    later = "day;x;z\n01/02/2024;1.234;-999\n"
    assert "more than one way" in refusal(read, later)
    day, x, z = read(later, like=how).iloc[0]
    assert (day.month, x, z != z) == (2, 1234, True)
    # What the later file shows of itself comes first.
    assert [str(cell) for cell in read("day,x\n01/31/2024,1.234\n", like=how).iloc[0]] == [
        "2024-01-31 00:00:00",
        "1.234",
    ]


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1252", "Zürich|Köln|Leeds"),
        ("cp1250", "Łódź|Kraków|Gdańsk"),
        ("cp1251", "Москва|Казань|Омск"),
        ("cp1253", "Αθήνα|Πάτρα|Βόλος"),
        ("cp932", "東京|大阪|さいたま"),
        ("gb18030", "北京|上海|广州"),
        ("mac_roman", "Zürich|Orléans|São Paulo"),
    ],
)
def test_a_few_labels_among_many_numbers_show_the_encoding(read, encoding, labels):
    rows = "".join(f"{label},{row / 7},{row}\n" for row, label in enumerate(labels.split("|") * 4))
    with pytest.warns(DataWarning, match="was read as"):
        assert read(f"city,x,n\n{rows}".encode(encoding))["city"].tolist() == labels.split("|") * 4


def test_pounds_as_windows_saves_them(read):
    with pytest.warns(DataWarning, match="gives '£1,347.01'"):
        assert read('town,x\nYork,"£1,347.01"\nLeeds,£36.62\n'.encode("cp1252"))["x"].tolist() == [1347.01, 36.62]


@pytest.mark.parametrize("label", ["20°C", "5 µg", "don\u2019t know"])
def test_symbols_as_windows_saves_them(read, label):
    with pytest.warns(DataWarning, match="was read as cp1252"):
        assert read(f"g,x\n{label},1\nb,2\n".encode("cp1252"))["g"].tolist() == [label, "b"]


def test_an_earlier_encoding_serves_unless_the_file_is_unicode(read):
    how = read("city\nMuğla\n".encode("cp1254"), encoding="cp1254").attrs["read_options"]
    assert read("city\nŞile\n", like=how)["city"].tolist() == ["Şile"]
    with pytest.warns(DataWarning, match="was read as cp1254"):
        assert read("city\nŞile\n".encode("cp1254"), like=how)["city"].tolist() == ["Şile"]


def test_an_accent_far_into_a_file(read):
    assert read("g,x\n" + "a,1\n" * 40_000 + "é,2\n" * 40_000)["g"].iloc[-1] == "é"
