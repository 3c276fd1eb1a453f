"""The expected value of each option, and of knowing the truth before choosing."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from credibly.decisions.assumptions import Assumed, Scenario
from credibly.draws.intervals import UNSTABLE_MEAN, unstable_means
from credibly.errors import ArgumentError
from credibly.fit.fit import Fit
from credibly.formula import TableLike
from credibly.wording import number, percent


@dataclass(frozen=True, repr=False, eq=False)
class ExpectedValues:
    """The result of `expected_values`.

    `table` has a row for each option, the best first. `perfect_information` is the most that research could add.
    """

    table: pd.DataFrame
    best: str
    perfect_information: float

    def __repr__(self) -> str:
        shown = self.table.to_string(float_format=number, formatters={"chance_best": percent})
        worth = (
            f"Knowing the truth before choosing would add {number(self.perfect_information)} on average, so no further "
            "research is worth more than that."
            if self.perfect_information
            else "No draw favours another option, so further research is unlikely to change the choice."
        )
        return f"{shown}\n\n{self.best} has the highest expected value.\n{worth}"


def expected_values(
    draws: Fit | TableLike, options: Mapping[str, str | float], assume: Assumed = None
) -> ExpectedValues:
    """Weigh options by their payoffs, where more is better: {"train": "b_x * margin - cost", "wait": 0}.

    `lower` and `upper` are each payoff's central 95% interval. The other arguments are those of `chance`.
    """
    if not isinstance(options, Mapping) or len(options) < 2:
        raise ArgumentError("Name at least two options and their payoffs, such as {'act': 'b_x - cost', 'wait': 0}.")
    scenario = Scenario(draws, assume)
    nodes = [scenario.parse(str(payoff)) for payoff in options.values()]
    scenario.require_used(nodes)
    payoffs = np.array([scenario.evaluate(node) for node in nodes], dtype=float)
    for name, finite in zip(options, np.isfinite(payoffs).all(axis=1), strict=True):
        if not finite:
            raise ArgumentError(f"The payoff of {name!r} is infinite in some draws, so it has no expected value.")
    for name, unstable in zip(options, unstable_means(np.sort(payoffs)), strict=True):
        if unstable:
            raise ArgumentError(
                f"The payoff of {name!r} has no usable expected value. {UNSTABLE_MEAN} Narrow the priors that allow "
                "such draws, as that of a group's sd may, or cap the payoff with pmin() and pmax()."
            )
    highest = payoffs.max(axis=0)
    wins = payoffs == highest
    lower, upper = np.quantile(payoffs, [0.025, 0.975], axis=1)
    columns = {
        "expected_value": payoffs.mean(axis=1),
        "lower": lower,
        "upper": upper,
        "chance_best": (wins / wins.sum(axis=0)).mean(axis=1),
        "expected_regret": (highest - payoffs).mean(axis=1),
    }
    table = pd.DataFrame(columns, index=pd.Index(options, name="option"))
    table = table.sort_values("expected_value", ascending=False, kind="stable")
    return ExpectedValues(table, table.index[0], float(table["expected_regret"].iloc[0]))
