"""Blocks of parameters: how the sampler's unconstrained coordinates become them, and their prior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from credibly.distributions.base import Distribution
from credibly.distributions.real import Symmetric
from credibly.distributions.truncated import Truncated
from credibly.errors import ArgumentError, PriorError, listing
from credibly.kernel import functions as f
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import Expr, Value, placeholder, scale, spread, total
from credibly.kernel.graph import inputs_of
from credibly.kernel.rows import RowChoice
from credibly.model.priors import Flat, is_improper

Values = Mapping[str, np.ndarray]  # draws by name: (draws,) for a number, and (elements, draws) for a vector


@dataclass(frozen=True)
class Coordinates:
    """Unconstrained numbers. Chains start within two spreads of the centre. Local ones get no dense metric."""

    size: int | None
    centre: Any = 0.0
    spread: Any = 1.0
    local: bool = False
    is_scale: bool = False  # positive with no ceiling, as an sd is: a second mode may lie far along it


class Block:
    """Its expressions refer to itself and to earlier blocks by their placeholders."""

    key: str
    names: tuple[str, ...] = ()  # the variables that the value under `key` holds, if it states their prior
    size: int | None = None  # how many elements `log_prior` has
    in_lprior = True  # whether its prior counts in lprior: it doesn't if it rests on other parameters

    def coordinates(self) -> Sequence[Coordinates]:
        return ()

    def constrain(self, *raw: Expr) -> tuple[dict[str, Value], Value]:
        """Its values by name, and what the change of variables adds to the log density."""
        raise NotImplementedError

    def log_prior(self) -> Value:
        """One number, or one for each of `names`."""
        return 0

    def simulate(self, rng: np.random.Generator, values: Values, ndraws: int) -> dict[str, np.ndarray]:
        """Independent draws from the prior."""
        raise NotImplementedError

    def marginals(self) -> dict[str, Distribution]:
        """The prior of each of `names` on its own, if it rests on no other parameter."""
        return {}

    def defines(self) -> Sequence[str]:
        """The keys of its values."""
        return [self.key]

    def needs(self) -> Sequence[str]:
        """The keys that `simulate` must be given."""
        return ()

    def improper(self) -> Sequence[str]:
        """The variables that have no proper prior."""
        return ()

    def log_mass(self) -> float:
        """The log of what its prior's density adds up to. Only a marginal likelihood cares."""
        return 0.0

    def start(self, wanted: Mapping[str, float], raw: np.ndarray) -> np.ndarray:
        """Its coordinates, moved so that the named variables have the wanted values."""
        raise ArgumentError(f"`init` can't set {listing(set(wanted) & set(self.names))}. Leave it out.")


@dataclass(eq=False)
class Derived(Block):
    """A name for an expression."""

    key: str
    value: Value
    length: int | None

    def needs(self) -> Sequence[str]:
        return inputs_of(self.value)

    def constrain(self, *raw: Expr) -> tuple[dict[str, Value], Value]:
        return {self.key: spread(self.value, self.length) if self.length else self.value}, 0

    def simulate(self, rng: np.random.Generator, values: Values, ndraws: int) -> dict[str, np.ndarray]:
        return {self.key: np.broadcast_to(evaluate([self.value], values)[0], draws_shape(self.length, ndraws))}


def draws_shape(size: int | None, ndraws: int) -> tuple[int, ...]:
    return (ndraws,) if size is None else (size, ndraws)


def _is(value: Value, number: float) -> bool:
    return not isinstance(value, Expr) and bool(np.all(value == number))


