"""Posterior draws and what can be said from them alone: arrays in, tables out."""

from credibly.draws.convergence import Convergence, convergence, ess_bulk, ess_tail, mcse_mean, rhat
from credibly.draws.density import density
from credibly.draws.intervals import hdci, hdi, mode, qi, summarise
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
from credibly.draws.store import ID_COLUMNS, Draws, Indexed

__all__ = [
    "ID_COLUMNS",
    "Convergence",
    "Draws",
    "Indexed",
    "convergence",
    "density",
    "ess_bulk",
    "ess_tail",
    "hdci",
    "hdi",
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
    "qi",
    "rhat",
    "summarise",
]
