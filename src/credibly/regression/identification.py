"""Refuse, before sampling, models whose data can't pin down the parameters that have flat priors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from credibly.errors import ModelError, PriorError, listing
from credibly.model.graph import ModelGraph
from credibly.model.observation import Observation
from credibly.model.priors import Fixed, is_improper
from credibly.model.variables import ParameterKey
from credibly.regression.degeneracy import Constraints, by_directions, by_ranks, null_direction, separating_columns
from credibly.regression.noise import require_noise, require_noise_in_each_group
from credibly.regression.predictor import LinearPredictor
from credibly.regression.response import Response
from credibly.regression.scale import column_spreads
from credibly.regression.separation import LikelihoodLimits, Selection, category_splits
from credibly.regression.terms.term import Term


@dataclass(frozen=True, eq=False)
class _Flat:
    """A predictor's columns whose coefficients have flat priors. `limits` is 1 or -1 for one bounded below or above."""

    names: np.ndarray
    columns: np.ndarray
    limits: np.ndarray
    owner: ParameterKey
    intercept: bool  # whether one is free to move with them


def refuse_improper(response: Response, observation: Observation, graph: ModelGraph) -> None:
    weights = observation.weights
    rows = slice(None) if weights is None or weights.all() else np.flatnonzero(weights)
    likelihood, flats = LikelihoodLimits(response, observation, graph, rows), {}
    for name, predictor in response.predictors.items():
        if isinstance(predictor, LinearPredictor):
            if name in response.data.formula.formulas.nlpars:
                _require_priors(name, predictor)
            elif _levels_off(likelihood, name):
                _require_bounded_intercept(likelihood, name, predictor)
            if flat := _flat_columns(predictor, predictor.terms, rows):
                _require_independent(flat, predictor.population.centred)
                flats[name] = flat
    for flat, constraints in _ways_to_separate(likelihood, flats):
        if (culprits := separating_columns(flat.columns, constraints, flat.limits)) is not None:
            raise ModelError(
                f"The outcome is perfectly predicted, in all rows or some, by {listing(flat.names[culprits])} "
                f"(separation), so under flat priors the effect runs off to infinity. State {_remedy(flat.owner)}."
            )
    for name, prior in response.single_priors.items():
        if not response.data.dpar(name).may_be_flat and is_improper(prior.distribution):
            raise ModelError(
                f"The data can never rule out an infinite {name}, so its prior can't be flat. Keep its default."
            )
    sd = response.family.residual_sd
    if sd in response.single_priors and "se" not in response.additions:
        require_noise(response, sd, rows)
    if sd in flats:
        require_noise_in_each_group(response, rows, flats[sd].columns)


def _remedy(owner: ParameterKey) -> str:
    selectors = {"resp": owner.resp, "dpar": owner.dpar, "nlpar": owner.nlpar}
    where = "".join(f", {name}={value!r}" for name, value in selectors.items() if value)
    return (
        f"a prior such as cb.prior('normal(0, 2.5)', 'b'{where}), on a scale that suits the data, or "
        "prior=cb.weak_priors(...)"
    )


def _levels_off(likelihood: LikelihoodLimits, name: str) -> bool:
    """Whether a row's likelihood can tend to a limit above zero as this predictor goes to infinity."""
    response, observation, family = likelihood.response, likelihood.observation, likelihood.response.family
    if name in response.data.formula.formulas.nlpars:
        return False
    dpar, has_mass = response.data.dpar(name), observation.discrete or observation.censoring is not None
    bounded = dpar.support.upper == 1 or (dpar.main and not family.is_mixture)
    return bounded and (has_mass or family.support.closed[0])


def _require_priors(name: str, predictor: LinearPredictor) -> None:
    if slopes := predictor.population.slopes:
        pairs = zip(slopes.names, slopes.priors, strict=True)
        if bare := [label for label, prior in pairs if is_improper(prior.distribution) and not prior.row.text]:
            raise PriorError(
                f"The non-linear parameter {name!r} has no prior on {listing(bare)}, and no default could suit it. "
                f"State one, such as cb.prior('normal(0, 1)', nlpar={name!r}), on the scale that it has."
            )


