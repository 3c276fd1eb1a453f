import numpy as np
import pandas as pd
import pytest
from plotnine import aes, after_stat, coord_flip, facet_wrap, geom_point, ggplot, position_dodge, scale_fill_brewer

import credibly as cb
from credibly import plots
from credibly.plots.layers.dots import DotStacks, stacked


@pytest.fixture(scope="module")
def draws():
    table = pd.MultiIndex.from_product([["p", "q"], ["u", "v"], range(500)], names=["b_a:b", "g", "i"]).to_frame(False)
    table["x"] = np.where(table["b_a:b"] == "p", 1.0, 3.0)
    table[".epred"] = np.random.default_rng(0).normal(10 * table["x"] + 3 * (table["g"] == "v"))
    return table


def part(plot, name):
    rows = plot.layers[0].data
    return rows[rows["part"] == name]


@pytest.mark.parametrize("axis", "xy")
def test_halfeye_of_one_column_has_its_quantiles_and_density(draws, render, axis):
    values = draws[".epred"][:500]
    plot = render(ggplot(values.to_frame(), aes(**{axis: ".epred"})) + plots.stat_halfeye())
    intervals, slab = part(plot, "pointinterval"), part(plot, "slab")
    assert list(intervals["level"]) == ["95%", "66%"]
    expected = np.quantile(values, [[0.025, 0.975], [0.17, 0.83]])
    np.testing.assert_allclose(intervals[[f"{axis}min", f"{axis}max"]], expected)
    np.testing.assert_allclose(intervals[axis], values.median())
    assert np.trapezoid(slab["pdf"], slab[axis]) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(("along", "across"), ["xy", "yx"])
def test_labels_stand_on_either_axis_and_groups_dodge(draws, render, along, across):
    mapping = aes(**{along: ".epred", across: "b_a:b"}, fill="g")
    layer = plots.stat_halfeye(width=0.5, point_interval=cb.mean_qi, position=position_dodge(0.8))
    intervals = part(render(ggplot(draws, mapping) + layer), "pointinterval")
    np.testing.assert_allclose(intervals[across], [0.8, 1.2, 1.8, 2.2])
    np.testing.assert_allclose(intervals[along], draws.groupby(["b_a:b", "g"])[".epred"].mean())


def test_facets_and_numeric_colours_are_never_pooled(draws, render):
    plot = ggplot(draws, aes(".epred", color="x")) + plots.stat_pointinterval(width=0.9) + facet_wrap("g")
    np.testing.assert_allclose(np.sort(part(render(plot), "pointinterval")["x"]), [10, 13, 30, 33], atol=0.2)


def test_a_highest_density_region_splits(draws, render):
    layer = plots.stat_interval(width=0.9, point_interval="mode_hdi")
    intervals = part(render(ggplot(draws[draws["g"] == "u"], aes(".epred")) + layer), "interval")
    np.testing.assert_allclose((intervals["xmin"] + intervals["xmax"]) / 2, [10, 30], atol=0.4)


@pytest.mark.parametrize("x", ["x", "b_a:b"])
def test_lineribbon_joins_positions_within_each_group(draws, render, x):
    plot = render(ggplot(draws, aes(x, ".epred", color="g")) + plots.stat_lineribbon() + geom_point(data=draws[:3]))
    ribbons = part(plot, "ribbon")
    assert ribbons["group"].nunique() == 2 and ribbons["alpha"].nunique() == 3
    expected = draws.groupby(["x", "g"])[".epred"].quantile(0.9)
    np.testing.assert_allclose(ribbons.loc[ribbons["level"] == "80%", "ymax"], expected)


def test_ribbons_take_the_users_fill_scale(draws, render):
    plot = render(ggplot(draws, aes("x", ".epred")) + plots.stat_lineribbon() + scale_fill_brewer(palette="Greens"))
    assert part(plot, "ribbon")["fill"].str.lower().iloc[-1] == "#31a354"


def test_dots_are_quantiles_that_fit_their_room(draws, render):
    plot = render(ggplot(draws, aes(".epred", "b_a:b")) + plots.stat_dots(quantiles=20) + coord_flip())
    expected = np.quantile(draws[".epred"][:1000], np.arange(0.025, 1, 0.05))
    np.testing.assert_allclose(part(plot, "dots")["x"][:20], expected, atol=0.05)
    (dots,) = plot.figure.findobj(DotStacks)
    places = plot.axs[0].transData.inverted().transform(dots.get_offsets())[:20, 0]
    assert places.min() > 1 and places.max() < 1.9
    assert stacked(np.array([0, 0.2, 0.4, 5]), 1)[1].tolist() == [0, 1, 2, 0]


def test_a_slab_takes_constants_and_a_fill_that_varies_along_it(draws, render):
    draws = draws.assign(value=draws[".epred"].where(draws["g"] == "u", 15))
    slab = part(render(ggplot(draws, aes("value", "g", fill=after_stat("x > 20"))) + plots.stat_slab()), "slab")
    assert slab["fill"].nunique() == 2
    np.testing.assert_allclose(slab.groupby("y")["ymax"].max(), [1.9, 2.9])


def test_dropped_draws_are_reported(draws, render):
    with pytest.warns(cb.DataWarning, match="1 of 2,000"):
        render(ggplot(draws.assign(v=np.r_[np.inf, draws[".epred"][1:]]), aes("v")) + plots.stat_slab())


def test_mistakes_are_named(draws):
    for options, message in [
        ({"widht": 0.5}, "'width'"),
        ({"width": 95}, "0.95"),
        ({"point_interval": "mean_hdii"}, "'mean_hdi'"),
        ({"orientation": "up"}, "horizontal"),
    ]:
        with pytest.raises(cb.ArgumentError, match=message):
            plots.stat_halfeye(**options)
    with pytest.raises(cb.ArgumentError, match="column of numbers"):
        (ggplot(draws, aes("g")) + plots.stat_halfeye()).draw()
    with pytest.raises(cb.ArgumentError, match="stands alone"):
        (ggplot(draws, aes(".epred", ".epred")) + plots.stat_lineribbon()).draw()
