"""The observed outcomes and the simulated data sets that pp_check() draws, made a few draws at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from credibly.arguments import generator, whole_number
from credibly.effects.labels import levels_of, outcome_labels, value_labels
from credibly.errors import ArgumentError, ModelError, ReliabilityWarning, suggestion, warn
from credibly.fit.fit import Fit
from credibly.fit.observed import Observed, stacked_outcomes
from credibly.fit.options import PredictionOptions
from credibly.fit.prediction import Prediction
from credibly.fit.tables import as_pandas
from credibly.model.request import Purpose

_CELLS_AT_ONCE = 8_000_000
_CELLS_IN_ALL = 50_000_000
_FEWEST_DRAWS = 100
_MOST_GROUPS = 36
_MOST_REPEATED_ROWS = 100_000


@dataclass
class Simulations:
    """One response's outcomes, with the means to simulate others like them.

    `rows` are the rows of the data that are compared, in order and perhaps repeated. Each method that changes them adds
    a sentence to `notes`, for the plot's caption.
    """

    fit: Fit
    response: Observed
    data: pd.DataFrame
    is_new: bool
    outcomes: np.ndarray
    group_codes: np.ndarray
    groups: list[str]
    rows: np.ndarray
    ndraws: int | None
    rng: np.random.Generator
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        fit: Fit,
        response: Observed,
        newdata: object,
        group: str | ArrayLike | None,
        ndraws: int | None,
        seed: int | None,
    ) -> "Simulations":
        outcomes = response.y if newdata is None else stacked_outcomes(fit.model.observed(newdata, response.name))
        if outcomes.ndim > 1:
            raise ModelError("pp_check() needs one outcome a row. Compare each column with posterior_predict().")
        if newdata is not None and response.censoring is not None:
            raise ArgumentError("pp_check() can't tell which rows of new data are censored. Leave `newdata` out.")
        data = fit.data if newdata is None else as_pandas(newdata)
        codes, groups = _grouping(data, group, len(outcomes))
        ndraws = None if ndraws is None else whole_number("ndraws", ndraws, 1, fit.ndraws)
        rows, is_new = np.arange(len(outcomes)), newdata is not None
        return cls(fit, response, data, is_new, outcomes, codes, groups, rows, ndraws, generator(seed))

    @property
    def label(self) -> str:
        return self.response.name

    @property
    def y(self) -> np.ndarray:
        return self.outcomes[self.rows]

    @property
    def names(self) -> dict[float, str]:
        return outcome_labels(self.response, self.fit.data)

    def by_group(self) -> list[tuple[str, np.ndarray]]:
        """Each group's label, and its positions among the rows."""
        codes = self.group_codes[self.rows]
        members = [(label, np.flatnonzero(codes == code)) for code, label in enumerate(self.groups)]
        return [(label, at) for label, at in members if at.size]

    def drop_missing(self) -> None:
        if (missing := np.isnan(self.y)).any():
            self.rows = self.rows[~missing]
            self.notes.append(f"{missing.sum():,} rows with a missing outcome are left out.")

    def drop_censored(self) -> None:
        censoring = self.response.censoring
        if censoring is None or not censoring.any():
            return
        if censoring.all():
            raise ModelError("Every outcome is censored, so none can be compared with a simulated value.")
        self.rows = self.rows[censoring[self.rows] == 0]
        note = (
            f"{np.count_nonzero(censoring):,} censored rows are left out. The rest are a selected sample, so they can "
            "differ from the simulations even if the model is right."
        )
        self.notes.append(note)
        advice = " Use type='km_overlay'." if np.isin(censoring, (0, 1)).all() else ""
        warn(note + advice, ReliabilityWarning)

    def apply_weights(self, repeat: bool) -> None:
        """A row of weight 3 stands for three rows, each with a simulated outcome of its own."""
        if self.response.weights is None:
            return
        weights = self.fit.model.row_weights(self.data if self.is_new else None, self.label)[0][self.rows]
        if not repeat:
            self.rows = self.rows[weights > 0]
            self.notes.append("Rows count once each, unless their weight is 0.")
        elif (weights == np.rint(weights)).all() and weights.sum() <= _MOST_REPEATED_ROWS:
            self.rows = np.repeat(self.rows, weights.astype(np.intp))
            self.notes.append("Each row counts as often as its weight says.")
        else:
            count = max(len(self.rows), min(round(weights.sum()), _MOST_REPEATED_ROWS))
            marks = (np.arange(count) + self.rng.random()) / count
            self.rows = self.rows[np.searchsorted(np.cumsum(weights)[:-1] / weights.sum(), marks, "right")]
            self.notes.append(f"{count:,} rows were resampled in proportion to their weights.")

    def thin(self, most: int) -> None:
        """Keep a random sample of the rows, shared equally between the groups so that small ones stay whole."""
        if (count := len(self.rows)) > most:
            groups = self.by_group()
            kept = [self.rng.choice(at, min(len(at), most // len(groups)), replace=False) for _, at in groups]
            self.rows = self.rows[np.sort(np.concatenate(kept))]
            self.notes.append(f"This shows a random {len(self.rows):,} of {count:,} rows.")

    def replicates(self, default: int) -> Iterator[np.ndarray]:
        """Simulated data sets as blocks of draws by rows: `ndraws` of them, or else up to `default`."""
        width = len(self.rows)
        count = self.ndraws or min(default, self.fit.ndraws, max(_CELLS_IN_ALL // width, _FEWEST_DRAWS))
        self.ndraws = count
        ids = self.rng.choice(self.fit.draws.ids()[".draw"], count, replace=False)
        step = max(_CELLS_AT_ONCE // width, 1)
        for start in range(0, count, step):
            yield self._simulate(ids[start : start + step])

    def simulated(self, default: int) -> np.ndarray:
        return np.concatenate(list(self.replicates(default)))

    def _simulate(self, ids: np.ndarray) -> np.ndarray:
        """All rows are predicted before some are chosen, because under ar() a row depends on those before it."""
        options = PredictionOptions(draw_ids=ids, resp=self.label, seed=int(self.rng.integers(2**62)))
        newdata = self.data if self.is_new else None
        return Prediction.plan(self.fit, Purpose.PREDICT, newdata, options).taking(self.rows).array()


def _grouping(data: pd.DataFrame, group: str | ArrayLike | None, rows: int) -> tuple[np.ndarray, list[str]]:
    if group is None:
        return np.zeros(rows, np.intp), [""]
    prefix = ""
    if isinstance(group, str):
        if group not in data:
            raise ArgumentError(
                f"The model uses no column {group!r}. {suggestion(group, data.columns)} "
                "To group by another, give its values, one for each row."
            )
        prefix, group = f"{group} = ", data[group]
    if np.shape(group) != (rows,):
        raise ArgumentError(f"`group` must be a column's name, or have one value for each of the {rows:,} rows used.")
    codes, levels = levels_of(group)
    labels = value_labels(levels) + (["(missing)"] if (codes < 0).any() else [])
    if len(labels) > _MOST_GROUPS:
        raise ArgumentError(
            f"`group` has {len(labels):,} values, and more than {_MOST_GROUPS} panels can't be read. Merge some, or "
            "cut numbers into bands: group=pd.qcut(fit.data['x'], 4)."
        )
    return codes % len(labels), [prefix + label for label in labels]
