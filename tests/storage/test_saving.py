"""Saved fits: what they hold, when they are reused, and what happens to a file that isn't one."""

import os
import pickle
import subprocess
import sys
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fit.catalogue import fitted, quietly, refit, table
from hypothesis import given, settings
from hypothesis import strategies as st
from storage.saved_fits import declared_model

import credibly as cb
from credibly.storage import archive
from credibly.storage.schema import VERSION

FUZZ = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    refit("groups", iter=20).save(path := tmp_path_factory.mktemp("saved") / "whole.fit")
    return path


def python(code, *arguments):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], stdout=subprocess.PIPE, text=True)


def assert_refused_and_kept(path, message):
    before = path.read_bytes()
    for attempt in (cb.load, fitted("gaussian").save, lambda path: refit("gaussian", file=path)):
        with pytest.raises(cb.FileError, match=message):
            attempt(path)
    assert path.read_bytes() == before


def cached(path, formula="y ~ x", data=None, **options):
    """The fit, and what the warning said had changed."""
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        fit = cb.brm(formula, table() if data is None else data, **{"iter": 100, "cores": 1, "file": path} | options)
    return fit, "".join(str(each.message) for each in warned if each.category is cb.RefitWarning)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"data": table().assign(y=lambda data: data["y"].mask(data.index == 7, 0))}, "the column 'y'"),
        ({"formula": "y ~ x + z"}, "the formula"),
        ({"family": "student"}, "the family"),
        ({"prior": cb.prior("normal(0, 1)")}, "the priors"),
        *(({name: value}, f"`{name}`") for name, value in [("iter", 120), ("chains", 2), ("warmup", 40), ("thin", 2)]),
        *(({name: value}, f"`{name}`") for name, value in [("seed", 5), ("adapt_delta", 0.7), ("max_treedepth", 9)]),
        *(({name: value}, f"`{name}`") for name, value in [("init", 1), ("sample_prior", "yes")]),
    ],
)
def test_a_file_is_refitted_when_anything_that_matters_changes(tmp_path, change, said):
    path = tmp_path / "new folder" / "fit"
    first, _ = cached(path)
    second, message = cached(path, **change)
    assert said in message and second.draws != first.draws and cb.load(path).draws == second.draws
    assert cached(path, **change)[0].draws == second.draws


def test_a_file_is_reused_when_nothing_that_matters_changes(tmp_path):
    (path := tmp_path / "fit").touch()
    first, _ = cached(path)
    second, message = cached(path, "y~x", table().assign(z=0), cores=2, refresh=0)
    assert second.draws == first.draws and not message
    assert "b_y2" in quietly(second.update, ". ~ . + y2").parameters
    with pytest.raises(cb.DataError, match="newdata"):
        cb.load(path).update(". ~ . + y2")


def test_a_model_is_reused_until_its_declaration_changes(tmp_path):
    def sample(successes):
        model = cb.Model()
        model.observe("obs", "binomial", successes, mu=model.param("theta", "beta(1, 1)"), trials=20)
        return model.sample(file=tmp_path / "fit")

    assert sample(3).draws == sample(3).draws
    with pytest.warns(cb.RefitWarning, match="the observation 'obs'"):
        sample(4)


@pytest.mark.parametrize("name", ["gaussian", "groups", "smooth", "nonlinear", "missing"])
def test_no_unused_column_is_saved_or_pickled(name, tmp_path):
    fit = fitted(name)
    fit.save(tmp_path / "fit")
    for content in ((tmp_path / "fit").read_bytes(), pickle.dumps(fit)):
        assert b"private_note" not in content and b"secret" not in content
        assert table()["angle"].to_numpy()[:1].tobytes() not in content


@FUZZ
@given(place=st.floats(0, 1, exclude_max=True), flip=st.integers(0, 255))
def test_damaged_bytes_are_refused_or_harmless(whole, place, flip):
    content, path = bytearray(whole.read_bytes()), whole.with_name("damaged.fit")
    at = max(int(place * len(content)), 1)
    content[at] ^= flip
    path.write_bytes(content if flip else content[:at])
    try:
        loaded = cb.load(path)
    except cb.FileError:
        assert_refused_and_kept(path, "left as it is")
    else:
        assert flip and loaded.draws == cb.load(whole).draws


def places(state):
    """Each container in the state, with a key of it."""
    for key in state if isinstance(state, dict) else range(min(len(state), 3)):
        yield state, key
        if isinstance(state[key], dict | list):
            yield from places(state[key])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["groups", "model"])
