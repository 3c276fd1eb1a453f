"""Predictors whose true values aren't known: me(x, se) was measured with error, and mi(x) has gaps."""

import numpy as np

from credibly.distributions.base import POSITIVE
from credibly.distributions.real import Normal
from credibly.errors import FormulaError
from credibly.families.outcomes import require
from credibly.formula import Call, Frame, Node, clean_name, deparse
from credibly.kernel.expr import Expr, Value, placeholder
from credibly.model.levels import Effects, Levels
from credibly.model.observation import Observation
from credibly.regression.calls import call_arguments
from credibly.regression.gaps import with_gaps
from credibly.regression.scale import number
from credibly.regression.sheet import Address
from credibly.regression.terms.context import Context, Rank
from credibly.regression.terms.correlations import declare_correlations
from credibly.regression.terms.term import Place, View

HEADING = "Noise-free Latent Variables"


class _TrueValues:
    """The true values of every me() variable, which are jointly normal across rows."""

    def __init__(self) -> None:
        self.errors: dict[Node, Node] = {}

    @staticmethod
    def key(node: Node) -> str:
        return f"me{clean_name(deparse(node))}"

    def close(self, context: Context) -> None:
        frame, story, everywhere = context.frame, context.story, Address()
        sds, deviations, pull = [], [], []
        curvature: list[list[Value]] = []
        for node, error in self.errors.items():
            label, x, se = self.key(node), frame.numbers(node), frame.numbers(error)
            width = float(x.std()) or 1.0
            choice = context.priors.choose(
                "meanme", everywhere, coef=label, weak=f"normal({number(x.mean(), 3)}, {number(2.5 * width, 2)})"
            )
            mean = context.scalar(f"meanme_{label}", choice, x.mean(), width)
            choice = context.priors.choose(
                "sdme", everywhere, coef=label, support=POSITIVE, weak=f"exponential({number(1 / width, 2)})"
            )
            sds.append(context.scalar(f"sdme_{label}", choice, width, width))
            deviations.append(placeholder(f"{label}#deviation", len(frame)))
            true, rows = story.derive(f"Xme_{label}", mean + deviations[-1]), range(1, len(frame) + 1)
            for value in (mean, sds[-1]):
                story.report(value, [value.payload], Rank.SIMPLEX, HEADING)
            story.report(true, [f"Xme_{label}[{row}]" for row in rows], Rank.LEVEL)
            story.index(true.payload, story.variables[-1].names, rows)
            story.observations.append(Observation(label, len(frame), Normal(true, se), x))
            curvature.append([*[0] * len(curvature), se**-2])
            pull.append((x - mean) / se**2)
        factor = declare_correlations(
            context, "corme", "", list(map(self.key, self.errors)), sds, Rank.SIMPLEX, HEADING
        )
        story.blocks.append(Levels([Effects(tuple(deviations), factor)], (), curvature, pull))


class Noisy:
    def __init__(self, call: Call) -> None:
        arguments = call_arguments(call, ["x", "sdx"], "me(x, se), with the standard errors", required=2)
        self.label, self.node, self.nodes = deparse(call), arguments["x"], [arguments["x"], arguments["sdx"]]

    def _read(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        x, se = map(frame.numbers, self.nodes)
        require(POSITIVE, se, f"The standard error in {self.label}", frame.table.rows)
        return x, se

    def declare(self, context: Context, place: Place, name: str) -> np.ndarray:
        pool = context.pools.setdefault("me()", _TrueValues())
        assert isinstance(pool, _TrueValues)
        if pool.errors.setdefault(*self.nodes) != self.nodes[1]:
            raise FormulaError(
                f"{deparse(self.nodes[0])!r} has different standard errors in two me() terms. Use the same."
            )
        self.frame, self.key = context.frame, f"Xme_{pool.key(self.nodes[0])}"
        return self._read(context.frame)[0]

    def value(self, view: View) -> Expr:
        """For new rows, as in brms, true values are drawn around the measured ones."""
        key = self.key if view.frame is self.frame else f"{self.key}#new"
        if key != self.key and key not in view.shared:
            x, se = self._read(view.frame)
            view.shared[key] = view.given[key] = view.rng.normal(x[:, None], se[:, None], (len(x), view.ndraws))
        return placeholder(key, len(view.frame))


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

    def value(self, view: View) -> Value:
        return self.completed if view.frame is self.frame else view.frame.numbers(self.node)
