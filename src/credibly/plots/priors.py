"""A prior's curve: alone, or with the likelihood and the posterior."""

import numpy as np
import pandas as pd
from plotnine import aes, geom_ribbon, ggplot

from credibly.arguments import generator
from credibly.distributions.base import Distribution
from credibly.effects.arrays import clip_huge
from credibly.errors import ArgumentError, CrediblyError, ModelError, PriorError, suggestion
from credibly.fit.fit import Fit
from credibly.fit.namesakes import Namesakes
from credibly.model.priors import Fixed, Flat, is_improper
from credibly.plots.curves import Window, bulk, density_within, share_outside
from credibly.plots.parts import Component, Curves, Panels
from credibly.plots.style import LIKELIHOOD, NO_Y_AXIS, POSTERIOR, PRIOR, figure, legend, panel_columns, size_for
from credibly.plots.text import in_order
from credibly.plots.variables import Names, chosen_variables
from credibly.regression.prior import Prior
from credibly.wording import number, percent

_COLOURS = {"Prior": PRIOR, "Likelihood": LIKELIHOOD, "Posterior": POSTERIOR}


def plot_prior(prior: Prior, distribution: Distribution) -> ggplot:
    """The density of `distribution`, which is the prior within the bounds of its parameter."""
    if isinstance(distribution, Fixed):
        raise PriorError(f"{prior.text!r} fixes the parameter at one value, so it has no curve to plot.")
    if is_improper(distribution):
        raise PriorError("A flat prior has no curve to plot. State a proper one, such as 'normal(0, 10)'.")
    draws = _sorted_draws(distribution)
    window = _reaching_bounds(distribution, bulk(draws, 0.0005))
    x, density = _prior_curve(distribution, draws, window)
    low, high = _central_interval(distribution, draws)
    outside = share_outside(draws, window)
    notes = [
        f"95% of the prior lies between {number(low)} and {number(high)}.",
        f"Beyond the ends of the axis lies {percent(outside)} of it." if outside >= 0.01 else "",
    ]
    area = geom_ribbon(aes("x", ymin=0, ymax="density"), fill=PRIOR, alpha=0.5)
    parts = [area, Curves(aes("x", "density"), color=PRIOR, size=1)]
    name = " ".join(filter(None, prior.key))
    return figure(pd.DataFrame({"x": x, "density": density}), parts, x=name, y="Density", title=prior.text, notes=notes)


def plot_prior_posterior(fit: Fit, variable: Names = None) -> ggplot:
    """Each variable's prior, likelihood and posterior.

    The likelihood is the variable's posterior in a refit where its own prior is flat, and the other priors are kept.
    """
    priors = {name: prior for name, prior in fit.priors().items() if not isinstance(prior, Fixed)}
    if not priors:
        raise ModelError("No variable of this model has a prior of its own that can be drawn. Use plot().")
    names, capped = chosen_variables(fit, variable, most=6, default=list(priors))
    for name in names:
        if name not in priors:
            raise ArgumentError(f"{name!r} has no prior of its own to draw. {suggestion(name, priors)}")
    tables, remarks = zip(*(_three_curves(fit, name, priors[name]) for name in names), strict=True)
    table = pd.concat(tables, ignore_index=True)
    table = table.assign(panel=in_order(table["panel"]), curve=in_order(table["curve"]))
    parts: list[Component] = [
        geom_ribbon(aes("x", ymin=0, ymax="density", fill="curve"), alpha=0.25),
        Curves(aes("x", "density", color="curve"), size=0.8),
        Panels("panel", panel_columns(len(names))),
        *legend({curve: colour for curve, colour in _COLOURS.items() if curve in table["curve"].cat.categories}),
    ]
    reading = (
        "This fit ignored the outcomes, so it has only priors."
        if fit.prior_only
        else "The likelihood is what the data say when that variable's prior is flat. "
        "Where it hides behind the posterior, the prior made no difference."
    )
    notes = [reading, *remarks, capped]
    if centred := [name for name in names if name in Namesakes.of(fit).centred]:
        notes.append(f"{centred[0]} is at the predictors' means, as its prior is. The summary's is where they are 0.")
    return figure(table, parts, y="Density", notes=notes, size=size_for(len(names)), themed=NO_Y_AXIS)


def _three_curves(fit: Fit, name: str, prior: Distribution) -> tuple[pd.DataFrame, str]:
    sampled, remark = {}, ""
    if not fit.prior_only:
        likelihood, remark = (fit.draws[name], "") if isinstance(prior, Flat) else _likelihood_draws(fit, name)
        sampled = ({} if likelihood is None else {"Likelihood": likelihood}) | {"Posterior": fit.draws[name]}
    ends = [end for draws in sampled.values() or [fit.draws[name]] for end in bulk(draws, tail=0)]
    window, curves = (min(ends), max(ends)), {}
    if not is_improper(prior):
        draws = _sorted_draws(prior)
        window = _reaching_bounds(prior, _widened(window, bulk(draws, 0.002)))
        curves["Prior"] = _prior_curve(prior, draws, window)
    curves |= {curve: density_within(draws, window) for curve, draws in sampled.items()}
    panel = f"{name} (flat prior)" if is_improper(prior) else name
    tables = [
        pd.DataFrame({"panel": panel, "variable": name, "curve": curve, "x": x, "density": density})
        for curve, (x, density) in curves.items()
    ]
    return pd.concat(tables), remark


def _likelihood_draws(fit: Fit, name: str) -> tuple[np.ndarray | None, str]:
    """Draws from a refit without the prior. Reweighting would fail where a strong prior has left no draws."""
    try:
        return fit.without_prior(name).draws[name], ""
    except CrediblyError:
        return None, f"The likelihood of {name} is left out: the data alone don't pin it down."


def _widened(window: Window, prior: Window) -> Window:
    """The window, widened to show the whole prior, or only a part of one so wide that it would hide the draws."""
    low, high = window
    span = high - low
    if prior[1] - prior[0] > 6 * span:
        prior = max(prior[0], low - span), min(prior[1], high + span)
    return min(low, prior[0]), max(high, prior[1])


def _reaching_bounds(prior: Distribution, window: Window) -> Window:
    """The window, extended to the prior's bounds where those are near."""
    (low, high), (lower, upper) = window, map(float, prior.bounds())
    reach = (high - low) / 4
    return lower if low - lower < reach else low, upper if upper - high < reach else high


def _sorted_draws(prior: Distribution) -> np.ndarray:
    with np.errstate(over="ignore", divide="ignore"):
        return np.sort(clip_huge(prior.random(generator(0), (10_000,))))


def _prior_curve(prior: Distribution, draws: np.ndarray, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """The exact density, on a grid that is finer where the prior is."""
    lower, upper = map(float, prior.bounds())
    low, high = max(window[0], lower), min(window[1], upper)
    if isinstance(prior, Flat):
        return np.array([low, high]), np.full(2, 1 / (upper - lower))
    # A density can be infinite at a bound, so the grid stops just short of one.
    margin = (high - low) / 1000
    low, high = low + margin if low == lower else low, high - margin if high == upper else high
    x = np.union1d(np.linspace(low, high, 160), np.clip(draws[::125], low, high))
    with np.errstate(all="ignore"):
        return x, np.exp(prior.log_density(x))


def _central_interval(prior: Distribution, draws: np.ndarray) -> np.ndarray:
    limits, knots = [0.025, 0.975], draws[::10]
    try:
        with np.errstate(all="ignore"):
            return np.interp(limits, np.exp(prior.log_cdf(knots)), knots)
    except ModelError:
        return np.quantile(draws, limits)
