"""Residuals that carry over from earlier rows: ar(), ma() and arma(). Those before a series starts count as zero."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from credibly.distributions.base import REAL, Distribution, Support
from credibly.distributions.real import Normal, Symmetric
from credibly.errors import FormulaError, warn
from credibly.formula import Call, Constant, Node, column_names, variables
from credibly.formula.nodes import is_call
from credibly.kernel import functions as f
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import Expr, Value, gather, placeholder, recurrence, spread
from credibly.kernel.rows import RowChoice
from credibly.memory import require_memory
from credibly.model.definition import Request
from credibly.model.priors import Fixed
from credibly.regression.calls import call_arguments, require_column, switch, whole_number
from credibly.regression.gaps import read_with_gaps, with_gaps
from credibly.regression.scale import number
from credibly.regression.terms import kalman
from credibly.regression.terms.context import Context, Rank
from credibly.regression.terms.gap_check import GapCheck
from credibly.regression.terms.steps import Steps
from credibly.regression.terms.term import Place, SpecialTerm, View
from credibly.regression.terms.timeline import NO_ROWS, ROWS_ARE_STEPS, Clock, Timeline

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
        if ROWS_ARE_STEPS not in context.memory:  # a fit of format 1 opens as it was sampled
            function = self.call.function
            example = ", ".join(f"{order} = 2" for order in ORDERS[function])
            for role, node in (("`time`", self.time), ("`gr`", self.series)):
                if node:
                    advice = f"Give the number of lags by name: {function}(time = t, {example})."
                    require_column(self.frame, node, self.label, role, advice)
        self.clock = Clock(self.label, self.time, self.series, context, place.address.name(stem="spacing"))
        self.timeline, self.rescor = self.clock.fitted, context.rescor
        self.has_gaps = bool(self.timeline.elapsed.max() > 1)
        self.vectors: dict[str, Expr] = {}
        for class_, count in (("ar", self.p), ("ma", self.q)):
            if count:
                key = place.address.name(stem=class_)
                # Across gaps the sampler admits only invertible moving averages. With one lag, that is an interval.
                support = Support(-1, 1) if self.has_gaps and (class_, count) == ("ma", 1) else REAL
                weak = f"normal(0, {number(0.5 / count, 2)})"
                choice = context.priors.choose(class_, place.address, support=support, weak=weak)
                names = [f"{key}[{lag + 1}]" for lag in range(count)]
                self.vectors[class_] = context.vector(key, names, [choice] * count, 0.0, 0.2 / count, key)
                context.graph.ease(f"{key}#0", cliff=True)  # at a unit root
                context.graph.report(self.vectors[class_], names, Rank.SERIAL, HEADING)
                context.graph.index(key, names, range(1, count + 1))

    def coded_time(self) -> dict[Node, str]:
        """Its time and the code that it is read in, if it is written in one."""
        code = self.time and not self.clock.rows_are_steps and self.clock.spacing.code
        return {self.time: code} if self.time and code else {}

    def cache_key(self) -> dict[str, np.ndarray]:
        """What the posterior depends on, beyond the values in the complete rows."""
        return {f"the gaps in the series of {self.label}": self.timeline.times} if self.has_gaps else {}

    def parts(self, view: View) -> dict[str, Value]:
        return {}

    def needs(self, request: Request) -> Sequence[Node]:
        return self.nodes if request.incl_autocor else ()

    def outcome_nodes(self, request: Request, outcome: Node) -> list[Node]:
        """New data may give outcomes, for all rows or some. Later rows then follow on from them."""
        given = request.newdata is not None and set(variables(outcome)) <= set(column_names(request.newdata))
        return list(with_gaps(outcome)) if given and request.incl_autocor else []

    def adjusted(
        self, view: View, response: "Response", parameters: Mapping[str, Value], data: Mapping[str, np.ndarray]
    ) -> tuple[Value, Distribution | None]:
        """Each row's mean given the earlier ones, and its distribution if that isn't the family's around that mean."""
        eta = parameters["mu"]
        if view.independent:
            return eta, None
        if view.frame is not self.frame:
            return self._forecast(view, response, parameters, data)
        residuals = response.completed - eta
        if not self.has_gaps:
            return eta + self._carried(view, residuals), None
        steps = self._fitted_steps
        GapCheck(self.clock, response, self.frame, steps).require_exact(self.rescor)
        if view.sampling:
            vectors = map(self.vectors.get, ("ar", "ma"))
            carried, variance = kalman.traced(steps.flags, steps.places, spread(residuals, len(self.frame)), *vectors)
        else:
            self._require_memory(view, steps)
            known = np.zeros((len(steps.flags), view.ndraws))
            known[steps.places] = evaluate([residuals], view.given)[0]
            carried, variance = self._as_inputs(view, self._filtered(view, steps, known))
        return eta + carried, self._widened(view, response, {**parameters, "mu": eta + carried}, data, variance)

    def _carried(self, view: View, residuals: Value) -> Value:
        """With no gaps the state is known at every step, and the Kalman filter comes down to a regression on it."""
        errors, carried = self._errors(view, residuals), 0
        for lag in range(max(self.p, self.q)):
            rows, reached = self.timeline.lagged(lag + 1)
            weight = sum(vector[lag] for vector in self.vectors.values() if lag < (vector.size or 0))
            carried += reached * (weight * (gather(errors, rows) if view.sampling else RowChoice(rows)(errors)))
        return carried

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

    @cached_property
    def _fitted_steps(self) -> Steps:
        steps = Steps.of(NO_ROWS, self.timeline, np.ones(len(self.frame), dtype=bool))
        require_memory(
            len(steps.flags) * (max(self.p, self.q) + 1) ** 2, f"The gaps of {self.label}", "Use fewer lags."
        )
        return steps

    def _forecast(
        self, view: View, response: "Response", parameters: Mapping[str, Value], data: Mapping[str, np.ndarray]
    ) -> tuple[Value, Distribution | None]:
        """A step passes on the residual of its new row if that has an outcome, and else that of its training row."""
        request, outcome, eta = view.request, response.outcome.node, parameters["mu"]
        assert request is not None
        given = bool(self.outcome_nodes(request, outcome))
        y = read_with_gaps(view.frame, outcome) if given else np.full(len(view.frame), np.nan)
        observed = ~np.isnan(y)
        past, new = self.clock.with_new(view.frame, continuing=not observed.any())
        steps = Steps.of(past, new, observed, None if self.q else self.p)
        if request.purpose != "log_lik":
            self._warn_of_later_outcomes(response, past, new, observed)
        check = GapCheck(self.clock, response, view.frame, steps)
        # With one lag, an outcome is the whole state, whatever came before it.
        if request.purpose == "log_lik" or self.q or self.p > 1:
            check.require_exact(self.rescor)
        self._require_memory(view, steps)
        known = np.zeros((len(steps.flags), view.ndraws))
        if len(steps.past_rows):
            earlier = View(self.frame, request, view.given, view.rng, view.ndraws)
            residuals = RowChoice(steps.past_rows)(response.completed - response.value("mu", earlier, {}))
            known[steps.past_places] = evaluate([residuals], view.given)[0]
        if observed.any():
            known[steps.places[observed]] = evaluate([y - eta], view.given)[0][observed]
        carried, variance = self._as_inputs(view, self._filtered(view, steps, known))
        if request.purpose != "predict":
            return eta + carried, self._widened(view, response, {**parameters, "mu": eta + carried}, data, variance)
        check.require_one_sigma(steps.skipped)
        innovations = self._innovations(view, steps, response.distribution(view, parameters, data))
        paths = self._filtered(view, steps, known, innovations)[:1]
        return eta + carried, Fixed(eta + self._as_inputs(view, paths, ["paths"])[0])

    def simulated(self, view: View, independent: Distribution, outcomes: np.ndarray) -> np.ndarray:
        """Outcomes of the training rows, drawn from `independent` ones, made into series. No observed one enters."""
        assert isinstance(independent, Symmetric)
        steps = Steps.of(NO_ROWS, self.timeline, np.zeros(len(self.frame), dtype=bool))
        shifts, means = self._innovations(view, steps, independent), evaluate([independent.mu], view.given)[0]
        shifts[steps.places] = outcomes - means
        return means + self._filtered(view, steps, np.zeros_like(shifts), shifts)[0]

    def _filtered(self, view: View, steps: Steps, known: np.ndarray, shifts: np.ndarray | None = None) -> np.ndarray:
        weights = np.zeros((view.ndraws, 2, max(self.p, self.q)))
        for kind, vector in self.vectors.items():
            weights[:, int(kind == "ma"), : vector.size] = view.given[vector.payload].T
        shifts = np.empty((0, view.ndraws)) if shifts is None else np.ascontiguousarray(shifts)
        return kalman.filtered(steps.flags, known, shifts, weights, steps.places)

    def _as_inputs(self, view: View, arrays: np.ndarray, names: Sequence[str] = ("means", "variances")) -> list[Expr]:
        """Each depends on all the rows before it, so they are worked out once and not for each block of rows."""
        keys = [f"{self.key}#{name}" for name in names]
        view.given.update(zip(keys, arrays, strict=True))
        return [placeholder(key, len(view.frame)) for key in keys]

    @staticmethod
    def _innovations(view: View, steps: Steps, distribution: Distribution) -> np.ndarray:
        """For each step. One with no row takes the spread of the next that has."""
        noise = copy(distribution)
        assert isinstance(noise, Symmetric)
        noise.mu = 0
        by_step = noise.map(RowChoice(steps.next_rows)).evaluated(view.given)
        return by_step.random(view.rng, (len(steps.flags), view.ndraws))

    @staticmethod
    def _widened(
        view: View,
        response: "Response",
        parameters: Mapping[str, Value],
        data: Mapping[str, np.ndarray],
        variance: Value,
    ) -> Distribution | None:
        """After a gap, a row also has the variance of the innovations that weren't seen."""
        if view.request and view.request.purpose not in ("predict", "log_lik"):
            return None
        plain = response.distribution(view, parameters, data)
        return replace(plain, sigma=plain.sigma * f.sqrt(variance)) if isinstance(plain, Normal) else None

    def _require_memory(self, view: View, steps: Steps) -> None:
        numbers = (2 * len(steps.flags) + 4 * len(steps.places)) * view.ndraws
        require_memory(numbers, f"Predictions with {self.label}", "Ask for fewer draws with `ndraws`.")

    def _warn_of_later_outcomes(
        self, response: "Response", past: Timeline, new: Timeline, observed: np.ndarray
    ) -> None:
        ends = np.full(max(past.series.max(initial=0), new.series.max()) + 1, np.inf)
        ends[past.series[past.order]] = past.times[past.order]
        followed = np.isin(np.arange(len(observed)), new.previous[new.depth > 0])
        if (observed & followed & (new.times > ends[new.series])).any():
            warn(
                f"The new data holds {response.label!r} past the fitted times, so each row is predicted only one step "
                "ahead, from the outcomes before it. For a forecast, leave that column out."
            )
