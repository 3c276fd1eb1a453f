"""NumPy's functions on parameters give NumPy's answers, or one of our errors."""

import pickle
import warnings

import numpy as np
import pytest
from kernel.slopes import assert_gradient
from model.values import value_of
from scipy import special

import credibly as cb
from credibly.kernel.compiled import Compiled
from credibly.kernel.graph import ordered
from credibly.kernel.stored_graphs import STORED_OPS
from credibly.model.numpy_functions import FUNCTIONS, UFUNCS
from credibly.model.quantity import Quantity

V, A, DATA = np.array([0.6, -1.7, 2.4, 0.1, -0.3]), 0.8, np.array([2.0, 1, 4, 3, 7])
TABLE = np.arange(15.0).reshape(3, 5) ** 0.5


def parameters(size=5):
    model = cb.Model()
    return model.param("v", "normal(0, 1)", size=size), model.param("a", "normal(0, 1)")


ARGUMENTS = [
    lambda v, a: (v,),
    lambda v, a: (a,),
    lambda v, a: (v, v * v),
    lambda v, a: (v, a),
    lambda v, a: (v, 0),
    lambda v, a: (v, 2),
    lambda v, a: (v, 0.3),
    lambda v, a: (v, DATA),
    lambda v, a: (DATA, v),
    lambda v, a: (v, [3, 0]),
    lambda v, a: (TABLE, v),
    lambda v, a: ([v, DATA],),
    lambda v, a: ([a, 2 * a],),
    lambda v, a: (v, 0, 1),
    lambda v, a: (v > 0, v, a),
    lambda v, a: (DATA, np.arange(1.0, 6), v),
]
DISPATCHED = type(np.sum)
# These give no one array of numbers to compare.
UNCOMPARABLE = (np.histogram, np.empty_like, np.save, np.savez, np.savez_compressed, np.savetxt)
EVERY_FUNCTION = {
    each
    for module in (np, np.linalg, np.fft, special)
    for each in map(module.__getattribute__, vars(module))
    if isinstance(each, np.ufunc | DISPATCHED) and each not in UNCOMPARABLE
}


def attempt(function, arguments):
    if isinstance(function, np.ufunc) and len(arguments) != function.nin:
        raise TypeError("The other arguments would be written to.")
    with warnings.catch_warnings(action="ignore"):
        return function(*(each.copy() if isinstance(each, np.ndarray) else each for each in arguments))


def test_every_function_is_right_or_refused():
    answered, faults = set(), []
    for function in EVERY_FUNCTION:
        for number, arguments in enumerate(ARGUMENTS):
            try:
                expected = attempt(function, arguments(V, np.float64(A)))
            except Exception:
                continue
            try:
                result = attempt(function, arguments(*parameters()))
            except cb.CrediblyError:
                continue
            except Exception as error:
                # NumPy doesn't show us a plain list. It makes an array of objects, which it may itself refuse.
                if not isinstance(arguments(V, A)[0], list):
                    faults.append((function.__name__, number, repr(error)))
                continue
            if isinstance(arguments(V, A)[0], list) and function not in FUNCTIONS and function not in UFUNCS:
                continue
            got = value_of(result, v=V, a=A)
            if got.shape != np.shape(expected) or not np.allclose(got, expected, 1e-12, 1e-14, equal_nan=True):
                faults.append((function.__name__, number, got, expected))
            if isinstance(result, Quantity) and {node.op for node in ordered([result.node])} - {*STORED_OPS.values()}:
                faults.append((function.__name__, number, "records an operation that can't be saved"))
            answered.add(function)
    assert not faults
    assert answered >= {*FUNCTIONS, *UFUNCS} - {np.bitwise_and, np.bitwise_or, np.invert}  # which take no floats


