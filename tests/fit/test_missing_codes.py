"""A fit remembers the missing codes of its file."""

import pytest

import credibly as cb
from credibly.errors import DataError, DataWarning


def test_a_saved_fit_refuses_to_predict_from_a_missing_code(tmp_path):
    (tmp_path / "a.csv").write_text("age,y\n-999,1\n" + "".join(f"{age},{age % 7}\n" for age in range(20, 60, 2)))
    with pytest.warns(DataWarning, match="Dropped 1"):
        cb.brm("y ~ age", cb.read_data(tmp_path / "a.csv", missing=[-999, 33]), seed=1).save(tmp_path / "a.fit")
    fit = cb.load(tmp_path / "a.fit")
    with pytest.raises(DataError, match=r"'age' has -999 in row 2 .* missing value"):
        fit.fitted({"age": [30, -999]})
    assert len(fit.fitted({"age": [33]})) == 1  # Among the fitted values, it may be a point of a grid.
    assert cb.read_data(tmp_path / "a.csv", like=fit.info.read_options)["age"].isna().sum() == 1
