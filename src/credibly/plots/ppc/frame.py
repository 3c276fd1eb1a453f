"""What the figures of all predictive checks share: the legend, a panel for each group, and the notes."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from plotnine import ggplot

from credibly.plots.parts import Panels
from credibly.plots.ppc.comparison import Comparison
from credibly.plots.style import OBSERVED, draws_colour, figure, legend, panel_columns, size_for

SEEN, SIMULATED = "Observed", "Simulated"


def joined(check: Comparison, tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    groups = pd.CategoricalDtype([label for label, _ in check.by_group()])
    return pd.concat(tables, ignore_index=True).astype({"group": groups})


def split(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The observed rows and the simulated ones."""
    return table[table["source"] == SEEN], table[table["source"] == SIMULATED]


def framed(
    check: Comparison,
    table: pd.DataFrame,
    parts: Sequence[Any],
    reading: str,
    *,
    scales: str | None = "fixed",
    keyed: bool = True,
    **options: Any,
) -> ggplot:
    """`scales` is how the groups' panels share their axes, or None if the parts hold panels of their own."""
    panels, fit = len(check.by_group()), check.fit
    parts = [*parts, *(legend({SEEN: OBSERVED, SIMULATED: draws_colour(fit)}) if keyed else ())]
    if check.groups != [""] and scales:
        parts.append(Panels("group", panel_columns(panels), scales))
    count = f"{check.ndraws:,} data sets were" if (check.ndraws or 0) > 1 else "The outcomes were"
    source = f"{count} simulated from the {'priors alone' if fit.prior_only else 'posterior'}."
    options.setdefault("size", size_for(panels))
    return figure(table, parts, notes=[source, reading, *check.notes], **options)


def resemblance(check: Comparison) -> str:
    if check.fit.prior_only:
        return "Sensible priors cover the plausible values, and few absurd ones."
    return "If the model fits, the observed data look like one of them."
