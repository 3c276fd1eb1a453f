"""Gaussian processes, gp(x), by the Hilbert-space approximation (Solin and Särkkä 2020)."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from credibly.bases.gp import GpBasis, enough_basis, learn_gp
from credibly.distributions.base import POSITIVE
from credibly.errors import FormulaError, ReliabilityWarning, warn
from credibly.formula import Call, Frame, clean_name, deparse
from credibly.kernel import functions as f
from credibly.kernel.expr import Expr, Value, matvec
from credibly.records import from_record, to_record
from credibly.regression.calls import one_number, switch, whole_number, word
from credibly.regression.terms.context import Context, Rank
from credibly.regression.terms.curves import Curve
from credibly.regression.terms.term import Place, View

HEADING = "Gaussian Process Hyperparameters"
SMOOTHNESS = {"exp_quad": math.inf, "matern52": 2.5, "matern32": 1.5}
FIRST_K = (20, 10, 6)  # by the number of inputs, where k is left out
PROBING_K = (160, 14, 6)
MOST_CHOSEN = 400  # basis functions, where k is left out


def root_spectrum(frequencies: np.ndarray, sd: Value, lengths: list[Value], smoothness: float) -> Value:
    """The root of the kernel's spectral density, which is the prior sd of each basis function's weight."""
    count = frequencies.shape[1]
    squares = sum(f.square(length) * column**2 for length, column in zip(lengths, frequencies.T, strict=True))
    if smoothness == math.inf:
        shape = 0.5 * count * f.LOG_2PI - 0.5 * squares
    else:
        power = smoothness + count / 2
        constant = 0.5 * count * math.log(4 * math.pi) + math.lgamma(power) - math.lgamma(smoothness)
        shape = constant + smoothness * math.log(2 * smoothness) - power * f.log(2 * smoothness + squares)
    return sd * f.exp(0.5 * (shape + sum(map(f.log, lengths))))


@dataclass(frozen=True, eq=False)
class _Process:
    key: str
    basis: GpBasis
    columns: np.ndarray
    lengths: list[Expr]
    scales: Value
    weights: Expr


class GaussianProcess(Curve):
    functions = ("gp",)

    def __init__(self, call: Call) -> None:
        super().__init__(call, ("k", "c", "by", "cov", "iso", "scale", "gr"), "gp(x, k = 20, c = 5/4, by = f)")
        options = self.options
        if "k" not in options and len(call.args) > len(FIRST_K):
            raise FormulaError(f"{self.label} has too many inputs for k to be chosen. State it.")
        self.k = whole_number(options["k"], self.label, 1, 5000) if "k" in options else FIRST_K[len(call.args) - 1]
        self.c = one_number(options["c"], self.label) if "c" in options else 1.25
        self.cov = word(options["cov"], self.label, SMOOTHNESS) if "cov" in options else "exp_quad"
        self.iso, self.scale, self.gr = (switch(call, options, name, default=True) for name in ("iso", "scale", "gr"))

    def _columns(self, basis: GpBasis, frame: Frame, multiplier: np.ndarray) -> np.ndarray:
        rows = multiplier != 0
        columns = np.zeros((len(frame), len(basis.frequencies)))
        if rows.any():
            columns[rows] = basis.matrix(self.points(frame)[rows]) * multiplier[rows, None]
        return columns

    def declare(self, context: Context, place: Place) -> None:
        self.require_columns(context)
        self.learn_copies(context.frame)
        self.processes = [
            self._declare_one(context, place, self.stem + suffix, multiplier)
            for suffix, multiplier in zip(self.suffixes, self.multipliers(context.frame), strict=True)
        ]

    def _declare_one(self, context: Context, place: Place, label: str, multiplier: np.ndarray) -> _Process:
        def learn() -> dict[str, Any]:
            points = self.points(self.frame)[multiplier > 0 if self.by_factor else slice(None)]
            return to_record(learn_gp(points, k=self.k, c=self.c, label=self.label, scale=self.scale, gr=self.gr))

        address, graph = place.address, context.graph
        key = address.name(label, stem="basis")
        basis, inputs = from_record(GpBasis, context.recall(key, learn)), len(self.inputs)
        self.require_room(self.frame, basis.k**inputs)
        sd = context.spread(address.name(label, stem="sdgp"), "sdgp", place, 0.7 * place.scale.width, coef=label)
        graph.report(sd, [sd.payload], Rank.CURVE, HEADING, [f"sdgp({address.name(label)})"])
        lengths = []
        for along in [None] if self.iso or inputs == 1 else range(inputs):
            coef = label if along is None else label + clean_name(deparse(self.inputs[along]))
            default = "inv_gamma({:.6f}, {:.6f})".format(*basis.lengthscale_prior(along))
            choice = context.priors.choose("lscale", address, coef=coef, default=default, support=POSITIVE, narrow=True)
            lengths.append(context.scalar(address.name(coef, stem="lscale"), choice, 0.1 * basis.extent))
            graph.ease(
                lengths[-1].payload, knee=0.03 * basis.extent, cliff=True
            )  # on the log scale, too long a one meets a cliff
            graph.report(lengths[-1], [lengths[-1].payload], Rank.CURVE, HEADING, [f"lscale({address.name(coef)})"])
        scales = root_spectrum(basis.frequencies, sd, lengths * (inputs // len(lengths)), SMOOTHNESS[self.cov])
        columns = self._columns(basis, self.frame, multiplier)
        weights = self.weights(context, address.name(label, stem="zgp"), columns, scales=scales)
        return _Process(key, basis, columns, lengths, scales, weights)

    def parts(self, view: View) -> dict[str, Value]:
        return {
            each.weights.payload: matvec(
                each.columns if view.frame is self.frame else self._columns(each.basis, view.frame, multiplier),
                each.scales * each.weights,
            )
            for each, multiplier in zip(self.processes, self.multipliers(view.frame), strict=True)
        }

    def probe(self) -> dict[str, Any]:
        """Where k was left out and hasn't changed yet: a fine basis. To a coarse one, quick waves look like noise."""
        k = PROBING_K[len(self.inputs) - 1] if "k" not in self.options else 0
        first = k > self.k and all((each.basis.k, each.basis.c) == (self.k, self.c) for each in self.processes)
        return {each.key: to_record(replace(each.basis, k=k)) for each in self.processes if first}

    def probed(self, given: Any) -> dict[str, Any]:
        return {key: state for key, state in self.refinement(given).items() if state["k"] > self.k}

    def refinement(self, given: Any) -> dict[str, Any]:
        """Where k was left out: a larger basis, if the length scales found need one."""
        changes = {}
        for each in self.processes if "k" not in self.options else ():
            lengths = np.quantile([given[length.payload] for length in each.lengths], [0.1, 0.5], axis=1).ravel()
            k, c = enough_basis(lengths, each.basis, self.cov)
            most, c = int(MOST_CHOSEN ** (1 / len(self.inputs)) + 1e-9), self.c if "c" in self.options else c
            if k > each.basis.k >= most:
                warn(
                    f"{self.label} may miss fine detail: it needs k = {k}, and at most {most} is chosen. State k.",
                    ReliabilityWarning,
                )
            elif k > each.basis.k or c > 1.1 * each.basis.c:
                k = min(max(math.ceil(1.2 * k), each.basis.k), most)
                changes[each.key] = to_record(replace(each.basis, k=k, c=c))
        return changes
