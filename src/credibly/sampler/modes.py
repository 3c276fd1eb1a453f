"""Which modes there are, and which of them each chain starts from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from credibly.sampler import nuts
from credibly.sampler.labellings import one_labelling_each
from credibly.sampler.start import NEGLIGIBLE_LOG_MASS, SHALLOW, Climber, Mode, Summit, dispersed

FAR = 5.0  # along a log scale: 150 times as large, or as small
MOST_SCOUTED = 12
WIDER_BY = 2.0  # the most log mass that a lower mode is expected to make up, for each dense coordinate
MOST_MEASURED = 20  # past this many modes, those too low to matter are passed over
# Starts, and points in a scan along one coordinate: to see whether there is a second mode, and once there is.
FIRST_STARTS, LEAST_STARTS, MOST_STARTS, BATCH = 16, 200, 2000, 50
OUTLIER_STARTS = (32, 8)  # without group levels, and with them, where a climb is much longer
COARSE_SCAN, FINE_SCAN, PEAKS = 64, 4000, 8
LEAST_ARRIVALS = 3  # a best mode that fewer climbs reached may well have a better one that none did
ROW_GRADIENTS, LEAST_GRADIENTS, MOST_GRADIENTS = 3e8, 20_000, 300_000  # the search's budget


@dataclass(frozen=True)
class Search:
    """What was found."""

    modes: tuple[Mode, ...] = ()  # by falling mass, with one labelling of each
    chosen: tuple[Mode | None, ...] = ()  # for each chain
    starts: int = 0
    labellings: int = 1  # copies of the best mode that only exchange parameters
    more: bool = False  # whether further modes, too low to matter, went uncounted
    settled: bool = True  # whether the best mode was reached often enough to trust that it is the best

    @property
    def weighty(self) -> list[Mode]:
        return [mode for mode in self.modes if mode.log_mass > self.modes[0].log_mass - NEGLIGIBLE_LOG_MASS]


class _Survey:
    def __init__(self, climber: Climber, rng: np.random.Generator) -> None:
        self.climber, self.target, self.rng = climber, climber.target, rng
        self.distinct: list[Mode] = []
        self.arrivals: Counter[Mode] = Counter()
        self.starts, self.strays, self.more = 0, 0, False  # strays are climbs that ended at no mode
        budget = np.clip(ROW_GRADIENTS / max(self.target.observations, 1), LEAST_GRADIENTS, MOST_GRADIENTS)
        self.limit = climber.control[nuts.GRADIENTS] + budget

    @property
    def best(self) -> Mode:
        return max(self.distinct, key=lambda mode: mode.log_mass)

    @property
    def exhausted(self) -> bool:
        return bool(self.climber.control[nuts.STOP] or self.climber.control[nuts.GRADIENTS] > self.limit)

    def _may_matter(self, height: float) -> bool:
        return height > self.best.height - NEGLIGIBLE_LOG_MASS - WIDER_BY * self.target.dense

    def _joined(self, position: np.ndarray, height: float, mode: Mode) -> bool:
        """Whether no valley lies between a point and a mode."""
        floor, gap = min(height, mode.height) - SHALLOW, mode.frame.shift - position
        shares = (0.5, 0.25, 0.75, 0.1, 0.9, 0.4, 0.6, 0.03, 0.01)
        return all(self.climber.height(position + share * gap) > floor for share in shares)

    def _known(self, position: np.ndarray, height: float) -> Mode | None:
        higher = [mode for mode in self.distinct if mode.height > height - SHALLOW]
        higher.sort(key=lambda mode: mode.distance(position))
        if higher and higher[0].distance(position) < 1:
            return higher[0]
        self.strays += bool(higher)
        return next((mode for mode in higher[:3] if self._joined(position, height, mode)), None)

    def mode_of(self, summit: Summit) -> Mode | None:
        if known := self._known(summit[0].shift, summit[1]):
            return known
        if (fresh := self.climber.measured(summit)) is None:
            return None
        if known := self._known(fresh.frame.shift, fresh.height):
            return known
        for lower in [mode for mode in self.distinct if mode.log_mass < fresh.log_mass and mode.height < fresh.height]:
            if self._joined(lower.frame.shift, lower.height, fresh):
                self.distinct.remove(lower)
        self.distinct.append(fresh)
        return fresh

    def visit(self, summits: Iterable[Summit], origin: Mode | None = None) -> None:
        """Highest first, so that the low ones needn't be measured. A return to the `origin` is no new arrival."""
        for summit in sorted(summits, key=lambda summit: -summit[1]):
            self.starts += 1
            if len(self.distinct) >= MOST_MEASURED and not self._may_matter(summit[1]):
                self.more = True
            elif self.exhausted and self.distinct and summit[1] < self.best.height - NEGLIGIBLE_LOG_MASS:
                self.more = len(self.distinct) > 1
            elif mode := self.mode_of(summit):
                self.arrivals[mode] += mode is not origin

    def scout(self) -> None:
        """A misfit can be put down to noise or to signal, and to the prior or to the data. Each choice is a mode, far
        from the other along some scale, and starts near the centre may all climb to the lesser one."""
        for axis in self.target.scales[:MOST_SCOUTED]:
            low, high = sorted([self.best.frame.shift[axis], self.target.centre[axis]])
            for far in (low - FAR / 2, low - FAR, high + FAR):
                summit = self.climber.scout(self.best, axis, far)
                if summit and self._may_matter(summit[1]):
                    self.visit([summit], self.best)

    def scatter(self, count: int) -> None:
        """Climb from the prior's mode, from draws of the prior, and from points around the centre.

        A vague prior's draws are poor starts for an intercept or an sd, so most starts take only the non-linear
        coordinates from it.
        """
        target = self.target
        starts = target.centre + target.spread * self.rng.uniform(-2, 2, (count, len(target.centre)))
        drawn = np.full(starts.shape, np.nan)
        if target.from_prior:
            drawn[:, : target.dense] = target.from_prior(self.rng, max(count, BATCH * 4))[:count]
        taken = np.zeros(starts.shape, bool)
        taken[::4], taken[1::4, list(target.nonlinear)], taken[2::4, list(target.nonlinear)] = True, True, True
        starts[0] = target.centre
        starts = np.where(taken & np.isfinite(drawn), drawn, starts)
        self.visit([top for start in starts if not self.exhausted and (top := self.climber.nearest_summit(start))])

    def set_rows_aside(self, count: int) -> None:
        """Under heavy tails, climb from scattered points with every scale small, so that far rows count as outliers."""
        starts, scales = dispersed(self.target, count, self.rng), list(self.target.scales)
        starts[::2] += 2 * (starts[::2] - self.target.centre)  # outliers with leverage shrink the slopes' spread
        starts[:, scales] = self.target.centre[scales] - FAR / 2
        starts[:, self.target.dense :] = self.target.centre[self.target.dense :]
        self.visit(filter(None, map(self.climber.summit_from, starts)))

    def scan(self, mode: Mode, count: int) -> None:
        """Move one non-linear coordinate at a time over its prior's range, and climb from the highest peaks.

        That finds a mode whose slopes are too narrow for a start to land on, as a period's are, or that has no slopes,
        as a step's position hasn't.
        """
        target, axes = self.target, self.target.nonlinear[:MOST_SCOUTED]
        if not (axes and target.from_prior) or self.exhausted:
            return
        left = self.limit - self.climber.control[nuts.GRADIENTS]
        count = int(max(min(count, left / (4 * len(axes))), COARSE_SCAN))
        drawn = target.from_prior(self.rng, count // 2)
        for axis in axes:
            values = drawn[np.isfinite(drawn[:, axis]), axis]
            ends = target.centre[axis] + 4 * target.spread[axis] * np.array([-1, 1])
            ends = np.quantile(values, [0.001, 0.999]) if len(values) else ends
            positions = np.unique([*values, *np.linspace(ends[0], ends[1], count // 2), mode.frame.shift[axis]])
            heights = np.array([self.climber.height(_moved(mode, axis, value)) for value in positions])
            padded = np.pad(heights, 1, constant_values=-np.inf)
            peaks = np.flatnonzero((heights > padded[:-2]) & (heights >= padded[2:]))
            peaks = peaks[positions[peaks] != mode.frame.shift[axis]]
            highest = positions[peaks[np.argsort(-heights[peaks])[:PEAKS]]]
            frames = (mode.frame._replace(shift=_moved(mode, axis, value)) for value in highest)
            self.visit(map(self.climber.climb, frames), mode)

    def _scan_from_the_top(self, scanned: list[Mode]) -> None:
        """From the two best modes, and again whenever that finds a better one."""
        while not self.exhausted and len(scanned) < MOST_MEASURED:
            top = sorted(self.distinct, key=lambda mode: -mode.log_mass)[:2]
            if not (waiting := [mode for mode in top if mode not in scanned]):
                return
            scanned.append(waiting[0])
            self.scan(waiting[0], FINE_SCAN)

    @property
    def settled(self) -> bool:
        """Modes of about the best one's height count with it, as they are its copies or get chains of their own."""
        return sum(self.arrivals[mode] for mode in self.distinct if mode.height > self.best.height - SHALLOW) >= (
            LEAST_ARRIVALS
        )

    def search(self) -> None:
        """Look further the more there turns out to be. Most models, being linear with one mode, get only `scout`."""
        if self.distinct:
            self.scout()
        if self.target.heavy_tails:
            self.set_rows_aside(OUTLIER_STARTS[self.target.dense < len(self.target.centre)])
        if self.target.nonlinear:
            self.scatter(FIRST_STARTS)
            if self.distinct:
                self.scan(self.best, COARSE_SCAN)
            if self.strays and len(self.distinct) == 1:
                self.scatter(BATCH)
        if len(self.distinct) < 2:
            return
        if self.target.heavy_tails:
            self.set_rows_aside(BATCH)
        scanned: list[Mode] = []
        least = LEAST_STARTS // BATCH if self.target.nonlinear else 1
        for batch in range(1, MOST_STARTS // BATCH + 1):
            self.scatter(BATCH)
            self._scan_from_the_top(scanned)
            if self.exhausted or (batch >= least and (self.settled or not self.target.nonlinear)):
                break


def _moved(mode: Mode, axis: int, value: float) -> np.ndarray:
    position = mode.frame.shift.copy()
    position[axis] = value
    return position


@np.errstate(all="ignore")  # far starts overflow, and are then passed over
def search_modes(climber: Climber, summits: Sequence[Summit], rng: np.random.Generator) -> Search:
    """Every mode that matters gets a chain if one can be spared, so that R-hat sees them all."""
    survey = _Survey(climber, rng)
    survey.visit(summits)
    survey.search()
    if not survey.distinct:
        return Search(chosen=(None,) * len(summits))
    labellings = one_labelling_each(climber, survey.distinct)
    modes = tuple(labellings)
    weighty = Search(modes).weighty
    chosen = tuple(weighty[at % len(weighty)] for at in range(len(summits)))
    settled = len(modes) == 1 or not climber.target.nonlinear or survey.settled
    return Search(modes, chosen, survey.starts, len(labellings[modes[0]]), survey.more, settled)
