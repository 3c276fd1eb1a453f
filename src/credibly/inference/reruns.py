"""Sampling again with smaller steps after divergences."""

from credibly.inference.settings import Settings
from credibly.model.blocks import Parameter
from credibly.model.graph import ModelGraph

ACCEPTANCES = (0.9, 0.97, 0.995)  # the target acceptance rates of the first attempt and of each rerun
CAUTIOUS_ACCEPTANCES = (0.97, 0.99, 0.998)  # the same, where a term says that the density may fall steeply


def acceptances(graph: ModelGraph, settings: Settings) -> tuple[float, ...]:
    """The target acceptance rate of each attempt that may be made. A higher one makes for smaller steps."""
    if settings.adapt_delta is not None:
        return (settings.adapt_delta,)
    sampled = {block.key for block in graph.blocks if isinstance(block, Parameter)}
    steep = any(hint.falls_steeply for key, hint in graph.hints.items() if key in sampled)
    return CAUTIOUS_ACCEPTANCES if steep else ACCEPTANCES
