"""What a model's structure says about where further modes may lie."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np

from credibly.distributions.base import Distribution, Wrapper
from credibly.distributions.mixture import Mixture
from credibly.distributions.real import StudentT
from credibly.families.custom import Traced
from credibly.inference.blocks import Shifted, SoftplusScale, SpikedGraph, StandardisedParameter
from credibly.inference.density import Density, Placed
from credibly.inference.robust_starts import Residuals
from credibly.kernel import expr as e
from credibly.kernel import functions as f
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import Expr, Value
from credibly.kernel.graph import inputs_of, ordered
from credibly.kernel.rows import RowChoice
from credibly.model.blocks import Block, Derived, Parameter, draws_shape
from credibly.model.graph import ModelGraph
from credibly.model.observation import Observation
from credibly.model.structured import Rising

SAMPLED_ROWS = 500  # the residuals of this many rows tell a fit that follows outliers from one that doesn't

# Operations, by how they bear on whether a predictor is linear in its parameters.
_INVERSE_LINKS = (f.exp, f.inv_logit, f.normal_cdf, f.inv_cloglog, f.log1p_exp)
_LINEAR = (
    *(e.INPUT, e.add, e.subtract, e.negative, e.SUM, e.SPREAD, e.ELEMENT, e.GATHER, e.SCATTER, e.STACK),
    *(e.MATVEC, e.VECMAT),
)
_PRODUCTS = (e.multiply, e.scale)


@dataclass(frozen=True)
class SearchSpace:
    """With the defaults, the search goes no further than the optima that it is given."""

    mode_is_a_spike: bool = False  # whether optimising leads away from the mass, so that there must be no search
    scales: tuple[int, ...] = ()  # the dense coordinates that are logs of scales, or like them
    nonlinear: tuple[int, ...] = ()  # the dense coordinates along which there may be any number of modes
    # The residuals of each response with heavy tails, where a cluster of rows can be fitted or count as outliers.
    heavy_tails: tuple[Residuals, ...] = ()
    # Draws of the dense coordinates from the prior, a row each. NaN where it has none.
    from_prior: Callable[[np.random.Generator, int], np.ndarray] | None = None
    parameters: tuple[int, ...] = ()  # the recorded values that have a prior, and don't follow from others
    rows: int = 0  # of data


def search_space(density: Density) -> SearchSpace:
    graph = density.graph
    dense = [each for each in density.layout if each.place.stop <= density.target.dense]
    nonlinear, with_priors = _nonlinear_blocks(graph), {name for block in graph.blocks for name in block.names}
    return SearchSpace(
        mode_is_a_spike=isinstance(graph, SpikedGraph),
        scales=tuple(axis for each in dense if each.coordinates.is_scale for axis in each.axes),
        nonlinear=tuple(axis for each in dense if each.block in nonlinear for axis in each.axes),
        heavy_tails=tuple(
            partial(_residuals, density, each, distribution)
            for each in graph.observations
            if (distribution := student_t(each))
        ),
        from_prior=partial(_from_prior, dense),
        parameters=tuple(at for at, name in enumerate(density.names) if name in with_priors),
        rows=sum(each.size for each in graph.observations),
    )


def _unwrapped(distribution: Distribution) -> Distribution:
    return _unwrapped(distribution.base) if isinstance(distribution, Wrapper) else distribution


def student_t(observation: Observation) -> StudentT | None:
    """The observation's distribution before any censoring or truncation, if that is a Student t."""
    distribution = _unwrapped(observation.distribution)
    return distribution if isinstance(distribution, StudentT) else None


def _residuals(density: Density, observation: Observation, student: StudentT, positions: np.ndarray) -> np.ndarray:
    coordinates = {
        each.node.payload: positions[each.place].reshape(draws_shape(each.coordinates.size, positions.shape[1]))
        for each in density.layout
    }
    rows = np.random.default_rng(0).choice(observation.size, min(observation.size, SAMPLED_ROWS), replace=False)
    residuals = RowChoice(rows)(cast(Value, observation.y) - student.mu)
    (values,) = evaluate([density.in_coordinates(e.as_expr(residuals))], coordinates)
    return np.broadcast_to(values, (len(rows), positions.shape[1]))


def _nonlinear_inputs(predictor: Value | tuple[Value, ...], positive: set[str]) -> set[str]:
    """The keys that enter non-linearly. An outer inverse link doesn't count, nor does a factor such as an sd."""
    if not isinstance(predictor, Expr):
        return set()
    inputs: dict[Expr, set[str]] = {}
    for node in ordered([predictor]):
        inputs[node] = {node.payload} if node.op is e.INPUT else set().union(*(inputs[arg] for arg in node.args))
    while predictor.op in (*_INVERSE_LINKS, *_PRODUCTS) and len(live := [a for a in predictor.args if inputs[a]]) == 1:
        (predictor,) = live

    def is_linear(node: Expr) -> bool:
        if node.op in _PRODUCTS:
            return any(inputs[arg] <= positive for arg in node.args)
        if node.op is e.divide:
            return not inputs[node.args[1]]
        return node.op in _LINEAR or (node.op is e.where and not inputs[node.args[0]])

    return {key for node in ordered([predictor]) if not is_linear(node) for key in inputs[node]}


def _behind(graph: ModelGraph, keys: set[str]) -> list[Block]:
    """The blocks that these keys name, or are derived from."""
    found = []
    for block in reversed(graph.blocks):
        if keys.intersection(block.defines()):
            found.append(block)
            keys = keys.union(block.needs()) if isinstance(block, Derived) else keys
    return found


def _is_in_users_arithmetic(block: Block) -> bool:
    """Whether the user decides how it enters the likelihood. Ordered thresholds and missing values aren't such."""
    if isinstance(block, StandardisedParameter):
        return True
    return isinstance(block, Parameter) and type(block) in (Parameter, Shifted, SoftplusScale) and not block.in_term


def _nonlinear_blocks(graph: ModelGraph) -> list[Block]:
    """The blocks along which the posterior may have several modes. A generalised linear model has none."""
    own = list(filter(_is_in_users_arithmetic, graph.blocks))
    positive = {block.key for block in own if isinstance(block, Parameter) and _is_positive(block)}
    found = []
    for each in graph.observations:
        if isinstance(_unwrapped(each.distribution), Mixture | Traced):
            found += _behind(graph, set(inputs_of(*each.distribution.values())))
        elif own:
            predictors = each.distribution.values() if each.columns else each.linear.values()
            keys = {key for predictor in predictors for key in _nonlinear_inputs(predictor, positive)}
            found += [block for block in _behind(graph, keys) if block in own]
    return found


def _is_positive(block: Parameter) -> bool:
    return not isinstance(block.lower, Expr) and bool(np.all(block.lower >= 0))


def _from_prior(dense: list[Placed], rng: np.random.Generator, count: int) -> np.ndarray:
    positions = np.full((sum(len(each.axes) for each in dense), count), np.nan)
    for each in dense:
        if (drawn := _coordinates_from_prior(each.block, rng, count)) is not None:
            positions[each.place] = drawn
    return positions.T


def _coordinates_from_prior(block: Block, rng: np.random.Generator, count: int) -> np.ndarray | None:
    """Draws of the block's coordinates, a column each. None if it has no such prior."""
    if (
        not isinstance(block, Parameter)
        or isinstance(block, Rising | Shifted)
        or not block.in_lprior
        or block.improper()
    ):
        return None
    with np.errstate(all="ignore"):
        values = np.atleast_2d(block.simulate(rng, {}, count)[block.key]).T
        return np.transpose(block.unconstrained(values))