@dataclass(eq=False)
class Parameter(Block):
    """A number or a vector, each element between the bounds of its prior.

    `typical` and `width` say roughly where it lies and on what scale. Without them, the prior says.
    """

    key: str
    prior: Distribution
    size: int | None = None
    names: tuple[str, ...] = ()
    typical: Any = None
    width: Any = 1.0
    local: bool = False
    in_term: bool = False  # whether it belongs to a term or a family, and not to the user's own arithmetic
    ignored: int | None = None  # an element whose prior is to count as flat
    # Changes of coordinates, which leave the posterior as it is and can make it easier to sample.
    offset: Value = 0  # without bounds: the sampler moves the value less this
    knee: float = 0  # with a lower bound: above this distance from it, the sampler moves the value and not its log
    cliff: bool = False  # whether the density may fall away abruptly along it, which calls for small steps
    curvature: Value = 0  # if it is `rescaled`: its log likelihood is about pull * value - curvature * value^2 / 2
    pull: Value = 0

    def __post_init__(self) -> None:
        self.value = placeholder(self.key, self.size)
        self.in_lprior = not any(isinstance(value, Expr) for value in self.prior.values())
        self.lower, self.upper = self.prior.bounds()
        self.below, self.above = not _is(self.lower, -inf), not _is(self.upper, inf)

    def rescaled(self) -> Symmetric | None:
        """A prior whose location or scale is a parameter. Sampling its standard form avoids the funnel between them."""
        base = self.prior.base if isinstance(self.prior, Truncated) else self.prior
        return base if isinstance(base, Symmetric) and not (self.in_lprior or self.below or self.above) else None

    def unconstrained(self, value: Any) -> Any:
        with np.errstate(all="ignore"):
            if self.knee and not self.above:
                return (distance := (value - self.lower) / self.knee) + f.log1m_exp(-distance)
            return (np.log(value - self.lower) if self.below else 0) - (np.log(self.upper - value) if self.above else 0)

    def typical_values(self) -> tuple[Any, Any]:
        """Roughly where it lies, and on what scale."""
        if self.typical is not None:
            return self.typical, self.width
        with np.errstate(all="ignore"):
            draws = self.simulate(np.random.default_rng(0), {}, 40)[self.key]
        low, middle, high = np.quantile(draws, [0.25, 0.5, 0.75], axis=-1, method="nearest")
        return draws.mean(axis=-1) if self.below or self.above else middle, (high - low) / 1.35

    def coordinates(self) -> Sequence[Coordinates]:
        is_scale = self.below and not self.above
        if not self.in_lprior or (self.typical is None and self.improper()):
            return [Coordinates(self.size, local=self.local, is_scale=is_scale)]
        typical, width = self.typical_values()
        if not (self.below or self.above):
            return [Coordinates(self.size, typical, width, self.local)]
        centre = self.unconstrained(typical)
        inward = 0 if self.below and self.above else np.log(np.maximum(width, 1e-300)) * (1 if self.below else -1)
        return [Coordinates(self.size, np.where(np.isfinite(centre), centre, inward), 1, self.local, is_scale)]

    def constrain(self, *raw: Expr) -> tuple[dict[str, Value], Value]:
        (x,) = raw
        lower, upper = (0 if _is(self.lower, 0) else self.lower), self.upper
        if self.below and self.above:
            span = 1 if _is(upper - lower, 1) else upper - lower
            value, log_slope = lower + span * f.inv_logit(x), f.log(span) - f.log1p_exp(x) - f.log1p_exp(-x)
        elif self.knee:
            value, log_slope = lower + np.float64(self.knee) * f.log1p_exp(x), np.log(self.knee) - f.log1p_exp(-x)
        elif self.below or self.above:
            value, log_slope = (lower + f.exp(x), x) if self.below else (upper - f.exp(-x), -x)
        elif base := self.rescaled():
            width = base.sigma / f.sqrt(1 + self.curvature * f.square(base.sigma))
            value, log_slope = base.mu + width * (x + width * (self.pull - self.curvature * base.mu)), f.log(width)
        else:
            value, log_slope = x + self.offset, 0
        return {self.key: value}, total(log_slope, self.size)

    def log_prior(self) -> Value:
        log_prior = self.prior.log_density(self.value) + (0 if self.in_lprior else self.prior.log_validity())
        if self.ignored is None:
            return log_prior
        return scale(np.arange(self.size) != self.ignored, log_prior) if self.size else 0

    def simulate(self, rng: np.random.Generator, values: Values, ndraws: int) -> dict[str, np.ndarray]:
        prior = self.prior.evaluated(values)
        if not np.all(prior.log_validity() == 0):
            raise PriorError(f"Other parameters take the prior of {self.key!r} outside its domain. Give them bounds.")
        return {self.key: prior.random(rng, draws_shape(self.size, ndraws))}

    def needs(self) -> Sequence[str]:
        return inputs_of(*self.prior.values(), self.offset, self.pull)

    def marginals(self) -> dict[str, Distribution]:
        if not self.in_lprior:
            return {}
        return {name: self.prior.map(RowChoice(at)) for at, name in enumerate(self.names)}

    def improper(self) -> Sequence[str]:
        return self.names if is_improper(self.prior) else ()

    def log_mass(self) -> float:
        flat = isinstance(self.prior, Flat) and self.improper() == () and self.marginals()
        return float(np.sum(np.log(self.upper - self.lower) * np.ones(self.size or 1))) if flat else 0.0

    def start(self, wanted: Mapping[str, float], raw: np.ndarray) -> np.ndarray:
        if not self.in_lprior:
            return super().start(wanted, raw)
        values = np.array([wanted.get(name, np.nan) for name in self.names])
        chosen = self.unconstrained(values) if self.below or self.above else values
        for name, coordinate in zip(self.names, chosen, strict=True):
            if name in wanted and not np.isfinite(coordinate):
                raise ArgumentError(f"`init` puts {name} at {wanted[name]}, which is outside its range.")
        return np.where(np.isnan(values), raw, chosen)
