"""Posterior draws and what can be said from them alone: arrays in, tables out."""

from credibly.draws.convergence import Convergence, convergence, ess_bulk, ess_tail, mcse_mean, rhat
from credibly.draws.store import ID_COLUMNS, Draws, Indexed

__all__ = ["ID_COLUMNS", "Convergence", "Draws", "Indexed", "convergence", "ess_bulk", "ess_tail", "mcse_mean", "rhat"]
