"""Hand a fit to ArviZ."""

from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import numpy as np

from credibly.arguments import generator, strict
from credibly.errors import ModelError
from credibly.fit.observed import Observed
from credibly.fit.predictive import Predictive
from credibly.formula import label_text

Named = dict[str, tuple[tuple[str, ...], np.ndarray]]  # arrays, with their dimensions other than the draws
STATISTICS = {
    "lp__": "lp",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
    "energy__": "energy",
}


@strict
def to_arviz(
    fit: Predictive, *, log_likelihood: bool = True, posterior_predictive: bool = False, seed: int | None = None
) -> Any:
    """An xarray DataTree in ArviZ's layout, on which az.summary, az.loo and az.psense_summary work.

    ArviZ reads a DataTree only from version 1, so where an older one is installed this is its InferenceData.
    """
    try:
        import xarray as xr
    except ImportError:
        raise ModelError("to_arviz() needs xarray, which comes with ArviZ: pip install arviz") from None

    variables, labels = _variables(fit)
    records = {new: fit.draws[old] for old, new in STATISTICS.items() if old in fit.draws}
    drawn: dict[str, Named] = {
        "prior" if fit.prior_only else "posterior": variables,
        "sample_stats": {name: ((), each > 0 if name == "diverging" else each) for name, each in records.items()},
        "log_prior": {"lprior": ((), fit.draws["lprior"])} if "lprior" in fit.draws else {},
    }
    observed: Named = {each.name: (_row_dims(fit, each), each.y) for each in map(fit.observed, fit.responses)}
    if observed and log_likelihood and not fit.prior_only:
        drawn["log_likelihood"] = {fit.response_name: (("__obs__",), fit.log_lik())}
    if posterior_predictive:
        drawn["prior_predictive" if fit.prior_only else "posterior_predictive"] = _simulated(fit, observed, seed)

    chains = fit.draws.chains
    coords = {"chain": np.arange(chains), "draw": np.arange(fit.ndraws // chains)}
    groups = {}
    for group, members in drawn.items():
        by_chain = {
            _allowed(name): (
                ("chain", "draw", *dims),
                np.require(each, requirements="W").reshape(chains, -1, *each.shape[1:]),
            )
            for name, (dims, each) in members.items()
        }
        groups[group] = xr.Dataset(by_chain, coords | (labels if members is variables else {}))
    groups["observed_data"] = xr.Dataset({_allowed(name): each for name, each in observed.items()})
    tree = xr.DataTree.from_dict({group: each for group, each in groups.items() if each.data_vars})
    return import_module("arviz").from_datatree(tree) if find_spec("arviz") and version("arviz") < "1" else tree


def _variables(fit: Predictive) -> tuple[Named, dict[str, list[str]]]:
    """The parameters, with those of an array together, and the labels along the arrays' dimensions."""
    arrays: Named = {}
    labels: dict[str, list[str]] = {}
    in_arrays: set[int] = set()
    for name, array in fit.draws.arrays.items():
        dims = tuple(f"{_allowed(name)}_dim_{axis}" for axis in range(array.rows.ndim))
        labels |= {dim: [label_text(label) for label in axis] for dim, axis in zip(dims, array.labels, strict=True)}
        arrays[name] = dims, np.moveaxis(fit.draws.values[array.rows], -1, 0)
        in_arrays.update(array.rows.ravel().tolist())
    plain: Named = {name: ((), fit.draws[name]) for name in fit.parameters if fit.draws.row(name) not in in_arrays}
    return plain | arrays, labels


def _row_dims(fit: Predictive, response: Observed) -> tuple[str, ...]:
    own = _allowed(response.name)
    return ("__obs__" if len(response.y) == fit.nobs else f"{own}_dim_0", f"{own}_dim_1")[: response.y.ndim]


def _simulated(fit: Predictive, observed: Named, seed: int | None) -> Named:
    if len(observed) > 1 and all(dims == ("__obs__",) for dims, _ in observed.values()):
        together = fit.posterior_predict(seed=seed)  # which keeps any correlation between the responses
        return {name: (("__obs__",), together[..., at]) for at, name in enumerate(observed)}
    seeds = generator(seed).integers(2**62, size=len(observed)).tolist()
    pairs = zip(observed.items(), seeds, strict=True)
    return {name: (dims, fit.posterior_predict(resp=name, seed=own)) for (name, (dims, _)), own in pairs}


def _allowed(name: str) -> str:
    """A DataTree keeps the slash for paths, and ArviZ two names for its own dimensions."""
    return name.replace("/", "D") + "_" * (name in ("chain", "draw"))
