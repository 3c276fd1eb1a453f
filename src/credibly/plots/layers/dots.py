"""Stacks of round dots. They are laid out as they are drawn, since only then is the panel's size known."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from matplotlib.transforms import IdentityTransform
from matplotlib.typing import ColorType


def stacked(values: np.ndarray, diameter: float) -> tuple[np.ndarray, np.ndarray]:
    """For sorted values, the centre of each one's stack and its height in that stack (Wilkinson 1999)."""
    centres, heights, start = np.empty(len(values)), np.empty(len(values)), 0
    previous = -np.inf
    while start < len(values):
        end = max(int(values.searchsorted(values[start] + diameter)), start + 1)
        previous = max((values[start] + values[end - 1]) / 2, previous + diameter)
        centres[start:end], heights[start:end] = previous, np.arange(end - start)
        start = end
    return centres, heights


class DotStacks(PathCollection):
    """Dots of one size, the largest at which every stack fits between its base and its top."""

    def __init__(
        self, bases: np.ndarray, tops: np.ndarray, cells: np.ndarray, horizontal: bool, colours: Sequence[ColorType]
    ) -> None:
        super().__init__([Path.circle(radius=0.47)], facecolors=colours, linewidths=0)
        self.set_transform(IdentityTransform())
        self.bases, self.tops, self.along = bases, tops, 0 if horizontal else 1
        self.cuts = np.flatnonzero(np.diff(cells)) + 1

    def draw(self, renderer: RendererBase) -> None:
        axes: Any = self.axes
        along, across = self.along, 1 - self.along
        pixels = axes.transData.transform(self.bases)
        room = (axes.transData.transform(self.tops) - pixels)[:, across].min()
        diameter = min(room, axes.bbox.size[along] / 15)
        while True:
            layouts = [stacked(values, diameter) for values in np.split(pixels[:, along], self.cuts)]
            centres, heights = map(np.concatenate, zip(*layouts, strict=True))
            if (heights.max() + 1) * diameter <= room or diameter < 0.5:
                break
            diameter *= 0.95
        pixels[:, along] = centres
        pixels[:, across] += (heights + 0.5) * diameter
        self.set_offsets(pixels)
        self.set_sizes(np.array([(72 * diameter / axes.figure.dpi) ** 2]))
        super().draw(renderer)
