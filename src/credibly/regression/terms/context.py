"""What terms declare their parameters in, with the priors that they get."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any, Protocol

import numpy as np

from credibly.distributions.base import POSITIVE, Distribution
from credibly.errors import PriorError
from credibly.formula import Design, Frame, Node, Predictor
from credibly.kernel.expr import Expr, Value, scatter
from credibly.model.blocks import Parameter
from credibly.model.graph import ModelGraph
from credibly.model.priors import DirichletPrior, Fixed, Flat
from credibly.model.structured import Simplex
from credibly.regression.prior_table import Address, Choice, PriorSheet
from credibly.regression.scale import number
from credibly.regression.terms.term import LevelSet, Place

COEFFICIENTS, FURTHER = "Regression Coefficients", "Further Distributional Parameters"


class Rank(IntEnum):
    """The order of a fit's variables, as brms has it."""

    INTERCEPT = auto()
    SLOPE = auto()
    SPECIAL_SLOPE = auto()
    SERIAL = auto()
    SD = auto()
    COR = auto()
    CURVE = auto()
    DPAR = auto()
    SHRINKAGE = auto()
    CENTRED_INTERCEPT = auto()
    SIMPLEX = auto()
    LEVEL = auto()


class Pool(Protocol):
    """What terms in several predictors may share."""

    def close(self, context: "Context") -> None:
        """Declare what needs all its terms."""


@dataclass
class Context:
    """What terms declare themselves in."""

    frame: Frame
    priors: PriorSheet
    memory: dict[str, Any]  # what the training data taught, as JSON values and arrays; a saved fit brings its own
    graph: ModelGraph = field(default_factory=ModelGraph)
    choices: dict[str, Choice] = field(default_factory=dict)
    pools: dict[str, Pool] = field(default_factory=dict)
    sets: list[LevelSet] = field(default_factory=list)
    completed: dict[Node, Value] = field(default_factory=dict)  # each mi() response, with parameters in its gaps
    orders: dict[str, Sequence[str]] = field(default_factory=dict)  # each mo() term's levels, for the summary
    rescor: bool = False  # whether the responses' residuals are correlated

    def recall(self, key: str, learn: Callable[[], Any]) -> Any:
        if key not in self.memory:
            self.memory[key] = learn()
        return self.memory[key]

    def design(self, key: str, syntax: Predictor) -> Design:
        return Design.from_state(self.recall(key, lambda: Design.learn(syntax, self.frame).state()))

    def note(self, names: Sequence[str], choices: Sequence[Choice]) -> None:
        """Record which prior each of these variables got."""
        for name, choice in zip(names, choices, strict=True):
            self.choices[name], self.graph.classes[name] = choice, choice.slot.class_

    def scalar(self, name: str, choice: Choice, typical: Any = None, width: Any = 1.0, general: str = "") -> Expr:
        """Its prior's draws go by the `general` name, if it has one and shares the prior with others."""
        self.graph.prior_names.setdefault(f"prior_{name if choice.row.coef else general or name}", name)
        self.note([name], [choice])
        return self.graph.add(
            Parameter(name, choice.distribution, None, (name,), typical, width, in_term=not choice.slot.nlpar)
        )

    def spread(self, name: str, class_: str, place: Place, typical: float, *, coef: str, group: str = "") -> Expr:
        """An sd of effects on the predictor."""
        scale = place.scale.spread if group else place.scale.curve_spread or place.scale.spread
        default, weak = f"student_t(3, 0, {number(scale)})", f"exponential({number(0.5 / typical, 2)})"
        choice = self.priors.choose(
            class_, place.address, group=group, coef=coef, default=default, support=POSITIVE, weak=weak
        )
        general = f"sd_{group}" if group and not place.address.prefix else ""
        return self.scalar(name, choice, typical, typical, general)

    def vector(
        self, key: str, names: Sequence[str], choices: Sequence[Choice], typical: Any, width: Any, general: str
    ) -> Expr:
        """A vector with a prior for each element. Priors of one kind share a block, however their numbers differ."""
        self.note(names, choices)
        kinds: dict[Any, list[int]] = {}
        for position, choice in enumerate(choices):
            kinds.setdefault(_kind(choice.distribution), []).append(position)
        parts = []
        for part, positions in enumerate(kinds.values()):
            prior, own = _stacked([choices[at].distribution for at in positions]), tuple(names[at] for at in positions)
            centre, scale = (
                None if each is None else np.broadcast_to(each, len(names))[positions] for each in (typical, width)
            )
            in_term = not choices[0].slot.nlpar
            value = self.graph.add(Parameter(f"{key}#{part}", prior, len(own), own, centre, scale, in_term=in_term))
            parts.append(value if len(kinds) == 1 else scatter(value, np.array(positions), len(names)))
        shared = len({choice.row for choice in choices}) == 1 and not choices[0].row.coef
        self.graph.prior_names |= (
            {f"prior_{general}": names[0]} if shared else {f"prior_{name}": name for name in names}
        )
        return self.graph.derive(key, sum(parts))

    def simplex(
        self,
        key: str,
        class_: str,
        address: Address,
        names: Sequence[str],
        rank: Rank,
        heading: str = "",
        coef: str = "",
        default: str = "dirichlet(1)",
    ) -> Expr:
        choice = self.priors.choose(
            class_, address, coef=coef, default=default, describes=DirichletPrior.describes, narrow=True
        )
        assert isinstance(choice.distribution, DirichletPrior)
        if np.size(choice.distribution.alpha) not in (1, len(names)):
            raise PriorError(f"{choice.row!r} needs one number, or one for each of its {len(names)} shares.")
        block = Simplex(key, np.full(len(names), choice.distribution.alpha, dtype=float), tuple(names))
        self.graph.blocks.append(block)
        self.note(names, [choice] * len(names))
        self.graph.report(
            block.value, names, rank, heading, [name.removeprefix(f"{class_}_") if coef else name for name in names]
        )
        if "[" in names[0]:
            self.graph.index(key, names, range(1, len(names) + 1))
        return block.value


def _kind(prior: Distribution) -> tuple[Any, ...]:
    if isinstance(prior, Fixed):
        return (Fixed,)
    base = prior if isinstance(prior, Flat) else prior.arguments()["base"]
    # Which ends are cut decides the form of both the transform and the normalising constant.
    return type(base), *np.isfinite(prior.bounds()), *np.equal(prior.bounds(), base.bounds())


def _stacked(priors: Sequence[Distribution]) -> Distribution:
    known = {id(prior): prior.values() for prior in dict.fromkeys(priors)}
    columns = iter(np.array([known[id(prior)] for prior in priors], dtype=float).T)
    return priors[0].map(lambda _: next(columns))
