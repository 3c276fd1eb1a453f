"""Compiled graphs against the NumPy evaluator, and their gradients against finite differences."""

import re
from collections import OrderedDict
from math import nan

import numpy as np
import pytest
from kernel.slopes import assert_gradient

from credibly.errors import ModelError
from credibly.kernel import compiled, external, loops, machine, parts
from credibly.kernel import expr as e
from credibly.kernel import functions as f
from credibly.kernel.compiled import Compiled
from credibly.kernel.evaluate import evaluate
from credibly.kernel.machine import Processor, host
from credibly.kernel.rows import RowChoice, row_data

PROCESSORS = [host(), Processor(2), Processor(4), Processor(8)]


def inputs(rows, levels=5):
    return e.placeholder("a"), e.placeholder("u", levels), e.placeholder("v", rows)


def assert_compiles_right(output, nodes, rng, processor=None):
    given = {node.payload: rng.uniform(0.2, 0.9, (node.size, 1) if node.size else 1) for node in nodes}
    position = np.concatenate([each.ravel() for each in given.values()])
    code = Compiled(output, nodes, processor=processor).workspace()
    assert code(position)[0] == pytest.approx(evaluate([output], given)[0].item(), rel=1e-11, abs=1e-11)
    assert_gradient(code, position, 1e-6)


def index(rng, u, v):
    return rng.integers(u.size, size=v.size)


