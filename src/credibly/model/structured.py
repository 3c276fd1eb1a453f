"""Parameters that constrain each other: values in rising order, and shares that sum to 1."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from credibly.distributions.base import Distribution
from credibly.distributions.bounded import Beta
from credibly.distributions.categories import dirichlet_draws, dirichlet_term
from credibly.errors import ArgumentError, PriorError, listing
from credibly.kernel import functions as f
from credibly.kernel.expr import Expr, Value, as_expr, placeholder, recurrence, scatter, total
from credibly.model.blocks import Block, Coordinates, Parameter, Values

# A gap between neighbours is a softplus of its coordinate, which bends from exponential to linear at this many widths.
# The log of a wide gap would be hard to sample, since the density falls very steeply along it.
GAP_SOFTPLUS_SCALE = 0.5


@dataclass(eq=False)
class Rising(Parameter):
    """One of a `run` of numbers, each above the one before. As in brms, their priors are not renormalised for that."""

    run: list["Rising"] = field(default_factory=list)

    @classmethod
    def run_of(cls, parameters: Sequence[Block]) -> list["Rising"]:
        run: list[Rising] = []
        for each in parameters:
            if not isinstance(each, Parameter) or each.below or each.above:
                raise PriorError(
                    f"{each.key} is one of several in rising order, so its prior can't be bounded or constant."
                )
            run.append(cls(each.key, each.prior, None, each.names, each.typical, each.width, run=run))
        return run

    @property
    def _previous(self) -> "Rising | None":
        at = self.run.index(self)
        return self.run[at - 1] if at else None

    def coordinates(self) -> Sequence[Coordinates]:
        if not self._previous:
            return super().coordinates()
        (typical, width), (before, _) = self.typical_values(), self._previous.typical_values()
        gap = max(float((typical - before) / (GAP_SOFTPLUS_SCALE * width)), 0.3)
        return [Coordinates(None, gap + f.log1m_exp(-gap), 0.5 * max(gap, 1))]

    def constrain(self, *raw: Expr) -> tuple[dict[str, Value], Value]:
        if not self._previous:
            return super().constrain(*raw)
        scale = np.float64(GAP_SOFTPLUS_SCALE * self.width)
        return {self.key: self._previous.value + scale * f.log1p_exp(raw[0])}, np.log(scale) - f.log1p_exp(-raw[0])

    def needs(self) -> Sequence[str]:
        return [self._previous.key] if self._previous else []

    def marginals(self) -> dict[str, Distribution]:
        return {}

    def start(self, wanted: object, raw: np.ndarray) -> np.ndarray:
        raise ArgumentError(f"`init` can't set {self.key}, as it is one of several in rising order. Leave it out.")

    def _alike(self) -> bool:
        """Whether the whole run has one prior."""
        return all(repr(each.prior) == repr(self.prior) for each in self.run)

    def _proposals(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Make `count` independent draws, and keep those that are in order. With equal priors, sort them all."""
        draws = np.array([each.prior.random(rng, (count,)) for each in self.run])
        return np.sort(draws, axis=0) if self._alike() else draws[:, (np.diff(draws, axis=0) > 0).all(axis=0)]

    def simulate(self, rng: np.random.Generator, values: Values, ndraws: int) -> dict[str, np.ndarray]:
        if self._previous:
            return {}
        draws = self._proposals(rng, ndraws)
        for _ in range(2000):
            if draws.shape[1] >= ndraws:
                return dict(zip((each.key for each in self.run), draws[:, :ndraws], strict=True))
            draws = np.hstack([draws, self._proposals(rng, ndraws)])
        raise PriorError(
            f"The priors on {listing(each.key for each in self.run)} hardly ever put them in rising order."
        )

    def improper(self) -> Sequence[str]:
        return [name for each in self.run for name in Parameter.improper(each)] if not self._previous else ()

    def log_mass(self) -> float:
        if self._previous or self._alike():
            return 0 if self._previous else -math.lgamma(len(self.run) + 1)
        return float(np.log(self._proposals(np.random.default_rng(0), 10**6).shape[1] / 10**6))


@dataclass(eq=False)
class Simplex(Block):
    """Shares with a Dirichlet prior."""

    key: str
    alphas: np.ndarray
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.value = placeholder(self.key, len(self.alphas))

    def coordinates(self) -> Sequence[Coordinates]:
        return [Coordinates(len(self.alphas) - 1, spread=0.5)] if len(self.alphas) > 1 else []

    def constrain(self, *raw: Expr) -> tuple[dict[str, Value], Value]:
        if not raw:
            return {self.key: np.ones(1)}, 0
        # From the last share down, each takes a normal's probability of what remains. Unlike a logit, that leaves a
        # share that may be near 0 with a light tail.
        count, breaks = len(self.alphas), np.arange(len(self.alphas) - 1)
        x = raw[0] + special.ndtri(1 / (count - breaks))
        log_remaining = recurrence(
            scatter(f.log_normal_cdf(-x), breaks + 1, count), as_expr(np.ones(1)), np.arange(count)
        )
        logs = log_remaining + scatter(f.log_normal_cdf(x), breaks, count)
        log_jacobian = (log_remaining[breaks] - 0.5 * f.square(x) - 0.5 * f.LOG_2PI).sum()
        return {self.key: f.exp(logs[::-1])}, log_jacobian

    def log_prior(self) -> Value:
        return f.lgamma(self.alphas.sum()) + total(dirichlet_term(self.value, self.alphas), len(self.alphas))

    def marginals(self) -> dict[str, Distribution]:
        rest = self.alphas.sum() - self.alphas
        return {name: Beta(*shapes) for name, *shapes in zip(self.names, self.alphas, rest, strict=False) if shapes[1]}

    def simulate(self, rng: np.random.Generator, values: Values, ndraws: int) -> dict[str, np.ndarray]:
        return {self.key: np.array(dirichlet_draws(rng, list(self.alphas), (ndraws,)))}
