"""Draws from the prior. They are made directly, which is exact however heavy the prior's tails are."""

import numpy as np

from credibly.model.graph import ModelGraph
from credibly.sampler.chains import statistics_in


def fill_from_prior(graph: ModelGraph, rng: np.random.Generator, table: np.ndarray) -> None:
    """For sample_prior="only": fill the table as the sampler would."""
    graph.require_proper_priors("sample_prior='only'")
    ndraws, statistics = table.shape[1], statistics_in(table)
    rows = graph.table(graph.simulate(rng, ndraws), ndraws)
    table[: len(rows)] = rows
    statistics["lp__"][:], statistics["accept_stat__"][:] = rows[-1], 1


def prior_copies(graph: ModelGraph, rng: np.random.Generator, ndraws: int) -> dict[str, np.ndarray]:
    """For sample_prior="yes": the variables such as prior_sigma, for each prior that is proper."""
    values = graph.simulate(rng, ndraws, skip_flat=True)
    drawn = [block for block in graph.blocks if block.names and block.key in values]
    by_name = {
        name: row for block in drawn for name, row in zip(block.names, np.atleast_2d(values[block.key]), strict=True)
    }
    return {copy: by_name[name] for copy, name in graph.prior_names.items() if name in by_name}
