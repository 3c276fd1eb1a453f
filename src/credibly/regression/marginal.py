"""Average over the population of groups, by quadrature over what their effects add to each predictor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from credibly.distributions.base import Distribution
from credibly.errors import ArgumentError, ModelError
from credibly.kernel import small_matrices as m
from credibly.kernel.expr import Value
from credibly.model.observation import Observation
from credibly.regression.predictor import Predictor
from credibly.regression.response import Response
from credibly.regression.terms.group import MARGINAL
from credibly.regression.terms.term import View

NODES_BY_DIMENSIONS = {2: 15, 3: 7, 4: 5}


@dataclass(eq=False)
class Averaged(Distribution):
    """Known only by its mean."""

    value: Value

    def mean(self) -> Value:
        return self.value


def weighted_sum(weights: Sequence[float], values: Sequence[Value]) -> Value:
    if isinstance(values[0], tuple):
        return tuple(m.dot(weights, column) for column in zip(*values, strict=True))
    return m.dot(weights, values)


def _rule(dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights for a standard normal. An even grid follows a steep inverse link better than Hermite's."""
    if dimensions == 1:
        nodes = np.linspace(-9, 9, 61)
        return nodes, np.exp(-0.5 * nodes**2)
    if dimensions not in NODES_BY_DIMENSIONS:
        raise ModelError(f"re_formula='marginal' can average over the group terms of 4 predictors, not {dimensions}.")
    return np.polynomial.hermite_e.hermegauss(NODES_BY_DIMENSIONS[dimensions])


def quadrature(
    response: Response, predictors: Mapping[str, Predictor], view: View
) -> Iterator[tuple[float, dict[str, Value]]]:
    """Weights that sum to 1, each with the predictors' values at its node."""
    sets = list(
        dict.fromkeys(
            each for predictor in predictors.values() for term in predictor.groups for each in term.grouping.sets
        )
    )
    loadings = []  # of each predictor on independent standard normals
    for predictor in predictors.values():
        loads = {
            id(vector): load
            for term in predictor.groups
            for vector, load in zip(term.vectors, term.loads(view), strict=True)
        }
        rows = [([loads.get(id(vector), 0) for vector in each.effects.vectors], each.effects.factor) for each in sets]
        loadings.append([m.dot(row[k:], m.column(factor, k, k)) for row, factor in rows for k in range(len(row))])
    # The tiny addition keeps the factor finite in rows that the effects don't reach.
    factor = m.cholesky([[m.dot(a, b) + 1e-200 * (a is b) for b in loadings[: i + 1]] for i, a in enumerate(loadings)])
    centres = {name: response.value(name, view, {}) for name in predictors}
    nodes, weights = _rule(len(predictors))
    for point in product(zip(nodes.tolist(), (weights / weights.sum()).tolist(), strict=True), repeat=len(predictors)):
        z, shares = zip(*point, strict=True)
        yield (
            float(np.prod(shares)),
            {name: centre + m.dot(row, z) for (name, centre), row in zip(centres.items(), factor, strict=True)},
        )


def predicted(response: Response, view: View) -> Observation:
    """The response's observation as the view's request asks for it."""
    request = view.request
    assert request is not None
    involved = {name: response.predictors[name] for name in response.involved(response.wanted(request))}
    varying = {name: predictor for name, predictor in involved.items() if predictor.groups}
    if request.re_formula != MARGINAL or not varying:
        return response.observation(view)
    if request.purpose in ("predict", "log_lik") or any(
        term.spec.membership for each in varying.values() for term in each.groups
    ):
        raise ArgumentError(
            "re_formula='marginal' is for means, and not for mm() terms. For outcomes in new groups, give the rows new "
            "labels and pass allow_new_levels=True."
        )
    if response.serial and request.incl_autocor and "mu" in involved:
        raise ArgumentError(
            f"re_formula='marginal' leaves out each series' own past, so with {response.serial.label} it needs "
            "incl_autocor=False."
        )
    points = list(quadrature(response, varying, view))
    weights, nodes = [weight for weight, _ in points], [response.observation(view, values) for _, values in points]
    averaged = replace(
        nodes[0],
        linear={name: weighted_sum(weights, [each.linear[name] for each in nodes]) for name in nodes[0].linear},
        parameters={
            name: weighted_sum(weights, [each.parameters[name] for each in nodes]) for name in nodes[0].parameters
        },
    )
    if request.purpose == "linpred":
        return averaged
    return replace(averaged, distribution=Averaged(weighted_sum(weights, [each.distribution.mean() for each in nodes])))
