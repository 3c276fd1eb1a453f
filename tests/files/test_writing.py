"""CSV that a spreadsheet opens as plain text and numbers."""

import io

import pandas as pd
import pytest

from credibly.errors import FileError
from credibly.files import read_data, write_csv


def test_formulas_stay_text_and_numbers_stay_numbers():
    table = pd.DataFrame({"=h": ["=1+1", "@x", "-3"], "g": pd.Categorical(["+a", "-a", None]), "x": [-1.5, 2, None]})
    file = io.StringIO()
    write_csv(table, file)
    assert file.getvalue() == "'=h,g,x\n'=1+1,'+a,-1.5\n'@x,'-a,2.0\n-3,,\n"
    assert table.iloc[0, 0] == "=1+1"


def test_labelled_index_and_accents_survive(tmp_path):
    write_csv(pd.DataFrame({"x": [0.1, -2]}, index=pd.Index(["é", "=b"], name="term")), tmp_path / "a.csv")
    assert read_data(tmp_path / "a.csv").to_dict("list") == {"term": ["é", "'=b"], "x": [0.1, -2]}


def test_unwritable_path(tmp_path):
    with pytest.raises(FileError, match="can't be written"):
        write_csv(pd.DataFrame({"x": [1]}), tmp_path / "absent" / "a.csv")
