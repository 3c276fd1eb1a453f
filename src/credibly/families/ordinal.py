"""Families for ordered categories, with a threshold between each category and the next."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from math import inf

from credibly.distributions.base import POSITIVE, REAL, STATIC
from credibly.distributions.categories import POSITIONS, Categories, log_softmax
from credibly.families.family import Dpar, Family
from credibly.families.links import Link
from credibly.families.parameters import POSITIVE_LINKS
from credibly.families.traits import MuMeaning, Structured
from credibly.kernel import functions as f
from credibly.kernel.expr import Op, Value, equal, less, scale, size_of, where


@dataclass(eq=False)
class Ordinal(Categories):
    disc: Value
    mu: Value
    thresholds: tuple[Value, ...]
    link: Link = field(metadata=STATIC)
    domains = (POSITIVE,)

    def _log_chances(self, threshold: Value, sign: int = 1) -> tuple[Value, Value]:
        """The logs of the inverse link at a threshold and of its complement, with all their digits in both tails."""
        z, inverse = sign * self.disc * (threshold - self.mu), self.link.inverse
        if isinstance(inverse, Op):
            return f.LOGS[inverse](z), f.COMPLEMENT_LOGS[inverse](z)
        return f.log(inverse(z)), f.log1m(inverse(z))


class Cumulative(Ordinal):
    """The link of P(Y <= k) is threshold k minus mu."""

    def _log_within(self, lower: Value, upper: Value) -> Value:
        (below, not_below), (through, beyond) = self._log_chances(lower), self._log_chances(upper)
        if self.link.name == "logit":
            return through + not_below + f.log1m_exp(self.disc * (lower - upper))
        flipped = less(self.mu, lower)  # in the upper tail, the complements keep the digits
        larger = where(flipped, not_below, through)
        return where(equal(larger, -inf), -inf, f.log_diff_exp(larger, where(flipped, beyond, below)))

    def log_probabilities(self) -> Sequence[Value]:
        within = [self._log_within(lower, upper) for lower, upper in pairwise(self.thresholds)]
        return [self._log_chances(self.thresholds[0])[0], *within, self._log_chances(self.thresholds[-1])[1]]

    def log_density(self, x: Value) -> Value:
        """Picking the thresholds first makes the cost the same for any number of categories."""
        ends, last = self.thresholds, len(self.thresholds) + 1
        lower, upper = f.select(x, (ends[0], *ends)), f.select(x, (*ends, ends[-1]))
        not_below, through = self._log_chances(lower)[1], self._log_chances(upper)[0]
        if self.link.name == "logit":
            gaps = f.select(x, [0, *(f.log1m_exp(self.disc * (a - b)) for a, b in pairwise(ends)), 0])
            return scale(less(x, last), through) + scale(less(1, x), not_below) + gaps
        return where(equal(x, 1), through, where(equal(x, last), not_below, self._log_within(lower, upper)))

    def log_validity(self) -> Value:
        crossing = [where(less(upper, lower), -inf, 0) for lower, upper in pairwise(self.thresholds) if size_of(lower)]
        return super().log_validity() + sum(crossing)


def _sequential(stops: Sequence[Value], goes: Sequence[Value]) -> list[Value]:
    return [reached + stop for reached, stop in zip(accumulate(goes, initial=0), (*stops, 0), strict=True)]


class StoppingRatio(Ordinal):
    """The link of P(Y = k | Y >= k) is threshold k minus mu."""

    def log_probabilities(self) -> Sequence[Value]:
        stops, goes = zip(*map(self._log_chances, self.thresholds), strict=True)
        return _sequential(stops, goes)


class ContinuationRatio(Ordinal):
    """The link of P(Y > k | Y >= k) is mu minus threshold k."""

    def log_probabilities(self) -> Sequence[Value]:
        goes, stops = zip(*(self._log_chances(threshold, -1) for threshold in self.thresholds), strict=True)
        return _sequential(stops, goes)


class AdjacentCategories(Ordinal):
    """The link of P(Y = k + 1 | Y is k or k + 1) is mu minus threshold k."""

    def log_probabilities(self) -> Sequence[Value]:
        if self.link.name == "logit":
            log_odds = [self.disc * (self.mu - threshold) for threshold in self.thresholds]
        else:
            chances = (self._log_chances(threshold, -1) for threshold in self.thresholds)
            log_odds = [f.minimum(up - down, 1e300) for up, down in chances]  # the cloglog's can overflow
        return log_softmax(list(accumulate(log_odds, initial=0)))


PARAMETERS = (
    Dpar("mu", REAL, ("logit", "probit", "cloglog", "cauchit"), main=True, link_inside=True),
    Dpar("disc", POSITIVE, POSITIVE_LINKS, intercept_prior="normal(0, 1)", fixed=1),
)
CUMULATIVE = Family(
    "cumulative",
    Cumulative,
    POSITIONS,
    PARAMETERS,
    additions=(),
    outcome="ordered",
    structured=(Structured.RISING_THRESHOLDS,),
    mu_meaning=MuMeaning.CUMULATIVE_SHIFT,
)
STEPWISE = tuple(
    Family(
        name,
        distribution,
        POSITIONS,
        PARAMETERS,
        additions=(),
        outcome="ordered",
        structured=(Structured.THRESHOLDS,),
        compounds_predictor=True,
    )
    for name, distribution in (("sratio", StoppingRatio), ("cratio", ContinuationRatio), ("acat", AdjacentCategories))
)
FAMILIES = (CUMULATIVE, *STEPWISE)
