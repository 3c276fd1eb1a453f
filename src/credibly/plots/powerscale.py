"""How the posterior moves when the prior or the likelihood counts for a little less or more."""

import pandas as pd
from plotnine import aes, ggplot, scale_linetype_identity

from credibly.draws import pareto_k_threshold, powerscale_weights
from credibly.fit.fit import Fit
from credibly.fit.requirements import require_one_posterior
from credibly.plots.curves import bulk, density_within
from credibly.plots.parts import Component, Curves, Panels
from credibly.plots.style import NO_Y_AXIS, POSTERIOR, figure, legend, size_for
from credibly.plots.text import in_order
from credibly.plots.variables import Names, chosen_variables

_POWERS = {"0.8 (weaker)": 0.8, "1 (as fitted)": 1.0, "1.25 (stronger)": 1.25}
_COLOURS = ("#e69f00", POSTERIOR, "#009e73")


def powerscale_plot_dens(fit: Fit, variable: Names = None, priors: Names = None) -> ggplot:
    """Each variable's posterior with the prior, and then the likelihood, raised to the powers 0.8, 1 and 1.25.

    `priors` chooses the priors to scale, as in `powerscale_sensitivity`.
    """
    require_one_posterior(fit, "Power-scaling")
    names, capped = chosen_variables(fit, variable, most=4)
    components = {"prior": fit.log_prior(priors), "likelihood": fit.total_log_lik()}
    scalings = [
        (component, label, *powerscale_weights(log_density, power))
        for component, log_density in components.items()
        for label, power in _POWERS.items()
    ]
    curves = []
    for name in names:
        values = fit.draws[name]
        for component, label, weights, pareto_k in scalings:
            x, density = density_within(values, bulk(values, tail=0), 128, weights)
            labels = {"panel": f"{name}: scaling the {component}", "variable": name, "component": component}
            trust = {"pareto_k": pareto_k, "line": "dashed" if pareto_k > pareto_k_threshold(fit.ndraws) else "solid"}
            curves.append(pd.DataFrame({**labels, "power": label, "x": x, "density": density, **trust}))
    table = pd.concat(curves, ignore_index=True)
    table["panel"] = in_order(table["panel"])
    parts: list[Component] = [
        Curves(aes("x", "density", color="power", linetype="line"), size=0.7),
        scale_linetype_identity(),
        Panels("panel", 2),
        *legend(dict(zip(_POWERS, _COLOURS, strict=True)), "Power"),
    ]
    notes = [
        "Where the curves on the left coincide, the prior hardly matters. Where they part on both sides, prior and "
        "data may conflict; where they part on the left alone, the data say little.",
        "Dashed curves rest on a few draws and can't be trusted." if (table["line"] == "dashed").any() else "",
        capped,
    ]
    size = 8.0, size_for(2 * len(names), 2, row_height=1.35)[1]
    return figure(table, parts, y="Posterior density", notes=notes, size=size, themed=NO_Y_AXIS)
