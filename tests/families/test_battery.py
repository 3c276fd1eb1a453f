"""Every family of numbers, with every link and addition term, against SciPy's density and sums of it."""

from functools import cache, partial
from math import inf

import numpy as np
import pandas as pd
import pytest
from distributions.truth import Truth, assert_follows
from families.cases import LINKS, NUMBERS, ORDERED, UNORDERED
from families.models import assert_sampler_agrees, at, prior_fit

import credibly as cb
from credibly.families.catalogue import FAMILIES, read_family

CENS, LOWER, UPPER, BOTH = "cens(kind, end)", "trunc(lb = lb)", "trunc(ub = ub)", "trunc(lb = lb, ub = ub)"
RATE, SE, SE_AND_SIGMA, WEIGHTS = "rate(t)", "se(s)", "se(s, sigma = TRUE)", "weights(w)"
EXPOSURE, KNOWN_SD = 1.7, 0.9


class Setting:
    """A model whose draws are the case's values, and the truth for each of its rows. Each x is -1 or 1."""

    def __init__(self, name, additions=(), links=None):
        self.case, self.additions, family = NUMBERS[name], additions, read_family(name)
        self.trials = "trials" in family.data
        self.links = links or {dpar.name: dpar.links[0] for dpar in family.parameters if dpar.main}
        if links:
            name += f"({', '.join(f'link_{dpar}={link!r}'.replace('_mu=', '=') for dpar, link in links.items())})"
        self.etas = {dpar: LINKS[link][0](self.case.parameters[dpar]) for dpar, link in self.links.items()}
        self.values = {dpar: value for dpar, value in self.case.parameters.items() if dpar not in self.links}
        self.values |= self.case.draws | ({"sigma": 0} if SE in additions else {})
        for dpar, eta in self.etas.items():
            stem = "b" if dpar == "mu" else f"b_{dpar}"
            self.values |= {f"{stem}_Intercept": eta, f"{stem}_x": 0.04 * eta}
        left = " + ".join([*["trials(n)"] * self.trials, *additions])
        others = [f"{dpar} ~ x" for dpar in links or () if dpar != "mu"]
        self.data = self._rows()
        self.model = prior_fit(cb.bf(f"y {'|' * bool(left)} {left} ~ x", *others), self.data, name)
        self.fit = at(self.model, self.values)

    def _rows(self):
        ys, whole = np.array(self.case.outcomes, dtype=float), self.case.whole
        rows = pd.DataFrame({"y": np.tile(ys, 2), "x": np.repeat([-1, 1], len(ys)), "n": 12})
        # Counts get a bound that is one of them in half the rows, and one that lies between two in the others.
        slack = (rows.x > 0) * 0.5 if whole else 0.04
        rows = rows.assign(lb=ys[1] - slack, ub=ys[-2] + slack, t=EXPOSURE, s=KNOWN_SD)
        rows = rows[(rows.y >= rows.lb) | ({LOWER, BOTH}.isdisjoint(self.additions))]
        rows = rows[(rows.y <= rows.ub) | ({UPPER, BOTH}.isdisjoint(self.additions))]
        kinds = np.resize(["right", "left", "interval", "none", "none", "interval", "right", "left"], len(rows))
        kinds[(rows.y == ys[-2]) & (kinds != "left")] = "none"  # nothing lies above an upper bound
        return rows.assign(kind=kinds, end=rows.y + np.ptp(ys) / 3.3, w=np.resize([0.5, 2, 0, 1.3, 1], len(rows)))

    def parameters(self, row):
        values = {dpar: self.values.get(dpar) for dpar in self.case.parameters} | self.case.learned(self.data.y)
        values |= {dpar: LINKS[self.links[dpar]][1](eta * (1 + 0.04 * row.x)) for dpar, eta in self.etas.items()}
        if SE in self.additions or SE_AND_SIGMA in self.additions:
            values["sigma"] = np.hypot(values["sigma"], KNOWN_SD)
        return values | ({"n": row.n} if self.trials else {}) | ({"rate": EXPOSURE} if RATE in self.additions else {})

    def truth(self, row):
        case, values = self.case, self.parameters(row)
        lower = max(case.ends[0], -inf if {LOWER, BOTH}.isdisjoint(self.additions) else row.lb)
        upper = min(case.ends[1], inf if {UPPER, BOTH}.isdisjoint(self.additions) else row.ub, values.get("n", inf))
        breaks = (*(values[kink] for kink in case.kinks), values.get("mu1", 0))
        return Truth(partial(case.log_density, **values), lower, upper, case.whole, case.atoms, breaks)

    def assert_log_lik(self, rows):
        expected, truths = [], {}
        for row in rows.itertuples():
            truth = truths.get((row.x, row.lb)) or truths.setdefault((row.x, row.lb), self.truth(row))
            spans = {"left": (-inf, row.y), "right": (row.y, inf), "interval": (row.y, row.end)}
            censored = CENS in self.additions and row.kind != "none"
            value = truth.log_between(*spans[row.kind]) if censored else truth.log_density(row.y)
            expected.append(value * (row.w if WEIGHTS in self.additions else 1))
        assert np.isfinite(expected).all()
        np.testing.assert_allclose(self.fit.log_lik(rows)[0], expected, rtol=1e-7, atol=1e-7)

    def assert_predictions(self, rows, ndraws=3000):
        draws = at(self.model, self.values, ndraws).posterior_predict(rows, seed=2)
        truths = [self.truth(row) for row in rows.itertuples()]
        for column, truth in zip(draws.T, truths, strict=True):
            assert_follows(column, truth)
        if self.case.mean is None:
            with pytest.raises(cb.ModelError, match="no mean"):
                self.fit.posterior_epred(rows)
            return
        means = [
            self.parameters(row).get(self.case.mean) or truth.moments()[0]
            for row, truth in zip(rows.itertuples(), truths, strict=True)
        ]
        np.testing.assert_allclose(self.fit.posterior_epred(rows)[0], means, rtol=1e-7)


