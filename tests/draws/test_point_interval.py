"""Summaries of tables agree with pandas, and never pool different quantities unasked."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import credibly.draws as cd
from credibly.draws import gather_draws, mean_qi, spread_draws
from credibly.errors import ArgumentError, CrediblyWarning

pytestmark = pytest.mark.filterwarnings("error")
TAIL = [".lower", ".upper", ".width", ".point", ".interval"]


@pytest.fixture
def long(draws):
    table = spread_draws(draws, "r_Subject[Subject,term]", "sigma")
    table.attrs = {}
    return table


@pytest.fixture
def predictions():
    rows = pd.DataFrame({"x": [0.5, 0.5, np.nan], "g": ["a", "a", "b"], ".row": [1, 2, 3]})
    table = rows.merge(pd.DataFrame({".draw": range(1, 51)}), how="cross")
    return table.assign(**{".epred": np.random.default_rng(1).normal(table[".row"])})


def assert_grouped(result, table, value, keys):
    expected = table.groupby(keys, sort=False, dropna=False, observed=True)[value]
    np.testing.assert_allclose(result[value], expected.mean())
    np.testing.assert_allclose(result[".upper"], [np.quantile(group, 0.975) for _, group in expected])


@pytest.mark.parametrize("interval", ["qi", "hdi", "hdci"])
@pytest.mark.parametrize("point", ["mean", "median", "mode"])
def test_pairings(draws, point, interval):
    x = draws["sigma"]
    result = getattr(cd, f"{point}_{interval}")(draws.to_frame(), "sigma", width=[0.5, 0.9])
    centre = {"mean": np.mean, "median": np.median, "mode": cd.mode}[point](x)
    assert list(result) == ["sigma", *TAIL]
    np.testing.assert_allclose(result.iloc[:, :4], [[centre, *getattr(cd, interval)(x, w)[0], w] for w in (0.5, 0.9)])
    assert result.iloc[0, 4:].tolist() == [point, interval]


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t,
        lambda t: t.sample(frac=1, random_state=1),
        lambda t: t[t.sigma > 20.5],
        lambda t: t[t.r_Subject > 30],
        lambda t: t[t.term == "Days"],
        lambda t: t[t[".draw"] <= 2],
        lambda t: t.assign(total=t.r_Subject + t.sigma, high=t.r_Subject > 40, fixed=1.0),
        lambda t: t.assign(side=np.where(t.sigma > 20, "up", "down"), rank=t.groupby(".draw").r_Subject.rank()),
        lambda t: t.assign(stepsize__=t[".chain"] / 10, count=t.r_Subject.round().astype(int)),
        lambda t: t.merge(pd.DataFrame({"Subject": [308, 309, 310], "age": [30.5, 30.5, 41]})),
        lambda t: t.drop(columns=[".chain", ".iteration"]),
    ],
)
def test_levels_stay_apart_after_changes(long, change):
    table = change(long)
    result = mean_qi(table, "r_Subject")
    assert_grouped(result, table, "r_Subject", ["Subject", "term"])
    assert {"Subject", "term"} <= set(result) and "sigma" not in result


def test_other_forms_of_the_same_table(long):
    expected = mean_qi(long, "r_Subject")
    keys = ["Subject", "term"]
    for result in (
        mean_qi(long.set_index(keys), "r_Subject"),
        mean_qi(long, "r_Subject", by=keys),
        mean_qi(long.groupby(keys, observed=True), "r_Subject"),
        mean_qi(long.groupby(keys, observed=True, as_index=False), "r_Subject"),
        mean_qi(long.groupby(keys, observed=True)["r_Subject"]),
        mean_qi(long.groupby(keys, observed=True)[["r_Subject"]]),
        mean_qi(pl.from_pandas(long), "r_Subject"),
    ):
        assert sorted(result.to_numpy().tolist()) == sorted(expected.to_numpy().tolist())


def test_default_and_several_columns(long, draws):
    limits = [f"{name}{part}" for name in ("r_Subject", "sigma") for part in ("", ".lower", ".upper")]
    assert list(mean_qi(long)) == ["Subject", "term", *limits, *TAIL[2:]]
    stacked = gather_draws(draws, "sigma", "theta[i]")
    assert mean_qi(stacked)[".value"].round().tolist() == [20, 110, 120, 130]


def test_predictions_keep_their_rows_and_columns(predictions):
    result = mean_qi(predictions)
    assert list(result) == ["x", "g", ".row", ".epred", *TAIL]
    assert_grouped(result, predictions, ".epred", [".row"])
    assert_grouped(mean_qi(predictions, by="g"), predictions, ".epred", ["g"])
    assert list(mean_qi(predictions[predictions[".draw"] == 1])) == list(result)


@pytest.mark.parametrize("labels", [("a", "b"), (1, 2), (0.1, 0.2)])
@pytest.mark.parametrize("offset", [0, 1000])
def test_stacked_fits_stay_apart_whether_or_not_they_share_draws(predictions, labels, offset):
    other = predictions.assign(**{".epred": predictions[".epred"] + 5, ".draw": predictions[".draw"] + offset})
    table = pd.concat([predictions.assign(model=labels[0]), other.assign(model=labels[1])])
    assert_grouped(mean_qi(table), table, ".epred", ["model", ".row"])


def test_pooling_must_be_asked_for(long):
    other = long.assign(sigma=long.sigma + 1)
    for table in (pd.concat([long, other]), long.drop(columns="Subject")):
        with pytest.raises(ArgumentError, match="more than once"):
            mean_qi(table, "r_Subject")
    with pytest.raises(ArgumentError, match="'Subject'"):
        mean_qi(long[["Subject", "term", "r_Subject"]], "r_Subject")
    with pytest.warns(CrediblyWarning, match="pools several"):
        mean_qi(long, "r_Subject", by="Subject")
    assert mean_qi(long, "r_Subject", by=[]).r_Subject.tolist() == pytest.approx([long.r_Subject.mean()])


def test_arrays(draws):
    result = mean_qi(draws.values.T)
    assert result[".row"].tolist() == list(range(1, 15))
    np.testing.assert_allclose(result[".value"], draws.values.mean(axis=1))
    np.testing.assert_allclose(mean_qi(draws.values.T.reshape(200, 7, 2))[".value"], result[".value"])
    assert list(mean_qi(draws.to_frame().sigma)) == ["sigma", *TAIL]
    assert mean_qi([1, 2, 6])[".value"].tolist() == [3]


def test_a_split_hdi_takes_a_row_for_each_piece():
    x = np.random.default_rng(2).normal(size=1000)
    table = pd.DataFrame({"one": x, "two": x + 20 * (np.arange(1000) % 2)})
    result = cd.median_hdi(table.melt(), "value")
    assert result.variable.tolist() == ["one", "two", "two"]
    np.testing.assert_array_equal(result[[".lower", ".upper"]][1:], cd.hdi(table.two))
    with pytest.raises(ArgumentError, match="median_hdci"):
        cd.median_hdi(table)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: mean_qi(t, "sigm"), "Did you mean 'sigma'"),
        (lambda t: mean_qi(t, "sigma", 0.9), "by name"),
        (lambda t: mean_qi(t, "sigma", width=[0.5, 95]), "width=0.95"),
        (lambda t: mean_qi(t, "term"), "must be numbers"),
        (lambda t: mean_qi(t.head(0)), "no rows"),
        (lambda t: mean_qi(t.assign(sigma=t.sigma.shift()), "sigma"), "'sigma' hold missing"),
    ],
)
def test_bad_input(long, call, message):
    with pytest.raises(ArgumentError, match=message):
        call(long)
