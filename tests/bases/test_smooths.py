"""Penalised smooths against brms, and the properties that a fit relies on."""

import tracemalloc

import numpy as np
import pytest
from formula.formula_support import through_file
from numpy.testing import assert_allclose, assert_array_equal

from credibly.bases import thin_plate
from credibly.bases.smooths import Smooth, learn_smooth
from credibly.errors import ArgumentError, DataError, FormulaError
from credibly.records import from_record, to_record

BEYOND = {"lat": [-39, -9], "long": [190, 164], "depth": [10, 700], "mag": [3.9, 6.3]}
CASES = {
    "s(depth)": ("depth", {}),
    "s(mag, k = 3)": ("mag", {"k": (3,)}),
    "s(lat, long)": ("lat long", {}),
    "s(lat, long, mag)": ("lat long mag", {}),
    "s(depth, bs = 'cr')": ("depth", {"bs": ("cr",)}),
    "s(depth, bs = 'cc', k = 6)": ("depth", {"bs": ("cc",), "k": (6,)}),
    "s(depth, by = mag)": ("depth", {}),
    "s(depth, by = mag, bs = 'cr')": ("depth", {"bs": ("cr",)}),
    "t2(depth)": ("depth", {}),
    "t2(lat, depth)": ("lat depth", {}),
    "t2(lat, depth, bs = c('tp', 'cc'), k = c(4, 6))": ("lat depth", {"bs": ("tp", "cc"), "k": (4, 6)}),
    "t2(lat, depth, mag, k = 4)": ("lat depth mag", {"k": (4,)}),
    "t2(lat, depth, by = mag)": ("lat depth", {}),
    "period": ("depth", {"bs": ("cc",), "k": (6,), "knots": [np.array([0, 690])]}),
    "cubic_knots": ("depth", {"bs": ("cr",), "k": (4,), "knots": [np.array([100, 200, 400, 600])]}),
    "thin_knots": ("depth", {"k": (5,), "knots": [np.arange(50, 651, 50)]}),
}
KINDS = [("s", "tp", 1), ("s", "cr", 1), ("s", "cc", 1), ("s", "tp", 2), ("t2", "cr", 2), ("t2", "tp", 2)]
X = np.random.default_rng(1).integers(0, 4096, size=(90, 2)) / 1024


def learn(x, kind="s", bs="tp", **settings):
    return learn_smooth(x, kind=kind, bs=(bs,), label="the term", **settings)


def columns(smooth, x):
    fixed, penalised = smooth.matrices(x)
    return np.hstack([fixed, *penalised])


def covariance(smooth, x):
    return columns(smooth, x) @ columns(smooth, x).T


def assert_close(found, wanted, share=1e-8):
    assert_allclose(found, wanted, rtol=0, atol=share * np.abs(wanted).max(initial=0))


def probes(quakes, names):
    return np.column_stack([[*quakes[name][:2], *BEYOND[name]] for name in names])


@pytest.mark.parametrize("term", CASES)
def test_smooths_are_those_of_brms(term, quakes, brms):
    names, settings = CASES[term]
    x, wanted, has_by = quakes[names.split()].to_numpy(), brms["smooths"][term], "by" in term
    kind, by = "t2" if term.startswith("t2") else "s", quakes["mag"].to_numpy() if has_by else None
    smooth = learn_smooth(x, kind=kind, label=term, by=by, **settings)
    fixed, penalised = smooth.matrices(probes(quakes, names.split()))
    multiplier = probes(quakes, ["mag"]) if has_by else 1
    for block, gram in zip(penalised, wanted["grams"], strict=True):
        assert_close((multiplier * block) @ (multiplier * block).T, gram)
    assert fixed.shape == np.shape(wanted["fixed"])
    if kind == "t2" or settings.get("bs") == ("cr",):  # brms leaves these signs to its eigensolver.
        assert_close(np.abs(multiplier * fixed), np.abs(wanted["fixed"]))
    elif x.shape[1] == 1:
        assert_close(multiplier * fixed, wanted["fixed"])


def test_free_columns_of_a_surface_are_its_inputs_at_the_size_of_the_others(quakes, brms):
    x = quakes[["lat", "long"]].to_numpy()
    smooth = learn(x)
    fixed, (penalised,) = smooth.matrices(x)
    assert_close(fixed, (x - x.mean(axis=0)) / x.std(axis=0) * np.sqrt(np.mean(penalised**2)))
    # brms has an arbitrary rotation of the same plane.
    found, wanted = smooth.matrices(probes(quakes, ["lat", "long"]))[0], brms["smooths"]["s(lat, long)"]["fixed"]
    assert_close(found @ np.linalg.lstsq(found, wanted)[0], wanted)


def test_levels_of_a_factor_share_the_smooth_of_the_first(quakes, brms):
    deep, wanted = quakes["depth"].to_numpy() > 300, brms["smooths"]["s(depth, by = deep)"]
    fixed, (penalised,) = learn(quakes[["depth"]].to_numpy(), rows=~deep).matrices(probes(quakes, ["depth"]))
    masks = np.column_stack([~deep[:4], deep[:4]])
    assert_close(fixed * masks, wanted["fixed"])
    for mask, gram in zip(masks.T, wanted["grams"], strict=True):
        assert_close(penalised @ penalised.T * np.outer(mask, mask), gram)


