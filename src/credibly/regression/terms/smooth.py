"""Penalised smooths: s(x) and t2(x, z)."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from credibly.bases.margins import BASES
from credibly.bases.smooths import Smooth, learn_smooth
from credibly.formula import Call, Frame
from credibly.kernel.expr import Expr, Value, matvec
from credibly.records import from_record, to_record
from credibly.regression.calls import whole_numbers, words
from credibly.regression.terms.context import Context, Rank
from credibly.regression.terms.curves import Curve
from credibly.regression.terms.population import column_spreads, declare_slopes
from credibly.regression.terms.term import Place, View

HEADING = "Smoothing Spline Hyperparameters"


class SmoothTerm(Curve):
    functions = ("s", "t2")

    def __init__(self, call: Call) -> None:
        super().__init__(call, ("k", "bs", "by"), "s(x, k = 10, bs = 'cr', by = f)")
        self.k = whole_numbers(self.options["k"], self.label, 2, 2000) if "k" in self.options else None
        self.bs = words(self.options["bs"], self.label, BASES) if "bs" in self.options else None

    def _learn(self, frame: Frame) -> Smooth:
        points, first = self.points(frame), self.multipliers(frame)[0]
        smooth = learn_smooth(
            points,
            kind="s" if self.call.function == "s" else "t2",
            bs=self.bs,
            k=self.k,
            label=self.label,
            rows=first > 0 if self.by_factor else None,
            by=first if self.by and not self.by_factor else None,
        )
        # Turned so that the data say of each weight nothing that depends on another. The prior is the same either way.
        blocks = smooth.matrices(points[:: len(points) // 20_000 + 1])[1]
        turns = (np.linalg.eigh(block.T @ block)[1] for block in blocks)
        return replace(
            smooth, penalised=tuple(block @ turn for block, turn in zip(smooth.penalised, turns, strict=True))
        )

    def _matrices(self, frame: Frame) -> tuple[np.ndarray, list[np.ndarray]]:
        fixed, blocks = self.smooth.matrices(self.points(frame))
        multipliers = [each[:, None] for each in self.multipliers(frame)]
        return np.hstack([each * fixed for each in multipliers]), [
            each * block for each in multipliers for block in blocks
        ]

    def _names(self, count: int, joint: str) -> Iterator[str]:
        return (
            f"{self.stem}{joint * bool(suffix)}{suffix}_{at}" for suffix in self.suffixes for at in range(1, count + 1)
        )

    def declare(self, context: Context, place: Place) -> None:
        address, frame = place.address, context.frame
        self.require_columns(context)
        self.learn_copies(frame)
        sizes = self.k or [10 if self.call.function == "s" else 5]
        copies = len(self.inputs) if self.call.function == "t2" and len(sizes) == 1 else 1
        self.require_room(frame, math.prod(sizes) ** copies)
        learned = context.recall(address.name(self.label), lambda: to_record(self._learn(frame)))
        self.smooth = from_record(Smooth, learned)
        self.fixed, self.blocks = self._matrices(frame)
        self.lines: Expr | None = None
        if names := list(self._names(self.fixed.shape[1] // len(self.suffixes), ":")):
            self.lines, self.slopes = declare_slopes(context, place, "bs", names, self.fixed, key=self.label)
        self.vectors = []
        for label, block in zip(self._names(len(self.smooth.penalised), ""), self.blocks, strict=True):
            name = address.name(label, stem="sds")
            typical = 0.5 * place.scale.width / float(np.linalg.norm(column_spreads(block)))
            sd = context.spread(name, "sds", place, typical, coef=self.label)
            context.graph.report(sd, [name], Rank.CURVE, HEADING, [f"sds({address.name(label)})"])
            self.vectors.append(self.weights(context, address.name(label, stem="s"), block, sd))

    def parts(self, view: View) -> dict[str, Value]:
        fixed, blocks = (self.fixed, self.blocks) if view.frame is self.frame else self._matrices(view.frame)
        wiggles = {vector.payload: matvec(block, vector) for vector, block in zip(self.vectors, blocks, strict=True)}
        return {"": 0 if self.lines is None else matvec(fixed, self.lines), **wiggles}
