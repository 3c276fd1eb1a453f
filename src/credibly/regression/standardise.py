"""Give each set of group effects a quadratic stand-in for the likelihood, so that `Levels` can standardise it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from credibly.distributions.real import Normal
from credibly.kernel import functions as f
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import Value
from credibly.kernel.linear import project
from credibly.model.blocks import Given
from credibly.model.levels import Levels
from credibly.model.mode import at_centre, at_mode
from credibly.model.observation import Observation
from credibly.model.story import Story
from credibly.regression.predictor import LinearPredictor
from credibly.regression.response import Response
from credibly.regression.terms.term import LevelSet, Term, View

ROUNDS = 2  # of climbing to the mode and taking the curvature there


@dataclass(frozen=True, eq=False)
class Channel:
    """A row's log likelihood as `factor * (pull * eta - curvature * eta^2 / 2)`, where eta is one parameter's predictor."""

    curvature: np.ndarray
    pull: np.ndarray
    factor: Value
    predictor: LinearPredictor


def _channel(response: Response, name: str, observed: Observation, given: Given) -> Channel:
    def per_row(value: Value) -> np.ndarray:
        return np.broadcast_to(evaluate([value], given)[0], (observed.size, 1))[:, 0]

    predictor, view = response.predictors[name], View(response.frame)
    eta, step, factor = per_row(observed.linear[name]), 0.02 * predictor.place.scale.width, 1
    sigma = response.singles.get("sigma") if name == response.main and "se" not in response.additions else None
    if sigma is not None:
        frozen = per_row(sigma)[0]
        factor = f.square(frozen / sigma)
        step = 0.5 * frozen if response.family.link.name == "identity" else step
    nearby = (response.observation(view, {name: eta + shift * step}) for shift in (-1, 0, 1))
    below, at, above = (per_row(replace(each, weights=observed.weights).log_lik()) for each in nearby)
    with np.errstate(all="ignore"):
        curvature = np.maximum((2 * at - below - above) / step**2, 0)
        pull = (above - below) / (2 * step) + curvature * eta
    usable = np.isfinite(pull)
    return Channel(np.where(usable, curvature, 0), np.where(usable, pull, 0), factor, predictor)


def _parent_levels(child: LevelSet, parent: LevelSet) -> np.ndarray | None:
    """The parent's level for each of the child's, if the data nests one in the other."""
    if child.codes is None or parent.codes is None or child.effects.size <= parent.effects.size:
        return None
    levels = np.zeros(child.effects.size, dtype=np.intp)
    levels[child.codes] = parent.codes
    return levels if np.array_equal(levels[child.codes], parent.codes) else None


def _nests(sets: Sequence[LevelSet]) -> list[list[LevelSet]]:
    """Runs of sets, each nested in the next. A run whose finest set has few levels comes early."""
    nests: list[list[LevelSet]] = []
    for each in sorted(sets, key=lambda each: -each.effects.size):
        nest = next((nest for nest in nests if _parent_levels(nest[-1], each) is not None), None)
        if nest is None:
            nests.append([each])
        else:
            nest.append(each)
    return nests[::-1]


def _levels(nest: Sequence[LevelSet], channels: dict[Term, Channel], settled: Sequence[tuple[Term, Value]]) -> Levels:
    """`settled` holds the parts of the predictors that are known by the time that these effects are worked out."""
    from scipy import sparse

    finest, columns = nest[0], []
    for each in nest:
        for term, loading in zip(each.terms, each.loadings(), strict=True):
            if each is not finest:  # an ancestor's data is summed over the finest levels, and pooled from there
                loading = sparse.csc_array(
                    (loading.data, finest.codes, loading.indptr), (finest.effects.size, loading.shape[1])
                )
            columns.append((channels[term], loading))

    def pull(channel: Channel, loading: Any) -> Value:
        known = sum(part for term, part in settled if channels.get(term) is channel)
        return channel.factor * (loading @ channel.pull - project(loading * channel.curvature, known))

    curvature = [
        [channel.factor * ((a * b) @ channel.curvature) if channel is other else 0 for other, b in columns[: i + 1]]
        for i, (channel, a) in enumerate(columns)
    ]
    parents = [levels for pair in pairwise(nest) if (levels := _parent_levels(*pair)) is not None]
    return Levels([each.effects for each in nest], parents, curvature, [pull(*column) for column in columns])


def standardised(story: Story, responses: Sequence[Response], sets: Sequence[LevelSet]) -> Story:
    """The same posterior, with the story's non-centred levels replaced by standardised ones."""
    with_levels = {term for each in sets for term in each.terms}
    predicted = [
        (response, name, observed)
        for response, observed in zip(responses, story.observations, strict=True)
        for name, predictor in response.predictors.items()
        if with_levels.intersection(predictor.terms)
    ]
    view, nests = View(responses[0].frame), _nests(sets)
    terms = [term for response, name, _ in predicted for term in response.predictors[name].terms]
    population = [(term, term.contribution(view)) for term in terms if term not in with_levels]

    def rebuilt(given: Given) -> Story:
        channels = {
            term: channel
            for each in predicted
            for channel in [_channel(*each, given)]
            for term in channel.predictor.terms
        }
        blocks, settled = [block for block in story.blocks if not isinstance(block, Levels)], list(population)
        for nest in nests:
            blocks.append(_levels(nest, channels, settled))
            for each in nest:
                settled += [
                    (term, term.part(vector, view))
                    for term, vector in zip(each.terms, each.effects.vectors, strict=True)
                ]
        return replace(story, blocks=blocks)

    quadratic = all(
        type(observed.distribution) is Normal
        and list(response.predictors) == [name]
        and response.family.link.name == "identity"
        and not response.additions.switch("se", "sigma")
        for response, name, observed in predicted
    )
    result = rebuilt(at_centre(story))
    for _ in range(0 if quadratic else ROUNDS):
        result = rebuilt(at_mode(result))
    return result
