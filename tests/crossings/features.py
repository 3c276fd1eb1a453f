"""The features that a model can have, the data that suits them, and the fit of any combination."""

import warnings
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from fit.catalogue import laplace

import credibly as cb
from credibly.families.catalogue import FAMILIES, read_family

ROWS, NEW_ROWS, DRAWS = 48, 5, 30
ALONE = 2  # the new row that is also asked about on its own
MIXTURE, CUSTOM, CORRELATED, SEPARATE = "mixture(gaussian, gaussian)", "custom", "two correlated", "two separate"
# The inverse Gaussian's default link can't keep the mean positive without an intercept.
STANDING_FOR = {CORRELATED: "gaussian", SEPARATE: "poisson", "inverse.gaussian": "inverse.gaussian(link='log')"}
ADDITIONS = {
    "none": "",
    "weights": "weights(w)",
    "cens": "cens(kind, end)",
    "trunc": "trunc(lb = low, ub = high)",
    "se": "se(se, sigma = TRUE)",
    "mi": "mi()",
    "rate": "rate(z)",
}
TERMS = {
    "none": "",
    "factor": "x * f",
    "learned": "poly(x, 2) + scale(z)",
    "offset": "f + offset(log(z))",
    "group": "x + (1 | g)",
    "slopes": "f + (x | g) + (1 | h)",
    "membership": "x + (1 | mm(g, h))",
    "smooth": "s(x, k = 4)",
    "process": "gp(x, k = 5, c = 2)",
    "monotonic": "x + mo(grade)",
    "noisy": "me(x, x_se)",
    "imputed": "x + mi(gappy)",
    "specific": "cs(x)",
    "serial": "x + ar(gr = g)",
    "gaps": "x + arma(time = t) + (1 | g)",
    "shrinkage": "x + z + f",
    "distributional": "x",
    "nonlinear": "x",
}
INTERCEPTS = {"centred": "1", "none": "0"}


class Case(NamedTuple):
    family: str
    addition: str
    term: str
    intercept: str
    door: str  # "brm" or "Model"

    def __str__(self):
        return "-".join(self).replace(" ", "_")

    @property
    def declared(self):
        """The family of the response `y`."""
        unordered = self.family == MIXTURE and (self.intercept == "none" or self.term == "nonlinear")
        return declared(MIXTURE.replace(")", ", order='none')") if unordered else self.family)

    @property
    def several(self):
        """Whether it has more than one response."""
        return self.family in (CORRELATED, SEPARATE) or self.term == "imputed"

    @property
    def further(self):
        """The parameter that the distributional term predicts."""
        return next((each.name for each in self.declared.parameters if not each.main and not each.on_request), None)


@cache
def declared(family):
    if family == CUSTOM:
        return laplace()
    return read_family(STANDING_FOR.get(family, family))


LEVELS = Case([*FAMILIES, MIXTURE, CUSTOM, CORRELATED, SEPARATE], ADDITIONS, TERMS, INTERCEPTS, ["brm", "Model"])


