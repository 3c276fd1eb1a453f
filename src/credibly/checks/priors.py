"""Whether a prior conflicts with the data, or decides the answer.

Power-scaling measures sensitivity to the priors, but flags most variance parameters of sound models too. So a conflict
also needs the data to lie where the prior gave them almost no chance (Evans and Moshonov's test).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri_exp

from credibly.checks.misstated import misstated_priors
from credibly.checks.rows import SEED, affordable_refits
from credibly.checks.verdict import Verdict
from credibly.distributions.base import Distribution
from credibly.distributions.positive import Gamma
from credibly.errors import CrediblyError
from credibly.fit.fit import Fit
from credibly.model.priors import Fixed, is_improper
from credibly.model.variables import ParameterKey, Role
from credibly.wording import estimate, joined, with_interval

_SURPRISE = 0.002  # the chance, on either side, of data so far out in a prior that was right
_SENSITIVE = 0.5  # posterior sds that the mean moves for each unit of the prior's power
_UNMOVED = 0.5  # the share of the prior's variance that is left after the data
_HYPERPARAMETERS = (Role.GROUP_SD, Role.GROUP_CORRELATION, Role.SMOOTH_SD, Role.GP_SD)
_MOST_REFITS = 4
_MOST_AT_ONCE = 30  # priors that one refit leaves out


@dataclass
class _Influence:
    """How one variable's prior bears on its posterior."""

    name: str
    prior_draws: np.ndarray
    posterior: np.ndarray
    scores: np.ndarray  # the posterior's draws, on the scale on which the prior is standard normal
    sensitivity: float  # posterior sds that the mean moves for each unit of the prior's power
    alone: np.ndarray | None = None  # draws from a refit without this prior
    held: bool = False  # whether that refit kept other priors that are in doubt

    @property
    def remaining(self) -> float:
        """The share of the prior's variance that is left after the data."""
        return float(self.scores.var())

    @property
    def surprise(self) -> float:
        """The prior probability of data at least this far out, on the side where they lie."""
        if self.alone is None:
            # Over data sets drawn from the prior, the posterior mean has the variance that the data remove.
            return float(ndtr(-abs(self.scores.mean()) / np.sqrt(max(1 - self.remaining, 0.1))))
        below = np.searchsorted(self.prior_draws, self.alone).mean() / len(self.prior_draws)
        return float(min(below, 1 - below))

    @property
    def conflicts(self) -> bool:
        moved = (
            self.sensitivity
            if self.alone is None
            else abs(self.posterior.mean() - self.alone.mean()) / self.alone.std()
        )
        return self.surprise < _SURPRISE and moved > _SENSITIVE

    def conflict_text(self) -> str:
        _, low, high = estimate(self.prior_draws)
        prior = f"The prior for {self.name} puts it between {low} and {high}"
        if self.alone is None:
            return f"{prior}, yet the data pull it to {with_interval(self.posterior)}, and would pull it further."
        says = "with only the other priors, the fit says" if self.held else "the data alone say"
        return (
            f"{prior}, but {says} {with_interval(self.alone)}. "
            f"With the priors as they are, the fit says {estimate(self.posterior)[0]}."
        )


def _influence(name: str, prior: Distribution, draws: np.ndarray) -> _Influence:
    simulated = np.sort(prior.random(np.random.default_rng(SEED), (4000,)))
    try:
        below, above = np.asarray(prior.log_cdf(draws)), np.asarray(prior.log_sf(draws))
    except CrediblyError:
        share = (np.searchsorted(simulated, draws) + 0.5) / (len(simulated) + 1)
        below, above = np.log(share), np.log1p(-share)
    scores = np.clip(np.where(below < above, ndtri_exp(below), -ndtri_exp(above)), -1e3, 1e3)
    log_density = np.broadcast_to(np.asarray(prior.log_density(draws)), draws.shape)
    sensitivity = abs(np.cov(draws, log_density)[0, 1]) / draws.std()
    return _Influence(name, simulated, draws, scores, float(sensitivity))


def _influences(fit: Fit) -> list[_Influence]:
    return [
        _influence(name, prior, fit.draws[name])
        for name, prior in fit.priors().items()
        if name in fit.draws and not isinstance(prior, Fixed) and not is_improper(prior) and np.ptp(fit.draws[name])
    ]


def _is_vague_gamma(prior: Distribution) -> bool:
    base = getattr(prior, "base", None)
    return isinstance(base, Gamma) and bool(np.all(np.asarray(base.shape) < 1))


def _refit_suspects(fit: Fit, stated: list[_Influence]) -> None:
    """A tight prior leaves no draws where the data point, so only a refit without it can show a conflict."""
    suspects = [each for each in stated if each.remaining > _UNMOVED or each.conflicts or each.sensitivity > _SENSITIVE]
    affordable = affordable_refits(fit)
    suspects.sort(key=lambda each: each.surprise)
    for each in suspects[: min(_MOST_REFITS, affordable)]:
        each.held = len(suspects) > 1
        try:
            each.alone = fit.without_prior(each.name).draws[each.name]
        except CrediblyError:
            continue  # the data alone don't settle it, so they can't be far from any prior
    if affordable and 1 < len(suspects) <= _MOST_AT_ONCE and any(each.conflicts for each in suspects):
        _refit_together(fit, suspects)


