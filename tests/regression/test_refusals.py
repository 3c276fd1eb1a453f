"""Bad input, brms syntax that isn't supported, and sizes past the limits get an error that names them."""

import numpy as np
import pytest
from regression.regression_support import examined, table

import credibly as cb

DATA = table().assign(row=np.arange(120))
UNSUPPORTED_TERMS = "te(x,z) ti(x,z) cse(x) cosy(t,g) unstr(t,g) sar(w) car(w) fcor(w) (mmc(x,z)|mm(g,g2))"
UNSUPPORTED_ADDITIONS = "thres(4) subset(b) index(row) dec(b) cat(4) vreal(x) vint(o) mi(se)"


@pytest.mark.parametrize(
    ("formula", "named"),
    [
        *((f"y ~ {term}", term.strip("(").split("(")[0]) for term in UNSUPPORTED_TERMS.split()),
        *((f"y | {each} ~ x", each.split("(")[0]) for each in UNSUPPORTED_ADDITIONS.split()),
        *((f"y ~ (1 | gr(g, {option} = h))", option) for option in ("by", "dist", "pw")),
        *((f"y ~ s(x, {option} = 1)", option) for option in ("m", "fx", "id", "xt", "sp", "pc")),
        *((f"y ~ s(g, bs = '{basis}')", basis) for basis in ("re", "fs", "ps")),
        *((f"y ~ ({term} | g)", term.split("(")[0]) for term in ("mo(o)", "me(x, se)", "mi(x)", "cs(1)")),
        ("y ~ t2(x, z, full = TRUE)", "full"),
        ("y ~ gp(x, cmc = FALSE)", "cmc"),
        ("y ~ gp(x, cov = 'exponential')", "exponential"),
        ("y ~ mo(o, id = 'a')", "id"),
        ("y ~ me(x, se, gr = g)", "gr"),
        ("y ~ mi(x, idx = row)", "idx"),
        ("y ~ ar(cov = TRUE)", "cov"),
        ("y ~ cbind(x, z)", "cbind"),
        ("y ~ cs(0 + f)", "cs"),
        ("y ~ cs(x + (1 | g))", "cs"),
    ],
)
def test_unsupported_syntax_is_refused_by_name(formula, named):
    with pytest.raises(cb.FormulaError, match=rf"{named}.*isn't supported"):
        examined(formula, DATA)


@pytest.mark.parametrize("option", ["center", "cmc", "sparse", "decomp", "loop", "autocor", "unused"])
def test_unsupported_options_are_refused_by_name(option):
    with pytest.raises(cb.ArgumentError, match=option):
        cb.bf("y ~ x", **{option: False})


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("y ~ seriess", "gaussian", "Did you mean 'series'"),
        ("y ~ x; sigma ~ y", "gaussian", "'y' is the response"),
        ("y ~ x; shape ~ z", "gaussian", "no parameter 'shape'"),
        ("pos ~ x", "poisson", r"row 1.*whole number.*'lognormal'"),
        ("cat ~ x", "bernoulli", "two values.*has 3"),
        ("cat ~ x", "cumulative", "no stated order"),
        ("r ~ 0 + x", "cumulative", "thresholds"),
        ("r ~ x", "cumulative(threshold = 'equidistant')", "threshold"),
        ("n | trials(m1) ~ x", "binomial", "more than its"),
        ("cbind(m1, m2) ~ x", "binomial", r"m1 \| trials\(m1 \+ m2\)"),
        ("m1 ~ x", "binomial", r"trials\(n\)"),
        ("m1 | trials(n) ~ x", "multinomial", "cbind"),
        ("y | trunc(lb = 30) ~ x", "gaussian", r"trunc\(lb = 30\) excludes"),
        ("y | cens(f) ~ x", "gaussian", "cens.. takes 'left'"),
        ("y ~ s(o)", "gaussian", r"s\(o\) has only 4 distinct values"),
        ("y ~ s(x):z", "gaussian", "interaction"),
        ("y ~ mo(f)", "gaussian", r"mo\(f\) needs an ordered factor"),
        ("y ~ me(x)", "gaussian", "standard errors"),
        ("y ~ mi(x)", "gaussian", "needs a model for its gaps"),
        ("y ~ ar(time = t)", "gaussian", r"ar\(time = t\).*rows 1 and 2"),
        ("count ~ ar()", "poisson", "gaussian and student"),
        ("y ~ ar(p = c(1, 2))", "gaussian", "one value"),
        ("y ~ gp(x, z, k = 5, c = c(2, 3))", "gaussian", "one value"),
        ("y ~ gp(x, scale = 'no')", "gaussian", "TRUE or FALSE"),
        ("y ~ (1 | mm(g, g2, scale = 'FALSE'))", "gaussian", "TRUE or FALSE"),
        ("y ~ cs(x)", "gaussian", "ordinal family"),
        ("y ~ ar(p = 61)", "gaussian", "0 to 60"),
        ("y ~ s(x, k = 2001)", "gaussian", "2 to 2,000"),
        ("y ~ gp(x, z, k = 101)", "gaussian", "between 1 and 100"),
        ("y ~ mo(I(2 * row))", "gaussian", "1 to 200"),
        ("y ~ s(x, by = factor(row))", "gaussian", "limit is 100"),
        ("y ~ (factor(row) | g)", "gaussian", "limit is 40"),
        ("y ~ mo(o):factor(row)", "gaussian", "limit is 100"),
        pytest.param("y ~ a" + " + a * x" * 700 + "; a ~ 1", "gaussian", "limit is 2,000", id="long arithmetic"),
        ("row ~ x", "categorical", "2 to 100 categories"),
    ],
)
def test_bad_input_is_named(formula, family, message):
    with pytest.raises(cb.CrediblyError, match=message):
        examined(formula, DATA, family)


@pytest.mark.parametrize("term", ["factor(row %% 2000)", "s(x, k = 2000)", "gp(x, k = 500, by = factor(row %% 9))"])
def test_columns_that_would_not_fit_in_memory_are_refused(term, monkeypatch):
    monkeypatch.setattr("credibly.memory.free_bytes", lambda: 1e8)
    data = {"y": np.sin(np.arange(10_000)), "x": np.cos(np.arange(10_000)), "row": np.arange(10_000)}
    with pytest.raises(cb.CrediblyError, match="GB is free"):
        examined(f"y ~ {term}", data)


def test_an_empty_category_is_named():
    with pytest.warns(cb.DataWarning, match="category '3'"):
        examined("r ~ x", DATA[DATA.r != 3], "cumulative")
