"""The palette, the theme and the captions that all plots of a fit share."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from mizani.palettes import hue_pal
from plotnine import element_blank, element_line, element_rect, element_text, ggplot, labs, theme, theme_bw
from plotnine.scales import scale_color_manual, scale_fill_manual

from credibly.fit.fit import Fit
from credibly.plots.parts import Component, MajorTicks
from credibly.plots.text import all_plain, plain

PRIOR, LIKELIHOOD, POSTERIOR = "#6db6e3", "#d1302f", "#14285f"
OBSERVED, GREY = LIKELIHOOD, "#8c8c8c"
# After Okabe and Ito: these stay apart for colour-blind readers.
_DISTINCT = (POSTERIOR, "#e69f00", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#7f7f7f", "#b8a900")
_CHARACTERS_PER_INCH = 16

Size = tuple[float, float]
Themed = Mapping[str, element_blank | element_text]  # arguments of plotnine's theme()
ONE_PANEL: Size = (6.4, 4.0)
NO_Y_AXIS: Themed = {"axis_text_y": element_blank(), "axis_ticks_major_y": element_blank()}


def draws_colour(fit: Fit) -> str:
    return PRIOR if fit.prior_only else POSTERIOR


def distinct_colours(labels: Sequence[str]) -> dict[str, str]:
    colours = _DISTINCT if len(labels) <= len(_DISTINCT) else hue_pal()(len(labels))
    return dict(zip(labels, colours, strict=False))


def legend(colours: Mapping[str, str], title: str = "", *, shown: Sequence[str] | None = None) -> list[Component]:
    """Colour and fill scales that share one legend."""
    breaks = list(colours if shown is None else shown)
    options: dict[str, Any] = {"limits": list(colours), "breaks": breaks, "labels": all_plain}
    if not breaks:
        options["guide"] = None
    scales = [make(list(colours.values()), **options) for make in (scale_color_manual, scale_fill_manual)]
    return [*scales, labs(color=plain(title), fill=plain(title))]


def panel_columns(panels: int) -> int:
    return panels if panels <= 3 else 2 if panels == 4 else 3 if panels <= 9 else math.ceil(math.sqrt(panels))


def size_for(panels: int, columns: int | None = None, row_height: float = 2.1) -> Size:
    """A figure with room for this many panels."""
    columns = columns or panel_columns(panels)
    height = 1.4 + row_height * math.ceil(panels / columns)
    return min(max(ONE_PANEL[0], 2.7 * columns), 20), min(max(ONE_PANEL[1], height), 24)


def figure(
    data: pd.DataFrame,
    parts: Iterable[Component | None],
    *,
    x: str = "",
    y: str = "",
    title: str = "",
    notes: Iterable[str] = (),
    size: Size = ONE_PANEL,
    themed: Themed | None = None,
) -> ggplot:
    """A plot of these layers, scales and facets. The notes go beneath it, and all the text is shown as it is."""
    caption = textwrap.fill(" ".join(filter(None, notes)), int(_CHARACTERS_PER_INCH * size[0]))
    look: dict[str, Any] = {
        "figure_size": size,
        "legend_position": "top",
        "legend_key": element_blank(),
        "panel_border": element_rect(color="#cccccc"),
        "panel_grid_major": element_line(color="#f0f0f0"),
        "panel_spacing_x": 0.025,
        "panel_grid_minor": element_blank(),
        "strip_background": element_rect(fill="#f0f0f0", color="#cccccc"),
        "plot_caption": element_text(ha="left", ma="left", size=8, color="#555555"),
        "plot_caption_position": "plot",
        **(themed or {}),
    }
    plot = ggplot(data)
    # In place, since `+` copies the whole plot each time.
    plot += [MajorTicks(), *(part for part in parts if part is not None), theme_bw(), theme(**look)]
    plot += labs(x=plain(x), y=plain(y), title=plain(title), caption=plain(caption))
    return plot
