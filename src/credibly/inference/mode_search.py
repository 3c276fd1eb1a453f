"""Which modes there are, and where each chain starts. The search looks further the more it finds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from credibly.inference.distinct_modes import DistinctModes
from credibly.inference.initial_points import dispersed
from credibly.inference.labellings import one_labelling_each
from credibly.inference.laplace import NEGLIGIBLE_LOG_MASS, Mode
from credibly.inference.optimiser import Optimiser, Optimum
from credibly.inference.robust_starts import robust_starts
from credibly.inference.search_space import SearchSpace
from credibly.sampler.chain import Start
from credibly.sampler.chains import Pool

SMALLER, LARGER = 2.5, 5.0  # far values along a log scale: 12 times as small, and 150 times as large
MOST_AXES = 12  # how many scales are held far off, and how many non-linear coordinates are scanned
WIDER_BY = 2.0  # the most log mass that a lower mode is expected to make up by its width, for each dense coordinate
MOST_MEASURED = 20  # past this many modes, those too low to matter are passed over
FIRST_STARTS = 16  # random starts, to see whether a non-linear model has a second mode
BATCH = 50  # random starts at a time, once there is a second mode
LEAST_STARTS, MOST_STARTS = 200, 2000  # in all those batches, for a non-linear model
OUTLIER_STARTS, OUTLIER_STARTS_WITH_LEVELS = 32, 8  # under heavy tails; levels make each optimisation much longer
LEAST_SCANNED, MOST_SCANNED = 64, 4000  # points along one coordinate, depending on what is left of the budget
PEAKS = 8  # how many of a scan's highest peaks are optimised from
ROW_GRADIENTS = 3e8  # the search's budget, in gradients times rows of data
LEAST_GRADIENTS, MOST_GRADIENTS = 20_000, 300_000  # bounds on that budget, in gradients


@dataclass(frozen=True)
class Search:
    """What was found."""

    chain_starts: tuple[Start, ...]
    chain_modes: tuple[int, ...]  # the place in `modes` of each chain's start, or 0 if there are none
    modes: tuple[Mode, ...] = ()  # by falling mass, with one labelling of each
    starts: int = 0  # how many optimisations it took
    labellings: int = 1  # copies of the best mode that only exchange parameters
    more: bool = False  # whether further modes, too low to matter, went uncounted
    settled: bool = True  # whether the best mode was reached often enough to trust that it is the best


def find_modes(pool: Pool, points: Sequence[np.ndarray], space: SearchSpace, rng: np.random.Generator) -> Search:
    """Optimise from each chain's initial point, and search on from there. With no mode, chains start at the points."""
    optimisers = [Optimiser(pool.target, worker) for worker in pool.workers]
    if not space.mode_is_a_spike:
        optima = pool.run(partial(each.maximise_from, point) for each, point in zip(optimisers, points, strict=True))
        if search := pool.run([partial(search_from, optimisers[0], optima, space, rng)])[0]:
            return search
    return Search(tuple(Start(optimisers[0].guess_at(point), fitted=False) for point in points), (0,) * len(points))


@np.errstate(all="ignore")  # far starts overflow, and are then passed over
def search_from(
    optimiser: Optimiser, optima: Sequence[Optimum], space: SearchSpace, rng: np.random.Generator
) -> Search | None:
    """Go on from one optimum for each chain. Returns None if there is no usable mode."""
    multistart = _Multistart(optimiser, space, rng)
    multistart.visit(optima)
    multistart.search()
    if not multistart.found.modes:
        return None
    labellings = one_labelling_each(optimiser, multistart.found.modes, space.parameters)
    modes = tuple(labellings)
    # Every mode that matters gets a chain if one can be spared, so that R-hat sees them all.
    weighty = sum(mode.log_mass > modes[0].log_mass - NEGLIGIBLE_LOG_MASS for mode in modes)
    chosen = tuple(int(chain % weighty) for chain in range(len(optima)))
    starts = tuple(Start(modes[at].preconditioner, fitted=True) for at in chosen)
    settled = len(modes) == 1 or not space.nonlinear or multistart.found.settled
    return Search(starts, chosen, modes, multistart.starts, len(labellings[modes[0]]), multistart.more, settled)


