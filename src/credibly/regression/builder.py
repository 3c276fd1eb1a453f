"""Builds a regression's model graph. Terms declare their parameters through it, and it finds each one's prior."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar, cast

import numpy as np

from credibly.distributions.base import POSITIVE, Distribution
from credibly.distributions.truncated import Truncated
from credibly.errors import PriorError
from credibly.formula import Node
from credibly.kernel.expr import Expr, Numbers, Value, scatter, size_of
from credibly.model.blocks import Parameter
from credibly.model.graph import ModelGraph
from credibly.model.priors import DirichletPrior, Fixed
from credibly.model.structured import Simplex
from credibly.model.variables import ParameterKey
from credibly.regression.predictor_info import PredictorInfo
from credibly.regression.prior_table import ChosenPrior, PriorTable
from credibly.regression.rows import TrainingData
from credibly.regression.scale import number


class SharedByTerms(Protocol):
    """What terms in several predictors have in common, such as a grouping factor."""

    def finish(self, builder: "Builder") -> None:
        """Declare what needs all its terms, such as their correlations."""


Shared = TypeVar("Shared", bound=SharedByTerms)


@dataclass
class Builder:
    data: TrainingData
    priors: PriorTable
    rescor: bool  # whether the responses' residuals are correlated
    graph: ModelGraph = field(default_factory=ModelGraph)
    chosen: dict[str, ChosenPrior] = field(default_factory=dict)  # by the variable's name
    completed: dict[Node, Value] = field(default_factory=dict)  # each mi() response, with parameters in its gaps
    _shared: dict[Hashable, SharedByTerms] = field(default_factory=dict)

    def shared(self, key: Hashable, make: Callable[[], Shared]) -> Shared:
        """The one object for this key, which the first term to ask for it makes."""
        if key not in self._shared:
            self._shared[key] = make()
        return cast(Shared, self._shared[key])

    def finish(self) -> None:
        for each in self._shared.values():
            each.finish(self)

    def record_priors(self, names: Sequence[str], priors: Sequence[ChosenPrior]) -> None:
        for name, prior in zip(names, priors, strict=True):
            self.chosen[name], self.graph.classes[name] = prior, prior.own_row.class_

    def scalar(
        self, name: str, prior: ChosenPrior, typical: float | None = None, width: float = 1.0, general: str = ""
    ) -> Expr:
        """A single parameter, which lies roughly at `typical` on a scale of `width`.

        With sample_prior="yes", its prior's draws go by the `general` name, if it shares the prior with others.
        """
        self.graph.prior_names.setdefault(f"prior_{name if prior.row.coef else general or name}", name)
        self.record_priors([name], [prior])
        return self.graph.add(
            Parameter(name, prior.distribution, None, (name,), typical, width, in_term=not prior.own_row.nlpar)
        )

    def sd(
        self, name: str, class_: str, predictor: PredictorInfo, typical: float, *, coef: str, group: str = ""
    ) -> Expr:
        """The sd of some effects on the predictor, with brms's default prior."""
        scale = predictor.scale.spread if group else predictor.scale.curve_spread or predictor.scale.spread
        default, weak = f"student_t(3, 0, {number(scale)})", f"exponential({number(0.5 / typical, 2)})"
        prior = self.priors.choose(
            class_, predictor.key, group=group, coef=coef, default=default, support=POSITIVE, weak=weak
        )
        general = f"sd_{group}" if group and not predictor.key.prefix else ""
        return self.scalar(name, prior, typical, typical, general)

    def vector(
        self,
        key: str,
        names: Sequence[str],
        priors: Sequence[ChosenPrior],
        typical: Numbers | None,
        width: Numbers,
        general: str,
    ) -> Expr:
        """A vector with a prior for each element. Priors of one form share a block, however their numbers differ."""
        self.record_priors(names, priors)
        forms: dict[tuple[object, ...], list[int]] = {}
        for position, prior in enumerate(priors):
            forms.setdefault(_form(prior.distribution), []).append(position)
        parts: list[Value] = []
        for part, positions in enumerate(forms.values()):
            stacked, own = _stacked([priors[at].distribution for at in positions]), tuple(names[at] for at in positions)
            centre = None if typical is None else np.broadcast_to(typical, len(names))[positions]
            scale, in_term = np.broadcast_to(width, len(names))[positions], not priors[0].own_row.nlpar
            value = self.graph.add(Parameter(f"{key}#{part}", stacked, len(own), own, centre, scale, in_term=in_term))
            parts.append(value if len(forms) == 1 else scatter(value, np.array(positions), len(names)))
        if len({prior.row for prior in priors}) == 1 and not priors[0].row.coef:
            self.graph.prior_names[f"prior_{general}"] = names[0]
        else:
            self.graph.prior_names |= {f"prior_{name}": name for name in names}
        return self.graph.derive(key, sum(parts))

    def simplex(
        self,
        key: str,
        class_: str,
        owner: ParameterKey,
        names: Sequence[str],
        *,
        coef: str = "",
        default: str = "dirichlet(1)",
    ) -> Expr:
        """Shares that sum to 1."""
        prior = self.priors.choose(
            class_, owner, coef=coef, default=default, describes=[DirichletPrior.describes], narrow=True
        )
        assert isinstance(prior.distribution, DirichletPrior)
        if (size_of(prior.distribution.alpha) or 1) not in (1, len(names)):
            raise PriorError(f"{prior.row!r} needs one number, or one for each of its {len(names)} shares.")
        block = Simplex(key, np.full(len(names), prior.distribution.alpha, dtype=float), tuple(names))
        self.graph.blocks.append(block)
        self.record_priors(names, [prior] * len(names))
        return block.value


def _form(prior: Distribution) -> tuple[object, ...]:
    if isinstance(prior, Fixed):
        return ()
    base = prior.base if isinstance(prior, Truncated) else prior
    ends = np.array(prior.bounds())
    # Which ends are cut decides the form of both the transform and the normalising constant.
    return base.__class__, tuple(np.isfinite(ends)), tuple(ends == np.array(base.bounds()))


def _stacked(priors: Sequence[Distribution]) -> Distribution:
    """Priors of one form as one, with a vector for each of its arguments."""
    known = {id(prior): prior.values() for prior in dict.fromkeys(priors)}
    columns = iter(np.array([known[id(prior)] for prior in priors], dtype=float).T)
    return priors[0].map(lambda _: next(columns))
