"""The words on a plot of conditional effects: the title of its y axis, and the notes beneath it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from credibly.effects.conditional import ConditionalEffects
from credibly.effects.labels import outcome_labels, value_labels
from credibly.model.request import Purpose
from credibly.plots.text import width_label

_MEANINGS = {
    Purpose.EPRED: "for the average: single outcomes vary more",
    Purpose.PREDICT: "for single outcomes",
    Purpose.LINPRED: "for the linear predictor",
}
_MOST_HELD = 8


def y_title(result: ConditionalEffects, table: pd.DataFrame) -> str:
    target, response = result.target, result.target.response
    if target.purpose is Purpose.LINPRED:
        return f"Linear predictor of {target.parameter or response.name}"
    if not target.is_on_outcome_scale:
        return "Hazard ratio" if target.is_hazard_ratio else str(target.parameter)
    unit = result.exposure.unit(table)
    if response.categories:
        return "Probability" if response.y.ndim == 1 else f"Count{unit}" if unit else "Average value"
    event = outcome_labels(response, result.data).get(1)
    return f"P({response.name} = {event})" if event else response.name + unit


def notes(result: ConditionalEffects, prob: float, *, prior_only: bool) -> list[str]:
    """How to read the plot, and what the other columns were set to."""
    target, lines = result.target, len(result.estimates[0].single_draws)
    spread = f"{lines} plausible lines" if lines else f"{width_label(prob)} interval"
    meaning = "" if target.parameter or target.response.categories else f" {_MEANINGS[target.purpose]}"
    found = [f"{'Prior' if prior_only else 'Posterior'} median and {spread}{meaning}."]
    if held := [f"{name} = {value_labels([value])[0]}" for name, value in result.held.items()]:
        more = f" and {len(held) - _MOST_HELD} more" if len(held) > _MOST_HELD else ""
        found.append(f"Unless varied, {', '.join(held[:_MOST_HELD])}{more}.")
    if result.groups_left_out:
        found.append(
            f"{'Other group' if result.groups_shown else 'Group'} effects are left out, as for a typical group."
        )
    if (count := len(result.estimates)) < result.available:
        found.append(f"These are the first {count} of {result.available} effects: choose others with effects=.")
    if target.is_hazard_ratio:
        found.append("Ratios are to numbers at their means and categories at their first levels.")
    if result.uses_true_values:
        found.append("Predictors measured with error stand at their true values.")
    return found


def about_points(result: ConditionalEffects, shown: int) -> Iterator[str]:
    if shown < len(result.data):
        yield f"Points show {shown:,} of {len(result.data):,} rows."
    if np.ptp(result.exposure.size(result.data)):
        yield "Points are rescaled to the same exposure."
    if result.target.response.censoring is not None:
        yield "Censored points stand at their limits."
