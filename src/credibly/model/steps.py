"""The calls that declared a `Model`, from which it is built again when it is copied or loaded."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar

import pandas as pd

from credibly.draws.labels import Label, labels_from_state, labels_state
from credibly.families.catalogue import family_from_state, family_state
from credibly.families.family import Family
from credibly.formula.index import index_from_state, index_state
from credibly.records import Record, Stored

Levels = tuple[Label, ...] | None
_LEVELS = Stored(
    "levels", lambda levels: levels and labels_state(levels), lambda saved: saved and labels_from_state(saved)
)
_INDEXES = Stored(
    "indexes",
    lambda indexes: {name: None if index is None else index_state(index) for name, index in indexes.items()},
    lambda saved: {name: None if index is None else index_from_state(index) for name, index in saved.items()},
)


@dataclass(frozen=True, eq=False)
class _Step:
    """`values` is the stored graph of the call's numeric arguments, whose elements are already paired by position."""

    noun: ClassVar[str]  # what messages call the thing that it declares
    name: Annotated[str, Stored("name")]
    values: Annotated[Record, Stored("values", dict, dict)]


@dataclass(frozen=True, eq=False)
class ParamStep(_Step):
    stored_kind, noun = "param", "parameter"
    prior: Annotated[str, Stored("prior")]
    size: Annotated[int | None, Stored("size")]
    levels: Annotated[Levels, _LEVELS]


@dataclass(frozen=True, eq=False)
class DerivedStep(_Step):
    stored_kind, noun = "derived", "quantity"
    levels: Annotated[Levels, _LEVELS]


@dataclass(frozen=True, eq=False)
class ObserveStep(_Step):
    stored_kind, noun = "observe", "observation"
    family: Annotated[Family, Stored("family", family_state, family_from_state)]


Step = ParamStep | DerivedStep | ObserveStep


@dataclass(frozen=True, eq=False)
class ModelSteps:
    """All that a `Model` is built from, and so all that a saved fit holds of one."""

    stored_kind = "model"
    steps: Annotated[tuple[Step, ...], Stored("steps")]
    flat: Annotated[tuple[str, ...], Stored("flattened")]  # the variables whose priors are to count as flat
    indexes: Annotated[Mapping[str, pd.Index | None], _INDEXES]  # of each observation's outcomes
