"""The report's sections, in order. One that can't be made says why, and the rest go on."""

from collections.abc import Iterable, Iterator, Mapping

from credibly.checks.examination import Examination, quietly
from credibly.checks.verdict import Verdicts, named
from credibly.errors import CrediblyError
from credibly.fit.fit import Fit
from credibly.report import answer, evidence, methods, notation, priors
from credibly.report.blocks import Block, Bullets, Document, Findings, Section, Text
from credibly.wording import counted, joined, percent, reason


def chance_sentence(question: str, chance: float) -> str:
    return f"The chance that {question} is {percent(chance)}."


def _answer(fit: Fit, verdicts: Verdicts, chances: Mapping[str, float]) -> Iterator[Block]:
    if verdicts.problems:
        first, more = verdicts.problems[0], len(verdicts.problems) - 1
        others = f" See the verdict below for {counted(more, 'more problem')}." if more else ""
        yield Text(f"Don't rely on these numbers yet. {first.finding} {first.next_step}{others}", "problem")
    yield from (Text(chance_sentence(question, chance), "lead") for question, chance in chances.items())
    statements = answer.statements(fit)
    for statement in statements:
        if len(statements) > 1 and statement.column:
            yield Text(statement.column, "heading")
        yield Bullets(statement.sentences)
    yield Text(" ".join(answer.caveats(fit)), "aside")


def _verdict(verdicts: Verdicts) -> Iterator[Block]:
    yield Text(verdicts.headline, "ok" if verdicts.ok else "problem")
    yield Findings([*verdicts.problems, *verdicts.having("note"), *verdicts.having("skipped")])
    passed = named(verdicts.having("ok"))
    limits = "No check can tell whether the data were gathered fairly, or whether something important was left out."
    yield Text(f"These checks found nothing: {passed}. {limits}" if passed else limits, "aside")


def _section(title: str, blocks: Iterable[Block]) -> Section:
    made: list[Block] = []
    try:
        with quietly():
            made.extend(blocks)
    except Exception as error:  # the other sections still stand
        advice = " Please report it as a bug." if not isinstance(error, CrediblyError) else ""
        made.append(Text(f"This {'part' if made else 'section'} can't be made. {reason(error)}{advice}", "gap"))
    return Section(title, made)


def document(
    fit: Fit, examination: Examination, chances: Mapping[str, float], title: str | None, data_code: str | None
) -> Document:
    verdicts = examination.verdicts
    sections = {
        "The answer": _answer(fit, verdicts, chances),
        "Can this fit be trusted?": _verdict(verdicts),
        "The model": notation.model(fit),
        "The priors": priors.priors(fit),
        "What the priors imply": priors.prior_predictive(examination, fit),
        "Posteriors and effects": evidence.estimates(examination, fit),
        "Did the sampler work?": evidence.sampler(examination, fit),
        "Does the model fit the data?": evidence.posterior_predictive(examination, fit),
        "How much do the priors matter?": evidence.power_scaling(examination, fit),
        "How well does it predict?": evidence.loo(examination, fit),
        "Methods, ready to paste": methods.paragraph(fit, verdicts),
        "Repeating this analysis": methods.record(fit, data_code),
    }
    families = joined(dict.fromkeys(each.family for each in fit.structure()))
    subtitle = " · ".join(filter(None, (fit.description, families, counted(fit.nobs, "row"))))
    title = title or f"Bayesian analysis of {fit.response_name or 'a model'}"
    return Document(title, subtitle, [_section(*each) for each in sections.items()])
