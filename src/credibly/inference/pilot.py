"""A quick optimisation before the fit, for a point near the mode at which to approximate the likelihood."""

from dataclasses import replace

import numpy as np

from credibly.inference.density import Density
from credibly.inference.initial_points import usable
from credibly.inference.mode_search import search_from
from credibly.inference.optimiser import Optimiser
from credibly.inference.search_space import SearchSpace, search_space
from credibly.inference.short_run import one_chain
from credibly.model.blocks import Values, draws_shape
from credibly.model.graph import ModelGraph
from credibly.sampler.chain import Plan

ITERATIONS = 100  # of L-BFGS
NUDGE = 0.1  # the step in the standardised levels by which their curvature is measured
SPIKE = 2.0  # the curvature there that marks a spike, as a multiple of the standard normal's that is expected
ROUGH_RUN = Plan(draws=100, thin=1, warmup=150, acceptance=0.8, max_treedepth=6)  # in place of a spike's optimum


class Pilot:
    """An optimisation from the centre. Its values are one draw of the reported variables and of every level set."""

    def __init__(self, graph: ModelGraph) -> None:
        # A term may report effects that it derives from others, and the approximation needs those others.
        reported = {each.key for each in graph.variables}
        vectors = [vector for each in graph.level_sets for vector in each.effects.vectors]
        unreported = [vector for vector in vectors if vector.payload not in reported]
        self._sizes = [(each.key, each.size) for each in graph.reported()]
        self._sizes += [(vector.payload, vector.size) for vector in unreported]
        self.density = Density(graph, also_record=unreported)
        self.optimiser = Optimiser(self.density.target)
        start = usable(self.optimiser, self.density.target.centre, np.random.default_rng(0))
        self.optimum = self.optimiser.maximise_from(start, ITERATIONS)

    def _by_key(self, recorded: np.ndarray) -> Values:
        parts = np.split(recorded, np.cumsum([size or 1 for _, size in self._sizes]))
        return {key: part.reshape(draws_shape(size, 1)) for (key, size), part in zip(self._sizes, parts, strict=False)}

    def at_optimum(self) -> Values:
        return self._by_key(self.optimiser.recorded(self.optimum.position))

    def at_highest_mode(self) -> Values:
        """The values after a search for modes. It takes no starts from the prior, which are slow to draw."""
        space = replace(search_space(self.density), from_prior=None)
        search = search_from(self.optimiser, [self.optimum], space, np.random.default_rng(0))
        return self._by_key(self.optimiser.recorded(search.modes[0].position)) if search else self.at_optimum()

    def at_medians(self) -> Values:
        """The medians of a short, rough run of the sampler, which starts from no mode."""
        draws = one_chain(self.density, self.density.target.centre, SearchSpace(mode_is_a_spike=True), ROUGH_RUN)
        return self._by_key(np.quantile(draws, 0.5, axis=1, method="lower"))

    def found_a_spike(self) -> bool:
        """Whether the levels are far narrower at the optimum than they were standardised to be."""
        nudge = NUDGE * np.random.default_rng(0).standard_normal(self.density.target.size)
        nudge[: self.density.target.dense] = 0
        sides = (self.optimiser.log_density(self.optimum.position + sign * nudge) for sign in (-1, 1))
        return bool(nudge.any() and 2 * self.optimum.log_density - sum(sides) > SPIKE * np.square(nudge).sum())
