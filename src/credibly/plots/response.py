"""The response that a plot is about, and the units that it is counted in."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from credibly.errors import ArgumentError, FormulaError, listing, suggestion
from credibly.formula import Call, Node, deparse, evaluate_node, read_formula, variables
from credibly.plots.text import number

if TYPE_CHECKING:
    from credibly.checks.checked import Checked


def response_label(fit: "Checked", resp: str | None) -> str:
    if resp is None and len(fit.responses) > 1:
        raise ArgumentError(f"The model has the responses {listing(fit.responses)}. Choose one with resp=.")
    if resp is not None and resp not in fit.responses:
        raise ArgumentError(f"The model has no response {resp!r}. {suggestion(resp, fit.responses)}")
    return resp or fit.response_name


def outcome_labels(fit: "Checked", label: str, y: np.ndarray, data: pd.DataFrame) -> dict[float, str]:
    """The names that the outcome's numbers stand for: its categories, or the "no" and "yes" behind 0 and 1."""
    if fit.categories:
        return {position: str(name) for position, name in enumerate(fit.categories, 1)}
    if label not in data or len(data) != len(y) or data[label].dtype.kind in "iuf":
        return {}
    values, first_rows = np.unique(y, return_index=True)
    return dict(zip(values.tolist(), map(str, data[label].iloc[first_rows]), strict=True))


@dataclass(frozen=True)
class Exposure:
    """What a row's expected outcome is proportional to: its trials, its rate, and its offsets on a log link."""

    trials: Node | None = None
    rate: Node | None = None
    offsets: tuple[Node, ...] = ()
    logged: bool = False

    @classmethod
    def of(cls, fit: "Checked", label: str, columns: list[str]) -> "Exposure":
        header = dict(fit.summary().header)
        for line in header.get("Formula", "").splitlines():
            try:
                formula = read_formula(line, columns)
            except FormulaError:  # a non-linear formula names parameters that aren't columns
                continue
            if formula.response is not None and deparse(formula.response) == label:
                trials, rate = (_argument(formula.additions.get(name)) for name in ("trials", "rate"))
                logged = header.get("Links", "").split(";")[0].endswith("= log")
                return cls(trials, rate, formula.predictor.offsets, logged)
        return cls()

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


def _argument(call: Call | None) -> Node | None:
    return None if call is None else [*call.args, *dict(call.keywords).values()][0]


def _evaluated(node: Node, rows: pd.DataFrame) -> np.ndarray:
    return evaluate_node(node, {name: rows[name].to_numpy(float) for name in variables(node) if name in rows})
