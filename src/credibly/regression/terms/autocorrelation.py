"""Residuals that carry over from earlier rows: ar(), ma() and arma(). Those before a series starts count as zero."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from credibly.distributions.base import Distribution
from credibly.errors import DataError, FormulaError
from credibly.formula import Call, Constant, Frame, Name, Node, column_names, match_levels, variables
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import Expr, Value, gather, placeholder, recurrence, spread
from credibly.kernel.rows import RowChoice
from credibly.memory import require_memory
from credibly.model.priors import Fixed
from credibly.model.source import Request
from credibly.regression.terms.forecast import Timeline, forecast
from credibly.regression.terms.term import (
    Context,
    Place,
    Rank,
    SpecialTerm,
    View,
    call_arguments,
    read_with_gaps,
    whole_numbers,
    with_gaps,
)

if TYPE_CHECKING:
    from credibly.regression.response import Response

HEADING = "Correlation Structures"
MOST_LAGS = 60
ORDERS = {"ar": ("p",), "ma": ("q",), "arma": ("p", "q")}


class Autocorrelation(SpecialTerm):
    functions = tuple(ORDERS)

    def __init__(self, call: Call) -> None:
        super().__init__(call)
        orders = ORDERS[call.function]
        options = call_arguments(call, ("time", "gr", *orders, "cov"), "ar(time = t, gr = g, p = 2)")
        if options.get("cov", Constant(False)) not in (Constant(False), Name("F")):
            raise FormulaError(
                f"{call.function}(cov = TRUE) isn't supported. Leave it out, to regress on earlier residuals."
            )
        self.p, self.q = (
            whole_numbers(options.get(name, Constant(1.0)), self.label, 0, MOST_LAGS)[0] if name in orders else 0
            for name in "pq"
        )
        if not self.p + self.q:
            raise FormulaError(f"{self.label} has no lags. Leave it out.")
        self.time, self.series = (
            None if options.get(name) in (None, Constant(np.nan)) else options[name] for name in ("time", "gr")
        )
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
                key, choice = (
                    place.address.name(stem=class_),
                    context.priors.choose(class_, place.address, weak="normal(0, 0.5)"),
                )
                names = [f"{key}[{lag + 1}]" for lag in range(count)]
                self.vectors[class_] = context.vector(key, names, [choice] * count, 0.0, 0.2 / count)
                context.story.report(self.vectors[class_], names, Rank.SERIAL, HEADING)
                context.story.index(key, names, range(1, count + 1))

    def _timeline(self, frame: Frame, after: float = 0) -> Timeline:
        series = np.zeros(len(frame), dtype=np.intp)
        if self.series:
            own, known = frame.factor(self.series), self.frame.factor(self.series).levels
            matched = match_levels(own.levels, known)
            series = np.where(matched < 0, len(known) + np.arange(len(matched)), matched)[own.codes]
        timeline = Timeline(series, frame.days(self.time) if self.time else after + np.arange(len(frame), dtype=float))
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
        eta, request = parameters["mu"], view.request
        if view.frame is self.frame:
            errors = self._errors(view, response.completed - eta)
            for lag in range(max(self.p, self.q)):
                rows, reached = self.timeline.lagged(lag + 1)
                weight = sum(vector[lag] for vector in self.vectors.values() if lag < (vector.size or 0))
                eta = eta + reached * (weight * (gather(errors, rows) if view.sampling else RowChoice(rows)(errors)))
            return eta, None

        assert request is not None
        rows, shape = len(view.frame), (len(view.frame), view.ndraws)
        require_memory(4 * rows * view.ndraws, f"A forecast with {self.label}", "Ask for fewer draws with `ndraws`.")
        outcome = response.outcome.node
        y = read_with_gaps(view.frame, outcome) if self.outcome_nodes(request, outcome) else np.full(rows, np.nan)
        # With no time column, rows that have outcomes are a series of their own, and others follow the training rows.
        timeline = self._timeline(view.frame, len(self.frame) if np.isnan(y).all() else -rows)
        past = View(self.frame, request, view.given, view.rng, view.ndraws)
        fitted = self._errors(past, response.completed - response.value("mu", past, {}))
        noise = (
            response.distribution(view, {**parameters, "mu": 0}, data).evaluated(view.given)
            if request.purpose == "predict"
            else None
        )
        centre = np.broadcast_to(evaluate([eta], view.given)[0], shape)
        carried, innovations = forecast(
            self.timeline,
            timeline,
            lambda chosen: np.broadcast_to(
                evaluate([RowChoice(chosen)(fitted)], view.given)[0], (len(chosen), view.ndraws)
            ),
            y[:, None] - centre,
            [
                view.given[self.vectors[kind].payload] if kind in self.vectors else np.empty((0, view.ndraws))
                for kind in ("ar", "ma")
            ],
            lambda row: (
                noise.map(lambda value: np.broadcast_to(value, shape)[row]).random(view.rng, shape[1:])
                if noise
                else 0.0
            ),
        )
        means, paths = (placeholder(f"{self.key}#{kind}", rows) for kind in ("means", "paths"))
        view.given[means.payload], view.given[paths.payload] = centre + carried, centre + carried + innovations
        return means, Fixed(paths) if noise else None
