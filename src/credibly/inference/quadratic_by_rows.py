"""A quadratic approximation for a regression's effects by level, from each row's log likelihood in its predictors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from credibly.formula.limits import require_at_most
from credibly.inference.dense_levels import MOST_TOGETHER, DenseLevels
from credibly.kernel import functions as f
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import Expr, Numbers, Value
from credibly.kernel.linear import project
from credibly.model.blocks import Block, Values
from credibly.model.graph import ModelGraph
from credibly.model.levels import Levels, LevelSet, Loading
from credibly.model.predictors import PredictedParameter, TermSum

MOST_SETS = 400  # sets of effects in a model: each has code of its own, which reads all the sets before it
OVERLAP = 0.5  # the correlation between two levels' columns from which it pays to take them together
CURVATURE_STEP = 0.02  # for second differences of the log likelihood, as a share of a predictor's width
DERIVATIVE_STEP = 1e-6  # for first differences of a non-linear predictor, likewise


class QuadraticByRows:
    """It takes differences of each row's log likelihood, so it needs nothing from the family."""

    def __init__(self, graph: ModelGraph) -> None:
        self.graph = graph
        self._sums = {key: each for predicted in graph.predicted for each in predicted.sums for key in each.parts}
        sets = [each for each in graph.level_sets if all(v.payload in self._sums for v in each.effects.vectors)]
        advice = "Each || coefficient, curve and category counts. For a factor f, write (1 | g:f) in place of (f || g)."
        require_at_most(MOST_SETS, len(sets), "group terms, smooths and Gaussian processes", advice)
        self._nests, replaced = _nests(sets), {each.effects for each in sets}
        self._others = [
            block for block in graph.blocks if not (isinstance(block, Levels) and block.sets[0] in replaced)
        ]
        one_level_a_row = all(each.codes is not None for each in sets)
        self.is_exact = one_level_a_row and all(each.is_quadratic for each in graph.predicted)

    def standardised(self, values: Values, near_mode: bool) -> ModelGraph:
        """Crossed sets are standardised in turn, each given those before it."""
        nests = list(enumerate(self._nests))
        turns = {vector.payload: at for at, nest in nests for each in nest for vector in each.effects.vectors}
        by_row = [_row_quadratic(each, values, near_mode) for each in self.graph.predicted]
        by_level = _LevelSums(by_row, self._sums, turns, values)
        blocks = [by_level.levels(nest, {key for key, turn in turns.items() if turn >= at}) for at, nest in nests]
        return replace(self.graph, blocks=[*self._others, *blocks]).in_order()


@dataclass(frozen=True, eq=False)
class _RowQuadratic:
    """Each row's log likelihood as `factor * (linear * eta - curvature * eta^2 / 2)`, near one point.

    Here eta is one parameter's predictor: the total of each sum of terms times its entry in `derivatives`, which is 1
    unless the predictor is non-linear.
    """

    curvature: np.ndarray
    linear: np.ndarray
    factor: Value  # how both change as the residual sd moves from its value at the point
    derivatives: dict[TermSum, Numbers]


def _per_row(value: Value, values: Values, rows: int) -> np.ndarray:
    return np.broadcast_to(evaluate([value], values)[0], (rows, 1))[:, 0]


def _row_quadratic(predicted: PredictedParameter, values: Values, near_mode: bool) -> _RowQuadratic:
    def at(value: Value) -> np.ndarray:
        return _per_row(value, values, predicted.rows)

    eta, step = at(predicted.value), CURVATURE_STEP * predicted.width
    factor: Value = 1
    if predicted.residual_sd is not None:
        factor = f.square(at(predicted.residual_sd)[0] / predicted.residual_sd)
    derivatives: dict[TermSum, Numbers] = {}
    linearised: Numbers = 0
    for each in predicted.sums:
        value = eta
        derivative: Numbers = 1
        if each.value is not predicted.value:
            value, nudge = at(each.value), DERIVATIVE_STEP * each.width
            derivative = np.nan_to_num(
                (at(predicted.value_with(each, value + nudge)) - eta) / nudge, posinf=0, neginf=0
            )
        derivatives[each] = derivative
        linearised += derivative * value
    below, middle, above = (at(predicted.log_lik_at(eta + shift * step)) for shift in (-1, 0, 1))
    with np.errstate(all="ignore"):
        curvature = np.maximum((2 * middle - below - above) / step**2, 0)
        linear = ((above - below) / (2 * step) if near_mode else 0) + curvature * linearised
    usable = np.isfinite(linear) & np.isfinite(above - below)
    return _RowQuadratic(np.where(usable, curvature, 0), np.where(usable, linear, 0), factor, derivatives)


def _own_curvature(a: Loading, b: Loading, rows: _RowQuadratic) -> np.ndarray:
    """Each level's curvature between two of its effects.

    Where a row belongs to several levels, each counts the row's whole weight, which is right when they move together.
    """
    return (a * b) @ rows.curvature if isinstance(a, np.ndarray) else a @ (rows.curvature * b.sum(axis=0))


