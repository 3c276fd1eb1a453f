"""Fits that the tests of plots share, and ways to draw a plot and read it back."""

import io
import warnings

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from plotnine import theme
from plotnine.exceptions import PlotnineWarning

import credibly as cb

matplotlib.use("Agg")


@pytest.fixture(scope="session")
def brm():
    return lambda *args, **options: cb.brm(*args, **{"seed": 1, "refresh": 0} | options)


@pytest.fixture(scope="session")
def table():
    rng, n = np.random.default_rng(3), 200
    x, g, trials = rng.normal(5, 2, n), rng.choice(["a", "b"], n), rng.integers(5, 30, n)
    return pd.DataFrame(
        {
            "x": x,
            "g": g,
            "y": 1 + 2 * x + 3 * (g == "b") + rng.normal(size=n),
            "trials": trials,
            "wins": rng.binomial(trials, 1 / (1 + np.exp(2.5 - x / 2))),
            "count": rng.poisson(trials * np.exp(x / 10 - 2)),
            "answer": np.where(rng.random(n) < x / 10, "yes", "no"),
        }
    )


@pytest.fixture(scope="session")
def fit(brm, table):
    return brm("y ~ x * g", table, prior=cb.prior("normal(0, 10)"))


@pytest.fixture(scope="session")
def count_fit(brm, table):
    return brm("count ~ x + offset(log(trials))", table, "poisson")


@pytest.fixture(scope="session")
def wild_prior_fit(brm, table):
    priors = [cb.prior("normal(0, 20)"), cb.prior("normal(0, 20)", "Intercept")]
    return brm("count ~ x", table, "poisson", prior=priors, sample_prior="only")


@pytest.fixture
def render():
    """Draws a plot, which plotnine must not complain of, and gives it back built, with its figure."""

    def rendered(plot):
        plot = plot + theme(dpi=40)
        with warnings.catch_warnings():
            warnings.simplefilter("error", PlotnineWarning)
            plot.draw().savefig(io.BytesIO(), format="png")
        return plot

    return rendered


@pytest.fixture
def texts(render):
    """The text on a drawn plot as a reader sees it. None of it may be taken for mathematics."""

    def read(plot):
        shown = [each._preprocess_math(each.get_text()) for each in render(plot).figure.findobj(Text)]
        assert not any(is_math for _, is_math in shown)
        return {" ".join(text.split()) for text, _ in shown}

    return read


@pytest.fixture
def caption():
    return lambda plot: " ".join(plot.labels.caption.split())
