"""What a fit needs from its model, whether that is a regression or a `Model` that the user declared step by step."""

from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from credibly.distributions.base import REAL, Support
from credibly.model.blocks import Values
from credibly.model.columns import Columns
from credibly.model.graph import ModelGraph
from credibly.model.observation import Observation
from credibly.model.request import Request
from credibly.model.structure import Structure
from credibly.records import Record

PRIOR_COLUMNS = ("prior", "class", "coef", "group", "resp", "dpar", "nlpar", "lb", "ub", "source")


@dataclass(frozen=True)
class PriorText:
    """The prior that one variable got, as it is written."""

    text: str
    lb: str = ""
    ub: str = ""
    by_user: bool = True  # false for a default
    support: Support = REAL  # the variable's own range, which no prior chose


class ModelDefinition(Protocol):
    """A model with its data and its priors. It never changes."""

    # For sampling

    @property
    def graph(self) -> ModelGraph:
        """Its parameters, priors and variables."""

    def posterior(self, keep: np.ndarray | None = None) -> ModelGraph:
        """The graph with the likelihood of the rows under `keep`. An improper posterior is refused."""

    def probe(self) -> "ModelDefinition | None":
        """The model with a much finer approximation, if its own could miss detail altogether."""

    def refined(self, draws: Values, probe_mode: Values | None) -> "ModelDefinition | None":
        """The model with a finer approximation, if its draws or the mode of its probe show that it needs one."""

    def without_prior(self, name: str) -> "ModelDefinition":
        """The same model, with a flat prior on this variable."""

    def cache_key(self) -> dict[str, Record]:
        """All that the posterior depends on, in parts that are named for the user."""

    def fingerprint(self) -> int:
        """A number that tells this model and data from others, for a random stream of their own."""

    # For predicting

    def observations(
        self, request: Request, draws: MutableMapping[str, np.ndarray], rng: np.random.Generator
    ) -> Sequence[Observation]:
        """Each response's distribution in terms of the draws, to which this adds any that it has to simulate."""

    def observed(self, newdata: object = None, resp: str | None = None) -> Sequence[Observation]:
        """Each response's outcomes, with no distribution."""

    def row_weights(self, newdata: object = None, resp: str | None = None) -> list[np.ndarray]:
        """Each response's weights. They are 1 where it has none, or the new data lacks their column."""

    # For describing

    @property
    def nobs(self) -> int: ...

    @property
    def dropped(self) -> int:
        """How many rows were left out for missing values."""

    @property
    def index(self) -> pd.Index:
        """The user's labels of the rows used."""

    @property
    def read_options(self) -> dict[str, Record]:
        """How `read_data` read the data's file. It is empty for data from anywhere else."""

    def lines(self) -> list[str]:
        """The model as the user wrote it."""

    def structure(self) -> list[Structure]: ...

    def columns(self) -> Columns: ...

    def data(self) -> pd.DataFrame:
        """The rows and columns used."""

    def header(self) -> list[tuple[str, str]]:
        """The labelled lines that open the summary."""

    def prior_table(self) -> pd.DataFrame: ...

    def prior_texts(self) -> Mapping[str, PriorText]:
        """The prior of each variable that can be given one, by the variable's name."""
