"""The interface of a term, and what it is given to work with."""

from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any, Protocol

import numpy as np

from credibly.distributions.base import Distribution
from credibly.formula import Frame, Node
from credibly.kernel.expr import Expr, Value, scatter
from credibly.model.blocks import Parameter
from credibly.model.levels import Effects
from credibly.model.priors import Fixed, Flat
from credibly.model.source import Request
from credibly.model.story import Story
from credibly.model.structure import Coefficient, Part
from credibly.regression.scale import Scale
from credibly.regression.sheet import Address, Choice, PriorSheet

COEFFICIENTS = "Regression Coefficients"


class Rank(IntEnum):
    """The order of a fit's variables, as brms has it."""

    INTERCEPT = auto()
    SLOPE = auto()
    SD = auto()
    COR = auto()
    DPAR = auto()
    CENTRED_INTERCEPT = auto()
    LEVEL = auto()


@dataclass(frozen=True)
class Place:
    """The predictor that a term is part of."""

    address: Address
    scale: Scale
    intercept_prior: str = ""  # in place of the usual default


@dataclass
class Context:
    """What terms declare themselves in."""

    frame: Frame
    priors: PriorSheet
    memory: dict[str, Any]  # what the training data taught, as JSON values and arrays; a saved fit brings its own
    story: Story = field(default_factory=Story)
    choices: dict[str, Choice] = field(default_factory=dict)
    pools: dict[str, "Pool"] = field(default_factory=dict)

    def recall(self, key: str, learn: Callable[[], Any]) -> Any:
        if key not in self.memory:
            self.memory[key] = learn()
        return self.memory[key]

    def note(self, names: Sequence[str], choices: Sequence[Choice]) -> None:
        """Record which prior each of these variables got."""
        for name, choice in zip(names, choices, strict=True):
            self.choices[name], self.story.classes[name] = choice, choice.slot.class_

    def scalar(self, name: str, choice: Choice, typical: Any = None, width: Any = 1.0) -> Expr:
        self.story.prior_names.setdefault(f"prior_{name}", name)
        self.note([name], [choice])
        return self.story.add(Parameter(name, choice.distribution, None, (name,), typical, width))

    def vector(self, key: str, names: Sequence[str], choices: Sequence[Choice], typical: Any, width: Any) -> Expr:
        """A vector with a prior for each element. Priors of one kind share a block, however their numbers differ."""
        self.note(names, choices)
        kinds: dict[Any, list[int]] = {}
        for position, choice in enumerate(choices):
            kinds.setdefault(_kind(choice.distribution), []).append(position)
        typical, width = np.broadcast_to(typical, len(names)), np.broadcast_to(width, len(names))
        parts = []
        for number, positions in enumerate(kinds.values()):
            prior = _stacked([choices[position].distribution for position in positions])
            own = tuple(names[position] for position in positions)
            part = self.story.add(
                Parameter(f"{key}#{number}", prior, len(own), own, typical[positions], width[positions])
            )
            parts.append(part if len(kinds) == 1 else scatter(part, np.array(positions), len(names)))
        shared = len({choice.row for choice in choices}) == 1 and not choices[0].row.coef
        self.story.prior_names |= {f"prior_{key}": names[0]} if shared else {f"prior_{name}": name for name in names}
        return self.story.derive(key, sum(parts))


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


@dataclass
class View:
    """The rows to work out a predictor for. In prediction, `given` holds the draws, and terms may add to it."""

    frame: Frame
    request: Request | None = None
    given: MutableMapping[str, np.ndarray] = field(default_factory=dict)
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    shared: dict[Any, Any] = field(default_factory=dict)  # what several terms need, worked out once

    @property
    def sampling(self) -> bool:
        return self.request is None


@dataclass(frozen=True, eq=False)
class LevelSet:
    """Effects, and how the training rows load on each of their vectors."""

    effects: Effects
    terms: Sequence["Term"]  # the one that each vector belongs to
    loadings: Callable[[], Sequence[Any]]  # for each vector, a sparse matrix of levels by rows
    codes: np.ndarray | None = None  # each row's level, if it has just one


class Pool(Protocol):
    """Effects by level, which terms in several predictors may share."""

    def close(self, context: Context) -> Sequence[LevelSet]:
        """Declare what needs all its terms."""


class Term:
    """A part of a predictor. The same `contribution` serves sampling and prediction."""

    nodes: Sequence[Node] = ()  # the expressions that it reads from the data

    def declare(self, context: Context, place: Place) -> None:
        """Learn from the data, and add the term's parameters and variables to the story."""
        raise NotImplementedError

    def described(self) -> Sequence[Coefficient | Part]:
        raise NotImplementedError

    def effects(self) -> Sequence[tuple[str, ...]]:
        """The columns of each of its parts, for plots of their effects."""
        return ()

    def categorical(self) -> Sequence[str]:
        """The columns that it reads as categories, whatever their type."""
        return ()

    def needs(self, request: Request) -> Sequence[Node]:
        """The expressions that it reads from new data."""
        return self.nodes

    def contribution(self, view: View) -> Value:
        """Its part of the predictor, in terms of the reported variables."""
        raise NotImplementedError

    def part(self, effects: Expr, view: View) -> Value:
        """For a term with effects by level: what one vector of them contributes."""
        return self.contribution(view)
