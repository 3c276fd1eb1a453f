"""The answer in plain words: the findings for each predictor, and what they are about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from credibly.checks.columns import predictors_of
from credibly.checks.examination import quietly
from credibly.fit.fit import Fit
from credibly.formula import label_text
from credibly.report import scales
from credibly.report.findings import MOST_LEVELS, Finding, Reader
from credibly.report.sentences import change, level
from credibly.wording import joined, reason, with_interval

_MOST_COLUMNS = 10


@dataclass(frozen=True)
class Statement:
    """The findings about one predictor, and the sentences that spell them out."""

    column: str
    sentences: tuple[str, ...]
    findings: tuple[Finding, ...] = ()


def _shown(value: object) -> str:
    if not isinstance(value, float):
        return label_text(value)
    return f"{value:,.10g}" if abs(value) >= 1e4 else f"{value + 0.0:.7g}"


def sentence(finding: Finding) -> str:
    if not finding.column:
        return f"Overall, {level(finding.scale, finding.draws)}"
    if finding.compared:
        reference, other = map(_shown, finding.compared)
        comparison = f"{finding.column} is {other} rather than {reference}"
    else:
        comparison = f"{finding.column} is higher by {_shown(finding.step)}"
    opening = f"For a typical {joined(finding.typical_of)}, where" if finding.typical_of else "Where"
    held = "".join(f"{name} is {_shown(value)} and " for name, value in finding.held.items())
    beyond = " The data hold no such rows, so this rests on the model's form alone." if finding.extrapolated else ""
    return f"{opening} {held}{comparison}, {change(finding.scale, finding.draws)}{beyond}"


def _averaged_over(findings: Sequence[Finding]) -> Iterator[str]:
    """A sentence on the rows and groups that the findings were averaged over, which are the same for all."""
    if not findings or (estimand := findings[-1].averaged) is None:
        return
    subject = "The difference in percentage points" if findings[-1].scale.unit else "The difference"
    subject = subject if findings[-1].column else "This"
    if estimand.others or estimand.weights:
        yield " ".join([f"{subject} is {estimand.over_rows()}.", *estimand.over_groups()])
    elif clauses := list(estimand.group_clauses()):
        yield f"{subject} {' It '.join(clauses)}"


def _sentences(reader: Reader, column: str, findings: Sequence[Finding]) -> Iterator[str]:
    averaged = [each for each in findings if each.averaged]
    yield from (sentence(each) for each in findings if not each.averaged)
    if averaged and (others := reader.moderators(column)):
        yield f"The model lets the association with {column} depend on {joined(others)}, so it has no single figure."
    yield from map(sentence, averaged)
    yield from _averaged_over(averaged)
    if column not in reader.fit.categorical_columns:
        if len({each.compared for each in averaged}) > 1:
            yield f"The association with {column} needn't be a straight line, so these hold only for the values named."
    elif (count := reader.data[column].nunique()) > MOST_LEVELS and findings:
        yield f"These are the first {MOST_LEVELS} of the {count:,} values of {column}."


def _statement(reader: Reader, column: str) -> Statement:
    findings: list[Finding] = []
    try:
        findings.extend(reader.findings(column))
    except Exception as error:  # the other findings still stand
        if not findings:
            text = f"The part of {column} can't be put into words. {reason(error)} See its plot and estimates."
            return Statement(column, (text,))
    return Statement(column, tuple(_sentences(reader, column, findings)), tuple(findings))


def _overall(reader: Reader) -> Statement:
    try:
        findings = reader.overall()
    except Exception:  # some families have no mean, but every one has parameters
        return _of_parameters(reader.fit)
    return Statement("", (*map(sentence, findings), *_averaged_over(findings)), tuple(findings))


def _of_parameters(fit: Fit) -> Statement:
    names = list(fit.summary().table.index)[:_MOST_COLUMNS]
    return Statement("", tuple(f"{name} is about {with_interval(fit.draws[name])}." for name in names))


def statements(fit: Fit) -> list[Statement]:
    structures = fit.structure()
    if not any(each.equations for each in structures):
        return [_of_parameters(fit)]
    found = []
    with quietly():
        for structure in structures:
            reader = Reader(fit, structure)
            own = [_statement(reader, column) for column in predictors_of(fit, structure)[:_MOST_COLUMNS]]
            found += [each for each in own if each.sentences] or [_overall(reader)]
    return found


def caveats(fit: Fit) -> list[str]:
    """Sentences on how to read the statements."""
    structures = fit.structure()
    columns = max((predictors_of(fit, each) for each in structures), key=len, default=[])
    parts = [part for each in structures for equation in each.equations for part in equation.parts]
    groups = list(dict.fromkeys(part.text for part in parts if part.kind == "group"))
    texts = []
    if columns:
        alike = ", comparing rows that are alike in the other predictors" if len(columns) > 1 else ""
        texts.append(f"These are associations{alike}. They don't by themselves show that one thing causes another.")
    if columns and groups:
        texts.append(
            f"Rows are grouped by {joined(groups)}. Unless it names a typical group, each comparison is the average "
            "for the whole population that the groups come from. Single groups can differ."
        )
    if len(columns) > _MOST_COLUMNS:
        texts.append(f"These are the first {_MOST_COLUMNS} of {len(columns):,} predictors.")
    if any(scales.is_in_transformed_units(each) for each in structures):
        texts.append("The outcome is transformed, so differences are in the transformed units.")
    if any(np.any(fit.observed(name).censoring) for name in fit.responses):
        texts.append("Some outcomes are censored. The figures are about the full values, and not those recorded.")
    return [*texts, "If the model is right, each interval has a 95% chance of holding the true value."]
