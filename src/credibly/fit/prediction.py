"""Predictions and pointwise log likelihoods, worked out in blocks of rows from the definitions that were sampled."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from credibly.arguments import generator
from credibly.distributions.base import Distribution, always
from credibly.draws.labels import Label
from credibly.errors import ArgumentError, ModelError, listing
from credibly.fit.fitted_model import FittedModel
from credibly.fit.options import DEFAULT_OPTIONS, PredictionOptions
from credibly.kernel.evaluate import evaluate
from credibly.memory import require_memory
from credibly.model.draws_by_key import DrawsByKey
from credibly.model.observation import ByRow, Observation
from credibly.model.request import Changes, Purpose
from credibly.streams import fingerprint, stream

Result = TypeVar("Result")
Total = TypeVar("Total")
CELLS_IN_BLOCK = 2**17  # rows by draws; a few arrays of this size stay in the cache
BLOCKS_IN_BATCH = 32  # for each thread, so that results don't pile up
MEMORY_ADVICE = "Ask for fewer draws with `ndraws`, or use fitted(), predict() or loo(), which never hold them all."


def _expression(purpose: Purpose, dpar: str | None) -> Callable[[Observation], ByRow] | None:
    if purpose == Purpose.PREDICT:
        return None
    if purpose == Purpose.LOG_LIK:
        return Observation.log_lik
    if purpose == Purpose.LINPRED:
        return lambda each: each.select(each.linear, dpar)
    return lambda each: each.select(each.parameters, dpar) if dpar else each.distribution.mean()


@dataclass(frozen=True)
class Prediction:
    """A quantity for each row and draw. It is computed in blocks of rows when it is asked for, to bound the memory."""

    purpose: Purpose
    observations: Sequence[Observation]
    draws: DrawsByKey
    ids: dict[str, np.ndarray]
    expression: Callable[[Observation], ByRow] | None  # what to evaluate, or None to simulate outcomes
    seed: int
    threads: int

    @classmethod
    def plan(
        cls,
        fit: FittedModel,
        purpose: Purpose,
        newdata: object = None,
        options: PredictionOptions = DEFAULT_OPTIONS,
        changes: Changes | None = None,
        fitted_groups: frozenset[str] = frozenset(),
    ) -> "Prediction":
        """Build the expressions for these rows, or the fitted ones. `changes` and `fitted_groups` are a `Request`'s."""
        rng, dpar = generator(options.seed), options.parameter
        if dpar is not None and purpose.is_about_single_outcomes:
            raise ArgumentError(
                "`dpar` and `nlpar` are for linear predictors and expectations, not for outcomes or log likelihoods."
            )
        positions = options.positions_in(fit.draws)
        ids = {name: each[positions] for name, each in fit.draws.ids().items()}
        request = options.request(purpose, newdata, len(ids[".draw"]))
        request = replace(request, changes=changes or Changes(), fitted_groups=fitted_groups)
        draws = DrawsByKey(fit.model.graph, fit.draws, positions)
        # The first draws tell this fit from any other, so that two fits never share their random numbers.
        rng = stream(rng.integers(2**63), fit.draws.values[:8, :8])
        observations = fit.model.observations(request, draws, rng)
        asked = {each.name for each in observations}
        seed = fingerprint(rng.integers(2**63), [name in asked for name in fit.info.response_names])
        return cls(purpose, observations, draws, ids, _expression(purpose, dpar), seed, fit.settings.threads)

    @classmethod
    def linear(cls, fit: FittedModel, newdata: object, options: PredictionOptions, transform: bool) -> "Prediction":
        """The linear predictor, put through the inverse link if `transform` is true."""
        prediction = cls.plan(fit, Purpose.LINPRED, newdata, options)
        if not transform:
            return prediction
        return replace(prediction, expression=lambda each: each.select(each.parameters, options.parameter))

    @property
    def rows(self) -> int:
        return max(each.first_row + each.size for each in self.observations)

    @property
    def ndraws(self) -> int:
        return len(self.ids[".draw"])

    def wrap_angles(self, values: np.ndarray, centre: np.ndarray | float = 0.0) -> np.ndarray:
        """The values, with any angles turned to within pi of `centre`. Several responses lie on the last axis."""
        circular = [each.circular for each in self.observations]
        if not any(circular) or self.purpose == Purpose.LINPRED:
            return values
        return np.where(circular, centre + (values - centre + np.pi) % (2 * np.pi) - np.pi, values)

    def taking(self, rows: np.ndarray) -> "Prediction":
        """The prediction for some of the rows, whose positions must be in rising order."""
        taken = []
        for each in self.observations:
            start, stop = np.searchsorted(rows, [each.first_row, each.first_row + each.size])
            if stop > start:
                taken.append(replace(each.take(rows[start:stop] - each.first_row), first_row=int(start)))
        return replace(self, observations=taken)

    def _checked_distribution(self, observation: Observation, consequence: str) -> Distribution:
        """The distribution at the draws, or an error that names the `consequence` if a parameter is out of range."""
        distribution = observation.distribution.evaluated(self.draws)
        with np.errstate(all="ignore"):
            if not always(distribution.log_validity() == 0):
                distribution = distribution.within_domains()
            if not always(distribution.log_validity() == 0):
                raise ModelError(
                    f"Some draws put a parameter of {observation.name!r} outside its range, so {consequence}. Use a "
                    "link that can't leave the range, such as log or logit, or priors that keep the parameter in it. "
                    "In place of cumulative with cs(), use sratio or acat."
                )
        return distribution

    def _values(self, observation: Observation, rng: np.random.Generator) -> np.ndarray:
        shape = (observation.size, self.ndraws)
        if self.expression is None:
            with np.errstate(all="ignore"):
                return self._checked_distribution(observation, "no outcome can be simulated").random(rng, shape)
        value = self.expression(observation)
        arrays = evaluate(value if isinstance(value, tuple) else [value], self.draws)
        if observation.averaged_over and not all(np.isfinite(each).all() for each in arrays):
            raise ModelError(
                "The prediction is undefined or infinite for some of the groups that the model allows, so it has no "
                f"average over the population of {listing(observation.averaged_over)}. Pass re_formula=None for the "
                "fitted groups, or 'NA' for a typical one."
            )
        if self.purpose == Purpose.EPRED and any(np.isnan(each).any() for each in arrays):
            self._checked_distribution(observation, "some rows have no mean")
        full = [np.broadcast_to(each, shape) for each in arrays]
        return np.stack(full, axis=-1) if isinstance(value, tuple) else full[0]

    def block(self, rows: slice) -> np.ndarray:
        """Rows by draws (by categories or responses). Each block has a random stream of its own."""
        rng = np.random.Generator(np.random.SFC64([self.seed, rows.start]))
        parts = [
            self._values(each.take(slice(rows.start - each.first_row, rows.stop - each.first_row)), rng)
            for each in self.observations
            if 0 <= rows.start - each.first_row < each.size
        ]
        if len(parts) == 1:
            return parts[0]
        return np.sum(parts, axis=0) if self.purpose == Purpose.LOG_LIK else np.stack(parts, axis=-1)

    def _results(self, work: Callable[[slice, np.ndarray], Result], cells: int) -> Iterator[Result]:
        step, blocks = max(cells // self.ndraws, 1), []
        for first, end in dict.fromkeys((each.first_row, each.first_row + each.size) for each in self.observations):
            blocks += [slice(start, min(start + step, end)) for start in range(first, end, step)]

        def do(rows: slice) -> Result:
            return work(rows, self.block(rows))

        if len(blocks) < 3 or self.threads == 1:
            yield from map(do, blocks)
            return
        batch = BLOCKS_IN_BATCH * self.threads
        with ThreadPoolExecutor(self.threads) as pool:
            for first in range(0, len(blocks), batch):
                yield from pool.map(do, blocks[first : first + batch])

    def map(self, work: Callable[[slice, np.ndarray], Result], cells: int = CELLS_IN_BLOCK) -> list[Result]:
        """The results of `work(rows, values)` for each block, in order."""
        return list(self._results(work, cells))

    def fold(self, step: Callable[[Total, slice, np.ndarray], Total], total: Total) -> Total:
        """Pass a running total through `step(total, rows, values)` for each block, in order."""
        for rows, values in self._results(lambda rows, values: (rows, values), CELLS_IN_BLOCK):
            total = step(total, rows, values)
        return total

    def array(self, copies: int = 1) -> np.ndarray:
        """Draws by rows (by categories or responses). `copies` is how many such arrays the caller will hold."""
        tail = self.block(slice(0, 1)).shape[2:]
        require_memory(
            copies * self.rows * self.ndraws * math.prod(tail),
            f"{self.ndraws:,} draws of {self.rows:,} rows",
            MEMORY_ADVICE,
        )
        whole = np.empty((self.rows, self.ndraws, *tail))
        self.map(whole.__setitem__)
        return whole.swapaxes(0, 1)

    def last_axis(self, width: int) -> list[Label]:
        """The labels of the categories or responses, or else numbers for the predictors."""
        first, *others = self.observations
        labels: list[Label] = (
            [each.name for each in self.observations] if others else list(first.columns or first.labels)
        )
        return labels if len(labels) == width else list(range(1, width + 1))

    def long(self, data: pd.DataFrame, values: np.ndarray, column: str) -> pd.DataFrame:
        """A table with a line for each entry of rows by draws (by categories or responses)."""
        if taken := {column, ".row", *self.ids} & set(data.columns):
            raise ArgumentError(f"The new data already has the columns {listing(sorted(taken))}. Drop or rename them.")
        width = math.prod(values.shape[2:])
        rows = np.repeat(np.arange(len(values)), self.ndraws * width)
        added: dict[str, np.ndarray | pd.Categorical] = {".row": rows + 1}
        added |= {name: np.tile(np.repeat(ids, width), len(values)) for name, ids in self.ids.items()}
        if values.ndim > 2:
            added[".category"] = pd.Categorical.from_codes(np.arange(len(rows)) % width, self.last_axis(width))
        added[column] = values.ravel()
        if self.purpose == Purpose.PREDICT and values.ndim == 2 and (labels := self.observations[0].labels):
            added[column] = pd.Categorical.from_codes(added[column].astype(np.int64) - 1, labels)
        table = data.take(rows)
        table.index = pd.RangeIndex(len(rows))
        return pd.concat([table, pd.DataFrame(added, copy=False)], axis=1)
