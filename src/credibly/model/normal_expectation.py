"""The expectation of an expression, some of whose inputs are jointly normal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from itertools import product
from operator import itemgetter

import numpy as np

from credibly.errors import ModelError
from credibly.kernel import expr as e
from credibly.kernel import functions as f
from credibly.kernel import small_matrices as m
from credibly.kernel.evaluate import Evaluator
from credibly.kernel.expr import Expr, Op, Value
from credibly.kernel.graph import Rewrite, ordered

HERMITE_NODES = {2: 15, 3: 7, 4: 5}  # along each axis, by the number of inputs
SOBOL_PAIRS = 256
MOST_INPUTS = 20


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


@cache
def _rule(dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """Points, a row each, and their weights, for integrating over independent standard normals."""
    if dimensions == 1:  # an even grid follows a steep inverse link better than Hermite's nodes do
        points = np.linspace(-9, 9, 61)[:, None]
        weights = np.exp(-0.5 * points[:, 0] ** 2)
    elif dimensions in HERMITE_NODES:
        nodes, shares = np.polynomial.hermite_e.hermegauss(HERMITE_NODES[dimensions])
        points = np.array(list(product(nodes, repeat=dimensions)))
        weights = np.prod(list(product(shares, repeat=dimensions)), axis=1)
    elif dimensions <= MOST_INPUTS:
        from scipy.stats import norm, qmc

        half = norm.ppf(qmc.Sobol(dimensions, seed=0).random(SOBOL_PAIRS))
        # Mirrored and whitened, the points have exactly the normal's moments up to the third.
        half = np.linalg.solve(np.linalg.cholesky(half.T @ half / len(half)), half.T).T
        points, weights = np.vstack([half, -half]), np.ones(2 * SOBOL_PAIRS)
    else:
        raise ModelError(
            f"re_formula='marginal' can average over the group terms of {MOST_INPUTS} predictors, not {dimensions}. "
            "Pass re_formula=None for the fitted groups, or 'NA' for a typical one."
        )
    return points, weights / weights.sum()


class _WithValues(Rewrite):
    """Replace some nodes. Parts that use none of them are shared, not copied."""

    def __init__(self, values: Mapping[Expr, Expr]) -> None:
        super().__init__()
        self.image.update(values)

    def rebuilt(self, node: Expr, args: tuple[Expr, ...]) -> Expr:
        unchanged = all(new is old for new, old in zip(args, node.args, strict=True))
        return node if unchanged else Expr(node.op, args, node.size, node.payload)


def _quadrature(
    parts: Sequence[Expr], constants: Sequence[Expr], inputs: Sequence[Expr], means: Sequence[Value], factor: m.Lower
) -> list[Expr]:
    """The parts' expectations. `constants` are all that they read besides the normal `inputs`.

    The loop over the points runs inside one operation, so that the graph stays small however many there are.
    """
    named = {node: e.placeholder(f"#{at}", node.size) for at, node in enumerate(constants)}
    integrand, (points, weights) = Evaluator(list(map(_WithValues(named), parts))), _rule(len(inputs))

    def integrate(*arrays: np.ndarray) -> list[np.ndarray]:
        values = iter(arrays)
        given = {each.payload: next(values) for each in named.values()}
        normals = [
            (each.payload, next(values), [next(values) for _ in row]) for each, row in zip(inputs, factor, strict=True)
        ]
        sums = [np.zeros(())] * len(parts)
        for z, weight in zip(points.tolist(), weights.tolist(), strict=True):
            given |= {key: mean + m.dot(row, z) for key, mean, row in normals}
            sums = [total + weight * value for total, value in zip(sums, integrand(given), strict=True)]
        return sums

    arguments = [*constants, *(value for mean, row in zip(means, factor, strict=True) for value in (mean, *row))]
    integrals = Expr(Op("integrals", integrate), tuple(map(e.as_expr, arguments)), inputs[0].size)
    return [Op("integral", itemgetter(at))(integrals) for at in range(len(parts))]


@dataclass(frozen=True)
class NormalInputs:
    """Each input, by its key, is its mean plus its loadings on the same independent standard normals."""

    means: Mapping[str, Value]
    loadings: Mapping[str, Sequence[Value]]

    def expectation(self, value: Value) -> Value:
        """It is exact where the value is linear or exponential in the inputs, and otherwise found by quadrature."""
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
            averages = _quadrature(parts, constants, inputs, [self.means[key] for key in keys], self._factor(keys))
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

    def _factor(self, keys: Sequence[str]) -> m.Lower:
        # The small additions keep it finite where an input has no variance, or none beyond the others'.
        return m.cholesky(
            [
                [*(self._covariance(a, b) for b in keys[:i]), self._covariance(a, a) * (1 + 1e-12) + 1e-200]
                for i, a in enumerate(keys)
            ]
        )
