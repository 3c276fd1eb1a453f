"""Which of a fit's variables a plot shows."""

from collections.abc import Sequence

import numpy as np

from credibly.errors import ArgumentError, ModelError, suggestion
from credibly.fit.fit import Fit
from credibly.fit.namesakes import Namesakes

Names = str | Sequence[str] | None
_MOST_WHEN_NAMED = 16


def chosen_variables(
    fit: Fit, variable: Names, most: int, default: Sequence[str] | None = None
) -> tuple[list[str], str]:
    """The variables to show, and a note if there were too many. An array's name stands for all its members.

    With a `default`, names are taken as that list has them, and otherwise as the summary does.
    """
    if variable is None:
        names = [name for name in default or fit.summary().table.index if np.ptp(fit.draws[name])]
        if not names:
            raise ModelError("Every variable of this fit is a constant, so there is nothing to plot.")
    else:
        asked = [variable] if isinstance(variable, str) or not np.iterable(variable) else variable
        names = list(dict.fromkeys(name for each in asked for name in _members(fit, each)))
        names = names if default else Namesakes.of(fit).meant(names)
        most = max(most, _MOST_WHEN_NAMED)
        if not names:
            raise ArgumentError("`variable` is empty. Name at least one, or leave it out.")
    note = f"These are the first {most} of {len(names):,} variables: choose others with variable=."
    return names[:most], note if len(names) > most else ""


def _members(fit: Fit, name: str) -> list[str]:
    draws = fit.draws
    if not isinstance(name, str):
        raise ArgumentError(f"Variables are chosen by name, not with {name!r:.40}.")
    if name in draws:
        return [name]
    if name in draws.arrays:
        return [draws.names[row] for row in draws.arrays[name].rows.ravel()]
    raise ArgumentError(f"There is no variable {name!r}. {suggestion(name, [*draws.arrays, *draws.names])}")
