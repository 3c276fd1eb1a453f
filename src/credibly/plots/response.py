"""The response that a plot is about, and the units that it is counted in."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from credibly.fit.observed import Observed
from credibly.formula import Call, Node, evaluate_node, parse, variables
from credibly.formula.nodes import is_call, walk
from credibly.model.structure import Equation, Structure
from credibly.wording import number

if TYPE_CHECKING:
    from credibly.fit.fit import Fit


def structure_of(fit: "Fit", response: Observed) -> Structure:
    return fit.structure()[fit.responses.index(response.name)]


def outcome_labels(response: Observed, data: pd.DataFrame) -> dict[float, str]:
    """The names that the outcome's numbers stand for: its categories, or the "no" and "yes" behind 0 and 1."""
    if response.categories:
        return {position: str(name) for position, name in enumerate(response.categories, 1)}
    if response.name not in data or data[response.name].dtype.kind in "iuf":
        return {}
    values, first_rows = np.unique(response.y, return_index=True)
    return dict(zip(values.tolist(), map(str, data[response.name].iloc[first_rows]), strict=True))


def _expressions(equation: Equation) -> list[Node]:
    """Its special terms, or its non-linear arithmetic."""
    texts = [equation.expression, *(part.text for part in equation.parts if part.kind not in ("group", "offset"))]
    return [parse(text) for text in texts if text]


def predictors_of(structure: Structure) -> set[str]:
    """The names that the response's population-level terms read."""
    names = {name for each in structure.equations for coefficient in each.coefficients for name in coefficient.columns}
    return names | {name for each in structure.equations for node in _expressions(each) for name in variables(node)}


def standard_errors_of(structure: Structure) -> set[str]:
    """The columns that hold nothing but the standard errors of its me() terms."""
    nodes = (node for each in structure.equations for term in _expressions(each) for node in walk(term))
    calls = [node for node in nodes if is_call(node, "me")]
    measured = {name for call in calls for name in variables(_argument(call))}
    return {name for call in calls for name in variables(call)} - measured


@dataclass(frozen=True)
class Exposure:
    """What a row's expected outcome is proportional to: its trials, its rate, and its offsets on a log link."""

    trials: Node | None = None
    rate: Node | None = None
    offsets: tuple[Node, ...] = ()
    logged: bool = False

    @classmethod
    def of(cls, structure: Structure) -> "Exposure":
        additions, main = structure.additions, structure.equations[0]
        trials, rate = (_argument(parse(additions[name])) if name in additions else None for name in ("trials", "rate"))
        offsets = tuple(parse(part.text) for part in main.parts if part.kind == "offset")
        return cls(trials, rate, offsets, main.link == "log")

    @property
    def columns(self) -> list[str]:
        return [name for node in (self.trials, self.rate, *self.offsets) if node for name in variables(node)]

    def size(self, rows: pd.DataFrame) -> np.ndarray:
        size = np.ones(len(rows))
        for node in filter(None, (self.trials, self.rate)):
            size = size * _evaluated(node, rows)
        return size * np.exp(sum(_evaluated(node, rows) for node in self.offsets if self.logged))

    def unit(self, rows: pd.DataFrame) -> str:
        """The words after the response's name, such as " per trial", if they are the same for all these rows."""
        if self.trials is not None:
            trials = np.unique(_evaluated(self.trials, rows))
            return "" if len(trials) > 1 else " per trial" if trials[0] == 1 else f" out of {number(trials[0])}"
        held = {name: rows[name].iloc[0] for name in self.columns if name in rows and rows[name].nunique() == 1}
        if self.rate is not None and list(held.values()) == [1]:
            return f" per unit of {next(iter(held))}"
        return " at " * bool(held) + ", ".join(f"{name} = {number(value)}" for name, value in held.items())


def _argument(call: Node) -> Node:
    assert isinstance(call, Call)
    return dict(call.keywords).get("x") or call.args[0]


def _evaluated(node: Node, rows: pd.DataFrame) -> np.ndarray:
    return evaluate_node(node, {name: rows[name].to_numpy(float) for name in variables(node) if name in rows})