@cache
def _predictors():
    rng, count = np.random.default_rng(7), 1 + ROWS + NEW_ROWS
    rows = np.arange(count)
    table = pd.DataFrame(
        {
            "x": np.append(rng.normal(size=1 + ROWS), rng.uniform(-1, 1, NEW_ROWS)),
            "z": rng.uniform(1, 2, count),
            "f": rng.permutation(np.array([*"abc"])[rows % 3]),
            "g": [f"g{row % 6}" for row in rows],
            "h": [f"g{level}" for level in rng.permutation(rows % 6)],
            "grade": rng.permutation(rows % 4) + 1,
            "t": np.append(rows[:-NEW_ROWS] + rows[:-NEW_ROWS] // 7, 56 + np.array([3, 1, 0, 4, 2])),
            "w": rng.integers(1, 4, count),
            "se": rng.uniform(0.2, 0.4, count),
            "x_se": np.where(rows > ROWS, 1e-9, 0.2),  # so that new rows' true values aren't random
            "n": rng.integers(6, 10, count),
            "y2": rng.normal(size=count),
            "kind": np.array(["none", "right", "none", "left", "none", "interval", "none"])[rows % 7],
        },
        index=3 * rows[::-1],
    )
    return table.assign(gappy=(table.z + rng.normal(size=count)).mask((rows % 9 == 4) & (rows < ROWS)))


def _outcomes(family, table):
    """Columns of outcomes that the family can have, and for each row a greater one and the bounds of them all."""
    rng, support, count = np.random.default_rng(8), family.support, len(table)
    latent = 0.4 * table.x.to_numpy() + 0.6 * rng.normal(size=count)
    if family.outcome == "columns":
        shares = rng.dirichlet([3, 4, 5], count)
        values = rng.multinomial(table.n, shares) if support.whole else shares
        return {f"y.{name}": column for name, column in zip("abc", values.T, strict=True)}
    if family.outcome != "number":
        return {"y": pd.qcut(latent, 3, ["low", "mid", "high"])}
    if support.whole:
        y = rng.binomial(1 if support.upper == 1 else 5, 1 / (1 + np.exp(-2 * latent + 0.5)))
        return {"y": y, "end": y + 1, "low": 0, "high": 6}
    if support.lower < 0:
        return {"y": latent, "end": latent + 0.5, "low": -3, "high": 3}
    y = np.exp(latent) if support.upper > 1 else 1 / (1 + np.exp(-latent))
    if not {"zi", "hu", "zoi"}.isdisjoint(each.name for each in family.parameters):
        y[::5] = 0
    return {"y": y, "end": y + 0.05, "low": 0, "high": 1.2 * y.max() if support.upper > 1 else 0.99}


@lru_cache(1)
def tables(case):
    """The training rows, whose first is incomplete, and new ones."""
    table = _predictors().assign(**_outcomes(case.declared, _predictors()))
    data, new = table.iloc[: 1 + ROWS].copy(), table.iloc[1 + ROWS :]
    if case.addition == "mi" and "y" in data:
        data.loc[data.index[[6, 20]], "y"] = np.nan
    if case.addition == "mi" or case.door == "Model":
        return data.iloc[1:], new
    data.loc[data.index[0], data.filter(regex=r"^y($|\.)").columns] = np.nan
    return data, new


def specification(case):
    """The formula, the family and the priors."""
    data, family = tables(case)[0], case.declared
    additions = " + ".join(filter(None, ["trials(n)" * ("trials" in family.data), ADDITIONS[case.addition]]))
    left = f"y | {additions}" if additions else "y"
    right = " + ".join(filter(None, [INTERCEPTS[case.intercept], TERMS[case.term]]))
    if case.term == "nonlinear":
        formula = cb.bf(
            f"{left} ~ a + k * tanh(x)", f"a ~ {INTERCEPTS[case.intercept]} + f", "k ~ 1", nl=True, family=family
        )
    else:
        more = [f"{case.further} ~ {INTERCEPTS[case.intercept]} + f"] * (case.term == "distributional")
        formula = cb.bf(f"{left} ~ {right}", *more, family=family)
    others = [cb.bf("gappy | mi() ~ z", family="gaussian")] * (case.term == "imputed")
    if case.family in (CORRELATED, SEPARATE):
        others.append(cb.bf("y2 ~ z", family="gaussian"))
    if case.family == CORRELATED and case.addition == "weights":
        others = [
            cb.bf(each.formula.replace("mi()", "mi() + weights(w)").replace("y2", "y2 | weights(w)"), family="gaussian")
            for each in others
        ]
    formula = cb.mvbf(formula, *others, rescor=case.family == CORRELATED) if others else formula
    priors = cb.weak_priors(formula, data)
    if case.term == "nonlinear":
        priors += [cb.prior("normal(0, 0.5)", nlpar=name, resp="y" * case.several) for name in "ak"]
    if case.term == "shrinkage":
        places = {(each.dpar, each.resp) for each in priors if each.class_ == "b"}
        priors = [each for each in priors if each.class_ != "b"]
        priors += [cb.prior("horseshoe(3)", dpar=dpar, resp=resp) for dpar, resp in sorted(places)]
    return formula, data, "gaussian", priors


def as_model(case):
    """The same regression as a Model, for the terms that one can have."""
    data, family, model = tables(case)[0], case.declared, cb.Model()
    eta = model.param("a", "normal(0, 1)") if case.intercept == "centred" else 0
    if case.term in ("factor", "offset", "slopes"):
        eta += model.param("level", "normal(0, 1)", levels=data.f)[data.f]
    if case.term in ("group", "slopes"):
        model.param("tau", "exponential(2)")
        effect = model.param("effect", "normal(0, tau)", levels=data.g)
        eta += effect[data.g] * (data.x if case.term == "slopes" else 1)
        model.derived("gap", effect["g1"] - effect["g0"])
    if case.term == "learned":
        eta += data[["x", "z"]].to_numpy() @ model.param("b", "normal(0, 1)", size=2)
    if case.term == "nonlinear":
        eta += np.tanh(model.param("k", "normal(0, 1)") * data.x)
    eta += np.log(data.z.to_numpy()) if case.term == "offset" else 0
    mu, *others = family.parameters
    values = {mu.name: mu.link.inverse(eta)} | dict.fromkeys(family.data, data.n)
    for each in others:
        low, high = each.support.lower, data.y.min() if each.name == "ndt" else each.support.upper
        bounds = {name: end for name, end in (("lb", low), ("ub", high)) if np.isfinite(end)}
        values[each.name] = model.param(each.name, "normal(4, 1)" if each.name == "nu" else "normal(0.5, 1)", **bounds)
    model.observe("y", family, data.get("y"), weights=data.w if case.addition == "weights" else None, **values)
    return model


def fit_of(case):
    settings = {"chains": 2, "iter": 40 + DRAWS // 2, "warmup": 40, "adapt_delta": 0.8, "max_treedepth": 5}
    settings |= {"cores": 1, "seed": 1, "refresh": 0}
    with warnings.catch_warnings(action="ignore", category=cb.CrediblyWarning):
        if case.door == "Model":
            return as_model(case).sample(**settings)
        return cb.brm(*specification(case), **settings)