EXPECTED = {
    "flip": lambda v, a: v - np.flip(v),
    "dot": lambda v, a: np.dot(v, v) + v @ DATA + DATA @ v + v.dot(v) + np.inner(v, DATA),
    "tables": lambda v, a: np.dot(TABLE, v) + v @ TABLE.T + TABLE @ v,
    "median": lambda v, a: np.median(v) + np.median(v[1:]) + np.quantile(v, [0.1, 0.8]) + np.percentile(v, q=30),
    "running": lambda v, a: np.cumsum(v) + v.cumprod() + np.maximum.accumulate(v),
    "sort": lambda v, a: np.sort(v) * DATA,
    "moments": lambda v, a: np.mean(v, axis=0) + v.std(ddof=1) + np.var(v) + np.average(v, weights=DATA),
    "extremes": lambda v, a: v.max() - 2 * np.min(v) + np.prod(v) + np.logaddexp.reduce(v) + np.linalg.norm(v),
    "where": lambda v, a: np.where(v > 0, v, a) + np.where(DATA > 2, 0, v) + np.clip(v, None, a),
    "joins": lambda v, a: np.concatenate([[0], v, [a, 1], -v[:2]]) + np.hstack([a, v, DATA[1:]]),
    "sum to zero": lambda v, a: np.append(v, -v.sum()) * np.insert(v, 2, a),
    "single numbers": lambda v, a: np.array([a, v[1], 3]) @ (TABLE @ v) + np.mean([a, v[0]]) + np.stack([a, a * a]),
    "functions of single numbers": lambda v, a: np.exp(np.array([a, v[1]])) * v[:2],
    "diff": lambda v, a: np.diff(v, 2) + np.diff(v, prepend=0)[2:],
    "powers": lambda v, a: v ** np.int64(3) + v ** np.arange(5) + v**0 + 2**v,
    "filters": lambda v, a: np.convolve(DATA, v)[:5] + np.interp(DATA / 2, np.arange(5), v) + np.polyval(v, DATA / 7),
    "logic": lambda v, a: v * ((DATA > 2) & (v > 0) | (DATA < 2) | np.invert(v > -1)),
    "masks": lambda v, a: v[DATA > 2] * len(v) / v.shape[0] + v[-1],
    "angles": lambda v, a: np.arctan2(v, np.roll(v, 1)) + np.arcsinh(v) + np.arccos(v / 3),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_what_users_expect_compiles_with_its_gradient(name):
    v, a = parameters()
    result, expected = EXPECTED[name](v, a), EXPECTED[name](V, A)
    np.testing.assert_allclose(value_of(result, v=V, a=A), expected, rtol=1e-12)
    code = Compiled(np.sin(result).sum().node, [v.node, a.node]).workspace()
    assert code(np.append(V, A))[0] == pytest.approx(np.sin(expected).sum())
    assert_gradient(code, np.append(V, A), 1e-6)


def test_a_saved_fit_calculates_the_same():
    model = cb.Model()
    v, a = model.param("v", "normal(0, 1)", size=5), model.param("a", "normal(0, 1)")
    model.observe("y", "gaussian", [0.0], mu=sum(np.sum(each(v, a)) for each in EXPECTED.values()), sigma=1)
    fit = pickle.loads(pickle.dumps(model.sample(seed=1, sample_prior="only")))
    draws, means = fit.as_draws_df()[:5], fit.posterior_epred()[:5]
    for vector, number, got in zip(draws.filter(regex="^v").to_numpy(), draws["a"], means, strict=True):
        assert got == pytest.approx(sum(np.sum(each(vector, number)) for each in EXPECTED.values()))


@pytest.mark.parametrize("size", [*range(1, 19), 100])
def test_any_length_and_ties(size):
    values, (v, _) = np.random.default_rng(size).integers(-9, 9, size) / 4, parameters(size)
    for function in (np.sort, np.median, np.cumsum, np.prod, np.max, np.flip):
        np.testing.assert_allclose(value_of(function(v), v=values), function(values))


def test_a_total_can_start_as_an_array():
    total, (v, _) = np.ones(5), parameters()
    total += v
    np.testing.assert_array_equal(value_of(total, v=V), 1 + V)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (np.asarray, "can't become an array"),
        (special.softmax, "can't become an array"),
        (np.argsort, r"argsort\(\) can't be applied"),
        (lambda v: np.sum(v, where=DATA > 2), "the argument 'where'"),
        (lambda v: v.mean(axis=1), "the argument 'axis'"),
        (lambda v: np.stack([v, v]), r"the shape \(2, 5\)"),
        (lambda v: v[v > 0], "indexed by a parameter"),
        (lambda v: v // 2, "gradient"),
        (lambda v: v[0] + [v[1]] * 1001, "one by one"),
        (max, "no single value"),
    ],
)
def test_refusals_say_why(mistake, message):
    with pytest.raises(cb.ModelError, match=message):
        mistake(parameters()[0])
