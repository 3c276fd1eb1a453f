"""One short chain, for a rough idea of a posterior. Nothing checks it, so its draws are never reported."""

from collections.abc import Mapping

import numpy as np

from credibly.inference.density import Density
from credibly.inference.initial_points import usable
from credibly.inference.mode_search import find_modes
from credibly.inference.optimiser import Optimiser
from credibly.inference.search_space import SearchSpace, search_space
from credibly.model.graph import ModelGraph
from credibly.sampler.chain import Plan
from credibly.sampler.chains import Pool, empty_table

SHORT_RUN = Plan(draws=800, thin=1, warmup=200, acceptance=0.85, max_treedepth=6)


def short_run(graph: ModelGraph, start: Mapping[str, float] | None = None) -> dict[str, np.ndarray]:
    """Draws of the reported variables, by name.

    With a `start`, the chain samples the mode that lies uphill from those values, and no other is looked for.
    """
    density = Density(graph)
    space = search_space(density)
    if start is not None:
        space = SearchSpace(mode_is_a_spike=space.mode_is_a_spike)
    point = density.start_at(start or {}, density.target.centre)
    return dict(zip(density.names, one_chain(density, point, space, SHORT_RUN), strict=False))


def one_chain(density: Density, point: np.ndarray, space: SearchSpace, plan: Plan) -> np.ndarray:
    """A row of draws for each value that the density records. The seed is fixed, so a check always says the same."""
    seed, table = np.random.SeedSequence(0), empty_table(density.target.recorded, plan.draws)
    rng = np.random.default_rng(seed.spawn(1)[0])
    with Pool(density.target, 1) as pool:
        points = [usable(Optimiser(density.target, pool.workers[0]), point, rng)]
        pool.sample(find_modes(pool, points, space, rng).chain_starts, plan, seed, table)
    return table[: density.target.recorded]
