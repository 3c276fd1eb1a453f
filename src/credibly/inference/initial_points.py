"""The points from which the optimiser sets out, one for each chain."""

from collections.abc import Mapping, Sequence

import numpy as np

from credibly.errors import ModelError
from credibly.inference.density import Density
from credibly.inference.optimiser import Optimiser
from credibly.sampler.chains import Worker
from credibly.sampler.target import Target

MOST_TRIES = 200  # for each chain, to find a point where the density isn't zero


def dispersed(target: Target, count: int, rng: np.random.Generator) -> np.ndarray:
    """A Latin hypercube within two spreads of the centre, so that points lie on both sides along every coordinate."""
    strata = rng.permuted(np.tile(np.arange(count)[:, None], target.size), axis=0)
    return target.centre + target.spread * (4 * (strata + rng.random(strata.shape)) / count - 2)


def usable(optimiser: Optimiser, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The wanted point, or one nearer the centre if the density there is zero."""
    target = optimiser.target
    for attempt in range(MOST_TRIES):
        if optimiser.log_density(wanted) > -np.inf:
            return wanted
        if optimiser.log_density(target.centre) > -np.inf:
            wanted = 0.5 * (wanted + target.centre)
        else:  # the centre is no better, so try anywhere, from very near it to very far
            wanted = target.centre + target.spread * rng.uniform(-2, 2, target.size) * 2.0 ** (attempt % 10 - 4)
    raise ModelError(
        "The model gives the data zero probability at every starting point tried. A link that doesn't keep the "
        "mean in its range (such as identity for counts) needs priors or bounds that do; or give `init=`."
    )


def initial_points(
    density: Density,
    init: float | Sequence[Mapping[str, float]] | None,
    workers: Sequence[Worker],
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """A usable point for each worker. The user's `init` is a width to disperse them by, or values for each chain."""
    target = density.target
    points = dispersed(target, len(workers), rng)
    if isinstance(init, Sequence):
        points = np.array([density.start_at(wanted, point) for wanted, point in zip(init, points, strict=True)])
    elif init is not None:
        points = target.centre + (points - target.centre) * init / 2
    return [usable(Optimiser(target, worker), point, rng) for worker, point in zip(workers, points, strict=True)]
