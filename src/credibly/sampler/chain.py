"""One chain: its warm-up, and then its draws with everything frozen."""

import math
from dataclasses import dataclass

import numpy as np

from credibly.sampler import nuts
from credibly.sampler.metric import departure, fisher_frame
from credibly.sampler.target import Code, Frame, Target, log_density, whitened_density

LONGEST_WARMUP, FIRST_WINDOW, LONGEST_WINDOW, LAST_WINDOW = 1000, 25, 200, 40
QUARTER_TURN = math.pi / 2
NEARLY_A_QUARTER_TURN = 1.4
NEARLY_NORMAL = 0.15  # the departure of a Student t with about 7 degrees of freedom
LARGEST_FREE_STEP = 0.9
TAIL, TAIL_SLOPES = 3.0, (0.6, 1.6)  # in sds, and as multiples of a normal's slope there
MANY, ROUGHLY_NORMAL = 400, 0.8
SETTLED = 1.35  # a window that stretches the frame by less than this has found nothing new
PLAINLY_NORMAL = 0.2 * NEARLY_NORMAL
DOUBTFUL_AXES = 3
CAUTIOUS_STEP = 0.05  # the first one, where no mode's curvature gives a scale


@dataclass(frozen=True)
class Plan:
    draws: int
    thin: int
    warmup: int | None  # None: until adaptation settles
    acceptance: float
    max_treedepth: int
    largest_step: float = QUARTER_TURN


def _least_warmup(far: float, nearly_normal: bool) -> int:
    """A target that is plainly normal has no surprises. Others need time to meet their hard corners."""
    if far < PLAINLY_NORMAL:
        return FIRST_WINDOW
    return 3 * FIRST_WINDOW if nearly_normal else 7 * FIRST_WINDOW  # two windows, or three


class Chain:
    def __init__(self, target: Target, code: Code, plan: Plan, rng: np.random.Generator, control: np.ndarray) -> None:
        self.target, self.code, self.plan, self.rng, self.control = target, code, plan, rng, control
        self.size = size = len(target.centre)
        self.points = np.zeros((4, 2 * size + len(target.rows) + 2))
        self.x = self.points[nuts.CHOSEN, :size]
        self.buffers = self.points, np.zeros((2, size)), np.zeros((plan.max_treedepth + 2, 3, size))
        self.tuning = np.array([0.5, LARGEST_FREE_STEP, math.inf, plan.acceptance, 0.0])
        self.warmed = 0

    def _run(self, count: int, thin: int, record: tuple[np.ndarray, np.ndarray, int, int]) -> np.ndarray:
        statistics, density = np.ones((count, len(nuts.STATISTICS))), whitened_density(self.code, self.frame)
        nuts.run(density, *self.buffers, self.rng, self.tuning, self.control, statistics, thin, record)
        return statistics

    def _window(self, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Positions and gradients, a draw a column, and the step sizes."""
        trace = np.zeros((2 * self.size, count))
        statistics = self._run(count, 1, (trace, np.arange(len(trace)), 0, 0))
        self.warmed += count
        return trace[: self.size], trace[self.size :], statistics[:, nuts.STATISTICS.index("stepsize__")]

    def _limit(self, nearly_normal: bool) -> None:
        largest = min(QUARTER_TURN if nearly_normal else LARGEST_FREE_STEP, self.plan.largest_step)
        self.tuning[nuts.LARGEST_STEP], self.tuning[nuts.STEP] = largest, min(self.tuning[nuts.STEP], largest)
        self.tuning[nuts.HORIZON] = NEARLY_A_QUARTER_TURN if nearly_normal else math.inf

    def _tails_are_normal(self, departures: np.ndarray) -> bool:
        """A short window seldom visits the tails, so this looks at the slope there, along the axes most in doubt."""
        density, probe = whitened_density(self.code, self.frame), np.zeros((1, self.points.shape[1]))
        for axis in np.argsort(departures)[-DOUBTFUL_AXES:]:
            for far in (-TAIL, TAIL):
                probe[0, : self.size] = 0
                probe[0, axis] = far
                self.control[nuts.GRADIENTS] += 1
                if not (
                    np.isfinite(log_density(density, probe, 0))
                    and TAIL_SLOPES[0] < -probe[0, self.size + axis] / far < TAIL_SLOPES[1]
                ):
                    return False
        return True

    def start(self, frame: Frame, at_mode: bool) -> None:
        """From a mode, begin with a draw from its normal approximation, drawn in if the density there is far lower."""
        self.frame = frame
        self._limit(False)
        if not at_mode:
            self.tuning[nuts.STEP] = min(CAUTIOUS_STEP, self.plan.largest_step)
            return
        density = whitened_density(self.code, frame)
        lowest = log_density(density, self.points, nuts.CHOSEN) - 10 - self.size
        self.x[:] = self.rng.standard_normal(self.size)
        while not log_density(density, self.points, nuts.CHOSEN) >= lowest:
            self.x *= 0.5
        self.tuning[nuts.STEP] = self.tuning[nuts.LARGEST_STEP]

    def warm_up(self) -> None:
        """Learn the frame, then the step size in that frame, and freeze both."""
        fixed = self.plan.warmup
        budget = LONGEST_WARMUP if fixed is None else fixed
        closing = min(budget, max(LAST_WINDOW, (fixed or 0) // 10))
        far, nearly_normal = self._learn_frame(budget - closing)
        self._learn_step(closing if fixed is None else budget - self.warmed, nearly_normal)
        # Long trajectories flip a normal coordinate's sign and leave its size. Among many, some would then fail R-hat.
        if nearly_normal or (self.size >= MANY and far < ROUGHLY_NORMAL):
            self._stop_at_a_quarter_turn()
        self.tuning[nuts.TARGET] = 0

    def _learn_frame(self, budget: int) -> tuple[float, bool]:
        """Returns the last window's largest departure from a normal, and whether the target is nearly one."""
        window, nearly_normal, far = FIRST_WINDOW, False, math.inf
        while (left := budget - self.warmed) >= FIRST_WINDOW and not self.control[nuts.STOP]:
            x, slopes, _ = self._window(window if left >= 2 * window else left)
            with np.errstate(all="ignore"):
                inner, change = fisher_frame(x, slopes, self.target.dense)
                departures = departure(x, slopes)
            far = departures.max()
            self.x[:], self.frame = inner.whitened(self.x), self.frame.then(inner)
            nearly_normal = far < NEARLY_NORMAL and change < SETTLED and self._tails_are_normal(departures)
            self._limit(nearly_normal)
            if change > SETTLED:
                self.tuning[nuts.ADAPTED] = 0
            if self.plan.warmup is None and change < SETTLED and self.warmed >= _least_warmup(far, nearly_normal):
                break
            window = min(2 * window, LONGEST_WINDOW)
        return far, nearly_normal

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
        return self._run(self.plan.draws, self.plan.thin, (table, self.target.rows, column, 2 * self.size))
