"""One short chain, for a rough idea of a posterior. Nothing checks it, so its draws are never reported."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from credibly.inference.density import Density
from credibly.model.graph import ModelGraph
from credibly.sampler.chain import Plan
from credibly.sampler.chains import run_chains
from credibly.sampler.nuts import STATISTICS

SHORT_RUN = Plan(draws=800, thin=1, warmup=200, acceptance=0.85, max_treedepth=6)


def short_run(graph: ModelGraph, start: Mapping[str, float] | None = None) -> dict[str, np.ndarray]:
    """Draws of the reported variables, by name.

    With a `start`, the chain samples the mode that lies uphill from those values, and no other is looked for.
    """
    density = Density(graph)
    target, position = density.target, density.start_at(start or {}, density.target.centre)
    if start is not None:
        target = replace(target, nonlinear=(), scales=(), heavy_tails=False)
    table = np.zeros((len(target.rows) + len(STATISTICS), SHORT_RUN.draws))
    run_chains(target, SHORT_RUN, np.random.SeedSequence(0), table, threads=1, choose_starts=lambda _: position[None])
    return dict(zip(graph.names(), table, strict=False))
