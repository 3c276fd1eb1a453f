"""Posterior predictive checks. A misfit counts only if it is both beyond chance and large enough to matter."""

import math

import numpy as np

from credibly.checks.replicates import Comparison, Replicates
from credibly.checks.verdict import Status, Verdict
from credibly.families import remedies
from credibly.formula import Name, deparse
from credibly.wording import number, percent

# The sizes from which a misfit is a note, and a problem.
_VARIANCE_RATIO = (1.15, 1.35)
_ZERO_SHARE = (0.02, 0.05)
_MISSED_SHARE = (0.03, 0.1)
_SPREAD_RATIO = (1.6, 2.5)
_SKEWNESS = (0.7, 1.5)
_KURTOSIS = (1.5, 8.0)
_CUMULATIVE_GAP = (0.07, 0.2)


def _graded(size: float, limits: tuple[float, float]) -> Status:
    return "problem" if size >= limits[1] else "note" if size >= limits[0] else "ok"


def _has_two_values(data: Replicates) -> bool:
    return data.discrete and max(data.simulated.max(), data.y.max()) - min(data.simulated.min(), data.y.min()) <= 1


def _is_amount(data: Replicates) -> bool:
    """Whether the outcome is a count or a measurement, so that its variance and skewness mean something."""
    return not (_has_two_values(data) or data.outcomes.categories or data.family.circular)


def _variance(data: Replicates) -> tuple[Comparison, float]:
    compared = data.compare_residuals(lambda residuals: np.square(residuals) @ data.shares)
    return compared, compared.observed / compared.simulated


def _zeros(data: Replicates) -> Comparison:
    return data.compare_outcomes(lambda outcomes: (outcomes == 0) @ data.shares)


def _zeros_explain_spread(data: Replicates) -> bool:
    """Whether the extra variance is no more than the extra zeros would cause by themselves."""
    zeros = _zeros(data)
    if not (data.discrete and zeros.excess >= _ZERO_SHARE[1] and (data.y > 0).any()):
        return False
    odds = zeros.excess / (1 - zeros.observed)
    ratios = np.square(data.means).mean(axis=0) / np.maximum(np.var(data.simulated - data.means, axis=0), 1e-12)
    return bool(_variance(data)[1] < _VARIANCE_RATIO[1] * (1 + odds * (ratios @ data.shares)))


def _spread_remedy(data: Replicates) -> str:
    if _zeros_explain_spread(data):
        return remedies.for_many_zeros(data.family, data.y, overdispersed=False)
    return remedies.for_wide_spread(data.family, has_known_errors="se" in data.structure.additions)


def spread(data: Replicates) -> Verdict | None:
    if not _is_amount(data):
        return None
    compared, ratio = _variance(data)
    figures, name = {"variance_ratio": ratio, "tail": compared.tail}, data.structure.response
    variance = f"its variance around the predictions is {number(ratio, 2)} times what the model expects"
    if compared.beyond_chance and (status := _graded(ratio, _VARIANCE_RATIO)) != "ok":
        finding = (
            f"{name} varies more than the model allows{' (overdispersion)' if data.discrete else ''}: {variance}. "
            "So the intervals are too narrow, and the chances too sure."
        )
        return Verdict("spread", status, finding, _spread_remedy(data), figures)
    if compared.beyond_chance and ratio < 1 / _VARIANCE_RATIO[1]:
        finding = f"{name} varies less than the model expects: {variance}. So the intervals may be wider than need be."
        return Verdict(
            "spread", "note", finding, "Try a family with a spread of its own, or a wider prior on it.", figures
        )
    return Verdict("spread", "ok", f"No sign that {name} varies more or less than the model expects.", figures=figures)


def zeros(data: Replicates) -> Verdict | None:
    # Zeros in the midst of a measurement's range, or among a few ratings, are a matter of rounding.
    values, counts = np.unique(data.y, return_counts=True)
    floor_of_zeros = values[0] == 0 and counts.argmax() == 0 and counts[0] >= 5 and len(values) > 2
    if not _is_amount(data) or not (data.discrete or floor_of_zeros):
        return None
    compared = _zeros(data)
    seen = percent(compared.observed) if compared.observed else "none"
    shares = (
        f"{data.structure.response} is zero in {seen} of the rows, and the model expects {percent(compared.simulated)}"
    )
    status, figures = _graded(abs(compared.excess), _ZERO_SHARE), compared.figures("zeros")
    if status == "ok":
        return Verdict("zeros", "ok", f"{shares}.", figures=figures)
    if compared.excess < 0:
        step = remedies.for_few_zeros(data.family, data.y, data.structure.response)
        return Verdict("zeros", status, f"There are too few zeros: {shares}.", step, figures)
    overdispersed = _variance(data)[0].excess > 0 and not _zeros_explain_spread(data)
    step = remedies.for_many_zeros(data.family, data.y, overdispersed=overdispersed)
    return Verdict("zeros", status, f"There are too many zeros: {shares}.", step, figures)


