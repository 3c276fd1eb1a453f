"""Give each set of effects a quadratic stand-in for the likelihood, so that `Levels` can standardise it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from credibly.formula.limits import require_at_most
from credibly.inference.dense_levels import MOST_TOGETHER, DenseLevels
from credibly.inference.pilot import settled
from credibly.kernel import functions as f
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import Value
from credibly.kernel.linear import project
from credibly.model.blocks import Block, Values
from credibly.model.graph import ModelGraph
from credibly.model.levels import Levels, LevelSet
from credibly.model.predictors import PredictedParameter, TermSum

MOST_SETS = 400  # each has code of its own, which reads all the sets before it
OVERLAP = 0.5  # the correlation between two levels' columns from which it pays to take them together
CURVATURE_STEP, SLOPE_STEP = 0.02, 1e-6  # for differences, as shares of a predictor's width


@dataclass(frozen=True, eq=False)
class Channel:
    """A row's log likelihood as `factor * (pull * eta - curvature * eta^2 / 2)`, near one point.

    Here eta is one parameter's predictor: the sum of each term times its entry in `slopes`, which is 1 unless the
    predictor is non-linear.
    """

    curvature: np.ndarray
    pull: np.ndarray
    factor: Value
    slopes: dict[TermSum, Any]


def _per_row(value: Value, values: Values, rows: int) -> np.ndarray:
    return np.broadcast_to(evaluate([value], values)[0], (rows, 1))[:, 0]


def _channel(predicted: PredictedParameter, values: Values, near_mode: bool) -> Channel:
    def at(value: Value) -> np.ndarray:
        return _per_row(value, values, predicted.rows)

    eta, step, factor = at(predicted.value), CURVATURE_STEP * predicted.width, 1
    if predicted.residual_sd is not None:
        frozen = at(predicted.residual_sd)[0]
        factor = f.square(frozen / predicted.residual_sd)
        if predicted.has_identity_link:
            step = 0.5 * frozen
    slopes: dict[TermSum, Any] = {}
    linearised = 0
    for each in predicted.sums:
        value, slope = eta, 1
        if each.value is not predicted.value:
            value, nudge = at(each.value), SLOPE_STEP * each.width
            slope = np.nan_to_num((at(predicted.value_with(each, value + nudge)) - eta) / nudge, posinf=0, neginf=0)
        slopes[each] = slope
        linearised += slope * value
    below, middle, above = (at(predicted.log_lik_at(eta + shift * step)) for shift in (-1, 0, 1))
    with np.errstate(all="ignore"):
        curvature = np.maximum((2 * middle - below - above) / step**2, 0)
        pull = near_mode * (above - below) / (2 * step) + curvature * linearised
    usable = np.isfinite(pull)
    return Channel(np.where(usable, curvature, 0), np.where(usable, pull, 0), factor, slopes)


def _own_curvature(a: Any, b: Any, channel: Channel) -> np.ndarray:
    """For each level. Where a row has several, each counts all its weight, so that they shift together rightly."""
    return (a * b) @ channel.curvature if isinstance(a, np.ndarray) else a @ (channel.curvature * b.sum(axis=0))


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


@dataclass(frozen=True)
class _StandIn:
    channels: Sequence[Channel]
    sums: dict[str, TermSum]  # the one that each key's effects are part of
    turns: dict[str, int]  # when each key's effects are worked out
    values: Values

    def levels(self, nest: Sequence[LevelSet], later: set[str]) -> Block:
        """`later` holds the keys of the effects that aren't yet known when these are worked out."""
        from scipy import sparse

        finest, columns = nest[0], []
        for each in nest:
            for vector, loading in zip(each.effects.vectors, each.loadings(), strict=True):
                term = self.sums[vector.payload]
                if each is not finest:  # an ancestor's data is summed over the finest levels, and pooled from there
                    loading = sparse.csc_array(
                        (loading.data, finest.codes, loading.indptr), (finest.effects.size, loading.shape[1])
                    )
                by_channel = {
                    channel: loading * channel.slopes[term] for channel in self.channels if term in channel.slopes
                }
                columns.append((term, vector, by_channel))
        if dense := self._dense(finest, [by_channel for _, _, by_channel in columns], later):
            return dense
        curvature = [
            [
                f.square(finest.scales)
                * sum(channel.factor * _own_curvature(a[channel], b[channel], channel) for channel in a if channel in b)
                for _, _, b in columns[: i + 1]
            ]
            for i, (_, _, a) in enumerate(columns)
        ]
        pull = [
            finest.scales * sum(self._pull(finest, term, vector, *item, later) for item in by_channel.items())
            for term, vector, by_channel in columns
        ]
        parents = [levels for pair in pairwise(nest) if (levels := _parent_levels(*pair)) is not None]
        return Levels([each.effects for each in nest], parents, curvature, pull)

    def _dense(self, only: LevelSet, columns: Sequence[dict[Channel, Any]], later: set[str]) -> DenseLevels | None:
        """For a few levels that overlap too much to be taken one by one."""
        if only.codes is not None or only.effects.size > MOST_TOGETHER or sum(map(len, columns)) != 1:
            return None
        ((channel, loading),) = columns[0].items()
        curvature = (loading * channel.curvature) @ loading.T
        curvature = curvature if isinstance(curvature, np.ndarray) else curvature.toarray()
        sizes = np.sqrt(np.diag(curvature))
        if (np.abs(np.tril(curvature, -1)) <= OVERLAP * np.outer(sizes, sizes)).all():
            return None
        pull = loading @ channel.pull - self._explained(channel, loading, later)
        return DenseLevels(only.effects, curvature, pull, channel.factor, only.scales)

    def _explained(self, channel: Channel, loading: Any, later: set[str]) -> Value:
        """The part of the levels' pull that the terms already known account for."""
        by_slope: dict[int, tuple[Any, Value]] = {}
        parts = [(key, part, slope) for term, slope in channel.slopes.items() for key, part in term.parts.items()]
        # Summed in the order in which they become known, so that each set's sum is the start of the next one's.
        for key, part, slope in sorted(parts, key=lambda each: self.turns.get(each[0], -1)):
            if key not in later:
                by_slope[id(slope)] = slope, by_slope.get(id(slope), (slope, 0))[1] + part
        return sum(project(loading * (channel.curvature * slope), known) for slope, known in by_slope.values())

    def _pull(
        self, finest: LevelSet, term: TermSum, vector: Value, channel: Channel, loading: Any, later: set[str]
    ) -> Value:
        pull = loading @ channel.pull
        if finest.codes is None:
            # Levels that share rows compete to explain them. Each takes the others as they were at the mode.
            effects = _per_row(finest.scales * vector, self.values, finest.effects.size)
            own = channel.slopes[term] * _per_row(term.parts[vector.payload], self.values, len(channel.pull))
            pull = pull - loading @ (channel.curvature * own) + _own_curvature(loading, loading, channel) * effects
        return channel.factor * (pull - self._explained(channel, loading, later))


