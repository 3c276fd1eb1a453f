"""What a fit needs from the thing that it was fitted from: a regression, or a model told as a story."""

from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd

from credibly.model.observation import Observation
from credibly.model.story import Story
from credibly.model.structure import Structure

Purpose = Literal["linpred", "epred", "predict", "log_lik", "outcome"]
PRIOR_COLUMNS = ("prior", "class", "coef", "group", "resp", "dpar", "nlpar", "lb", "ub", "source")


@dataclass(frozen=True)
class Request:
    """What is to be predicted. The purpose decides which columns new data must have."""

    purpose: Purpose
    newdata: Any = None
    re_formula: str | None = None
    allow_new_levels: bool = False
    sample_new_levels: str = "gaussian"
    dpar: str | None = None
    resp: str | None = None
    incl_autocor: bool = True
    ndraws: int = 1


@dataclass(frozen=True)
class Columns:
    """The part that the data's columns play."""

    effects: tuple[tuple[str, ...], ...] = ()  # each predictor, and each pair that interacts
    categorical: tuple[str, ...] = ()
    exposures: tuple[str, ...] = ()  # such as trials: set to 1, they give a prediction for each unit


class Source(Protocol):
    @property
    def outline(self) -> Story:
        """Its parameters, priors and variables."""

    @property
    def nobs(self) -> int: ...

    @property
    def index(self) -> pd.Index:
        """The user's labels of the rows used."""

    @property
    def read_options(self) -> dict[str, Any]:
        """How `read_data` read the data's file. It is empty for data from anywhere else."""

    def posterior(self, keep: np.ndarray | None = None) -> Story:
        """The story to sample, with only the rows under the mask observed. An improper posterior is refused."""

    def observations(
        self, request: Request, given: MutableMapping[str, np.ndarray], rng: np.random.Generator
    ) -> Sequence[Observation]:
        """The outcomes in terms of the draws, to which it adds any that it has to simulate."""

    def refined(self, given: Mapping[str, np.ndarray]) -> "Source | None":
        """The same model with a finer approximation, if these draws show that it needs one."""

    def without_prior(self, name: str) -> "Source":
        """The same model, with a flat prior on this variable."""

    def ingredients(self) -> dict[str, Any]:
        """All that the posterior depends on, in parts named for the user, as JSON values and arrays."""

    def structure(self) -> list[Structure]: ...

    def columns(self) -> "Columns": ...

    def data(self) -> pd.DataFrame:
        """The rows and columns used."""

    def header(self) -> list[tuple[str, str]]:
        """The labelled lines that open the summary."""

    def prior_table(self) -> pd.DataFrame: ...

    def state(self) -> dict[str, Any]:
        """All that is needed to build it again, as JSON values and arrays."""
