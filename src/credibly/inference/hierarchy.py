"""Standardise a told model's hierarchical parameters by their own data, as a regression's group levels are."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from credibly.inference.pilot import settled
from credibly.kernel import expr as e
from credibly.kernel.evaluate import evaluate
from credibly.kernel.gradient import gradient
from credibly.kernel.graph import merged
from credibly.model.blocks import Block, Parameter, Values
from credibly.model.graph import ModelGraph

MOST_DENSE, MOST_COEFFICIENTS, MOST_PROBES = 300, 50, 32


def _curvatures(bend: Callable[[np.ndarray], np.ndarray], size: int) -> np.ndarray:
    """The likelihood's curvature in each element. `bend` multiplies columns by its matrix of second derivatives.

    Where each row of data uses one element, a step in all of them at once shows it. Where rows use differences, as
    after `a - a.mean()`, that step changes nothing, so the elements are moved one at a time. Past `MOST_PROBES` they
    move in sets, with random signs so that their effects on each other cancel.
    """
    signs = np.random.default_rng(0).choice([-1.0, 1.0], size)
    signs[:2] = (1, -1)[:size]
    together, apart = bend(np.column_stack([np.ones(size), signs])).T
    if np.allclose(together, signs * apart, rtol=1e-3, atol=0):
        return np.maximum(together, 0)
    alone = np.empty(size)
    for first in range(min(size, MOST_PROBES)):
        chosen = np.arange(size) % MOST_PROBES == first
        alone[chosen] = (signs * bend((signs * chosen)[:, None])[:, 0])[chosen]
    return np.maximum(np.maximum(together, alone), 0)


def _informed(
    block: Parameter, graph: ModelGraph, coefficients: list[Parameter], values: Values, *, near_mode: bool
) -> Parameter:
    """With the likelihood's curvature in each element, and its pull, which is linear in the coefficients."""
    total = sum(e.total(each.log_lik(), each.size) for each in graph.observations)
    output, variable = merged([e.as_expr(total), block.value])
    slope = gradient(output, [variable])[0]

    def slopes(key: str, steps: np.ndarray) -> np.ndarray:
        """How the gradient changes with each column of steps."""
        low, high = (evaluate([slope], {**values, key: values[key] + sign * steps})[0] for sign in (-0.5, 0.5))
        return np.nan_to_num(np.broadcast_to(high - low, (block.size or 1, steps.shape[-1])), posinf=0, neginf=0)

    def elements(values: np.ndarray) -> np.ndarray:
        return values[:, 0] if block.size else values[0, 0]

    def bend(columns: np.ndarray) -> np.ndarray:
        return -slopes(block.key, step * (columns if block.size else columns[0])) / step

    step = 1e-5 * max(np.abs(values[block.key]).max(), 1)
    curvature = elements(_curvatures(bend, block.size or 1)[:, None])
    here = np.broadcast_to(evaluate([slope], values)[0], (block.size or 1, 1)) * near_mode
    pull = np.nan_to_num(elements(here + np.reshape(curvature, (-1, 1)) * values[block.key]), posinf=0, neginf=0)
    for other in coefficients if block.size else ():
        sizes = 1e-5 * np.maximum(np.abs(np.ravel(values[other.key])), 1)
        change = slopes(other.key, np.diag(sizes) if other.size else sizes) / sizes
        moved = other.value - values[other.key][..., 0]
        pull = pull + (change @ moved if other.size else change[:, 0] * moved)
    return replace(block, curvature=curvature, pull=pull, local=(block.size or 1) > MOST_DENSE)


def standardised(graph: ModelGraph) -> ModelGraph:
    """The same posterior, in coordinates that suit elements with much data and with little alike."""
    parameters = [block for block in graph.blocks if isinstance(block, Parameter)]
    hierarchical: list[Block] = [block for block in parameters if block.rescaled()]
    if not (hierarchical and graph.observations):
        return graph
    free = [block for block in parameters if block.in_lprior and not (block.below or block.above)]
    coefficients = [block for block in free if (block.size or 1) <= MOST_COEFFICIENTS]

    def rebuilt(values: Values, near_mode: bool) -> ModelGraph:
        blocks = [
            _informed(block, graph, coefficients, values, near_mode=near_mode)
            if isinstance(block, Parameter) and block in hierarchical
            else block
            for block in graph.blocks
        ]
        return replace(graph, blocks=blocks).in_order()

    return settled(graph, rebuilt)
