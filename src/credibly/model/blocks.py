"""Blocks of parameters: how the sampler's unconstrained coordinates become them, and their prior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf

import numpy as np

from credibly.distributions.base import Distribution
from credibly.errors import ArgumentError, PriorError, listing
from credibly.kernel import functions as f
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import Expr, Numbers, Value, placeholder, scale, spread, total
from credibly.kernel.graph import inputs_of
from credibly.model.priors import Flat, is_improper

Values = Mapping[str, np.ndarray]  # draws by name: (draws,) for a number, and (elements, draws) for a vector


@dataclass(frozen=True)
class Coordinates:
    """A number or a vector that the sampler moves freely. Chains start within two spreads of the centre."""

    size: int | None
    centre: Numbers = 0.0
    spread: Numbers = 1.0
    local: bool = False  # whether its elements are many and nearly independent, so that they need no dense metric
    is_scale: bool = False  # whether it stands for a value with a lower bound alone, such as an sd


class Block:
    """Parameters with a joint prior. Its expressions refer to its own values and earlier blocks' by placeholders."""

    key: str
    names: tuple[str, ...] = ()  # the variables that the value under `key` holds, if this block gives their prior
    size: int | None = None  # how many elements `log_prior` has
    in_lprior = True  # whether its prior counts in lprior: it doesn't if it rests on other parameters

    def coordinates(self) -> Sequence[Coordinates]:
        return ()

    def constrain(self, *raw: Expr) -> tuple[dict[str, Value], Value]:
        """Its values by key, given its coordinates, and what the change of variables adds to the log density."""
        raise NotImplementedError

    def log_prior(self) -> Value:
        """The log density of its prior: one number, or one for each of `names`."""
        return 0

    def simulate(self, rng: np.random.Generator, values: Values, ndraws: int) -> dict[str, np.ndarray]:
        """Independent draws from the prior, given draws of the earlier blocks."""
        raise NotImplementedError

    def marginals(self) -> dict[str, Distribution]:
        """The prior of each of `names` on its own, if it rests on no other parameter."""
        return {}

    def defines(self) -> Sequence[str]:
        """The keys of its values."""
        return [self.key]

    def needs(self) -> Sequence[str]:
        """The keys of the other blocks' values that it rests on."""
        return ()

    def improper(self) -> Sequence[str]:
        """The variables that have no proper prior."""
        return ()

    def log_mass(self) -> float:
        """The log of its prior density's integral. A marginal likelihood needs it where that isn't 1."""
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


def _element(at: int, argument: Value) -> Value:
    return argument[at] if isinstance(argument, np.ndarray) and argument.ndim else argument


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
    typical: Numbers | None = None
    width: Numbers = 1.0
    local: bool = False  # as in `Coordinates`
    in_term: bool = False  # whether it belongs to a term or a family, and not to the user's own arithmetic
    ignored: int | None = None  # an element whose prior is to count as flat

    def __post_init__(self) -> None:
        self.value = placeholder(self.key, self.size)
        self.in_lprior = not any(isinstance(value, Expr) for value in self.prior.values())
        self.lower, self.upper = self.prior.bounds()
        # Whether it is bounded below, and above.
        self.below, self.above = not _is(self.lower, -inf), not _is(self.upper, inf)

    def unconstrained(self, value: Numbers) -> Numbers:
        """The coordinate that gives this value. The bounds must not rest on other parameters."""
        if not (self.below or self.above):
            return value
        with np.errstate(all="ignore"):
            return (np.log(value - self.lower) if self.below else 0) - (np.log(self.upper - value) if self.above else 0)

    def typical_values(self) -> tuple[Numbers, Numbers]:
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
        # A typical value on or beyond a bound has no coordinate, so start about one width inside the bound.
        inward = 0 if self.below and self.above else np.log(np.maximum(width, 1e-300)) * (1 if self.below else -1)
        return [Coordinates(self.size, np.where(np.isfinite(centre), centre, inward), 1, self.local, is_scale)]

    def constrain(self, *raw: Expr) -> tuple[dict[str, Value], Value]:
        (x,) = raw
        value: Value
        log_jacobian: Value
        lower, upper = (0 if _is(self.lower, 0) else self.lower), self.upper
        if self.below and self.above:
            span = 1 if _is(upper - lower, 1) else upper - lower
            value, log_jacobian = lower + span * f.inv_logit(x), f.log(span) - f.log1p_exp(x) - f.log1p_exp(-x)
        elif self.below or self.above:
            value, log_jacobian = (lower + f.exp(x), x) if self.below else (upper - f.exp(-x), -x)
        else:
            value, log_jacobian = x, 0
        return {self.key: value}, total(log_jacobian, self.size)

    def log_prior(self) -> Value:
        log_prior = self.prior.log_density(self.value) + (0 if self.in_lprior else self.prior.log_validity())
        if self.ignored is None:
            return log_prior
        return scale(np.arange(self.size) != self.ignored, log_prior) if self.size else 0

    def simulate(self, rng: np.random.Generator, values: Values, ndraws: int) -> dict[str, np.ndarray]:
        prior = self.prior.evaluated(values)
        if not _is(prior.log_validity(), 0):
            raise PriorError(f"Other parameters take the prior of {self.key!r} outside its domain. Give them bounds.")
        return {self.key: prior.random(rng, draws_shape(self.size, ndraws))}

    def needs(self) -> Sequence[str]:
        return inputs_of(*self.prior.values())

    def marginals(self) -> dict[str, Distribution]:
        if not self.in_lprior:
            return {}
        return {name: self.marginal(at) for at, name in enumerate(self.names)}

    def marginal(self, at: int) -> Distribution:
        """The prior of one element."""
        return self.prior.map(partial(_element, at))

    def improper(self) -> Sequence[str]:
        return self.names if is_improper(self.prior) else ()

    def log_mass(self) -> float:
        flat = isinstance(self.prior, Flat) and self.improper() == () and self.marginals()
        return float(np.sum(np.log(self.upper - self.lower) * np.ones(self.size or 1))) if flat else 0.0

    def start(self, wanted: Mapping[str, float], raw: np.ndarray) -> np.ndarray:
        if not self.in_lprior:
            return super().start(wanted, raw)
        values = np.array([wanted.get(name, np.nan) for name in self.names])
        chosen = np.asarray(self.unconstrained(values))
        for name, coordinate in zip(self.names, chosen, strict=True):
            if name in wanted and not np.isfinite(coordinate):
                raise ArgumentError(f"`init` puts {name} at {wanted[name]}, which is outside its range.")
        return np.where(np.isnan(values), raw, chosen)
