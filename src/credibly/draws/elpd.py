"""The result of cross-validation, how it prints, and the comparison of several models' results."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from credibly.draws.alignment import Alignment, aligned
from credibly.draws.psis import pareto_k_threshold
from credibly.draws.scored import Scored
from credibly.errors import ArgumentError, ReliabilityWarning, listing, warn

# Up to this many unreliable rows, a refit for each costs no more than 10-fold cross-validation.
_MOST_REFITS = 10


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Elpd:
    """How well a model predicts rows that it wasn't fitted to: the expected log predictive density. Higher is better.

    `method` is "loo" or "kfold". `pointwise` has the column `elpd_<method>`, and where they are known `p_<method>`,
    `mcse_elpd_loo` and `pareto_k`. `refitted` lists the positions, from 0, of rows whose values come from an exact
    refit, so that their k no longer matters. `observations` says what was predicted, and `group` names the column whose
    groups were left out whole. A row with no weight, or with no outcome, counts towards no total or standard error.
    """

    _pointwise: pd.DataFrame
    method: str
    ndraws: int
    observations: Scored | None
    refitted: tuple[int, ...]
    group: str | None

    def __init__(
        self,
        pointwise: pd.DataFrame | Mapping[str, ArrayLike],
        method: str = "loo",
        *,
        ndraws: int,
        observations: Scored | None = None,
        refitted: Iterable[int] = (),
        group: str | None = None,
    ) -> None:
        table = pd.DataFrame(pointwise, copy=True)
        if f"elpd_{method}" not in table.columns:
            raise ArgumentError(f"The pointwise table needs a column 'elpd_{method}', but has {listing(table)}.")
        rows = tuple(sorted({int(row) for row in refitted}))
        vars(self).update(
            _pointwise=table, method=method, ndraws=ndraws, observations=observations, refitted=rows, group=group
        )

    @property
    def pointwise(self) -> pd.DataFrame:
        """A new table with each row's share of the estimates."""
        return self._pointwise.copy()

    @property
    def elpd(self) -> float:
        """The sum over rows of the log predictive density."""
        return _total(self._elpds)[0]

    @property
    def se(self) -> float:
        """The standard error of `elpd`, from the variation between rows."""
        return _total(self._elpds)[1]

    @property
    def p_loo(self) -> float:
        """The effective number of parameters, or NaN where it wasn't computed."""
        penalties = self._column(f"p_{self.method}")
        return np.nan if penalties is None else _total(penalties[self._counted])[0]

    @property
    def looic(self) -> float:
        """`elpd` on the scale of an information criterion, where lower is better."""
        return -2 * self.elpd

    @property
    def pareto_k(self) -> np.ndarray | None:
        """Each row's Pareto k, or None for k-fold cross-validation."""
        return self._column("pareto_k")

    @property
    def threshold(self) -> float:
        """The largest Pareto k that can be trusted with this many draws."""
        return pareto_k_threshold(self.ndraws)

    @property
    def unreliable(self) -> np.ndarray:
        """The positions, from 0, of rows whose k is over the threshold and that weren't refitted."""
        if (k := self.pareto_k) is None:
            return np.empty(0, np.intp)
        return np.setdiff1d(np.flatnonzero(~(k <= self.threshold)), np.array(self.refitted, np.intp))

    @property
    def advice(self) -> str:
        """What to do about unreliable rows. Empty when there are none."""
        count = len(self.unreliable)
        if not count:
            return ""
        if count <= _MOST_REFITS:
            remedy = f"Use `fit.loo(reloo=True)`, which refits the model without {'each' if count > 1 else 'that row'}."
        else:
            remedy = "With so many, use `fit.kfold()` instead."
        return (
            f"Pareto k is above {self.threshold:.2g} for {count} of {len(self._elpds)} rows, "
            f"so this estimate can't be trusted.\n{remedy}"
        )

    @property
    def _counted(self) -> np.ndarray | slice:
        return self.observations.counted if self.observations else slice(None)

    @property
    def _all_elpds(self) -> np.ndarray:
        return self._pointwise[f"elpd_{self.method}"].to_numpy(np.float64)

    @property
    def _elpds(self) -> np.ndarray:
        return self._all_elpds[self._counted]

    def _folds(self, rows: np.ndarray) -> np.ndarray:
        """These rows' folds, numbered in order of appearance. In LOO, each row is a fold."""
        return pd.factorize(self._pointwise["fold"].to_numpy()[rows] if "fold" in self._pointwise else rows)[0]

    def _column(self, name: str) -> np.ndarray | None:
        return self._pointwise[name].to_numpy(np.float64, copy=True) if name in self._pointwise.columns else None

    def __repr__(self) -> str:
        rows = {
            f"elpd_{self.method}": self._all_elpds,
            f"p_{self.method}": self._column(f"p_{self.method}"),
            f"{self.method}ic": -2 * self._all_elpds,
        }
        totals = {name: _total(values[self._counted]) for name, values in rows.items() if values is not None}
        estimates = pd.DataFrame(totals, index=["Estimate", "SE"]).T.to_string(float_format="{:.1f}".format)
        kind = "k-fold cross-validation" if self.method == "kfold" else "leave-one-out cross-validation"
        lines = [f"Computed by {kind} from {self.ndraws} draws and {len(self._elpds)} rows.", "", estimates]
        if (k := self.pareto_k) is not None:
            lines += [
                "------",
                *self._diagnostic_lines(k[np.setdiff1d(np.arange(len(k))[self._counted], self.refitted)]),
            ]
        return "\n".join(lines)

    def _diagnostic_lines(self, k: np.ndarray) -> list[str]:
        limit = f"{self.threshold:.2g}"
        lines = [f"Rows found by an exact refit: {len(self.refitted)}."] if self.refitted else []
        if bad := len(self.unreliable):
            very_bad = int((~(k <= 1)).sum())
            counts = pd.Series(
                [len(k) - bad, bad - very_bad, very_bad],
                [f"(-Inf, {limit}] (good)", f"({limit}, 1] (bad)", "(1, Inf) (very bad)"],
            )
            table = pd.DataFrame({"Count": counts, "Pct.": (counts / len(k)).map("{:.1%}".format)})
            return [*lines, "Pareto k diagnostic values:", table.to_string(), "", self.advice]
        if (mcse := self._column("mcse_elpd_loo")) is not None and np.isfinite(mcse).all():
            lines.append(f"MCSE of elpd_loo is {np.linalg.norm(mcse):.1f}.")
        return [*lines, f"All {'other ' if self.refitted else ''}Pareto k estimates are good (k < {limit})."]


