"""The evidence for an exact value: the posterior's density there over the prior's (Dickey and Lientz 1970)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from credibly.distributions.base import Distribution
from credibly.draws import density, ess_bulk
from credibly.errors import ModelError, listing
from credibly.model.blocks import Block, Derived, Parameter
from credibly.model.graph import ModelGraph

PRIOR_DRAWS, LARGEST_PRIOR_ERROR = 100_000, 0.05
LEAST_BEYOND = 20  # with fewer draws past the point, the posterior's density there can only be bounded
BOUND_CONFIDENCE = 0.999

Quantity = Callable[[Mapping[str, np.ndarray]], np.ndarray]


def evidence_ratio(
    graph: ModelGraph, quantity: Quantity, names: Sequence[str], draws: np.ndarray, chains: int
) -> tuple[float, bool]:
    """The Bayes factor for the quantity being zero, and whether it is only an upper bound.

    `names` are the variables that the quantity reads, and `draws` are its values in the posterior.
    """
    if len(draws) < 10 * LEAST_BEYOND or not np.ptp(draws):
        raise ModelError("there are too few distinct draws")
    prior = _PriorDraws(graph, quantity, names)
    side = 1 if prior.values.min() >= 0 else -1 if prior.values.max() <= 0 else 0
    height, bounded = _posterior_density(draws, chains, side)
    return height / prior.density_at_zero(), bounded


class _LinearParameter(NamedTuple):
    """A parameter in which the quantity is linear, with its draws and the quantity's derivative at each."""

    prior: Distribution
    draws: np.ndarray
    derivatives: np.ndarray
    width: float


class _PriorDraws:
    """Draws from the prior, from which the quantity's prior density at zero is worked out.

    If the quantity is linear in one parameter, its density given the others follows from that parameter's prior.
    Averaging over the others' draws gives the density with no smoothing error, and exactly if there are no others.
    """

    def __init__(self, graph: ModelGraph, quantity: Quantity, names: Sequence[str]) -> None:
        self.graph, self.quantity, self.names = graph.ancestors_of(names), quantity, set(names)
        blocks = self.graph.blocks
        # Whether every variable that the quantity reads has a prior of its own, and isn't derived from others.
        self.direct = self.names <= {name for block in blocks if block.in_lprior for name in block.names}
        if flat := [name for block in blocks for name in block.improper() if self._may_matter(name)]:
            raise ModelError(f"the prior on {listing(flat)} is flat. State a proper one")
        self.count = max(PRIOR_DRAWS // sum(len(block.names) or 1 for block in blocks), 2000)
        self.draws = self.graph.simulate(np.random.default_rng(0), self.count)
        self.values = self._values_with({})

    def _may_matter(self, name: str) -> bool:
        return name in self.names or not self.direct

    def _values_with(self, changed: Mapping[str, np.ndarray]) -> np.ndarray:
        draws = {**self.draws, **changed}
        for block in self.graph.blocks:
            if isinstance(block, Derived):
                draws |= block.simulate(np.random.default_rng(0), draws, self.count)
        by_name: dict[str, np.ndarray] = {}
        for each in self.graph.variables:
            if each.key in draws:
                by_name.update(zip(each.names, np.atleast_2d(draws[each.key]), strict=True))
        return self.quantity(by_name)

    def _independent(self, block: Block) -> bool:
        """Whether one of its parameters keeps its own prior when all else that the quantity reads is held fixed."""
        keys = set(block.defines())
        for other in self.graph.blocks:
            if keys.intersection(other.needs()):
                if not isinstance(other, Derived):
                    return False
                keys.add(other.key)
        return isinstance(block, Parameter) or (self.direct and len(self.names.intersection(block.names)) == 1)

    def _linear_parameters(self) -> Iterator[_LinearParameter]:
        for block in filter(self._independent, self.graph.blocks):
            for name, prior in block.marginals().items():
                if not self._may_matter(name):
                    continue
                own = np.atleast_2d(self.draws[block.key])[block.names.index(name)]
                width = float(np.subtract(*np.quantile(own, [0.75, 0.25])))
                once, twice = (self._change(block, name, times * width) for times in (1, 2))
                if once.all() and np.allclose(twice, 2 * once, rtol=1e-5, atol=1e-9 * np.abs(self.values).max()):
                    yield _LinearParameter(prior, own, once / width, width)

    def _change(self, block: Block, name: str, step: float) -> np.ndarray:
        moved = self.draws[block.key].copy()
        np.atleast_2d(moved)[block.names.index(name)] += step
        return self._values_with({block.key: moved}) - self.values

    def density_at_zero(self) -> float:
        # The parameter that moves the quantity most leaves the least to average over.
        linear = max(
            self._linear_parameters(), key=lambda each: np.median(np.abs(each.derivatives)) * each.width, default=None
        )
        if linear is None:
            raise ModelError(
                "it isn't linear in a parameter whose prior stands on its own. Restate it, as in 'x = log(2)', or "
                "compare two models with bayes_factor()"
            )
        root, (lower, upper) = linear.draws - self.values / linear.derivatives, map(np.asarray, linear.prior.bounds())
        inside = (root >= lower - 1e-9 * linear.width) & (root <= upper + 1e-9 * linear.width)
        with np.errstate(all="ignore"):
            heights = np.where(inside, np.exp(linear.prior.log_density(np.clip(root, lower, upper))), 0)
            heights /= np.abs(linear.derivatives)
        if not 0 < heights.mean() < np.inf:
            raise ModelError("the prior's density at that value is zero or infinite")
        if heights.std() > LARGEST_PRIOR_ERROR * heights.mean() * np.sqrt(self.count):
            raise ModelError("the prior's density at that value is too sharp or too remote to work out")
        return float(heights.mean())


def _posterior_density(draws: np.ndarray, chains: int, side: int) -> tuple[float, bool]:
    """The density at zero, and whether it is only a bound. `side` is the sign that the prior allows, or 0 for both."""
    sign = side or (1 if np.median(draws) >= 0 else -1)
    ordered = np.sort(sign * draws)
    grid, heights = density(ordered, bounds=(min(0, ordered[0]) if side else -np.inf, np.inf))
    edge = ordered[LEAST_BEYOND]
    nearby = LEAST_BEYOND / (edge * len(draws)) if edge > 0 else np.inf  # the mean density from zero to the edge
    # Where zero is a boundary, the draws must crowd up to it, as those of an sd that may be zero do.
    # A chain that lingers there makes the nearest draws look denser than they are, so the smoothed density counts too.
    if edge <= 0 or (side and np.interp(0, grid, heights, left=0) > min(nearby, np.interp(edge, grid, heights)) / 2):
        return float(np.interp(0, grid, heights)), False
    # In a falling tail, the density at zero is below its average between there and any draw.
    nearest = ordered[(ordered > 0) & (ordered <= edge)]
    effective = np.fmin(ess_bulk(draws.reshape(chains, -1)), len(draws))
    counts = np.arange(1, len(nearest) + 1) * effective / len(draws)
    averages = gammaincinv(counts + 1, BOUND_CONFIDENCE) / effective / nearest
    return float(min(averages.min(), np.interp(edge, grid, heights))), True
