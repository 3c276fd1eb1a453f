"""The interface of a term, and what it is given to work with."""

from collections import Counter
from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any, ClassVar, Protocol

import numpy as np

from credibly.distributions.base import POSITIVE, Distribution
from credibly.errors import FormulaError, PriorError, suggestion
from credibly.formula import Call, Constant, Frame, Node, deparse
from credibly.formula.nodes import is_call
from credibly.kernel.expr import Expr, Value, scatter
from credibly.model.blocks import Parameter
from credibly.model.expressions import trace
from credibly.model.levels import Effects
from credibly.model.priors import DirichletPrior, Fixed, Flat
from credibly.model.source import Request
from credibly.model.story import Story
from credibly.model.structure import Coefficient, Part
from credibly.model.structured import Simplex
from credibly.regression.scale import Scale, number
from credibly.regression.sheet import Address, Choice, PriorSheet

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


@dataclass(frozen=True)
class Place:
    """The predictor that a term is part of."""

    address: Address
    scale: Scale
    intercept_prior: str = ""  # in place of the usual default
    thresholds: int = 0  # how many take the intercept's place
    sigma: Value = None  # the residual sd, if there is one number for it
    has_residuals: bool = False  # whether the outcome is the predictor plus noise


@dataclass(frozen=True, eq=False)
class LevelSet:
    """Effects, and how the training rows load on each of their vectors."""

    effects: Effects
    terms: Sequence["Term"]  # the one that each vector belongs to
    loadings: Callable[[], Sequence[Any]]  # for each vector, a matrix of levels by rows, sparse or dense
    codes: np.ndarray | None = None  # each row's level, if it has just one
    scales: Value = 1  # what each level's effect is multiplied by first


@dataclass(frozen=True, eq=False)
class Slopes:
    """Columns whose coefficients have priors of their own."""

    names: Sequence[str]
    columns: np.ndarray
    priors: Sequence[Choice]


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
    story: Story = field(default_factory=Story)
    choices: dict[str, Choice] = field(default_factory=dict)
    pools: dict[str, Pool] = field(default_factory=dict)
    sets: list[LevelSet] = field(default_factory=list)
    completed: dict[Node, Value] = field(default_factory=dict)  # each mi() response, with parameters in its gaps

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

    def spread(self, name: str, class_: str, place: Place, typical: float, **selectors: str) -> Expr:
        """An sd of effects on the predictor."""
        default, weak = f"student_t(3, 0, {number(place.scale.spread)})", f"exponential({number(0.5 / typical, 2)})"
        choice = self.priors.choose(class_, place.address, default=default, support=POSITIVE, weak=weak, **selectors)  # type: ignore[arg-type]
        return self.scalar(name, choice, typical, typical)

    def vector(self, key: str, names: Sequence[str], choices: Sequence[Choice], typical: Any, width: Any) -> Expr:
        """A vector with a prior for each element. Priors of one kind share a block, however their numbers differ."""
        self.note(names, choices)
        kinds: dict[Any, list[int]] = {}
        for position, choice in enumerate(choices):
            kinds.setdefault(_kind(choice.distribution), []).append(position)
        parts = []
        for part, positions in enumerate(kinds.values()):
            prior, own = _stacked([choices[at].distribution for at in positions]), tuple(names[at] for at in positions)
            hints = (
                [] if typical is None else [np.broadcast_to(each, len(names))[positions] for each in (typical, width)]
            )
            value = self.story.add(Parameter(f"{key}#{part}", prior, len(own), own, *hints))
            parts.append(value if len(kinds) == 1 else scatter(value, np.array(positions), len(names)))
        shared = len({choice.row for choice in choices}) == 1 and not choices[0].row.coef
        self.story.prior_names |= {f"prior_{key}": names[0]} if shared else {f"prior_{name}": name for name in names}
        return self.story.derive(key, sum(parts))

    def simplex(
        self,
        key: str,
        class_: str,
        address: Address,
        names: Sequence[str],
        rank: Rank,
        heading: str = "",
        coef: str = "",
    ) -> Expr:
        choice = self.priors.choose(
            class_, address, coef=coef, default="dirichlet(1)", describes=DirichletPrior.describes, narrow=True
        )
        assert isinstance(choice.distribution, DirichletPrior)
        if np.size(choice.distribution.alpha) not in (1, len(names)):
            raise PriorError(f"{choice.row!r} needs one number, or one for each of its {len(names)} shares.")
        block = Simplex(key, np.full(len(names), choice.distribution.alpha, dtype=float), tuple(names))
        self.story.blocks.append(block)
        self.note(names, [choice] * len(names))
        self.story.report(
            block.value, names, rank, heading, [name.removeprefix(f"{class_}_") if coef else name for name in names]
        )
        if "[" in names[0]:
            self.story.index(key, names, range(1, len(names) + 1))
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


