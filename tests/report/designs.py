"""Simulated studies whose truth is known, to test whether the report's intervals hold what their sentences name.

A design keeps its rows and its population. Each study draws new groups and new outcomes. Nothing here calls the
product to find a truth.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

NODES, SHARES = np.polynomial.hermite_e.hermegauss(80)
CUTS = np.array([-1.0, 0.3, 1.5])


@dataclass(frozen=True)
class Design:
    formula: str
    family: str
    rows: pd.DataFrame
    predictor: Callable  # of rows, for a typical group
    outcome: Callable  # of a generator, each row's predictor and the rows
    subjects: dict  # for each thing that a sentence may be about, its value as a function of the predictor
    groups: dict = field(default_factory=dict)  # for each grouping, a function of rows: the sd of each of its effects
    weight: str = ""

    def simulate(self, rng):
        rows, eta = self.rows, self.predictor(self.rows)
        for name, loadings in self.groups.items():
            codes = pd.factorize(rows[name])[0]
            eta = eta + sum(load * rng.normal(size=codes.max() + 1)[codes] for load in loadings(rows))
        return rows.assign(y=self.outcome(rng, np.asarray(eta, float), rows))

    def average(self, subject, rows, *, typical):
        """The subject's true average over the rows, in a typical group or in the population of groups."""
        zeros = np.zeros(len(rows))
        variance = sum((np.square(load) for loadings in self.groups.values() for load in loadings(rows)), zeros)
        eta = np.asarray(self.predictor(rows) + zeros)[:, None] + np.sqrt(np.asarray(variance))[:, None] * NODES * (
            not typical
        )
        by_row = self.subjects[subject](eta) @ SHARES / SHARES.sum()
        return np.average(by_row, weights=rows[self.weight] if self.weight else None)


def crossed(**columns):
    return pd.DataFrame(product(*columns.values()), columns=list(columns))


def with_x(rows, name="x", seed=0):
    return rows.assign(**{name: np.random.default_rng(seed).normal(size=len(rows)).round(2)})


def normal(sd):
    return lambda rng, eta, rows: rng.normal(eta, sd)


def coin(rng, eta, rows):
    return (rng.random(len(eta)) < expit(eta)).astype(int)


def rating(rng, eta, rows):
    return 1 + np.digitize(rng.logistic(eta), CUTS)


def is_b(rows):
    return (rows.A == "b") * 1.0


def is_y(rows):
    return (rows.B == "y") * 1.0


MEAN = {"average y": lambda eta: eta}
CHANCES = {"the odds that y is 1": np.exp, "the probability that y is 1": lambda eta: 100 * expit(eta)}
TRIALS = {
    "the odds that one trial counts towards y": np.exp,
    "the probability that one trial counts towards y": lambda eta: 100 * expit(eta),
}
RATINGS = {"the odds of a higher category of y": np.exp} | {
    f"the probability that y is {at + 2}{' or a higher category' * (at < 2)}": lambda eta, cut=cut: (
        100 * expit(eta - cut)
    )
    for at, cut in enumerate(CUTS)
}


