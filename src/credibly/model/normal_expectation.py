"""The expectation of an expression, some of whose inputs are jointly normal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import reduce
from itertools import islice
from operator import itemgetter
from typing import overload

import numpy as np

from credibly.families.links import Link
from credibly.kernel import expr as e
from credibly.kernel import functions as f
from credibly.kernel import small_matrices as m
from credibly.kernel.evaluate import Evaluator
from credibly.kernel.expr import Expr, Op, Value
from credibly.kernel.graph import Rewrite, ordered
from credibly.model.quadrature import Rule, rules_by_sd

REMOTE = 5.0  # sds from the mean


class Form(Enum):
    """How an expression depends on the normal inputs. Each c is free of them."""

    CONSTANT = auto()
    SHIFTED = auto()  # x + c
    LINEAR = auto()
    EXPONENTIAL = auto()  # a sum of terms like c * exp(x + c)
    OTHER = auto()


def _form(node: Expr, args: Sequence[Form]) -> Form:
    varying = [form for form in args if form is not Form.CONSTANT]
    linear = all(form in (Form.SHIFTED, Form.LINEAR) for form in varying)
    scaled = node.op in (e.multiply, e.negative) or (node.op is e.divide and args[1] is Form.CONSTANT)
    if not varying:
        return Form.CONSTANT
    if node.op is e.add and varying == [Form.SHIFTED]:
        return Form.SHIFTED
    if node.op is f.exp and varying == [Form.SHIFTED]:
        return Form.EXPONENTIAL
    if node.op in (e.add, e.subtract) or (scaled and len(varying) == 1):
        return Form.LINEAR if linear else Form.EXPONENTIAL if set(varying) == {Form.EXPONENTIAL} else Form.OTHER
    return Form.OTHER


class _WithValues(Rewrite):
    """Replace some nodes. Parts that use none of them are shared, not copied."""

    def __init__(self, values: Mapping[Expr, Expr]) -> None:
        super().__init__()
        self.image.update(values)


def _quadrature(
    parts: Sequence[Expr], constants: Sequence[Expr], inputs: Sequence[Expr], normal: "NormalInputs"
) -> list[Expr]:
    """The parts' expectations. `constants` are all that they read besides the normal `inputs`.

    The loop over the points runs inside one operation, so that the graph stays small however many there are.
    """
    named = {node: e.placeholder(f"#{at}", node.size) for at, node in enumerate(constants)}
    integrand, keys = Evaluator(list(map(_WithValues(named), parts))), [each.payload for each in inputs]
    factor, (largest_sds, rules) = normal.factor(keys), rules_by_sd(len(keys), [normal.links.get(key) for key in keys])
    # An integrand that looks up other entries, as a sum over each row's possible counts does, needs all rows at once.
    all_rows = any(node.op is e.INDEX for node in constants)

    def by_rule(rule: Rule, arrays: list[np.ndarray], sums: np.ndarray) -> np.ndarray:
        values, remote = iter(arrays), np.zeros_like(sums)
        at_point = {each.payload: next(values) for each in named.values()}
        normals = [(key, next(values), [next(values) for _ in row]) for key, row in zip(keys, factor, strict=True)]
        for z, weight in zip(rule.points.tolist(), rule.weights.tolist(), strict=True):
            at_point |= {key: mean + m.dot(row, z) for key, mean, row in normals}
            totals = remote if max(map(abs, z)) > REMOTE else sums
            for total, value in zip(totals, integrand(at_point), strict=True):
                total += weight * value
        return np.stack([sums + remote, remote])

    def integrate(*arrays: np.ndarray) -> np.ndarray:
        whole_arrays, by_cell = (arrays[: len(constants)], arrays[len(constants) :]) if all_rows else ((), arrays)
        shape = np.broadcast_shapes(((inputs[0].size or 1) if all_rows else 1, 1), *map(np.shape, by_cell))
        entries = iter(arrays[len(constants) :])
        variances = [sum(entry**2 for entry in list(islice(entries, 1 + len(row)))[1:]) for row in factor]
        # Each row and draw has its own rule, so that no value depends on which other rows were asked for.
        choices = np.searchsorted(largest_sds, np.sqrt(np.broadcast_to(reduce(np.maximum, variances), shape)))
        results = np.empty((2, len(parts), *shape))
        for choice in np.flatnonzero(np.bincount(choices.ravel())):
            cells = choices == choice
            own = [np.broadcast_to(each, shape) for each in by_cell]
            if all_rows:
                sums = by_rule(rules[choice], [*whole_arrays, *own], np.zeros((len(parts), *shape)))[:, :, cells]
            else:
                sums = by_rule(rules[choice], [each[cells] for each in own], np.zeros((len(parts), cells.sum())))
            results[:, :, cells] = sums
        # Where remote groups make up the mean in many draws, it has no finite value: exp(sigma^2) with a log link.
        whole, remote = np.abs(results)
        unbounded = (remote > np.maximum(0.5 * whole, 1)).any(axis=(0, 1))
        return results[0] if unbounded.mean() < 0.025 else whole * np.nan

    arguments = [
        *constants,
        *(value for key, row in zip(keys, factor, strict=True) for value in (normal.means[key], *row)),
    ]
    integrals = Expr(Op("integrals", integrate), tuple(map(e.as_expr, arguments)), inputs[0].size)
    averages = [Op("integral", itemgetter(at))(integrals) for at in range(len(parts))]
    if all_rows and (size := inputs[0].size):
        # A scatter changes no value here, but code that chooses rows stops at one and takes them from its result.
        return [e.as_expr(e.scatter(each, np.arange(size), size)) for each in averages]
    return averages


@dataclass(frozen=True)
class NormalInputs:
    """Each input, by its key, is its mean plus its loadings on the same independent standard normals."""

    means: Mapping[str, Value]
    loadings: Mapping[str, Sequence[Value]]
    links: Mapping[str, Link]  # for the inputs whose effect is no steeper than their inverse link

    @overload
    def expectation(self, value: Value) -> Expr: ...
    @overload
    def expectation(self, value: tuple[Value, ...]) -> tuple[Expr, ...]: ...
    def expectation(self, value: Value | tuple[Value, ...]) -> Expr | tuple[Expr, ...]:
        """The value's expectation: in closed form if it is linear or exponential in the inputs, else by quadrature."""
        parts = [e.as_expr(part) for part in (value if isinstance(value, tuple) else (value,))]
        forms: dict[Expr, Form] = {}
        inputs = []
        for node in ordered(parts):
            if is_normal := node.op is e.INPUT and node.payload in self.means:
                inputs.append(node)
            forms[node] = Form.SHIFTED if is_normal else _form(node, [forms[arg] for arg in node.args])
        keys, found = [node.payload for node in inputs], {forms[part] for part in parts}
        if Form.OTHER in found or (Form.EXPONENTIAL in found and len(found) > 1):
            read = [*parts, *(arg for node, form in forms.items() if form is not Form.CONSTANT for arg in node.args)]
            constants = [
                node for node in dict.fromkeys(read) if forms[node] is Form.CONSTANT and node.op is not e.LITERAL
            ]
            averages = _quadrature(parts, constants, inputs, self)
        else:
            shifts = [0.5 * self._covariance(key, key) if Form.EXPONENTIAL in found else 0 for key in keys]
            at = {
                node: e.spread(self.means[node.payload] + shift, node.size or 1)
                for node, shift in zip(inputs, shifts, strict=True)
            }
            averages = list(map(_WithValues(at), parts))
        return tuple(averages) if isinstance(value, tuple) else averages[0]

    def _covariance(self, a: str, b: str) -> Value:
        return m.dot(self.loadings[a], self.loadings[b])

    def factor(self, keys: Sequence[str]) -> m.Lower:
        # The small additions keep it finite where an input has no variance, or none beyond the others'.
        return m.cholesky(
            [
                [*(self._covariance(a, b) for b in keys[:i]), self._covariance(a, a) * (1 + 1e-12) + 1e-200]
                for i, a in enumerate(keys)
            ]
        )