def trend(data: Replicates) -> Verdict | None:
    def explained(residuals: np.ndarray, bands: np.ndarray) -> np.ndarray:
        between = (np.square(residuals @ bands) / bands.sum(axis=0)).sum(axis=1)
        return between / np.maximum(np.square(residuals) @ data.shares, 1e-300)

    if not data.bands or data.family.circular:
        return None
    compared, column = data.compare_bands(explained)
    status, figures = _graded(compared.excess, _MISSED_SHARE), compared.figures("share")
    if status == "ok":
        return Verdict("trend", "ok", "The model's errors show no marked pattern along any predictor.", figures=figures)
    finding = (
        f"The predictions run too high or too low depending on {column}. That pattern accounts for about "
        f"{percent(compared.excess)} of the variation left unexplained."
    )
    term = deparse(Name(column))
    step = (
        "Add an interaction with it"
        if column in data.fit.categorical_columns
        else f"Let it curve, as with s({term}) or poly({term}, 2)"
    )
    return Verdict("trend", status, finding, f"{step}, unless a tight prior is what holds the model back.", figures)


def even_spread(data: Replicates) -> Verdict | None:
    def widest_to_narrowest(residuals: np.ndarray, bands: np.ndarray) -> np.ndarray:
        spreads = np.abs(residuals) @ bands / bands.sum(axis=0)
        return spreads.max(axis=1) / np.maximum(spreads.min(axis=1), 1e-12)

    if not data.bands or (sd := data.family.residual_sd) not in data.structure.parameters:
        return None
    compared, column = data.compare_bands(widest_to_narrowest)
    status = _graded(compared.observed / compared.simulated if compared.beyond_chance else 0.0, _SPREAD_RATIO)
    figures = compared.figures("ratio")
    if status == "ok":
        finding = "The size of the errors follows the model along each predictor."
        return Verdict("even_spread", "ok", finding, figures=figures)
    finding = (
        f"The errors are about {number(compared.observed, 2)} times as large at some values of {column} as at others, "
        "beyond what the model allows for. So some intervals are too narrow and others too wide."
    )
    term = deparse(Name(column))
    return Verdict("even_spread", status, finding, f"Give the spread a formula of its own: {sd} ~ {term}.", figures)


def _standardised(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    centred = values - (values @ shares)[:, None]
    return centred / np.sqrt(np.maximum(np.square(centred) @ shares, 1e-300))[:, None]


def _cumulative_gap(data: Replicates) -> Comparison:
    """The largest gap between a data set's distribution function and the average of the simulated ones."""
    both = data.observed, data.simulated
    if not data.discrete:  # doubt about the mean and the spread would hide a wrong shape
        both = _standardised(data.observed, data.shares), _standardised(data.simulated, data.shares)
    cuts = np.unique(np.quantile(both[0][0], np.linspace(0.02, 0.98, 25), method="nearest"))
    observed, simulated = (np.array([(outcomes <= cut) @ data.shares for cut in cuts]) for outcomes in both)
    expected = simulated.mean(axis=1, keepdims=True)
    return Comparison.of(np.abs(observed - expected).max(axis=0), np.abs(simulated - expected).max(axis=0))


def _moment(data: Replicates, power: int) -> Comparison:
    def moment(residuals: np.ndarray) -> np.ndarray:
        scores = _standardised(residuals, data.shares)
        squares = np.square(scores)  # whole powers are slow
        return (squares * (scores if power == 3 else squares)) @ data.shares

    return data.compare_residuals(moment)


def _quantile_skewness(residuals: np.ndarray) -> np.ndarray:
    low, middle, high = np.quantile(residuals, [0.05, 0.5, 0.95], axis=1)
    return (high + low - 2 * middle) / np.maximum(high - low, 1e-12)


def shape(data: Replicates) -> Verdict:
    gap, name = _cumulative_gap(data), data.structure.response
    figures, candidates, skew = gap.figures("gap"), [], 0.0
    if _is_amount(data) and not data.discrete:
        skewness, kurtosis = _moment(data, 3), _moment(data, 4)
        figures |= skewness.figures("skewness") | kurtosis.figures("kurtosis")
        # A few wild values make skewness too. Real skew shows among the ordinary values as well.
        leans = (
            data.compare_residuals(_quantile_skewness).excess * skewness.excess > 0
            and abs(skewness.excess) >= _SKEWNESS[0]
        )
        if kurtosis.excess >= _KURTOSIS[0] and not leans:
            finding = (
                f"Some values of {name} lie much further from the predictions than the model allows (heavy tails)."
            )
            candidates.append((_graded(kurtosis.excess, _KURTOSIS), finding, remedies.for_heavy_tails(data.family)))
        elif abs(skewness.excess) >= _SKEWNESS[0]:
            skew = math.copysign(1, skewness.excess)
            finding = (
                f"{name} is lopsided: it reaches further {'up' if skew > 0 else 'down'} than the model allows (skew)."
            )
            step = remedies.for_shape(data.family, data.y, skew)
            candidates.append((_graded(abs(skewness.excess), _SKEWNESS), finding, step))
    if (status := _graded(gap.observed if gap.excess > 0 else 0.0, _CUMULATIVE_GAP)) != "ok":
        finding = (
            f"{name} isn't distributed as the model expects: the share of rows up to a given value is off by as much "
            f"as {100 * gap.observed:.0f} percentage points. That matters most when predicting single rows."
        )
        step = candidates[0][2] if candidates else remedies.for_shape(data.family, data.y, skew)
        if data.discrete and _is_amount(data) and _variance(data)[0].excess > 0:
            step = _spread_remedy(data)
        candidates.append((status, finding, step))
    if not candidates:
        return Verdict(
            "shape",
            "ok",
            f"No marked difference in shape between {name} and data simulated from the fit.",
            figures=figures,
        )
    return Verdict("shape", *max(candidates, key=lambda each: each[0] == "problem"), figures)


CHECKS = {"spread": spread, "zeros": zeros, "trend": trend, "shape": shape, "even_spread": even_spread}
