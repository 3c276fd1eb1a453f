"""One response: its family, a predictor or a single value for each parameter, and from those its distribution."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from credibly.distributions.base import BINARY, Distribution
from credibly.errors import ArgumentError, DataError, FormulaError, ModelError, suggestion
from credibly.families.family import SCALED_TO_RESPONSE, Dpar, Family
from credibly.families.outcomes import check_outcomes
from credibly.formula import Node, deparse, label_text, read_formula
from credibly.kernel import functions as f
from credibly.kernel.expr import Value
from credibly.model.observation import Observation
from credibly.model.priors import Fixed, is_improper
from credibly.model.source import Request
from credibly.model.structure import Structure
from credibly.regression.additions import Additions
from credibly.regression.identification import check_columns, check_residuals
from credibly.regression.marginal import Averaged, quadrature, weighted_sum
from credibly.regression.outcome import categories_of, read_outcomes
from credibly.regression.predictor import LinearPredictor
from credibly.regression.scale import number, response_scale
from credibly.regression.sheet import Address, Choice
from credibly.regression.specification import BrmsFormula
from credibly.regression.terms.group import MARGINAL
from credibly.regression.terms.term import Context, Place, Rank, View

FURTHER = "Further Distributional Parameters"


class Response:
    def __init__(self, specification: BrmsFormula, family: Family, columns: Sequence[str]) -> None:
        self.specification, self.family = specification, family
        formula = read_formula(specification.formula, columns)
        if formula.response is None:
            raise FormulaError(f"{specification.formula!r} has no response. Put it before the ~, as in 'y ~ x'.")
        self.node, self.label = formula.response, deparse(formula.response)
        self.additions = Additions(formula.additions, family, self.label)
        self.main = family.parameters[0].name
        self.predictors = {self.main: LinearPredictor(formula)}
        self.fixed = dict(specification.fixed)
        if "se" in self.additions and not self.additions.switch("se", "sigma"):
            self.fixed["sigma"] = 0.0
        self.nodes = [self.node, *self.additions.needs("log_lik")]
        self.nodes += [node for predictor in self.predictors.values() for node in predictor.nodes]

    def declare(self, context: Context) -> None:
        self.frame = frame = context.frame
        self.categories = categories_of(self.family, self.node, frame)
        y, data = self._outcomes(View(frame)), self.additions.read(frame, "log_lik", frame)
        check_outcomes(self.family, y, data, repr(self.label), frame.table.rows)
        self.scale = response_scale(y, y / np.maximum(data["trials"], 1) if "trials" in data else y, self.family.link)
        self.singles: dict[str, Value] = {}
        self.single_priors: dict[str, Choice] = {}
        for dpar in self.family.parameters:
            if dpar.name in self.predictors:
                self.predictors[dpar.name].declare(context, Place(Address(), self.scale))
            else:
                self._declare_single(context, dpar, float(y.std()) or 1.0)

    def _declare_single(self, context: Context, dpar: Dpar, sd: float) -> None:
        name = dpar.name
        if name in self.fixed:
            value = context.story.derive(name, np.float64(self.fixed[name]))
        else:
            scaled = dpar.prior == SCALED_TO_RESPONSE
            default = dpar.prior.format(scale=number(self.scale.spread))
            weak = f"exponential({number(1 / sd, 2)})" if scaled else ""
            choice = context.priors.choose(name, Address(), default=default, support=dpar.support, weak=weak)
            self.single_priors[name], typical = choice, sd if scaled else dpar.typical
            value = context.scalar(name, choice, typical, typical)
        context.story.report(value, [name], Rank.DPAR, FURTHER)
        self.singles[dpar.name] = value

    def _outcomes(self, view: View) -> np.ndarray:
        return read_outcomes(self.node, view.frame, self.categories)

    def _wanted(self, request: Request) -> list[str]:
        """The parameters that the request needs."""
        names = [dpar.name for dpar in self.family.parameters]
        if request.dpar is not None and request.dpar not in names:
            raise ArgumentError(f"The model has no parameter {request.dpar!r}. {suggestion(request.dpar, names)}")
        return {"linpred": [request.dpar or self.main], "outcome": []}.get(request.purpose, names)

    def needs(self, request: Request) -> list[Node]:
        predictors = [self.predictors[name] for name in self._wanted(request) if name in self.predictors]
        own = [self.node] * (request.purpose in ("log_lik", "outcome")) + self.additions.needs(request.purpose)
        return own + [node for predictor in predictors for node in predictor.needs(request)]

    def predicted(self, view: View) -> Observation:
        """The observation as the view's request asks for it."""
        assert view.request is not None
        wanted = self._wanted(view.request)
        varying = {name: each for name, each in self.predictors.items() if each.groups and name in wanted}
        if view.request.re_formula != MARGINAL or not varying:
            return self.observation(view)
        if view.request.purpose in ("predict", "log_lik"):
            raise ArgumentError(
                "re_formula='marginal' is for means. For outcomes in new groups, give the rows new labels and pass "
                "allow_new_levels=True."
            )
        weights, nodes = zip(
            *((weight, self.observation(view, values)) for weight, values in quadrature(varying, view)), strict=True
        )
        averaged = replace(
            self.observation(view),
            parameters={name: weighted_sum(weights, [each.parameters[name] for each in nodes]) for name in wanted},
        )
        if view.request.purpose == "linpred":
            return averaged
        return replace(
            averaged, distribution=Averaged(weighted_sum(weights, [each.distribution.mean() for each in nodes]))
        )

    def observation(self, view: View, replaced: Mapping[str, Value] | None = None) -> Observation:
        """`replaced` holds values to use in place of some of the predictors."""
        request, replaced = view.request or Request("log_lik"), replaced or {}
        wanted, linear, parameters = self._wanted(request), {}, {}
        for dpar in self.family.parameters:
            if dpar.name in wanted and dpar.name in self.predictors:
                linear[dpar.name] = (
                    replaced[dpar.name] if dpar.name in replaced else self.predictors[dpar.name].value(view)
                )
                parameters[dpar.name] = dpar.link.inverse(linear[dpar.name])
            elif dpar.name in wanted:
                linear[dpar.name] = parameters[dpar.name] = self.singles[dpar.name]
        observation = Observation(
            self.label,
            len(view.frame),
            Distribution(),
            parameters=parameters,
            linear=linear,
            discrete=self.family.support.whole,
        )
        if request.purpose == "linpred":
            return observation
        data = self.additions.read(view.frame, request.purpose, self.frame)
        if request.purpose in ("log_lik", "outcome"):
            observation = replace(observation, y=self._outcomes(view), weights=data.get("weights"))
            if view.frame is not self.frame:
                check_outcomes(self.family, observation.y, data, repr(self.label), view.frame.table.rows)
        if request.purpose == "outcome":
            return observation
        return replace(observation, distribution=self._distribution(parameters, data))

    def _distribution(self, parameters: Mapping[str, Value], data: Mapping[str, np.ndarray]) -> Distribution:
        arguments = {**parameters, **{name: data[name] for name in self.family.data}}
        if "se" in data:
            known = self.fixed.get("sigma") == 0
            arguments["sigma"] = data["se"] if known else f.sqrt(f.square(parameters["sigma"]) + data["se"] ** 2)
        return self.family.distribution(**arguments)

    def refuse_improper(self, observation: Observation) -> None:
        weights, y = observation.weights, observation.y
        rows = slice(None) if weights is None or weights.all() else np.flatnonzero(weights)
        escapes = None
        if self.family.link.saturates and self.family.support.whole:
            lower, upper = observation.distribution.bounds()
            escapes = (y == upper) * (self.family.link.reaches.upper < np.inf) * 1.0 - (y == lower)
        for name, predictor in self.predictors.items():
            check_columns(predictor.population, predictor.place.address, rows, escapes if name == self.main else None)
        for name, choice in self.single_priors.items():
            if name != "sigma" and is_improper(choice.distribution):
                raise ModelError(
                    f"The data can never rule out an infinite {name}, so its prior can't be flat. Keep its default."
                )
        sigma, main = self.single_priors.get("sigma"), self.predictors[self.main]
        if sigma and "se" not in self.additions and not isinstance(sigma.distribution, Fixed):
            if self.family.link.name == "identity":
                check_residuals(main.population, y, rows, sigma, repr(self.label))
            for term in main.groups:
                if term.design.intercept and len(term.grouping.labels) == observation.size:
                    raise DataError(
                        f"Each level of {term.spec.name!r} has one row, so the spread between levels can't be told apart "
                        "from sigma. Leave the group term out or, if each row has a known standard error, use `y | se(s)`."
                    )

    def header(self) -> list[tuple[str, str]]:
        links = "; ".join(
            f"{dpar.name} = {dpar.link.name}" for dpar in self.family.parameters if dpar.name in self.predictors
        )
        lines = [("Family", self.family.name), ("Links", links), ("Formula", "\n".join(self.specification.lines()))]
        if self.categories:
            lines.append(
                ("Event", f"{self.label} = {label_text(self.categories[1])} (against {label_text(self.categories[0])})")
            )
        return lines

    def structure(self) -> Structure:
        links, support = {dpar.name: dpar.link.name for dpar in self.family.parameters}, self.family.support
        return Structure(
            self.label,
            self.family.name,
            tuple(links),
            tuple(predictor.equation(name, links.get(name, "identity")) for name, predictor in self.predictors.items()),
            (support.lower, support.upper),
            {name: deparse(call) for name, call in self.additions.calls.items()},
            label_text(self.categories[1]) if self.family.support == BINARY and self.categories else "",
        )
