"""Label switching: modes that are one answer, with the parameters' labels exchanged."""

from collections.abc import Sequence

import numpy as np

from credibly.sampler.start import NEGLIGIBLE_LOG_MASS, SHALLOW, Climber, Mode

SAME_VALUE = 0.5  # in sds


def _relabelled(climber: Climber, first: Mode, second: Mode) -> bool:
    """Whether two modes differ only in which parameter has which value, as a mixture's do when components swap.

    A share or a log odds then goes over to its complement. A change of sign alone is a different answer.
    """
    if abs(first.log_mass - second.log_mass) > NEGLIGIBLE_LOG_MASS or not (rows := list(climber.target.sampled)):
        return False
    (a, errors), (b, others) = (np.array(climber.recorded(mode))[:, rows] for mode in (first, second))
    close = SAME_VALUE * np.maximum(errors, others)

    changed = np.abs(a - b) > close
    shares = changed & (np.abs(a + b - 1) <= close) & (a > 0) & (b > 0)
    negated = changed & (np.abs(a + b) <= close)

    def are_exchanged(chosen: np.ndarray) -> bool:
        only_signs = (np.abs(a + b) <= close / 10)[chosen & changed].all()
        gaps = np.abs(np.sort(a[chosen]) - np.sort(b[chosen]))
        return not only_signs and bool((gaps <= close[chosen][np.argsort(a[chosen])]).all())

    return any(map(are_exchanged, (np.ones_like(changed), ~shares, ~shares & ~negated)))


def one_labelling_each(climber: Climber, modes: Sequence[Mode]) -> dict[Mode, list[Mode]]:
    """Each mode with all its labellings, by falling mass. The one kept doesn't depend on the order of finding."""
    copies: list[list[Mode]] = []
    for mode in modes:
        if (same := next((each for each in copies if _relabelled(climber, each[0], mode)), None)) is None:
            copies.append([mode])
        else:
            same.append(mode)

    def first(same: list[Mode]) -> Mode:
        heaviest = max(mode.log_mass for mode in same)
        if len(same := [mode for mode in same if mode.log_mass > heaviest - SHALLOW / 2]) == 1:
            return same[0]
        values, errors = np.array([climber.recorded(mode) for mode in same]).transpose(1, 0, 2)
        for row in climber.target.sampled:
            lowest = values[:, row] <= values[:, row].min() + SAME_VALUE * errors[:, row]
            values, errors, same = values[lowest], errors[lowest], [same[at] for at in np.flatnonzero(lowest)]
        return same[0]

    return dict(sorted(((first(same), same) for same in copies), key=lambda each: -each[0].log_mass))
