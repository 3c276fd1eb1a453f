"""What a saved fit holds. docs/saving.md describes the format.

Each key in the file is declared by a `Stored` on the field that it fills, here and in the classes that these refer to.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from credibly.draws import Draws
from credibly.inference.diagnostics import Attempt
from credibly.inference.settings import Settings
from credibly.model.steps import ModelSteps
from credibly.records import Stored
from credibly.regression.parts import RegressionParts

VERSION = 2


@dataclass(frozen=True, eq=False)
class CheckValues:
    """Figures that the model gave when it was saved, at a few draws. It must give the same when it is loaded."""

    draws: Annotated[np.ndarray, Stored("draws")]  # positions among the fit's draws
    rows: Annotated[np.ndarray, Stored("rows")]  # positions among the fitted rows
    log_lik: Annotated[np.ndarray | None, Stored("log_lik")]  # draws by rows; None if the draws don't give it
    log_prior: Annotated[np.ndarray | None, Stored("log_prior")]


@dataclass(frozen=True, eq=False)
class SavedFit:
    written_by: Annotated[str, Stored("credibly")]  # the version of the package
    model: Annotated[RegressionParts | ModelSteps, Stored("model")]
    draws: Annotated[Draws, Stored("draws")]
    settings: Annotated[Settings, Stored("settings")]
    attempts: Annotated[tuple[Attempt, ...], Stored("attempts")]
    pooled: Annotated[bool, Stored("pooled")]  # whether the draws are those of several imputed data sets
    check_values: Annotated[CheckValues | None, Stored("check_values")]  # format 1 had none
