import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import credibly as cb
from credibly.fit.parallel import run_each

pytestmark = pytest.mark.filterwarnings("ignore::credibly.SamplerWarning")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x, region = rng.normal(size=120), np.repeat(["east", "north", "west"], 40)
    return pd.DataFrame({"region": region, "x": x, "z": rng.normal(size=120), "y": 2 * x + rng.normal(size=120)})


def test_each_segment_gets_its_own_least_squares_slope(data):
    fits = cb.brm_by("y ~ x", data, by="region", seed=1)
    assert list(fits) == ["east", "north", "west"]
    for region, rows in data.groupby("region"):
        draws = fits[region].draws.by_chain("b_x")[0]
        assert abs(draws.mean() - np.polyfit(rows["x"], rows["y"], 1)[0]) < 5 * cb.mcse_mean(draws)
        assert fits.summary().loc[(region, "b_x"), "Estimate"] == pytest.approx(draws.mean())
    assert fits.spread_draws("b_x").groupby("region").size().tolist() == [4000] * 3
    assert cb.brm_by("y ~ x", data[40:], by="region", seed=1)["west"].draws == fits["west"].draws
    assert "b_z" in fits["east"].update(". ~ . + z").get_variables()


def test_a_failed_segment_is_reported_and_the_rest_are_kept(data):
    flawed = data.assign(x=data["x"].where(data["region"] != "north", 1.0), early=data.index % 2 == 0)
    with pytest.warns(cb.CrediblyWarning, match="north.* failed and is left out.*'x'"):
        fits = cb.brm_by("y ~ x", flawed, by=["region", "early"])
    assert list(fits.failures) == [("north", False), ("north", True)]
    assert len(fits) == 4
    assert "No fit for ('north', True)" in repr(fits)
    assert list(fits.spread_draws("b_x").columns[:2]) == ["region", "early"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"by": "regoin"}, "Did you mean 'region'"), ({"formula": "y ~ nothing"}, "nothing"), ({"executor": 2}, "Dask")],
)
def test_a_mistake_in_every_segment_is_an_error(data, changes, message):
    with pytest.raises(cb.CrediblyError, match=message):
        cb.brm_by(**{"formula": "y ~ x", "data": data, "by": "region"} | changes)


def test_pooling_follows_rubins_rules_without_alarm(data):
    datasets = [data.assign(x=stretch * data["x"] + stretch) for stretch in (1, 1.2, 1.5)]
    fit = cb.brm_multiple("y ~ scale(x)", datasets, seed=1)
    draws = fit.draws.by_chain("b_scalex")[0]
    assert cb.rhat(draws) > 1.2
    assert fit.diagnostics.ok
    assert "pooled from 3 data sets" in repr(fit)
    slopes = [np.polyfit(each["x"] / data["x"].std(), each["y"], 1)[0] for each in datasets]
    for own, slope in zip(draws.reshape(3, 4, -1), slopes, strict=True):
        assert abs(own.mean() - slope) < 5 * cb.mcse_mean(own)
    assert fit.update(". ~ . + z").ndraws == fit.ndraws == 12000
    with pytest.raises(cb.ModelError, match="pools several"):
        fit.kfold()


def test_a_pooled_fit_still_sees_chains_that_disagree(data):
    fit = cb.brm_multiple("y ~ x", [data, data], seed=1)
    table = fit.as_draws_df()
    table.loc[table[".chain"] == 8, "b_x"] += 1
    assert fit.with_draws(table).diagnostics.max_rhat > 1.2


@pytest.mark.parametrize(
    ("formula", "change", "message"),
    [
        ("y ~ x", lambda data: data[1:], "119 rows"),
        ("y ~ x", lambda data: data.drop(columns="x"), "no column 'x'"),
        ("y ~ x", lambda data: data.assign(x=data["x"].shift()), "missing in row 1"),
        ("y ~ region", lambda data: data.replace("west", "south"), "south"),
        ("y ~ (1 | region)", lambda data: data.replace("west", "south"), "south"),
    ],
)
def test_data_sets_of_different_models_are_refused(data, formula, change, message):
    with pytest.raises(cb.DataError, match=f"Data set 2 .*{message}"):
        cb.brm_multiple(formula, [data, change(data)])


