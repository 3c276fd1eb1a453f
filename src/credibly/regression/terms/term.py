"""The interface of a term: it learns from the training data, declares its parameters, and evaluates on any rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import numpy as np

from credibly.errors import FormulaError
from credibly.formula import Call, Frame, Node, columns_used, deparse
from credibly.formula.nodes import is_call
from credibly.kernel.expr import Value
from credibly.model.blocks import Values
from credibly.model.request import Request
from credibly.model.structure import Coefficient, Part
from credibly.regression.builder import Builder
from credibly.regression.predictor_info import PredictorInfo
from credibly.regression.prior_table import ChosenPrior
from credibly.regression.rows import Rows, TrainingData
from credibly.regression.terms.row_covariance import RowCovariance

State = TypeVar("State", bound="TermState")
OTHER = ""  # the key of the part of a term's value that isn't a vector of effects by level


@dataclass(frozen=True, eq=False)
class TermState:
    """What a term learned from the training data, such as knots or levels. It is saved with the fit.

    A subclass sets `stored_kind` to its name in the file, and gives each field a `Stored` key.
    """


@dataclass(frozen=True, eq=False)
class Slopes:
    """Columns of the training rows whose coefficients have priors of their own."""

    names: Sequence[str]
    columns: np.ndarray
    priors: Sequence[ChosenPrior]


class Term(Generic[State]):
    """A part of a linear predictor. It is made from the formula alone, and then goes through three steps.

    `learn` runs once, when a model first meets its data. `declare` runs whenever the model is built, as it is when a
    saved fit is loaded, so it takes all that gives its parameters their meaning from the state.
    """

    label: str  # such as "s(x, k = 5)". Its state is saved under this, so its spelling is part of the saved format
    nodes: Sequence[Node] = ()  # the expressions that it reads from the table
    matrices: Sequence[str] = ()  # the entries that it reads from `data2`
    slopes: Slopes | None = None  # set by `declare`, so that collinear columns can be refused

    def learn(self, data: TrainingData) -> State:
        """Check the training data, and keep what later rows will have to be read by."""
        raise NotImplementedError

    def declare(self, state: State, builder: Builder, predictor: PredictorInfo) -> None:
        """Add the term's parameters, with their priors, to the model."""
        raise NotImplementedError

    def evaluate(self, rows: Rows) -> Mapping[str, Value]:
        """What it adds to the predictor: a part for each vector of effects by level, under its key, and `OTHER`."""
        raise NotImplementedError

    # Other ways to enter the likelihood

    differs_by_threshold: ClassVar[bool] = False

    def by_threshold(self, rows: Rows) -> Sequence[Value]:
        """What it adds to an ordinal model's predictor at each threshold, if it `differs_by_threshold`."""
        raise NotImplementedError

    @property
    def row_covariance(self) -> RowCovariance | None:
        """How it makes the residuals of different rows depend on each other, if it does."""
        return None

    # For an approximation whose size is chosen while fitting

    def probe(self) -> State | None:
        """A much finer state, if its own could miss detail altogether."""
        return None

    def refined(self, draws: Values, probe_mode: Values | None) -> State | None:
        """A finer state, if the draws, or the mode found under `probe`, show that it needs one."""
        return None

    # What other layers ask of it, once it is declared

    def needs(self, request: Request) -> Sequence[Node]:
        """The expressions that it reads from new data."""
        return self.nodes

    def described(self) -> Sequence[Coefficient | Part]:
        raise NotImplementedError

    def effects(self, frame: Frame) -> Sequence[tuple[str, ...]]:
        """The columns of each of its parts, for plots of their effects."""
        return ()

    def categorical(self, frame: Frame) -> Sequence[str]:
        """The columns that it reads as categories, whatever their type."""
        return ()

    def time_codes(self) -> Mapping[Node, str]:
        """The expressions that it reads as times written in a code, such as 201912, each with its code."""
        return {}

    def summary_lines(self) -> Mapping[str, str]:
        """Lines for the top of the summary, by their labels."""
        return {}

    def cache_key(self) -> Mapping[str, np.ndarray]:
        """What the posterior depends on besides the formula and the values in the complete rows, named for the user."""
        return {}


class SpecialTerm(Term[State]):
    """A term that a function in the formula asks for. It is made from that call."""

    functions: ClassVar[tuple[str, ...]]

    def __init__(self, call: Call) -> None:
        self.call, self.label = call, deparse(call)

    @classmethod
    def among(cls, specials: Sequence[Sequence[Node]]) -> Sequence["SpecialTerm[State]"]:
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

    @property
    def predictors(self) -> Sequence[Node]:
        """The expressions along which it changes the prediction."""
        return self.nodes

    def described(self) -> Sequence[Coefficient | Part]:
        return [Part(self.call.function, self.label, nodes=tuple(self.predictors))]

    def effects(self, frame: Frame) -> Sequence[tuple[str, ...]]:
        return [columns_used(self.predictors, frame.table)] if self.predictors else ()
