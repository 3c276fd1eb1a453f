"""Refuse a gap in a series wherever the model has no exact answer across it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from credibly.distributions.real import Normal
from credibly.errors import DataError
from credibly.formula import Frame
from credibly.formula.columns import stored
from credibly.formula.nodes import variables_in
from credibly.regression.terms.steps import Steps
from credibly.regression.terms.timeline import Clock, Timeline

if TYPE_CHECKING:
    from credibly.regression.response import Response


@dataclass(frozen=True)
class GapCheck:
    """For the `steps` that lead to the rows of `frame`, which are the training rows or new ones."""

    clock: Clock
    response: "Response"
    frame: Frame
    steps: Steps

    def require_exact(self, rescor: bool) -> None:
        """The Kalman filter is exact only for normal innovations of known variance, one response at a time."""
        after_gap, family = self.steps.after_gap, self.response.family
        obstacles = {
            (f"the {family.name} family", "use the gaussian family"): family.distribution is not Normal,
            ("correlated residuals", "pass rescor=False"): rescor,
        }
        for (cause, other_way), present in obstacles.items():
            if present and after_gap.any():
                raise DataError(
                    f"{self._first(after_gap)}, and {self.clock.label} has no exact likelihood across a gap with "
                    f"{cause}. {self._way_out}, or {other_way}."
                )
        self.require_one_sigma(after_gap)

    def require_one_sigma(self, marked: np.ndarray) -> None:
        """A step with no row has the sigma of its series, so the series of the marked steps must have just one."""
        response = self.response
        nodes = [node for name in response.involved(["sigma"]) for node in response.predictors[name].nodes]
        nodes += [response.additions.arguments["se"]["x"]] if "se" in response.additions else []
        for frame in dict.fromkeys([self.clock.frame, self.frame] if nodes and marked.any() else []):
            line = Timeline(self.clock.series(frame), np.arange(len(frame)))
            for name in (name for name in variables_in(nodes) if name in frame.table):
                values = stored(frame.table[name])
                varying = line.series[values != values[line.previous]]
                if (unknown := marked & np.isin(self.steps.series, varying)).any():
                    raise DataError(
                        f"{self._first(unknown)}. {self.clock.label} needs the sd of every step's noise, but that "
                        f"changes with {name!r}, which a gap lacks. {self._way_out}."
                    )

    def _first(self, marked: np.ndarray) -> str:
        row = self.frame.table.rows[self.steps.next_rows[np.argmax(marked)]] + 1
        return f"The series has a gap before row {row}{' of the new data' * (self.frame is not self.clock.frame)}"

    @property
    def _way_out(self) -> str:
        if self.frame is not self.clock.frame:
            return "Give the new data a row for every step, with outcomes up to a point and none after it"
        return (
            f"Give every step a row, with all but the outcome filled in, and write '{self.response.label} | mi() ~ "
            "...' to estimate the missing outcomes"
        )