def standardised(graph: ModelGraph) -> ModelGraph:
    """The same posterior, with the story's non-centred levels replaced by standardised ones."""
    sums = {key: each for predicted in graph.predicted for each in predicted.sums for key in each.parts}
    sets = [each for each in graph.level_sets if all(vector.payload in sums for vector in each.effects.vectors)]
    advice = "Each || coefficient, curve and category counts. For a factor f, write (1 | g:f) in place of (f || g)."
    require_at_most(MOST_SETS, len(sets), "group terms, smooths and Gaussian processes", advice)
    replaced, nests = {each.effects for each in sets}, _nests(sets)
    others = [block for block in graph.blocks if not (isinstance(block, Levels) and block.sets[0] in replaced)]
    turns = {vector.payload: at for at, nest in enumerate(nests) for each in nest for vector in each.effects.vectors}

    def rebuilt(values: Values, near_mode: bool) -> ModelGraph:
        stand_in = _StandIn([_channel(each, values, near_mode) for each in graph.predicted], sums, turns, values)
        blocks = list(others)
        for at, nest in enumerate(nests):
            later = {key for key, turn in turns.items() if turn >= at}
            blocks.append(stand_in.levels(nest, later))
        return replace(graph, blocks=blocks).in_order()

    # A plain normal's likelihood is quadratic everywhere, so there is no need to look for its mode.
    quadratic = all(each.codes is not None for each in sets) and all(each.is_quadratic for each in graph.predicted)
    return rebuilt(graph.at_centre(), True) if quadratic else settled(graph, rebuilt)
