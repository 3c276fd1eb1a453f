"""A response's missing values, as parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from credibly.distributions.base import Distribution
from credibly.kernel.graph import inputs_of
from credibly.model.blocks import Given, Parameter


@dataclass(eq=False)
class Imputed(Parameter):
    """They have no prior of their own: the response's distribution, which `model` gives for their rows, is theirs."""

    model: Callable[[], Distribution] | None = None

    def needs(self) -> Sequence[str]:
        return [key for value in self.model().values() for key in inputs_of(value)] if self.model else []

    def simulate(self, rng: np.random.Generator, given: Given, ndraws: int) -> dict[str, np.ndarray]:
        assert self.model is not None
        return {self.key: self.model().evaluated(given).random(rng, (len(self.names), ndraws))}

    def marginals(self) -> dict[str, Distribution]:
        return {}

    def improper(self) -> Sequence[str]:
        return ()
