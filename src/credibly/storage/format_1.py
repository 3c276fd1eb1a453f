"""Read a fit of format 1.

That format kept what the terms had learned in one flat `memory`, under keys made from their variables' names, and it
left out what could be read off the stored rows, such as a group's levels. This module is the only one that knows
those keys, and the only one that reads such parts off the rows again.
"""

from contextlib import suppress
from dataclasses import replace

from credibly.bases.gp import GpBasis
from credibly.bases.msplines import Baseline
from credibly.bases.smooths import Smooth
from credibly.distributions.base import NUMBER
from credibly.draws.labels import labels_from_state
from credibly.errors import DataError
from credibly.formula import Design, Frame
from credibly.formula.spacing import Spacing
from credibly.formula.time_codes import YEAR_LAST
from credibly.model.priors import read_prior
from credibly.model.variables import ParameterKey
from credibly.records import Record, from_record, to_record
from credibly.regression.dpars import predictor_key
from credibly.regression.origin import Origin
from credibly.regression.parts import LearnedResponse, RegressionParts
from credibly.regression.prior import TERM_CLASSES, Prior
from credibly.regression.regression import Regression
from credibly.regression.response_data import ResponseData
from credibly.regression.response_formula import parse_responses
from credibly.regression.specification import Specification, rescor_obstacle
from credibly.regression.terms.autocorrelation import Autocorrelation, AutocorrelationState
from credibly.regression.terms.category_specific import CategorySpecific, CategorySpecificState
from credibly.regression.terms.clock import learn_spacing
from credibly.regression.terms.gaussian_process import GaussianProcess, GaussianProcessState
from credibly.regression.terms.group import GroupState, GroupTerm
from credibly.regression.terms.group_levels import levels_in
from credibly.regression.terms.monotonic import Monotonic, step_range
from credibly.regression.terms.population import Population, PopulationState
from credibly.regression.terms.products import Products, ProductState
from credibly.regression.terms.smooth import SmoothState, SmoothTerm
from credibly.regression.terms.term import Term, TermState


def from_format_1(fit: Record) -> Record:
    source = fit["source"]
    return {
        "credibly": fit["credibly"],
        "model": to_record(_regression(source)) if source["kind"] == "regression" else _model(source),
        "draws": fit["draws"],
        "settings": {key: value for key, value in fit["settings"].items() if key not in ("cores", "refresh")},
        "attempts": [attempt | {"search": None} for attempt in fit["attempts"]],
        "pooled": "imputation__" in fit["draws"]["names"],
        "check_values": None,
    }


def _model(source: Record) -> Record:
    steps = [
        {"kind": call, "values": values} | ({"levels": None} if call == "derived" else {}) | arguments
        for call, arguments, values in source["steps"]
    ]
    indexes = {step["name"]: None for step in steps if step["kind"] == "observe"}
    return {"kind": "model", "steps": steps, "flattened": source["flattened"], "indexes": indexes}


def _regression(source: Record) -> RegressionParts:
    specification = from_record(Specification, source["formulas"])
    if specification.rescor is None and rescor_obstacle(specification.parts):
        specification = replace(specification, rescor=False)  # it fitted independent residuals without being told to
    frame, memory = Frame.from_state(source["frame"] | {"incomplete": []}), _Memory(source["memory"])
    # It has no index, only each row's position in the user's table.
    count = 1 + int(max(frame.table.rows.max(), frame.dropped.max(initial=0)))
    origin = from_record(Origin, {"index": [{"name": None, "range": [0, count, 1]}], "read_options": {}})
    responses = [
        ResponseData(each, frame, labels_from_state(memory.entries[each.key.name(stem="categories")]))
        for each in parse_responses(specification, frame.table.names)
    ]
    learned = tuple(map(memory.response, responses))
    parts = RegressionParts(specification, _priors(source["priors"], responses), frame, {}, origin, learned, {})
    # The default priors that it stored stand. Building the model lists any that it had no need to store.
    built = Regression(parts, new_defaults=True).parts
    return replace(built, default_priors={**built.default_priors, **memory.entries["default priors"]})


def _priors(records: list[Record], responses: list[ResponseData]) -> tuple[Prior, ...]:
    """A prior of a class such as "sd" also served a custom family's parameter of that name. Now each has its own."""
    renamed = {"text": "prior", "class_": "class"}
    priors = [from_record(Prior, {renamed.get(key, key): value for key, value in each.items()}) for each in records]
    singles = {
        (dpar.name, response.key.resp)
        for response in responses
        for dpar in response.family.parameters
        if dpar.name in TERM_CLASSES and dpar.name not in (*response.predictors, *dict(response.formula.stated.fixed))
    }
    shared = [
        each
        for each in priors
        if (each.class_, each.resp) in singles
        and not (each.coef or each.group or each.dpar or each.nlpar)
        and read_prior(each.text).describes == NUMBER
    ]
    return (*priors, *(replace(each, dpar=each.class_) for each in shared))


class _Memory:
    def __init__(self, entries: dict[str, Record]) -> None:
        self.entries = entries
        self.group_terms: dict[str, int] = {}  # how many terms of each grouping have been read

    def response(self, response: ResponseData) -> LearnedResponse:
        terms = {
            name: {term.label: self._term(term, predictor_key(response, name), response.frame) for term in each.terms}
            for name, each in response.predictors.items()
        }
        baseline = self.entries.get(response.key.name(stem="sbhaz"))
        cubic = baseline and from_record(Baseline, baseline | {"degree": 3, "tied": []})
        return LearnedResponse(response.categories, cubic, terms)

    def _design(self, key: str) -> Design:
        return Design.from_state(self.entries[key])

    def _term(self, term: Term, key: ParameterKey, frame: Frame) -> TermState:
        match term:
            case Population():
                return PopulationState(self._design(key.name(stem="design")), self.entries[key.name(stem="means")])
            case GroupTerm():
                name = term.spec.name
                self.group_terms[name] = number = self.group_terms.get(name, -1) + 1
                return GroupState(self._design(f"design_{name}_{number}"), levels_in(term.spec, frame)[0], None)
            case SmoothTerm():
                return SmoothState(from_record(Smooth, self.entries[key.name(term.label)]))
            case GaussianProcess():
                keys = (key.name(term.stem + suffix, stem="basis") for suffix in term.suffixes(frame))
                return GaussianProcessState(tuple(from_record(GpBasis, self.entries[each]) for each in keys))
            case Products():
                ranges = (step_range(frame.column(x.node)) if isinstance(x, Monotonic) else None for x in term.special)
                return ProductState(self._design(key.name(term.label)), tuple(ranges))
            case CategorySpecific():
                return CategorySpecificState(self._design(key.name(term.label)))
            case Autocorrelation():
                # It took each complete row as the step after the one before, whatever lay between them.
                return AutocorrelationState(_spacing(term, frame), rows_are_steps=True)
        raise ValueError(f"format 1 had no term such as {term.label}")


def _spacing(term: Autocorrelation, frame: Frame) -> Spacing:
    """For forecasts. The fit itself needs only the order of its times, and has its rows in the order of the numbers."""
    with suppress(DataError):
        if term.time and (spacing := learn_spacing(term.label, term.time, term.series, frame)).code not in YEAR_LAST:
            return spacing
    return Spacing()
