"""From a model to its draws, for a formula and a `Model` alike. docs/inference.md explains each step.

Read it from the top: each function calls the next. The last step, `diagnostics.diagnose`, is left to the fit, since a
fit that is loaded or pooled needs it too.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from credibly.draws import Draws, Indexed
from credibly.inference.density import Density
from credibly.inference.diagnostics import Attempt
from credibly.inference.found_modes import Modes
from credibly.inference.initial_points import initial_points
from credibly.inference.mode_search import find_modes
from credibly.inference.prior_draws import fill_from_prior, prior_copies
from credibly.inference.refinement import MOST_REFINEMENTS, finer_model
from credibly.inference.reparameterise import reparameterised
from credibly.inference.reruns import acceptances
from credibly.inference.search_space import search_space
from credibly.inference.settings import Settings
from credibly.memory import require_memory
from credibly.model.definition import ModelDefinition
from credibly.model.graph import ModelGraph
from credibly.sampler.chain import Plan
from credibly.sampler.chains import Pool, empty_table, statistics_in
from credibly.sampler.nuts import STATISTICS
from credibly.streams import fingerprint


class Sampled(NamedTuple):
    model: ModelDefinition  # it may have a finer approximation than the one that was passed in
    draws: Draws
    attempts: tuple[Attempt, ...]


def sample_posterior(model: ModelDefinition, settings: Settings, keep: np.ndarray | None = None) -> Sampled:
    """Draws given the rows under `keep`. A fit to some of the rows keeps the approximation that the model has."""
    if keep is not None:
        return Sampled(model, *sample(model, settings, keep))
    return until_fine_enough(model, lambda each: sample(each, settings))


def until_fine_enough(
    model: ModelDefinition, draw: Callable[[ModelDefinition], tuple[Draws, tuple[Attempt, ...]]]
) -> Sampled:
    """Draw from the model, and again with a finer approximation for as long as the draws call for one."""
    for _ in range(MOST_REFINEMENTS):
        sampled = Sampled(model, *draw(model))
        if not sampled.attempts or (finer := finer_model(model, sampled.draws)) is None:
            break
        model = finer
    return sampled


def sample(
    model: ModelDefinition, settings: Settings, keep: np.ndarray | None = None
) -> tuple[Draws, tuple[Attempt, ...]]:
    """Draws from the model as it stands, and a record of each run of the sampler."""
    graph, ndraws = model.graph, settings.chains * settings.kept
    names = [*graph.names(), "lprior"]
    require_memory((len(names) + len(STATISTICS)) * ndraws, "The draws", "Lower `iter`, or set `thin`.")
    settings = replace(settings, seed=fingerprint(settings.seed, model.fingerprint(), keep))
    rng = np.random.default_rng(settings.seed)
    copies = prior_copies(graph, rng, ndraws) if settings.sample_prior == "yes" else {}
    table = empty_table(len(names) + len(copies), ndraws)
    for row, draws in enumerate(copies.values(), len(names)):
        table[row] = draws

    if settings.sample_prior == "only":
        fill_from_prior(graph, rng, table)
        attempts = []
    else:
        posterior = model.posterior(keep)
        density = Density(reparameterised(posterior))
        attempts = run_sampler(density, settings, table)
    return labelled(table, [*names, *copies, *STATISTICS], settings.chains, graph), tuple(attempts)


def run_sampler(density: Density, settings: Settings, table: np.ndarray) -> list[Attempt]:
    """Fill the table: what the density records goes in its first rows, and the sampler's statistics in its last."""
    began, statistics = time.perf_counter(), statistics_in(table)
    seed = np.random.SeedSequence(settings.seed, spawn_key=[0])
    rng = np.random.default_rng(seed.spawn(1)[0])
    attempts: list[Attempt] = []
    with Pool(density.target, settings.chains, threads=settings.threads, progress=settings.refresh != 0) as pool:
        points = initial_points(density, settings.init, pool.workers, rng)
        search = find_modes(pool, points, search_space(density), rng)
        for acceptance in acceptances(density.graph, settings):
            plan = Plan(settings.kept, settings.thin, settings.warmup, acceptance, settings.max_treedepth)
            warmup = pool.sample(search.chain_starts, plan, seed, table)
            attempts.append(
                Attempt(
                    adapt_delta=acceptance,
                    divergences=int(statistics["divergent__"].sum()),
                    gradients=pool.gradients - sum(each.gradients for each in attempts),
                    seconds=time.perf_counter() - began,
                    warmup=warmup,
                    treedepth_hits=int((statistics["treedepth__"] == plan.max_treedepth).sum()),
                    modes=search.chain_modes,
                    search=Modes.of(search, density, table.reshape(len(table), settings.chains, -1)),
                )
            )
            if not attempts[-1].divergences:
                break
            began = time.perf_counter()
    return attempts


def labelled(table: np.ndarray, names: list[str], chains: int, graph: ModelGraph, ids: dict | None = None) -> Draws:
    """A table with a row for each name, as draws that know which of the graph's variables form arrays."""
    row_of = np.frompyfunc({name: row for row, name in enumerate(names)}.get, 1, 1)
    found = {name: (row_of(array.names), array.labels) for name, array in graph.arrays.items()}
    arrays = {name: Indexed(rows, labels) for name, (rows, labels) in found.items() if None not in rows}
    return Draws(table, names, chains, arrays, ids)
