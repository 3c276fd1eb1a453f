"""One chain: its warm-up, and then its draws with everything frozen."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from credibly.sampler import nuts
from credibly.sampler.metric import departure, fisher_preconditioner
from credibly.sampler.preconditioner import Preconditioner
from credibly.sampler.target import Code, Target, log_density, whitened_density

LONGEST_WARMUP = 1000  # iterations, unless the user states a number
FIRST_WINDOW, LONGEST_WINDOW = 25, 200  # iterations between updates of the preconditioner, which double each time
LAST_WINDOW = 40  # iterations that tune only the step size
SETTLED = 1.35  # a window that stretches the preconditioner by less than this factor has found nothing new

# Step sizes and the lengths of trajectories are angles: see nuts.py.
QUARTER_TURN = math.pi / 2
NEARLY_A_QUARTER_TURN = 1.4  # the length at which a trajectory stops, if the target is close to normal
LARGEST_FREE_STEP = 0.9  # the longest step on a target that isn't known to be nearly normal

# Limits on `metric.departure`, which is 0 for a normal.
NEARLY_NORMAL = 0.15  # that of a Student t with about 7 degrees of freedom
ROUGHLY_NORMAL = 0.8  # below this, a target with MANY_COORDINATES also stops at a quarter turn
MANY_COORDINATES = 400


@dataclass(frozen=True)
class Plan:
    """What each chain is to do."""

    draws: int
    thin: int
    warmup: int | None  # None: until adaptation settles
    acceptance: float  # the mean acceptance probability that the step size is tuned for
    max_treedepth: int


class Start(NamedTuple):
    """Where a chain starts, and its first preconditioner, which is centred there."""

    preconditioner: Preconditioner
    fitted: bool  # whether that comes from the target's curvature, and isn't only a guess at its scales


class Chain:
    def __init__(self, target: Target, code: Code, plan: Plan, rng: np.random.Generator, control: np.ndarray) -> None:
        self.target, self.code, self.plan, self.rng, self.control = target, code, plan, rng, control
        self.size = size = target.size
        self.points = np.zeros((4, 2 * size + target.recorded + 2))
        self.x = self.points[nuts.CHOSEN, :size]
        self.buffers = self.points, np.zeros((2, size)), np.zeros((plan.max_treedepth + 2, 3, size))
        self.tuning = np.array([LARGEST_FREE_STEP, LARGEST_FREE_STEP, math.inf, plan.acceptance, 0.0])
        self.warmed = 0

    def _run(self, count: int, thin: int, record: tuple[np.ndarray, int, int, int]) -> np.ndarray:
        statistics, density = np.ones((count, len(nuts.STATISTICS))), whitened_density(self.code, self.preconditioner)
        nuts.run(density, *self.buffers, self.rng, self.tuning, self.control, statistics, thin, record)
        return statistics

    def _window(self, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Positions and gradients, a draw a column, and the step sizes."""
        trace = np.zeros((2 * self.size, count))
        statistics = self._run(count, 1, (trace, len(trace), 0, 0))
        self.warmed += count
        return trace[: self.size], trace[self.size :], statistics[:, nuts.STATISTICS.index("stepsize__")]

    def _limit(self, nearly_normal: bool) -> None:
        """Set the longest step and the longest trajectory."""
        largest = QUARTER_TURN if nearly_normal else LARGEST_FREE_STEP
        self.tuning[nuts.LARGEST_STEP], self.tuning[nuts.STEP] = largest, min(self.tuning[nuts.STEP], largest)
        self.tuning[nuts.HORIZON] = NEARLY_A_QUARTER_TURN if nearly_normal else math.inf

    def start(self, start: Start) -> None:
        """From a fitted start, begin with a draw from its normal, moved inwards while the density is zero."""
        self.preconditioner = start.preconditioner
        if start.fitted:
            density = whitened_density(self.code, self.preconditioner)
            self.x[:] = self.rng.standard_normal(self.size)
            while not np.isfinite(log_density(density, self.points, nuts.CHOSEN)):
                self.x *= 0.5

    def warm_up(self) -> None:
        """Learn the preconditioner, then the step size, and freeze both."""
        fixed = self.plan.warmup
        budget = LONGEST_WARMUP if fixed is None else fixed
        closing = min(budget, max(LAST_WINDOW, (fixed or 0) // 10))
        largest_departure, nearly_normal = self._learn_preconditioner(budget - closing)
        self._learn_step(closing if fixed is None else budget - self.warmed, nearly_normal)
        # Long trajectories flip a normal coordinate's sign and leave its size. Among many, some would then fail R-hat.
        if nearly_normal or (self.size >= MANY_COORDINATES and largest_departure < ROUGHLY_NORMAL):
            self._stop_at_a_quarter_turn()
        self.tuning[nuts.TARGET] = 0

    def _learn_preconditioner(self, budget: int) -> tuple[float, bool]:
        """Returns the last window's largest departure from a normal, and whether the target is nearly one."""
        window, nearly_normal, largest_departure = FIRST_WINDOW, False, math.inf
        while (left := budget - self.warmed) >= FIRST_WINDOW and not self.control[nuts.STOP]:
            x, gradients, _ = self._window(window if left >= 2 * window else left)
            with np.errstate(all="ignore"):
                inner, change = fisher_preconditioner(x, gradients, self.target.dense)
                largest_departure = departure(x, gradients).max()
            self.x[:], self.preconditioner = inner.whitened(self.x), self.preconditioner.composed(inner)
            nearly_normal = largest_departure < NEARLY_NORMAL and change < SETTLED
            self._limit(nearly_normal)
            if change >= SETTLED:
                self.tuning[nuts.ADAPTED] = 0  # the step size was tuned for another preconditioner, so start afresh
            elif self.plan.warmup is None:
                break
            window = min(2 * window, LONGEST_WINDOW)
        return largest_departure, nearly_normal

    def _learn_step(self, iterations: int, nearly_normal: bool) -> None:
        """The geometric mean of a last window's steps, after its first quarter."""
        if nearly_normal and self.tuning[nuts.STEP] == LARGEST_FREE_STEP:  # only the old limit held it back
            self.tuning[nuts.STEP], self.tuning[nuts.ADAPTED] = self.tuning[nuts.LARGEST_STEP], 10
        if iterations:
            _, _, steps = self._window(iterations)
            self.tuning[nuts.STEP] = np.exp(np.log(steps[iterations // 4 :]).mean())

    def _stop_at_a_quarter_turn(self) -> None:
        """Shorten the step if the doubling that passes the horizon would overshoot."""
        self.tuning[nuts.HORIZON] = NEARLY_A_QUARTER_TURN
        doublings = math.ceil(math.log2(NEARLY_A_QUARTER_TURN / self.tuning[nuts.STEP]))
        self.tuning[nuts.STEP] = min(self.tuning[nuts.STEP], QUARTER_TURN / 2**doublings)

    def sample(self, table: np.ndarray, column: int) -> np.ndarray:
        """Write the recorded values into the table from this column on, and return the statistics."""
        return self._run(self.plan.draws, self.plan.thin, (table, self.target.recorded, column, 2 * self.size))
