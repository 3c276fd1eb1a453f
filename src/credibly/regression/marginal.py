"""Average over the population of groups, by integrating over what their effects add to each predictor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from credibly.distributions.base import UNIT, Distribution
from credibly.errors import ArgumentError
from credibly.families.links import Link
from credibly.kernel import small_matrices as m
from credibly.kernel.expr import Value, placeholder
from credibly.model.normal_expectation import NormalInputs
from credibly.model.observation import Observation
from credibly.model.request import Purpose
from credibly.regression.response import Response
from credibly.regression.rows import Rows
from credibly.regression.terms.group import GroupTerm


@dataclass(eq=False)
class Averaged(Distribution):
    """An outcome's distribution over the population of groups, of which only the mean is worked out."""

    value: Value

    def mean(self) -> Value:
        return self.value


def _loadings(terms: Mapping[str, Sequence[GroupTerm]], rows: Rows) -> dict[str, list[Value]]:
    """How each predictor's group terms load on independent standard normals."""
    groupings = dict.fromkeys(term.grouping for own in terms.values() for term in own)
    sets = [(each.effects, grouping.relative_sd(rows)) for grouping in groupings for each in grouping.sets]
    loadings = {}
    for name, own in terms.items():
        multipliers = {
            coefficient.independent.payload: multiplier
            for term in own
            for coefficient, multiplier in zip(term.coefficients, term.multipliers(rows), strict=True)
        }
        by_set = [
            ([m.times(multipliers.get(vector.payload, 0), sd) for vector in effects.vectors], effects.factor)
            for effects, sd in sets
        ]
        loadings[name] = [m.dot(row[k:], m.column(factor, k, k)) for row, factor in by_set for k in range(len(row))]
    return loadings


def _gentle_links(response: Response) -> dict[str, Link]:
    """The links of the parameters in which the mean changes no more steeply than the inverse link does."""
    family = response.family
    if "trunc" in response.additions or family.compounds_predictor:
        return {}
    if family.outcome == "ordered" and (len(response.predictors) > 1 or set(response.fixed.values()) - {1}):
        return {}  # the discrimination multiplies the predictor
    return {
        dpar.name: dpar.link
        for dpar in family.parameters
        if dpar.link.saturates and (dpar.main or dpar.link.reaches == UNIT)
    }


def predicted(response: Response, rows: Rows) -> Observation:
    """The response's observation as the rows' request asks for it."""
    request = rows.request
    involved = response.data.involved(response.wanted(request))
    terms = {
        name: averaged
        for name in involved
        if (averaged := [term for term in response.predictors[name].groups if request.averages_over(term.spec.name)])
    }
    if not terms:
        return response.observation(rows)
    if request.purpose.is_about_single_outcomes:
        raise ArgumentError(
            "re_formula='marginal' is for means. For outcomes in new groups, give the rows new labels and pass "
            "allow_new_levels=True."
        )
    if response.row_covariance and request.incl_autocor and "mu" in involved:
        raise ArgumentError(
            f"re_formula='marginal' leaves out each series' own past, so with {response.row_covariance.label} it needs "
            "incl_autocor=False. To keep the past, pass re_formula=None, for the fitted groups."
        )
    keys = {name: f"{name}#predictor" for name in terms}
    predictors = NormalInputs(
        {keys[name]: response.predictor_value(name, rows) for name in terms},
        {keys[name]: loading for name, loading in _loadings(terms, rows).items()},
        {keys[name]: link for name, link in _gentle_links(response).items() if name in keys},
    )
    observation = response.observation(rows, {name: placeholder(key, len(rows)) for name, key in keys.items()})
    names = dict.fromkeys(term.spec.name for own in terms.values() for term in own)
    observation = replace(observation, averaged_over=tuple(names))
    if request.purpose is Purpose.EPRED:
        mean = Averaged(predictors.expectation(observation.distribution.mean()))
        return replace(observation, distribution=mean, linear={}, parameters={})
    return replace(
        observation,
        linear={name: predictors.expectation(value) for name, value in observation.linear.items()},
        parameters={name: predictors.expectation(value) for name, value in observation.parameters.items()},
    )
