"""Correlated residuals across responses."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import cast

import numpy as np

from credibly.distributions.multivariate import Correlated
from credibly.distributions.real import Symmetric
from credibly.errors import FormulaError
from credibly.kernel.small_matrices import Lower
from credibly.model.observation import Observation
from credibly.regression.response import Response

HEADING = "Residual Correlations"


def wants_rescor(responses: Sequence[Response], stated: bool | None) -> bool:
    families = {response.family.name for response in responses}
    obstacle = ""
    if len(responses) < 2 or families not in ({"gaussian"}, {"student"}):
        obstacle = "two or more responses, all gaussian or all student"
    elif any(not {"cens", "trunc"}.isdisjoint(response.additions.calls) for response in responses):
        obstacle = "responses that are neither censored nor truncated"
    elif len({response.additions.calls.get("weights") for response in responses}) > 1:
        obstacle = "the same weights() for every response"
    elif any("nu" in response.formulas.sides or "nu" in dict(response.specification.fixed) for response in responses):
        obstacle = "one estimated nu for all responses"
    if stated and obstacle:
        raise FormulaError(f"Residual correlations need {obstacle}. Pass rescor=False.")
    return not obstacle if stated is None else stated


def joined(observations: Sequence[Observation], factor: Lower) -> Observation:
    """One observation of all the responses. A row counts only where all of them do."""
    weights = [each.weights for each in observations if each.weights is not None]
    parts = tuple(cast(Symmetric, each.distribution) for each in observations)  # as `wants_rescor` saw to
    return replace(
        observations[0],
        name=", ".join(each.name for each in observations),
        distribution=Correlated(parts, tuple(map(tuple, factor))),
        y=tuple(each.y for each in observations),
        weights=reduce(np.minimum, weights) if weights else None,
        columns=tuple(each.name for each in observations),
    )