setting = cache(Setting)


def combinations(name):
    """Each addition that the family takes, and then all of them together."""
    allowed = read_family(name).additions
    spread = [RATE] * ("rate" in allowed) + [SE, SE_AND_SIGMA] * ("se" in allowed)
    spans = [CENS, LOWER, UPPER, BOTH] * ("cens" in allowed)
    together = [(CENS, each, *spread[-1:], WEIGHTS) for each in (BOTH, LOWER)] if spans else [(WEIGHTS,)]
    return [(), *((each,) for each in (*spread, *spans)), *together]


def link_choices(name):
    """Sets of links for all the parameters, among which each link of each appears."""
    parameters = FAMILIES[name].parameters
    most = max(len(dpar.links) for dpar in parameters)
    return [{dpar.name: dpar.links[turn % len(dpar.links)] for dpar in parameters} for turn in range(most)]


def cases(pairs):
    return [pytest.param(name, each, id=f"{name}: {' '.join(map(str, labels))}") for name, each, labels in pairs]


ADDED = cases((name, each, each) for name in NUMBERS for each in combinations(name))
LINKED = cases((name, each, each.values()) for name in NUMBERS if name in FAMILIES for each in link_choices(name))
SPANNED = [name for name in NUMBERS if "cens" in read_family(name).additions]


def test_every_family_has_a_case():
    assert set(FAMILIES) <= {*NUMBERS, *ORDERED, *UNORDERED}


def test_every_addition_is_tried():
    offered = {each for family in FAMILIES.values() for each in family.additions}
    assert offered == {"cens", "trunc", "rate", "se", "mi", "bhaz"}  # the last with the Cox model's baseline


@pytest.mark.parametrize(("name", "additions"), ADDED)
def test_likelihood_mean_and_draws(name, additions):
    model = setting(name, additions)
    model.assert_log_lik(model.data)
    if CENS not in additions or LOWER in additions:
        model.assert_predictions(model.data.iloc[[0, -1]])


