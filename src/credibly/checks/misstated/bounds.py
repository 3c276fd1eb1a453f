"""Bounds of a prior that the data press against."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from credibly.checks.misstated.stated import Misstated, Stated, under_priors
from credibly.distributions.base import Distribution
from credibly.distributions.real import Normal
from credibly.distributions.truncated import Truncated
from credibly.kernel.evaluate import Evaluator
from credibly.kernel.expr import total
from credibly.model.definition import ModelDefinition
from credibly.model.priors import Flat
from credibly.wording import estimate, number, percent, with_interval

# Limits on the prior's probability between a draw and the bound: its greatest mean, and its least coefficient of
# variation. The latter is 0.58 for draws that follow the prior, 0.76 if the likelihood peaks at the bound, and near 1
# if it peaks far beyond.
LEANING, PILED_UP = (0.55, 0.5), (0.25, 0.84)
CROWDED = 0.1  # such a mean shows that the data press, even if the likelihood levels off further out
NOTABLE, HARD = 0.25, 0.9  # shares of the posterior that lie beyond the bound once it is lifted
SIGN_FALSE_ALARMS = 0.005  # for a fit whose constrained effects are all truly zero
WIDE = 1000  # the sd of the prior that stands for none, in multiples of the variable's size


@dataclass(frozen=True, eq=False)
class _Bound:
    variable: Stated
    side: int  # -1 for the lower, and 1 for the upper
    value: float

    @property
    def is_a_constraint(self) -> bool:
        """Whether it keeps a sign, or keeps a parameter of the user's own arithmetic to a share or a correlation."""
        ends = tuple(map(float, self.variable.prior.bounds()))
        return self.value == 0 or (ends in ((0, 1), (-1, 1)) and not self.variable.block.in_term)

    @property
    def is_near(self) -> bool:
        draws = self.variable.draws
        return bool(np.abs(draws - self.value).min() < draws.std())

    @cached_property
    def closeness(self) -> tuple[float, float]:
        """The mean and the coefficient of variation of the prior's probability between a draw and the bound."""
        prior, draws = self.variable.prior, self.variable.draws
        if isinstance(prior, Flat):
            logs, log_whole = np.log(np.abs(draws - self.value)), np.log(prior.upper - prior.lower)
        else:
            logs, log_whole = (prior.log_sf if self.side > 0 else prior.log_cdf)(draws), 0
        shares = np.exp(logs - logs.max())
        return float(np.exp(logs.max() - log_whole) * shares.mean()), float(shares.std() / shares.mean())

    def holds_the_draws(self, limits: tuple[float, float]) -> bool:
        mean, variation = self.closeness
        return mean < limits[0] and variation > limits[1]


def _chosen_bounds(variable: Stated) -> list[_Bound]:
    """The bounds that the user chose, as opposed to the ends of the variable's own range."""
    block, support = variable.block, variable.support
    ends = ((-1, block.lower, support.lower), (1, block.upper, support.upper))
    values = [
        (side, float(np.broadcast_to(np.asarray(end), len(block.names))[variable.at]), own) for side, end, own in ends
    ]
    return [_Bound(variable, side, value) for side, value, own in values if value != own]


def _defined_beyond(model: ModelDefinition, bounds: Sequence[_Bound]) -> list[_Bound]:
    """The bounds past which the model still has a density. It has none past 0 for a `Model`'s sd, for example."""
    graph, draws = model.graph, bounds[0].variable.all_draws
    if not graph.observations:
        return list(bounds)
    parts = [total(each.log_lik(), each.size) for each in graph.observations]
    density = Evaluator([sum(parts) + graph.log_prior(in_lprior=False)])
    variables = [each for each in graph.variables if each.key in density.inputs]
    if len(variables) < len(set(density.inputs)) or not all(name in draws for v in variables for name in v.names):
        return list(bounds)

    def is_defined(bound: _Bound) -> bool:
        own = bound.variable
        nearest = np.abs(own.draws - bound.value).argmin()
        beyond = {own.name: bound.value + bound.side * own.draws.std() / 10}
        columns = (np.array([[beyond.get(name, draws[name][nearest])] for name in each.names]) for each in variables)
        values = {each.key: column if each.size else column[0] for each, column in zip(variables, columns, strict=True)}
        return bool(np.isfinite(density(values)[0]).all())

    return list(filter(is_defined, bounds))


