"""Plots as small pictures that stay legible on a phone, with their captions as text."""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from credibly.report.blocks import Block, Figure, Gallery, Text
from credibly.wording import reason, with_interval

if TYPE_CHECKING:
    from plotnine import ggplot

Request = tuple[str, Callable[[], "ggplot"]]  # a title, and how to make the plot
_WIDTH, _HEIGHT, _SHORT, _DPI = 4.4, 3.1, 2.1, 180


def _picture(title: str, plot: "ggplot", height: float) -> Figure:
    from plotnine import element_text, labs, theme

    caption = " ".join((plot.labels.caption or "").replace(r"\$", "$").split())
    width, own_height = plot.theme.getp("figure_size")
    height = height if width <= 6.5 and own_height <= 4 else own_height * _WIDTH / 6.4
    plot += labs(title="", caption="")
    plot += theme(figure_size=(width * _WIDTH / 6.4, height), dpi=_DPI, axis_title=element_text(size=10))
    picture = io.BytesIO()
    plot.save(picture, format="png", verbose=False, metadata={"Software": None})
    return Figure(picture.getvalue(), title, caption)


def gallery(requests: Iterable[Request], *, short: bool = False) -> Iterator[Block]:
    """The plots that can be drawn, and the reason for each that can't."""
    figures, gaps = [], []
    for title, make in requests:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # such as a glyph that the font lacks: the title beside it has the text
                figures.append(_picture(title, make(), _SHORT if short else _HEIGHT))
        except Exception as error:  # one plot's failure leaves the others standing
            gaps.append(Text(f"{title}: this can't be drawn. {reason(error)}", "gap"))
    if figures:
        yield Gallery(figures)
    yield from gaps


def posterior_plot(name: str, draws: np.ndarray) -> "ggplot":
    from plotnine import aes

    from credibly.plots import stat_halfeye
    from credibly.plots.style import NO_Y_AXIS, POSTERIOR, figure

    eye = stat_halfeye(aes("value"), fill="#a9b4d0", color=POSTERIOR)
    return figure(
        pd.DataFrame({"value": draws}), [eye], x=name, notes=[f"Median {with_interval(draws)}."], themed=NO_Y_AXIS
    )
