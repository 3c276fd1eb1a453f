"""Hand a fit to ArviZ."""

from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from credibly.arguments import generator
from credibly.errors import ModelError
from credibly.fit.fitted_model import FittedModel, parameter_names
from credibly.fit.observed import Observed, on_own_scale, one_response
from credibly.fit.options import PredictionOptions
from credibly.fit.prediction import Prediction
from credibly.fit.tables import simulated_outcomes
from credibly.formula import label_text
from credibly.model.request import Purpose

if TYPE_CHECKING:
    from xarray import DataTree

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


def to_arviz(fit: FittedModel, *, log_likelihood: bool, posterior_predictive: bool, seed: int | None) -> "DataTree":
    try:
        import xarray as xr
    except ImportError:
        raise ModelError("to_arviz() needs xarray, which comes with ArviZ: pip install arviz") from None

    variables, labels = _variables(fit)
    prior_only, names = fit.settings.sample_prior == "only", fit.info.response_names
    records = {new: fit.draws[old] for old, new in STATISTICS.items() if old in fit.draws}
    drawn: dict[str, Named] = {
        "prior" if prior_only else "posterior": variables,
        "sample_stats": {name: ((), each > 0 if name == "diverging" else each) for name, each in records.items()},
        "log_prior": {"lprior": ((), fit.draws["lprior"])} if "lprior" in fit.draws else {},
    }
    responses = [Observed.of(on_own_scale(one_response(fit.model, name))) for name in names]
    rows = _Rows(fit, responses)
    observed: Named = {each.name: rows.of(each, _typed(each, each.y), axis=0) for each in responses}
    own: Named = {}
    if responses and log_likelihood and not prior_only:
        drawn["log_likelihood"] = {", ".join(names): (("__obs__",), _log_lik(fit, None)[:, rows.taken["__obs__"]])}
        if len(responses) > 1:
            own = {each.name: rows.of(each, _log_lik(fit, each.name)) for each in responses}
    if posterior_predictive:
        pairs = zip(responses, _simulated(fit, responses, seed), strict=True)
        drawn["prior_predictive" if prior_only else "posterior_predictive"] = {
            each.name: rows.of(each, _typed(each, values)) for each, values in pairs
        }

    chains = fit.draws.chains
    labels |= {"chain": np.arange(chains), "draw": np.arange(fit.draws.ndraws // chains)} | rows.labels()

    def by_chain(members: Named) -> Named:
        return {
            name: (("chain", "draw", *dims), np.require(each, requirements="W").reshape(chains, -1, *each.shape[1:]))
            for name, (dims, each) in members.items()
        }

    def dataset(members: Named) -> xr.Dataset:
        used = {dim: labels[dim] for dims, _ in members.values() for dim in dims if dim in labels}
        return xr.Dataset({_allowed(name): each for name, each in members.items()}, used)

    groups = {group: dataset(by_chain(members)) for group, members in drawn.items()}
    groups["observed_data"] = dataset(observed)
    if own:
        # az.loo wants one variable and power-scaling adds up all there are, yet az.loo_pit looks up each response by
        # name. As coordinates, the responses' own can be looked up and aren't counted twice.
        groups["log_likelihood"] = groups["log_likelihood"].assign_coords(dataset(by_chain(own)).variables)
    tree = xr.DataTree.from_dict({group: each for group, each in groups.items() if each.data_vars})
    return import_module("arviz").from_datatree(tree) if find_spec("arviz") and version("arviz") < "1" else tree


def _variables(fit: FittedModel) -> tuple[Named, dict[str, ArrayLike]]:
    """The parameters, with those of an array together, and the labels along the arrays' dimensions."""
    arrays: Named = {}
    labels: dict[str, ArrayLike] = {}
    in_arrays: set[int] = set()
    for name, array in fit.draws.arrays.items():
        dims = tuple(f"{_allowed(name)}_dim_{axis}" for axis in range(array.rows.ndim))
        labels |= {dim: [label_text(label) for label in axis] for dim, axis in zip(dims, array.labels, strict=True)}
        arrays[name] = dims, np.moveaxis(fit.draws.values[array.rows], -1, 0)
        in_arrays.update(array.rows.ravel().tolist())
    parameters = parameter_names(fit.model, fit.draws)
    plain: Named = {name: ((), fit.draws[name]) for name in parameters if fit.draws.row(name) not in in_arrays}
    return plain | arrays, labels


class _Rows:
    """The rows along each dimension. ArviZ can't take those with no likelihood: a missing outcome, or no weight."""

    def __init__(self, fit: FittedModel, responses: Sequence[Observed]) -> None:
        counts = {each.name: _has_likelihood(each) for each in responses}
        side_by_side = all(len(each) == fit.model.nobs for each in counts.values())
        masks = list(counts.values()) or [np.zeros(0, bool)]
        whole = np.any(masks, axis=0) if side_by_side else np.concatenate(masks)
        self.dims = {
            name: "__obs__" if np.array_equal(own, whole) else f"{_allowed(name)}_dim_0" for name, own in counts.items()
        }
        self.masks = {"__obs__": whole} | {self.dims[name]: own for name, own in counts.items()}
        self.taken = {dim: slice(None) if mask.all() else mask for dim, mask in self.masks.items()}
        self.index = fit.model.index

    def of(self, response: Observed, values: np.ndarray, axis: int = 1) -> tuple[tuple[str, ...], np.ndarray]:
        dim = self.dims[response.name]
        dims = (dim, f"{_allowed(response.name)}_dim_1")[: values.ndim - axis]
        return dims, values[:, self.taken[dim]] if axis else values[self.taken[dim]]

    def labels(self) -> dict[str, np.ndarray]:
        """The user's index where it can serve as a coordinate, and otherwise positions."""
        usable = self.index.is_unique and self.index.nlevels == 1
        return {
            dim: self.index[: len(mask)][mask].to_numpy() if usable else np.flatnonzero(mask)
            for dim, mask in self.masks.items()
        }


def _has_likelihood(response: Observed) -> np.ndarray:
    known = ~np.isnan(response.y.reshape(len(response.y), -1)[:, 0])
    return known if response.weights is None else known & (response.weights > 0)


def _typed(response: Observed, values: np.ndarray) -> np.ndarray:
    """ArviZ tells counts from measurements by their type. A vague prior can give counts too large for any integer."""
    return values.astype(np.int64) if response.discrete and (np.abs(values) < 2.0**63).all() else values


def _log_lik(fit: FittedModel, resp: str | None) -> np.ndarray:
    return Prediction.plan(fit, Purpose.LOG_LIK, options=PredictionOptions(resp=resp)).array()


def _outcomes(fit: FittedModel, resp: str | None, seed: int | None) -> np.ndarray:
    return simulated_outcomes(Prediction.plan(fit, Purpose.PREDICT, options=PredictionOptions(resp=resp, seed=seed)))


def _simulated(fit: FittedModel, responses: Sequence[Observed], seed: int | None) -> list[np.ndarray]:
    if len(responses) > 1 and all(each.y.shape == (fit.model.nobs,) for each in responses):
        # Simulating the responses together keeps any correlation between them.
        return list(np.moveaxis(_outcomes(fit, None, seed), -1, 0))
    seeds = generator(seed).integers(2**62, size=len(responses)).tolist()
    return [_outcomes(fit, each.name, own) for each, own in zip(responses, seeds, strict=True)]


def _allowed(name: str) -> str:
    """A DataTree keeps the slash for paths, and ArviZ two names for its own dimensions."""
    return f"{name}_" if name in ("chain", "draw") else name.replace("/", "D")
