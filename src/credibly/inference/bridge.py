"""The normalising constant of a posterior, by bridge sampling (Meng and Wong 1996)."""

import numpy as np
from scipy.special import expit

from credibly.draws import convergence, ess_bulk
from credibly.errors import ModelError, ReliabilityWarning, warn
from credibly.inference.density import Density
from credibly.inference.pipeline import run_sampler
from credibly.inference.settings import Settings
from credibly.kernel.functions import LOG_2PI
from credibly.model.graph import ModelGraph
from credibly.sampler.chains import empty_table, statistics_in
from credibly.sampler.preconditioner import Preconditioner

LARGEST_ERROR = 0.1  # the standard error, on the log scale, above which the user is warned
LARGEST_RHAT = 1.05  # of any coordinate, above which the user is warned too


def log_evidence(graph: ModelGraph, settings: Settings) -> float:
    """The log marginal likelihood of a graph with proper priors, from a run of its own."""
    density = Density(graph, record_coordinates=True)
    size, dense = density.target.size, density.target.dense
    table = empty_table(size, settings.chains * settings.kept)
    divergences = run_sampler(density, settings, table)[-1].divergences
    by_chain = table.reshape(len(table), settings.chains, -1)
    settled = not divergences and convergence(by_chain[:size]).rhat.max() < LARGEST_RHAT
    early, late = (half.reshape(len(table), -1) for half in np.array_split(by_chain, 2, axis=2))

    # The first half of each chain gives a normal proposal, and the second half is compared with draws from it.
    factor = np.linalg.cholesky(np.atleast_2d(np.cov(early[:dense]))) if dense else np.empty((0, 0))
    proposal = Preconditioner(early[:size].mean(axis=1), factor, early[dense:size].std(axis=1))
    log_volume = np.log(np.diag(factor)).sum() + np.log(proposal.scales).sum() + 0.5 * size * LOG_2PI
    moved = late[:size] - proposal.shift[:, None]
    distances = np.square(np.linalg.solve(factor, moved[:dense])).sum(axis=0) + proposal.scales**-2 @ moved[dense:] ** 2
    at_posterior = statistics_in(late)["lp__"] + 0.5 * distances + log_volume
    code, rng = density.target.workspace(), np.random.default_rng([settings.seed or 0, 2])
    standard = (rng.standard_normal(size) for _ in at_posterior)
    at_proposal = np.array([code(proposal.position(x))[0] + 0.5 * x @ x + log_volume for x in standard])
    estimate, error = _bridge(at_posterior, np.nan_to_num(at_proposal, nan=-np.inf), settings.chains)
    if not np.isfinite(estimate):
        raise ModelError("The posterior is too far from normal for bridge sampling. Compare models with loo_compare().")
    if error > LARGEST_ERROR or not settled:
        cause = f"its error is about {error:.2g} on the log scale" if settled else "its run failed the sampler's checks"
        warn(f"The marginal likelihood is unreliable: {cause}. Raise `iter`, or use loo_compare().", ReliabilityWarning)
    return float(estimate - sum(block.log_mass() for block in density.graph.blocks))


def _bridge(at_posterior: np.ndarray, at_proposal: np.ndarray, chains: int) -> tuple[float, float]:
    """The log ratio of normalising constants and its standard error, from log density ratios at equally many draws."""
    estimate = np.median(at_posterior)
    with np.errstate(all="ignore"):
        for _ in range(200):
            above, below = expit(at_proposal - estimate), expit(estimate - at_posterior)
            change = np.log(above.mean() / below.mean())
            estimate += change
            if not abs(change) > 1e-8:
                break
        effective = np.fmin(ess_bulk(below.reshape(chains, -1)), len(below))
        return estimate, np.sqrt(
            above.var() / above.mean() ** 2 / len(above) + below.var() / below.mean() ** 2 / effective
        )
