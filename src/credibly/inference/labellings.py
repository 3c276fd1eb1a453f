"""Label switching: modes that are one answer, with the parameters' labels exchanged."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from credibly.inference.laplace import NEGLIGIBLE_LOG_MASS, SHALLOW, Mode
from credibly.inference.optimiser import Optimiser

SAME_VALUE = 0.5  # values within this many sds of each other count as equal


def _relabelled(parameters_at: Callable[[Mode], np.ndarray], first: Mode, second: Mode) -> bool:
    """Whether two modes differ only in which parameter has which value, as a mixture's do when components swap.

    A share or a log odds then goes over to its complement. A change of sign alone is a different answer.
    """
    if abs(first.log_mass - second.log_mass) > NEGLIGIBLE_LOG_MASS:
        return False
    (a, errors), (b, others) = parameters_at(first), parameters_at(second)
    close = SAME_VALUE * np.maximum(errors, others)

    changed = np.abs(a - b) > close
    shares = changed & (np.abs(a + b - 1) <= close) & (a > 0) & (b > 0)
    negated = changed & (np.abs(a + b) <= close)

    def are_exchanged(chosen: np.ndarray) -> bool:
        only_signs = (np.abs(a + b) <= close / 10)[chosen & changed].all()
        gaps = np.abs(np.sort(a[chosen]) - np.sort(b[chosen]))
        return not only_signs and bool((gaps <= close[chosen][np.argsort(a[chosen])]).all())

    return any(map(are_exchanged, (np.ones_like(changed), ~shares, ~shares & ~negated)))


def one_labelling_each(
    optimiser: Optimiser, modes: Sequence[Mode], parameters: Sequence[int]
) -> dict[Mode, list[Mode]]:
    """Each mode with all its labellings, by falling mass. `parameters` are places in the recorded values."""

    @cache
    def parameters_at(mode: Mode) -> np.ndarray:
        return mode.recorded(optimiser)[:, list(parameters)]

    copies: list[list[Mode]] = []
    for mode in modes:
        if (same := next((each for each in copies if _relabelled(parameters_at, each[0], mode)), None)) is None:
            copies.append([mode])
        else:
            same.append(mode)

    def first(same: list[Mode]) -> Mode:
        """The labelling whose first parameters are lowest, so that the order of finding them doesn't matter."""
        heaviest = max(mode.log_mass for mode in same)
        if len(same := [mode for mode in same if mode.log_mass > heaviest - SHALLOW / 2]) == 1:
            return same[0]
        values, errors = np.array([parameters_at(mode) for mode in same]).transpose(1, 0, 2)
        for row in range(len(parameters)):
            lowest = values[:, row] <= values[:, row].min() + SAME_VALUE * errors[:, row]
            values, errors, same = values[lowest], errors[lowest], [same[at] for at in np.flatnonzero(lowest)]
        return same[0]

    return dict(sorted(((first(same), same) for same in copies), key=lambda each: -each[0].log_mass))
