"""Files from SPSS, Stata, SAS and R."""

import gzip
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from rdata.conversion import convert_python_to_r_data, convert_python_to_r_object
from rdata.conversion.to_r import build_r_list
from rdata.unparser import unparse_file

from credibly.errors import DataWarning
from credibly.files import read_data

pytestmark = pytest.mark.filterwarnings("error")

DAYS = pd.to_datetime(["2024-01-31", "2024-02-01", None, "2024-02-03"])


def cells(column):
    return column.astype(object).where(column.notna(), None).tolist()


def test_spss_labels_and_missing_codes(tmp_path, read):
    table = pd.DataFrame({"arm": [2, 1, 9, 2], "age": [30, -99, 998, 41.5], "liking": [1, 4, 7, 5], "day": DAYS})
    pyreadstat.write_sav(
        table.assign(town=["Łódź", "", "x", "Köln"]),
        tmp_path / "a.SAV",
        variable_value_labels={"arm": {1: "placebo", 2: "drug", 9: "lost"}, "liking": {1: "Not at all", 7: "Very"}},
        missing_ranges={"arm": [9], "age": [-99, {"lo": 997, "hi": 999}], "town": ["x"]},
        variable_measure={"arm": "ordinal"},
    )
    got = read_data(tmp_path / "a.SAV")
    assert cells(got["arm"]) == ["drug", "placebo", None, "drug"]
    assert got["arm"].dtype == pd.CategoricalDtype(["placebo", "drug"], ordered=True)
    assert cells(got["age"]) == [30, None, None, 41.5]
    assert cells(got["liking"]) == [1, 4, 7, 5]
    assert cells(got["town"]) == ["Łódź", None, None, "Köln"]
    assert cells(got["day"]) == cells(table["day"])
    assert cells(read("age,liking\n-99,9\n", like=got.attrs["read_options"]).iloc[0]) == [None, 9]


def test_an_undeclared_code_is_never_a_number(tmp_path):
    path = tmp_path / "a.sav"
    pyreadstat.write_sav(pd.DataFrame({"age": [30, 99, 41]}), path, variable_value_labels={"age": {99: "Refused"}})
    assert cells(read_data(path)["age"]) == [30, "Refused", 41]
    for code in (99, "Refused"):
        age = read_data(path, missing=[code])["age"]
        assert (cells(age), age.dtype.kind) == ([30, None, 41], "f")


@pytest.mark.parametrize(("code", "label"), [(99, "Weiß nicht"), (4, "Don't know"), (-1, "Refused")])
def test_an_undeclared_code_is_never_a_rating(tmp_path, code, label):
    path, labels = tmp_path / "a.sav", {"q": {1: "Bad", 2: "Fair", 3: "Good", code: label}}
    table = pd.DataFrame({"q": [1, code, 3, 2], "x": 1.5})
    pyreadstat.write_sav(table, path, variable_value_labels=labels, variable_measure={"q": "ordinal"})
    with pytest.warns(DataWarning, match="'q' is left unordered"):
        assert not read_data(path)["q"].cat.ordered
    assert list(read_data(path, columns=["x"])) == ["x"]
    for missing in (code, label):
        assert read_data(path, missing=[missing])["q"].dtype == pd.CategoricalDtype(["Bad", "Fair", "Good"], True)


def test_stata(tmp_path):
    table = pd.DataFrame({"n": [1, "a", 3, np.nan], "arm": [1, 0, "b", 1], "unused": 1.5})
    labels = {"arm": {0: "placebo", 1: "drug", "b": "lost"}}
    pyreadstat.write_dta(
        table, tmp_path / "a.dta", variable_value_labels=labels, missing_user_values={"n": ["a"], "arm": ["b"]}
    )
    got = read_data(tmp_path / "a.dta", columns=["N", "arm"])
    assert {name: cells(got[name]) for name in got} == {
        "N": [1, None, 3, None],
        "arm": ["drug", "placebo", None, "drug"],
    }
    assert (got["N"].dtype.kind, got["arm"].cat.categories.tolist()) == ("f", ["placebo", "drug"])


def test_other_spss_formats(tmp_path):
    pyreadstat.write_por(pd.DataFrame({"x": [1.5, 2]}), tmp_path / "a.por")
    pyreadstat.write_sav(pd.DataFrame({"x": [1.5, 2]}), tmp_path / "a.zsav", compress=True)
    for name in ("a.por", "a.zsav"):
        assert read_data(tmp_path / name, columns=["x"])["x"].tolist() == [1.5, 2]


def test_sas_transport(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"x": [1.5, np.nan, -9], "g": ["a", "", "b"]}), tmp_path / "a.xpt")
    got = read_data(tmp_path / "a.xpt", missing=[-9])
    assert (cells(got["x"]), cells(got["g"])) == ([1.5, None, None], ["a", None, "b"])


