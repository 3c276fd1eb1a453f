"""What is to be predicted, for which rows, and with which of the model's terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

import numpy as np

from credibly.errors import ArgumentError
from credibly.formula import Node, read_formula

MARGINAL = "marginal"  # the re_formula that averages over the population of groups
NO_GROUPS = ("NA", "~0", "~1")
GroupEffect = tuple[frozenset[str], frozenset[Node]]  # the grouping columns, and the factors of a term that varies


class Purpose(Enum):
    """The quantity to predict. It decides which columns new data must have."""

    LINPRED = auto()
    EPRED = auto()
    PREDICT = auto()
    LOG_LIK = auto()

    @property
    def needs_distribution(self) -> bool:
        """Whether it rests on all the family's parameters, and not on one predictor alone."""
        return self is not Purpose.LINPRED

    @property
    def is_about_single_outcomes(self) -> bool:
        """Whether it rests on how outcomes scatter about their mean."""
        return self in (Purpose.PREDICT, Purpose.LOG_LIK)

    @property
    def needs_outcomes(self) -> bool:
        return self is Purpose.LOG_LIK


class NewLevels(Enum):
    """Where the effects of a group that the fit hasn't seen come from. The values are brms's."""

    FITTED_NORMAL = "gaussian"
    ANY_LEVEL_IN_EACH_DRAW = "uncertainty"
    ONE_FITTED_LEVEL = "old_levels"


@dataclass(frozen=True)
class Changes:
    """What to do to the rows before predicting for them. Under me() or mi(), it is done to the true values."""

    values: Mapping[str, object] = field(default_factory=dict)  # one for every row, by column
    shifts: Mapping[str, np.ndarray | float] = field(default_factory=dict)  # to add to each row, by column
    for_slope: bool = False  # whether step functions keep the values that they have without the shifts


@dataclass(frozen=True)
class Request:
    """The fields up to `incl_autocor` are the user's arguments of those names."""

    purpose: Purpose
    newdata: object = None
    re_formula: str | None = None
    allow_new_levels: bool = False
    sample_new_levels: NewLevels = NewLevels.FITTED_NORMAL
    dpar: str | None = None
    resp: str | None = None
    incl_autocor: bool = True
    ndraws: int = 1
    nonlinear: bool = False  # whether `dpar` was asked for as a non-linear parameter
    fitted_groups: frozenset[str] = frozenset()  # those that re_formula="marginal" leaves at their fitted effects
    changes: Changes = Changes()
    fitted_rows: bool = False  # whether `newdata` is the fitted rows, whose unknown true values have draws

    @cached_property
    def kept_effects(self) -> frozenset[GroupEffect] | None:
        return effects_named(self.re_formula)

    def averages_over(self, group: str) -> bool:
        """Whether it asks for the average over this grouping's whole population."""
        return self.re_formula == MARGINAL and group not in self.fitted_groups


def effects_named(re_formula: str | None) -> frozenset[GroupEffect] | None:
    """The group effects that `re_formula` keeps at their fitted values, or None for all."""
    if re_formula is None:
        return None
    if not isinstance(re_formula, str):
        raise ArgumentError("`re_formula` is None for all group terms, 'NA' for none, or text such as '~ (1 | g)'.")
    if re_formula.replace(" ", "") in (*NO_GROUPS, MARGINAL):
        return frozenset()
    formula = read_formula(re_formula if "~" in re_formula else f"~ {re_formula}")
    if not formula.groups or formula.predictor.terms:
        raise ArgumentError(f"re_formula={re_formula!r} must hold only group terms, as in '~ (1 | g)', or be 'NA'.")
    return frozenset(
        (frozenset(spec.factors), frozenset(term))
        for spec in formula.groups
        for term in ([(), *spec.predictor.terms] if spec.predictor.intercept else spec.predictor.terms)
    )