def compare_elpd(results: Mapping[str, Elpd]) -> pd.DataFrame:
    """The models from best to worst, with each one's difference from the best and the standard error of that."""
    if len(results) < 2:
        raise ArgumentError("A comparison needs at least two models.")
    alignments = _alignments(results)
    if incomplete := [name for name, result in results.items() if np.isnan(result._elpds).any()]:
        raise ArgumentError(
            f"Some folds of {listing(incomplete)} failed, so it has no total. State priors, and redo it."
        )
    if doubtful := [name for name, result in results.items() if len(result.unreliable)]:
        advice = max(results.values(), key=lambda result: len(result.unreliable)).advice
        warn(f"The comparison rests on unreliable estimates for {listing(doubtful)}. {advice}", ReliabilityWarning)
    _check_folds(results, alignments)
    elpds = {name: results[name]._all_elpds[rows] + shift for name, (rows, shift) in alignments.items()}
    ranked = sorted(elpds, key=lambda name: np.nan_to_num(-elpds[name].sum(), nan=np.inf))
    with np.errstate(invalid="ignore"):
        differences = [(0.0, 0.0), *(_total(elpds[name] - elpds[ranked[0]]) for name in ranked[1:])]
    rows = [(*gap, *_total(elpds[name]), results[name].p_loo) for gap, name in zip(differences, ranked, strict=True)]
    index = pd.Index(ranked, name="model")
    return pd.DataFrame(rows, index=index, columns=["elpd_diff", "se_diff", "elpd", "se", "p_loo"])


def _alignments(results: Mapping[str, Elpd]) -> dict[str, Alignment]:
    known = {name: result.observations for name, result in results.items() if result.observations}
    if len(known) == len(results):
        return aligned(known)
    if known:
        raise ArgumentError(
            f"Nothing says which observations {listing(name for name in results if name not in known)} predicts, so it "
            "can't be compared with a fit. Use the result of a fit's own loo() or kfold()."
        )
    (first, size), *others = ((name, len(result._elpds)) for name, result in results.items())
    for name, other in others:
        if other != size:
            raise ArgumentError(f"{first!r} has {size} rows and {name!r} has {other}, so they can't be compared.")
    return dict.fromkeys(results, Alignment(np.arange(size), np.zeros(size)))


def _check_folds(results: Mapping[str, Elpd], alignments: Mapping[str, Alignment]) -> None:
    """Refuse or warn of results whose folds differ, since a row's score depends on what was left out with it."""
    (first, folds), *others = ((name, results[name]._folds(rows)) for name, (rows, _) in alignments.items())
    different = [name for name, own in others if not np.array_equal(own, folds)]
    for name in different:
        if results[name].group != results[first].group:
            raise ArgumentError(
                f"{first!r} and {name!r} can't be compared, as they didn't leave out the same groups, and a new group "
                "is harder to predict than a new row. Give kfold() the same `group`, or the same `folds`, for both."
            )
    if different and len({result.method for result in results.values()}) > 1:
        warn(
            "The comparison mixes LOO with k-fold results. K-fold leaves out more data, so it scores a little lower.",
            ReliabilityWarning,
        )
    elif different:
        warn(
            f"{first!r} and {different[0]!r} have different folds, which adds to their difference. Give kfold() the "
            "same `folds` for both.",
            ReliabilityWarning,
        )


def _total(pointwise: np.ndarray) -> tuple[float, float]:
    """A sum over rows, and its standard error."""
    with np.errstate(invalid="ignore"):
        variance = pointwise.var(ddof=1) if len(pointwise) > 1 else np.nan
        return float(pointwise.sum()), float(np.sqrt(len(pointwise) * variance))
