"""Refuse, before sampling, models whose data can't pin down the parameters that have flat priors."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from credibly.distributions.positive import InverseGamma, LogNormal
from credibly.distributions.truncated import Truncated
from credibly.errors import DataError, ModelError, PriorError, listing
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import placeholder
from credibly.model.mode import at_centre
from credibly.model.observation import Observation
from credibly.model.priors import Fixed, is_improper
from credibly.model.story import Story
from credibly.regression.degeneracy import null_direction, separating_columns
from credibly.regression.predictor import LinearPredictor
from credibly.regression.response import Response
from credibly.regression.sheet import Address
from credibly.regression.terms.population import column_spreads
from credibly.regression.terms.term import View

Rows = np.ndarray | slice
PROBES = np.array([-400.0, -200, 0, 200, 400])  # steps along a predictor, in its own widths


def refuse_improper(response: Response, observation: Observation, outline: Story) -> None:
    weights = observation.weights
    rows = slice(None) if weights is None or weights.all() else np.flatnonzero(weights)
    family = response.family
    levels_off = observation.discrete or observation.censoring is not None or family.support.closed[0]
    for name, predictor in response.predictors.items():
        if not isinstance(predictor, LinearPredictor):
            continue
        if name in response.formulas.nlpars:
            _require_priors(name, predictor)
            _check_columns(predictor, rows, None)
            continue
        dpar = next(dpar for dpar in family.parameters if dpar.name == name)
        probed = levels_off and (dpar.support.upper == 1 or (dpar.main and "shares" not in family.shared))
        _check_columns(predictor, rows, _escapes(response, [name], observation, outline, rows) if probed else None)
        if name == response.mains[-1] and family.outcome != "number" and len(response.mains) > 1:
            _check_columns(predictor, rows, _escapes(response, response.mains, observation, outline, rows))
    for name, choice in response.single_priors.items():
        if not name.startswith("sigma") and name != "beta" and is_improper(choice.distribution):
            raise ModelError(
                f"The data can never rule out an infinite {name}, so its prior can't be flat. Keep its default."
            )
    if "sigma" in response.single_priors and "se" not in response.additions:
        _check_residuals(response, rows)


def _remedy(address: Address) -> str:
    where = "".join(f", {key}={value!r}" for key, value in vars(address).items() if value)
    return f"cb.prior('normal(0, 2.5)', 'b'{where}), on a scale that suits the data, or prior=cb.weak_priors(...)"


def _require_priors(name: str, predictor: LinearPredictor) -> None:
    slopes = predictor.population.slopes
    if slopes and (
        bare := [
            label
            for label, choice in zip(slopes.names, slopes.priors, strict=True)
            if is_improper(choice.distribution) and not choice.row.text
        ]
    ):
        raise PriorError(
            f"The non-linear parameter {name!r} has no prior on {listing(bare)}, and no default could suit it. State one, "
            f"such as cb.prior('normal(0, 1)', nlpar={name!r}), on the scale that it has."
        )


def _escapes(
    response: Response, names: list[str], observation: Observation, outline: Story, rows: Rows
) -> Callable[[slice], np.ndarray]:
    """For some of the rows: 1 or -1 where the likelihood only rises as these predictors run off that way, else 0.

    It is NaN in a row that they don't affect. This is read off the likelihood itself, so it serves any family.
    """

    def signs(some: slice) -> np.ndarray:
        scale = response.predictors[names[0]].place.scale
        chosen = np.arange(observation.size)[rows][some]
        probed = response.observation(View(response.frame), dict.fromkeys(names, placeholder("(probe)"))).take(chosen)
        given = at_centre(outline) | {"(probe)": scale.centre + scale.width * PROBES}
        farthest, far, middle, *upward = np.broadcast_to(
            evaluate([replace(probed, weights=None).log_lik()], given)[0], (len(chosen), 5)
        ).T
        with np.errstate(invalid="ignore"):
            down, up = ((np.abs(a - b) < 0.01) & (a >= middle) for a, b in ((farthest, far), upward))
        return np.where(up & down, np.nan, 1.0 * up - down)

    return signs


def _check_columns(predictor: LinearPredictor, rows: Rows, escapes: Callable[[slice], np.ndarray] | None) -> None:
    population, address = predictor.population, predictor.place.address
    intercept = population.intercept_prior.distribution if population.intercept_prior else None
    if escapes and intercept and is_improper(intercept) and abs(np.nanmean(escapes(slice(None)))) == 1:
        raise ModelError("Every outcome is the same, so a flat intercept runs off to infinity. Give it a proper prior.")
    names, blocks, limits = [], [], []
    for term in predictor.terms:
        slopes = term.slopes
        if slopes and (flat := [at for at, choice in enumerate(slopes.priors) if is_improper(choice.distribution)]):
            block = slopes.columns[rows] if len(flat) == len(slopes.names) else slopes.columns[rows][:, flat]
            sizes = np.abs(population.means[flat]) if term is population else column_spreads(block)
            if population.centred and (term is not population or not isinstance(rows, slice)):
                block = block - block.mean(axis=0)
            constant = np.sqrt(np.einsum("ij,ij->j", block, block) / len(block)) <= 1e-13 * sizes
            if population.centred and constant.any():
                raise ModelError(
                    f"The data can't show the effect of {listing(np.array(slopes.names)[flat][constant])}: the value is the "
                    f"same in every row used. Drop it from the formula, or state a prior such as {_remedy(address)}."
                )
            names += [slopes.names[at] for at in flat]
            limits += [np.isfinite(slopes.priors[at].distribution.bounds()) @ [1, -1] for at in flat]
            blocks.append(block)
    if not blocks:
        return
    columns, count = blocks[0] if len(blocks) == 1 else np.hstack(blocks), len(names) + population.centred
    if (direction := null_direction(columns)) is not None:
        few = f" There are only {len(columns)} rows for {count} coefficients." * (len(columns) < count)
        raise ModelError(
            f"The columns {listing(np.array(names)[direction > 1e-5])} are collinear: one is zero or follows from the others, "
            f"so under flat priors their effects can't be told apart.{few} Drop one, or state a prior such as {_remedy(address)}."
        )
    free = population.centred and not isinstance(intercept, Fixed)
    if escapes and (culprits := separating_columns(columns, escapes, np.array(limits), free)) is not None:
        raise ModelError(
            f"The outcome is perfectly predicted, in all rows or some, by {listing(np.array(names)[culprits])} (separation), "
            f"so under flat priors the effect runs off to infinity. State a prior such as {_remedy(address)}."
        )


def _check_residuals(response: Response, rows: Rows) -> None:
    """A residual scale needs residuals, unless its prior keeps it from zero, and some to spare if its prior is flat."""
    prior, main = response.single_priors["sigma"].distribution, response.predictors["mu"]
    if isinstance(prior, Fixed) or not isinstance(main, LinearPredictor):
        return
    for group in main.groups:
        if group.design.intercept and len(group.grouping.labels) == len(response.frame) and not group.spec.membership:
            raise DataError(
                f"Each level of {group.spec.name!r} has one row, so the spread between levels can't be told apart from "
                "sigma. Leave the group term out or, if each row has a known standard error, use `y | se(s)`."
            )
    term, y = main.population, response.y
    if response.family.link.name != "identity" or not response.family.support.holds(-1.0) or np.isnan(y).any():
        return
    y = (y if term.offset is None else y - term.offset)[rows]
    choices = [*(term.slopes.priors if term.slopes else ()), *([term.intercept_prior] if term.intercept_prior else ())]
    flat, count = sum(is_improper(choice.distribution) for choice in choices), len(term.names) + term.centred
    if is_improper(prior) and len(y) <= flat + 1:
        raise ModelError(
            f"{len(y)} rows are too few for flat priors on sigma and {flat} coefficients. State a prior on sigma."
        )
    vanishes = prior.bounds()[0] > 0 or (
        isinstance(prior, Truncated) and isinstance(prior.base, LogNormal | InverseGamma)
    )
    if vanishes or len(y) <= count:
        return
    for stride in dict.fromkeys((max(len(y) // (50 + 3 * count), 1), 1)):  # a few rows nearly always settle it
        columns = np.hstack([term.columns[rows][::stride], np.ones((len(y[::stride]), int(term.centred)))])
        target, scaled = y[::stride] - y[0] * term.centred, columns / column_spreads(columns)
        residuals = target - scaled @ np.linalg.lstsq(scaled, target)[0]
        if np.abs(residuals).max() > max(1e-14 * np.abs(y).max(), 1e-12 * np.abs(target).max()):
            return
    cause = "is the same in every row" if np.ptp(y) == 0 else f"follows exactly from {listing(term.names)}"
    raise ModelError(f"{response.label!r} {cause}, so there is no noise to estimate. Check the columns, or fix sigma.")
