"""Residuals that carry over from earlier rows: ar(), ma() and arma()."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from credibly.distributions.base import REAL, Support
from credibly.errors import FormulaError
from credibly.formula import Call, Constant, Node
from credibly.formula.nodes import is_call
from credibly.formula.spacing import Spacing
from credibly.kernel.expr import Expr, Value
from credibly.model.request import Request
from credibly.model.structure import Part
from credibly.model.variables import Role
from credibly.records import Stored
from credibly.regression.builder import Builder
from credibly.regression.calls import call_arguments, require_column, switch, whole_number
from credibly.regression.predictor_info import PredictorInfo
from credibly.regression.rows import Rows, TrainingData
from credibly.regression.scale import number
from credibly.regression.terms.arma import Arma
from credibly.regression.terms.clock import Clock, learn_spacing
from credibly.regression.terms.term import SpecialTerm, TermState

MOST_LAGS = 60
ORDERS = {"ar": ("p",), "ma": ("q",), "arma": ("p", "q")}


def _crossed(node: Node) -> Node:
    """a:b names a series for each combination."""
    return Call("interaction", tuple(map(_crossed, node.args))) if is_call(node, ":") else node


@dataclass(frozen=True, eq=False)
class AutocorrelationState(TermState):
    stored_kind = "autocorrelation"
    spacing: Annotated[Spacing, Stored("spacing")]
    rows_are_steps: Annotated[bool, Stored("rows_are_steps")] = False  # true for fits first saved in format 1


class Autocorrelation(SpecialTerm[AutocorrelationState]):
    functions = tuple(ORDERS)

    def __init__(self, call: Call) -> None:
        super().__init__(call)
        orders = ORDERS[call.function]
        options = call_arguments(call, ("time", "gr", *orders, "cov"), "ar(time = t, gr = g, p = 2)")
        if switch(call, options, "cov"):
            raise FormulaError(
                f"{call.function}(cov = TRUE) isn't supported. Leave it out, to regress on earlier residuals."
            )
        lags = {name: whole_number(options.get(name, Constant(1.0)), self.label, 0, MOST_LAGS) for name in orders}
        self.p, self.q = lags.get("p", 0), lags.get("q", 0)
        if not self.p + self.q:
            raise FormulaError(f"{self.label} has no lags. Leave it out.")
        self.time, self.series = options.get("time"), _crossed(options["gr"]) if "gr" in options else None
        self.nodes = [node for node in (self.time, self.series) if node]

    @classmethod
    def among(cls, specials: Sequence[Sequence[Node]]) -> Sequence[SpecialTerm[AutocorrelationState]]:
        found = super().among(specials)
        if len(found) > 1:
            raise FormulaError("A formula takes one autocorrelation term. For both kinds, write arma(p = 1, q = 1).")
        return found

    def learn(self, data: TrainingData) -> AutocorrelationState:
        example = ", ".join(f"{order} = 2" for order in ORDERS[self.call.function])
        advice = f"Give the number of lags by name: {self.call.function}(time = t, {example})."
        for role, node in (("`time`", self.time), ("`gr`", self.series)):
            if node:
                require_column(data.frame, node, self.label, role, advice)
        if self.time is None:
            return AutocorrelationState(Spacing())
        return AutocorrelationState(learn_spacing(self.label, self.time, self.series, data.frame))

    def declare(self, state: AutocorrelationState, builder: Builder, predictor: PredictorInfo) -> None:
        if not predictor.has_residuals:
            raise FormulaError(
                f"{self.label} is supported in the main formula of gaussian and student models with the identity link."
            )
        self.clock = Clock(self.label, self.time, self.series, builder.data.frame, state.spacing, state.rows_are_steps)
        ar = self._declare_lags(builder, predictor, "ar", self.p, REAL)
        # Across gaps the sampler admits only invertible moving averages. With one lag, that is an interval.
        ma = self._declare_lags(
            builder, predictor, "ma", self.q, Support(-1, 1) if self.clock.has_gaps and self.q == 1 else REAL
        )
        self.arma = Arma(self.clock, ar, ma, predictor.key.name(stem="residuals"), builder.rescor)

    @staticmethod
    def _declare_lags(
        builder: Builder, predictor: PredictorInfo, class_: str, count: int, support: Support
    ) -> Expr | None:
        if not count:
            return None
        key, weak = predictor.key.name(stem=class_), f"normal(0, {number(0.5 / count, 2)})"
        prior = builder.priors.choose(class_, predictor.key, support=support, weak=weak)
        names = [f"{key}[{lag + 1}]" for lag in range(count)]
        vector = builder.vector(key, names, [prior] * count, 0.0, 0.2 / count, key)
        builder.graph.report_array(vector, Role.AUTOCORRELATION, owner=predictor.key)
        return vector

    def evaluate(self, rows: Rows) -> Mapping[str, Value]:
        return {}

    @property
    def row_covariance(self) -> Arma:
        return self.arma

    @property
    def predictors(self) -> Sequence[Node]:
        return ()

    def needs(self, request: Request) -> Sequence[Node]:
        return self.nodes if request.incl_autocor else ()

    def described(self) -> Sequence[Part]:
        return [Part(self.call.function, self.label, nodes=tuple(self.nodes), relates_rows=True)]

    def time_codes(self) -> Mapping[Node, str]:
        return {self.time: self.clock.spacing.code} if self.time and self.clock.spacing.code else {}

    def summary_lines(self) -> Mapping[str, str]:
        return {"Time": self.clock.described()}

    def cache_key(self) -> Mapping[str, np.ndarray]:
        return {f"the gaps in the series of {self.label}": self.clock.fitted.times} if self.clock.has_gaps else {}
