"""The methods paragraph, and all that it takes to repeat the fit."""

import platform
from collections.abc import Iterator
from dataclasses import fields
from importlib.metadata import version

from credibly.checks.verdict import Verdicts, named
from credibly.errors import ModelError
from credibly.fit.fit import Fit
from credibly.regression.specification import BrmsFormula, Specification
from credibly.report.blocks import Block, Code, Table, Text
from credibly.report.priors import prior_rows
from credibly.wording import counted, joined

_NO_BEARING = ("cores", "refresh")
_LIBRARIES = ("credibly", "numpy", "scipy", "pandas", "numba", "llvmlite")


def _model_sentence(fit: Fit) -> str:
    kinds = [
        f"{each.family} family" + "".join(f", {equation.link} link" for equation in each.equations[:1])
        for each in fit.structure()
    ]
    return (
        f"We fitted a Bayesian model ({'; '.join(dict.fromkeys(kinds))}) to {counted(fit.nobs, 'observation')} "
        "with credibly "
        f"{version('credibly')}, specified as {fit.description}."
    )


def _sampling_sentences(fit: Fit) -> str:
    figures, settings = fit.diagnostics, fit.settings
    if fit.prior_only:
        return f"We took {fit.ndraws:,} draws from the priors alone, ignoring the outcomes."
    if not fit.attempts:
        return f"The {fit.ndraws:,} posterior draws were supplied from elsewhere."
    last = fit.attempts[-1]
    rerun = ""
    if len(fit.attempts) > 1:
        rerun = f" After divergences in earlier runs, the target acceptance rate was raised to {last.adapt_delta:g}."
    return (
        f"We sampled the posterior with the No-U-Turn sampler, in {counted(settings.chains, 'chain')} of "
        f"{settings.kept:,} "
        f"kept draws after {last.warmup:,} warm-up iterations (seed "
        f"{settings.seed}).{rerun} The "
        f"largest R-hat was {figures.max_rhat:.3f}, the smallest bulk and tail effective sample sizes were "
        f"{figures.min_ess_bulk:,.0f} and {figures.min_ess_tail:,.0f}, and the kept draws had "
        f"{counted(figures.divergences, 'divergent transition')}."
    )


def _checks_sentences(verdicts: Verdicts) -> str:
    made = {each.check for each in verdicts if each.status != "skipped"}
    tools = {
        "shape": "posterior predictive checks",
        "prior": "a check for prior-data conflict",
        "pareto_k": "Pareto-smoothed leave-one-out cross-validation",
    }
    if not (used := joined(text for check, text in tools.items() if check in made)):
        return ""
    doubts = {"Problems were found by": verdicts.problems, "Lesser doubts were raised by": verdicts.having("note")}
    found = [f"{opening} these checks: {named(some)}." for opening, some in doubts.items() if some]
    return " ".join([f"We assessed the model with {used}.", *(found or ["None showed a problem."])])


def paragraph(fit: Fit, verdicts: Verdicts) -> Iterator[Block]:
    priors = "; ".join(f"{each.subject}: {each.text}" for each in prior_rows(fit))
    sentences = [
        _model_sentence(fit),
        f"The priors were as follows. {priors}.",
        _sampling_sentences(fit),
        _checks_sentences(verdicts),
        "We summarise effects by their medians and central 95% credible intervals.",
    ]
    yield Text(" ".join(filter(None, sentences)), "quote")


def _part_code(part: BrmsFormula) -> str:
    arguments = [
        *map(repr, (part.formula, *part.more)),
        *(["nl=True"] if part.nl else []),
        f"family={str(part.family)!r}",
    ]
    return f"cb.bf({', '.join([*arguments, *(f'{name}={value!r}' for name, value in part.fixed)])})"


def _formula_code(formula: Specification) -> str:
    if any(part.family and part.family.custom_definition for part in formula.parts):
        raise ModelError("Its family is your own, so keep the code that defines it, or save the fit.")
    codes = ", ".join(map(_part_code, formula.parts))
    return codes if len(formula.parts) == 1 else f"cb.mvbf({codes}, rescor={formula.rescor!r})"


def call(fit: Fit, data_code: str | None) -> str:
    """The Python code that repeats the fit."""
    if fit.stated is None or not (fit.attempts or fit.prior_only):
        raise ModelError("Its draws came from code of your own, so keep that code, or the fit itself with fit.save().")
    formula, priors = fit.stated
    settings = {each: getattr(fit.settings, each.name) for each in fields(fit.settings) if each.name not in _NO_BEARING}
    changed = "".join(f", {each.name}={value!r}" for each, value in settings.items() if value != each.default)
    listed = "".join(f"    cb.{each!r},\n" for each in priors)
    matrices = joined(fit.info.columns.matrices)
    arguments = (", prior=priors" if priors else "") + (", data2=data2" if matrices else "") + changed
    return "\n".join(
        [
            "import credibly as cb\n",
            f"data = {data_code}" if data_code else "# `data` is the table that was fitted.",
            *([f"# `data2` is a dict that holds {matrices}, with labelled rows and columns."] if matrices else []),
            f"formula = {_formula_code(formula)}",
            *([f"priors = [\n{listed}]"] if priors else []),
            f"fit = cb.brm(formula, data{arguments})",
        ]
    )


def record(fit: Fit, data_code: str | None) -> Iterator[Block]:
    dropped = f"and {fit.info.dropped} dropped for missing values" if fit.info.dropped else "the fit dropped none"
    versions = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in _LIBRARIES)]
    facts = [
        ("Rows used", f"{fit.nobs} ({dropped})"),
        ("Seed", str(fit.settings.seed)),
        ("Versions", ", ".join(versions)),
    ]
    yield Table(("Item", "Value"), facts, text_columns=2)
    yield Code(call(fit, data_code))