OPERATIONS = {
    "arithmetic": lambda a, u, v, rng: (a + v) * (v - a) / (1 + v) - a / v + v / a - -v,
    "powers": lambda a, u, v, rng: v**a + a**v + v**-2 + 2**v,
    "choices": lambda a, u, v, rng: f.maximum(a, v) * f.minimum(v, a) + e.where((v > a) & (v < 0.8) | (v == 1), v, a),
    "scale": lambda a, u, v, rng: e.scale(v - a, f.log(v)) + e.scale(rng.integers(2, size=v.size), v),
    "log sums": lambda a, u, v, rng: f.log_sum_exp(a, v) + f.log_diff_exp(a + v, v) + f.log_beta(a, v),
    "incomplete": lambda a, u, v, rng: (
        external.gammainc(a, v) + external.gammaincc(v, a) + external.betainc(a, v + 1, v)
    ),
    "owens_t": lambda a, u, v, rng: external.owens_t(v, a),
    "gather": lambda a, u, v, rng: u[index(rng, u, v)] * v + u[index(rng, u, v)],
    "scatter": lambda a, u, v, rng: e.scatter(v * a, index(rng, u, v), u.size) * u,
    "scatter one number": lambda a, u, v, rng: e.scatter(a, index(rng, u, v), u.size),
    "elements": lambda a, u, v, rng: u[0] * v + u[4] * v[v.size - 1] + u[1:3].sum(),
    "stack": lambda a, u, v, rng: e.stack([a, u[1] * a, 2.0, v.sum() / v.size, u[0]]) * u,
    "matvec": lambda a, u, v, rng: rng.normal(size=(v.size, u.size)) @ (u * a) + v,
    "wide matvec": lambda a, u, v, rng: rng.normal(size=(u.size, v.size)) @ v * u,
    "nested sums": lambda a, u, v, rng: (v - v.sum() / v.size) * f.exp(u * (v * v).sum() / v.size).sum(),
    "spread": lambda a, u, v, rng: e.spread(a * a, v.size) + e.total(a, v.size) / v.size,
    "recurrence": lambda a, u, v, rng: e.recurrence(v * a, 0.2 * u, np.arange(v.size) % 11),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation_at_ragged_lengths(name):
    rng = np.random.default_rng(1)
    for rows, processor in [*((rows, host()) for rows in (1, 31, 32, 33, 67)), (19, Processor(2)), (19, Processor(8))]:
        nodes = inputs(rows)
        assert_compiles_right(external.sin(OPERATIONS[name](*nodes, rng)).sum(), nodes, rng, processor)


@pytest.mark.parametrize("rows", [3, 33, 1000, 4099])
def test_padding_stays_out_of_sums_over_rows(rows):
    rng = np.random.default_rng(rows)
    (a, u, _), group = inputs(rows), rng.integers(5, size=rows)
    mean = a + u[group] + rng.normal(size=(rows, 5)) @ u
    assert_compiles_right(e.total_over_rows(f.log(rng.uniform(1, 2, rows) + f.square(mean)), rows) / rows, [a, u], rng)


def random_graph(rng, nodes):
    """Each step joins two earlier values, brought to one length by a lookup, a product or a sum."""
    pool, squashes = list(nodes), (f.tanh, f.inv_logit, f.normal_cdf, lambda x: f.log1p(f.square(x)))
    joins = (e.add, e.subtract, e.multiply, f.log_sum_exp, lambda x, y: e.where(x < 0.4, x * y, f.exp(y)))
    for _ in range(12):
        x, y = pool[-1 - rng.integers(3)], pool[rng.integers(len(pool))]
        if x.size and y.size and (x.size != y.size or rng.random() < 0.3):
            y = [
                y[rng.integers(y.size, size=x.size)],
                e.scatter(y, rng.integers(x.size, size=y.size), x.size),
                rng.normal(size=(x.size, y.size)) @ y,
                y.sum(),
                y[int(rng.integers(y.size))],
            ][rng.integers(5)]
        data = rng.normal(size=x.size) if x.size else rng.normal()
        pool.append(joins[rng.integers(len(joins))](x * data, squashes[rng.integers(len(squashes))](y)))
    return sum(each.sum() for each in pool[-4:])


@pytest.mark.parametrize("seed", range(24))
def test_random_graph(seed):
    rng = np.random.default_rng(seed)
    nodes = inputs(int(rng.integers(1, 70)), int(rng.integers(1, 20)))
    assert_compiles_right(random_graph(rng, nodes), nodes, rng, PROCESSORS[seed % 4])


@pytest.mark.parametrize("lines", [1, 7, 40])
def test_a_function_divided_into_parts_computes_the_same(lines, monkeypatch):
    monkeypatch.setattr(parts, "LINES_IN_PART", lines)
    monkeypatch.setattr(parts, "LONGEST_UNDIVIDED", 2 * lines)
    monkeypatch.setattr(loops, "MOST_CARRIED", lines - 1)
    monkeypatch.setattr(compiled, "_kernels", OrderedDict())
    rng, nodes = np.random.default_rng(lines), inputs(37)
    every_operation = sum(external.sin(operation(*nodes, rng)).sum() for operation in OPERATIONS.values())
    assert_compiles_right(every_operation, nodes, rng)
    for processor in PROCESSORS:
        rows = e.total_over_rows(f.tanh(OPERATIONS["choices"](*nodes, rng)), 37)
        assert_compiles_right(random_graph(rng, nodes) + rows, nodes, rng, processor)
    assert all(slots[-1].kind == "doubles" for _, slots in compiled._kernels.values())


UNTAKEN = {
    "vector": lambda a, u, v: e.where(v > 5, f.sqrt(v - 5) * f.log(-a), v * a),
    "number": lambda a, u, v: e.where(a < 5, a, f.sqrt(a - 5) * f.log(-v).sum()),
    "nested": lambda a, u, v: e.where(v > 5, e.where(v > 0, f.sqrt(-v), 1 / (v - v)), v),
    "through a lookup": lambda a, u, v: e.where(v > 5, f.sqrt(-u)[np.arange(v.size) % 5], v),
    "elements that no row looks up": lambda a, u, v: f.sqrt(u * [1, 1, -1, 1, 0])[np.resize([0, 1, 3], v.size)] * v,
    "elements outside a slice": lambda a, u, v: f.log(a * u * [0, 1, 1, 1, 1])[1:],
    "all but one element": lambda a, u, v: f.sqrt(a * u * [-1, 1, -1, -1, 0])[1] * v,
    "through a product": lambda a, u, v: e.where(v > 5, np.ones((v.size, 5)) @ f.sqrt(-u), v),
    "missing data": lambda a, u, v: e.where(np.arange(v.size) % 2, a * np.resize([nan, 2], v.size), v),
    "weight of zero": lambda a, u, v: e.scale(np.arange(v.size) % 2, f.sqrt(v - np.resize([5, 0], v.size))),
}


@pytest.mark.parametrize("name", UNTAKEN)
def test_what_is_not_taken_leaks_no_nan(name):
    nodes = inputs(21)
    assert_compiles_right(UNTAKEN[name](*nodes).sum(), nodes, np.random.default_rng(0))


@pytest.mark.parametrize("gap", [nan, np.inf])
def test_code_for_finite_data_is_not_reused_for_data_with_gaps(gap):
    a, _, v = inputs(21)
    for untaken in (1, gap):
        output = e.where(np.arange(21) % 2, a * np.resize([untaken, 2.0], 21), v * v).sum()
        assert_compiles_right(output, [a, v], np.random.default_rng(0))


def test_code_that_looks_up_every_element_is_not_reused_where_one_is_skipped():
    _, u, _ = inputs(21)
    for last, looked_up in ((1, 5), (-1, 4)):
        output = f.sqrt(u * [1, 1, 1, 1, last])[np.arange(21) % looked_up].sum()
        assert_compiles_right(output, [u], np.random.default_rng(0))


def test_a_choice_of_rows_tells_short_lived_arrays_apart():
    choose = RowChoice(np.array([1]))
    assert [choose(np.arange(first, first + 3))[0] for first in range(9)] == list(range(1, 10))


def test_the_rows_of_a_stack_differ():
    a = e.placeholder("a")
    stacked = e.stack([a, 2 * a, 3 * a])
    assert row_data([stacked]) is None
    assert evaluate([RowChoice(np.array([2, 0]))(stacked)], {"a": np.ones(1)})[0].tolist() == [[3], [1]]


def logistic_regression(rows, columns, rng, processor=None):
    b = e.placeholder("b", columns)
    x, y, sd = rng.normal(size=(rows, columns)), rng.integers(2, size=rows) * 1.0, np.float64(rng.uniform(1, 2))
    output = e.total_over_rows(f.log_chance(y, f.inv_logit(x @ b)), rows) - f.square(b / sd).sum()
    position = rng.normal(size=columns)
    expected = -np.logaddexp(0, (1 - 2 * y) * (x @ position)).sum() - ((position / sd) ** 2).sum()
    code = Compiled(output, [b], processor=processor).workspace()
    assert code(position)[0] == pytest.approx(expected, rel=1e-12)
    return code


def test_new_data_and_sizes_compile_nothing():
    rng = np.random.default_rng(0)
    codes = [logistic_regression(rows, columns, rng) for rows, columns in [(100, 3), (100, 3), (57, 7), (5000, 2)]]
    assert len({each.code for each in codes}) == 1


@pytest.mark.parametrize("lanes", [2, 4, 8])
def test_rows_go_through_vector_instructions(lanes, monkeypatch):
    texts, parse = [], machine.llvm.parse_assembly
    monkeypatch.setattr(machine.llvm, "parse_assembly", lambda text: texts.append(text) or parse(text))
    # A processor of its own, so that nothing is in the cache.
    processor = Processor(lanes, host().name, host().features + "," + host().features)
    logistic_regression(100, 3, np.random.default_rng(0), processor)
    widths = {int(width) for width in re.findall(r"fmul contract <(\d+) x double>", "".join(texts))}
    assert widths
    assert all(width % lanes == 0 for width in widths)
    generator = machine.llvm.Target.from_default_triple().create_target_machine(processor.name, processor.features)
    assembly = "".join(generator.emit_assembly(parse(text)) for text in texts)
    assert re.search(r"mulpd|fmul\s+v\d+\.2d|fmul\.2d", assembly)
    assert not re.search(r"\b_?(exp|log|log1p)\b", assembly)


@pytest.mark.parametrize(
    ("misuse", "advice"),
    [
        (lambda a, u, v: u + v, "lengths 5 and 7"),
        (lambda a, u, v: u[5], "no position 5"),
        (lambda a, u, v: a[0], "can't be indexed"),
        (lambda a, u, v: np.ones((2, 3)) @ u, "can't multiply"),
        (lambda a, u, v: np.floor(a), "credibly.math"),
        (lambda a, u, v: Compiled(f.digamma(a), [a]), "no derivative"),
    ],
)
def test_misuse_is_refused(misuse, advice):
    with pytest.raises(ModelError, match=advice):
        misuse(*inputs(7))
