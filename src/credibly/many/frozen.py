"""The same regression on other values, with nothing learned again."""

from copy import deepcopy

from credibly.formula import Frame, Table
from credibly.regression.regression import Regression


def on_table(model: Regression, table: Table) -> Regression:
    """Default priors, levels, centres, bases and the constants in formulas all stay as they were."""
    frame = Frame.from_state(model.frame.state() | {"table": table.state()})
    return Regression(model.specification, model.priors, frame, deepcopy(model.memory), model.origin)
