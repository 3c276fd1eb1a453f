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
from credibly.model.definition import Changes, Request
from credibly.model.levels import Effects, Levels
from credibly.model.observation import Observation
from credibly.regression.calls import call_arguments
from credibly.regression.gaps import with_gaps
from credibly.regression.prior_table import Address
from credibly.regression.scale import number
from credibly.regression.terms.context import Context, Rank
from credibly.regression.terms.correlations import declare_correlations
from credibly.regression.terms.term import Place, View

HEADING = "Noise-free Latent Variables"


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

    def close(self, context: Context) -> None:
        frame, graph, everywhere = context.frame, context.graph, Address()
        self.means: dict[Node, Expr] = {}
        sds, deviations, pull = [], [], []
        curvature: list[list[Value]] = []
        for node, error in self.errors.items():
            label, x, se = self.key(node), frame.numbers(node), frame.numbers(error)
            width = float(x.std()) or 1.0
            choice = context.priors.choose(
                "meanme", everywhere, coef=label, weak=f"normal({number(x.mean(), 3)}, {number(2.5 * width, 2)})"
            )
            mean = self.means[node] = context.scalar(f"meanme_{label}", choice, x.mean(), width)
            choice = context.priors.choose(
                "sdme", everywhere, coef=label, support=POSITIVE, weak=f"exponential({number(1 / width, 2)})"
            )
            sds.append(context.scalar(f"sdme_{label}", choice, width, width))
            deviations.append(placeholder(f"{label}#deviation", len(frame)))
            true, rows = graph.derive(f"Xme_{label}", mean + deviations[-1]), range(1, len(frame) + 1)
            for value in (mean, sds[-1]):
                graph.report(value, [value.payload], Rank.SIMPLEX, HEADING)
            graph.report(true, [f"Xme_{label}[{row}]" for row in rows], Rank.LEVEL)
            graph.index(true.payload, graph.variables[-1].names, rows)
            graph.observations.append(Observation(label, len(frame), Normal(true, se), x))
            curvature.append([*[0] * len(curvature), se**-2])
            pull.append((x - mean) / se**2)
        factor = declare_correlations(
            context, "corme", "", list(map(self.key, self.errors)), sds, Rank.SIMPLEX, HEADING
        )
        graph.blocks.append(Levels([Effects(tuple(deviations), factor)], (), curvature, pull))
        self.factor = dict(zip(self.errors, factor, strict=True))

    def on_new_rows(self, view: View, frame: Frame, changes: Changes) -> dict[Node, Value]:
        """Draws of the true values, given the measured ones and the fitted distribution that they come from."""
        nodes = [
            node
            for node, error in self.errors.items()
            if not _is_set(node, changes) and set(columns_used([node, error], self.columns)) <= set(frame.table.names)
        ]
        covariance = [[m.dot(self.factor[a], self.factor[b]) for b in nodes[: i + 1]] for i, a in enumerate(nodes)]
        precision, pull, noise = m.inverse_product(m.cholesky(covariance)), [], []
        for i, node in enumerate(nodes):
            (x, se), key = self.measured(node, frame), f"{self.key(node)}#noise"
            precision[i][i] += se**-2
            pull.append((x - self.means[node]) / se**2)
            view.given[key] = view.rng.standard_normal((len(frame), view.ndraws))
            noise.append(placeholder(key, len(frame)))
        factor = m.cholesky(precision)
        deviations = m.solve_upper(factor, [a + b for a, b in zip(m.solve_lower(factor, pull), noise, strict=True)])
        return {node: self.means[node] + deviation for node, deviation in zip(nodes, deviations, strict=True)}


class Noisy:
    def __init__(self, call: Call) -> None:
        arguments = call_arguments(call, ["x", "sdx"], "me(x, se), with the standard errors", required=2)
        self.label, self.node, self.nodes = deparse(call), arguments["x"], [arguments["x"], arguments["sdx"]]

    def declare(self, context: Context, place: Place, name: str) -> np.ndarray:
        pool = context.pools.setdefault("me()", _TrueValues(context.frame.table.names))
        assert isinstance(pool, _TrueValues)
        if pool.errors.setdefault(*self.nodes) != self.nodes[1]:
            raise FormulaError(
                f"{deparse(self.nodes[0])!r} has different standard errors in two me() terms. Use the same."
            )
        self.frame, self.pool = context.frame, pool
        return pool.measured(self.node, context.frame)[0]

    def value(self, view: View) -> Value:
        fitted, request = placeholder(f"Xme_{self.pool.key(self.node)}", len(self.frame)), view.request
        if request is None or view.frame is self.frame:
            return fitted
        if _is_set(self.node, request.changes):
            return view.frame.numbers(self.node)
        measured = view.unshifted or view.frame
        shift = view.frame.numbers(self.node) - measured.numbers(self.node)
        if request.fitted_rows:
            return fitted + shift
        if self.pool not in view.shared:
            view.shared[self.pool] = self.pool.on_new_rows(view, measured, request.changes)
        return view.shared[self.pool][self.node] + shift


class Incomplete:
    """It is the response of another formula, which fills its gaps. New rows must have a value."""

    def __init__(self, call: Call) -> None:
        self.node = call_arguments(call, ["x"], "mi(x)", required=1)["x"]
        self.nodes: list[Node] = []

    def declare(self, context: Context, place: Place, name: str) -> np.ndarray:
        if self.node not in context.completed:
            text = deparse(self.node)
            raise FormulaError(
                f"mi({text}) needs a model for its gaps. Add one: cb.mvbf(formula, '{text} | mi() ~ ...')."
            )
        self.frame, self.completed = context.frame, context.completed[self.node]
        absent, filled = (context.frame.numbers(node) for node in with_gaps(self.node))
        return np.where(absent, filled.sum() / (1 - absent).sum(), filled)

    def has_draws(self, request: Request) -> bool:
        """Whether the request is for the fitted values, with draws in their gaps."""
        return request.fitted_rows and not _is_set(self.node, request.changes)

    def value(self, view: View) -> Value:
        if view.request is None or view.frame is self.frame:
            return self.completed
        if not self.has_draws(view.request):
            return view.frame.numbers(self.node)
        shifts = view.request.changes.shifts
        if isinstance(self.node, Name):
            return self.completed + shifts.get(self.node.name, 0)
        if not shifts.keys().isdisjoint(variables(self.node)):
            raise ArgumentError(
                f"The gaps are filled on the scale of {deparse(self.node)}, so its column can't be moved in those "
                "rows. Compare given values with average_contrast(), or pass complete rows as `newdata`."
            )
        return self.completed
