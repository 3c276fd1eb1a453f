"""A story's log density over unconstrained coordinates, compiled for the sampler."""

from collections.abc import Mapping, Sequence

import numpy as np

from credibly.errors import ArgumentError, ModelError, suggestion
from credibly.inference.nonlinear import coordinates_from_prior, has_heavy_tails, nonlinear_blocks
from credibly.kernel.compiled import Compiled
from credibly.kernel.expr import Expr, Value, as_expr, placeholder
from credibly.kernel.graph import Substitution
from credibly.model.blocks import Block, Coordinates
from credibly.model.graph import ModelGraph
from credibly.model.shortcuts import log_likelihood
from credibly.sampler.target import Target

MOST_DENSE = 3000  # a dense metric costs the square of this in each gradient


class Density:
    """Beside the gradient, the code writes the reported variables and lprior or, if asked, the coordinates."""

    def __init__(
        self,
        graph: ModelGraph,
        *,
        also_record: Sequence[Expr] = (),
        record_coordinates: bool = False,
        shortcuts: bool = True,
    ) -> None:
        self.graph = graph
        values: dict[str, Value] = {}
        substitute, log_density = Substitution(values), as_expr(0)
        self.owners: list[Block] = []
        coordinates: list[Coordinates] = []
        inputs: list[Expr] = []
        for block in graph.blocks:
            own = block.coordinates()
            raw = [placeholder(f"#{len(inputs) + position}", each.size) for position, each in enumerate(own)]
            values |= {node.payload: node for node in raw}
            constrained, log_jacobian = block.constrain(*raw)
            values |= {key: substitute(value) for key, value in constrained.items()}
            log_density += log_jacobian
            self.owners += [block] * len(own)
            coordinates += own
            inputs += raw
        if not inputs:
            raise ModelError("Every parameter is constant, so there is nothing to sample.")
        lprior = as_expr(graph.log_prior(in_lprior=True))
        log_density += lprior + graph.log_prior(in_lprior=False)
        log_density += sum(log_likelihood(observation, shortcuts=shortcuts) for observation in graph.observations)

        sizes = np.array([each.size or 1 for each in coordinates])
        order = sorted(range(len(inputs)), key=lambda at: (coordinates[at].local, sizes[at] > MOST_DENSE // 2))
        ends = np.cumsum(sizes[order])
        self.places = {at: slice(end - sizes[at], end) for at, end in zip(order, ends, strict=True)}
        dense = max(
            (end for at, end in zip(order, ends, strict=True) if not coordinates[at].local and end <= MOST_DENSE),
            default=0,
        )
        centre, spread = np.empty((2, ends[-1]))
        is_scale = np.empty(ends[-1], bool)
        for at, place in self.places.items():
            each = coordinates[at]
            centre[place], spread[place], is_scale[place] = each.centre, each.spread, each.is_scale

        inputs = [inputs[at] for at in order]
        keys = [*(each.key for each in graph.reported()), *(vector.payload for vector in also_record)]
        reported = [*(as_expr(values[key]) for key in keys), substitute(lprior)]
        extras = inputs if record_coordinates else reported
        compiled = Compiled(substitute(log_density), inputs, extras)
        rows, scales = np.arange(sum(node.size or 1 for node in extras)), np.flatnonzero(is_scale[:dense])
        curved = nonlinear_blocks(graph)
        places = [place for at, place in self.places.items() if self.owners[at] in curved and place.stop <= dense]
        # The names of what it records. Those that no summary shows, such as the centred intercept's, are blank.
        variables = [] if record_coordinates else graph.reported()
        self.names = [name if each.role.section else "" for each in variables for name in each.names]
        with_priors = {name for block in graph.blocks for name in block.names}
        self.target = Target(
            compiled.workspace,
            centre,
            spread,
            int(dense),
            rows,
            tuple(scales),
            graph.spiked,
            nonlinear=tuple(axis for place in places for axis in range(place.start, place.stop)),
            heavy_tails=has_heavy_tails(graph),
            from_prior=self._from_prior,
            sampled=tuple(
                at for at, name in enumerate(n for each in variables for n in each.names) if name in with_priors
            ),
            observations=sum(each.size for each in graph.observations),
        )

    def _from_prior(self, rng: np.random.Generator, count: int) -> np.ndarray:
        positions = np.full((self.target.dense, count), np.nan)
        for at, place in self.places.items():
            if (
                place.stop <= self.target.dense
                and (drawn := coordinates_from_prior(self.owners[at], rng, count)) is not None
            ):
                positions[place] = drawn
        return positions.T

    def start_at(self, wanted: Mapping[str, float], position: np.ndarray) -> np.ndarray:
        """The position, moved so that the named variables have the wanted values."""
        known = [name for block in self.graph.blocks for name in block.names]
        for name in set(wanted) - set(known):
            raise ArgumentError(f"`init` names {name!r}, which isn't a sampled parameter. {suggestion(name, known)}")
        position = position.copy()
        for at, block in enumerate(self.owners):
            if not wanted.keys().isdisjoint(block.names):
                position[self.places[at]] = block.start(wanted, position[self.places[at]])
        return position
