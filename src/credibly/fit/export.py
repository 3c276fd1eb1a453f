"""Hand a fit to ArviZ."""

from typing import Any

import numpy as np

from credibly.errors import ModelError
from credibly.fit.predictive import Predictive
from credibly.formula import label_text

STATISTICS = {
    "lp__": "lp",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
    "energy__": "energy",
}


def to_arviz(
    fit: Predictive, *, log_likelihood: bool = True, posterior_predictive: bool = False, seed: int | None = None
) -> Any:
    """An xarray DataTree in ArviZ's layout, on which az.summary, az.loo and az.psense_summary work."""
    try:
        import xarray as xr
    except ImportError:
        raise ModelError("to_arviz() needs xarray, which comes with ArviZ: pip install arviz") from None

    def by_chain(draws: np.ndarray, *dims: str) -> tuple[tuple[str, ...], np.ndarray]:
        return ("chain", "draw", *dims), draws.reshape(fit.draws.chains, -1, *draws.shape[1:])

    posterior, in_arrays = {}, set()
    coords = {"chain": np.arange(fit.draws.chains), "draw": np.arange(fit.ndraws // fit.draws.chains)}
    labels = {}
    for name, array in fit.draws.arrays.items():
        dims = [f"{name}_dim_{axis}" for axis in range(array.rows.ndim)]
        labels |= {dim: [label_text(label) for label in axis] for dim, axis in zip(dims, array.labels, strict=True)}
        posterior[name] = by_chain(np.moveaxis(fit.draws.values[array.rows], -1, 0), *dims)
        in_arrays.update(array.rows.ravel().tolist())
    plain = {name: by_chain(fit.draws[name].copy()) for name in fit.parameters if fit.draws.row(name) not in in_arrays}
    records = {
        new: fit.draws[old].astype(bool if new == "diverging" else float)
        for old, new in STATISTICS.items()
        if old in fit.draws
    }
    groups = {
        "prior" if fit.prior_only else "posterior": xr.Dataset(_fit_names(plain | posterior), coords | labels),
        "sample_stats": xr.Dataset({name: by_chain(draws) for name, draws in records.items()}, coords),
    }
    if "lprior" in fit.draws:
        groups["log_prior"] = xr.Dataset({"lprior": by_chain(fit.draws["lprior"].copy())}, coords)
    if fit.nobs:
        name, y = ", ".join(fit.responses).replace("/", "D"), fit.outcomes()
        dims = ["__obs__", "__column__"][: y.ndim]
        groups["observed_data"] = xr.Dataset({name: (dims, y)})
        if log_likelihood and not fit.prior_only:
            groups["log_likelihood"] = xr.Dataset({name: by_chain(fit.log_lik(), dims[0])}, coords)
        if posterior_predictive:
            simulated = xr.Dataset({name: by_chain(fit.posterior_predict(seed=seed), *dims)}, coords)
            groups["prior_predictive" if fit.prior_only else "posterior_predictive"] = simulated
    return xr.DataTree.from_dict(groups)


def _fit_names(variables: dict[str, Any]) -> dict[str, Any]:
    """A DataTree keeps the slash for paths."""
    return {name.replace("/", "D"): value for name, value in variables.items()}
