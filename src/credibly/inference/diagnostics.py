"""Whether a fit's draws can be trusted, in figures and in plain words."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from credibly.draws import Convergence, Draws
from credibly.inference.found_modes import CHOOSE, Modes
from credibly.records import Stored

RHAT_LIMIT, LEAST_ESS = 1.01, 400  # every variable's R-hat must be under the first, and its ESS over the second
FAR_APART = 1.2  # an R-hat that a longer run is unlikely to cure


@dataclass(frozen=True)
class Attempt:
    """One run of all the chains. `adapt_delta` is the acceptance rate that it aimed for."""

    adapt_delta: Annotated[float, Stored("adapt_delta")]
    divergences: Annotated[int, Stored("divergences")]
    gradients: Annotated[int, Stored("gradients")]
    seconds: Annotated[float, Stored("seconds")]
    warmup: Annotated[int, Stored("warmup")]
    treedepth_hits: Annotated[int, Stored("treedepth_hits")] = 0
    modes: Annotated[tuple[int, ...], Stored("modes")] = ()  # the number of the mode that each chain started from
    search: Annotated[Modes | None, Stored("search")] = None  # where there are several modes


@dataclass(frozen=True, repr=False)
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
    modes: Modes | None = None  # what the search found, if there are several

    @property
    def ok(self) -> bool:
        """Whether every check passed."""
        return not self.problems

    def __repr__(self) -> str:
        attempts = ", ".join(str(each.divergences) for each in self.attempts)
        lines = [
            f"Divergences: {self.divergences}" + (f" (by attempt: {attempts})" if len(self.attempts) > 1 else ""),
            f"Largest R-hat: {self.max_rhat:.3f} (should be under {RHAT_LIMIT})",
            f"Least ESS: {self.min_ess_bulk:.0f} bulk, {self.min_ess_tail:.0f} tail (should be over {LEAST_ESS})",
            f"Gradients: {self.gradients:,} in {self.sampling_seconds:.3g} seconds",
        ]
        return "\n".join([*lines, *self.notes, *(self.problems or ["Every check passed."])])


def _worst(values: np.ndarray, names: Sequence[str], sign: int) -> tuple[float, str]:
    if np.isnan(values).all():
        return np.nan, ""
    at = int(np.nanargmax(sign * values))
    return float(values[at]), names[at]


def diagnose(
    draws: Draws, names: Sequence[str], figures: Convergence, attempts: Sequence[Attempt], flat: Collection[str] = ()
) -> Diagnostics:
    """Check the draws. `figures` are those of the named variables, and `flat` names any with an improper prior.

    With no attempts, the draws didn't come from the sampler.
    """
    divergences = int(draws["divergent__"].sum()) if "divergent__" in draws else 0
    rhat, disputed = _worst(figures.rhat, names, 1)
    (bulk, slowest), (tail, thinnest) = _worst(figures.ess_bulk, names, -1), _worst(figures.ess_tail, names, -1)
    problems: list[str] = []
    notes: list[str] = []
    if modes := attempts[-1].search if attempts else None:
        (notes if modes.ok else problems).append(f"{modes.finding} {modes.next_step}".strip())
    if divergences:
        problems.append(_diverged(divergences, draws.ndraws, attempts))
    elif len(attempts) > 1:
        notes.append(
            f"There were divergences, so the model was sampled again with smaller steps ({_counts(attempts)}). A rerun "
            "can be clean by luck: more informative priors are the surer cure."
        )
    if rhat >= RHAT_LIMIT:
        stalled = bool(attempts) and attempts[-1].treedepth_hits > 0.9 * draws.ndraws
        problems.append(_disagreed(rhat, disputed, attempts, disputed in flat, stalled))
    if scarce := [each for each in ((bulk, slowest, "bulk"), (tail, thinnest, "tail")) if each[0] <= LEAST_ESS]:
        ess, name, kind = min(scarce)
        problems.append(
            f"There are too few effective draws: the {kind} ESS is {ess:.0f} for {name}, and should be over "
            f"{LEAST_ESS}. Estimates and intervals are imprecise. Raise `iter`."
        )
    if attempts and np.isnan(rhat + bulk):
        problems.append("The draws are too few, or too alike, to check. Don't rely on them. Raise `iter`.")
    if attempts and (hits := attempts[-1].treedepth_hits) > 0.01 * draws.ndraws:
        notes.append(f"{hits} draws stopped at max_treedepth. That slows mixing, and biases nothing.")
    gradients, seconds = sum(each.gradients for each in attempts), sum(each.seconds for each in attempts)
    return Diagnostics(
        divergences, rhat, bulk, tail, gradients, seconds, tuple(attempts), tuple(problems), tuple(notes), modes
    )


def _counts(attempts: Sequence[Attempt]) -> str:
    return ", ".join(f"{each.divergences} at adapt_delta = {each.adapt_delta:g}" for each in attempts)


def _diverged(divergences: int, ndraws: int, attempts: Sequence[Attempt]) -> str:
    advice = f"Smaller steps didn't cure it ({_counts(attempts)}). Try" if attempts[1:] else "Try a higher adapt_delta,"
    return (
        f"{divergences} of {ndraws} draws followed a divergence: the sampler met a region that it couldn't explore, so "
        f"the results may be biased. {advice} more informative priors or a simpler model."
    )


def _disagreed(rhat: float, name: str, attempts: Sequence[Attempt], flat: bool, stalled: bool) -> str:
    if attempts and (modes := len(set(attempts[-1].modes))) > 1:
        return (
            f"The chains started from {modes} different modes, and disagree most on {name} (R-hat {rhat:.2f}). Don't "
            f"rely on these results. {CHOOSE}"
        )
    advice = "Raise `iter`, or state more informative priors."
    if stalled:
        advice = (
            "The steps were tiny, as happens where the density jumps. If a parameter sets a threshold, as c does in "
            "(x > c), round the step off: inv_logit((x - c) / width). Otherwise state more informative priors."
        )
    if flat and rhat > FAR_APART:
        advice = f"The prior on {name} is flat, and the data may not settle it at all. State a proper one."
    return (
        f"The chains disagree: R-hat is {rhat:.3f} for {name}, and should be under {RHAT_LIMIT}. Don't rely on these "
        f"results. {advice}"
    )
