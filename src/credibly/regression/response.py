"""One response: its family, a predictor or a single value for each parameter, and from those its distribution."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from credibly.bases.msplines import Baseline
from credibly.distributions.base import BINARY, Distribution
from credibly.distributions.categories import log_softmax
from credibly.errors import ArgumentError, FormulaError, suggestion
from credibly.families.family import Dpar
from credibly.families.outcomes import check_outcomes
from credibly.formula import Frame, Node, bare_name, deparse, label_text, labels_from_state, labels_state
from credibly.formula.formula import split_left, split_sides
from credibly.formula.nodes import variables_in
from credibly.kernel import functions as f
from credibly.kernel.expr import Value
from credibly.model.definition import Request
from credibly.model.observation import Observation, Provenance
from credibly.model.structure import Structure
from credibly.records import from_record
from credibly.regression import dpars
from credibly.regression.additions import Additions, Data, censoring_counts
from credibly.regression.coded_trends import refuse_trends_in_code
from credibly.regression.formulas import Formulas
from credibly.regression.imputation import impute
from credibly.regression.outcome import Outcome, matrix_columns
from credibly.regression.prior_table import Address, Choice
from credibly.regression.shared import SHARED
from credibly.regression.specification import BrmsFormula
from credibly.regression.surv import is_surv, survival_label
from credibly.regression.terms.autocorrelation import Autocorrelation
from credibly.regression.terms.category_specific import CategorySpecific
from credibly.regression.terms.context import Context
from credibly.regression.terms.term import Term, View

Replaced = Mapping[str, Value]  # values to use in place of some of the predictors


class Response:
    def __init__(self, specification: BrmsFormula, columns: Sequence[str], others: Sequence[Node] = ()) -> None:
        """`others` are the left sides of the model's other formulas."""
        assert specification.family is not None
        self.specification, self.family = specification, specification.family
        own = split_left(split_sides(specification.formula)[0])[0]
        outcomes = {*variables_in(others), *(matrix_columns(own, columns) if own else ())}
        self.formulas = Formulas(specification, self.family, [name for name in columns if name not in outcomes])
        self.label = survival_label(own) if is_surv(own) else deparse(self.formulas.response)
        self.address = Address(bare_name(self.label) if others else "")
        self.outcome = Outcome(
            self.formulas.response, self.family, columns, may_be_missing="mi" in self.formulas.additions
        )
        self.additions = Additions(self.formulas.additions, self.family, self.label)
        self.nodes = [*self.outcome.nodes, *self.additions.needs("log_lik"), *self.formulas.nodes]
        self.fixed: dict[str, float] = {}
        self.singles: dict[str, Value] = {}
        self.single_priors: dict[str, Choice] = {}

    # Declaring

    def learn(self, context: Context) -> None:
        """Read the outcomes. Every response does so before any declares its terms, which may use another's."""
        self.frame = frame = context.frame
        self.memory = context.memory
        learned = context.recall(self.address.name(stem="categories"), lambda: labels_state(self.outcome.learn(frame)))
        self.outcome.categories = labels_from_state(learned)
        self.family = self.outcome.family_for_categories()
        self.predictors = self.formulas.for_family(self.family)
        self.mains = [dpar.name for dpar in self.family.parameters if dpar.main]
        self.y, self.data = self.outcome.read(frame), self.additions.read(frame, "log_lik", frame)
        self._check(self.y, self.data, frame)
        if "cens" in self.data and context.priors.fresh:
            self.additions.check_coding(self.data["cens"])
        self.completed = self.seen = self.y  # with parameters in the gaps, and without the gaps
        if "mi" in self.additions:
            self.seen = self.y[~np.isnan(self.y)]
            self.completed = context.completed[self.outcome.node] = impute(context, self)

    def _check(self, y: Any, data: Data, frame: Frame) -> None:
        rows = frame.table.rows
        if "mi" in self.additions:
            known = ~np.isnan(y)
            y, rows, data = y[known], rows[known], {name: column[known] for name, column in data.items()}
        self.additions.check(y, data, rows)
        if "cens" in data:  # what an outcome exceeds may lie on the edge of the support, as a time of 0 does
            inside = (data["cens"] <= 0) | (y != self.family.support.lower)
            y, rows, data = y[inside], rows[inside], {name: column[inside] for name, column in data.items()}
        check_outcomes(self.family, y, data, self.label, rows)

    def declare(self, context: Context, common: Mapping[str, Value]) -> None:
        """`common` holds the parameters that it has in common with an earlier response."""
        self.fixed = dpars.fixed_values(self)
        for dpar in self.family.parameters:
            if dpar.name in common:
                self.singles[dpar.name] = common[dpar.name]
            elif not (dpar.on_request or dpar.name in self.predictors):
                self.singles[dpar.name] = dpars.declare_single(context, self, dpar, self.address)
        for name, predictor in self.predictors.items():
            predictor.declare(context, dpars.place(self, name))
        self.serial = next((term for term in self.terms if isinstance(term, Autocorrelation)), None)
        if context.priors.fresh:
            refuse_trends_in_code(self.terms, self.frame, self.serial.coded_time() if self.serial else {})
        self.shared = [SHARED[kind](context, self) for kind in self.family.shared]
        if self.serial and not {"cens", "trunc"}.isdisjoint(self.additions.calls):
            raise FormulaError(
                f"{self.serial.label} needs every outcome's residual, so it can't go with cens() or trunc()."
            )

    @property
    def terms(self) -> list[Term]:
        return [term for predictor in self.predictors.values() for term in predictor.terms]

    def dpar(self, name: str) -> Dpar:
        return next(dpar for dpar in self.family.parameters if dpar.name == name)

    # Sampling and predicting

    @property
    def _shares(self) -> list[str]:
        return [dpar.name for dpar in self.family.parameters if dpar.on_request]

    def wanted(self, request: Request) -> list[str]:
        """The parameters that the request needs."""
        names = [*self.singles, *self.predictors]
        if request.dpar is not None and request.dpar not in names:
            raise ArgumentError(f"The model has no parameter {request.dpar!r}. {suggestion(request.dpar, names)}")
        if request.purpose == "linpred" and not (self.serial and request.incl_autocor and request.dpar in (None, "mu")):
            if request.dpar in self._shares:  # each rests on all the others
                return [name for name in self._shares if name in names]
            return [request.dpar] if request.dpar else self.mains
        return [dpar.name for dpar in self.family.parameters if dpar.name in names and request.purpose != "outcome"]

    def involved(self, names: Sequence[str]) -> list[str]:
        """Those of these parameters that have predictors, and the non-linear ones that they rest on."""
        found = [name for name in names if name in self.predictors]
        for name in found:
            found += [used for used in self.predictors[name].uses if used not in found]
        return found

    def needs(self, request: Request) -> list[Node]:
        nodes = [*self.outcome.nodes] if request.purpose in ("log_lik", "outcome") else []
        nodes += self.additions.needs(request.purpose)
        if self.serial and request.purpose != "outcome":
            nodes += self.serial.outcome_nodes(request, self.outcome.node)
        for name in self.involved(self.wanted(request)):
            nodes += self.predictors[name].needs(request)
        return nodes

    def value(self, name: str, view: View, replaced: Replaced) -> Value:
        """A predictor, before its inverse link."""
        if name in replaced:
            return replaced[name]
        return self.predictors[name].value(view, lambda other: self.value(other, view, replaced))

    def by_threshold(self, view: View) -> list[Value]:
        """What the category-specific terms add to the predictor at each threshold."""
        parts = [term.by_threshold(view) for term in self.terms if isinstance(term, CategorySpecific)]
        return [sum(part[at] for part in parts) for at in range(len(self.outcome.categories) - 1)]

    def _parameters(
        self, names: Sequence[str], view: View, replaced: Replaced
    ) -> tuple[dict[str, Value], dict[str, Value]]:
        """Before their inverse links, and after."""
        linear = {
            name: self.singles[name] if name in self.singles else self.value(name, view, replaced) for name in names
        }
        linked = [dpar for dpar in self.family.parameters if dpar.name in linear and dpar.name in self.predictors]
        parameters = linear | {
            dpar.name: dpar.link.inverse(linear[dpar.name]) for dpar in linked if not dpar.link_inside
        }
        if not linear.keys().isdisjoint(self._shares):  # log odds against the share that has no formula
            logs = log_softmax([linear.get(name, 0) for name in self._shares])
            parameters |= zip(self._shares, map(f.exp, logs), strict=True)
        return linear, parameters

    def observation(self, view: View, replaced: Replaced | None = None) -> Observation:
        request = view.request or Request("log_lik")
        linear, parameters = self._parameters(self.wanted(request), view, replaced or {})
        data = self.data if view.frame is self.frame else self.additions.read(view.frame, request.purpose, self.frame)
        simulated = None
        if self.serial and "mu" in linear and request.incl_autocor:
            parameters["mu"], simulated = self.serial.adjusted(view, self, parameters, data)
            linear["mu"] = parameters["mu"]
        if request.dpar is None and request.purpose == "linpred":
            linear, parameters = ({"mu": self._main(each, view)} for each in (linear, parameters))
        observation = Observation(
            self.label,
            len(view.frame),
            Distribution(),
            parameters=parameters,
            linear=linear,
            labels=self.outcome.categories if self.family.outcome != "number" else (),
            columns=self._main_labels() if request.purpose == "linpred" else (),
            discrete=self.family.support.whole,
            scores=self._scores,
            circular=self.family.circular,
        )
        if request.purpose in ("log_lik", "outcome"):
            observation = self._with_outcomes(observation, view, data)
        if request.purpose in ("linpred", "outcome"):
            return observation
        if request.purpose != "log_lik":
            data = {name: column for name, column in data.items() if name != "cens"}
        return replace(observation, distribution=simulated or self.distribution(view, parameters, data))

    @property
    def _scores(self) -> tuple[float, ...]:
        numbers = all(type(label) in (int, float) for label in self.outcome.categories)
        return tuple(self.outcome.categories) if self.family.outcome == "ordered" and numbers else ()

    def _main_labels(self) -> tuple[str, ...]:
        """What each of several linear predictors is for."""
        if self.family.outcome == "ordered":
            return tuple(f"{label_text(a)}|{label_text(b)}" for a, b in pairwise(self.outcome.categories))
        return self.outcome.categories[1:] or tuple(self.mains)

    def _main(self, values: Mapping[str, Value], view: View) -> Value:
        if any(isinstance(term, CategorySpecific) for term in self.terms):
            return tuple(values["mu"] + shift for shift in self.by_threshold(view))
        return values[self.mains[0]] if self.mains == ["mu"] else tuple(values[name] for name in self.mains)

    def _with_outcomes(self, observation: Observation, view: View, data: Data) -> Observation:
        y, weights = self.completed if view.sampling else self.y, data.get("weights")
        if view.frame is not self.frame:
            y = self.outcome.read(view.frame)
            self._check(y, data, view.frame)
        if "mi" in self.additions and view.request and view.request.purpose == "log_lik":  # a gap has no likelihood
            weights = ~np.isnan(y) * (1.0 if weights is None else weights)
            y = np.nan_to_num(y, nan=self.seen[0])
        provenance = self._provenance() if view.frame is self.frame and not view.sampling else None
        return replace(observation, y=y, weights=weights, censoring=data.get("cens"), provenance=provenance)

    def _provenance(self) -> Provenance:
        own = self.outcome.nodes
        read = [*self.formulas.sides.values(), *self.additions.needs("predict"), *(own if self.serial else ())]
        return Provenance(
            self.frame.table.rows,
            frozenset(variables_in(own)),
            frozenset(variables_in(read)),
            partial(self.outcome.untransformed, self.frame),
            self.completed,
        )

    def distribution(self, view: View, parameters: Mapping[str, Value], data: Data) -> Distribution:
        arguments = {dpar.name: parameters[dpar.name] for dpar in self.family.parameters if not dpar.on_request}
        arguments |= {name: data[name] for name in (*self.family.data, "rate") if name in data}
        for shared in self.shared:
            arguments |= shared(view, parameters)
        if self.family.parameters[0].link_inside:
            arguments["link"] = self.family.link
        if "se" in data:
            known = self.fixed.get("sigma") == 0
            arguments["sigma"] = data["se"] if known else f.sqrt(f.square(parameters["sigma"]) + data["se"] ** 2)
        return self.additions.wrap(self.family.distribution(**arguments), data)

    # Describing

    @property
    def _event(self) -> Sequence[str]:
        return [label_text(label) for label in self.outcome.categories] if self.family.support == BINARY else ()

    def header(self) -> dict[str, str]:
        links = (f"{dpar.name} = {dpar.link.name}" for dpar in self.family.parameters if dpar.name in self.predictors)
        lines = {
            "Family": self.family.name,
            "Links": "; ".join(links),
            "Formula": "\n".join(self.specification.lines()),
        }
        if self._event:
            lines["Event"] = f"{self.label} = {self._event[1]} (against {self._event[0]})"
        elif self.outcome.categories:
            lines["Levels"] = (" < " if self.family.outcome == "ordered" else ", ").join(
                map(label_text, self.outcome.categories)
            )
        if "cens" in self.data:
            counts = censoring_counts(self.data["cens"])
            lines["Events"] = f"{self.label}: {counts}" if self.address.resp else counts
        if state := self.memory.get(self.address.name(stem="sbhaz")):
            lines["Hazard"] = from_record(Baseline, state).described()
        if self.serial:
            lines["Time"] = self.serial.clock.described()
        return lines

    def structure(self) -> Structure:
        links = {
            dpar.name: dpar.link.name
            for dpar in self.family.parameters
            if dpar.name in (*self.singles, *self.predictors)
        }
        return Structure(
            self.label,
            self.family.name,
            tuple(links),
            tuple(predictor.equation(name, links.get(name, "identity")) for name, predictor in self.predictors.items()),
            (self.family.support.lower, self.family.support.upper),
            {name: deparse(call) for name, call in self.additions.calls.items()},
            self._event[1] if self._event else "",
        )