def test_any_state_with_a_right_checksum_gives_a_fit_or_our_error(kind, whole, tmp_path):
    if kind == "model":
        declared_model().save(whole := tmp_path / "model.fit")
    refused, values = 0, [None, -1, 10**12, "text", [], {}, np.zeros(3), True]
    for number in np.random.default_rng(0).integers(10**6, size=80):
        state = archive.read(whole, VERSION)[1]
        container, key = (found := list(places(state)))[number % len(found)]
        container[key] = values[number // 1000 % len(values)]
        archive.write(tmp_path / "edited.fit", VERSION, state)
        try:
            assert "Draws" in repr(cb.load(tmp_path / "edited.fit"))
        except cb.FileError:
            refused += 1
    assert refused > 20


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace(f'"version": {VERSION}', '"version": 99'), "newer credibly"),
        (lambda text: text.replace('"iter": 20', '"iter": 40'), "changed since it was saved"),
        (lambda text: text.replace("credibly fit", "other"), "another format"),
        (lambda text: "[" * 100_000, "isn't a saved fit"),
        (lambda text: " " * 2**25, "unpacks to"),
    ],
)
def test_an_edited_document_is_refused(whole, tmp_path, edit, message):
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(tmp_path / "fit", "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name).decode()) if name == archive.DOCUMENT else old.read(name))
    assert_refused_and_kept(tmp_path / "fit", message)


def test_foreign_files_are_refused(tmp_path):
    np.savez(tmp_path / "arrays.npz", x=np.zeros(3))
    (tmp_path / "fit.pickle").write_bytes(pickle.dumps(fitted("gaussian")))
    table().to_csv(tmp_path / "data.csv")
    for path in tmp_path.iterdir():
        assert_refused_and_kept(path, "isn't a saved fit")
    with pytest.raises(cb.FileError, match="folder"):
        fitted("gaussian").save(tmp_path)
    with pytest.raises(cb.FileError, match="can't be written"):
        refit("gaussian", file=tmp_path / "data.csv" / "fit")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")
def test_an_array_too_large_for_ulimit_is_refused(whole):
    code = """
import resource, sys, psutil, numpy as np, credibly as cb
fit = cb.load(sys.argv[1])
fit = fit.with_draws(fit.as_draws_df().iloc[[0] * 4000])
resource.setrlimit(resource.RLIMIT_AS, [psutil.Process().memory_info().vms + 2**29] * 2)
try:
    fit.posterior_epred({"x": np.zeros(30_000)}, re_formula="NA")
except cb.ArgumentError as error:
    print(error)
"""
    assert "`ndraws`" in python(code, whole).communicate()[0]


def test_a_process_killed_while_saving_leaves_the_old_file_whole(whole, tmp_path):
    code = """
import sys, time, numpy as np, credibly as cb
fit = cb.load(sys.argv[1])
def stall(member, array, **options):
    member.write(bytes(10**6))
    print("writing", flush=True)
    time.sleep(60)
np.lib.format.write_array = stall
fit.save(sys.argv[2])
"""
    fitted("gaussian").save(tmp_path / "fit")
    with python(code, whole, tmp_path / "fit") as process:
        assert process.stdout.readline() == "writing\n"
        process.kill()
    assert cb.load(tmp_path / "fit").draws == fitted("gaussian").draws


def test_two_processes_on_one_file_each_get_their_own_fit(tmp_path):
    code = """
import sys, warnings, credibly as cb
warnings.simplefilter("ignore")
for turn in range(6):
    data = {"y": [float(sys.argv[2]) + row for row in range(9)]}
    fit = cb.brm("y ~ 1", data, iter=40 + turn, chains=1, file=sys.argv[1])
    assert fit.data["y"].tolist() == data["y"]
print("done")
"""
    processes = [python(code, tmp_path / "fit", shift) for shift in (0, 100)]
    assert [each.communicate()[0] for each in processes] == ["done\n"] * 2
    assert cb.load(tmp_path / "fit").nobs == 9 and os.listdir(tmp_path) == ["fit"]


@pytest.mark.filterwarnings("ignore::credibly.errors.SamplerWarning")
def test_fits_from_several_threads_have_the_same_draws():
    def fit(formula):
        return cb.brm(formula, table(), "student", iter=100, seed=4).draws

    formulas = ["y ~ x + (1 | h)", "y2 ~ z"] * 3
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(fit, formulas))
    assert together == [fit(formula) for formula in formulas[:2]] * 3