def _parent_levels(child: LevelSet, parent: LevelSet) -> np.ndarray | None:
    """The parent's level for each of the child's, if the data nests one in the other."""
    if child.codes is None or parent.codes is None or child.effects.size <= parent.effects.size:
        return None
    levels = np.zeros(child.effects.size, dtype=np.intp)
    levels[child.codes] = parent.codes
    return levels if np.array_equal(levels[child.codes], parent.codes) else None


def _nests(sets: Sequence[LevelSet]) -> list[list[LevelSet]]:
    """Runs of sets, each nested in the next. A run whose finest set has few levels comes early.

    Of two sets of one size, the one whose levels share rows comes first. The other's levels can then follow it exactly.
    """
    nests: list[list[LevelSet]] = []
    for each in sorted(sets, key=lambda each: (-each.effects.size, each.codes is None)):
        nest = next((nest for nest in nests if _parent_levels(nest[-1], each) is not None), None)
        if nest is None:
            nests.append([each])
        else:
            nest.append(each)
    return nests[::-1]


@dataclass(frozen=True)
class _LevelSums:
    """Adds the rows' approximations up by level."""

    by_row: Sequence[_RowQuadratic]
    sums: dict[str, TermSum]  # the one that each key's effects are part of
    turns: dict[str, int]  # when each key's effects are worked out
    values: Values

    def levels(self, nest: Sequence[LevelSet], later: set[str]) -> Block:
        """The block for a nest. `later` has the keys of the effects that aren't yet known when it is worked out."""
        from scipy import sparse

        finest, columns = nest[0], []
        for each in nest:
            for vector, loading in zip(each.effects.vectors, each.loadings(), strict=True):
                term = self.sums[vector.payload]
                if each is not finest:  # an ancestor's data is summed over the finest levels, and pooled from there
                    own = sparse.csc_array(loading)
                    loading = sparse.csc_array(
                        (own.data, finest.codes, own.indptr), (finest.effects.size, own.shape[1])
                    )
                loadings = {rows: loading * rows.derivatives[term] for rows in self.by_row if term in rows.derivatives}
                columns.append((term, vector, loadings))
        if dense := self._dense(finest, [loadings for _, _, loadings in columns], later):
            return dense
        curvature = [
            [
                f.square(finest.scales)
                * sum(rows.factor * _own_curvature(a[rows], b[rows], rows) for rows in a if rows in b)
                for _, _, b in columns[: i + 1]
            ]
            for i, (_, _, a) in enumerate(columns)
        ]
        linear = [
            finest.scales * sum(self._linear_term(finest, term, vector, *item, later) for item in loadings.items())
            for term, vector, loadings in columns
        ]
        parents = [levels for pair in pairwise(nest) if (levels := _parent_levels(*pair)) is not None]
        return Levels([each.effects for each in nest], parents, curvature, linear)

    def _dense(
        self, only: LevelSet, columns: Sequence[dict[_RowQuadratic, Loading]], later: set[str]
    ) -> DenseLevels | None:
        """A block for a few levels that overlap too much to be taken one by one, or None if these aren't such."""
        if only.codes is not None or only.effects.size > MOST_TOGETHER or sum(map(len, columns)) != 1:
            return None
        ((rows, loading),) = columns[0].items()
        curvature = (loading * rows.curvature) @ loading.T
        curvature = curvature if isinstance(curvature, np.ndarray) else curvature.toarray()
        sizes = np.sqrt(np.diag(curvature))
        if (np.abs(np.tril(curvature, -1)) <= OVERLAP * np.outer(sizes, sizes)).all():
            return None
        linear = loading @ rows.linear - self._explained(rows, loading, later)
        return DenseLevels(only.effects, curvature, linear, rows.factor, only.scales)

    def _explained(self, rows: _RowQuadratic, loading: Loading, later: set[str]) -> Value:
        """The part of the levels' linear term that the terms already known account for."""
        by_derivative: dict[int, tuple[Numbers, Value]] = {}
        parts = [
            (key, part, derivative) for term, derivative in rows.derivatives.items() for key, part in term.parts.items()
        ]
        # Summed in the order in which they become known, so that each set's sum is the start of the next one's.
        for key, part, derivative in sorted(parts, key=lambda each: self.turns.get(each[0], -1)):
            if key not in later:
                by_derivative[id(derivative)] = derivative, by_derivative.get(id(derivative), (derivative, 0))[1] + part
        return sum(
            project(loading * (rows.curvature * derivative), known) for derivative, known in by_derivative.values()
        )

    def _linear_term(
        self, finest: LevelSet, term: TermSum, vector: Expr, rows: _RowQuadratic, loading: Loading, later: set[str]
    ) -> Value:
        linear = loading @ rows.linear
        if finest.codes is None:
            # Levels that share rows compete to explain them. Each takes the others as they were at the mode.
            effects = _per_row(finest.scales * vector, self.values, finest.effects.size)
            own = rows.derivatives[term] * _per_row(term.parts[vector.payload], self.values, len(rows.linear))
            linear = linear - loading @ (rows.curvature * own) + _own_curvature(loading, loading, rows) * effects
        return rows.factor * (linear - self._explained(rows, loading, later))
