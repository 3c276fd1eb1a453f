"""Plots of priors, draws and predictions, as plotnine objects. Importing this loads plotnine and matplotlib."""

from credibly.plots.chains import pairs, plot, plot_ranks
from credibly.plots.effects import conditional_effects
from credibly.plots.layers.named import (
    stat_dots,
    stat_halfeye,
    stat_interval,
    stat_lineribbon,
    stat_pointinterval,
    stat_slab,
)
from credibly.plots.powerscale import powerscale_plot_dens
from credibly.plots.ppc.check import pp_check
from credibly.plots.priors import plot_prior, plot_prior_posterior
from credibly.plots.ranef import plot_ranef

__all__ = [
    "conditional_effects",
    "pairs",
    "plot",
    "plot_prior",
    "plot_prior_posterior",
    "plot_ranef",
    "plot_ranks",
    "powerscale_plot_dens",
    "pp_check",
    "stat_dots",
    "stat_halfeye",
    "stat_interval",
    "stat_lineribbon",
    "stat_pointinterval",
    "stat_slab",
]
