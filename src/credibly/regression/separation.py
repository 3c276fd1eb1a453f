"""Find the rows whose likelihood rises for ever as a predictor goes to infinity, which is what allows separation."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from credibly.families.ordinal import Ordinal
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import placeholder
from credibly.model.graph import ModelGraph
from credibly.model.observation import Observation
from credibly.regression.response import Response

Selection = np.ndarray | slice
Directions = Callable[[slice], np.ndarray]
PROBES = np.array([-400.0, -200, 0, 200, 400])  # steps along a predictor, in its own widths
PROBE = placeholder("(probe)")
MOST_IN_EVERY_SPLIT = 4  # predictors of categories, up to which every subset is probed


class LikelihoodLimits:
    """Reads off the likelihood itself which way each row would let a predictor run, so it serves any family.

    Each `Directions` gives, for some of the rows: 1 or -1 where the likelihood only rises as the predictor runs off
    that way, NaN where it has no effect, and else 0.
    """

    def __init__(self, response: Response, observation: Observation, graph: ModelGraph, rows: Selection) -> None:
        self.response, self.observation, self.graph, self.rows = response, observation, graph, rows

    def along(self, *names: str) -> Directions:
        """The directions in which each row lets these predictors go, if they move together."""
        scale = self.response.predictors[names[0]].info.scale
        probed = self.response.observation(self.response.training, dict.fromkeys(names, PROBE))
        return self._directions(probed, scale.centre + scale.width * PROBES)

    def at_each_threshold(self) -> Iterator[Directions]:
        """One threshold of an ordinal model moves alone, as cs() lets it."""
        ordinal = self.observation.distribution
        assert isinstance(ordinal, Ordinal)
        thresholds = ordinal.thresholds
        for at, threshold in enumerate(thresholds):
            moved = replace(ordinal, thresholds=(*thresholds[:at], threshold - PROBE, *thresholds[at + 1 :]))
            yield self._directions(replace(self.observation, distribution=moved), PROBES)

    def _directions(self, probed: Observation, probes: np.ndarray) -> Directions:
        def signs(some: slice) -> np.ndarray:
            chosen = np.arange(probed.size)[self.rows][some]
            values = self.graph.at_centre() | {PROBE.payload: probes}
            log_lik = evaluate([replace(probed.take(chosen), weights=None).log_lik()], values)[0]
            farthest, far, middle, *upward = np.broadcast_to(log_lik, (len(chosen), len(probes))).T
            with np.errstate(invalid="ignore"):
                down, up = ((np.abs(a - b) < 0.01) & (a >= middle - 1e-9) for a, b in ((farthest, far), upward))
            return np.where(up & down, np.nan, 1.0 * up - down)

        return signs


def category_splits(names: list[str]) -> list[tuple[str, ...]]:
    """The sets of two or more categories' predictors that might run off together."""
    if len(names) > MOST_IN_EVERY_SPLIT:
        return [tuple(names)]
    return [each for size in range(2, len(names) + 1) for each in combinations(names, size)]
