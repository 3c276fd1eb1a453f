"""The layers that users add to a plot of draws. Each is the general layer with its own parts and defaults.

Map the draws to x or to y, and optionally labels or numbers to the other axis. Besides their own arguments, all take
plotnine's `fill`, `color`, `alpha`, `size`, `linetype`, `show_legend`, `inherit_aes` and `na_rm`.
"""

from typing import Unpack

from plotnine import aes

from credibly.plots.layers.layer import LayerData, PointInterval, Position, SlabInterval, Style, Widths, slab_interval


def stat_halfeye(
    mapping: aes | None = None,
    data: LayerData = None,
    *,
    width: Widths = (0.66, 0.95),
    point_interval: PointInterval = "median_qi",
    orientation: str | None = None,
    position: Position = None,
    scale: float = 0.9,
    normalize: str = "panels",
    **style: Unpack[Style],
) -> SlabInterval:
    """The density of the draws over their point and intervals.

    `width` is the probability in each interval, and `point_interval` a pairing such as `cb.mode_hdi` or its name.
    `orientation` ("horizontal" or "vertical") is found from the mapping. Groups at one label stand side by side unless
    position="identity". `scale` is the tallest density's share of the room between labels, and `normalize` says
    whether that is the tallest of its panel ("panels"), of the plot ("all") or each one ("groups").
    """
    return slab_interval(
        stat_halfeye,
        ("slab", "pointinterval"),
        mapping,
        data,
        style,
        width=width,
        point_interval=point_interval,
        orientation=orientation,
        position=position,
        scale=scale,
        normalize=normalize,
    )


def stat_slab(
    mapping: aes | None = None,
    data: LayerData = None,
    *,
    orientation: str | None = None,
    position: Position = None,
    scale: float = 0.9,
    normalize: str = "panels",
    **style: Unpack[Style],
) -> SlabInterval:
    """The density of the draws. See `stat_halfeye` for the arguments."""
    return slab_interval(
        stat_slab,
        ("slab",),
        mapping,
        data,
        style,
        orientation=orientation,
        position=position,
        scale=scale,
        normalize=normalize,
    )


def stat_pointinterval(
    mapping: aes | None = None,
    data: LayerData = None,
    *,
    width: Widths = (0.66, 0.95),
    point_interval: PointInterval = "median_qi",
    orientation: str | None = None,
    position: Position = None,
    **style: Unpack[Style],
) -> SlabInterval:
    """A point with intervals, the narrower drawn thicker. See `stat_halfeye` for the arguments."""
    return slab_interval(
        stat_pointinterval,
        ("pointinterval",),
        mapping,
        data,
        style,
        width=width,
        point_interval=point_interval,
        orientation=orientation,
        position=position,
    )


def stat_interval(
    mapping: aes | None = None,
    data: LayerData = None,
    *,
    width: Widths = (0.5, 0.8, 0.95),
    point_interval: PointInterval = "median_qi",
    orientation: str | None = None,
    position: Position = None,
    **style: Unpack[Style],
) -> SlabInterval:
    """Nested intervals as bars, the narrower drawn darker. See `stat_halfeye` for the arguments."""
    return slab_interval(
        stat_interval,
        ("interval",),
        mapping,
        data,
        style,
        width=width,
        point_interval=point_interval,
        orientation=orientation,
        position=position,
    )


def stat_dots(
    mapping: aes | None = None,
    data: LayerData = None,
    *,
    quantiles: int = 100,
    orientation: str | None = None,
    position: Position = None,
    scale: float = 0.9,
    **style: Unpack[Style],
) -> SlabInterval:
    """Dots to count: each stands for one of `quantiles` equal shares of the draws. See also `stat_halfeye`."""
    return slab_interval(
        stat_dots,
        ("dots",),
        mapping,
        data,
        style,
        quantiles=quantiles,
        orientation=orientation,
        position=position,
        scale=scale,
    )


def stat_lineribbon(
    mapping: aes | None = None,
    data: LayerData = None,
    *,
    width: Widths = (0.5, 0.8, 0.95),
    point_interval: PointInterval = "median_qi",
    orientation: str | None = None,
    **style: Unpack[Style],
) -> SlabInterval:
    """A line through the draws' point at each x, in nested ribbons. See `stat_halfeye` for the arguments."""
    return slab_interval(
        stat_lineribbon,
        ("ribbon",),
        mapping,
        data,
        style,
        width=width,
        point_interval=point_interval,
        orientation=orientation,
    )