def test_a_prior_that_cannot_be_sampled_is_left_out_but_a_misspelt_one_is_refused(data):
    fit = cb.brm("y ~ x + twin", data.assign(twin=data["x"]), prior=cb.prior("normal(0, 1)"), seed=1)
    firm = cb.prior("normal(0, 0.1)")
    with pytest.warns(cb.CrediblyWarning, match="'flat' failed"), ThreadPoolExecutor(1) as pool:
        table = fit.compare_priors({"flat": cb.prior("flat"), "firm": firm}, "b_x", executor=pool)
    assert list(table.loc["b_x"].index) == ["original", "firm"]
    with pytest.raises(cb.PriorError):
        fit.compare_priors({"firm": firm, "misspelt": cb.prior("normal(0, 1)", coef="tiwn")})


def test_warnings_come_once_in_order_and_name_their_jobs():
    def work(text):
        warnings.warn(text, cb.DataWarning, stacklevel=1)

    with pytest.warns(cb.DataWarning) as given:
        run_each(work, [("late",), ("odd",), ("late",)], names="abc")
    assert [str(each.message) for each in given] == ["For 'a', 'c': late", "For 'b': odd"]
    assert given[0].filename == __file__


def test_a_saved_pooled_fit_is_still_checked_within_each_data_set(tmp_path):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 80))
    pooled = cb.brm_multiple("y ~ x", [{"x": x, "y": slope * x + noise} for slope in (0, 1)], seed=1)
    pooled.save(tmp_path / "pooled")
    loaded = cb.load(tmp_path / "pooled")
    assert loaded.diagnostics.ok
    assert loaded.diagnostics.max_rhat == pooled.diagnostics.max_rhat


def test_a_fit_is_pooled_only_if_it_says_so(data, tmp_path):
    pooled = cb.brm_multiple("y ~ x", [data, data], iter=200, seed=1)
    assert type(pooled) is cb.Fit and len(pooled.imputations.datasets) == 2
    pooled.with_draws(pooled.as_draws_df().drop(columns="imputation__")).save(tmp_path / "unnumbered")
    with pytest.raises(cb.ModelError, match="pools several"):
        cb.load(tmp_path / "unnumbered").loo()
    replace(pooled, imputations=None).save(tmp_path / "numbered")
    assert cb.load(tmp_path / "numbered").imputations is None


def test_update_refuses_the_arguments_of_the_other_kind_of_fit(data, tmp_path):
    with pytest.raises(cb.ArgumentError, match="`file`"):
        cb.brm_multiple("y ~ x", [data, data], iter=200).update(file=tmp_path / "fit")
    with pytest.raises(cb.ArgumentError, match="`executor`"), ThreadPoolExecutor(1) as pool:
        cb.brm("y ~ x", data, iter=200).update(executor=pool)


@pytest.mark.parametrize(
    "call",
    [
        lambda data, **more: cb.brm("y ~ x", data, iter=200, **more),
        lambda data, **more: cb.brm("y ~ x", data, iter=200).update(**more),
        lambda data, **more: cb.default_prior("y ~ x", data, **more),
        lambda data, **more: cb.weak_priors("y ~ x", data, **more),
        lambda data, **more: cb.brm_by("y ~ x", data, by="region", iter=200, **more),
        lambda data, **more: cb.brm_multiple("y ~ x", [data, data], iter=200, **more),
        lambda data, **more: cb.brm_multiple("y ~ x", [data, data], iter=200).update(**more),
        lambda data, **more: cb.calibrate("y ~ x", data, prior=cb.prior("normal(0, 1)"), nsims=2, iter=200, **more),
    ],
)
def test_data2_reaches_the_model(data, call):
    matrix = pd.DataFrame(np.eye(2), index=["a", "b"], columns=["a", "b"])
    call(data, data2={"A": matrix})
    with pytest.raises(cb.ArgumentError, match="`data2` is a dict"):
        call(data, data2=matrix)


def test_a_fold_that_fails_is_reported_and_the_others_are_kept():
    rng = np.random.default_rng(0)
    fit = cb.brm("y ~ rare", {"rare": np.arange(30) < 2, "y": rng.normal(size=30)}, seed=1)
    folds = np.arange(30) // 10
    with pytest.warns(cb.CrediblyWarning, match="all but the rows 1, 2, 3.*rareTRUE"):
        result = fit.kfold(folds=folds)
    assert np.array_equal(np.isnan(result.pointwise["elpd_kfold"]), folds == 0)
    assert np.isnan(result.elpd)
    with pytest.raises(cb.ArgumentError, match="folds of"):
        cb.loo_compare(a=result, b=result)
