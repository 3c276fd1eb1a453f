"""All that a regression is built from, and so all that a saved fit holds of one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from credibly.bases.msplines import Baseline
from credibly.draws.labels import Label, labels_from_state, labels_state
from credibly.formula import Frame
from credibly.records import Stored
from credibly.regression.data2 import LabelledMatrix
from credibly.regression.origin import Origin
from credibly.regression.prior import Prior
from credibly.regression.specification import Specification
from credibly.regression.terms.term import TermState


@dataclass(frozen=True, eq=False)
class LearnedResponse:
    """What one response's formulas learned from the training data."""

    categories: Annotated[tuple[Label, ...], Stored("categories", labels_state, labels_from_state)]
    baseline: Annotated[Baseline | None, Stored("baseline")]  # a Cox model's
    terms: Annotated[Mapping[str, Mapping[str, TermState]], Stored("terms")]  # by parameter, and then by term's label


@dataclass(frozen=True, eq=False)
class RegressionParts:
    stored_kind = "regression"
    specification: Annotated[Specification, Stored("formulas")]
    priors: Annotated[tuple[Prior, ...], Stored("priors")]
    frame: Annotated[Frame, Stored("frame")]
    data2: Annotated[Mapping[str, LabelledMatrix], Stored("data2")]
    origin: Annotated[Origin, Stored("origin")]
    learned: Annotated[tuple[LearnedResponse, ...], Stored("learned")]
    default_priors: Annotated[Mapping[str, str], Stored("default_priors")]  # they follow the data's scale