def _require_bounded_intercept(likelihood: LikelihoodLimits, name: str, predictor: LinearPredictor) -> None:
    prior = predictor.population.intercept_prior
    if prior and is_improper(prior.distribution):
        signs = likelihood.along(name)(slice(None))
        if set(signs[~np.isnan(signs)].tolist()) in ({1.0}, {-1.0}):
            raise ModelError(
                "Every outcome is the same, so a flat intercept runs off to infinity. Give it a proper prior."
            )


def _flat_columns(predictor: LinearPredictor, terms: Sequence[Term], rows: Selection) -> _Flat | None:
    population, owner = predictor.population, predictor.info.key
    names, blocks, limits = [], [], []
    for term in terms:
        slopes = term.slopes
        if slopes and (flat := [at for at, prior in enumerate(slopes.priors) if is_improper(prior.distribution)]):
            block = slopes.columns[rows] if len(flat) == len(slopes.names) else slopes.columns[rows][:, flat]
            own = [slopes.names[at] for at in flat]
            if population.centred:
                sizes = np.abs(population.state.means[flat]) if term is population else column_spreads(block)
                if term is not population or not isinstance(rows, slice):
                    block = block - block.mean(axis=0)
                _require_variation(own, block, sizes, owner)
            names += own
            limits += [np.isfinite(np.array(slopes.priors[at].distribution.bounds())) @ [1, -1] for at in flat]
            blocks.append(block)
    if not blocks:
        return None
    intercept = population.intercept_prior
    free = population.centred and not (intercept and isinstance(intercept.distribution, Fixed))
    return _Flat(np.array(names), blocks[0] if len(blocks) == 1 else np.hstack(blocks), np.array(limits), owner, free)


def _require_variation(names: Sequence[str], centred: np.ndarray, sizes: np.ndarray, owner: ParameterKey) -> None:
    constant = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred)) <= 1e-13 * sizes
    if constant.any():
        raise ModelError(
            f"The data can't show the effect of {listing(np.array(names)[constant])}: the value is the same in every "
            f"row used. Drop it from the formula, or state {_remedy(owner)}."
        )


def _require_independent(flat: _Flat, centred: bool) -> None:
    if (direction := null_direction(flat.columns)) is not None:
        rows, count = len(flat.columns), len(flat.names) + centred
        few = f" There are only {rows} rows for {count} coefficients." if rows < count else ""
        raise ModelError(
            f"The columns {listing(flat.names[direction > 1e-5])} are collinear: one is zero or follows from the "
            f"others, so under flat priors their effects can't be told apart.{few} Drop one, or state "
            f"{_remedy(flat.owner)}."
        )


def _ways_to_separate(likelihood: LikelihoodLimits, flats: dict[str, _Flat]) -> Iterator[tuple[_Flat, Constraints]]:
    response = likelihood.response
    moving: list[tuple[str, ...]] = [(name,) for name in flats if _levels_off(likelihood, name)]
    if response.family.outcome in ("nominal", "columns"):
        moving += category_splits([name for name in response.data.mains if name in flats])
    for names in moving:
        flat = flats[names[0]]
        if response.family.outcome == "ordered":
            yield from _ordinal_ways(likelihood, flat)
        elif all(np.array_equal(flats[name].names, flat.names) for name in names):
            yield flat, by_directions(flat.columns, likelihood.along(*names), intercept=flat.intercept)


def _ordinal_ways(likelihood: LikelihoodLimits, flat: _Flat) -> Iterator[tuple[_Flat, Constraints]]:
    predictor = likelihood.response.predictors["mu"]
    assert isinstance(predictor, LinearPredictor)
    yield flat, by_ranks(flat.columns, likelihood.response.data.y[likelihood.rows])
    specific = [term for term in predictor.terms if term.differs_by_threshold]
    if own := _flat_columns(predictor, specific, likelihood.rows):
        for directions in likelihood.at_each_threshold():
            yield own, by_directions(own.columns, directions, intercept=True)
