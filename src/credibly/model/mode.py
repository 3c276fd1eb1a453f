"""Values of a story's variables at a plausible point, and at its mode."""

from collections.abc import Callable

import numpy as np

from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import placeholder
from credibly.model.blocks import draws_shape
from credibly.model.density import Density
from credibly.model.story import Story
from credibly.sampler.modes import modes_found
from credibly.sampler.start import Climber

ROUNDS = 2  # of climbing to the mode and taking the curvature there


def at_centre(story: Story) -> dict[str, np.ndarray]:
    """One draw, by key: the middle of where chains start."""
    given: dict[str, np.ndarray] = {}
    for block in story.blocks:
        raw = [placeholder(f"#{position}", each.size) for position, each in enumerate(block.coordinates())]
        for node, each in zip(raw, block.coordinates(), strict=True):
            given[node.payload] = np.broadcast_to(np.asarray(each.centre)[..., None], draws_shape(each.size, 1))
        values, _ = block.constrain(*raw)
        given |= zip(values, evaluate(list(values.values()), given), strict=True)
    return given


def at_mode(story: Story, *, highest: bool = False) -> dict[str, np.ndarray]:
    """One draw of the reported variables, by key, near the mode that a climb from the centre reaches.

    For the `highest`, other modes are looked for as well.
    """
    target = Density(story).target
    climber = Climber(target, target.workspace(), np.zeros(16, np.int64))
    summit = climber.climb(climber.footing(target.centre, np.random.default_rng(0)), iterations=100)
    frame = best.frame if highest and (best := modes_found(climber, [summit])[0]) else summit[0]
    values = climber.code(frame.shift)[1][len(frame.shift) :]
    variables = story.reported()
    parts = np.split(values, np.cumsum([len(each.names) for each in variables]))
    return {each.key: part.reshape(draws_shape(each.size, 1)) for each, part in zip(variables, parts, strict=False)}


def settled(story: Story, rebuilt: Callable[[dict[str, np.ndarray], bool], Story]) -> Story:
    """Standardise at one point, climb in the new coordinates, and standardise again there.

    `rebuilt` is told whether the point is near the mode. If it isn't, following the likelihood's slope from there could
    overshoot to where the density is zero, so only its curvature is of use.
    """
    result = rebuilt(at_centre(story), False)
    for _ in range(ROUNDS):
        result = rebuilt(at_mode(result), True)
    return result
