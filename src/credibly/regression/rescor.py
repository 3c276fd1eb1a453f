"""Correlated residuals across responses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from credibly.distributions.multivariate import Correlated
from credibly.distributions.real import Symmetric
from credibly.errors import FormulaError
from credibly.kernel.expr import Value
from credibly.kernel.small_matrices import Lower
from credibly.model.observation import Observation
from credibly.regression.response_data import ResponseData
from credibly.regression.specification import rescor_obstacle


def wants_rescor(responses: Sequence[ResponseData], stated: bool | None) -> bool:
    """Unless stated, the families alone decide. Nothing else switches the correlations off."""
    families = [response.family for response in responses]
    alike = len({family.distribution for family in families}) == 1
    possible = len(families) > 1 and alike and all(family.has_symmetric_noise for family in families)
    if not (possible if stated is None else stated):
        return False
    obstacle = rescor_obstacle([response.formula.stated for response in responses])
    if obstacle or not possible:
        default = (
            "Several gaussian or student responses have correlated residuals by default. " if stated is None else ""
        )
        raise FormulaError(
            f"{default}Residual correlations need "
            f"{obstacle if possible else 'two or more responses, all gaussian or all student'}. For a model in which "
            "the responses are independent given the predictors, write cb.mvbf(..., rescor=False), or fit each alone."
        )
    return True


def joined(observations: Sequence[Observation], factor: Lower) -> Observation:
    """One observation of all the responses. In each row, those with no weight are integrated out."""
    # `wants_rescor` saw to it that each has one outcome a row, and symmetric noise.
    first, y = observations[0], [cast(Value, each.y) for each in observations]
    margins = tuple(cast(Symmetric, each.distribution) for each in observations)
    distribution, weights = Correlated(margins, tuple(map(tuple, factor))), None
    if any(each.weights is not None for each in observations):
        own = np.array([each.weights_or_ones() for each in observations])
        weights = own.max(axis=0)
        if (absent := own < weights).any():
            # An imputed value on which a mean depends can't be integrated out, so the row is conditional on it.
            conditioned = np.zeros_like(absent)
            for at, each in enumerate(observations):
                if each.provenance and any(each.provenance.predicts(other.provenance) for other in observations):
                    conditioned[at], y[at] = absent[at], each.provenance.completed
            distribution.present, distribution.given = (
                tuple(~absent * 1.0),
                tuple(conditioned * 1.0) if conditioned.any() else (),
            )
    return replace(
        first,
        name=", ".join(each.name for each in observations),
        distribution=distribution,
        y=None if first.y is None else tuple(y),
        weights=weights,
        columns=tuple(each.name for each in observations),
        provenance=None,
    )
