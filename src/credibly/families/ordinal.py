"""Families for ordered categories, with a threshold between each category and the next."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from math import inf

from credibly.distributions.base import POSITIVE, REAL, STATIC
from credibly.families.family import Dpar, Family
from credibly.families.links import Link
from credibly.families.nominal import POSITIONS, Categories, log_softmax
from credibly.families.parameters import POSITIVE_LINKS
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, equal, less, scale, size_of, where


@dataclass(eq=False)
class Ordinal(Categories):
    disc: Value
    mu: Value
    thresholds: tuple[Value, ...]
    link: Link = field(metadata=STATIC)
    domains = (POSITIVE,)

    def _chance(self, threshold: Value, sign: int = 1) -> Value:
        return self.link.inverse(sign * self.disc * (threshold - self.mu))


class Cumulative(Ordinal):
    """The link of P(Y <= k) is threshold k minus mu."""

    def _log_between(self, lower: Value, upper: Value) -> Value:
        below, through = self._chance(lower), self._chance(upper)
        if self.link.name == "logit":
            return f.log(through) + f.log1m(below) + f.log1m_exp(self.disc * (lower - upper))
        flipped = less(self.mu, lower)  # in the upper tail, the complements keep the digits
        return f.log_diff_exp(
            where(flipped, f.log1m(below), f.log(through)), where(flipped, f.log1m(through), f.log(below))
        )

    def log_probabilities(self) -> Sequence[Value]:
        between = [self._log_between(lower, upper) for lower, upper in pairwise(self.thresholds)]
        return [f.log(self._chance(self.thresholds[0])), *between, f.log1m(self._chance(self.thresholds[-1]))]

    def log_density(self, x: Value) -> Value:
        """Picking the thresholds first makes the cost the same for any number of categories."""
        ends, last = self.thresholds, len(self.thresholds) + 1
        lower, upper = f.select(x, (ends[0], *ends)), f.select(x, (*ends, ends[-1]))
        below, through = self._chance(lower), self._chance(upper)
        if self.link.name == "logit":
            gaps = f.select(x, [0, *(f.log1m_exp(self.disc * (a - b)) for a, b in pairwise(ends)), 0])
            return scale(less(x, last), f.log(through)) + scale(less(1, x), f.log1m(below)) + gaps
        return where(
            equal(x, 1), f.log(through), where(equal(x, last), f.log1m(below), self._log_between(lower, upper))
        )

    def log_validity(self) -> Value:
        crossing = [where(less(upper, lower), -inf, 0) for lower, upper in pairwise(self.thresholds) if size_of(lower)]
        return super().log_validity() + sum(crossing)


def _sequential(stops: Sequence[Value], goes: Sequence[Value]) -> list[Value]:
    return [reached + stop for reached, stop in zip(accumulate(goes, initial=0), (*stops, 0), strict=True)]


class StoppingRatio(Ordinal):
    """The link of P(Y = k | Y >= k) is threshold k minus mu."""

    def log_probabilities(self) -> Sequence[Value]:
        stops = [self._chance(threshold) for threshold in self.thresholds]
        return _sequential(list(map(f.log, stops)), list(map(f.log1m, stops)))


class ContinuationRatio(Ordinal):
    """The link of P(Y > k | Y >= k) is mu minus threshold k."""

    def log_probabilities(self) -> Sequence[Value]:
        goes = [self._chance(threshold, -1) for threshold in self.thresholds]
        return _sequential(list(map(f.log1m, goes)), list(map(f.log, goes)))


class AdjacentCategories(Ordinal):
    """The link of P(Y = k + 1 | Y is k or k + 1) is mu minus threshold k."""

    def log_probabilities(self) -> Sequence[Value]:
        if self.link.name == "logit":
            log_odds = [self.disc * (self.mu - threshold) for threshold in self.thresholds]
        else:
            log_odds = [f.logit(self._chance(threshold, -1)) for threshold in self.thresholds]
        return log_softmax(list(accumulate(log_odds, initial=0)))


PARAMETERS = (
    Dpar("mu", REAL, ("logit", "probit", "cloglog", "cauchit"), main=True, link_inside=True),
    Dpar("disc", POSITIVE, POSITIVE_LINKS, intercept_prior="normal(0, 1)", fixed=1),
)
FAMILIES = tuple(
    Family(name, kind, POSITIONS, PARAMETERS, additions=(), outcome="ordered", shared=(thresholds,))
    for name, kind, thresholds in (
        ("cumulative", Cumulative, "rising thresholds"),
        ("sratio", StoppingRatio, "thresholds"),
        ("cratio", ContinuationRatio, "thresholds"),
        ("acat", AdjacentCategories, "thresholds"),
    )
)
