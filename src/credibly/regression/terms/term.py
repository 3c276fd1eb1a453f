"""The interface of a term, and what it is given to work with."""

from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from credibly.errors import FormulaError
from credibly.formula import Call, Frame, Node, deparse
from credibly.formula.nodes import is_call
from credibly.kernel.expr import Value
from credibly.model.definition import Request
from credibly.model.levels import Effects
from credibly.model.structure import Coefficient, Part
from credibly.regression.prior_table import Address, Choice
from credibly.regression.scale import Scale

if TYPE_CHECKING:
    from credibly.regression.terms.context import Context


@dataclass(frozen=True)
class Place:
    """The predictor that a term is part of."""

    address: Address
    scale: Scale
    intercept_prior: str = ""  # in place of the usual default
    thresholds: int = 0  # how many take the intercept's place
    sigma: Value = None  # the residual sd, if there is one number for it
    has_residuals: bool = False  # whether the outcome is the predictor plus noise
    valid: tuple[float, float] = (-inf, inf)  # the values that its link turns into possible ones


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


@dataclass
class View:
    """The rows to work out a predictor for. In prediction, `given` holds the draws, and terms may add to it."""

    frame: Frame
    request: Request | None = None
    given: MutableMapping[str, np.ndarray] = field(default_factory=dict)
    rng: Any = None
    ndraws: int = 1
    shared: dict[Any, Any] = field(default_factory=dict)  # what several terms need, worked out once
    independent: bool = False  # whether to leave out what earlier residuals carry over
    unshifted: Frame | None = None  # the rows before the request's shifts, if it has any
    seed: int = 0  # for what must be the same whichever rows are asked about, as a new level's effects must

    @property
    def sampling(self) -> bool:
        return self.request is None


class Term:
    """A part of a predictor. The same `contribution` serves sampling and prediction."""

    nodes: Sequence[Node] = ()  # the expressions that it reads from the data
    slopes: Slopes | None = None

    def declare(self, context: "Context", place: Place) -> None:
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

    def probe(self) -> dict[str, Any]:
        """Changes to the memory that would show detail which its approximation can't see at all."""
        return {}

    def probed(self, given: Any) -> dict[str, Any]:
        """Changes to the memory that the mode of the probe calls for."""
        return {}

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
