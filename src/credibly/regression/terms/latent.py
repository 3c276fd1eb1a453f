"""Predictors whose true values aren't known: me(x, se) was measured with error, and mi(x) has gaps."""

from collections.abc import Sequence

import numpy as np

from credibly.distributions.base import POSITIVE
from credibly.distributions.real import Normal
from credibly.errors import ArgumentError, FormulaError
from credibly.families.outcomes import require
from credibly.formula import Call, Frame, Name, Node, clean_name, columns_used, deparse, variables
from credibly.kernel import small_matrices as m
from credibly.kernel.expr import Expr, Value, placeholder
from credibly.model.levels import Effects, Levels
from credibly.model.observation import Observation
from credibly.model.request import Changes, Request
from credibly.model.variables import ParameterKey, Role
from credibly.regression.builder import Builder
from credibly.regression.calls import call_arguments
from credibly.regression.gaps import with_gaps
from credibly.regression.predictor_info import PredictorInfo
from credibly.regression.rows import Rows
from credibly.regression.scale import number
from credibly.regression.terms.correlations import declare_correlations
from credibly.regression.terms.special_factor import SpecialFactor, StepRange


def _is_set(node: Node, changes: Changes) -> bool:
    return not changes.values.keys().isdisjoint(variables(node))


class _TrueValues:
    """The true values of every me() variable, which are jointly normal across rows."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = columns
        self.errors: dict[Node, Node] = {}

    @staticmethod
    def key(node: Node) -> str:
        return f"me{clean_name(deparse(node))}"

    def measured(self, node: Node, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """The measured values, and their standard errors."""
        x, se = frame.numbers(node), frame.numbers(self.errors[node])
        require(POSITIVE, se, f"The standard error in me({deparse(node)}, ...)", frame.table.rows)
        return x, se

    def finish(self, builder: Builder) -> None:
        frame, graph, everywhere = builder.data.frame, builder.graph, ParameterKey()
        self.means: dict[Node, Expr] = {}
        self.fitted: dict[Node, Expr] = {}
        sds, deviations, linear_terms = [], [], []
        curvature: list[list[Value]] = []
        for node, error in self.errors.items():
            label, x, se = self.key(node), frame.numbers(node), frame.numbers(error)
            centre, width = float(x.mean()), float(x.std()) or 1.0
            weak = f"normal({number(centre, 3)}, {number(2.5 * width, 2)})"
            prior = builder.priors.choose("meanme", everywhere, coef=label, weak=weak)
            mean = self.means[node] = builder.scalar(f"meanme_{label}", prior, centre, width)
            weak = f"exponential({number(1 / width, 2)})"
            prior = builder.priors.choose("sdme", everywhere, coef=label, support=POSITIVE, weak=weak)
            sds.append(builder.scalar(f"sdme_{label}", prior, width, width))
            deviations.append(placeholder(f"{label}#deviation", len(frame)))
            true = self.fitted[node] = graph.derive(f"Xme_{label}", mean + deviations[-1])
            for value in (mean, sds[-1]):
                graph.report(value, Role.LATENT_PARAMETER, coefs=[label])
            graph.report_array(true, Role.LATENT_VALUE)
            graph.observations.append(Observation(label, len(frame), Normal(true, se), x, measures=node))
            # The measurements' log likelihood is exactly quadratic in the deviations.
            curvature.append([*[0] * len(curvature), se**-2])
            linear_terms.append((x - mean) / se**2)
        labels = list(map(self.key, self.errors))
        factor = declare_correlations(builder, "corme", "", labels, sds, Role.LATENT_PARAMETER)
        graph.blocks.append(Levels([Effects(tuple(deviations), factor)], (), curvature, linear_terms))
        self.factor = dict(zip(self.errors, factor, strict=True))

    def on_new_rows(self, rows: Rows) -> dict[Node, Value]:
        """Draws of the true values, given the measured ones and the fitted distribution that they come from."""
        frame, changes, draws = rows.unshifted or rows.frame, rows.request.changes, rows.draws
        nodes = [
            node
            for node, error in self.errors.items()
            if not _is_set(node, changes) and set(columns_used([node, error], self.columns)) <= set(frame.table.names)
        ]
        covariance = [[m.dot(self.factor[a], self.factor[b]) for b in nodes[: i + 1]] for i, a in enumerate(nodes)]
        precision, weighted, noise = m.inverse_product(m.cholesky(covariance)), [], []
        for i, node in enumerate(nodes):
            x, se = self.measured(node, frame)
            precision[i][i] += se**-2
            weighted.append((x - self.means[node]) / se**2)
            noise.append(draws.add(self.key(node), draws.rng.standard_normal((len(frame), draws.count))))
        factor = m.cholesky(precision)
        deviations = m.solve_upper(factor, [a + b for a, b in zip(m.solve_lower(factor, weighted), noise, strict=True)])
        return {node: self.means[node] + deviation for node, deviation in zip(nodes, deviations, strict=True)}


class Noisy(SpecialFactor):
    """me(x, se): the predictor is the true value behind each measurement."""

    def __init__(self, call: Call) -> None:
        arguments = call_arguments(call, ["x", "sdx"], "me(x, se), with the standard errors", required=2)
        self.node, self.error = arguments["x"], arguments["sdx"]
        self.nodes = [self.node, self.error]

    def declare(self, state: StepRange | None, builder: Builder, predictor: PredictorInfo, name: str) -> np.ndarray:
        frame = builder.data.frame
        self.true_values = builder.shared(_TrueValues, lambda: _TrueValues(frame.table.names))
        if self.true_values.errors.setdefault(self.node, self.error) != self.error:
            raise FormulaError(f"{deparse(self.node)!r} has different standard errors in two me() terms. Use the same.")
        return self.true_values.measured(self.node, frame)[0]

    def evaluate(self, rows: Rows) -> Value:
        fitted = self.true_values.fitted[self.node]
        if rows.is_training:
            return fitted
        if _is_set(self.node, rows.request.changes):
            return rows.frame.numbers(self.node)
        shift = rows.frame.numbers(self.node) - (rows.unshifted or rows.frame).numbers(self.node)
        if rows.request.fitted_rows:
            return fitted + shift
        return rows.once_per_request(self.true_values, lambda: self.true_values.on_new_rows(rows))[self.node] + shift


class Incomplete(SpecialFactor):
    """mi(x): x is the response of another formula, which fills its gaps. New rows must have a value of it."""

    def __init__(self, call: Call) -> None:
        self.node, self.nodes = call_arguments(call, ["x"], "mi(x)", required=1)["x"], ()

    def declare(self, state: StepRange | None, builder: Builder, predictor: PredictorInfo, name: str) -> np.ndarray:
        if self.node not in builder.completed:
            text = deparse(self.node)
            raise FormulaError(
                f"mi({text}) needs a model for its gaps. Add one: cb.mvbf(formula, '{text} | mi() ~ ...')."
            )
        self.completed = builder.completed[self.node]
        absent, filled = (builder.data.frame.numbers(node) for node in with_gaps(self.node))
        return np.where(absent, filled.sum() / (1 - absent).sum(), filled)

    def _has_draws(self, request: Request) -> bool:
        """Whether the request is for the fitted values, with draws in their gaps."""
        return request.fitted_rows and not _is_set(self.node, request.changes)

    def needs(self, request: Request) -> Sequence[Node]:
        return () if self._has_draws(request) else [self.node]

    def evaluate(self, rows: Rows) -> Value:
        if rows.is_training:
            return self.completed
        if not self._has_draws(rows.request):
            return rows.frame.numbers(self.node)
        shifts = rows.request.changes.shifts
        if isinstance(self.node, Name):
            return self.completed + shifts.get(self.node.name, 0)
        if not shifts.keys().isdisjoint(variables(self.node)):
            raise ArgumentError(
                f"The gaps are filled on the scale of {deparse(self.node)}, so its column can't be moved in those "
                "rows. Compare given values with average_contrast(), or pass complete rows as `newdata`."
            )
        return self.completed
