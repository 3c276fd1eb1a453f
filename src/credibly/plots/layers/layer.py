"""The general slab-and-interval layer, from checked arguments."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypedDict

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex, to_rgb
from plotnine import aes, after_stat, ggplot, position_dodge
from plotnine.layer import layer as Layer  # type: ignore[attr-defined]
from plotnine.positions.position import position as plotnine_position
from plotnine.scales import scale_alpha_manual, scale_color_manual, scale_fill_manual

from credibly import draws
from credibly.arguments import one_of, refuse_unknown, whole_number
from credibly.draws.inputs import checked_widths
from credibly.errors import ArgumentError, suggestion
from credibly.plots.layers.drawing import SlabIntervalGeom
from credibly.plots.layers.summary import Recipe, SlabIntervalStat
from credibly.plots.style import POSTERIOR

Widths = float | Sequence[float]
PointInterval = str | Callable[..., pd.DataFrame]
LayerData: TypeAlias = pd.DataFrame | Callable[[pd.DataFrame], pd.DataFrame] | None
Position = str | plotnine_position | None
Colour = str | tuple[float, ...] | None


class Style(TypedDict, total=False):
    """The arguments of plotnine's own layers that these take too."""

    fill: Colour
    color: Colour
    colour: Colour
    alpha: float
    size: float
    linetype: str
    show_legend: bool | dict[str, bool] | None
    inherit_aes: bool
    na_rm: bool


_PAIRINGS = [f"{point}_{interval}" for point in ("mean", "median", "mode") for interval in ("qi", "hdi", "hdci")]
_SHADED = {"interval": "color", "ribbon": "fill"}


class SlabInterval(Layer):
    """Shades nested intervals by their width: in colour, or in opacity when colours tell groups apart."""

    mapping: aes

    def setup(self, plot: ggplot) -> None:
        recipe = self.stat.params["recipe"]
        if recipe.parts[0] in _SHADED and not self.geom.params["shaded"]:
            self._shade(plot, recipe)
        super().setup(plot)

    def _shade(self, plot: ggplot, recipe: Recipe) -> None:
        own = {*self.mapping, *self.geom.aes_params, *(plot.mapping if self.inherit_aes else ())}
        others = {name for each in plot.layers if not isinstance(each, SlabInterval) for name in each.mapping}
        shaded = _SHADED[recipe.parts[0]]
        grouped = not {"fill", "color"}.isdisjoint(own - ({"color"} & set(self.geom.aes_params)))
        if grouped or shaded in own | others:
            shaded = "alpha"
        if shaded in own | others:
            return
        self.geom.params["shaded"] = shaded
        self.mapping = aes(**{**self.mapping, shaded: after_stat("level")})
        plot.labels.add_defaults(type(plot.labels)(**{shaded: "Interval"}))
        if plot.scales.get_scales(shaded) is None:
            depths = np.linspace(0.18, 0.6 if shaded != "alpha" else 0.4, len(recipe.levels))
            tints = [to_hex(tuple(1 - depth * (1 - np.array(to_rgb(POSTERIOR))))) for depth in depths]
            scale = {"fill": scale_fill_manual, "color": scale_color_manual, "alpha": scale_alpha_manual}[shaded]
            plot.scales.append(scale(list(depths) if shaded == "alpha" else tints))


def slab_interval(
    caller: Callable[..., SlabInterval],
    parts: tuple[str, ...],
    mapping: aes | None,
    data: LayerData,
    style: Style,
    *,
    orientation: str | None,
    position: Position = None,
    width: Widths = 0.95,
    point_interval: PointInterval = "median_qi",
    scale: float = 0.9,
    normalize: str = "panels",
    quantiles: int = 100,
) -> SlabInterval:
    refuse_unknown(caller, style, also=Style.__annotations__)
    if not isinstance(scale, int | float) or not scale > 0:
        raise ArgumentError(f"`scale` is a share of the room between neighbours, such as 0.9, not {scale!r}.")
    dodge, position = _dodging(position)
    recipe = Recipe(
        parts,
        tuple(dict.fromkeys(checked_widths(width))),
        _pairing(point_interval),
        orientation and one_of("orientation", orientation, ("horizontal", "vertical")),
        dodge,
        scale,
        one_of("normalize", normalize, ("panels", "all", "groups")),
        whole_number("quantiles", quantiles, 1),
    )
    summary = SlabIntervalStat(recipe=recipe, na_rm=style.get("na_rm", False))
    made = SlabIntervalGeom(mapping, data, stat=summary, position=position, **style).to_layer()
    options = {"position": made.position, "inherit_aes": made.inherit_aes, "show_legend": made.show_legend}
    return SlabInterval(made.geom, made.stat, mapping=made.mapping, data=made.geom.data, **options)


def _pairing(point_interval: PointInterval) -> Callable[..., pd.DataFrame]:
    if callable(point_interval):
        return point_interval
    if point_interval not in _PAIRINGS:
        raise ArgumentError(
            f"There is no point and interval {point_interval!r}. {suggestion(point_interval, _PAIRINGS)}"
        )
    return getattr(draws, point_interval)


def _dodging(position: Position) -> tuple[float | None, Position]:
    """plotnine dodges only along x, so the statistic does that itself. Any other position is plotnine's to apply."""
    if isinstance(position, position_dodge):
        return position.params["width"] or 0.9, "identity"
    if isinstance(position, str):
        return 0.9 if one_of("position", position, ("dodge", "identity")) == "dodge" else 0.0, "identity"
    return None, position or "identity"