@dataclass
class View:
    """The rows to work out a predictor for. In prediction, `given` holds the draws, and terms may add to it."""

    frame: Frame
    request: Request | None = None
    given: MutableMapping[str, np.ndarray] = field(default_factory=dict)
    rng: Any = None
    ndraws: int = 1
    shared: dict[Any, Any] = field(default_factory=dict)  # what several terms need, worked out once

    @property
    def sampling(self) -> bool:
        return self.request is None


class Term:
    """A part of a predictor. The same `contribution` serves sampling and prediction."""

    nodes: Sequence[Node] = ()  # the expressions that it reads from the data
    slopes: Slopes | None = None

    def declare(self, context: Context, place: Place) -> None:
        """Learn from the data, and add the term's parameters and variables to the story."""
        raise NotImplementedError

    def contribution(self, view: View) -> Value:
        """Its part of the predictor, in terms of the reported variables."""
        return sum(self.parts(view).values())

    def parts(self, view: View) -> dict[str, Value]:
        """The contribution in parts: one for each vector of effects by level, under its key, and the rest under ""."""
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

    def refinement(self, given: Any) -> dict[str, Any]:
        """Changes to the memory that the draws call for, such as a larger basis."""
        return {}


class SpecialTerm(Term):
    """A term that a function in the formula asks for. It is made from that call."""

    functions: ClassVar[tuple[str, ...]]

    def __init__(self, call: Call) -> None:
        self.call, self.label = call, deparse(call)

    @classmethod
    def among(cls, specials: Sequence[Sequence[Node]]) -> Sequence["SpecialTerm"]:
        """The terms of this kind, from a formula's special ones. Each of those is the factors of an interaction."""
        found = []
        for factors in specials:
            for node in factors:
                if is_call(node, *cls.functions):
                    if len(factors) > 1:
                        raise FormulaError(
                            f"{deparse(node)} can't be part of an interaction. A smooth or a GP takes by = x."
                        )
                    found.append(cls(node))
        return found

    def described(self) -> Sequence[Coefficient | Part]:
        return [Part(self.call.function, self.label)]


def call_arguments(call: Call, options: Sequence[str], example: str, *, inputs: bool = False) -> dict[str, Node]:
    """A call's arguments by name. With `inputs`, the unnamed ones are the caller's to read."""
    for name, _ in call.keywords:
        if name not in options:
            raise FormulaError(f"{call.function}({name} = ...) isn't supported. {suggestion(name, options)}")
    unnamed = () if inputs else call.args
    arguments = dict(zip(options, unnamed, strict=False)) | dict(call.keywords)
    if len(arguments) != len(unnamed) + len(call.keywords) or (inputs and not call.args):
        raise FormulaError(f"{deparse(call)} can't be read. Write it like {example}.")
    return arguments


def whole_numbers(node: Node, label: str, least: int, most: int) -> list[int]:
    values = np.atleast_1d(trace(node, {}))
    if (values % 1).any() or not ((least <= values) & (values <= most)).all():
        raise FormulaError(f"{label} needs whole numbers from {least} to {most:,} in place of {deparse(node)}.")
    return values.astype(int).tolist()


def unique_names(texts: Sequence[str]) -> list[str]:
    taken, names = set(texts), []
    seen: Counter[str] = Counter()
    for text in texts:
        name = text
        while seen[text] and name in taken:
            name, seen[text] = f"{text}.{seen[text]}", seen[text] + 1
        seen[text] = max(seen[text], 1)
        taken.add(name)
        names.append(name)
    return names


def with_gaps(node: Node) -> tuple[Node, Node]:
    """Expressions for whether a value is missing, and for the value with 0 in its place. Neither drops a row."""
    absent = Call("is.na", (node,))
    return absent, Call("ifelse", (absent, Constant(0.0), node))


def read_with_gaps(frame: Frame, node: Node) -> np.ndarray:
    absent, filled = map(frame.numbers, with_gaps(node))
    return np.where(absent, np.nan, filled)
