"""From a model to its draws, sampling again with smaller steps if there are divergences."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from credibly.draws import Draws, Indexed
from credibly.inference.density import Density
from credibly.inference.diagnostics import Attempt
from credibly.inference.found_modes import Modes
from credibly.inference.pilot import at_highest_mode
from credibly.inference.reparameterise import reparameterised
from credibly.inference.settings import Settings
from credibly.memory import require_memory
from credibly.model.blocks import Parameter
from credibly.model.definition import ModelDefinition
from credibly.model.draws_by_key import DrawsByKey
from credibly.model.graph import ModelGraph
from credibly.sampler.chain import Plan
from credibly.sampler.chains import run_chains
from credibly.sampler.nuts import STATISTICS
from credibly.streams import fingerprint

ACCEPTANCES = (0.9, 0.97, 0.995)  # for the first attempt and each rerun
NEAR_A_CLIFF = (0.97, 0.99, 0.998)
MOST_REFINEMENTS = 5
RERUN_STEP = 0.6  # a rerun's longest step, as a share of the last attempt's


def _acceptances(graph: ModelGraph, settings: Settings) -> tuple[float, ...]:
    if settings.adapt_delta is not None:
        return (settings.adapt_delta,)
    return NEAR_A_CLIFF if any(isinstance(block, Parameter) and block.cliff for block in graph.blocks) else ACCEPTANCES


def run_sampler(density: Density, settings: Settings, table: np.ndarray) -> list[Attempt]:
    """Fill the table: what the density records goes in its first rows, and the sampler's statistics in its last."""

    def choose_starts(starts: np.ndarray) -> np.ndarray:
        centre, init = density.target.centre, settings.init
        if isinstance(init, list):
            return np.array([density.start_at(wanted, start) for wanted, start in zip(init, starts, strict=True)])
        return starts if init is None else centre + (starts - centre) * init / 2

    plan, attempts = Plan(settings.kept, settings.thin, settings.warmup, 0, settings.max_treedepth), []
    statistics = dict(zip(STATISTICS, table[-len(STATISTICS) :], strict=True))
    search = None
    for number, acceptance in enumerate(_acceptances(density.graph, settings)):
        began, seed = time.perf_counter(), np.random.SeedSequence(settings.seed, spawn_key=[number])
        plan = replace(plan, acceptance=acceptance)
        run = run_chains(
            density.target,
            plan,
            seed,
            table,
            threads=settings.threads,
            progress=settings.refresh != 0,
            choose_starts=choose_starts,
            search=search,
        )
        search, seconds = run.search, time.perf_counter() - began
        modes = Modes.of(search, density, table.reshape(len(table), settings.chains, -1))
        divergences = int(statistics["divergent__"].sum())
        hits = int((statistics["treedepth__"] == plan.max_treedepth).sum())
        attempts.append(Attempt(acceptance, divergences, run.gradients, seconds, run.warmup, hits, run.modes, modes))
        if not divergences:
            break
        plan = replace(plan, largest_step=RERUN_STEP * float(np.median(statistics["stepsize__"])))
    return attempts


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
    """Draw from the model, and then from each finer one that the draws call for."""
    for _ in range(MOST_REFINEMENTS):
        sampled = Sampled(model, *draw(model))
        if not sampled.attempts:
            break
        probe = model.probe()
        probe_mode = None if probe is None else at_highest_mode(reparameterised(probe.posterior()))
        if (finer := model.refined(DrawsByKey(model.graph, sampled.draws), probe_mode)) is None:
            break
        model = finer
    return sampled


def sample(
    model: ModelDefinition, settings: Settings, keep: np.ndarray | None = None
) -> tuple[Draws, tuple[Attempt, ...]]:
    graph, ndraws = model.graph, settings.chains * settings.kept
    names = [*graph.names(), "lprior"]
    require_memory((len(names) + len(STATISTICS)) * ndraws, "The draws", "Lower `iter`, or set `thin`.")
    settings = replace(settings, seed=fingerprint(settings.seed, model.fingerprint(), keep))
    rng = np.random.default_rng(settings.seed)
    copies = _prior_copies(graph, rng, ndraws) if settings.sample_prior == "yes" else {}
    table = np.zeros((len(names) + len(copies) + len(STATISTICS), ndraws))
    attempts = []
    if settings.sample_prior == "only":
        # A prior can be drawn from directly, which is exact however heavy its tails are.
        graph.require_proper_priors("sample_prior='only'")
        table[: len(names)] = graph.table(graph.simulate(rng, ndraws), ndraws)
        statistics = dict(zip(STATISTICS, table[-len(STATISTICS) :], strict=True))
        statistics["lp__"][:], statistics["accept_stat__"][:] = table[len(names) - 1], 1
    else:
        attempts = run_sampler(Density(reparameterised(model.posterior(keep))), settings, table)
    for row, draws in enumerate(copies.values(), len(names)):
        table[row] = draws
    return labelled(table, [*names, *copies, *STATISTICS], settings.chains, graph), tuple(attempts)


def _prior_copies(graph: ModelGraph, rng: np.random.Generator, ndraws: int) -> dict[str, np.ndarray]:
    given = graph.simulate(rng, ndraws, skip_flat=True)
    drawn = [block for block in graph.blocks if block.names and block.key in given]
    by_name = {
        name: row for block in drawn for name, row in zip(block.names, np.atleast_2d(given[block.key]), strict=True)
    }
    return {copy: by_name[name] for copy, name in graph.prior_names.items() if name in by_name}


def labelled(table: np.ndarray, names: list[str], chains: int, graph: ModelGraph, ids: dict | None = None) -> Draws:
    row_of = np.frompyfunc({name: row for row, name in enumerate(names)}.get, 1, 1)
    found = {name: (row_of(array.names), array.labels) for name, array in graph.arrays.items()}
    arrays = {name: Indexed(rows, labels) for name, (rows, labels) in found.items() if None not in rows}
    return Draws(table, names, chains, arrays, ids)
