"""Residuals that carry over from earlier rows: ar(), ma() and arma(). Those before a series starts count as zero."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from credibly.distributions.base import Distribution
from credibly.errors import DataError, FormulaError, warn
from credibly.formula import Call, Constant, Frame, Node, column_names, match_levels, variables
from credibly.formula.nodes import is_call
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import Expr, Value, gather, placeholder, recurrence, spread
from credibly.kernel.rows import RowChoice
from credibly.memory import require_memory
from credibly.model.priors import Fixed
from credibly.model.source import Request
from credibly.regression.calls import call_arguments, switch, whole_number
from credibly.regression.gaps import read_with_gaps, with_gaps
from credibly.regression.scale import number
from credibly.regression.terms.context import Context, Rank
from credibly.regression.terms.forecast import Timeline, forecast
from credibly.regression.terms.term import Place, SpecialTerm, View

if TYPE_CHECKING:
    from credibly.regression.response import Response

HEADING = "Correlation Structures"
MOST_LAGS = 60
ORDERS = {"ar": ("p",), "ma": ("q",), "arma": ("p", "q")}


def _crossed(node: Node) -> Node:
    """a:b names a series for each combination."""
    return Call("interaction", tuple(map(_crossed, node.args))) if is_call(node, ":") else node


class Autocorrelation(SpecialTerm):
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
    def among(cls, specials: Sequence[Sequence[Node]]) -> Sequence[SpecialTerm]:
        found = super().among(specials)
        if len(found) > 1:
            raise FormulaError("A formula takes one autocorrelation term. For both kinds, write arma(p = 1, q = 1).")
        return found

    def declare(self, context: Context, place: Place) -> None:
        if not place.has_residuals:
            raise FormulaError(
                f"{self.label} is supported in the main formula of gaussian and student models with the identity link."
            )
        self.frame, self.key = context.frame, place.address.name(stem="residuals")
        self.timeline = self._timeline(context.frame)
        self.vectors: dict[str, Expr] = {}
        for class_, count in (("ar", self.p), ("ma", self.q)):
            if count:
                key = place.address.name(stem=class_)
                choice = context.priors.choose(class_, place.address, weak=f"normal(0, {number(0.5 / count, 2)})")
                names = [f"{key}[{lag + 1}]" for lag in range(count)]
                self.vectors[class_] = context.vector(key, names, [choice] * count, 0.0, 0.2 / count, key)
                context.story.ease(f"{key}#0", cliff=True)  # at a unit root
                context.story.report(self.vectors[class_], names, Rank.SERIAL, HEADING)
                context.story.index(key, names, range(1, count + 1))

    def _timeline(self, frame: Frame, *, continuing: bool = False) -> Timeline:
        """With no time column, each row is a step: after the training rows if `continuing`, and else before them."""
        series = np.zeros(len(frame), dtype=np.intp)
        if self.series:
            own, known = frame.factor(self.series), self.frame.factor(self.series).levels
            matched = match_levels(own.levels, known)
            series = np.where(matched < 0, len(known) + np.arange(len(matched)), matched)[own.codes]
        if not self.time:
            steps = Timeline(series, np.arange(len(frame), dtype=float)).depth * 1.0
            if frame is not self.frame:
                steps += (
                    np.bincount(self.timeline.series, minlength=series.max() + 1)[series] if continuing else -len(frame)
                )
            return Timeline(series, steps)
        timeline = Timeline(series, frame.days(self.time))
        if len(twins := timeline.repeats()):
            first, second = frame.table.rows[twins] + 1
            hint = "" if self.series else " If they belong to different series, name those: gr = g."
            raise DataError(
                f"{self.label} needs each time once in a series, but rows {first} and {second} share one.{hint}"
            )
        return timeline

    def parts(self, view: View) -> dict[str, Value]:
        return {}

    def needs(self, request: Request) -> Sequence[Node]:
        return self.nodes if request.incl_autocor else ()

    def outcome_nodes(self, request: Request, outcome: Node) -> list[Node]:
        """New data may give outcomes, for all rows or some. Later rows then follow on from them."""
        given = request.newdata is not None and set(variables(outcome)) <= set(column_names(request.newdata))
        return list(with_gaps(outcome)) if given and request.incl_autocor else []

    def _errors(self, view: View, residuals: Value) -> Value:
        """The training residuals, less their moving-average part."""
        if not self.q:
            return residuals
        order, residuals = self.timeline.order, spread(residuals, len(self.frame))
        errors = recurrence(residuals[order], -self.vectors["ma"], self.timeline.depth[order])[np.argsort(order)]
        if view.sampling:
            return errors
        # Each depends on all before it, so they are worked out once and not for each block of rows.
        require_memory(
            3 * len(order) * view.ndraws, f"The residuals of {self.label}", "Ask for fewer draws with `ndraws`."
        )
        view.given[self.key] = evaluate([errors], view.given)[0]
        return placeholder(self.key, len(order))

    def adjusted(
        self, view: View, response: "Response", parameters: Mapping[str, Value], data: Mapping[str, np.ndarray]
    ) -> tuple[Value, Distribution | None]:
        """Each row's mean given the earlier ones and, for a forecast of outcomes, the paths simulated."""
        eta = parameters["mu"]
        if view.frame is not self.frame:
            return self._forecast(view, response, parameters, data)
        errors = self._errors(view, response.completed - eta)
        for lag in range(max(self.p, self.q)):
            rows, reached = self.timeline.lagged(lag + 1)
            weight = sum(vector[lag] for vector in self.vectors.values() if lag < (vector.size or 0))
            eta = eta + reached * (weight * (gather(errors, rows) if view.sampling else RowChoice(rows)(errors)))
        return eta, None

    def _forecast(
        self, view: View, response: "Response", parameters: Mapping[str, Value], data: Mapping[str, np.ndarray]
    ) -> tuple[Value, Distribution | None]:
        request, rows, outcome = view.request, len(view.frame), response.outcome.node
        assert request is not None
        require_memory(4 * rows * view.ndraws, f"A forecast with {self.label}", "Ask for fewer draws with `ndraws`.")
        past = View(self.frame, request, view.given, view.rng, view.ndraws)
        fitted = self._errors(past, response.completed - response.value("mu", past, {}))
        noise = None
        if request.purpose == "predict":
            noise = response.distribution(view, {**parameters, "mu": 0}, data).evaluated(view.given)

        def drawn(value: Value, count: int) -> np.ndarray:
            return np.broadcast_to(evaluate([value], view.given)[0], (count, view.ndraws))

        def innovation(row: int) -> Any:
            if noise is None:
                return 0.0
            own = noise.map(lambda value: np.broadcast_to(value, (rows, view.ndraws))[row])
            return own.random(view.rng, (view.ndraws,))

        y = read_with_gaps(view.frame, outcome) if self.outcome_nodes(request, outcome) else np.full(rows, np.nan)
        timeline = self._timeline(view.frame, continuing=bool(np.isnan(y).all()))
        last = timeline.times == timeline.times.max()
        if request.purpose != "log_lik" and (~np.isnan(y) & ~last & (timeline.times > self.timeline.times.max())).any():
            warn(
                f"The new data holds {response.label!r} past the fitted times, so each row is predicted only one step "
                "ahead, from the outcomes before it. For a forecast, leave that column out."
            )
        centre, none = drawn(parameters["mu"], rows), np.empty((0, view.ndraws))
        carried, innovations = forecast(
            self.timeline,
            timeline,
            lambda chosen: drawn(RowChoice(chosen)(fitted), len(chosen)),
            y[:, None] - centre,
            [view.given[self.vectors[kind].payload] if kind in self.vectors else none for kind in ("ar", "ma")],
            innovation,
        )
        means, paths = (placeholder(f"{self.key}#{kind}", rows) for kind in ("means", "paths"))
        view.given[means.payload], view.given[paths.payload] = centre + carried, centre + carried + innovations
        return means, Fixed(paths) if noise else None
