"""Sampling again with smaller steps after divergences."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from credibly.inference.settings import Settings
from credibly.model.blocks import Parameter
from credibly.model.graph import ModelGraph
from credibly.sampler.chain import Plan

ACCEPTANCES = (0.9, 0.97, 0.995)  # the target acceptance rates of the first attempt and of each rerun
CAUTIOUS_ACCEPTANCES = (0.97, 0.99, 0.998)  # the same, where a term says that the density may fall steeply
RERUN_STEP = 0.6  # a rerun's longest step, as a share of the last attempt's


def _acceptances(graph: ModelGraph, settings: Settings) -> tuple[float, ...]:
    if settings.adapt_delta is not None:
        return (settings.adapt_delta,)
    sampled = {block.key for block in graph.blocks if isinstance(block, Parameter)}
    steep = any(hint.falls_steeply for key, hint in graph.hints.items() if key in sampled)
    return CAUTIOUS_ACCEPTANCES if steep else ACCEPTANCES


def plans(graph: ModelGraph, settings: Settings, statistics: Mapping[str, np.ndarray]) -> Iterator[Plan]:
    """A plan for each attempt, until one has no divergence. The caller refills `statistics` by running each plan."""
    first, *reruns = _acceptances(graph, settings)
    plan = Plan(settings.kept, settings.thin, settings.warmup, first, settings.max_treedepth)
    yield plan
    for acceptance in reruns:
        if not statistics["divergent__"].any():
            return
        largest_step = RERUN_STEP * float(np.median(statistics["stepsize__"]))
        yield replace(plan, acceptance=acceptance, largest_step=largest_step)