def _refit_together(fit: Fit, suspects: list[_Influence]) -> None:
    """One bad prior distorts the other estimates, as a wrong intercept inflates sigma, so their priors look bad too."""
    try:
        draws = fit.without_prior(*(each.name for each in suspects)).draws
    except CrediblyError:
        return
    if any(replace(each, alone=draws[each.name]).conflicts for each in suspects):
        for each in suspects:
            each.alone, each.held = draws[each.name], False


def _in_stated_classes(fit: Fit) -> set[str]:
    """The variables of every class for which the user stated a prior."""
    table = fit.prior_summary()
    classes = set(table["class"][table["source"] == "user"])
    # Group effects have no priors of their own, and there may be very many of them.
    variables = fit.info.having(*(role for role in Role if role is not Role.GROUP_EFFECT))
    return {each.name for each in variables if each.class_ in classes}


def _main_intercept(fit: Fit) -> str | None:
    """The name of mu's centred intercept, in a model of one response that has no thresholds in its place."""
    if fit.info.having(Role.THRESHOLD):
        return None
    return next((each.name for each in fit.info.having(Role.CENTRED_INTERCEPT) if each.owner == ParameterKey()), None)


def _against_the_data(fit: Fit) -> Verdict:
    influences, stated_names = _influences(fit), _in_stated_classes(fit)
    stated = [each for each in influences if each.name in stated_names]
    hyperparameters = {each.name for each in fit.info.having(*_HYPERPARAMETERS)}
    # gamma(0.01, 0.01) has nearly all its mass next to 0, so any estimate surprises it. `misstated_priors` judges it.
    vague = {name for name, prior in fit.priors().items() if _is_vague_gamma(prior)} - {each.name for each in stated}
    influences = [each for each in influences if each.name not in vague]
    _refit_suspects(fit, stated)
    figures = {"largest_pull": max((each.sensitivity for each in influences), default=0.0)}
    if conflicts := sorted(
        (each for each in influences if each.conflicts), key=lambda each: (each.alone is None, each.surprise)
    ):
        figures |= {f"surprise[{each.name}]": each.surprise for each in conflicts}
        texts = " ".join(each.conflict_text() for each in conflicts[:2])
        opening = f"{len(conflicts)} priors conflict" if len(conflicts) > 1 else "A prior conflicts"
        step = (
            "Check the prior's units and where it came from. Unless you can defend it against the data, widen it "
            "and refit."
        )
        if any(each.name == _main_intercept(fit) for each in conflicts):
            step += " The Intercept's prior is for a row with average predictors, on the link's scale."
        # A default prior on a spread has a heavy tail, which gives way to the data.
        mild = all(each.name in hyperparameters and each.name not in stated_names for each in conflicts)
        finding, names = f"{opening} with the data. {texts}", tuple(each.name for each in conflicts)
        return Verdict("prior", "note" if mild else "problem", finding, step, figures, variables=names)
    # The spread and correlation of a few groups are rarely well known, and matter little to the coefficients.
    main = [each for each in stated if each.name not in hyperparameters]
    if strong := [each.name for each in main if each.remaining > _UNMOVED or each.sensitivity > 2 * _SENSITIVE]:
        finding = f"The estimate of {joined(strong)} owes much to its prior, and not to the data alone."
        step = "Be ready to defend that prior, and show the answer under another with fit.compare_priors()."
        return Verdict("prior", "note", finding, step, figures)
    if overruled := [each for each in main if each.surprise < _SURPRISE]:
        _, low, high = estimate(overruled[0].prior_draws)
        finding = (
            f"The prior for {overruled[0].name} puts it between {low} and {high}, but the data overrule it, and the "
            f"fit says {with_interval(overruled[0].posterior)}."
        )
        step = "If you expected the prior's values, check the parameter's units and the link's scale."
        return Verdict("prior", "note", finding, step, figures)
    return Verdict("prior", "ok", "No prior was found to conflict with the data.", figures=figures)


def prior(fit: Fit) -> Verdict:
    """A misstated prior is reported first, since a conflict with the data would only be its symptom."""
    general, misstated = _against_the_data(fit), misstated_priors(fit.model, fit.draws, thorough=True)
    problems = [each for each in misstated if each.problem]
    if not misstated or (general.status == "problem" and not problems):
        return general
    shown = (problems or misstated)[:2]
    findings, steps = [each.finding for each in shown], [each.next_step for each in shown]
    if others := [each.name for each in problems[2:]]:
        findings.append(f"The priors on {joined(others)} have such faults too.")
    if general.status != "ok" and (not problems or set(general.variables) - {each.name for each in problems}):
        findings, steps = [*findings, general.finding], [*steps, general.next_step]
    figures = general.figures | {f"misstated[{each.name}]": 1.0 for each in problems}
    variables = tuple(dict.fromkeys([*general.variables, *(each.name for each in problems)]))
    finding, step = " ".join(findings), " ".join(dict.fromkeys(steps))
    return Verdict("prior", "problem" if problems else "note", finding, step, figures, variables=variables)
