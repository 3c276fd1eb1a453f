"""The sampler's checks."""

import math

from credibly.checks.verdict import Verdict
from credibly.fit.fit import Fit
from credibly.inference.diagnostics import LEAST_ESS, RHAT_LIMIT

_MORE_DRAWS = "Raise `iter`, or state more informative priors."


def modes(fit: Fit) -> Verdict | None:
    if (search := fit.diagnostics.modes) is None:
        return None
    figures = {"modes": float(search.count), "starts": float(search.starts), "labellings": float(search.labellings)}
    if search.count > 1:
        figures["log_density_gap"] = -search.found[1].log_density
    return Verdict("modes", "note" if search.ok else "problem", search.finding, search.next_step, figures)


def rhat(fit: Fit) -> Verdict:
    worst, attempts = fit.diagnostics.max_rhat, fit.diagnostics.attempts
    figures = {"max_rhat": worst}
    if math.isnan(worst):
        return Verdict("rhat", "problem", "The draws are too few, or too alike, to check.", "Raise `iter`.", figures)
    if worst < RHAT_LIMIT:
        shown = min(worst, RHAT_LIMIT - 0.001)  # so that rounding can't make it look like a failure
        finding = f"The chains agree: the largest R-hat is {shown:.3f}, and under {RHAT_LIMIT} is good."
        return Verdict("rhat", "ok", finding, figures=figures)
    finding = f"The chains disagree about the answer: R-hat reaches {worst:.3f}, and should be under {RHAT_LIMIT}."
    split = attempts and len(set(attempts[-1].modes)) > 1
    choose = "They found separate explanations. Look at fit.plot(), and state priors that choose between them."
    return Verdict("rhat", "problem", finding, choose if split else _MORE_DRAWS, figures)


def ess(fit: Fit) -> Verdict:
    bulk, tail = fit.diagnostics.min_ess_bulk, fit.diagnostics.min_ess_tail
    figures = {"min_ess_bulk": bulk, "min_ess_tail": tail}
    if math.isnan(bulk):
        return Verdict("ess", "problem", "The draws are too few, or too alike, to count.", "Raise `iter`.", figures)
    worth = f"The {fit.ndraws:,} draws are worth {min(bulk, tail):,.0f} independent ones for the hardest parameter"
    if min(bulk, tail) > LEAST_ESS:
        return Verdict("ess", "ok", f"{worth}, and over {LEAST_ESS} is enough.", figures=figures)
    finding = f"{worth}. It takes over {LEAST_ESS} for steady estimates and intervals."
    return Verdict("ess", "problem", finding, "Raise `iter`.", figures)


def divergences(fit: Fit) -> Verdict:
    count, attempts = fit.diagnostics.divergences, fit.diagnostics.attempts
    figures = {"divergences": float(count), "attempts": float(len(attempts))}
    if "divergent__" not in fit.draws:
        finding = "These draws came with no record of divergences."
        return Verdict("divergences", "skipped", finding, "Give with_draws() the column divergent__ too.")
    if count:
        finding = (
            f"{count:,} of {fit.ndraws:,} draws followed a divergence: the sampler met a region that it couldn't "
            "explore, so the results may be biased."
        )
        smaller_steps = "a higher `adapt_delta`, " if len(attempts) < 2 else ""
        step = f"Try {smaller_steps}more informative priors or a simpler model."
        return Verdict("divergences", "problem", finding, step, figures)
    earlier = sum(each.divergences for each in attempts)
    rerun = f" An earlier try had {earlier:,}, so it was run again with smaller steps." if earlier else ""
    return Verdict("divergences", "ok", f"The sampler met no region that it couldn't explore.{rerun}", figures=figures)
