"""Posterior draws and what can be said from them alone: arrays in, tables out."""

from credibly.draws.comparison import compare_levels
from credibly.draws.convergence import Convergence, convergence, ess_bulk, ess_tail, mcse_mean, rhat
from credibly.draws.density import density
from credibly.draws.elpd import Elpd, compare_elpd
from credibly.draws.intervals import hdci, hdi, mode, qi, summarise
from credibly.draws.loo import loo_pointwise
from credibly.draws.point_interval import (
    mean_hdci,
    mean_hdi,
    mean_qi,
    median_hdci,
    median_hdi,
    median_qi,
    mode_hdci,
    mode_hdi,
    mode_qi,
)
from credibly.draws.powerscale import powerscale_weights, sensitivity
from credibly.draws.psis import pareto_k_threshold, psis
from credibly.draws.store import ID_COLUMNS, Draws, Indexed
from credibly.draws.tidy import gather_draws, spread_draws

__all__ = [
    "ID_COLUMNS",
    "Convergence",
    "Draws",
    "Elpd",
    "Indexed",
    "compare_elpd",
    "compare_levels",
    "convergence",
    "density",
    "ess_bulk",
    "ess_tail",
    "gather_draws",
    "hdci",
    "hdi",
    "loo_pointwise",
    "mcse_mean",
    "mean_hdci",
    "mean_hdi",
    "mean_qi",
    "median_hdci",
    "median_hdi",
    "median_qi",
    "mode",
    "mode_hdci",
    "mode_hdi",
    "mode_qi",
    "pareto_k_threshold",
    "powerscale_weights",
    "psis",
    "qi",
    "rhat",
    "sensitivity",
    "spread_draws",
    "summarise",
]
