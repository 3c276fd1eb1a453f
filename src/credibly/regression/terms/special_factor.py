"""The interface of mo(), me() and mi(): predictors whose values rest on parameters, and which a slope multiplies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from credibly.formula import Call, Frame, Node
from credibly.kernel.expr import Value
from credibly.model.request import Request
from credibly.records import Stored
from credibly.regression.builder import Builder
from credibly.regression.predictor_info import PredictorInfo
from credibly.regression.rows import Rows


@dataclass(frozen=True)
class StepRange:
    """The whole numbers, or the positions of the levels, that a monotonic effect runs over."""

    least: Annotated[float, Stored("least")]
    steps: Annotated[int, Stored("steps")]


class SpecialFactor:
    node: Node  # the predictor itself
    nodes: Sequence[Node]  # the expressions that every training row must have a value of
    is_categorical = False

    def __init__(self, call: Call) -> None:
        raise NotImplementedError

    def learn(self, frame: Frame) -> StepRange | None:
        return None

    def declare(self, state: StepRange | None, builder: Builder, predictor: PredictorInfo, name: str) -> np.ndarray:
        """Returns a rough value for each training row, from which the slope's size is judged."""
        raise NotImplementedError

    def evaluate(self, rows: Rows) -> Value:
        raise NotImplementedError

    def needs(self, request: Request) -> Sequence[Node]:
        """The expressions that it reads from new data."""
        return self.nodes

    def order(self) -> str:
        """For the summary: the order of its levels, if it has any."""
        return ""
