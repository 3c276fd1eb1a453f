"""Effects by level, each standardised by its own data.

Given the scales and a quadratic approximation to the log likelihood, a level's effects are normal. The sampler moves
their standardised values. That is close to the centred form for a level with much data, and to the non-centred form
for one with little. It is only a change of variables, so the posterior is exact however rough the approximation is.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import add
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from credibly.kernel import functions as f
from credibly.kernel import small_matrices as m
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import Expr, Value, gather, scatter, total
from credibly.kernel.graph import inputs_of
from credibly.model.blocks import Block, Coordinates, Values

if TYPE_CHECKING:
    from scipy import sparse

MOST_DENSE_EFFECTS = 300  # in a set whose levels share their rows; past this, the metric over them is diagonal
Loading: TypeAlias = "np.ndarray | sparse.csc_array"  # levels by rows: what each level's effect adds to each row


def _standard_normal(z: Value) -> Value:
    return -0.5 * f.square(z) - 0.5 * f.LOG_2PI


@dataclass(frozen=True, eq=False)
class Effects:
    """Vectors with an entry for each level. At one level they are `mean + factor @ z`, for independent standard z."""

    vectors: tuple[Expr, ...]
    factor: m.Lower
    local: bool = True  # whether standardising leaves the levels nearly independent, so that they need no dense metric
    # Only the hierarchical parameters of a posterior set these two. `simulate` and nesting assume their defaults.
    mean: Value = 0
    standard_log_density: Callable[[Value], Value] = _standard_normal

    @property
    def size(self) -> int:
        return self.vectors[0].size or 1

    def simulate(self, rng: np.random.Generator, values: Values, levels: int, ndraws: int) -> dict[str, np.ndarray]:
        entries = iter(evaluate([entry for row in self.factor for entry in row], values))
        standard = rng.standard_normal((len(self.vectors), levels, ndraws))
        rows = [m.dot([next(entries) for _ in row], standard) for row in self.factor]
        return {vector.payload: np.asarray(row) for vector, row in zip(self.vectors, rows, strict=True)}


@dataclass(frozen=True, eq=False)
class LevelSet:
    """Effects, and how the training rows load on each of their vectors."""

    effects: Effects
    loadings: Callable[[], Sequence[Loading]]  # one for each vector
    codes: np.ndarray | None = None  # each row's level, if it has just one
    scales: Value = 1  # what each level's effect is multiplied by first


@dataclass(eq=False)
class Levels(Block):
    """Sets of effects, each nested in the next: `parents[k]` gives each level of set k its level in set k + 1.

    At each of the first set's levels, the log likelihood is approximated by `linear @ u - u @ curvature @ u / 2`, where
    u is the level's own effects followed by its ancestors'. Without an approximation, this is the non-centred form.
    """

    sets: Sequence[Effects]
    parents: Sequence[np.ndarray] = ()
    curvature: m.Lower | None = None
    linear: Sequence[Value] = ()
    in_lprior = False

    def coordinates(self) -> Sequence[Coordinates]:
        return [Coordinates(vector.size, spread=0.5, local=each.local) for each in self.sets for vector in each.vectors]

    def constrain(self, *raw: Expr) -> tuple[dict[str, Value], Value]:
        curvature = self.curvature or [[0] * (i + 1) for i in range(len(raw))]
        means = [effects.mean for effects in self.sets for _ in effects.vectors]
        # The same approximation, in terms of the effects' distances from their means.
        rows = [[*row, *m.column(curvature, i, i + 1)] for i, row in enumerate(curvature)]
        linear = [term - m.dot(row, means) for term, row in zip(self.linear or [0] * len(raw), rows, strict=True)]
        (distances, _), log_density = self._solve(0, list(raw), curvature, linear)
        return dict(zip(self.defines(), map(add, means, distances), strict=True)), log_density

    def _solve(
        self, depth: int, raw: list[Expr], curvature: m.Lower, linear: list[Value]
    ) -> tuple[list[list[Value]], Value]:
        """Block Cholesky: integrate this set out, solve its ancestors, then come back down.

        Returns the effects twice, at their own levels and at this set's, and their log density with its Jacobian.
        """
        effects = self.sets[depth]
        count, precision = len(effects.vectors), m.inverse_product(effects.factor)
        posterior = [[a + b for a, b in zip(*rows, strict=True)] for rows in zip(curvature, precision, strict=False)]
        factor = m.cholesky([*posterior, *curvature[count:]], count)
        linear = m.solve_lower(factor, linear, count)
        ancestors: list[Value] = []
        inherited: list[Value] = []
        log_density: Value = 0
        if len(raw) > count:
            parent, size = self.parents[depth], self.sets[depth + 1].size

            def pooled(values: list[Value]) -> list[Value]:
                return [0 if m.is_zero(value) else scatter(value, parent, size) for value in values[count:]]

            (ancestors, above), log_density = self._solve(
                depth + 1, raw[count:], list(map(pooled, factor[count:])), pooled(linear)
            )
            inherited = [gather(value, parent) for value in above]
        own = m.solve_upper(factor, [x + shift for x, shift in zip(raw[:count], linear, strict=False)], inherited)
        standard = m.solve_lower(effects.factor, own)
        each = sum(map(effects.standard_log_density, standard))
        log_volume = sum(f.log(factor[i][i] * effects.factor[i][i]) for i in range(count))
        return [own + ancestors, own + inherited], log_density + total(each - log_volume, effects.vectors[0].size)

    def defines(self) -> Sequence[str]:
        return [vector.payload for effects in self.sets for vector in effects.vectors]

    def needs(self) -> Sequence[str]:
        rows = [*(row for effects in self.sets for row in effects.factor), *(self.curvature or ()), self.linear]
        return inputs_of(*(entry for row in rows for entry in row), *(effects.mean for effects in self.sets))

    def simulate(self, rng: np.random.Generator, values: Values, ndraws: int) -> dict[str, np.ndarray]:
        parts = (effects.simulate(rng, values, effects.size, ndraws) for effects in self.sets)
        return {key: draws for part in parts for key, draws in part.items()}
