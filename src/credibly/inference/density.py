"""A model graph's log density over unconstrained coordinates, compiled for the sampler."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from credibly.errors import ArgumentError, ModelError, suggestion
from credibly.kernel.compiled import Compiled
from credibly.kernel.expr import Expr, Value, as_expr, placeholder
from credibly.kernel.graph import Substitution
from credibly.model.blocks import Block, Coordinates
from credibly.model.graph import ModelGraph
from credibly.model.shortcuts import log_likelihood
from credibly.sampler.target import Target

MOST_DENSE = 3000  # coordinates under the dense metric, which costs the square of their number in each gradient


class Placed(NamedTuple):
    """One of a block's numbers or vectors of coordinates, and where it lies in the sampler's position."""

    block: Block
    coordinates: Coordinates
    node: Expr
    place: slice

    @property
    def axes(self) -> range:
        return range(self.place.start, self.place.stop)


def _laid_out(inputs: Sequence[tuple[Block, Coordinates, Expr]]) -> list[Placed]:
    """The dense metric covers the leading coordinates, so local ones and very long vectors go last."""
    layout, end = [], 0
    for block, each, node in sorted(inputs, key=lambda row: (row[1].local, (row[1].size or 1) > MOST_DENSE // 2)):
        start, end = end, end + (each.size or 1)
        layout.append(Placed(block, each, node, slice(start, end)))
    return layout


class Density:
    """The compiled density, as `target`, and what its coordinates and its recorded values stand for.

    It records the reported variables, then the values in `also_record`, and then lprior. With `record_coordinates`, it
    records the coordinates and nothing else.
    """

    def __init__(
        self,
        graph: ModelGraph,
        *,
        also_record: Sequence[Expr] = (),
        record_coordinates: bool = False,
        shortcuts: bool = True,
    ) -> None:
        self.graph = graph
        values: dict[str, Value] = {}  # by key, in terms of the coordinates
        substitute, log_density = Substitution(values), as_expr(0)
        inputs: list[tuple[Block, Coordinates, Expr]] = []
        for block in graph.blocks:
            own = block.coordinates()
            raw = [placeholder(f"#{len(inputs) + position}", each.size) for position, each in enumerate(own)]
            values |= {node.payload: node for node in raw}
            constrained, log_jacobian = block.constrain(*raw)
            values |= {key: substitute(value) for key, value in constrained.items()}
            log_density += log_jacobian
            inputs += [(block, each, node) for each, node in zip(own, raw, strict=True)]
        if not inputs:
            raise ModelError("Every parameter is constant, so there is nothing to sample.")
        lprior = as_expr(graph.log_prior(in_lprior=True))
        log_density += lprior + graph.log_prior(in_lprior=False)
        log_density += sum(log_likelihood(observation, shortcuts=shortcuts) for observation in graph.observations)

        self.layout = _laid_out(inputs)
        self.in_coordinates = substitute  # rewrites an expression in the parameters as one in the coordinates
        centre, spread = np.empty((2, self.layout[-1].place.stop))
        dense = 0
        for _, each, _, place in self.layout:
            centre[place], spread[place] = each.centre, each.spread
            if not each.local and place.stop <= MOST_DENSE:
                dense = place.stop

        nodes = [each.node for each in self.layout]
        variables = [] if record_coordinates else graph.reported()
        keys = [*(each.key for each in variables), *(vector.payload for vector in also_record)]
        recorded = nodes if record_coordinates else [*(as_expr(values[key]) for key in keys), substitute(lprior)]
        compiled = Compiled(substitute(log_density), nodes, recorded)
        self.target = Target(compiled.workspace, centre, spread, dense, sum(node.size or 1 for node in recorded))

        self.names = [name for each in variables for name in each.names]  # of the first recorded values
        # The places of those that a summary shows. The centred intercept, for one, is in none.
        in_summary = (bool(each.role.section) for each in variables for _ in each.names)
        self.summarised = [at for at, shown in enumerate(in_summary) if shown]

    def start_at(self, wanted: Mapping[str, float], position: np.ndarray) -> np.ndarray:
        """The position, moved so that the named variables have the wanted values."""
        known = [name for block in self.graph.blocks for name in block.names]
        for name in set(wanted) - set(known):
            raise ArgumentError(f"`init` names {name!r}, which isn't a sampled parameter. {suggestion(name, known)}")
        position = position.copy()
        for block, _, _, place in self.layout:
            if not wanted.keys().isdisjoint(block.names):
                position[place] = block.start(wanted, position[place])
        return position
