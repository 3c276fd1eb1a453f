"""Each vector function against SciPy over its whole range, at every width."""

from dataclasses import replace
from math import inf, nan

import numpy as np
import pytest
from scipy import special, stats

from credibly.kernel import expr as e
from credibly.kernel import external, incomplete
from credibly.kernel import functions as f
from credibly.kernel.compiled import Compiled
from credibly.kernel.evaluate import evaluate
from credibly.kernel.machine import Processor, host

PROCESSORS = {f"generic {lanes}": Processor(lanes) for lanes in (2, 4, 8)} | {"host": host()}
PROCESSORS |= {f"host {lanes}": replace(host(), lanes=lanes) for lanes in (2, 4, 8) if lanes != host().lanes}
EDGES = [
    0,
    5e-324,
    1e-310,
    2.0**-1022,
    1 - 2**-53,
    1,
    1 + 2**-52,
    2,
    8,
    709.78,
    709.79,
    745.1,
    745.2,
    1.7e308,
    inf,
    nan,
]
SIZES = np.concatenate([EDGES, np.geomspace(1e-320, 1e308, 700), np.geomspace(1e-3, 800, 900), np.linspace(0, 10, 501)])
X = np.concatenate([SIZES, -SIZES])


def log1m_exp(x):
    return np.where(x > -1, np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


# The function, the truth, and the absolute error allowed beside a relative one.
EVERYWHERE = {
    "exp": (f.exp, np.exp, 0),
    "expm1": (f.expm1, np.expm1, 0),
    "log": (f.log, np.log, 0),
    "log1p": (f.log1p, np.log1p, 0),
    "log1m": (f.log1m, lambda x: np.log1p(-x), 0),
    "sqrt": (f.sqrt, np.sqrt, 0),
    "square": (f.square, np.square, 0),
    "abs": (abs, np.abs, 0),
    "tanh": (f.tanh, np.tanh, 0),
    "logit": (f.logit, special.logit, 1e-15),
    "inv_logit": (f.inv_logit, special.expit, 0),
    "log inv_logit": (lambda x: f.log(f.inv_logit(x)), special.log_expit, 0),
    "log1m inv_logit": (lambda x: f.log1m(f.inv_logit(x)), lambda x: special.log_expit(-x), 0),
    "log1p_exp": (f.log1p_exp, lambda x: np.logaddexp(0, x), 0),
    "log1m_exp": (f.log1m_exp, log1m_exp, 0),
    "log_sum_exp": (lambda x: f.log_sum_exp(x, 0.5 * x), lambda x: np.logaddexp(x, 0.5 * x), 1e-15),
    "normal_cdf": (f.normal_cdf, special.ndtr, 0),
    "log_normal_cdf": (f.log_normal_cdf, special.log_ndtr, 0),
    "inv_cloglog": (f.inv_cloglog, stats.gumbel_l.cdf, 0),
    "log inv_cloglog": (lambda x: f.log(f.inv_cloglog(x)), lambda x: np.where(x < -40, x, log1m_exp(-np.exp(x))), 0),
    "1 - inv_cloglog": (lambda x: f.complement(f.inv_cloglog(x)), stats.gumbel_l.sf, 0),
    "maximum": (lambda x: f.maximum(0.5, x), lambda x: np.maximum(0.5, x), 0),
    "minimum": (lambda x: f.minimum(0.5, x), lambda x: np.minimum(0.5, x), 0),
    "cube": (lambda x: x**3, lambda x: x**3, 0),
    "sin": (external.sin, np.sin, 0),
    "cos": (external.cos, np.cos, 0),
    "tan": (external.tan, np.tan, 0),
    "atan": (external.atan, np.arctan, 0),
}
FROM_ZERO = {
    "lgamma": (f.lgamma, lambda x: np.where(x < 1e-300, -np.log(x), special.gammaln(x)), 1e-14),
    "digamma": (f.digamma, special.digamma, 1e-14),
    "erfcx": (f.erfcx, special.erfcx, 0),
    "power": (lambda x: x**0.7, lambda x: x**0.7, 0),
    "i0e": (external.i0e, special.i0e, 0),
    "gammainc": (lambda x: external.gammainc(2.5, x), lambda x: special.gammainc(2.5, x), 0),
    "gammaincc": (lambda x: external.gammaincc(2.5, x), lambda x: special.gammaincc(2.5, x), 0),
    "betainc": (lambda x: external.betainc(2.5, 3, x), lambda x: special.betainc(2.5, 3, x), 0),
    "owens_t": (lambda x: external.owens_t(x, 3), lambda x: special.owens_t(x, 3), 0),
}


def compiled_values(functions, x, processor):
    node = e.placeholder("x", len(x))
    _, written = Compiled(node.sum(), [node], [each(node) for each in functions], processor).workspace()(x)
    return written[len(x) :].reshape(len(functions), -1)


@pytest.mark.parametrize("processor", PROCESSORS.values(), ids=PROCESSORS)
@pytest.mark.parametrize(("table", "x"), [(EVERYWHERE, X), (FROM_ZERO, SIZES)], ids=["everywhere", "from zero"])
def test_whole_range(table, x, processor):
    results = compiled_values([function for function, *_ in table.values()], x, processor)
    for (name, (_, truth, error)), values in zip(table.items(), results, strict=True):
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(values, truth(x), rtol=1e-12, atol=error + 1e-307, err_msg=name)


@pytest.mark.parametrize("processor", PROCESSORS.values(), ids=PROCESSORS)
def test_subnormal_results_and_gamma_of_negatives(processor):
    x = -np.linspace(700, 750, len(X))
    small, log_gamma, digamma = compiled_values([f.exp, f.lgamma, f.digamma], x, processor)
    np.testing.assert_allclose(small, np.exp(x), rtol=1e-14, atol=5e-324)
    assert np.isnan([log_gamma, digamma]).all()


def test_single_numbers_take_the_same_values():
    node = e.placeholder("x")
    code = Compiled(node, [node], [function(node) for function, *_ in EVERYWHERE.values()]).workspace()
    x = np.concatenate([EDGES, np.negative(EDGES), X[::40]])
    results = np.transpose([code(np.array([each]))[1][1:] for each in x])
    for (name, (_, truth, error)), values in zip(EVERYWHERE.items(), results, strict=True):
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(values, truth(x), rtol=1e-12, atol=error + 1e-307, err_msg=name)


@pytest.mark.parametrize("name", [*EVERYWHERE, *sorted(set(FROM_ZERO) - {"digamma"})])
def test_derivative(name):
    function, truth, _ = (EVERYWHERE | FROM_ZERO)[name]
    x = np.array([-30, -4, -0.9, -0.2, 1e-3, 0.3, 0.8, 1.7, 6, 30.0])[4 * (name in FROM_ZERO) :]
    node = e.placeholder("x", len(x))
    _, slope = Compiled(function(node).sum(), [node]).workspace()(x)
    with np.errstate(all="ignore"):
        differences = (truth(x * (1 + 1e-6)) - truth(x * (1 - 1e-6))) / (2e-6 * x)
    defined = np.isfinite(differences)
    assert defined.sum() >= 3
    np.testing.assert_allclose(slope[defined], differences[defined], rtol=1e-6, atol=1e-7)


def test_log_gamma_ratio_against_a_plain_sum():
    x = np.geomspace(1e-8, 1e15, 60)
    for steps in (0, 1, 7, 300):
        expected = np.log1p(np.arange(steps)[:, None] / x).sum(axis=0)
        (values,) = compiled_values([lambda x, steps=steps: f.log_gamma_ratio(x, np.float64(steps))], x, host())
        np.testing.assert_allclose(values, expected, rtol=1e-10, atol=1e-11)


@pytest.mark.parametrize("count", [1, 30, 5000])
def test_incomplete_functions_beyond_underflow(count):
    """They are tails of the Poisson and the binomial, which can be summed."""
    counts, mean, chance = (
        np.arange(10_001)[:, None],
        np.geomspace(1e-200, 1e6, 70),
        special.expit(np.linspace(-400, 8, 70)),
    )
    mean, chance = np.append(mean, count * np.linspace(0.3, 2, 18)), np.append(chance, np.linspace(0.2, 0.6, 18))
    poisson, binomial = stats.poisson.logpmf(counts, mean), stats.binom.logpmf(counts, 10_000, chance)
    node = e.placeholder("x", len(mean))
    for tail, x, terms, kept in (
        (incomplete.log_gammaincc(count, node), mean, poisson[:count], mean > 0),
        (incomplete.log_gammainc(count, node), mean, poisson[count:], mean < 8000),
        (incomplete.log_betainc(count, 10_001 - count, node), chance, binomial[count:], chance > 0),
    ):
        values = evaluate([tail], {"x": x[:, None]})[0][:, 0]
        np.testing.assert_allclose(values[kept], special.logsumexp(terms, axis=0)[kept], rtol=1e-9, atol=1e-9)
