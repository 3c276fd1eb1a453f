"""The units that an outcome is counted in: trials, a rate's exposure, or an offset."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from credibly.formula import Node, evaluate_node, variables
from credibly.model.structure import Structure
from credibly.wording import number


@dataclass(frozen=True)
class Exposure:
    """What a row's expected outcome is proportional to: its trials, its rate, and its offsets on a log link."""

    trials: Node | None = None
    rate: Node | None = None
    offsets: tuple[Node, ...] = ()
    has_log_link: bool = False

    @classmethod
    def of(cls, structure: Structure) -> "Exposure":
        main = structure.equations[0]
        offsets = tuple(node for part in main.parts if part.kind == "offset" for node in part.nodes)
        return cls(structure.addition("trials"), structure.addition("rate"), offsets, main.link == "log")

    @property
    def columns(self) -> list[str]:
        return [name for node in (self.trials, self.rate, *self.offsets) if node for name in variables(node)]

    def size(self, rows: pd.DataFrame) -> np.ndarray:
        """Each row's exposure, which is 1 if the model has none."""
        size = np.ones(len(rows))
        for node in filter(None, (self.trials, self.rate)):
            size = size * _evaluated(node, rows)
        return size * np.exp(sum(_evaluated(node, rows) for node in self.offsets if self.has_log_link))

    def unit(self, rows: pd.DataFrame) -> str:
        """The words after the response's name, such as " per trial", if they are the same for all these rows."""
        if self.trials is not None:
            trials = np.unique(_evaluated(self.trials, rows))
            return "" if len(trials) > 1 else " per trial" if trials[0] == 1 else f" out of {number(trials[0])}"
        held = {name: rows[name].iloc[0] for name in self.columns if name in rows and rows[name].nunique() == 1}
        if self.rate is not None and list(held.values()) == [1]:
            return f" per unit of {next(iter(held))}"
        settings = ", ".join(f"{name} = {number(value)}" for name, value in held.items())
        return f" at {settings}" if held else ""


def _evaluated(node: Node, rows: pd.DataFrame) -> np.ndarray:
    return evaluate_node(node, {name: rows[name].to_numpy(float) for name in variables(node) if name in rows})