def test_a_constant_by_keeps_the_smooth_centred():
    assert_close(columns(learn(X[:, :1], by=np.full(len(X), 2.0)), X[:, :1]), columns(learn(X[:, :1]), X[:, :1]))


@pytest.mark.parametrize(("kind", "bs", "inputs"), KINDS)
def test_row_order_origin_and_saving_change_nothing(kind, bs, inputs):
    x = X[:, :inputs]
    smooth = learn(x, kind, bs)
    assert_array_equal(columns(learn(x[::-1], kind, bs), x), columns(smooth, x))
    assert_array_equal(columns(from_record(Smooth, through_file(to_record(smooth))), 2 * x), columns(smooth, 2 * x))
    assert_close(columns(smooth, x[5:7]), columns(smooth, x)[5:7], 1e-12)
    assert_close(covariance(learn(x + 1e9, kind, bs), x + 1e9), covariance(smooth, x), 1e-9)
    assert columns(smooth, x[:0]).shape == (0, columns(smooth, x).shape[1])


@pytest.mark.parametrize(("kind", "bs", "inputs"), [case for case in KINDS if case != ("s", "tp", 2)])
@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_units_change_nothing(kind, bs, inputs, unit):
    x = X[:, :inputs]
    assert_close(covariance(learn(x * unit, kind, bs), x * unit), covariance(learn(x, kind, bs), x), 1e-9)


@pytest.mark.parametrize("bs", ["tp", "cr"])
def test_splines_are_straight_beyond_the_data(bs):
    values = columns(learn(X[:, 0], bs=bs), np.array([[5, 505, 1005], [-1, -501, -1001]]).ravel()).reshape(2, 3, -1)
    assert_close(values[:, 1], (values[:, 0] + values[:, 2]) / 2, 1e-12)


def test_a_cyclic_spline_wraps():
    x = X[:, 0]
    assert_close(columns(learn(x, bs="cc"), x - 3 * np.ptp(x)), columns(learn(x, bs="cc"), x), 1e-12)


def test_many_distinct_points_are_thinned_to_a_basis_that_still_fits(monkeypatch):
    monkeypatch.setattr(thin_plate, "MOST_KNOTS", 300)
    x = np.random.default_rng(2).uniform(size=(1500, 2))
    smooth, surface = learn(x), np.sin(3 * x[:, 0]) * np.cos(3 * x[:, 1])
    assert len(smooth.margins[0].knots) == 300
    assert_array_equal(learn(x[::-1]).fixed, smooth.fixed)
    basis, surface = columns(smooth, x), surface - surface.mean()
    assert np.std(surface - basis @ np.linalg.lstsq(basis, surface)[0]) < 0.03 * surface.std()


def test_memory_is_a_small_multiple_of_the_result():
    x = np.random.default_rng(3).uniform(size=200_000)
    learn(x[:500])  # Imports aren't counted.
    tracemalloc.start()
    fixed, (penalised,) = learn(x).matrices(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * (fixed.nbytes + penalised.nbytes)
    # Sums over 2,000 knots cancel, and lose digits that depend on the BLAS.
    assert_allclose(penalised.mean(axis=0) / penalised.std(axis=0), 0, atol=1e-9)


@pytest.mark.parametrize(
    ("x", "settings", "error", "message"),
    [
        (np.arange(21) % 7, {}, DataError, "only 7 distinct values.*k = 10. Use k = 7 or less"),
        (np.arange(21) % 2, {"bs": "cr"}, DataError, "only 2 distinct values.*factor"),
        (np.column_stack([X[:, 0], X[:, 1] // 1]), {"kind": "t2"}, DataError, "Use k = 4 or less"),
        (np.column_stack([X[:, 0], 2 * X[:, 0]]), {}, DataError, "don't vary separately"),
        (np.append(X[:, 0], 1e9), {}, DataError, "too unevenly"),
        (np.append(X[:, 0], np.nan), {}, DataError, "finite numbers"),
        (X[:, 0], {"bs": "ts"}, FormulaError, "bs = 'ts'"),
        (X, {"bs": "cr"}, FormulaError, "2 inputs"),
        (X, {"k": (3,)}, FormulaError, "k between 4 and"),
        (X, {"k": (5, 5)}, FormulaError, "one value of k"),
        (X, {"kind": "t2", "k": (70,)}, FormulaError, "4,900 columns"),
        (X, {"knots": [X[:, 0], None]}, FormulaError, "same number"),
        (X, {"knots": [X[:, 0]]}, ArgumentError, "each of its 2 inputs"),
        (X[:, 0], {"bs": "cr", "knots": [np.arange(3)]}, FormulaError, "3 distinct knots"),
        (X[:, 0], {"bs": "cc", "knots": [np.array([0, 3])]}, DataError, "outside its period"),
        (X[:, 0], {"by": np.zeros(len(X))}, DataError, "zero in every row"),
    ],
)
def test_refusals_name_the_term(x, settings, error, message):
    with pytest.raises(error, match=message) as caught:
        learn(x, **settings)
    assert "the term" in str(caught.value)
