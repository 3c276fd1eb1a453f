"""Which of the optima that a search reaches are the same mode."""

from collections import Counter

from credibly.inference.laplace import SHALLOW, Mode, mode_at
from credibly.inference.optimiser import Optimiser, Optimum

LEAST_ARRIVALS = 3  # a best mode that fewer starts reached may well have a better one that none did
VALLEY_PROBES = (0.5, 0.25, 0.75, 0.1, 0.9, 0.4, 0.6, 0.03, 0.01)  # shares of the way from a point to a mode


class DistinctModes:
    """The modes found so far. Two maxima are one mode if no valley lies on the line between them."""

    def __init__(self, optimiser: Optimiser, *, may_jump: bool) -> None:
        self._optimiser, self._may_jump = optimiser, may_jump
        self.modes: list[Mode] = []
        self._arrivals: Counter[Mode] = Counter()

    @property
    def best(self) -> Mode:
        return max(self.modes, key=lambda mode: mode.log_mass)

    @property
    def settled(self) -> bool:
        """Whether enough starts reached the best mode. Those about as high count with it, as they may be its copies."""
        floor = self.best.log_density - SHALLOW
        return sum(self._arrivals[mode] for mode in self.modes if mode.log_density > floor) >= LEAST_ARRIVALS

    def add(self, optimum: Optimum, origin: Mode | None = None) -> None:
        """Count an arrival at the optimum's mode, unless it only returned to the `origin` that it set out from."""
        if (mode := self._known(optimum) or self._measured(optimum)) and mode is not origin:
            self._arrivals[mode] += 1

    def _measured(self, optimum: Optimum) -> Mode | None:
        if (fresh := mode_at(self._optimiser, optimum, may_jump=self._may_jump)) is None:
            return None
        if known := self._known(fresh):
            return known
        for mode in list(self.modes):
            if mode.log_mass < fresh.log_mass and mode.log_density < fresh.log_density and self._joined(mode, fresh):
                self.modes.remove(mode)
        self.modes.append(fresh)
        return fresh

    def _known(self, point: Optimum | Mode) -> Mode | None:
        higher = [mode for mode in self.modes if mode.log_density > point.log_density - SHALLOW]
        higher.sort(key=lambda mode: mode.distance(point.position))
        if higher and higher[0].distance(point.position) < 1:
            return higher[0]
        return next((mode for mode in higher[:3] if self._joined(point, mode)), None)

    def _joined(self, point: Optimum | Mode, mode: Mode) -> bool:
        floor, gap = min(point.log_density, mode.log_density) - SHALLOW, mode.position - point.position
        return all(self._optimiser.log_density(point.position + share * gap) > floor for share in VALLEY_PROBES)
