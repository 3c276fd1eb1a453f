"""The evidence for an exact value: the posterior's density there over the prior's (Dickey and Lientz 1970)."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from credibly.draws import density
from credibly.errors import ModelError, listing
from credibly.model.blocks import Derived
from credibly.model.story import Story

PRIOR_DRAWS = 100_000
LEAST_BEYOND = 20  # with fewer draws past the point, the posterior's density there can only be bounded

Quantity = Callable[[Mapping[str, np.ndarray]], np.ndarray]


def prior_density_at_zero(outline: Story, quantity: Quantity, names: Sequence[str]) -> float:
    """The quantity must be linear in some parameter. Given the others, its density then follows from that one's prior.

    So this is exact for one parameter, and for several it is an average with no smoothing error.
    """
    story = outline.ancestors_of(names)
    if flat := [name for block in story.blocks for name in block.improper() if _matters(story, name, names)]:
        raise ModelError(f"the prior on {listing(flat)} is flat. State a proper one")
    count = max(PRIOR_DRAWS // sum(len(block.names) or 1 for block in story.blocks), 2000)
    given = story.simulate(np.random.default_rng(0), count)

    def value(changed: Mapping[str, np.ndarray]) -> np.ndarray:
        draws = given | changed
        for block in story.blocks:
            if isinstance(block, Derived):
                draws |= block.simulate(np.random.default_rng(0), draws, count)
        variables = (each for each in story.variables if each.key in draws)
        return quantity(
            {
                name: row
                for each in variables
                for name, row in zip(each.names, np.atleast_2d(draws[each.key]), strict=True)
            }
        )

    base, best = value({}), (0.0, np.nan)
    for block in story.blocks:
        marginals = block.marginals()
        for position, (name, prior) in enumerate(marginals.items()):
            if name not in names and not _matters(story, name, names):
                continue
            own = np.atleast_2d(given[block.key])[position]
            step = np.subtract(*np.quantile(own, [0.75, 0.25]))
            moved = [given[block.key].copy() for _ in range(2)]
            for times, draws in enumerate(moved, 1):
                np.atleast_2d(draws)[position] += times * step
            once, twice = (value({block.key: draws}) - base for draws in moved)
            reach = float(np.median(np.abs(once)))
            if (
                reach > best[0]
                and once.all()
                and np.allclose(twice, 2 * once, rtol=1e-5, atol=1e-9 * np.abs(base).max())
            ):
                root, (lower, upper) = own - base * step / once, prior.bounds()
                inside = (root >= lower - 1e-9 * step) & (root <= upper + 1e-9 * step)
                with np.errstate(all="ignore"):
                    heights = np.exp(prior.log_density(np.clip(root, lower, upper))) * np.abs(step / once)
                best = reach, float(np.where(inside, heights, 0).mean())
    if not best[0]:
        raise ModelError("it isn't linear in a parameter with a prior of its own. Restate it, as in 'x = log(2)'")
    if not 0 < best[1] < np.inf:
        raise ModelError("the prior's density at that value is zero or infinite")
    return best[1]


def _matters(story: Story, parameter: str, names: Sequence[str]) -> bool:
    """Whether the named variables may depend on it. One with a prior of its own depends on no other."""
    own = {name for block in story.blocks if block.stated for name in block.names}
    return parameter in names or not own.issuperset(names)


def posterior_density_at_zero(draws: np.ndarray) -> tuple[float, bool]:
    """The density, and whether it is only an upper bound."""
    ordered = np.sort(draws)
    if len(ordered) < 10 * LEAST_BEYOND or ordered[0] == ordered[-1]:
        raise ModelError("there are too few distinct draws")
    low, high = ordered[LEAST_BEYOND], ordered[-LEAST_BEYOND - 1]
    # Draws that crowd up to zero from one side meet a boundary there, as those of an sd do.
    at_lower, at_upper = 0 <= ordered[0] < 0.3 * (low - ordered[0]), 0 <= -ordered[-1] < 0.3 * (ordered[-1] - high)
    grid, heights = density(ordered, bounds=(0 if at_lower else -np.inf, 0 if at_upper else np.inf))
    point = 0 if at_lower or at_upper else np.clip(0, low, high)
    return float(np.interp(point, grid, heights)), bool(point != 0)
