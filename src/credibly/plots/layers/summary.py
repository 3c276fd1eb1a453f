"""The statistic behind every layer: it turns draws into rows for slabs, dots, intervals and ribbons.

It works in terms of `value`, along which the draws lie, and `place`, where each distribution stands.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from plotnine.scales.scale_discrete import scale_discrete
from plotnine.stats.stat import stat

from credibly.draws import density, median_qi
from credibly.errors import ArgumentError, DataWarning, warn
from credibly.plots.text import width_label

_STYLES = ("fill", "color", "alpha", "size", "linetype")
_STAGGER = 0.05  # between intervals that would otherwise hide each other, as a share of the room


@dataclass(frozen=True)
class Recipe:
    """What a layer draws. `parts` holds some of "slab", "dots", "pointinterval", "interval" and "ribbon"."""

    parts: tuple[str, ...]
    widths: tuple[float, ...] = ()
    point_interval: Callable[..., pd.DataFrame] = median_qi
    orientation: str | None = None
    dodge: float | None = None  # the share of the room to spread groups over, or None to decide from the mapping
    scale: float = 0.9
    normalize: str = "panels"
    quantiles: int = 100

    @property
    def levels(self) -> list[str]:
        return [width_label(width) for width in sorted(self.widths, reverse=True)]


class SlabIntervalStat(stat):
    DEFAULT_PARAMS = {"geom": "blank", "position": "identity", "na_rm": False, "recipe": None}  # noqa: RUF012
    CREATES = {"level", "part", "pdf"}  # noqa: RUF012

    def compute_layer(self, data: pd.DataFrame, layout: Any) -> pd.DataFrame:
        recipe: Recipe = self.params["recipe"]
        scales = layout.get_scales(data["PANEL"].iloc[0])
        labelled = {axis for axis in "xy" if isinstance(getattr(scales, axis), scale_discrete)}
        along, across = _axes(data, labelled, recipe)
        self.params["horizontal"] = along == "x"
        draws = self._finite(data.assign(value=data[along], place=data.get(across, 0.0)))
        if "ribbon" in recipe.parts and across in labelled and draws.groupby("group")["place"].nunique().max() == 1:
            draws["group"] = 1  # plotnine makes a group of each label, but a ribbon runs across them
        series = ["group", *(name for name in _STYLES if name in draws)]
        keys = ["PANEL", "place", *series]
        draws["cell"] = draws.groupby(keys, observed=True, dropna=False).ngroup()
        cells = draws.drop_duplicates("cell").set_index("cell").sort_index()[keys]
        if len(cells) == len(draws) > 1:
            raise ArgumentError(
                "This layer summarises many draws at each position, but every row here stands alone. Give it a long "
                "table of draws, as from spread_draws() or epred_draws(), and map colours only to groups."
            )
        cells["group"] = cells.groupby(series, observed=True, dropna=False).ngroup() + 1
        cells = _placed(cells, recipe, across in data, across in labelled)
        rows = pd.concat([_PARTS[part](draws, cells, recipe).assign(part=part) for part in recipe.parts])
        rows = rows.reset_index(drop=True).join(cells, on="cell")
        base = rows["place"] - rows["stagger"] * (rows["part"] == "pointinterval")
        names = {"value": along, "lower": f"{along}min", "upper": f"{along}max"}
        reach = {across: base, f"{across}min": base, f"{across}max": base + rows["height"] * rows["room"]}
        return rows.rename(columns=names).assign(**reach).drop(columns=["place", "stagger", "height", "room"])

    def _finite(self, draws: pd.DataFrame) -> pd.DataFrame:
        finite = np.isfinite(draws[["value", "place"]].to_numpy(float)).all(axis=1)
        if not finite.any():
            raise ArgumentError("None of the draws is a finite number within the limits of the axes.")
        if not finite.all() and not self.params["na_rm"]:
            warn(
                f"{(~finite).sum():,} of {len(draws):,} draws are missing, infinite or beyond an axis's limits, and "
                "the layer summarises only the rest. To zoom without dropping draws, use coord_cartesian().",
                DataWarning,
            )
        return draws[finite].copy()


def _axes(data: pd.DataFrame, labelled: set[str], recipe: Recipe) -> tuple[str, str]:
    """The axis that the draws lie along, and the other."""
    numeric = [axis for axis in "yx" if axis in data and axis not in labelled]
    if recipe.orientation:
        numeric = [axis for axis in numeric if (axis == "x") == (recipe.orientation == "horizontal")]
    if not numeric:
        raise ArgumentError("Map a column of numbers to the axis that the draws lie along, as in aes(x='b_Intercept').")
    if "ribbon" in recipe.parts and not ("x" in data and "y" in data):
        raise ArgumentError("A line and ribbon need both axes, as in aes('x', '.epred').")
    along = max(numeric, key=lambda axis: data[axis].nunique())
    return along, "y" if along == "x" else "x"


def _placed(cells: pd.DataFrame, recipe: Recipe, has_places: bool, labelled: bool) -> pd.DataFrame:
    """Each distribution's place after dodging, and the room that it has there."""
    gaps = np.diff(np.unique(cells["place"]))
    room = gaps.min() if gaps.size and not labelled else 1.0
    together = cells.groupby(["PANEL", "place"], observed=True)["group"]
    turn, count = together.cumcount(), together.transform("size")
    dodge = recipe.dodge
    if dodge is None:
        has_slabs = not {"slab", "dots"}.isdisjoint(recipe.parts)
        dodge = 0.9 if has_slabs else 0.6
        if recipe.parts == ("ribbon",) or (not has_places and "slab" in recipe.parts):
            return cells.assign(room=room, stagger=_STAGGER * room * (turn + 1) * (count > 1))
    if not dodge or count.max() == 1:
        return cells.assign(room=room, stagger=0.0)
    slot = dodge * room / count.max()
    return cells.assign(place=cells["place"] + slot * (turn - (count - 1) / 2), room=slot, stagger=0.0)


