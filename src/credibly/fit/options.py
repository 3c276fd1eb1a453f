"""The arguments that all predictions share."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from credibly.arguments import generator, one_of, whole_number
from credibly.draws import Draws
from credibly.errors import ArgumentError
from credibly.model.request import NewLevels, Purpose, Request

DEFAULT_NEW_LEVELS = NewLevels.FITTED_NORMAL.value
PREDICTION_HELP = """\
Prediction arguments:
    newdata: The rows to predict for. Without it, they are the fitted rows.
    ndraws: Use this many draws, chosen at random.
    draw_ids: Use the draws with these values of `.draw`.
    re_formula: Which group terms to include: None for all, "NA" for none, "~ (1 | g)" for some, or "marginal" to
        average over the population of groups.
    allow_new_levels: Accept groups that the fit hasn't seen.
    sample_new_levels: Draw their effects from the fitted normal ("gaussian"), from any fitted level in each draw
        ("uncertainty"), or from one fitted level ("old_levels").
    dpar: Give this distributional parameter in place of the mean.
    nlpar: Give this non-linear parameter in place of the mean.
    resp: One of several responses.
    incl_autocor: Whether earlier residuals carry over, in a model with ar() or ma().
    seed: Makes all that is random repeatable."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PredictionOptions:
    """The arguments that `PREDICTION_HELP` describes, but for the new data."""

    ndraws: int | None = None
    draw_ids: ArrayLike | None = None
    re_formula: str | None = None
    allow_new_levels: bool = False
    sample_new_levels: str = DEFAULT_NEW_LEVELS
    dpar: str | None = None
    nlpar: str | None = None
    resp: str | None = None
    incl_autocor: bool = True
    seed: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.re_formula, float) and np.isnan(self.re_formula):  # NaN stands for R's NA
            object.__setattr__(self, "re_formula", "NA")

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Pick the options out of a public function's `locals()`. The function must take every one of them."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls)})

    @property
    def parameter(self) -> str | None:
        """The parameter that is asked for in place of the mean, if any is."""
        if self.dpar is not None and self.nlpar is not None:
            raise ArgumentError("Give `dpar` or `nlpar`, not both.")
        return self.dpar or self.nlpar

    def positions_in(self, draws: Draws) -> np.ndarray | slice:
        """The chosen draws. Without a seed the choice is always the same, so that two results can be subtracted."""
        rng = generator(self.seed or 0)
        if self.ndraws is not None and self.draw_ids is not None:
            raise ArgumentError("Give `ndraws` or `draw_ids`, not both.")
        if self.ndraws is not None:
            count = whole_number("ndraws", self.ndraws, 1, draws.ndraws)
            return np.sort(rng.choice(draws.ndraws, count, replace=False))
        if self.draw_ids is None:
            return slice(None)
        position = {draw: at for at, draw in enumerate(draws.ids()[".draw"].tolist())}
        wanted = np.ravel(self.draw_ids).tolist()
        if not wanted or not position.keys() >= set(wanted):
            raise ArgumentError(
                f"`draw_ids` must be values of `.draw`, which runs from {min(position)} to {max(position)}."
            )
        return np.array([position[draw] for draw in wanted])

    def ids_in(self, draws: Draws) -> np.ndarray:
        """The `.draw` of each chosen draw."""
        return draws.ids()[".draw"][self.positions_in(draws)]

    def with_draw_ids(self, ids: np.ndarray) -> Self:
        """The same options, with these draws in place of any earlier choice."""
        return replace(self, ndraws=None, draw_ids=ids)

    def request(self, purpose: Purpose, newdata: object, ndraws: int) -> Request:
        """What to ask the model for."""
        methods = [each.value for each in NewLevels]
        return Request(
            Purpose.LINPRED if self.parameter else purpose,
            newdata,
            self.re_formula,
            bool(self.allow_new_levels),
            NewLevels(one_of("sample_new_levels", self.sample_new_levels, methods)),
            self.parameter,
            self.resp,
            self.incl_autocor,
            ndraws,
            nonlinear=self.nlpar is not None,
        )


DEFAULT_OPTIONS = PredictionOptions()
