"""What a fit needs from the thing that it was fitted from: a regression, or a model told as a story."""

from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd

from credibly.model.graph import ModelGraph
from credibly.model.observation import Observation
from credibly.model.structure import Structure

Purpose = Literal["linpred", "epred", "predict", "log_lik", "outcome", "weights"]
MARGINAL = "marginal"  # the re_formula that averages over the population of groups
PRIOR_COLUMNS = ("prior", "class", "coef", "group", "resp", "dpar", "nlpar", "lb", "ub", "source")


@dataclass(frozen=True)
class Changes:
    """What to do to the rows before predicting for them. Under me() or mi(), it is done to the true values."""

    values: Mapping[str, object] = field(default_factory=dict)  # one for every row, by column
    shifts: Mapping[str, np.ndarray | float] = field(default_factory=dict)  # to add to each row, by column
    for_slope: bool = False  # whether step functions keep the values that they have without the shifts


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
    nonlinear: bool = False  # whether `dpar` was asked for as a non-linear parameter
    fitted_groups: frozenset[str] = frozenset()  # those that re_formula="marginal" leaves at their fitted effects
    changes: Changes = Changes()
    fitted_rows: bool = False  # whether `newdata` is the fitted rows, whose unknown true values have draws


@dataclass(frozen=True)
class Columns:
    """The part that the data's columns play."""

    effects: tuple[tuple[str, ...], ...] = ()  # each predictor, and each pair that interacts
    categorical: tuple[str, ...] = ()
    exposures: tuple[str, ...] = ()  # such as trials: set to 1, they give a prediction for each unit
    stepwise: tuple[str, ...] = ()  # those at whose values a prediction may jump
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # the columns that make each grouping
    roles: Mapping[str, "Roles"] = field(default_factory=dict)  # by response

    @property
    def explanatory(self) -> list[str]:
        """The predictors of every response, and the columns that make the groupings."""
        predictors = [name for each in self.roles.values() for name in each.predictors]
        return predictors + [name for factors in self.groups.values() for name in factors]


@dataclass(frozen=True)
class Roles:
    """The columns and groupings that bear on one response."""

    predictors: tuple[str, ...] = ()  # with offsets, exposures and the columns of group-level slopes
    groups: tuple[str, ...] = ()
    weights: tuple[str, ...] = ()
    log_base: float | None = None  # if the response is a logarithm, its base


class ModelDefinition(Protocol):
    @property
    def graph(self) -> ModelGraph:
        """Its parameters, priors and variables."""

    @property
    def nobs(self) -> int: ...

    @property
    def index(self) -> pd.Index:
        """The user's labels of the rows used."""

    @property
    def read_options(self) -> dict[str, Any]:
        """How `read_data` read the data's file. It is empty for data from anywhere else."""

    def posterior(self, keep: np.ndarray | None = None) -> ModelGraph:
        """The story to sample, with only the rows under the mask observed. An improper posterior is refused."""

    def observations(
        self, request: Request, given: MutableMapping[str, np.ndarray], rng: np.random.Generator
    ) -> Sequence[Observation]:
        """The outcomes in terms of the draws, to which it adds any that it has to simulate."""

    def refined(self, given: Mapping[str, np.ndarray]) -> "ModelDefinition | None":
        """The same model with a finer approximation, if these draws show that it needs one."""

    def without_prior(self, name: str) -> "ModelDefinition":
        """The same model, with a flat prior on this variable."""

    def cache_key(self) -> dict[str, Any]:
        """All that the posterior depends on, in parts named for the user, as JSON values and arrays."""

    def fingerprint(self) -> int:
        """A number that tells this model and data from others, for a random stream of their own."""

    def structure(self) -> list[Structure]: ...

    def columns(self) -> "Columns": ...

    def data(self) -> pd.DataFrame:
        """The rows and columns used."""

    def header(self) -> list[tuple[str, str]]:
        """The labelled lines that open the summary."""

    def prior_table(self) -> pd.DataFrame: ...

    def state(self) -> dict[str, Any]:
        """All that is needed to build it again, as JSON values and arrays."""