def _wide_sd(variable: Stated) -> float:
    ends = [abs(end) for end in map(float, variable.prior.bounds()) if np.isfinite(end)]
    return WIDE * float(max(np.max(variable.block.width), np.abs(variable.draws).max(), *ends))


def _lifted(bounds: Sequence[_Bound]) -> Distribution:
    """A wide prior for a block, with its bounds lifted on the sides that these are on."""
    variable, sides = bounds[0].variable, {each.side for each in bounds}
    lower = np.float64(variable.support.lower) if -1 in sides else variable.block.lower
    upper = np.float64(variable.support.upper) if 1 in sides else variable.block.upper
    sd = max(_wide_sd(each.variable) for each in bounds)
    return Truncated(Normal(np.float64(np.median(variable.draws)), np.float64(sd)), lower, upper)


def _judged(bound: _Bound, free: np.ndarray, constraints: int) -> Misstated | None:
    """`free` holds the variable's draws from a run without the bound, and `constraints` counts the constraints."""
    variable, beyond = bound.variable, bound.side * (free - bound.value)
    share, name = float(np.mean(beyond > 0)), variable.name
    # Where the likelihood levels off, any bound cuts off most of a wide prior, though the data hardly press on it.
    limited = np.abs(free - bound.value).mean() < _wide_sd(variable) / 20
    if bound.is_a_constraint:
        problem = share > HARD and beyond.mean() / beyond.std() > -ndtri(SIGN_FALSE_ALARMS / constraints)
    else:
        problem = share > HARD and (limited or bound.closeness[0] < CROWDED)
    if not problem and share < (HARD if bound.is_a_constraint else NOTABLE):
        return None
    limit = f"{'above' if bound.side > 0 else 'below'} {number(bound.value, 6)}"
    opening = f"The prior {variable.text} on {name} rules out values {limit}"
    unbounded = f"would be {with_interval(free)}" if limited else "would have no limit on that side"
    step = "Lift that bound, or state a prior that has none, such as a wide normal, and refit."
    if not problem:
        finding = f"{opening}, where {percent(share)} of the posterior would lie without the bound."
        return Misstated(name, False, finding, "Keep the bound only if values beyond it are impossible.")
    finding = (
        f"{opening}, and the data press hard against that bound. Without it, {name} {unbounded}. With it, the fit "
        f"says {estimate(variable.draws)[0]}."
    )
    if bound.is_a_constraint:
        step += " If such values are impossible, look for a mistake in the data or a missing predictor."
    return Misstated(name, True, finding, step)


def pressed_bounds(
    model: ModelDefinition, priors: Mapping[str, Stated], explained: Collection[str], *, thorough: bool
) -> list[Misstated]:
    """The bounds that cut off much of the posterior. Variables in `explained` have another fault, and are skipped."""
    chosen = [bound for name, each in priors.items() if name not in explained for bound in _chosen_bounds(each)]
    suspects = [
        bound
        for bound in chosen
        if bound.is_near and bound.holds_the_draws(PILED_UP if bound.is_a_constraint and not thorough else LEANING)
    ]
    if not (suspects := suspects and _defined_beyond(model, suspects)):
        return []
    by_block: dict[str, list[_Bound]] = {}
    for bound in suspects:
        by_block.setdefault(bound.variable.block.key, []).append(bound)
    lifted = {key: _lifted(bounds) for key, bounds in by_block.items()}
    free = under_priors(model, lifted, suspects[0].variable.all_draws)
    constraints = len({bound.variable.name for bound in chosen if bound.is_a_constraint})
    found = (_judged(bound, free[name], constraints) for bound in suspects if (name := bound.variable.name) in free)
    return [each for each in found if each]
