"""The few parts of a fit that predictions and tables are computed from."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from credibly.draws import Draws
from credibly.fit.info import ModelInfo
from credibly.inference.settings import Settings
from credibly.model.definition import ModelDefinition


class FittedModel(Protocol):
    """A model with its draws. A `Fit` is one, so the modules that its methods call needn't know of that class."""

    @property
    def model(self) -> ModelDefinition: ...

    @property
    def draws(self) -> Draws: ...

    @property
    def settings(self) -> Settings: ...

    @property
    def info(self) -> ModelInfo: ...


def parameter_names(model: ModelDefinition, draws: Draws) -> tuple[str, ...]:
    """The model's own variables that have draws, which leaves out lprior and the sampler's records."""
    return tuple(name for name in model.graph.names() if name in draws)


def draws_of(draws: Draws, names: Iterable[str]) -> np.ndarray:
    """The draws of these variables, a row each."""
    return draws.values[[draws.row(name) for name in names]]
