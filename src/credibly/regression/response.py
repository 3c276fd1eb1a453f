"""One response: its family, a predictor or a single value for each parameter, and from those its distribution."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from credibly.distributions.base import BINARY, Distribution
from credibly.errors import ArgumentError, DataError, FormulaError, suggestion
from credibly.families.family import BELOW_OUTCOMES, SCALED_TO_RESPONSE, Dpar
from credibly.families.outcomes import check_outcomes
from credibly.formula import Frame, Node, clean_name, deparse, label_text, labels_from_state, labels_state
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, scatter
from credibly.model.observation import Observation
from credibly.model.priors import Flat
from credibly.model.source import Request
from credibly.model.structure import Structure
from credibly.regression.additions import Additions, Data
from credibly.regression.formulas import Formulas
from credibly.regression.imputation import Imputed
from credibly.regression.outcome import Outcome
from credibly.regression.scale import Scale, number, response_scale
from credibly.regression.shared import SHARED
from credibly.regression.sheet import Address, Choice
from credibly.regression.specification import BrmsFormula
from credibly.regression.terms.autocorrelation import Autocorrelation
from credibly.regression.terms.category_specific import CategorySpecific
from credibly.regression.terms.term import FURTHER, Context, Place, Rank, Term, View

Replaced = Mapping[str, Value]  # values to use in place of some of the predictors


class Response:
    def __init__(self, specification: BrmsFormula, columns: Sequence[str], *, named: bool) -> None:
        assert specification.family is not None
        self.specification, self.family = specification, specification.family
        self.formulas = Formulas(specification, self.family, columns)
        self.label = deparse(self.formulas.response)
        self.address = Address(clean_name(self.label).replace("_", "").replace(".", "") if named else "")
        self.additions = Additions(self.formulas.additions, self.family, self.label)
        self.outcome = Outcome(self.formulas.response, self.family, may_be_missing="mi" in self.additions)
        self.nodes = [*self.outcome.nodes, *self.additions.needs("log_lik"), *self.formulas.nodes]
        self.fixed: dict[str, float] = {}
        self.singles: dict[str, Value] = {}
        self.single_priors: dict[str, Choice] = {}

    # Declaring

    def learn(self, context: Context) -> None:
        """Read the outcomes. Every response does so before any declares its terms, which may use another's."""
        self.frame = frame = context.frame
        learned = context.recall(self.address.name(stem="categories"), lambda: labels_state(self.outcome.learn(frame)))
        self.outcome.categories = labels_from_state(learned)
        self.family = self.outcome.family_for_categories()
        self.predictors = self.formulas.for_family(self.family)
        self.mains = [dpar.name for dpar in self.family.parameters if dpar.main]
        self.y, self.data = self.outcome.read(frame), self.additions.read(frame, "log_lik", frame)
        self._check(self.y, self.data, frame)
        self.completed, self.known = self.y, slice(None)
        if "mi" in self.additions:
            self._impute(context)

    def _check(self, y: Any, data: Data, frame: Frame) -> None:
        rows = frame.table.rows
        if "mi" in self.additions:
            known = ~np.isnan(y)
            y, rows, data = y[known], rows[known], {name: column[known] for name, column in data.items()}
        self.additions.check(y, data, rows)
        if "cens" in data:  # a censored value may lie on the edge of the support, as a time of 0 does
            inside = (data["cens"] == 0) | (y != self.family.support.lower)
            y, rows, data = y[inside], rows[inside], {name: column[inside] for name, column in data.items()}
        check_outcomes(self.family, y, data, repr(self.label), rows)

    def _impute(self, context: Context) -> None:
        self.known = ~np.isnan(self.y)  # type: ignore[assignment]
        gaps, seen, key = np.flatnonzero(np.isnan(self.y)), self.y[self.known], self.address.name(stem="Ymi")
        if len(seen) < 2:
            raise DataError(f"{self.label!r} has {len(seen)} values that aren't missing, which is too few to fit.")
        if len(gaps):
            rows, support = (self.frame.table.rows[gaps] + 1).tolist(), self.family.support
            lower = np.maximum(self.data.get("lb", np.full(len(self.y), -inf))[gaps], support.lower)
            upper = np.minimum(self.data.get("ub", np.full(len(self.y), inf))[gaps], support.upper)
            names = tuple(f"{key}[{row}]" for row in rows)
            block = Imputed(key, Flat(lower, upper), len(gaps), names, seen.mean(), seen.std() or 1.0, local=True)
            block.model = lambda: self.observation(View(self.frame)).take(gaps).distribution
            context.story.report(context.story.add(block), names, Rank.LEVEL)
            context.story.index(key, names, rows)
            self.completed = np.nan_to_num(self.y) + scatter(block.value, gaps, len(self.y))
        context.completed[self.outcome.node] = self.completed

    def declare(self, context: Context, common: Mapping[str, Value]) -> None:
        """`common` holds the parameters that it has in common with an earlier response."""
        names = [dpar.name for dpar in self.family.parameters if not (dpar.main or dpar.on_request)]
        self.fixed = {
            dpar.name: dpar.fixed for dpar in self.family.parameters if dpar.fixed and dpar.name not in self.predictors
        }
        for name, value in self.specification.fixed:
            if name not in names:
                raise FormulaError(
                    f"The {self.family.name} family has no parameter {name!r} to fix. {suggestion(name, names)}"
                )
            if not (support := self._dpar(name).support).holds(value):
                raise FormulaError(f"{name} = {value:g} can't be used: it must be {support}.")
            self.fixed[name] = value
        if "se" in self.additions and not self.additions.switch("se", "sigma"):
            if "sigma" in self.predictors or "sigma" in self.fixed:
                raise FormulaError("se() leaves no sigma to state. To have one beside it, write se(s, sigma = TRUE).")
            self.fixed["sigma"] = 0.0
        for name in names:
            if name not in self.predictors:
                self.singles[name] = (
                    common[name] if name in common else self.declare_single(context, self._dpar(name), self.address)
                )
        for name, predictor in self.predictors.items():
            predictor.declare(context, self._place(name))
        self.serial = next((term for term in self.terms if isinstance(term, Autocorrelation)), None)
        self.shared = [SHARED[kind](context, self) for kind in self.family.shared]
        if self.serial and not {"cens", "trunc"}.isdisjoint(self.additions.calls):
            raise FormulaError(
                f"{self.serial.label} needs every outcome's residual, so it can't go with cens() or trunc()."
            )

    @property
    def terms(self) -> list[Term]:
        return [term for predictor in self.predictors.values() for term in predictor.terms]

    def _dpar(self, name: str) -> Dpar:
        return next(dpar for dpar in self.family.parameters if dpar.name == name)

    def _scale(self, link: str | None = None, dpar: Dpar | None = None) -> Scale:
        """The response on a link's scale."""
        if self.family.outcome != "number":
            return Scale()
        dpar, y = dpar or self.family.parameters[0], self.y[self.known]
        means = y / np.maximum(self.data["trials"], 1) if "trials" in self.data else y / self.data.get("rate", 1)
        if dpar.log_scale:
            return response_scale(np.log(np.where(y > 0, y, 0.1)), np.log(means[means > 0]), "identity")
        return response_scale(y, means, link or dpar.link.name)

    def _start_and_prior(self, dpar: Dpar) -> tuple[float, str]:
        """A typical value of a parameter that isn't a main one, and its default prior."""
        if dpar.prior == BELOW_OUTCOMES:
            least = float(self.y[self.known].min())
            return 0.5 * least, dpar.prior.format(least=repr(least))
        if dpar.typical is not None and dpar.prior != SCALED_TO_RESPONSE:
            return dpar.typical, dpar.prior
        scale = self._scale("identity")
        return scale.width if dpar.typical is None else dpar.typical, dpar.prior.format(scale=number(scale.spread))

    def declare_single(self, context: Context, dpar: Dpar, address: Address) -> Value:
        name = address.name(stem=dpar.name)
        if dpar.name in self.fixed:
            value = context.story.derive(name, np.float64(self.fixed[dpar.name]))
        else:
            typical, default = self._start_and_prior(dpar)
            weak = f"exponential({number(1 / typical, 2)})" if dpar.typical is None else ""
            weak = "exponential(0.05)" if default == "gamma(0.01, 0.01)" else weak
            support = replace(dpar.support, upper=2 * typical) if dpar.prior == BELOW_OUTCOMES else dpar.support
            choice = context.priors.choose(dpar.name, address, default=default, support=support, weak=weak)
            self.single_priors[dpar.name] = choice
            value = context.scalar(name, choice, typical, typical or 1.0)
        context.story.report(value, [name], Rank.DPAR, FURTHER)
        return value

    def _place(self, name: str) -> Place:
        sigma = self.singles.get("sigma") if "se" not in self.additions else None
        if name in self.formulas.nlpars:
            return Place(replace(self.address, nlpar=name), Scale(spread=self._scale().spread, known=False))
        dpar, address = self._dpar(name), replace(self.address, dpar="" if name == "mu" else name)
        if dpar.main:
            scale = self._scale(dpar=dpar)
            if len(self.mains) > 1 and self.family.outcome == "number":  # a mixture's components start apart
                scale = replace(
                    scale, centre=scale.centre + scale.width * (2 * self.mains.index(name) / (len(self.mains) - 1) - 1)
                )
            thresholds = len(self.outcome.categories) - 1 if self.family.outcome == "ordered" else 0
            residuals = name == "mu" and dpar.link.name == "identity" and self.family.name in ("gaussian", "student")
            return Place(address, scale, dpar.intercept_prior, thresholds, sigma, residuals)
        typical, default = self._start_and_prior(dpar)
        if dpar.link.name == "identity":
            return Place(address, Scale(centre=typical, width=0.3 * typical or 1.0), default)
        return Place(address, Scale(centre=float(dpar.link.forward(typical)), width=0.5), dpar.intercept_prior)

    # Sampling and predicting

    def wanted(self, request: Request) -> list[str]:
        """The parameters that the request needs."""
        names = [*self.singles, *self.predictors]
        if request.dpar is not None and request.dpar not in names:
            raise ArgumentError(f"The model has no parameter {request.dpar!r}. {suggestion(request.dpar, names)}")
        dpars = [dpar.name for dpar in self.family.parameters if dpar.name in names]
        if request.purpose == "linpred" and not (self.serial and request.incl_autocor and request.dpar in (None, "mu")):
            return [request.dpar] if request.dpar else self.mains
        return [] if request.purpose == "outcome" else dpars

    def involved(self, names: Sequence[str]) -> list[str]:
        """Those of these parameters that have predictors, and the non-linear ones that they rest on."""
        found = [name for name in names if name in self.predictors]
        for name in found:
            found += [used for used in self.predictors[name].uses if used not in found]
        return found

    def needs(self, request: Request) -> list[Node]:
        own = [*self.outcome.nodes] * (request.purpose in ("log_lik", "outcome")) + self.additions.needs(
            request.purpose
        )
        own += (
            self.serial.outcome_nodes(request, self.outcome.node)
            if self.serial and request.purpose != "outcome"
            else []
        )
        return own + [
            node for name in self.involved(self.wanted(request)) for node in self.predictors[name].needs(request)
        ]

    def value(self, name: str, view: View, replaced: Replaced) -> Value:
        """A predictor, before its inverse link."""
        if name in replaced:
            return replaced[name]
        return self.predictors[name].value(view, lambda other: self.value(other, view, replaced))

    def by_threshold(self, view: View) -> list[Value]:
        """What the category-specific terms add to the predictor at each threshold."""
        parts = [term.by_threshold(view) for term in self.terms if isinstance(term, CategorySpecific)]
        return [sum(part[at] for part in parts) for at in range(len(self.outcome.categories) - 1)]

    def observation(self, view: View, replaced: Replaced | None = None) -> Observation:
        request = view.request or Request("log_lik")
        linear = {
            name: self.singles[name] if name in self.singles else self.value(name, view, replaced or {})
            for name in self.wanted(request)
        }
        inverses = {dpar.name: dpar.link.inverse for dpar in self.family.parameters if not dpar.link_inside}
        parameters = {
            name: inverses[name](eta) if name in inverses and name in self.predictors else eta
            for name, eta in linear.items()
        }
        data = (
            self.additions.read(view.frame, request.purpose, self.frame) if view.frame is not self.frame else self.data
        )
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
            discrete=self.family.support.whole,
        )
        if request.purpose in ("log_lik", "outcome"):
            observation = self._with_outcomes(observation, view, data)
        if request.purpose in ("linpred", "outcome"):
            return observation
        if request.purpose != "log_lik":
            data = {name: column for name, column in data.items() if name != "cens"}
        return replace(observation, distribution=simulated or self.distribution(view, parameters, data))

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
            weights, y = (
                ~np.isnan(y) * (1.0 if weights is None else weights),
                np.nan_to_num(y, nan=self.y[self.known][0]),
            )
        return replace(observation, y=y, weights=weights, censoring=data.get("cens"))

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
