"""The rows on which a model's terms are evaluated, and the inputs from which they learn."""

from collections.abc import Callable, Hashable, Mapping, MutableMapping
from dataclasses import dataclass, field, replace
from typing import TypeVar, cast

import numpy as np

from credibly.formula import Frame
from credibly.kernel.expr import Expr, placeholder
from credibly.model.request import Purpose, Request
from credibly.regression.data2 import LabelledMatrix

Result = TypeVar("Result")


@dataclass(frozen=True)
class PredictionDraws:
    """The draws that one prediction is made from, and its random numbers."""

    values: MutableMapping[str, np.ndarray]  # by key, with the draws along the last axis
    count: int
    rng: np.random.Generator
    seed: int = 0  # for what must be the same whichever rows are asked about, as a new level's effects must

    def add(self, key: str, values: np.ndarray) -> Expr:
        """Make a vector's draws an input of the prediction. The key gets a suffix, so it replaces no variable's."""
        self.values[f"{key}#predicted"] = values
        return placeholder(f"{key}#predicted", len(values))


@dataclass(frozen=True, eq=False)
class Rows:
    """A term's `evaluate` gives an expression for these rows. The same code serves sampling and prediction.

    | The rows                                   | is_training | for_sampler | request.fitted_rows |
    |--------------------------------------------|-------------|-------------|---------------------|
    | The fitted rows, while sampling            | yes         | yes         | no                  |
    | The fitted rows, for a prediction          | yes         | no          | no                  |
    | Those rows with a column set or moved      | no          | no          | yes                 |
    | The user's `newdata`                       | no          | no          | no                  |

    Most terms need none of these. They matter to one whose rows have unknown values or depend on each other.
    """

    frame: Frame
    is_training: bool  # whether these are the fitted rows, whose unknown true values are parameters
    request: Request
    draws: PredictionDraws  # empty for the sampler
    for_sampler: bool = False  # whether the expression is to be compiled, and not evaluated on draws in blocks of rows
    unshifted: Frame | None = None  # the rows before the request's shifts, if it has any
    _for_rows: dict[Hashable, object] = field(default_factory=dict)
    _for_request: dict[Hashable, object] = field(default_factory=dict)

    @classmethod
    def training(cls, frame: Frame) -> "Rows":
        """The fitted rows, as the sampler sees them."""
        no_draws = PredictionDraws({}, 1, np.random.default_rng(0))
        return cls(frame, True, Request(Purpose.LOG_LIK), no_draws, for_sampler=True)

    def predicting(self, request: Request, draws: PredictionDraws) -> "Rows":
        """The same rows, for a prediction."""
        return replace(self, request=request, draws=draws, for_sampler=False, _for_request={})

    def without_autocorrelation(self) -> "Rows":
        return replace(self, request=replace(self.request, incl_autocor=False))

    def __len__(self) -> int:
        return len(self.frame)

    def once(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Something costly that depends on the rows alone, such as a design matrix. The training rows keep theirs."""
        if key not in self._for_rows:
            self._for_rows[key] = compute()
        return cast(Result, self._for_rows[key])

    def once_per_request(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Something that several terms must agree on, such as the random effects of a new level."""
        if key not in self._for_request:
            self._for_request[key] = compute()
        return cast(Result, self._for_request[key])


@dataclass(frozen=True)
class TrainingData:
    """All that a term may learn from."""

    rows: Rows
    data2: Mapping[str, LabelledMatrix]

    @property
    def frame(self) -> Frame:
        return self.rows.frame
