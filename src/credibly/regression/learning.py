"""From what the user states to a regression. Here the formulas and their terms learn from the data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from credibly.errors import DataError, listing
from credibly.families.catalogue import DEFAULT_FAMILY
from credibly.families.traits import Structured
from credibly.formula import Frame, Node, Table, column_names, columns_used, read_table
from credibly.regression.baseline import choose_baseline
from credibly.regression.coded_trends import refuse_trends_in_code
from credibly.regression.data2 import as_mapping, read_data2
from credibly.regression.hidden_priors import kept_beside, warn_of_hidden
from credibly.regression.origin import Origin
from credibly.regression.parts import LearnedResponse, RegressionParts
from credibly.regression.prior import Prior, Priors, as_priors
from credibly.regression.regression import AlreadyRead, Regression
from credibly.regression.response_data import ResponseData
from credibly.regression.response_formula import ResponseFormula, parse_responses
from credibly.regression.rows import Rows, TrainingData
from credibly.regression.specification import Families, Formula, Specification, as_specification


def new_regression(
    formula: Formula,
    data: object,
    family: Families,
    priors: Priors = None,
    data2: object = None,
    *,
    inherited: Sequence[Prior] = (),
) -> Regression:
    """`inherited` holds those of the priors that were stated for an earlier formula, and so may go unused."""
    specification = as_specification(formula).with_family(family)
    priors, columns = as_priors(priors), column_names(data)
    responses = parse_responses(specification, columns)
    nodes = _nodes(responses)
    # A copy, so that later changes to the user's table can't reach the fit.
    table = read_table(data, columns_used(nodes, set(columns)), nodes).copy()
    frame, origin = Frame.learn(table, nodes), Origin.of(data, len(table))
    model = _learned(specification, responses, priors, frame, as_mapping(data2), origin, inherited)
    warn_of_hidden(model.parts.priors, [each.own_row for each in model.chosen.values()], inherited)
    return model


def updated(
    model: Regression,
    formula: Formula | None,
    data: object,
    family: Families | None,
    priors: Priors,
    data2: object = None,
) -> Regression:
    """The same but for what is given. Without new data it keeps to the same rows, so that fits can be compared."""
    parts, new = model.parts, as_priors(priors)
    table, whole = parts.frame.table, parts.origin.table if data is None else data
    specification = parts.specification if formula is None else parts.specification.updated(formula, table.names)
    specification = specification if family is None else specification.with_family(family, override=True)
    inherited = kept_beside(new, parts.priors, [each.own_row for each in model.chosen.values()])
    matrices = {**parts.data2, **as_mapping(data2)}
    if data is not None:
        return new_regression(specification, data, DEFAULT_FAMILY, [*inherited, *new], matrices, inherited=inherited)
    if formula is None and family is None and data2 is None:  # the likelihood stays the one that was sampled
        return Regression(replace(parts, priors=(*inherited, *new)), new_defaults=True, inherited=inherited)
    columns = table.names if whole is None else column_names(whole)
    responses, frame = parse_responses(specification, columns), parts.frame
    if set(nodes := _nodes(responses)) != set(_nodes([each.data.formula for each in model.responses])):
        used = columns_used(nodes, set(columns))
        if (lacking := [name for name in used if name not in table]) and whole is None:
            raise DataError(
                f"A saved fit holds only the columns that it used, and not {listing(lacking)}. Pass `newdata`."
            )
        frame = frame.relearned(nodes, read_table(whole, used, nodes) if lacking else None)
    return _learned(specification, responses, (*inherited, *new), frame, matrices, parts.origin, inherited)


def on_table(model: Regression, table: Table) -> Regression:
    """The same model on other values. Default priors, levels, centres, bases and constants all stay as they were."""
    frame = Frame.from_state(model.frame.state() | {"table": table.state()})
    return Regression(replace(model.parts, frame=frame))


def _nodes(responses: Sequence[ResponseFormula]) -> list[Node]:
    return [node for response in responses for node in response.nodes]


def _learned(
    specification: Specification,
    formulas: Sequence[ResponseFormula],
    priors: tuple[Prior, ...],
    frame: Frame,
    data2: Mapping[str, object],
    origin: Origin,
    inherited: Sequence[Prior],
) -> Regression:
    data = TrainingData(Rows.training(frame), read_data2(data2, (name for each in formulas for name in each.matrices)))
    responses = [ResponseData(each, frame, each.outcome.learn_categories(frame)) for each in formulas]
    learned = tuple(_learn_response(response, data) for response in responses)
    parts = RegressionParts(specification, priors, frame, data.data2, origin, learned, {})
    model = Regression(parts, new_defaults=True, inherited=inherited, read=AlreadyRead(data, responses))
    for response in responses:
        refuse_trends_in_code(response.terms, frame)
    return model


def _learn_response(response: ResponseData, data: TrainingData) -> LearnedResponse:
    if "cens" in response.columns:
        response.additions.check_coding(response.columns["cens"])
    terms = {
        name: {term.label: term.learn(data) for term in predictor.terms}
        for name, predictor in response.predictors.items()
    }
    has_baseline = Structured.BASELINE_HAZARD in response.family.structured
    baseline = choose_baseline(response, terms, data.rows) if has_baseline else None
    return LearnedResponse(response.categories, baseline, terms)
