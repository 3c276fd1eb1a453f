"""The plot of a calibration's ranks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from plotnine import aes, facet_wrap, geom_line, geom_ribbon, ggplot

from credibly.errors import ArgumentError, suggestion
from credibly.many.uniformity import RANKS, Uniform
from credibly.plots.style import GREY, LIKELIHOOD, POSTERIOR, figure, legend, panel_columns, size_for
from credibly.plots.text import plain

MOST_PANELS = 9


def plot_calibration(
    all_ranks: pd.DataFrame, table: pd.DataFrame, false_alarm: float, verdict: str, variable: str | Sequence[str] | None
) -> ggplot:
    """The first four arguments are a `Calibration`'s `ranks`, `table`, `false_alarm` and `verdict`."""
    names = [variable] if isinstance(variable, str) else list(variable or table.index[:MOST_PANELS])
    tests = {count: Uniform(count, RANKS) for count in set(all_ranks.count())}
    bands = {count: test.band(false_alarm / len(table)) for count, test in tests.items()}
    panels = []
    for name in names:
        if name not in table.index:
            raise ArgumentError(f"There is no quantity {name!r}. {suggestion(name, table.index)}")
        ranks = all_ranks[name].dropna().to_numpy(np.intp)
        test = tests[len(ranks)]
        counts = zip(("y", "lower", "upper"), (test.cumulative_counts(ranks), *bands[len(ranks)]), strict=True)
        labels = {"panel": plain(name), "ranks": "uniform" if table["uniform"][name] else "not uniform"}
        panels.append(
            pd.DataFrame({"x": test.shares, **labels} | {key: y / len(ranks) - test.shares for key, y in counts})
        )
    data = pd.concat(panels, ignore_index=True)
    data["panel"] = pd.Categorical(data["panel"], data["panel"].unique())
    parts = [
        geom_ribbon(aes("x", ymin="lower", ymax="upper"), fill=GREY, alpha=0.25),
        geom_line(aes("x", "y", color="ranks")),
        *legend({"uniform": POSTERIOR, "not uniform": LIKELIHOOD}, shown=()),
        facet_wrap("panel", ncol=panel_columns(len(names))),
    ]
    shape = "A hump means that the posterior lies too high, a dip too low, and a hump then a dip that it is too narrow."
    return figure(
        data,
        parts,
        x="Rank of the truth, as a share of the draws",
        y="ECDF minus uniform",
        notes=[verdict, shape],
        size=size_for(len(names)),
    )
