"""Whether a fit's draws can be trusted, in figures and in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from credibly.draws import Convergence, Draws

RHAT_LIMIT, LEAST_ESS = 1.01, 400


@dataclass(frozen=True)
class Attempt:
    """One run of all the chains. `adapt_delta` is the acceptance rate that it aimed for."""

    adapt_delta: float
    divergences: int
    gradients: int
    seconds: float
    warmup: int
    treedepth_hits: int = 0
    modes: tuple[int, ...] = ()  # for each chain, the number of the mode that it started from


@dataclass(frozen=True)
class Diagnostics:
    """The figures are for the kept draws, but `gradients` and `sampling_seconds` cover warm-up and every attempt."""

    divergences: int
    max_rhat: float
    min_ess_bulk: float
    min_ess_tail: float
    gradients: int
    sampling_seconds: float
    attempts: tuple[Attempt, ...]
    problems: tuple[str, ...]  # each failed check, with what to do about it
    notes: tuple[str, ...]

    @property
    def ok(self) -> bool:
        """Whether every check passed."""
        return not self.problems


def _worst(values: np.ndarray, names: Sequence[str], sign: int) -> tuple[float, str]:
    if np.isnan(values).all():
        return np.nan, ""
    at = int(np.nanargmax(sign * values))
    return float(values[at]), names[at]


def diagnose(draws: Draws, names: Sequence[str], figures: Convergence, attempts: Sequence[Attempt]) -> Diagnostics:
    """`figures` are those of the named variables. With no attempts, the draws didn't come from the sampler."""
    divergences = int(draws["divergent__"].sum()) if "divergent__" in draws else 0
    rhat, disputed = _worst(figures.rhat, names, 1)
    (bulk, slowest), (tail, thinnest) = _worst(figures.ess_bulk, names, -1), _worst(figures.ess_tail, names, -1)
    last, problems, notes = attempts[-1] if attempts else None, [], []
    counts = ", ".join(f"{each.divergences} at adapt_delta = {each.adapt_delta:g}" for each in attempts)
    if divergences:
        tried = f" Smaller steps didn't cure it ({counts})." if len(attempts) > 1 else ""
        problems.append(
            f"{divergences} of {draws.ndraws} draws followed a divergence: the sampler met a region that it couldn't "
            f"explore, so the results may be biased.{tried} Try {'a higher adapt_delta, ' * (not tried)}more informative "
            "priors or a simpler model."
        )
    elif len(attempts) > 1:
        notes.append(
            f"There were divergences, so the model was sampled again with smaller steps ({counts}). A rerun can be clean "
            "by luck: more informative priors are the surer cure."
        )
    if last and len(set(last.modes)) > 1 and rhat >= RHAT_LIMIT:
        problems.append(
            f"The chains found {len(set(last.modes))} different modes, and disagree most on {disputed} (R-hat {rhat:.2f}). "
            "The data and priors allow separate explanations, and these draws don't weigh them rightly. Look at "
            "fit.plot(), and state priors or bounds that choose between them."
        )
    elif rhat >= RHAT_LIMIT:
        problems.append(
            f"The chains disagree: R-hat is {rhat:.3f} for {disputed}, and should be under {RHAT_LIMIT}. Don't rely on "
            "these results. Raise `iter`, or state more informative priors."
        )
    if min(bulk, tail) <= LEAST_ESS:
        ess, name, kind = min((bulk, slowest, "bulk"), (tail, thinnest, "tail"))
        problems.append(
            f"There are too few effective draws: the {kind} ESS is {ess:.0f} for {name}, and should be over {LEAST_ESS}. "
            "Estimates and intervals are imprecise. Raise `iter`."
        )
    if last and np.isnan(rhat + bulk):
        problems.append("The draws are too few, or too alike, to check. Don't rely on them. Raise `iter`.")
    if last and last.treedepth_hits > 0.01 * draws.ndraws:
        notes.append(f"{last.treedepth_hits} draws stopped at max_treedepth. That slows mixing, and biases nothing.")
    gradients, seconds = sum(each.gradients for each in attempts), sum(each.seconds for each in attempts)
    return Diagnostics(
        divergences, rhat, bulk, tail, gradients, seconds, tuple(attempts), tuple(problems), tuple(notes)
    )
