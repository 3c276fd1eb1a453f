"""Gaussian processes, gp(x), by the Hilbert-space approximation (Solin and Särkkä 2020)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from credibly.bases.gp import GpBasis, enough_basis, learn_gp
from credibly.distributions.base import POSITIVE
from credibly.errors import FormulaError, ReliabilityWarning, warn
from credibly.formula import Call, clean_name, deparse
from credibly.kernel import functions as f
from credibly.kernel.expr import Expr, Value, matvec
from credibly.model.blocks import Values
from credibly.model.graph import Hint
from credibly.model.variables import Role
from credibly.records import Stored
from credibly.regression.builder import Builder
from credibly.regression.calls import one_number, switch, whole_number, word
from credibly.regression.predictor_info import PredictorInfo
from credibly.regression.rows import Rows, TrainingData
from credibly.regression.terms.curves import Curve, declare_weights
from credibly.regression.terms.term import TermState

SMOOTHNESS = {"exp_quad": math.inf, "matern52": 2.5, "matern32": 1.5}
FIRST_K = (20, 10, 6)  # by the number of inputs, where k is left out
PROBING_K = (160, 14, 6)
MOST_CHOSEN = 400  # basis functions, where k is left out


def root_spectrum(frequencies: np.ndarray, sd: Value, lengths: Sequence[Value], smoothness: float) -> Value:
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
class GaussianProcessState(TermState):
    stored_kind = "gaussian process"
    bases: Annotated[tuple[GpBasis, ...], Stored("bases")]  # one for each level of a `by` factor, or else just one


@dataclass(frozen=True, eq=False)
class _Process:
    basis: GpBasis
    lengths: list[Expr]
    scales: Value  # the prior sd of each basis function's weight
    weights: Expr  # standard normal, before those scales


class GaussianProcess(Curve[GaussianProcessState]):
    functions, has_baseline_level = ("gp",), False

    def __init__(self, call: Call) -> None:
        super().__init__(call, ("k", "c", "by", "cov", "iso", "scale", "gr"), "gp(x, k = 20, c = 5/4, by = f)")
        options = self.options
        if "k" not in options and len(call.args) > len(FIRST_K):
            raise FormulaError(f"{self.label} has too many inputs for k to be chosen. State it.")
        self.k = whole_number(options["k"], self.label, 1, 5000) if "k" in options else FIRST_K[len(call.args) - 1]
        self.c = one_number(options["c"], self.label) if "c" in options else 1.25
        self.cov = word(options["cov"], self.label, SMOOTHNESS) if "cov" in options else "exp_quad"
        self.iso, self.scale, self.gr = (switch(call, options, name, default=True) for name in ("iso", "scale", "gr"))

    def learn(self, data: TrainingData) -> GaussianProcessState:
        frame = data.frame
        self.check_inputs(frame)
        points = self.points(frame)
        by_level = self.by_factor(frame) is not None
        subsets = (points[multiplier > 0] if by_level else points for multiplier in self.multipliers(frame))
        return GaussianProcessState(
            tuple(learn_gp(own, k=self.k, c=self.c, label=self.label, scale=self.scale, gr=self.gr) for own in subsets)
        )

    def declare(self, state: GaussianProcessState, builder: Builder, predictor: PredictorInfo) -> None:
        self.state, frame = state, builder.data.frame
        self.require_room(frame, max(basis.k for basis in state.bases) ** len(self.inputs))
        curves = zip(self.suffixes(frame), state.bases, self._columns(builder.data.rows), strict=True)
        self.processes = [
            self._declare_one(builder, predictor, self.stem + suffix, basis, columns)
            for suffix, basis, columns in curves
        ]

    def _declare_one(
        self, builder: Builder, predictor: PredictorInfo, label: str, basis: GpBasis, columns: np.ndarray
    ) -> _Process:
        key, graph, inputs = predictor.key, builder.graph, len(self.inputs)
        sd = builder.sd(key.name(label, stem="sdgp"), "sdgp", predictor, 0.7 * predictor.scale.width, coef=label)
        graph.report(sd, Role.GP_SD, labels=[f"sdgp({key.name(label)})"], owner=key, coefs=[label])
        lengths = []
        for along in [None] if self.iso or inputs == 1 else range(inputs):
            coef = label if along is None else label + clean_name(deparse(self.inputs[along]))
            default = "inv_gamma({:.6f}, {:.6f})".format(*basis.lengthscale_prior(along))
            prior = builder.priors.choose("lscale", key, coef=coef, default=default, support=POSITIVE, narrow=True)
            length = builder.scalar(key.name(coef, stem="lscale"), prior, 0.1 * basis.extent)
            # The density drops abruptly once the length scale is too long for the data, above all on the log scale.
            graph.hints[length.payload] = Hint(softplus_scale=0.03 * basis.extent, falls_steeply=True)
            graph.report(length, Role.GP_LENGTH_SCALE, labels=[f"lscale({key.name(coef)})"], owner=key, coefs=[coef])
            lengths.append(length)
        scales = root_spectrum(basis.frequencies, sd, lengths * (inputs // len(lengths)), SMOOTHNESS[self.cov])
        weights = declare_weights(builder, key.name(label, stem="zgp"), key, columns, scales=scales)
        return _Process(basis, lengths, scales, weights)

    def evaluate(self, rows: Rows) -> Mapping[str, Value]:
        pairs = zip(self.processes, self._columns(rows), strict=True)
        return {each.weights.payload: matvec(columns, each.scales * each.weights) for each, columns in pairs}

    def _columns(self, rows: Rows) -> list[np.ndarray]:
        """For each curve, its basis functions at each row."""

        def of_curve(basis: GpBasis, multiplier: np.ndarray) -> np.ndarray:
            used, columns = multiplier != 0, np.zeros((len(rows), len(basis.frequencies)))
            if used.any():
                columns[used] = basis.matrix(self.points(rows.frame)[used]) * multiplier[used, None]
            return columns

        return rows.once(self.state, lambda: list(map(of_curve, self.state.bases, self.multipliers(rows.frame))))

    # Where k was left out, the basis grows until it is fine enough for the length scales found.

    def probe(self) -> GaussianProcessState | None:
        """A coarse basis takes rapid variation for noise, and so asks for no finer one. A fine one is tried once."""
        if "k" in self.options or any((basis.k, basis.c) != (self.k, self.c) for basis in self.state.bases):
            return None
        k = PROBING_K[len(self.inputs) - 1]
        return GaussianProcessState(tuple(replace(basis, k=k) for basis in self.state.bases)) if k > self.k else None

    def refined(self, draws: Values, probe_mode: Values | None) -> GaussianProcessState | None:
        if "k" in self.options:
            return None
        bases = []
        for process in self.processes:
            from_probe = process.basis if probe_mode is None else self._enough(process, probe_mode)
            bases.append(from_probe if from_probe.k > process.basis.k else self._enough(process, draws))
        return None if tuple(bases) == self.state.bases else GaussianProcessState(tuple(bases))

    def _enough(self, process: _Process, values: Values) -> GpBasis:
        """A basis that is fine enough for these length scales. It is the present one if that will do."""
        basis, most = process.basis, int(MOST_CHOSEN ** (1 / len(self.inputs)) + 1e-9)
        lengths = np.quantile([values[length.payload] for length in process.lengths], [0.1, 0.5], axis=1).ravel()
        k, c = enough_basis(lengths, basis, self.cov)
        c = self.c if "c" in self.options else c
        if k > basis.k >= most:
            warn(
                f"{self.label} may miss fine detail: it needs k = {k}, and at most {most} is chosen. State k.",
                ReliabilityWarning,
            )
        elif k > basis.k or c > 1.1 * basis.c:
            return replace(basis, k=min(max(math.ceil(1.2 * k), basis.k), most), c=c)
        return basis
