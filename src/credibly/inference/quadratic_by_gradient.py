"""A quadratic approximation for a `Model`'s hierarchical parameters, from differences of the likelihood's gradient."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from credibly.distributions.real import Symmetric
from credibly.distributions.truncated import Truncated
from credibly.inference.blocks import StandardisedParameter
from credibly.kernel import expr as e
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import Value
from credibly.kernel.gradient import gradient
from credibly.kernel.graph import merged
from credibly.model.blocks import Block, Parameter, Values
from credibly.model.graph import ModelGraph
from credibly.model.levels import Effects

MOST_DENSE = 300  # a hierarchical vector up to this long shares the dense metric with the other parameters
MOST_COEFFICIENTS = 50  # the linear term follows each other unbounded parameter up to this long
MOST_PROBES = 32  # how many differences are spent on elements that affect each other
STEP = 1e-5  # for differences, as a share of a value's size


def location_scale_prior(block: Block) -> Symmetric | None:
    """The prior of an unbounded parameter, if it has a location and a scale and rests on other parameters."""
    if not isinstance(block, Parameter) or block.in_lprior or block.below or block.above or block.ignored is not None:
        return None
    base = block.prior.base if isinstance(block.prior, Truncated) else block.prior
    return base if isinstance(base, Symmetric) else None


class QuadraticByGradient:
    """It needs to know nothing of how the parameters enter the likelihood."""

    def __init__(self, graph: ModelGraph) -> None:
        self.graph = replace(graph, blocks=list(map(_non_centred, graph.blocks)))
        self.is_exact = not graph.observations
        self._log_likelihood = e.as_expr(sum(e.total(each.log_lik(), each.size) for each in graph.observations))
        parameters = [block for block in graph.blocks if isinstance(block, Parameter)]
        free = [block for block in parameters if block.in_lprior and not (block.below or block.above)]
        self._coefficients = [block for block in free if (block.size or 1) <= MOST_COEFFICIENTS]

    def standardised(self, values: Values, near_mode: bool) -> ModelGraph:
        blocks = [
            self._approximated(block, values, near_mode) if isinstance(block, StandardisedParameter) else block
            for block in self.graph.blocks
        ]
        return replace(self.graph, blocks=blocks).in_order()

    def _approximated(self, block: StandardisedParameter, values: Values, near_mode: bool) -> Block:
        (vector,) = block.sets[0].vectors
        size, point = vector.size or 1, values[block.key]
        output, variable = merged([self._log_likelihood, vector])
        (derivative,) = gradient(output, [variable])

        def differences(key: str, steps: np.ndarray) -> np.ndarray:
            """How the gradient changes with each column of steps in the values under this key."""
            low, high = (evaluate([derivative], {**values, key: values[key] + sign * steps})[0] for sign in (-0.5, 0.5))
            return _finite(np.broadcast_to(high - low, (size, steps.shape[-1])))

        def times_curvature(columns: np.ndarray) -> np.ndarray:
            step = STEP * max(np.abs(point).max(), 1)
            return -differences(block.key, step * (columns if vector.size else columns[0])) / step

        curvature = _curvatures(times_curvature, size)
        here = np.broadcast_to(evaluate([derivative], values)[0], (size, 1))[:, 0] if near_mode else 0
        constant = _finite(here + curvature * np.ravel(point))
        if vector.size is None:
            return replace(block, curvature=[[curvature[0]]], linear=[constant[0]])
        # What a coefficient explains, the elements needn't, so the linear term moves with the coefficients.
        linear: Value = constant
        for other in self._coefficients:
            steps = STEP * np.maximum(np.abs(np.ravel(values[other.key])), 1)
            change = differences(other.key, np.diag(steps) if other.size else steps) / steps
            moved = other.value - values[other.key][..., 0]
            linear = linear + (e.matvec(change, moved) if other.size else change[:, 0] * moved)
        return replace(block, curvature=[[curvature]], linear=[linear])


def _non_centred(block: Block) -> Block:
    if not isinstance(block, Parameter) or (prior := location_scale_prior(block)) is None:
        return block

    def standard_log_density(z: Value) -> Value:
        return prior.standard_log_density(z) + prior.log_validity()

    effects = Effects((block.value,), [[prior.sigma]], (block.size or 1) > MOST_DENSE, prior.mu, standard_log_density)
    return StandardisedParameter([effects], key=block.key, names=block.names, prior_inputs=block.needs())


def _finite(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values, posinf=0, neginf=0)


def _curvatures(times_curvature: Callable[[np.ndarray], np.ndarray], size: int) -> np.ndarray:
    """The likelihood's curvature in each element. `times_curvature` multiplies columns by minus its Hessian.

    Where each row of data uses one element, a step in all of them at once shows it. Where rows use differences, as
    after `a - a.mean()`, that step changes nothing, so the elements are moved one at a time. Past `MOST_PROBES` they
    move in sets, with random signs so that their effects on each other cancel.
    """
    signs = np.random.default_rng(0).choice([-1.0, 1.0], size)
    signs[:2] = (1, -1)[:size]
    together, apart = times_curvature(np.column_stack([np.ones(size), signs])).T
    if np.allclose(together, signs * apart, rtol=1e-3, atol=0):
        return np.maximum(together, 0)
    alone = np.empty(size)
    for first in range(min(size, MOST_PROBES)):
        chosen = np.arange(size) % MOST_PROBES == first
        alone[chosen] = (signs * times_curvature((signs * chosen)[:, None])[:, 0])[chosen]
    return np.maximum(np.maximum(together, alone), 0)
