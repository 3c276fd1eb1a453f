"""Values of a story's variables at a plausible point, and at its mode."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from credibly.inference.density import Density
from credibly.kernel.expr import Expr
from credibly.model.blocks import draws_shape
from credibly.model.graph import ModelGraph
from credibly.sampler.chain import Plan
from credibly.sampler.chains import run_chains
from credibly.sampler.modes import search_modes
from credibly.sampler.nuts import STATISTICS
from credibly.sampler.start import Climber
from credibly.sampler.target import Frame

NUDGE, SPIKE = 0.1, 2.0  # a step in the levels, and a multiple of a standard normal's curvature
ROUGH_RUN = Plan(draws=100, thin=1, warmup=150, acceptance=0.8, max_treedepth=6)


def _unreported_effects(graph: ModelGraph) -> list[Expr]:
    reported = {each.key for each in graph.variables}
    return [vector for each in graph.level_sets for vector in each.effects.vectors if vector.payload not in reported]


def _by_key(graph: ModelGraph, values: np.ndarray) -> dict[str, np.ndarray]:
    """One draw of the reported variables, and of the effects by level that they are derived from."""
    sizes = [(each.key, each.size) for each in graph.reported()]
    sizes += [(vector.payload, vector.size) for vector in _unreported_effects(graph)]
    parts = np.split(values, np.cumsum([size or 1 for _, size in sizes]))
    return {key: part.reshape(draws_shape(size, 1)) for (key, size), part in zip(sizes, parts, strict=False)}


class _Ascent:
    """A climb from the centre."""

    def __init__(self, graph: ModelGraph) -> None:
        self.graph, self.target = graph, Density(graph, also_record=_unreported_effects(graph)).target
        self.climber = Climber(self.target, self.target.workspace(), np.zeros(16, np.int64))
        footing = self.climber.footing(self.target.centre, np.random.default_rng(0))
        self.summit = self.climber.climb(footing, iterations=100)

    def values(self, frame: Frame | None = None) -> dict[str, np.ndarray]:
        position = (frame or self.summit[0]).shift
        return _by_key(self.graph, self.climber.code(position)[1][len(position) :])

    def is_a_spike(self) -> bool:
        """Whether the levels are far narrower at the top than they were standardised to be."""
        frame, height, _ = self.summit
        nudge = np.random.default_rng(0).standard_normal(len(frame.shift))
        nudge[: self.target.dense] = 0
        fall = 2 * height - sum(self.climber.code(frame.shift + sign * NUDGE * nudge)[0] for sign in (-1, 1))
        return bool(nudge.any() and fall > SPIKE * np.square(NUDGE * nudge).sum())

    def typical_values(self) -> dict[str, np.ndarray]:
        """The medians of a short, rough run."""
        table = np.zeros((len(self.target.rows) + len(STATISTICS), ROUGH_RUN.draws))
        run_chains(replace(self.target, spiked=True), ROUGH_RUN, np.random.SeedSequence(0), table, threads=1)
        return _by_key(self.graph, np.quantile(table, 0.5, axis=1, method="lower"))


def at_highest_mode(graph: ModelGraph) -> dict[str, np.ndarray]:
    """One draw of the reported variables, by key."""
    ascent = _Ascent(graph)
    (mode,) = search_modes(ascent.climber, [ascent.summit], np.random.default_rng(0)).chosen
    return ascent.values(mode.frame if mode else None)


def settled(graph: ModelGraph, rebuilt: Callable[[dict[str, np.ndarray], bool], ModelGraph]) -> ModelGraph:
    """Standardise at one point, climb in the new coordinates, and standardise again there; and then once more.

    `rebuilt` is told whether the point is near the mode. If it isn't, following the likelihood's slope from there could
    overshoot to where the density is zero, so only its curvature is of use.
    """
    first = _Ascent(rebuilt(graph.at_centre(), False))
    second = _Ascent(rebuilt(first.values(), True))
    # Where a parameter multiplies the levels, each climb can run further up a spike that holds next to no mass.
    if second.is_a_spike():
        return replace(rebuilt(first.typical_values(), False), spiked=True)
    return rebuilt(second.values(), True)
