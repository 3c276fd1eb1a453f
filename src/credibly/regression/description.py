"""A regression as plain data and text, for the summary, the plots and the report."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from credibly.distributions.base import BINARY
from credibly.formula import columns_used, deparse, label_text
from credibly.formula.evaluation import stepwise_in
from credibly.model.columns import Columns, ResponseColumns
from credibly.model.request import Purpose, Request
from credibly.model.structure import Structure
from credibly.regression.additions import censoring_counts
from credibly.regression.response import Response
from credibly.regression.transformation import log_base


def _event_labels(response: Response) -> list[str]:
    """What 0 and 1 stand for in a yes-or-no outcome. It is empty if the data had those numbers themselves."""
    return list(map(label_text, response.data.categories)) if response.family.support == BINARY else []


def header(responses: Sequence[Response]) -> list[tuple[str, str]]:
    """The summary's opening lines about the formulas. Lines with the same label are put together."""
    lines: dict[str, list[str]] = {}
    for response in responses:
        for label, text in _header_lines(response):
            lines.setdefault(label, []).append(text)
    return [(label, "\n".join(texts)) for label, texts in lines.items()]


def _header_lines(response: Response) -> list[tuple[str, str]]:
    family, data = response.family, response.data
    links = (f"{dpar.name} = {dpar.link.name}" for dpar in family.parameters if dpar.name in response.predictors)
    lines = [("Family", family.name), ("Links", "; ".join(links)), ("Formula", "\n".join(data.formula.stated.lines()))]
    if events := _event_labels(response):
        lines.append(("Event", f"{response.label} = {events[1]} (against {events[0]})"))
    elif data.categories:
        lines.append(
            ("Levels", (" < " if family.outcome == "ordered" else ", ").join(map(label_text, data.categories)))
        )
    if "cens" in data.columns:
        counts = censoring_counts(data.columns["cens"])
        lines.append(("Events", f"{response.label}: {counts}" if response.key.resp else counts))
    if response.learned.baseline:
        lines.append(("Hazard", response.learned.baseline.described()))
    of_terms = (item for term in data.terms for item in term.summary_lines().items())
    return [*lines, *dict.fromkeys((label, line) for label, text in of_terms for line in text.splitlines())]


def structure(response: Response) -> Structure:
    family, events = response.family, _event_labels(response)
    present = (*response.singles, *response.predictors)
    links = {dpar.name: dpar.link.name for dpar in family.parameters if dpar.name in present}
    return Structure(
        response.label,
        family.name,
        tuple(links),
        tuple(predictor.equation(name, links.get(name, "identity")) for name, predictor in response.predictors.items()),
        (family.support.lower, family.support.upper),
        {name: deparse(call) for name, call in response.additions.calls.items()},
        events[1] if events else "",
        definition=family,
        response_node=response.data.formula.formulas.response,
        addition_arguments=response.additions.arguments,
    )


def columns(responses: Sequence[Response]) -> Columns:
    frame = responses[0].data.frame
    predictors = [predictor for response in responses for predictor in response.predictors.values()]
    terms = [term for predictor in predictors for term in predictor.terms]
    parts = [part for term in terms for part in term.effects(frame)]
    parts += [(name,) for each in predictors if not each.terms for name in columns_used(each.nodes, frame.table)]
    singles = [(name,) for part in parts for name in part]
    effects = dict.fromkeys([*singles, *(pair for part in parts for pair in combinations(part, 2))])
    categorical = [name for name in frame.table.names if not isinstance(frame.table[name], np.ndarray)]
    categorical += [name for term in terms for name in term.categorical(frame)]
    return Columns(
        tuple(effects),
        tuple(dict.fromkeys(categorical)),
        tuple(name for each in responses for name in each.additions.exposures() if (name,) not in effects),
        stepwise_in(node for predictor in predictors for node in predictor.nodes),
        {term.spec.name: term.spec.factors for predictor in predictors for term in predictor.groups},
        tuple(dict.fromkeys(name for term in terms for name in term.matrices)),
        {response.label: _response_columns(response) for response in responses},
    )


def _response_columns(response: Response) -> ResponseColumns:
    frame, formula = response.data.frame, response.data.formula
    groups = [term.spec for predictor in response.predictors.values() for term in predictor.groups]
    nodes = response.needs(Request(Purpose.EPRED, re_formula="NA", incl_autocor=False))
    nodes += [node for spec in groups for node in spec.predictor.nodes]
    weights = [response.additions.arguments["weights"]["x"]] if "weights" in response.additions else []
    return ResponseColumns(
        columns_used(nodes, frame.table),
        tuple(dict.fromkeys(spec.name for spec in groups)),
        columns_used(weights, frame.table),
        columns_used(formula.outcome.nodes, frame.table),
        log_base(frame, formula.formulas.response),
    )
