"""Test statements about a fit's variables, as brms's `hypothesis` does."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from credibly.arguments import fraction, one_of
from credibly.checks.savage_dickey import evidence_ratio
from credibly.draws import summarise
from credibly.errors import ArgumentError, ModelError, ReliabilityWarning, suggestion, warn
from credibly.fit.fit import Fit
from credibly.fit.levels import draws_by_level
from credibly.fit.namesakes import Namesakes
from credibly.formula import Call, Constant, Node, deparse, evaluate_node, parse_over, variables

SIGNS = {">": ">", ">=": ">", "<": "<", "<=": "<", "=": "=", "==": "="}
COLUMNS = ["Hypothesis", "Estimate", "Est.Error", "CI.Lower", "CI.Upper", "Evid.Ratio", "Post.Prob", "Star"]


def _read(text: str, names: Iterable[str]) -> tuple[Node, str, str]:
    """The left side minus the right, how it is compared with zero, and that as text."""
    node = parse_over(text, names)
    if not isinstance(node, Call) or node.function not in SIGNS or not variables(node):
        raise ArgumentError(f"{text!r} must be one comparison with <, > or =, as in 'x > 0'. For more, use fit.prob().")
    left, right = node.args
    shown = [left] if right == Constant(0.0) else [left, right]
    sides = "-".join(f"({deparse(side).replace(' ', '').replace('`', '')})" for side in shown)
    return Call("-", (left, right), ()), SIGNS[node.function], f"{sides} {SIGNS[node.function]} 0"


def _row(draws: np.ndarray, sign: str, alpha: float, robust: bool, ratio: float = np.nan) -> list[float | str]:
    estimate, error, lower, upper = summarise(draws[None], 1 - alpha * (1 if sign == "=" else 2), robust)[0]
    if sign == "=":
        return [estimate, error, lower, upper, ratio, ratio / (1 + ratio), "" if lower <= 0 <= upper else "*"]
    chance = float(np.mean(draws > 0 if sign == ">" else draws < 0))
    odds = chance / (1 - chance) if chance < 1 else np.inf
    return [estimate, error, lower, upper, odds, chance, "*" if chance > 1 - alpha else ""]


def _savage_dickey(fit: Fit, text: str, node: Node, used: Mapping[str, str]) -> tuple[float, bool]:
    """The evidence ratio of an equality, and whether it is only a bound. `used` has each name's full form."""

    def quantity(draws: Mapping[str, np.ndarray]) -> np.ndarray:
        return evaluate_node(node, {name: draws[full] for name, full in used.items()})

    try:
        names, draws = list(used.values()), quantity(fit.draws)
        ratio, bounded = evidence_ratio(fit.model.graph, quantity, names, draws, fit.draws.chains)
    except ModelError as error:
        warn(f"{text!r} has no evidence ratio: {error}.", ReliabilityWarning)
        return np.nan, False
    if bounded:
        warn(
            f"{text!r} lies too far in the tail to weigh exactly: its evidence ratio is below {ratio:.2g}.",
            ReliabilityWarning,
        )
    return ratio, bounded


def _full_names(fit: Fit, class_: str | None, group: str | None) -> dict[str, str]:
    """The variable that each name in a statement may stand for.

    As in brms, `class_` and `group` abbreviate names: "x" with class_="sd" and group="g" stands for sd_g__x. That holds
    for any variable, such as prior_b, so it follows the spelling and not the variable's role.
    """
    prefix = "" if not class_ else f"{class_}_{group}__" if group else f"{class_}_"
    short = {name.removeprefix(prefix): name for name in fit.draws if name.startswith(prefix)}
    return {name: name for name in fit.draws} | short


def hypothesis_table(
    fit: Fit,
    hypothesis: str | Sequence[str] | Mapping[str, str],
    class_: str | None,
    *,
    group: str | None,
    scope: str,
    alpha: float,
    robust: bool,
) -> pd.DataFrame:
    if fraction("alpha", alpha) >= 0.5:
        raise ArgumentError(f"`alpha` is the share outside the interval, such as 0.05, not {alpha}.")
    texts = [hypothesis] if isinstance(hypothesis, str) or not np.iterable(hypothesis) else hypothesis
    labelled = list(texts.items() if isinstance(texts, Mapping) else (("", text) for text in texts))
    if one_of("scope", scope, ("standard", "ranef", "coef")) != "standard":
        return _by_level(fit, labelled, group, scope == "coef", alpha, robust)
    full = _full_names(fit, class_, group)
    rows, bounds = [], []
    for label, text in labelled:
        node, sign, shown = _read(text, full)
        used = {name: full[name] for name in variables(node) if name in full}
        if class_ != "b" or group:
            used = dict(zip(used, Namesakes.of(fit).meant(list(used.values())), strict=True))
        draws = evaluate_node(node, {name: fit.draws[own] for name, own in used.items()})
        ratio, bounded = _savage_dickey(fit, text, node, used) if sign == "=" else (np.nan, False)
        rows.append([label or shown, *_row(draws, sign, alpha, robust, ratio)])
        bounds.append("<" if bounded else "")
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.assign(Bound=bounds) if any(bounds) else table


def _by_level(
    fit: Fit, labelled: list[tuple[str, str]], group: str | None, totals: bool, alpha: float, robust: bool
) -> pd.DataFrame:
    groups = draws_by_level(fit, totals)
    group = next(iter(groups)) if group is None and len(groups) == 1 else group
    if group not in groups:
        raise ArgumentError(f"Say which `group` to test by level. {suggestion(str(group), groups)}")
    levels, terms = groups[group]
    rows = []
    for label, text in labelled:
        node, sign, shown = _read(text, terms)
        by_level = zip(levels, evaluate_node(node, terms), strict=True)
        rows += [[level, label or shown, *_row(draws, sign, alpha, robust)] for level, draws in by_level]
    return pd.DataFrame(rows, columns=["Group", *COLUMNS])
