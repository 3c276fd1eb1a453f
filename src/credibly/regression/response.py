"""One response with its parameters declared: from those, its distribution on any rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from credibly.distributions.base import Distribution
from credibly.distributions.categories import log_softmax
from credibly.draws.labels import Label
from credibly.errors import ArgumentError, FormulaError, suggestion
from credibly.formula import Node, label_text
from credibly.formula.nodes import variables_in
from credibly.kernel import functions as f
from credibly.kernel.expr import Expr, Value
from credibly.model.observation import ByRow, Observation, Provenance
from credibly.model.request import Purpose, Request
from credibly.regression import dpars
from credibly.regression.additions import AdditionColumns
from credibly.regression.builder import Builder
from credibly.regression.parts import LearnedResponse
from credibly.regression.prior_table import ChosenPrior
from credibly.regression.response_data import ResponseData
from credibly.regression.rows import Rows
from credibly.regression.structured_parameters import STRUCTURED, threshold_shifts
from credibly.regression.terms.row_covariance import Conditional, IndependentModel

ByName = Mapping[str, Value]
NONE: ByName = {}


class Response:
    def __init__(
        self, data: ResponseData, learned: LearnedResponse, builder: Builder, common: Mapping[str, Expr]
    ) -> None:
        """`common` holds the parameters that it has in common with the other responses."""
        self.data, self.learned, self.training = data, learned, builder.data.rows
        self.label, self.key, self.family = data.label, data.key, data.family
        self.additions, self.predictors = data.additions, data.predictors
        # Under mi(), the outcomes have a parameter in each gap. A family of several columns has no single ones.
        known: Value = data.y if isinstance(data.outcomes, np.ndarray) else 0
        self.completed = builder.completed[data.formula.outcome.node] if "mi" in self.additions else known
        self.fixed = dpars.fixed_values(data)
        self.singles: dict[str, Expr] = {}  # the parameters that are one number for all rows
        self.single_priors: dict[str, ChosenPrior] = {}
        for dpar in self.family.parameters:
            if dpar.name in common:
                self.singles[dpar.name] = common[dpar.name]
            elif dpar.name in self.fixed:
                self.singles[dpar.name] = dpars.declare_fixed(builder, data, dpar, self.fixed[dpar.name])
            elif not (dpar.on_request or dpar.name in self.predictors):
                value, prior = dpars.declare_single(builder, data, dpar, self.key)
                self.singles[dpar.name], self.single_priors[dpar.name] = value, prior
        for name, predictor in self.predictors.items():
            predictor.declare(learned.terms[name], builder, dpars.predictor_info(data, name, self.singles))
        self.structured = [STRUCTURED[kind](builder, data, learned) for kind in self.family.structured]
        self.row_covariance = next(filter(None, (term.row_covariance for term in data.terms)), None)
        if self.row_covariance and not {"cens", "trunc"}.isdisjoint(self.additions.calls):
            raise FormulaError(
                f"{self.row_covariance.label} needs every outcome's residual, so it can't go with cens() or trunc()."
            )

    # What a request involves

    @property
    def _mixture_shares(self) -> list[str]:
        return [dpar.name for dpar in self.family.parameters if dpar.on_request]

    def wanted(self, request: Request) -> list[str]:
        """The parameters that the request needs."""
        names = [*self.singles, *self.predictors]
        if request.dpar is not None and request.dpar not in names:
            raise ArgumentError(f"The model has no parameter {request.dpar!r}. {suggestion(request.dpar, names)}")
        conditional = self.row_covariance and request.incl_autocor and request.dpar in (None, "mu")
        if request.purpose.needs_distribution or conditional:
            return [dpar.name for dpar in self.family.parameters if dpar.name in names]
        if request.dpar in self._mixture_shares:  # each rests on all the others
            return [name for name in self._mixture_shares if name in names]
        return [request.dpar] if request.dpar else self.data.mains

    def needs(self, request: Request) -> list[Node]:
        """The expressions that the request reads from new data."""
        outcome = self.data.formula.outcome
        nodes = [*outcome.nodes] if request.purpose.needs_outcomes else []
        nodes += self.additions.needs(request.purpose)
        if self.row_covariance:
            nodes += self.row_covariance.outcome_nodes(request, outcome.node)
        for name in self.data.involved(self.wanted(request)):
            nodes += self.predictors[name].needs(request)
        return nodes

    # From terms to a distribution

    def predictor_value(self, name: str, rows: Rows, replaced: ByName = NONE) -> Value:
        """A predictor, before its inverse link. `replaced` holds values to use in place of some of the predictors."""
        if name in replaced:
            return replaced[name]
        return self.predictors[name].evaluate(rows, lambda other: self.predictor_value(other, rows, replaced))

    def observation(self, rows: Rows, replaced: ByName = NONE) -> Observation:
        """The response on these rows, with as much of it as their request needs."""
        request, data, purpose = rows.request, self.data, rows.request.purpose
        linear, parameters = self._parameters(self.wanted(request), rows, replaced)
        columns = data.columns if rows.is_training else self.additions.read(rows.frame, purpose, data.frame)
        if not purpose.needs_outcomes:  # censoring hides an outcome, and doesn't change it
            columns = {name: column for name, column in columns.items() if name != "cens"}
        distribution = None
        if self.row_covariance and "mu" in linear and request.incl_autocor:
            mean, distribution = self._conditional(rows, parameters, columns)
            linear["mu"] = parameters["mu"] = mean
        if purpose is Purpose.LINPRED:
            return self._linear_predictors(rows, linear, parameters)
        observation = replace(self._described(len(rows)), parameters=parameters, linear=linear)
        if purpose.needs_outcomes:
            observation = self._for_likelihood(observation, rows, columns)
        return replace(observation, distribution=distribution or self._distribution(rows, parameters, columns))

    def _parameters(
        self, names: Sequence[str], rows: Rows, replaced: ByName
    ) -> tuple[dict[str, Value], dict[str, Value]]:
        """Before their inverse links, and after."""
        linear = {
            name: self.singles[name] if name in self.singles else self.predictor_value(name, rows, replaced)
            for name in names
        }
        linked = [dpar for dpar in self.family.parameters if dpar.name in linear and dpar.name in self.predictors]
        parameters = linear | {
            dpar.name: dpar.link.inverse(linear[dpar.name]) for dpar in linked if not dpar.link_inside
        }
        if not linear.keys().isdisjoint(self._mixture_shares):  # log odds against the share that has no formula
            logs = log_softmax([linear.get(name, 0) for name in self._mixture_shares])
            parameters |= zip(self._mixture_shares, map(f.exp, logs), strict=True)
        return linear, parameters

    def _distribution(self, rows: Rows, parameters: ByName, columns: AdditionColumns) -> Distribution:
        family = self.family
        arguments: dict[str, object] = {
            dpar.name: parameters[dpar.name] for dpar in family.parameters if not dpar.on_request
        }
        arguments |= {name: columns[name] for name in (*family.data, "rate") if name in columns}
        for arguments_of in self.structured:
            arguments |= arguments_of(rows, parameters)
        if family.parameters[0].link_inside:
            arguments["link"] = family.link
        if "se" in columns and (sd := family.residual_sd):
            se = columns["se"]
            arguments[sd] = se if self.fixed.get(sd) == 0 else f.sqrt(f.square(parameters[sd]) + se**2)
        return self.additions.wrap(family.distribution(**arguments), columns)

    def _conditional(self, rows: Rows, parameters: ByName, columns: AdditionColumns) -> Conditional:
        assert self.row_covariance is not None
        mean, spread = parameters["mu"], self.data.involved([self.family.residual_sd or ""])
        spread_nodes = [node for name in spread for node in self.predictors[name].nodes]
        spread_nodes += [self.additions.arguments["se"]["x"]] if "se" in self.additions else []

        def training_residuals() -> Value:
            if rows.is_training:
                return self.completed - mean
            return self.completed - self.predictor_value("mu", self.training.predicting(rows.request, rows.draws))

        def around(mean: Value) -> Distribution:
            return self._distribution(rows, {**parameters, "mu": mean}, columns)

        outcome = self.data.formula.outcome.node
        model = IndependentModel(self.label, self.family, outcome, mean, around, spread_nodes, training_residuals)
        return self.row_covariance.conditional(rows, model)

    def _linear_predictors(self, rows: Rows, linear: ByName, parameters: ByName) -> Observation:
        """Unless one parameter was asked for, a linear predictor has a column for each category or component."""
        data = self.data
        labels: tuple[Label, ...] = data.categories[1:] or tuple(data.mains)
        if self.family.outcome == "ordered":
            labels = tuple(f"{label_text(a)}|{label_text(b)}" for a, b in pairwise(data.categories))

        def main(values: ByName) -> Mapping[str, ByRow]:
            if rows.request.dpar is not None:
                return values
            if any(term.differs_by_threshold for term in data.terms):
                return {"mu": tuple(values["mu"] + shift for shift in threshold_shifts(data, rows))}
            return {"mu": values["mu"] if data.mains == ["mu"] else tuple(values[name] for name in data.mains)}

        return replace(self._described(len(rows)), linear=main(linear), parameters=main(parameters), columns=labels)

    # The outcomes

    def observed(self, newdata: object = None) -> Observation:
        """The outcomes alone."""
        data = self.data
        if newdata is not None:
            frame = data.frame.on(newdata, data.formula.outcome.nodes)
            return replace(self._described(len(frame)), y=data.read_outcomes(frame, {}))
        weights, censoring = data.columns.get("weights"), data.columns.get("cens")
        described = self._described(len(data.frame))
        return replace(described, y=data.outcomes, weights=weights, censoring=censoring, provenance=self._provenance())

    def _described(self, size: int) -> Observation:
        """What kind of outcome it is, with no values yet."""
        family, categories = self.family, self.data.categories
        has_scores = family.outcome == "ordered" and all(type(label) in (int, float) for label in categories)
        return Observation(
            self.label,
            size,
            Distribution(),
            labels=() if family.outcome == "number" else categories,
            discrete=family.support.whole,
            scores=categories if has_scores else (),
            circular=family.circular,
        )

    def _for_likelihood(self, observation: Observation, rows: Rows, columns: AdditionColumns) -> Observation:
        weights, censoring = columns.get("weights"), columns.get("cens")
        if rows.for_sampler:
            outcomes = self.completed if "mi" in self.additions else self.data.outcomes
            return replace(observation, y=outcomes, weights=weights, censoring=censoring)
        y = self.data.outcomes if rows.is_training else self.data.read_outcomes(rows.frame, columns)
        if "mi" in self.additions:  # a gap has no likelihood
            weights = ~np.isnan(y) * (1.0 if weights is None else weights)
            y = np.nan_to_num(y, nan=self.data.known_y[0])
        provenance = self._provenance() if rows.is_training else None
        return replace(observation, y=y, weights=weights, censoring=censoring, provenance=provenance)

    def _provenance(self) -> Provenance:
        data, outcome = self.data, self.data.formula.outcome
        read = [*data.formula.formulas.sides.values(), *self.additions.needs(Purpose.PREDICT)]
        return Provenance(
            data.frame.table.rows,
            frozenset(variables_in(outcome.nodes)),
            frozenset(variables_in([*read, *outcome.nodes] if self.row_covariance else read)),
            partial(outcome.untransformed, data.frame, data.categories),
            self.completed,
        )
