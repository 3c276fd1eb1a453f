"""The sections that show the estimates, and the checks behind the verdict."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from credibly.checks import predictive
from credibly.checks.columns import effects_on
from credibly.checks.examination import Examination
from credibly.checks.rows import SEED, some_draws
from credibly.families.traits import MuMeaning
from credibly.fit.fit import Fit
from credibly.fit.requirements import require_one_posterior, require_posterior
from credibly.fit.summary import formatted
from credibly.model.structure import Structure
from credibly.model.variables import Role, Section
from credibly.report.blocks import Block, Findings, Table, Text
from credibly.report.figures import Request, gallery, posterior_plot
from credibly.wording import number

_MOST_PLOTS, _MOST_ROWS, _SENSITIVE = 6, 200, 0.05
_MOST_CELLS = 1e9  # rows times draws, for the likelihood of all the data


def _findings(examination: Examination, *checks: str) -> Findings:
    return Findings([each for each in examination.verdicts if each.check in checks])


def _main_variables(fit: Fit) -> list[str]:
    """The summary's variables that aren't constant, with coefficients first and intercepts last."""
    names = [name for name in fit.summary().table.index if np.ptp(fit.draws[name])]
    coefficients = {each.name for each in fit.info.summarised if each.role.section is Section.COEFFICIENTS}
    equations = [equation for each in fit.info.responses for equation in each.equations]
    intercepts = {each.variable for equation in equations for each in equation.coefficients if each.kind == "intercept"}
    intercepts |= {each.name for each in fit.info.having(Role.INTERCEPT, Role.THRESHOLD)}
    return sorted(names, key=lambda name: (name in intercepts, name not in coefficients))


def _table(summary: pd.DataFrame, columns: slice, header: tuple[str, ...]) -> Iterator[Block]:
    table = formatted(summary.iloc[:_MOST_ROWS]).iloc[:, columns]
    yield Table(("Parameter", *header), [(name, *row) for name, row in zip(table.index, table.to_numpy(), strict=True)])
    if len(summary) > _MOST_ROWS:
        yield Text(f"These are the first {_MOST_ROWS} parameters. fit.summary() has them all.", "aside")


def estimates(examination: Examination, fit: Fit) -> Iterator[Block]:
    yield Text(
        "The posterior is what is plausible once the priors have met the data. The table has each parameter's mean, on "
        "the model's own scale; the answer above uses medians, which can differ a little."
    )
    yield from _table(fit.summary().table, slice(4), ("Mean", "SD", "2.5%", "97.5%"))
    if any(
        len(each.nodes) > 1 for own in fit.structure() for equation in own.equations for each in equation.coefficients
    ):
        yield Text(
            "Where predictors interact, each one's own coefficient holds only where the others are 0, or at their "
            "reference level.",
            "aside",
        )
    names = _main_variables(fit)[:_MOST_PLOTS]
    yield from gallery(((name, partial(posterior_plot, name, fit.draws[name])) for name in names), short=True)
    requests = [request for structure in fit.structure() for request in _effect_plots(examination, fit, structure)]
    if requests:
        yield Text("Predictions along each predictor", "heading")
    yield from gallery(requests[:_MOST_PLOTS])
    if len(requests) > _MOST_PLOTS:
        more = "Draw others with fit.conditional_effects()."
        yield Text(f"These are the first {_MOST_PLOTS} of {len(requests)} effects. {more}", "aside")


def _effect_plots(examination: Examination, fit: Fit, structure: Structure) -> Iterator[Request]:
    """A plot for each pair of predictors that interact, and for each predictor that doesn't."""
    effects, hazard = effects_on(fit, structure), structure.definition.mu_meaning is MuMeaning.HAZARD_RATIO
    paired = {name for effect in effects if len(effect) == 2 for name in effect}
    plot = partial(
        fit.conditional_effects,
        resp=examination.resp(structure),
        dpar="mu" if hazard else None,
        resolution=50,
        seed=SEED,
    )
    for effect in effects:
        if len(effect) == 2 or effect[0] not in paired:
            title = f"{'The relative hazard (mu)' if hazard else structure.response} by {' and '.join(effect)}"
            yield title, partial(plot, [effect])


def sampler(examination: Examination, fit: Fit) -> Iterator[Block]:
    require_posterior(fit, "Checking the sampler")
    yield Text("The posterior was explored by independent runs, called chains. These checks ask whether that worked.")
    yield _findings(examination, "modes", "rhat", "ess", "divergences")
    yield from _table(
        fit.summary().table.loc[_main_variables(fit)],
        slice(4, None),
        ("R\N{NON-BREAKING HYPHEN}hat", "Bulk ESS", "Tail ESS"),
    )


def posterior_predictive(examination: Examination, fit: Fit) -> Iterator[Block]:
    require_posterior(fit, "This check")
    yield Text("If the model is adequate, data simulated from it look like the real data.")
    yield _findings(examination, *predictive.CHECKS)
    requests: list[Request] = []
    for structure in fit.structure():
        name, resp = structure.response, examination.resp(structure)
        plot = partial(fit.pp_check, newdata=examination.rows.newdata, resp=resp, seed=SEED)
        requests.append((f"The shape of {name}", plot))
        made = [each.check for each in examination.verdicts if each.response == (resp or "")]
        has_spread = "spread" in made or structure.definition.outcome == "ordered"
        if has_spread and fit.censoring is None and fit.nobs > 2:
            requests.append((f"The spread of {name}", partial(plot, stat="sd", ndraws=min(fit.ndraws, 500))))
    yield from gallery(requests)
    if examination.rows.remark:
        yield Text(examination.rows.remark.strip(), "aside")


def power_scaling(examination: Examination, fit: Fit) -> Iterator[Block]:
    require_one_posterior(fit, "Power-scaling")
    yield _findings(examination, "prior")
    conflicts = examination.verdicts["prior"].variables[:2]
    yield from gallery((f"Prior against data: {name}", partial(fit.plot_prior_posterior, name)) for name in conflicts)
    thinned, most = fit, max(int(_MOST_CELLS / max(fit.nobs, 1)), 500)
    if fit.ndraws > most:
        draws = fit.as_draws_df()
        thinned = fit.with_draws(draws[draws[".draw"].isin(some_draws(fit, most))])
    table = thinned.powerscale_sensitivity(_main_variables(fit)[:_MOST_ROWS])
    yield Text(
        "Power-scaling lets the priors, or the data, count a little more or less, and measures how far each posterior "
        f"moves. Under {_SENSITIVE} is negligible. Sensitivity to the priors isn't by itself a conflict: it is "
        "usual for "
        "a parameter that the data say little about."
    )
    rows = [
        (
            row.variable,
            f"{row.prior:.3f}",
            f"{row.likelihood:.3f}",
            "yes" if row.prior >= _SENSITIVE else "no" if row.prior >= 0 else "unknown",
        )
        for row in table.itertuples()
    ]
    yield Table(("Parameter", "To priors", "To data", "Priors matter"), rows)


def loo(examination: Examination, fit: Fit) -> Iterator[Block]:
    result = examination.loo
    yield Text(
        "Leave-one-out cross-validation (LOO) scores how well each row is predicted from all the others. The "
        "score means "
        f"little alone: it is for comparing models of the same rows, and higher is better.{examination.loo_rows.remark}"
    )
    figures = (f"{result.elpd:,.1f}", f"{result.se:,.1f}", number(result.p_loo))
    yield Table(("Score (elpd)", "Standard error", "Effective parameters"), [figures], text_columns=0)
    yield _findings(examination, "pareto_k")
