"""The commands that fit: `fit` and `demo`."""

import sys
import textwrap

import typer

import credibly as cb
from credibly.atomic import as_path
from credibly.checks.verdict import Verdicts
from credibly.cli.inputs import Flags, data2_files, family_of, formula_of, read, read_data2, used_flags
from credibly.cli.outputs import as_json, progress, require_writable
from credibly.cli.prior_flags import read_prior_flag, rows_of, with_weak_priors
from credibly.fit.fit import Fit
from credibly.fitting import variable_names
from credibly.formula import parse_over
from credibly.inference.settings import SAMPLER_ARGUMENTS, Settings
from credibly.report import answer
from credibly.report.contents import chance_sentence
from credibly.report.writing import report_path
from credibly.storage.fits import require_replaceable
from credibly.wording import counted

FAILED_CHECKS = 3
_SLOW_ROWS = 20_000


def _check_outputs(flags: Flags, inputs: list[str]) -> None:
    require_writable(flags, ("report", "save"), inputs)
    if flags["report"] is not None:
        report_path(flags["report"])
    if flags.get("save") is not None:
        require_replaceable(as_path(flags["save"]))


def _as_data(
    fit: Fit, flags: Flags, chances: dict[str, float], sentences: list[str], verdicts: Verdicts
) -> dict[str, object]:
    names = ["estimate", "error", "lower", "upper", "rhat", "ess_bulk", "ess_tail"]
    return {
        "ok": verdicts.ok,
        "formula": fit.description,
        "family": ", ".join(each.family for each in fit.info.responses),
        "nobs": fit.nobs,
        "seed": fit.settings.seed,
        "answer": sentences,
        "chances": chances,
        "parameters": fit.summary().table.set_axis(names, axis=1).to_dict("index"),
        "priors": fit.prior_summary().to_dict("records"),
        "checks": [each.to_dict() for each in verdicts],
        "report": flags["report"],
        "saved": flags.get("save"),
    }


def _as_text(fit: Fit, chances: dict[str, float], sentences: list[str], verdicts: Verdicts) -> str:
    doubts = Verdicts(tuple(each for each in verdicts if each.status != "ok"))
    warning = [] if verdicts.ok else ["Don't rely on the numbers below yet: see the problems above."]
    paragraphs = [
        *warning,
        *sentences,
        " ".join(answer.caveats(fit)),
        *(chance_sentence(*each) for each in chances.items()),
    ]
    return "\n\n".join(
        [repr(fit), repr(doubts).strip(), *(textwrap.fill(each, 80, break_on_hyphens=False) for each in paragraphs)]
    )


def _conclude(fit: Fit, flags: Flags, questions: list[str], data_code: str) -> None:
    """Check the fit and print its results. Files are written only after every step that could be refused."""
    chances = {question: fit.prob(question) for question in questions}
    progress(flags, f"Fitted {counted(fit.nobs, 'row')}. Checking the fit...")
    verdicts = fit.check()
    sentences = [sentence for statement in answer.statements(fit) for sentence in statement.sentences]
    if flags["report"] is not None:
        progress(flags, "Making the report...")
        fit.report(flags["report"], ask=questions, data_code=data_code)
        progress(flags, f"Wrote the report to {flags['report']}.")
    if flags.get("save") is not None:
        fit.save(flags["save"])
        progress(flags, f"Saved the fit to {flags['save']}.")
    print(
        as_json(_as_data(fit, flags, chances, sentences, verdicts))
        if flags["json"]
        else _as_text(fit, chances, sentences, verdicts)
    )
    if not verdicts.ok:
        raise typer.Exit(FAILED_CHECKS)


def run_fit(flags: Flags) -> None:
    _check_outputs(flags, [flags["data"], *data2_files(flags).values()])
    sampler: Flags = used_flags(flags, SAMPLER_ARGUMENTS) | ({"refresh": 0} if flags["quiet"] else {})
    Settings(**sampler)  # so that a bad flag is refused before any file is read
    questions, formula, family = list(flags["ask"] or ()), formula_of(flags), family_of(flags)
    data, data_code = read(flags, formula)
    data2, priors = read_data2(flags), []
    if flags["prior"]:
        rows = rows_of(cb.default_prior(formula, data, family, data2=data2))
        priors = [read_prior_flag(flag, rows) for flag in flags["prior"]]
    if flags["weak_priors"]:
        priors = with_weak_priors(cb.weak_priors(formula, data, family, data2=data2), priors)
    names = variable_names(formula, data, family, priors, data2=data2)
    for question in questions:
        parse_over(question, names)
    if len(data) >= _SLOW_ROWS or sys.stderr.isatty():  # elsewhere, a refused model leaves one line and no more
        progress(flags, "Sampling...")
    _conclude(cb.brm(formula, data, family, priors, data2=data2, **sampler), flags, questions, data_code)


def run_demo(flags: Flags) -> None:
    _check_outputs(flags, [])
    priors = [
        cb.prior("normal(400, 200)", "Intercept"),
        cb.prior("normal(0, 100)", "b"),
        cb.prior("exponential(0.005)", "sigma"),
    ]
    fit = cb.brm("sales ~ customer_rate", cb.datasets.salespeople().dropna(), prior=priors, seed=6)
    _conclude(fit, flags, ["b_customer_rate > 60"], "cb.datasets.salespeople().dropna()")