@cache
def designs():
    people = crossed(id=range(24), A="ab", B="xy", repeat=range(3))
    between = crossed(id=range(30), B="xy", repeat=range(3)).assign(A=lambda d: np.where(d.id % 2, "b", "a"))
    items = crossed(id=range(20), item=range(16)).assign(
        A=lambda d: np.where(d.item % 2, "b", "a"), B=lambda d: np.where((d.id + d.item // 2) % 2, "y", "x")
    )
    trials = pd.DataFrame({"trial": range(12), "s": np.linspace(0.5, 3, 12), "n": np.arange(40, 280, 20)})
    plain = with_x(crossed(A="ab", B="xy", repeat=range(40)))
    clinics = with_x(crossed(id=range(30), A="ab", repeat=range(6)))
    ages = crossed(age=range(20, 60), repeat=range(4))
    cells = crossed(A="ab", B="xy", dose=range(5)).assign(w=lambda d: 4 + 30 * is_y(d).astype(int) + 3 * d.dose)
    large = with_x(with_x(crossed(A="ab", repeat=range(10_000))), "z", 1)
    return {
        "between_people": Design(
            "y ~ A * B + (1 | id)",
            "gaussian",
            between,
            lambda d: 0.5 * is_y(d),
            normal(0.5),
            MEAN,
            {"id": lambda d: [1]},
        ),
        "within_people": Design(
            "y ~ A * B + (A | id)",
            "gaussian",
            people,
            lambda d: 0.3 * is_b(d) * is_y(d),
            normal(0.5),
            MEAN,
            {"id": lambda d: [1, is_b(d)]},
        ),
        "crossed": Design(
            "y ~ A * B + (A | id) + (1 | item)",
            "gaussian",
            items,
            lambda d: 0.4 * is_b(d) - 0.2 * is_y(d),
            normal(0.7),
            MEAN,
            {"id": lambda d: [0.8, 0.5 * is_b(d)], "item": lambda d: [0.6]},
        ),
        "meta_analysis": Design(
            "y | se(s) ~ 1 + (1 | trial)",
            "gaussian",
            trials,
            lambda d: 50 + 0 * d.s,
            lambda rng, eta, d: rng.normal(eta, d.s),
            MEAN,
            {"trial": lambda d: [8]},
        ),
        "meta_analysis_of_shares": Design(
            "y | trials(n) ~ 1 + (1 | trial)",
            "binomial",
            trials,
            lambda d: -1.5 + 0 * d.n,
            lambda rng, eta, d: rng.binomial(d.n, expit(eta)),
            TRIALS,
            {"trial": lambda d: [0.8]},
            "n",
        ),
        "logistic": Design("y ~ A + x", "bernoulli", plain, lambda d: -0.5 + is_b(d) + 0.7 * d.x, coin, CHANCES),
        "logistic_with_groups": Design(
            "y ~ A + x + (A | id)",
            "bernoulli",
            clinics,
            lambda d: -0.7 + 0.8 * is_b(d) + 0.5 * d.x,
            coin,
            CHANCES,
            {"id": lambda d: [1.2, 0.8 * is_b(d)]},
        ),
        "probit": Design(
            "y ~ A * x",
            "bernoulli(link='probit')",
            plain,
            lambda d: 0.3 * is_b(d) + (0.2 + 0.4 * is_b(d)) * d.x,
            lambda rng, eta, d: (rng.normal(eta) > 0).astype(int),
            {"the probability that y is 1": lambda eta: 100 * ndtr(eta)},
        ),
        "ordinal": Design("y ~ A + x", "cumulative", plain, lambda d: 0.7 * is_b(d) + 0.5 * d.x, rating, RATINGS),
        "ordinal_with_groups": Design(
            "y ~ A + (1 | id)", "cumulative", clinics, lambda d: 0.8 * is_b(d), rating, RATINGS, {"id": lambda d: [1.2]}
        ),
        "log_outcome": Design(
            "log(y) ~ A * B + (A | id)",
            "gaussian",
            people,
            lambda d: 2 + 0.2 * is_b(d) * is_y(d),
            lambda rng, eta, d: rng.lognormal(eta, 0.3),
            {"typical y (its geometric mean)": lambda eta: eta},
            {"id": lambda d: [0.5, 0.4 * is_b(d)]},
        ),
        "lognormal": Design(
            "y ~ A * B + x + (1 | id)",
            "lognormal",
            with_x(between),
            lambda d: 1 + 0.3 * is_b(d) + 0.2 * d.x,
            lambda rng, eta, d: rng.lognormal(eta, 0.5),
            {"median y": np.exp, "average y": lambda eta: np.exp(eta + 0.125)},
            {"id": lambda d: [0.5]},
        ),
        "counts_with_groups": Design(
            "y ~ A * B + x + (x | id)",
            "poisson",
            with_x(between),
            lambda d: 1 + 0.3 * is_y(d) + 0.2 * d.x,
            lambda rng, eta, d: rng.poisson(np.exp(eta)),
            {"average y": np.exp},
            {"id": lambda d: [0.6, 0.3 * d.x]},
        ),
        "two_moderators": Design(
            "y ~ x * A * B",
            "gaussian",
            plain[(plain.B == "x") | (plain.repeat < 15)],
            lambda d: d.x * (0.5 + is_b(d) - 1.5 * is_y(d)) + is_b(d) * is_y(d),
            normal(1),
            MEAN,
        ),
        "threshold": Design(
            "y ~ age + I(age >= 40)", "gaussian", ages, lambda d: 0.1 * d.age + 3 * (d.age >= 40), normal(1), MEAN
        ),
        "weights": Design(
            "y | weights(w) ~ A * dose + A * B",
            "bernoulli",
            cells,
            lambda d: -1 + 0.3 * d.dose + is_b(d) * (1.5 * is_y(d) - 0.5),
            coin,
            CHANCES,
            weight="w",
        ),
        "many_rows": Design(
            "y ~ A * x + A * z", "gaussian", large, lambda d: is_b(d) * (d.x + 3 * d.z), normal(0.3), MEAN
        ),
    }
