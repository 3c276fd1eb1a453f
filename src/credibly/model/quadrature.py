"""Points and weights for integrating over independent standard normals."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from credibly.errors import ModelError
from credibly.families.links import LINKS, Link

HERMITE_NODES = {2: 15, 3: 7, 4: 5}  # at most, along each axis, by the number of dimensions
SOBOL_PAIRS = 256
MOST_DIMENSIONS = 20
FEWER_NODES = (4, 6, 8, 11, 15, 21, 30)  # for a predictor whose sd is small on its link's scale
TOLERANCE = 3e-7


class Rule(NamedTuple):
    points: np.ndarray  # a row each
    weights: np.ndarray  # which sum to 1


@cache
def hermite(dimensions: int, count: int) -> Rule:
    nodes, shares = np.polynomial.hermite_e.hermegauss(count)
    weights = np.prod(list(product(shares, repeat=dimensions)), axis=1)
    return Rule(np.array(list(product(nodes, repeat=dimensions))), weights / weights.sum())


@cache
def full_rule(dimensions: int) -> Rule:
    """The most accurate rule, for a function that may be steep."""
    if dimensions == 1:  # an even grid follows a steep inverse link better than Hermite's nodes do
        points = np.linspace(-9, 9, 61)
        weights = np.exp(-0.5 * points**2)
        return Rule(points[:, None], weights / weights.sum())
    if dimensions in HERMITE_NODES:
        return hermite(dimensions, HERMITE_NODES[dimensions])
    if dimensions > MOST_DIMENSIONS:
        raise ModelError(
            f"re_formula='marginal' can average over the group terms of {MOST_DIMENSIONS} predictors, not "
            f"{dimensions}. Pass re_formula=None for the fitted groups, or 'NA' for a typical one."
        )
    from scipy.stats import norm, qmc

    half = norm.ppf(qmc.Sobol(dimensions, seed=0).random(SOBOL_PAIRS))
    # Mirrored and whitened, the points have exactly the normal's moments up to the third.
    half = np.linalg.solve(np.linalg.cholesky(half.T @ half / len(half)), half.T).T
    return Rule(np.vstack([half, -half]), np.full(2 * SOBOL_PAIRS, 0.5 / SOBOL_PAIRS))


@cache
def _largest_sds(link: Link) -> np.ndarray:
    """For each count in `FEWER_NODES`, the largest sd at which it integrates the inverse link accurately."""
    sds, centres = np.geomspace(0.02, 3, 60), np.linspace(-3, 3, 13)[:, None, None]

    def averages(rule: Rule) -> np.ndarray:
        return link.inverse(centres + sds[:, None] * rule.points[:, 0]) @ rule.weights

    exact = averages(full_rule(1))
    errors = np.array([np.abs(averages(hermite(1, count)) - exact) for count in FEWER_NODES])
    right = np.logical_and.accumulate((errors <= TOLERANCE * np.abs(exact)).all(axis=1), axis=1)
    return (sds * right).max(axis=1)


def rules_by_sd(dimensions: int, links: list[Link | None]) -> tuple[np.ndarray, list[Rule]]:
    """Rising sds, and a rule that is good up to each. One more rule follows, for any sd.

    Each dimension has the link that its predictor goes through, or None if the function may be steeper than that.
    """
    if None in links or dimensions > max(HERMITE_NODES):
        return np.empty(0), [full_rule(dimensions)]
    # A softmax, or a hurdle's share, bends as a logistic curve does.
    sds = np.min([_largest_sds(link) for link in (*filter(None, links), LINKS["logit"])], axis=0)
    counts = [count for count in FEWER_NODES if count < HERMITE_NODES.get(dimensions, np.inf)]
    return sds[: len(counts)], [*(hermite(dimensions, count) for count in counts), full_rule(dimensions)]
