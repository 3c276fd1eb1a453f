"""The Hilbert-space basis against brms, and against the covariance that it approximates."""

from dataclasses import replace

import numpy as np
import pytest
from formula.formula_support import through_file
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

from credibly.bases.gp import GpBasis, enough_basis, learn_gp
from credibly.errors import DataError, FormulaError
from credibly.records import from_record, to_record

CASES = {
    "gp(depth, k = 4)": (["depth"], {"k": 4}),
    "gp(mag, k = 3, c = 2, gr = FALSE)": (["mag"], {"k": 3, "c": 2, "gr": False}),
    "gp(mag, k = 3, scale = FALSE)": (["mag"], {"k": 3, "scale": False}),
    "gp(I(mag / 9), k = 3, scale = FALSE)": (["mag / 9"], {"k": 3, "scale": False}),
    "gp(lat, long, k = 2)": (["lat", "long"], {"k": 2}),
    "gp(lat, long, k = 2, iso = FALSE)": (["lat", "long"], {"k": 2}),
    "gp(I(exp(mag)), I(-2 * stations), k = 2)": (["exp(mag)", "-2 * stations"], {"k": 2}),
}
# Each kernel's correlation and spectral density, for a length scale of 1.
KERNELS = {
    "exp_quad": (lambda r: np.exp(-(r**2) / 2), lambda w: np.sqrt(2 * np.pi) * np.exp(-(w**2) / 2)),
    "matern32": (lambda r: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r), lambda w: 4 * 3**1.5 / (3 + w**2) ** 2),
    "matern52": (
        lambda r: (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r),
        lambda w: 16 / 3 * 5**2.5 / (5 + w**2) ** 3,
    ),
}
X = np.arange(41.0)


@pytest.mark.parametrize("term", CASES)
def test_bases_and_priors_are_those_of_brms(term, quakes, brms):
    (inputs, settings), wanted = CASES[term], brms["gps"][term]
    x = np.column_stack([quakes.eval(text) for text in inputs])
    basis = learn_gp(x, label=term, **settings)
    assert_allclose(basis.matrix(x[:3]), wanted["rows"], rtol=1e-9)
    assert_allclose(basis.frequencies, wanted["frequencies"], rtol=1e-9)
    priors = [basis.lengthscale_prior(along) for along in ((0, 1) if "iso" in term else (None,))]
    printed = [text.removeprefix("inv_gamma(").removesuffix(")").split(",") for text in wanted["priors"]]
    assert_allclose(priors, np.array(printed, dtype=float), rtol=0, atol=1e-6)  # brms prints six decimals.


@pytest.mark.parametrize("cov", KERNELS)
@pytest.mark.parametrize("lengthscale", [0.03, 0.2, 1.5])
def test_enough_functions_give_the_covariance(cov, lengthscale):
    basis, (correlation, density) = learn_gp(X, k=1, c=0.51, label="gp(x)"), KERNELS[cov]
    k, c = enough_basis(lengthscale, basis, cov)

    def error(k):
        resized = replace(basis, k=k, c=c)
        waves, weights = resized.matrix(X), lengthscale * density(lengthscale * resized.frequencies[:, 0])
        return np.abs(waves[20] * weights @ waves.T - correlation(np.abs(X - 20) / 40 / lengthscale)).max()

    assert error(k) < 0.025 < error(k // 2)


def test_the_longest_length_scale_sets_c_and_the_shortest_k():
    basis = learn_gp(X, k=10, label="gp(x)")
    assert enough_basis(0.1, basis) == (22, 1.25)
    assert enough_basis(np.array([0.15, 1.0]), basis) == (38, 3.2)


@pytest.mark.parametrize("inputs", [2, 5])
def test_distances_are_exact(inputs):
    x = np.random.default_rng(inputs).exponential(size=(700, inputs))
    basis = learn_gp(x, k=2, label="gp(x)")
    assert_allclose(basis.spacings[0] * basis.x_scale, [pdist(x).min(), pdist(x).max()], rtol=1e-13)


def test_origin_units_and_saving_change_nothing():
    basis = learn_gp(X, k=8, label="gp(x)")
    assert_array_equal(from_record(GpBasis, through_file(to_record(basis))).matrix(X + 9), basis.matrix(X + 9))
    for x in (X + 1e9, X * 1e-6):
        assert_allclose(learn_gp(x, k=8, label="gp(x)").matrix(x), basis.matrix(X), rtol=0, atol=1e-13)


def test_two_values_get_a_proper_prior():
    two, three = (learn_gp(np.arange(count), k=3, label="gp(x)") for count in (2, 3))
    assert two.lengthscale_prior() == three.lengthscale_prior()


def test_refusals_name_the_term():
    with pytest.raises(DataError, match=r"gp\(x\) was given 71, but is only defined from -30 to 70"):
        learn_gp(X, k=8, label="gp(x)").matrix(np.array([70, 71]))
    with pytest.raises(DataError, match=r"gp\(x\) needs a finite c above 0.5"):
        learn_gp(X, k=8, c=0.4, label="gp(x)")
    with pytest.raises(DataError, match=r"gp\(x\) has the same value"):
        learn_gp(np.ones(9), k=8, label="gp(x)")
    with pytest.raises(FormulaError, match=r"gp\(x\) needs k between 1 and 100,"):
        learn_gp(np.column_stack([X, X]), k=101, label="gp(x)")
