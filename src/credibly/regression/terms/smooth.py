"""Penalised smooths: s(x) and t2(x, z)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from credibly.bases.margins import BASES
from credibly.bases.smooths import Smooth, learn_smooth
from credibly.formula import Call, Frame
from credibly.kernel.expr import Expr, Value, matvec
from credibly.model.variables import Role
from credibly.records import Stored
from credibly.regression.builder import Builder
from credibly.regression.calls import whole_numbers, words
from credibly.regression.predictor_info import PredictorInfo
from credibly.regression.rows import Rows, TrainingData
from credibly.regression.scale import column_spreads
from credibly.regression.terms.curves import Curve, declare_weights
from credibly.regression.terms.slopes import declare_slopes
from credibly.regression.terms.term import OTHER, TermState


@dataclass(frozen=True, eq=False)
class SmoothState(TermState):
    stored_kind = "smooth"
    smooth: Annotated[Smooth, Stored("basis")]


class SmoothTerm(Curve[SmoothState]):
    """As in brms, a smooth is some unpenalised columns with slopes, plus blocks of columns with normal weights."""

    functions, has_baseline_level = ("s", "t2"), True

    def __init__(self, call: Call) -> None:
        super().__init__(call, ("k", "bs", "by"), "s(x, k = 10, bs = 'cr', by = f)")
        self.is_tensor = call.function == "t2"
        self.k = whole_numbers(self.options["k"], self.label, 2, 2000) if "k" in self.options else None
        self.bs = words(self.options["bs"], self.label, BASES) if "bs" in self.options else None

    def learn(self, data: TrainingData) -> SmoothState:
        frame, sizes = data.frame, self.k or [5 if self.is_tensor else 10]
        self.check_inputs(frame)
        self.require_room(frame, math.prod(sizes) ** (len(self.inputs) if self.is_tensor and len(sizes) == 1 else 1))
        points, first, by_level = self.points(frame), self.multipliers(frame)[0], self.by_factor(frame) is not None
        smooth = learn_smooth(
            points,
            kind="t2" if self.is_tensor else "s",
            bs=self.bs,
            k=self.k,
            label=self.label,
            rows=first > 0 if by_level else None,
            by=first if self.by and not by_level else None,
        )
        # Rotating the weights leaves their prior as it is, and makes their columns orthogonal, which eases sampling.
        blocks = smooth.matrices(points[:: len(points) // 20_000 + 1])[1]
        rotations = (np.linalg.eigh(block.T @ block)[1] for block in blocks)
        penalised = tuple(block @ rotation for block, rotation in zip(smooth.penalised, rotations, strict=True))
        return SmoothState(replace(smooth, penalised=penalised))

    def declare(self, state: SmoothState, builder: Builder, predictor: PredictorInfo) -> None:
        self.state, key, frame = state, predictor.key, builder.data.frame
        unpenalised, blocks = self._matrices(builder.data.rows)
        self.coefficients: Expr | None = None
        if coefs := self._names(frame, state.smooth.fixed.shape[1], ":"):
            self.coefficients, self.slopes = declare_slopes(
                builder, predictor, coefs, unpenalised, key=self.label, stem="bs"
            )
        self.weights: list[Expr] = []
        for name, block in zip(self._names(frame, len(state.smooth.penalised), ""), blocks, strict=True):
            typical = 0.5 * predictor.scale.width / float(np.linalg.norm(column_spreads(block)))
            sd = builder.sd(key.name(name, stem="sds"), "sds", predictor, typical, coef=self.label)
            builder.graph.report(sd, Role.SMOOTH_SD, labels=[f"sds({key.name(name)})"], owner=key, coefs=[self.label])
            self.weights.append(declare_weights(builder, key.name(name, stem="s"), key, block, sd))

    def evaluate(self, rows: Rows) -> Mapping[str, Value]:
        unpenalised, blocks = self._matrices(rows)
        parts = {vector.payload: matvec(block, vector) for vector, block in zip(self.weights, blocks, strict=True)}
        return {OTHER: 0 if self.coefficients is None else matvec(unpenalised, self.coefficients), **parts}

    def _matrices(self, rows: Rows) -> tuple[np.ndarray, list[np.ndarray]]:
        def for_each_curve() -> tuple[np.ndarray, list[np.ndarray]]:
            unpenalised, blocks = self.state.smooth.matrices(self.points(rows.frame))
            multipliers = [each[:, None] for each in self.multipliers(rows.frame)]
            penalised = [each * block for each in multipliers for block in blocks]
            return np.hstack([each * unpenalised for each in multipliers]), penalised

        return rows.once(self.state, for_each_curve)

    def _names(self, frame: Frame, count: int, joint: str) -> list[str]:
        """brms's names for `count` things of each curve, as in sx:fa_1."""
        stems = (f"{self.stem}{joint}{suffix}" if suffix else self.stem for suffix in self.suffixes(frame))
        return [f"{stem}_{number}" for stem in stems for number in range(1, count + 1)]
