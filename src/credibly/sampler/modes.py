"""Which modes there are, and which of them each chain starts from."""

from collections.abc import Sequence

from credibly.sampler.start import Climber, Mode, Summit
from credibly.sampler.target import Frame

NEGLIGIBLE_LOG_MASS = 8.0  # a mode this far below the best holds about one draw in 3,000
FAR = 5.0  # along a log scale: 150 times as large, or as small
MOST_SCOUTED = 12
WIDER_BY = 2.0  # the most log mass that a lower mode is expected to make up, for each dense coordinate


class _Survey:
    def __init__(self, climber: Climber) -> None:
        self.climber = climber
        self.distinct: list[Mode] = []

    @property
    def best(self) -> Mode:
        return max(self.distinct, key=lambda mode: mode.log_mass)

    def _known(self, frame: Frame) -> Mode | None:
        return next((mode for mode in self.distinct if mode.is_near(frame.shift)), None)

    def mode_of(self, summit: Summit) -> Mode | None:
        if known := self._known(summit[0]):
            return known
        if (fresh := self.climber.mode(*summit)) is None:
            return None
        if known := self._known(fresh.frame):
            return known
        self.distinct.append(fresh)
        return fresh

    def scout(self) -> None:
        """A misfit can be put down to noise or to signal, and to the prior or to the data. Each choice is a mode, far
        from the other along some scale, and starts near the centre may all climb to the lesser one."""
        target = self.climber.target
        for axis in target.scales[:MOST_SCOUTED]:
            low, high = sorted([self.best.frame.shift[axis], target.centre[axis]])
            for far in (low - FAR / 2, low - FAR, high + FAR):
                summit = self.climber.scout(self.best, axis, far)
                if summit and summit[1] > self.best.height - NEGLIGIBLE_LOG_MASS - WIDER_BY * target.dense:
                    self.mode_of(summit)


def modes_found(climber: Climber, summits: Sequence[Summit]) -> list[Mode | None]:
    """Each chain's mode. Every mode that matters gets a chain if one can be spared, so that R-hat sees them all."""
    survey = _Survey(climber)
    found = [survey.mode_of(summit) for summit in summits]
    if not survey.distinct:
        return found
    survey.scout()
    best = survey.best
    weighty = [mode for mode in survey.distinct if mode.log_mass > best.log_mass - NEGLIGIBLE_LOG_MASS]
    chosen: list[Mode | None] = [mode if mode in weighty else best for mode in found]
    for mode in sorted(weighty, key=lambda mode: -mode.log_mass):
        commonest = max(chosen, key=chosen.count)
        if mode not in chosen and (chosen.count(commonest) > 1 or mode is best):
            chosen[chosen.index(commonest)] = mode
    return chosen
