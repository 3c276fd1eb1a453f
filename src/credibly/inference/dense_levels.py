"""Standardise a few effects that share their rows, such as the weights of overlapping basis functions, all together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numba import carray

from credibly.kernel import functions as f
from credibly.kernel.expr import Expr, Value, as_expr, scatter
from credibly.kernel.graph import inputs_of
from credibly.kernel.stages import Stage
from credibly.model.blocks import Block, Coordinates
from credibly.model.levels import Effects

MOST_TOGETHER = 128  # effects in one such set, since each gradient costs the cube of their number

Pointer: TypeAlias = object  # to doubles, which only `carray` reads


def _forward(source: Pointer, length: int, data: Pointer, target: Pointer, _: Pointer, __: Pointer) -> None:
    """From s, p and x to z = R'^-1 (x + w), log det R, w = R^-1 p and R, where R R' = I + diag(s) H diag(s)."""
    size = length // 3
    inputs, out = carray(source, (3, size)), carray(target, (size + 3, size))
    h, s, z, w, r = carray(data, (size, size)), inputs[0], out[0], out[2], out[3:]
    log_det = 0.0
    for i in range(size):
        for j in range(i + 1):
            rest = s[i] * h[i, j] * s[j] + (i == j)
            for k in range(np.uint64(j)):
                rest -= r[i, k] * r[j, k]
            r[i, j] = math.sqrt(rest) if i == j else rest / r[j, j]
        rest = inputs[1, i]
        for k in range(np.uint64(i)):
            rest -= r[i, k] * w[k]
        w[i] = rest / r[i, i]
        z[i] = inputs[2, i] + w[i]
        log_det += math.log(r[i, i])
    for i in range(size - 1, -1, -1):
        z[i] /= r[i, i]
        for k in range(np.uint64(i)):
            z[k] -= r[i, k] * z[i]
    out[1, 0] = log_det


def _reverse(source: Pointer, length: int, data: Pointer, target: Pointer, result: Pointer, adjoint: Pointer) -> None:
    """Only z and log det R are used later, so R's part of the adjoint serves as room to work in."""
    size = length // 3
    s, h, out, bar = (
        carray(source, size),
        carray(data, (size, size)),
        carray(result, (size + 3, size)),
        carray(adjoint, (size + 3, size)),
    )
    z, w, r, r_bar, derivatives = out[0], out[2], out[3:], bar[3:], carray(target, (3, size))
    s_bar, p_bar, x_bar = derivatives[0], derivatives[1], derivatives[2]
    for i in range(size):
        rest = bar[0, i]
        for k in range(np.uint64(i)):
            rest -= r[i, k] * x_bar[k]
        x_bar[i] = p_bar[i] = rest / r[i, i]
        s_bar[i] = 0.0
    for i in range(size - 1, -1, -1):
        p_bar[i] /= r[i, i]
        for k in range(np.uint64(i)):
            p_bar[k] -= r[i, k] * p_bar[i]
        for k in range(np.uint64(i + 1)):
            r_bar[i, k] = -z[i] * x_bar[k] - p_bar[i] * w[k]
        r_bar[i, i] += bar[1, 0] / r[i, i]
    # The factorisation, undone entry by entry.
    for i in range(size - 1, -1, -1):
        for j in range(i, -1, -1):
            entry = r_bar[i, j] / r[j, j] * (0.5 if i == j else 1.0)
            if i > j:
                r_bar[j, j] -= entry * r[i, j]
            for k in range(np.uint64(j)):
                r_bar[i, k] -= entry * r[j, k]
            for k in range(np.uint64(j)):
                r_bar[j, k] -= entry * r[i, k]
            s_bar[i] += entry * h[i, j] * s[j]
            s_bar[j] += entry * h[i, j] * s[i]


STANDARDISE = Stage(_forward, _reverse)


@dataclass(eq=False)
class DenseLevels(Block):
    """As `Levels`, for one vector u whose curvature is a full matrix.

    The log likelihood is approximated by `factor * (linear @ v - v @ curvature @ v / 2)`, where v = scales * u.
    """

    effects: Effects
    curvature: np.ndarray
    linear: Value
    factor: Value
    scales: Value
    in_lprior = False

    def coordinates(self) -> Sequence[Coordinates]:
        return [Coordinates(self.effects.size, spread=0.5, local=True)]

    def constrain(self, *raw: Expr) -> tuple[dict[str, Value], Value]:
        size, sd = self.effects.size, self.effects.factor[0][0]
        parts = (self.scales * sd * f.sqrt(self.factor), self.scales * sd * self.factor * self.linear, raw[0])
        packed = as_expr(sum(scatter(part, np.arange(size) + at * size, 3 * size) for at, part in enumerate(parts)))
        result = STANDARDISE(packed, self.curvature.ravel(), (size + 3) * size)
        z, log_det = result[:size], result[np.array([size])].sum()
        return {self.defines()[0]: sd * z}, (-0.5 * f.square(z) - 0.5 * f.LOG_2PI).sum() - log_det

    def defines(self) -> Sequence[str]:
        return [self.effects.vectors[0].payload]

    def needs(self) -> Sequence[str]:
        return inputs_of(self.effects.factor[0][0], self.linear, self.factor, self.scales)