def _at(cell: int, values: np.ndarray, **columns: np.ndarray | float) -> pd.DataFrame:
    return pd.DataFrame({"cell": cell, "value": values, "lower": values, "upper": values, **columns})


def _slabs(draws: pd.DataFrame, cells: pd.DataFrame, recipe: Recipe) -> pd.DataFrame:
    curves = []
    for cell, values in draws.groupby("cell")["value"]:
        grid, pdf = density(values.to_numpy(float), points=256)
        curves.append(_at(cell, grid, pdf=pdf))
    rows = pd.concat(curves, ignore_index=True)
    scopes = {"all": 0 * rows["cell"], "panels": rows["cell"].map(cells["PANEL"]), "groups": rows["cell"]}
    finite = rows["pdf"].where(np.isfinite(rows["pdf"]))
    tallest = finite.groupby(scopes[recipe.normalize], observed=True).transform("max")
    return rows.assign(height=recipe.scale * (finite / tallest).fillna(1))  # constant draws are a full-height spike


def _dots(draws: pd.DataFrame, cells: pd.DataFrame, recipe: Recipe) -> pd.DataFrame:
    dots = []
    for cell, values in draws.groupby("cell")["value"]:
        count = min(recipe.quantiles, len(values))
        quantiles = np.quantile(values, (np.arange(count) + 0.5) / count, method="inverted_cdf")
        dots.append(_at(cell, quantiles, height=recipe.scale))
    return pd.concat(dots)


def _intervals(draws: pd.DataFrame, cells: pd.DataFrame, recipe: Recipe) -> pd.DataFrame:
    """Each distribution's point and intervals, widest first, so that the narrower are drawn over them."""
    table = recipe.point_interval(draws[["cell", "value"]], "value", width=list(recipe.widths), by="cell")
    table = table.sort_values([".width", "cell"], ascending=[False, True])
    level = pd.Categorical(table[".width"].map(width_label), recipe.levels, ordered=True)
    limits = {"lower": table[".lower"], "upper": table[".upper"]}
    return table[["cell", "value"]].assign(**limits, level=level, inner=level.codes, height=0.0)


def _ribbons(draws: pd.DataFrame, cells: pd.DataFrame, recipe: Recipe) -> pd.DataFrame:
    """A ribbon has no holes, so it spans all the pieces of a highest-density region."""
    rows = _intervals(draws, cells, recipe)
    pieces = rows.groupby(["cell", "inner"])
    spans = {"lower": pieces["lower"].transform("min"), "upper": pieces["upper"].transform("max")}
    return rows.assign(**spans).drop_duplicates(["cell", "inner"])


_PARTS = {"slab": _slabs, "dots": _dots, "pointinterval": _intervals, "interval": _intervals, "ribbon": _ribbons}