class _Multistart:
    """Ways of choosing further points to optimise from, within a budget of gradients."""

    def __init__(self, optimiser: Optimiser, space: SearchSpace, rng: np.random.Generator) -> None:
        self.optimiser, self.target, self.space, self.rng = optimiser, optimiser.target, space, rng
        self.found = DistinctModes(optimiser, may_jump=bool(space.nonlinear))
        self.starts, self.more = 0, False  # as in `Search`
        budget = np.clip(ROW_GRADIENTS / max(space.rows, 1), LEAST_GRADIENTS, MOST_GRADIENTS)
        self.limit = optimiser.gradients + budget

    def search(self) -> None:
        """Most models are linear and have one mode, and get only the first step."""
        found, space = self.found, self.space
        if found.modes:
            self.try_far_scales()
        if space.heavy_tails:
            self.try_outliers()
        if space.nonlinear:
            self.try_random_starts(FIRST_STARTS)
        if len(found.modes) < 2:
            return
        scanned: list[Mode] = []
        for starts in range(BATCH, MOST_STARTS + 1, BATCH):
            self.try_random_starts(BATCH)
            self.scan_from_the_best(scanned)
            if self.exhausted or not space.nonlinear or (starts >= LEAST_STARTS and found.settled):
                break

    @property
    def exhausted(self) -> bool:
        return self.optimiser.stopped or self.optimiser.gradients > self.limit

    def _below_the_best(self, optimum: Optimum) -> float:
        return self.found.best.log_density - optimum.log_density

    def _may_matter(self, optimum: Optimum) -> bool:
        return self._below_the_best(optimum) < NEGLIGIBLE_LOG_MASS + WIDER_BY * self.target.dense

    def _possible(self, start: np.ndarray) -> bool:
        return self.optimiser.log_density(start) > -np.inf

    def visit(self, optima: Iterable[Optimum], origin: Mode | None = None) -> None:
        """Take the highest first, so that the low ones needn't be measured."""
        for optimum in sorted(optima, key=lambda each: -each.log_density):
            self.starts += 1
            count = len(self.found.modes)
            if count >= MOST_MEASURED and not self._may_matter(optimum):
                self.more = True
            elif self.exhausted and count and self._below_the_best(optimum) > NEGLIGIBLE_LOG_MASS:
                self.more = count > 1
            else:
                self.found.add(optimum, origin)

    def try_far_scales(self) -> None:
        """Optimise with one scale held far from the best mode's, and then release it.

        A misfit can be put down to noise or to signal, and to the prior or to the data. Each choice is a mode, far from
        the other along some scale, and starts near the centre may all lead to the lesser one.
        """
        for axis in self.space.scales[:MOST_AXES]:
            low, high = sorted([self.found.best.position[axis], self.target.centre[axis]])
            for far in (low - SMALLER, high + LARGER):
                free = self.found.best.preconditioner
                held = free._replace(shift=_moved(free.shift, axis, far), factor=_moved(free.factor, axis, 0))
                if self._possible(held.shift):
                    optimum = self.optimiser.maximise(free.centred_on(self.optimiser.maximise(held, 30).position), 100)
                    if self._may_matter(optimum):
                        self.visit([optimum], self.found.best)

    def try_outliers(self) -> None:
        """Under heavy tails, start with every scale small, so that the rows far from the start count as outliers."""
        target, scales = self.target, list(self.space.scales)
        count = OUTLIER_STARTS_WITH_LEVELS if target.dense < target.size else OUTLIER_STARTS
        starts = dispersed(target, count, self.rng)
        others = [axis for axis in range(target.dense) if axis not in scales]
        for residuals in self.space.heavy_tails:
            starts = np.vstack([starts, robust_starts(residuals, target, others, self.rng)])
        starts[:, scales] = target.centre[scales] - SMALLER
        starts[:, target.dense :] = target.centre[target.dense :]
        self.visit(self.optimiser.maximise_from(start, 100) for start in starts if self._possible(start))

    def try_random_starts(self, count: int) -> None:
        """Start from draws of the prior, and from points around the centre.

        A vague prior's draws are poor starts for an intercept or an sd. So a quarter of the starts take every
        coordinate from the prior, half take only the non-linear ones, and a quarter take none.
        """
        target, nonlinear = self.target, list(self.space.nonlinear)
        starts = target.centre + target.spread * self.rng.uniform(-2, 2, (count, target.size))
        drawn = np.full(starts.shape, np.nan)
        if self.space.from_prior:
            drawn[:, : target.dense] = self.space.from_prior(self.rng, count)
        taken = np.zeros(starts.shape, bool)
        taken[::4], taken[1::4, nonlinear], taken[2::4, nonlinear] = True, True, True
        starts = np.where(taken & np.isfinite(drawn), drawn, starts)
        self.visit(
            self.optimiser.maximise_from(each, 200) for each in starts if not self.exhausted and self._possible(each)
        )

    def scan(self, mode: Mode) -> None:
        """Move one non-linear coordinate at a time over its prior's range, and optimise from the highest peaks.

        That finds a mode too narrow for a start to land on, as a period's is, or one that no gradient leads to, as with
        the position of a step.
        """
        target, axes = self.target, self.space.nonlinear[:MOST_AXES]
        if not (axes and self.space.from_prior) or self.exhausted:
            return
        count = int(max(min(MOST_SCANNED, (self.limit - self.optimiser.gradients) / (4 * len(axes))), LEAST_SCANNED))
        drawn = self.space.from_prior(self.rng, count // 2)
        for axis in axes:
            values = drawn[np.isfinite(drawn[:, axis]), axis]
            ends = target.centre[axis] + 4 * target.spread[axis] * np.array([-1, 1])
            ends = np.quantile(values, [0.001, 0.999]) if len(values) else ends
            grid = np.unique([*values, *np.linspace(ends[0], ends[1], count // 2), mode.position[axis]])
            heights = np.array([self.optimiser.log_density(_moved(mode.position, axis, value)) for value in grid])
            padded = np.pad(heights, 1, constant_values=-np.inf)
            peaks = np.flatnonzero((heights > padded[:-2]) & (heights >= padded[2:]))
            peaks = peaks[grid[peaks] != mode.position[axis]]
            highest = grid[peaks[np.argsort(-heights[peaks])[:PEAKS]]]
            starts = (mode.preconditioner.centred_on(_moved(mode.position, axis, value)) for value in highest)
            self.visit(map(self.optimiser.maximise, starts), mode)

    def scan_from_the_best(self, scanned: list[Mode]) -> None:
        """Scan from the two best modes, and again whenever that finds a better one."""
        while not self.exhausted and len(scanned) < MOST_MEASURED:
            top = sorted(self.found.modes, key=lambda mode: -mode.log_mass)[:2]
            if not (waiting := [mode for mode in top if mode not in scanned]):
                return
            scanned.append(waiting[0])
            self.scan(waiting[0])


def _moved(array: np.ndarray, axis: int, value: float) -> np.ndarray:
    """A copy with one element, or one row, set to the value."""
    copy = array.copy()
    copy[axis] = value
    return copy
