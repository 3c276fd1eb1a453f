"""What every distribution provides, and the sets of values that outcomes and arguments range over."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from math import inf
from typing import ClassVar, Self, TypeAlias

import numpy as np

from credibly.errors import ModelError
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import Expr, Value, absolute, less, less_equal, where
from credibly.kernel.functions import COMPLEMENT_LOGS, LOG_2, LOGS, log1m_exp, log_diff_exp

Shape = tuple[int, ...]
NUMBER = "a number"
TINY = 1e-300  # stands for a positive number that underflowed
Argument: TypeAlias = "Value | Distribution | tuple[Argument, ...]"  # what a field of a distribution may hold
STATIC = {"static": True}  # marks a field that isn't a numeric argument, such as a link


@dataclass(frozen=True)
class Support:
    """An interval, or the whole numbers in one. `closed` says whether each end belongs to it."""

    lower: float = -inf
    upper: float = inf
    closed: tuple[bool, bool] = (False, False)
    whole: bool = False

    def holds(self, x: Value) -> Value:
        above = x >= self.lower if self.closed[0] else x > self.lower
        inside = above & (x <= self.upper if self.closed[1] else x < self.upper)
        return inside & (x == np.floor(x)) if self.whole and not isinstance(x, Expr) else inside

    def nudged(self, value: Value) -> np.ndarray:
        """The values, with any that overflowed or were rounded onto an open end moved just inside."""
        x = np.asarray(value)
        inward = np.nextafter([self.lower, self.upper], [self.upper, self.lower]).clip(-1 / TINY, 1 / TINY)
        x = x if self.closed[0] else np.where(x == self.lower, inward[0] + TINY, x)
        return x if self.closed[1] else np.where(x == self.upper, inward[1], x)

    def surely_holds(self, x: Value) -> bool:
        """Whether the way in which x was made keeps it inside, as an inverse link does."""
        if self == REAL:
            return True
        if not isinstance(x, Expr):
            return always(self.holds(x))
        return self.lower <= 0 and x.op in (LOGS if self.upper == inf else COMPLEMENT_LOGS if self.upper >= 1 else ())

    def __str__(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        ends = [
            f"{'at least' if self.closed[0] else 'above'} {self.lower:g}" if self.lower > -inf else "",
            f"{'at most' if self.closed[1] else 'below'} {self.upper:g}" if self.upper < inf else "",
        ]
        return f"{kind} that is {' and '.join(filter(None, ends))}" if any(ends) else "a finite number"


REAL, POSITIVE, UNIT = Support(), Support(0), Support(0, 1)
NON_NEGATIVE, PROBABILITY = Support(0, closed=(True, False)), Support(0, 1, (True, True))
COUNT, BINARY = Support(0, closed=(True, False), whole=True), Support(0, 1, (True, True), whole=True)


@dataclass(eq=False)
class Distribution:
    """A distribution whose fields are its arguments: numbers, arrays or, except for `random`, traced expressions.

    The methods assume that x lies in the support and the arguments in their domains. `log_validity` checks the latter.
    """

    support: ClassVar[Support] = REAL
    domains: ClassVar[tuple[Support, ...]] = ()  # of the arguments, in order
    describes: ClassVar[str] = NUMBER

    def log_density(self, x: Value) -> Value:
        raise NotImplementedError

    def log_cdf(self, x: Value) -> Value:
        """log P(X <= x)."""
        raise ModelError(f"{type(self).__name__} has no distribution function, so it can't be censored or truncated.")

    def log_sf(self, x: Value) -> Value:
        """log P(X > x)."""
        return log1m_exp(self.log_cdf(x))

    def log_tail(self, x: Value, *, upper: bool) -> Value:
        """log P(X > x) or log P(X <= x), for any x, inside the support or not."""
        least, most = self.bounds()
        x = np.floor(x) if self.support.whole else x
        before, past = (less if self.has_mass_at_least else less_equal)(x, least), less_equal(most, x)
        if always(before + past):
            return where(before if upper else past, np.float64(0), -inf)
        with np.errstate(all="ignore"):
            value = self.log_sf(x) if upper else self.log_cdf(x)
        for outside, certain in ((before, upper), (past, not upper)):
            value = value if always(outside == 0) else where(outside, 0 if certain else -inf, value)
        return value

    def log_between(self, above: Value, through: Value) -> Value:
        """log P(above < X <= through), from whichever tail is more precise."""
        if always(through >= self.bounds()[1]):
            return self.log_tail(above, upper=True)
        below, whole = self.log_tail(above, upper=False), self.log_tail(through, upper=False)
        if always(below == -inf):
            return whole
        beyond = log_gap(self.log_tail(above, upper=True), self.log_tail(through, upper=True))
        value, room = where(less(below, -LOG_2), log_gap(whole, below), beyond), less(above, through)
        return value if always(room) else where(room, value, -inf)

    def mean(self) -> Value:
        raise ModelError(f"{type(self).__name__} has no mean to predict.")

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        raise ModelError(f"{type(self).__name__} can't be simulated.")

    def mean_between(self, lower: Value, upper: Value, log_mass: Value) -> Value | None:
        """The mean of the values from lower to upper, which have this log probability. None if it has no formula."""
        return None

    def size_biased(self) -> "Distribution | None":
        """The distribution with density x f(x) / mean, less 1 if it is discrete. It can serve for `mean_between`."""
        return None

    def log_zero(self) -> Value:
        """log P(X = 0), for a count."""
        return self.log_density(0)

    @property
    def has_mass_at_least(self) -> bool:
        """Whether the least value has a probability of its own."""
        return self.support.whole

    def has_mass_at(self, x: np.ndarray) -> np.ndarray:
        """Whether each x has a probability of its own. Elsewhere `log_density` depends on the units of x."""
        return self.support.whole | (self.has_mass_at_least & (x == self.support.lower))

    def bounds(self) -> tuple[Value, Value]:
        """The ends of the support, which may depend on the arguments."""
        return self.support.lower, self.support.upper

    def arguments(self) -> dict[str, Value]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.metadata != STATIC}

    def map(self, change: Callable[[Value], Value]) -> Self:
        """The same distribution with `change` applied to each argument, down through any that it wraps."""

        def changed(value: Argument) -> Argument:
            if isinstance(value, tuple):
                return tuple(map(changed, value))
            return value.map(change) if isinstance(value, Distribution) else change(value)

        return self._with_arguments(changed)

    def values(self) -> list[Value]:
        """Every argument, down through any distribution that this one wraps."""
        found: list[Value] = []

        def collect(value: Value) -> Value:
            found.append(value)
            return value

        self.map(collect)
        return found

    def evaluated(self, inputs: Mapping[str, np.ndarray]) -> Self:
        """A copy with arrays in place of expressions. Their last axis runs over the values of the inputs."""
        arrays = iter(evaluate(self.values(), inputs))
        return self.map(lambda _: next(arrays))

    def at(self, chosen: np.ndarray) -> Self:
        """The distributions at the true places of a mask, for arguments that are arrays."""
        return self.map(lambda value: np.broadcast_to(np.asarray(value), chosen.shape)[chosen])

    def within_domains(self) -> Self:
        """A copy in which arguments that overflowed, or were rounded onto an open end, are moved just inside."""
        domains = iter(self.domains)

        def moved(value: Argument) -> Argument:
            if isinstance(value, tuple):
                return tuple(each.within_domains() if isinstance(each, Distribution) else each for each in value)
            return value.within_domains() if isinstance(value, Distribution) else next(domains, REAL).nudged(value)

        return self._with_arguments(moved)

    def _with_arguments(self, change: Callable[[Argument], Argument]) -> Self:
        return replace(self, **{name: change(value) for name, value in self.arguments().items()})

    def log_validity(self) -> Value:
        """0 where every argument is in its domain, and minus infinity elsewhere."""
        return log_within(self.domains, self.arguments().values())


@dataclass(eq=False)
class Wrapper(Distribution):
    """A distribution made from another. Its `domains` are those of its arguments after the base."""

    base: Distribution

    @property
    def support(self) -> Support:  # type: ignore[override]
        return self.base.support

    @property
    def has_mass_at_least(self) -> bool:
        return self.base.has_mass_at_least

    def has_mass_at(self, x: np.ndarray) -> np.ndarray:
        return super().has_mass_at(x) | self.base.has_mass_at(x)

    def bounds(self) -> tuple[Value, Value]:
        return self.base.bounds()

    def log_validity(self) -> Value:
        return self.base.log_validity() + log_within(self.domains, list(self.arguments().values())[1:])


def log_within(domains: Iterable[Support], values: Iterable[Value]) -> Value:
    pairs = zip(domains, values, strict=False)
    return sum(where(domain.holds(value), 0, -inf) for domain, value in pairs if not domain.surely_holds(value))


def always(test: Value) -> bool:
    """Whether the data alone show that the test holds everywhere."""
    return not isinstance(test, Expr) and bool(np.all(test))


def log_gap(larger: Value, smaller: Value) -> Value:
    """The log of the difference of two probabilities, from their logs, which rounding may have made equal."""
    with np.errstate(all="ignore"):
        return where(less_equal(larger, smaller), -inf, log_diff_exp(larger, smaller))


def drop(function: Callable[[Value], Value], lower: Value, upper: Value) -> Value:
    """function(lower) - function(upper), for a function that vanishes at both infinities."""
    first, last = (where(less(absolute(end), inf), function(end), 0) for end in (lower, upper))
    return first - last
