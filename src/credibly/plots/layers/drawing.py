"""The geometry behind every layer: it draws each part that the statistic made."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from plotnine import coord_flip
from plotnine.geoms.geom import geom

from credibly.plots.layers.dots import DotStacks
from credibly.plots.parts import POINTS_PER_SIZE
from credibly.plots.style import POSTERIOR

Row = Mapping[str, Any]  # one row's aesthetics, which plotnine doesn't type
Rgba = tuple[float, float, float, float]
_OPACITY = {"slab": 0.45, "dots": 0.8, "interval": 0.3, "ribbon": 0.25}


def _colour(row: Row, *preferred: str, alpha: float = 1.0) -> Rgba:
    """Fill and colour stand in for each other, so that mapping either one tells the groups apart."""
    return to_rgba(next((row[name] for name in preferred if not pd.isna(row[name])), POSTERIOR), alpha)


def _opacity(row: Row, part: str) -> float:
    return _OPACITY[part] if pd.isna(row["alpha"]) else row["alpha"]


class SlabIntervalGeom(geom):
    DEFAULT_AES = {"fill": None, "color": None, "alpha": None, "size": 1.0, "linetype": "solid"}  # noqa: RUF012
    DEFAULT_PARAMS = {"stat": "identity", "position": "identity", "na_rm": False, "shaded": None}  # noqa: RUF012

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Axes) -> None:
        horizontal = self.params["horizontal"] != isinstance(coord, coord_flip)
        along, across = "xy" if horizontal else "yx"
        names = {along: "value", f"{along}min": "lower", f"{along}max": "upper", across: "base", f"{across}max": "top"}
        rows = coord.transform(data.copy(), panel_params).rename(columns=names)
        painter = _Painter(ax, horizontal, self.params)
        for part in self.params["recipe"].parts:
            getattr(painter, part)(rows[rows["part"] == part])

    @staticmethod
    def draw_legend(data: Any, da: Any, lyr: Any) -> Any:
        part = lyr.geom.params["recipe"].parts[0]
        if part == "pointinterval":
            colour, middle = _colour(data, "color", "fill"), [da.height / 2] * 3
            da.add_artist(Line2D([0, da.width / 2, da.width], middle, color=colour, marker="o", markevery=[1]))
        else:
            opaque = lyr.geom.params["shaded"] and pd.isna(data["alpha"])
            colour = _colour(data, "fill", "color", alpha=1 if opaque else _opacity(data, part))
            da.add_artist(Rectangle((0, 0), da.width, da.height, facecolor=colour, linewidth=0))
        return da


class _Painter:
    """A method for each part, which draws its rows on one panel."""

    def __init__(self, ax: Axes, horizontal: bool, params: dict[str, Any]) -> None:
        self.ax, self.horizontal, self.zorder, self.shaded = ax, horizontal, params["zorder"], params["shaded"]
        self.levels = len(params["recipe"].widths)

    def _xy(self, values: pd.Series, places: pd.Series) -> np.ndarray:
        return np.column_stack([values, places] if self.horizontal else [places, values])

    def _add(self, collection: Collection) -> None:
        collection.set_zorder(self.zorder)
        self.ax.add_collection(collection, autolim=False)

    def _band_colour(self, row: Row, part: str, *preferred: str) -> Rgba:
        opaque = self.shaded in ("fill", "color") and pd.isna(row["alpha"])
        return _colour(row, *preferred, alpha=1 if opaque else _opacity(row, part))

    def slab(self, rows: pd.DataFrame) -> None:
        shapes, fills, edges = [], [], []
        for _, slab in rows.groupby("cell"):
            # A fill that is computed from the values changes along the slab.
            starts = np.flatnonzero(np.r_[True, np.diff(pd.factorize(slab["fill"])[0]) != 0])
            for start, end in zip(starts, [*starts[1:] + 1, len(slab)], strict=True):
                run, style = slab.iloc[start:end], slab.iloc[start]
                ends = run.iloc[[-1, 0]]
                shapes.append(np.r_[self._xy(run["value"], run["top"]), self._xy(ends["value"], ends["base"])])
                fills.append(_colour(style, "fill", "color", alpha=_opacity(style, "slab")))
                edges.append(_colour(style, "color", "fill", alpha=_opacity(style, "slab")))
        self._add(PolyCollection(shapes, facecolors=fills, edgecolors=edges, linewidths=0.6))

    def dots(self, rows: pd.DataFrame) -> None:
        rows = rows.sort_values(["cell", "value"])
        colours = [_colour(row, "fill", "color", alpha=_opacity(row, "dots")) for row in rows.to_dict("records")]
        bases, tops = self._xy(rows["value"], rows["base"]), self._xy(rows["value"], rows["top"])
        self._add(DotStacks(bases, tops, rows["cell"].to_numpy(), self.horizontal, colours))

    def _segments(self, rows: pd.DataFrame, colours: list[Rgba], widths: pd.Series | float) -> None:
        ends = np.stack([self._xy(rows[end], rows["base"]) for end in ("lower", "upper")], axis=1)
        points = (widths * rows["size"] * POINTS_PER_SIZE).to_numpy(float)
        self._add(LineCollection(list(ends), colors=colours, linewidths=points, linestyles=list(rows["linetype"])))

    def pointinterval(self, rows: pd.DataFrame) -> None:
        def colours(rows: pd.DataFrame) -> list[Rgba]:
            return [_colour(row, "color", "fill") for row in rows.to_dict("records")]

        self._segments(rows, colours(rows), 0.7 + 1.3 * rows["inner"] / max(self.levels - 1, 1))
        points = rows.drop_duplicates("cell")
        x, y = self._xy(points["value"], points["base"]).T
        self.ax.scatter(x, y, s=50 * points["size"] ** 2, c=colours(points), linewidths=0, zorder=self.zorder)

    def interval(self, rows: pd.DataFrame) -> None:
        self._segments(
            rows, [self._band_colour(row, "interval", "color", "fill") for row in rows.to_dict("records")], 6
        )

    def ribbon(self, rows: pd.DataFrame) -> None:
        rows, shapes, fills = rows.sort_values("base"), [], []
        for _, band in rows.groupby(["inner", "group"]):
            shapes.append(np.r_[self._xy(band["lower"], band["base"]), self._xy(band["upper"], band["base"])[::-1]])
            fills.append(self._band_colour(band.iloc[0], "ribbon", "fill", "color"))
        self._add(PolyCollection(shapes, facecolors=fills, linewidths=0))
        for _, line in rows[rows["inner"] == 0].groupby("group"):
            style = line.iloc[0]
            colour = _colour(style, "color") if self.shaded == "fill" else _colour(style, "color", "fill")
            look = {"colors": [colour], "linewidths": style["size"] * POINTS_PER_SIZE, "linestyles": style["linetype"]}
            self._add(LineCollection([self._xy(line["value"], line["base"])], **look))