# Three rows and the format ARM (1 is placebo, 2 is drug), written with ReadStat's C library, as pyreadstat can't.
SAS = Path(__file__).with_name("sas.zip")


@pytest.mark.parametrize("layout", ["plain", "one archive", "beside a zip", "beside a gzip"])
def test_sas_with_its_catalogue(tmp_path, layout):
    with zipfile.ZipFile(SAS) as archive:
        archive.extractall(tmp_path)
    data = tmp_path / "trial.sas7bdat"
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(data, "study/trial.sas7bdat")
    (tmp_path / "a.sas7bdat.gz").write_bytes(gzip.compress(data.read_bytes()))
    paths = {"plain": data, "one archive": SAS, "beside a zip": "a.zip", "beside a gzip": "a.sas7bdat.gz"}
    got = read_data(tmp_path / paths[layout])
    assert got["arm"].cat.categories.tolist() == ["placebo", "drug"]
    assert cells(got["arm"]) == ["drug", "placebo", "drug"]
    assert cells(got["y"]) == [1.5, None, 3.5]  # The gap is SAS's .A.
    assert cells(got["town"]) == ["Łódź", None, "Köln"]
    assert cells(got["day"]) == pd.date_range("2024-01-31", periods=3).tolist()


def test_sas_without_a_sound_catalogue(tmp_path, refusal):
    with zipfile.ZipFile(SAS) as archive:
        path = archive.extract("trial.sas7bdat", tmp_path)
    assert cells(read_data(path)["arm"]) == [2, 1, 2]
    (tmp_path / "trial.sas7bcat").write_bytes(b"damaged")
    assert "catalogue (.sas7bcat) beside 'trial.sas7bdat' can't be read" in refusal(read_data, path)


def test_r_data_frames(tmp_path, refusal):
    dose = pd.Categorical(["low", None, "high"], ["low", "high"], ordered=True)
    table = pd.DataFrame({"dose": dose, "n": pd.array([1, None, 3], "Int32"), "y": [0.5, np.nan, 2]})
    table.index = pd.Index(["a", "b", "c"], dtype=object)
    rdata.write_rds(tmp_path / "a.rds", table)
    rdata.write_rda(tmp_path / "a.RData", {"trial": table, "x": np.ones(2)})
    for got in (read_data(tmp_path / "a.rds"), read_data(tmp_path / "a.RData")):
        assert got.index.tolist() == ["a", "b", "c"]
        assert [cells(got[name]) for name in table] == [cells(table[name]) for name in table]
        assert got["dose"].cat.categories.tolist() == ["low", "high"]
    rdata.write_rda(tmp_path / "a.rda", {"trial": table, "pilot": table[:1]})
    assert "'trial', 'pilot'. Choose one" in refusal(read_data, tmp_path / "a.rda")
    assert len(read_data(tmp_path / "a.rda", sheet="pilot")) == 1
    rdata.write_rds(tmp_path / "a.rds", np.ones(2))
    assert "no data frame" in refusal(read_data, tmp_path / "a.rds")


def test_r_classes_of_columns(tmp_path):
    def give(vector, **attributes):
        values = {
            key: convert_python_to_r_object(each) if isinstance(each, np.ndarray) else each
            for key, each in attributes.items()
        }
        vector.attributes = build_r_list([(symbol(key.rstrip("_")), each) for key, each in values.items()])
        vector.info.attributes, vector.info.object = True, "class_" in attributes
        return vector

    def symbol(name):
        return rdata.conversion.to_r.build_r_object(
            rdata.parser.RObjectType.SYM, value=convert_python_to_r_object(np.array([name])).value[0]
        )

    ids = np.array([2**53 + 1, -(2**63)]).view(float)
    stored = convert_python_to_r_data(
        pd.DataFrame({"day": [19753, np.nan], "at": [60.0, np.nan], "arm": [2.0, 9], "id": ids})
    )
    day, at, arm, identifier = stored.object.value
    give(day, class_=np.array(["Date"]))
    give(at, class_=np.array(["POSIXct", "POSIXt"]))
    give(identifier, class_=np.array(["integer64"]))
    labels = give(convert_python_to_r_object(np.array([1.0, 2])), names=np.array(["placebo", "drug"]))
    give(arm, labels=labels, na_values=np.array([9.0]), class_=np.array(["haven_labelled_spss", "haven_labelled"]))
    unparse_file(tmp_path / "a.rds", stored)
    got = read_data(tmp_path / "a.rds")
    assert cells(got.iloc[0]) == [DAYS[0], pd.Timestamp("1970-01-01 00:01Z"), "drug", 2**53 + 1]
    assert got.iloc[1].isna().all()


@pytest.mark.parametrize(("name", "library"), [("a.sas7bdat", "pyreadstat"), ("a.rds", "rdata")])
def test_the_error_names_the_extra(read, refusal, monkeypatch, name, library):
    monkeypatch.setitem(sys.modules, library, None)
    assert "pip install 'credibly[formats]'" in refusal(read, b"x", name)
