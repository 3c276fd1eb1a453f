"""Refuse a gap in a series wherever the model has no exact answer across it."""

from dataclasses import dataclass

import numpy as np

from credibly.distributions.real import Normal
from credibly.errors import DataError
from credibly.formula.columns import stored
from credibly.formula.nodes import variables_in
from credibly.regression.rows import Rows
from credibly.regression.terms.clock import Clock
from credibly.regression.terms.row_covariance import IndependentModel
from credibly.regression.terms.steps import Steps
from credibly.regression.terms.timeline import Timeline


@dataclass(frozen=True)
class GapCheck:
    """For the `steps` that lead to the `rows`, which are the training rows or new ones."""

    clock: Clock
    model: IndependentModel
    rows: Rows
    steps: Steps

    def require_exact(self, rescor: bool) -> None:
        """The Kalman filter is exact only for normal innovations of known variance, one response at a time."""
        after_gap, family = self.steps.after_gap, self.model.family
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
        nodes = self.model.spread_nodes
        for frame in dict.fromkeys([self.clock.frame, self.rows.frame] if nodes and marked.any() else []):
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
        row = self.rows.frame.table.rows[self.steps.next_rows[np.argmax(marked)]] + 1
        return f"The series has a gap before row {row}{'' if self.rows.is_training else ' of the new data'}"

    @property
    def _way_out(self) -> str:
        if not self.rows.is_training:
            return "Give the new data a row for every step, with outcomes up to a point and none after it"
        return (
            f"Give every step a row, with all but the outcome filled in, and write '{self.model.label} | mi() ~ "
            "...' to estimate the missing outcomes"
        )
