"""Pieces of plotnine, adapted to draw faster or to mix numbers and labels across panels."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.dates import AutoDateLocator, num2date
from plotnine import coord_cartesian, facet_wrap, geom_path, ggplot

from credibly.plots.text import all_plain, strip_labeller

Scales = Literal["fixed", "free", "free_x", "free_y"]  # which axes differ between panels
POINTS_PER_SIZE = np.sqrt(np.pi)  # plotnine's unit for the width of a line


class Component(Protocol):
    """Anything that can be added to a plot, such as a layer, a scale or a set of panels."""

    def __radd__(self, other: ggplot) -> ggplot: ...


class Curves(geom_path):
    """Lines of one style each, drawn together and not group by group."""

    def handle_na(self, data: pd.DataFrame) -> pd.DataFrame:
        return data

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Axes) -> None:
        data = coord.transform(data.sort_values("group", kind="stable"), panel_params)
        starts = np.flatnonzero(np.r_[True, np.diff(data["group"]) != 0])
        styles = data.iloc[starts]
        lines = LineCollection(
            np.split(data[["x", "y"]].to_numpy(float), starts[1:]),
            colors=[to_rgba(*each) for each in zip(styles["color"], styles["alpha"], strict=True)],
            linewidths=styles["size"].to_numpy() * POINTS_PER_SIZE,
            linestyles=list(styles["linetype"]),
            zorder=self.params["zorder"],
        )
        ax.add_collection(lines, autolim=False)


class MajorTicks(coord_cartesian):
    """Ordinary coordinates without minor ticks, which take time to make even when they are hidden."""

    def setup_panel_params(self, scale_x: Any, scale_y: Any) -> Any:
        view = super().setup_panel_params(scale_x, scale_y)
        for axis in (view.x, view.y):
            axis.minor_breaks = []
            # plotnine writes 1e100 out in full, which leaves no room for the panel.
            if max(map(abs, axis.range)) > 1e14 and np.ptp(axis.range) > 1e12:
                axis.labels = [f"{value:.6g}" for value in axis.breaks]
        return view


def date_breaks(limits: tuple[float, float]) -> list[float]:
    """Round dates on an axis of days since 1970."""
    return AutoDateLocator(minticks=2, maxticks=5).tick_values(*num2date(limits)).tolist()


def date_labels(breaks: Sequence[float] | Sequence[str]) -> list[str]:
    days = [float(each) for each in breaks]
    whole = all(day == round(day) for day in days)
    return [num2date(day).strftime("%Y-%m-%d" if whole else "%m-%d %H:%M") for day in days]


class Panels(facet_wrap):
    """A panel for each value of a column.

    On one axis, `labels` names the positions 1, 2... of some of the panels, and those in `dated` count days.
    """

    def __init__(
        self,
        column: str,
        ncol: int,
        scales: Scales = "free",
        labels: Mapping[str, Sequence[str]] | None = None,
        axis: str = "x",
        dated: Collection[str] = (),
    ) -> None:
        super().__init__(column, ncol=ncol, scales=scales, labeller=strip_labeller({1: 80, 2: 40}.get(ncol, 30)))
        self.tick_labels, self.labelled_axis, self.dated = labels or {}, axis, dated

    def init_scales(self, layout: pd.DataFrame, x_scale: Any = None, y_scale: Any = None) -> Any:
        scales = super().init_scales(layout, x_scale, y_scale)
        for panel, scale in zip(layout[self.vars[0]], getattr(scales, self.labelled_axis, ()), strict=False):
            if labels := self.tick_labels.get(panel):
                scale.breaks, scale.labels = list(range(1, len(labels) + 1)), all_plain(labels)
                scale.limits, scale.expand = (0.4, len(labels) + 0.6), (0, 0)
            elif panel in self.dated:
                scale.breaks, scale.labels = date_breaks, date_labels
        return scales
