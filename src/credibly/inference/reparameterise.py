"""The same posterior, in coordinates that are easier to sample.

Parameters follow their terms' hints. Effects by level are standardised by `model.levels.Levels`, which needs a
quadratic approximation to the log likelihood. A regression's comes from its rows, and a `Model`'s from its gradient.
"""

from dataclasses import replace
from typing import Protocol

from credibly.inference.blocks import SpikedGraph, following_hint
from credibly.inference.pilot import Pilot
from credibly.inference.quadratic_by_gradient import QuadraticByGradient, location_scale_prior
from credibly.inference.quadratic_by_rows import QuadraticByRows
from credibly.inference.search_space import student_t
from credibly.model.blocks import Parameter, Values
from credibly.model.graph import ModelGraph


class Quadratic(Protocol):
    """A way of approximating the log likelihood as a quadratic in a graph's effects by level."""

    graph: ModelGraph  # with those effects in their non-centred form
    is_exact: bool  # whether the approximation is the same at any point, so that no mode need be found

    def standardised(self, values: Values, near_mode: bool) -> ModelGraph:
        """The graph with its effects standardised by the approximation at these values.

        Far from the mode, following the likelihood's gradient could overshoot to where the density is zero. So unless
        the values are `near_mode`, only the curvature is used.
        """


def reparameterised(graph: ModelGraph) -> ModelGraph:
    graph = _following_hints(graph)
    if graph.level_sets:
        return _standardised(QuadraticByRows(graph))
    if any(map(location_scale_prior, graph.blocks)):
        return _standardised(QuadraticByGradient(graph))
    return graph


def _standardised(quadratic: Quadratic) -> ModelGraph:
    centre = quadratic.graph.at_centre()
    if quadratic.is_exact:
        return quadratic.standardised(centre, True)

    # Each round optimises in the last one's coordinates, and approximates again at the optimum. Levels that are
    # standardised by outliers would hide the mode that sets those aside, so heavy tails get a search.
    heavy_tails = any(map(student_t, quadratic.graph.observations))
    at_mode = Pilot.at_highest_mode if heavy_tails else Pilot.at_optimum
    first = Pilot(quadratic.graph if heavy_tails else quadratic.standardised(centre, False))
    second = Pilot(quadratic.standardised(at_mode(first), True))
    if second.found_a_spike():
        # Where a parameter multiplies the levels, each round runs further up a spike that holds next to no mass.
        return SpikedGraph(**vars(quadratic.standardised(first.at_medians(), False)))
    return quadratic.standardised(at_mode(second), True)


def _following_hints(graph: ModelGraph) -> ModelGraph:
    if not graph.hints:
        return graph
    blocks = [
        following_hint(block, graph.hints[block.key])
        if isinstance(block, Parameter) and block.key in graph.hints
        else block
        for block in graph.blocks
    ]
    return replace(graph, blocks=blocks).in_order()
