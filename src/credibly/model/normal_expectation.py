"""The expectation of an expression, some of whose inputs are jointly normal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from itertools import product

import numpy as np

from credibly.errors import ModelError
from credibly.kernel import expr as e
from credibly.kernel import functions as f
from credibly.kernel import small_matrices as m
from credibly.kernel.expr import Expr, Value
from credibly.kernel.graph import Rewrite, inputs_of, ordered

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


class _WithInputs(Rewrite):
    """Replace some inputs. Parts that don't use them are shared, not copied."""

    def __init__(self, values: Mapping[str, Value]) -> None:
        super().__init__()
        self.values = values

    def rebuilt(self, node: Expr, args: tuple[Expr, ...]) -> Expr:
        if node.op is e.INPUT and node.payload in self.values:
            return e.spread(self.values[node.payload], node.size or 1)
        unchanged = all(new is old for new, old in zip(args, node.args, strict=True))
        return node if unchanged else Expr(node.op, args, node.size, node.payload)


@dataclass(frozen=True)
class NormalInputs:
    """Each input, by its key, is its mean plus its loadings on the same independent standard normals."""

    means: Mapping[str, Value]
    loadings: Mapping[str, Sequence[Value]]

    def expectation(self, value: Value) -> Value:
        """It is exact where the value is linear or exponential in the inputs, and otherwise found by quadrature."""
        parts = value if isinstance(value, tuple) else (value,)
        keys = [key for key in self.means if key in inputs_of(*parts)]
        forms = {self._form_of(part) for part in parts}
        if forms <= {Form.CONSTANT, Form.SHIFTED, Form.LINEAR}:
            points, weights = [self.means], [1.0]
        elif forms <= {Form.CONSTANT, Form.EXPONENTIAL}:
            points, weights = [{key: self.means[key] + 0.5 * self._covariance(key, key) for key in keys}], [1.0]
        else:
            points, weights = self._quadrature(keys)
        at_points = [_WithInputs(point) for point in points]
        averages = tuple(m.dot(weights, [at(part) for at in at_points]) for part in parts)
        return averages if isinstance(value, tuple) else averages[0]

    def _form_of(self, value: Value) -> Form:
        root = e.as_expr(value)
        forms: dict[Expr, Form] = {}
        for node in ordered([root]):
            is_normal = node.op is e.INPUT and node.payload in self.means
            forms[node] = Form.SHIFTED if is_normal else _form(node, [forms[arg] for arg in node.args])
        return forms[root]

    def _covariance(self, a: str, b: str) -> Value:
        return m.dot(self.loadings[a], self.loadings[b])

    def _quadrature(self, keys: Sequence[str]) -> tuple[list[Mapping[str, Value]], list[float]]:
        # The small additions keep the factor finite where an input has no variance, or none beyond the others'.
        covariance = [
            [*(self._covariance(a, b) for b in keys[:i]), self._covariance(a, a) * (1 + 1e-12) + 1e-200]
            for i, a in enumerate(keys)
        ]
        rows, (points, weights) = list(zip(keys, m.cholesky(covariance), strict=True)), _rule(len(keys))
        return [{key: self.means[key] + m.dot(row, z) for key, row in rows} for z in points.tolist()], weights.tolist()