@pytest.mark.parametrize("name", NUMBERS)
def test_density_adds_up_to_one(name):
    model = setting(name, ())
    row = model.data.iloc[:1]
    own = model.truth(next(row.itertuples()))

    def log_lik(y):
        inside, values = read_family(name).support.holds(y), np.full(len(y), -inf)
        values[inside] = model.fit.log_lik(
            {"y": y[inside], "x": -np.ones(inside.sum()), "n": np.full(inside.sum(), 12)}
        )[0]
        return values

    assert Truth(log_lik, own.lower, own.upper, own.whole, own.atoms, own.breaks).log_total == pytest.approx(
        0, abs=1e-8
    )


@pytest.mark.parametrize("name", NUMBERS)
def test_sampler_has_the_same_density_and_its_gradient(name):
    """With censoring of every kind, and with each of the other additions."""
    together = combinations(name)[-1]
    for additions in [(CENS,), together[1:]] if name in SPANNED else [together]:
        assert_sampler_agrees(setting(name, additions).model)


@pytest.mark.parametrize("name", ["gaussian", "weibull", "hurdle_poisson"])
def test_sampler_with_all_additions_at_once(name):
    assert_sampler_agrees(setting(name, combinations(name)[-2]).model)


@pytest.mark.parametrize(("name", "links"), LINKED)
def test_links(name, links):
    model = Setting(name, links=links)
    model.assert_log_lik(model.data)
    if name.startswith(("zero_inflated", "hurdle")) and links["mu"] != FAMILIES[name].link.name:
        return  # its base family has had this link compiled
    start = {f"Intercept_{dpar}".removesuffix("_mu"): eta for dpar, eta in model.etas.items()}
    assert_sampler_agrees(model.model, start | {name: value for name, value in model.values.items() if "_x" in name})


@pytest.mark.parametrize("name", SPANNED)
def test_far_tails(name):
    for far, kind, bound in zip(NUMBERS[name].far, ("left", "right"), (UPPER, LOWER), strict=True):
        if far is not None:
            censored, truncated = setting(name, (CENS,)), setting(name, (bound,))
            trials = NUMBERS[name].far[1] + 50
            row = censored.data.iloc[:1].assign(y=far, n=trials, lb=far, ub=far, end=far + abs(far) * 0.01 + 1)
            censored.assert_log_lik(pd.concat([row.assign(kind=each) for each in ("none", kind, "interval")]))
            truncated.assert_log_lik(row)
            truncated.assert_predictions(row, 250)


@pytest.mark.parametrize("name", NUMBERS)
def test_likelihood_is_finite_far_along_the_link(name):
    model = setting(name, (CENS,) if name in SPANNED else ())
    for eta in (-60, 30) if model.links.get("mu") != "1/mu^2" else (1e-12, 1e6):
        intercepts = {each: eta for each in model.values if each.endswith("Intercept")}
        slopes = {each: 0 for each in model.values if each.endswith("_x")}
        assert np.isfinite(at(model.model, model.values | intercepts | slopes).log_lik()).all()


@pytest.mark.parametrize("name", NUMBERS)
def test_vague_priors_simulate(name):
    """The default priors, of which gamma(0.01, 0.01) underflows, and slopes that take a mean to its limits."""
    family = read_family(name.replace("inverse.gaussian", "inverse.gaussian(link='log')"))
    mains = [dpar.name for dpar in family.parameters if dpar.main]
    for additions in [(), (BOTH,)][: 1 + (name in SPANNED)]:
        model = setting(name, additions)
        priors = [cb.prior("normal(0, 300)", "b", dpar=dpar) for dpar in mains]
        fit = prior_fit(
            model.model.stated[0].parts[0].lines()[0], model.data, family, priors, 40 if additions else 2000
        )
        rows = model.data.iloc[[0, -1]]
        lower, upper = (rows.lb.to_numpy(), rows.ub.to_numpy()) if additions else model.case.ends
        for values in [fit.posterior_predict(rows, seed=3), *([fit.posterior_epred(rows)] if model.case.mean else [])]:
            assert ((values >= lower) & (values <= upper)).all()
