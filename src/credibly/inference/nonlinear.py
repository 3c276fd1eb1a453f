"""Where to look for further modes: the parameters that enter a likelihood non-linearly, and their priors' range."""

import numpy as np

from credibly.distributions.base import Distribution, Wrapper
from credibly.distributions.mixture import Mixture
from credibly.distributions.real import StudentT
from credibly.families.custom import Traced
from credibly.kernel import expr as e
from credibly.kernel import functions as f
from credibly.kernel.expr import Expr, Value
from credibly.kernel.graph import inputs_of, ordered
from credibly.model.blocks import Block, Derived, Parameter
from credibly.model.graph import ModelGraph
from credibly.model.structured import Rising

_INVERSE_LINKS = (f.exp, f.inv_logit, f.normal_cdf, f.inv_cloglog, f.log1p_exp)
_LINEAR = (
    *(e.INPUT, e.add, e.subtract, e.negative, e.SUM, e.SPREAD, e.ELEMENT, e.GATHER, e.SCATTER, e.STACK),
    *(e.MATVEC, e.VECMAT),
)
_PRODUCTS = (e.multiply, e.scale)


def _unwrapped(distribution: Distribution) -> Distribution:
    return _unwrapped(distribution.base) if isinstance(distribution, Wrapper) else distribution


def has_heavy_tails(graph: ModelGraph) -> bool:
    """Whether a cluster of rows can be fitted or be set aside as outliers, each choice being a mode."""
    return any(isinstance(_unwrapped(each.distribution), StudentT) for each in graph.observations)


def _nonlinear_inputs(predictor: Value, positive: set[str]) -> set[str]:
    """An inverse link around the whole doesn't count, and nor does a positive factor, such as an sd."""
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


def nonlinear_blocks(graph: ModelGraph) -> list[Block]:
    """Those along which the posterior may have several modes. A generalised linear model has none."""
    own = [block for block in graph.blocks if type(block) is Parameter and not block.in_term]
    positive = {block.key for block in own if _is_positive(block)}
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


def coordinates_from_prior(block: Block, rng: np.random.Generator, count: int) -> np.ndarray | None:
    """Draws of the block's coordinates, a column each and the first at the mode. None if it has no such prior."""
    if not isinstance(block, Parameter) or isinstance(block, Rising) or not block.in_lprior or block.improper():
        return None
    if isinstance(block.offset, Expr):
        return None
    with np.errstate(all="ignore"):
        values = np.atleast_2d(block.simulate(rng, {}, count)[block.key]).T
        # The mode of the coordinate, and not of the value, which may lie on a bound.
        heights = block.prior.log_density(values) + np.zeros(values.shape)
        heights += np.log(values - block.lower) if block.below else 0
        heights += np.log(block.upper - values) if block.above else 0
        values[0] = np.take_along_axis(values, np.nan_to_num(heights, nan=-np.inf).argmax(axis=0)[None], axis=0)
        return (block.unconstrained(values) if block.below or block.above else values).T
