"""How a chance moves as one assumption varies, and where the recommendation flips."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from credibly.arguments import fraction
from credibly.decisions.assumptions import Assumed, Scenario
from credibly.errors import ArgumentError
from credibly.fit.fit import Fit
from credibly.formula import TableLike
from credibly.wording import joined, number, percent

if TYPE_CHECKING:
    from plotnine import ggplot

_POINTS = 201


@dataclass(frozen=True, repr=False, eq=False)
class BreakEven:
    """The result of `break_even`.

    `table` has the chance at each `value`, and `flips` the values at which it crosses the chance `required`. `chance`
    is the chance at the `assumed` value, if one was given.
    """

    statement: str
    vary: str
    required: float
    table: pd.DataFrame
    flips: tuple[float, ...]
    assumed: float | None
    chance: float | None

    def _describe_flips(self) -> str:
        values, enough = self.table["value"], self.table["chance"].iloc[0] >= self.required
        required = f"the {100 * self.required:.10g}% required"
        if not self.flips:
            return (
                f"The recommendation doesn't flip: the chance {'reaches' if enough else 'stays under'} {required} for "
                f"every {self.vary} from {number(values.iloc[0])} to {number(values.iloc[-1])}."
            )
        side = "below" if enough else "above"
        return (
            f"The recommendation flips at {self.vary} = {joined(map(number, self.flips))}: the chance reaches "
            f"{required} {side} {'that' if len(self.flips) == 1 else 'the first, and changes sides at each'}."
        )

    def __repr__(self) -> str:
        if self.assumed is None or self.chance is None:
            return self._describe_flips()
        now = f"With {self.vary} = {self.assumed:.10g}, the chance that {self.statement} is {percent(self.chance)}."
        return f"{now}\n{self._describe_flips()}"

    def plot(self) -> "ggplot":
        """The chance against the assumption, with the chance required, each flip and the value assumed."""
        from plotnine import aes, annotate, geom_hline, geom_line, geom_vline, scale_y_continuous

        from credibly.plots.style import GREY, OBSERVED, POSTERIOR, figure

        parts = [
            geom_hline(yintercept=self.required, color=GREY, linetype="dashed"),
            geom_vline(xintercept=list(self.flips), color=GREY, linetype="dashed") if self.flips else None,
            geom_line(aes("value", "chance"), color=POSTERIOR, size=1),
            None if self.assumed is None else annotate("point", x=self.assumed, y=self.chance, color=OBSERVED, size=3),
            scale_y_continuous(limits=(0, 1), labels=lambda shares: [f"{share:.0%}" for share in shares]),
        ]
        return figure(self.table, parts, x=self.vary, y="Chance", notes=repr(self).splitlines())


def break_even(
    draws: Fit | TableLike,
    statement: str,
    assume: Assumed = None,
    *,
    vary: str,
    over: Sequence[float],
    required: float = 0.5,
) -> BreakEven:
    """The chance of the statement as the assumption `vary` runs `over` (lowest, highest).

    The recommendation flips where the chance crosses `required`. The other arguments are those of `chance`.
    """
    from scipy.optimize import bisect  # slow to load, and on the way to every fit

    required, ends = fraction("required", required), np.asarray(over)
    if ends.dtype.kind not in "fiu" or ends.shape != (2,) or not -np.inf < ends[0] < ends[1] < np.inf:
        raise ArgumentError(
            f"`over` takes the lowest and the highest value to try, such as (0, 0.2), not {over!r:.40}."
        )
    stated = Scenario(draws, assume).assumed
    scenario = Scenario(draws, {vary: ends.mean()} | stated)
    node = scenario.statement(statement)

    def chance_at(value: float) -> float:
        return float(scenario.evaluate(node, {vary: np.asarray(value)}).mean())

    def side(value: float) -> int:
        return 1 if chance_at(value) >= required else -1

    values = np.linspace(ends[0], ends[1], _POINTS)
    chances = np.array([chance_at(value) for value in values])
    crossings = np.flatnonzero(np.diff(chances >= required))
    flips = tuple(float(bisect(side, values[at], values[at + 1], xtol=np.ptp(ends) * 1e-14)) for at in crossings)
    assumed = float(stated[vary]) if vary in stated and not stated[vary].ndim else None
    table = pd.DataFrame({"value": values, "chance": chances})
    return BreakEven(statement, vary, required, table, flips, assumed, None if assumed is None else chance_at(assumed))
