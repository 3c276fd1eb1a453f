"""Properties that hold for every family and term."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fit.catalogue import CASES, ROWS, fitted, proper_priors, quietly, refit, table
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import credibly as cb
from credibly.fit.sampling import sample_fit
from credibly.inference.density import Density
from credibly.inference.pipeline import labelled
from credibly.inference.reparameterise import reparameterised
from credibly.inference.settings import Settings
from credibly.regression.learning import new_regression
from credibly.storage.archive import digest

seeds = st.integers(0, 2**31)
every_model = pytest.mark.parametrize("name", CASES)


def examples(count):
    return settings(max_examples=count, derandomize=True, deadline=None, database=None)


def expectation(fit, name, newdata=None):
    return fit.posterior_epred(newdata, resp=CASES[name].resp, dpar="mu" if name == "cox" else None)


def learned(name, data, priors=None):
    case = CASES[name]
    return quietly(
        new_regression, case.formula, data, case.family, case.priors if priors is None else priors, case.data2
    )


def evaluated(density, position):
    """The log density, its gradient, and the variables at the position."""
    value, written = density.target.workspace()(position)
    return value, written[: len(position)].copy(), written[len(position) :][: density.target.recorded].copy()


def somewhere(density, seed):
    target = density.target
    return target.centre + 0.3 * target.spread * np.random.default_rng(seed).uniform(-1, 1, len(target.centre))


def at_draw(model, recorded):
    names = [*(name for each in model.graph.reported() for name in each.names), "lprior"]
    return cb.Fit(model, labelled(recorded[:, None], names, 1, model.graph), Settings())


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.rows_stand_alone])
@examples(3)
@given(rows=st.lists(st.integers(0, ROWS - 1), min_size=1, max_size=8), order=st.permutations("abc"))
def test_1_a_row_has_the_same_expectation_among_any_others(name, rows, order):
    fit, new = fitted(name), table().iloc[rows]
    new = new.assign(f=pd.Categorical(new["f"], order))
    np.testing.assert_allclose(expectation(fit, name, new), expectation(fit, name)[:, rows], rtol=1e-8, atol=1e-10)


@every_model
def test_1_saving_and_loading_change_nothing(name, tmp_path):
    fit, new = fitted(name), table().dropna()[5:9]
    fit.save(tmp_path / "fit")
    loaded = cb.load(tmp_path / "fit")
    assert repr(loaded) == repr(fit) and np.array_equal(loaded.log_lik(), fit.log_lik())
    assert np.array_equal(loaded.posterior_predict(new, seed=1), fit.posterior_predict(new, seed=1))


@every_model
def test_2_and_3_the_sampler_sees_log_lik_by_the_fast_path_and_the_plain_one(name):
    model = fitted(name).model
    graph = model.posterior()
    unobserved = replace(graph, observations=graph.observations[: len(model.graph.observations)])
    fast, plain, prior = Density(graph), Density(graph, shortcuts=False), Density(unobserved)

    @examples(3)
    @given(seeds)
    def holds(seed):
        position = somewhere(fast, seed)
        (value, gradient, recorded), slow = evaluated(fast, position), evaluated(plain, position)
        assert value == pytest.approx(slow[0], rel=1e-9)
        np.testing.assert_allclose(gradient, slow[1], rtol=1e-6, atol=1e-7)
        fit = at_draw(model, recorded)
        log_lik = fit.log_lik().sum()
        if name == "missing":  # the sampler also weighs the values that it fills in
            gaps = table()["gappy"].isna()
            filled = fit.values([each for each in fit.parameters if each.startswith("Ymi")])[:, 0]
            log_lik += stats.norm(expectation(fit, name)[0, gaps], fit.draws["sigma_gappy"]).logpdf(filled).sum()
        assert value - evaluated(prior, position)[0] == pytest.approx(log_lik, rel=1e-8)

    holds()


@pytest.mark.parametrize("name", [name for name in CASES if name not in ("cox", "mixed")])
def test_2_simulated_outcomes_average_to_the_expectation(name):
    fit, resp, count = fitted(name), CASES[name].resp, 1500
    fit = fit.with_draws(fit.as_draws_df().iloc[[0] * count])
    simulated, means = fit.posterior_predict(seed=1, resp=resp), expectation(fit, name)
    if simulated.ndim < means.ndim:
        simulated = simulated[..., None] == np.arange(1, means.shape[2] + 1)
    errors = np.sin(simulated - means) if name == "circular" else simulated - means
    totals = errors.sum(axis=1)
    assert (np.abs(totals.mean(axis=0)) < 5 * totals.std(axis=0) / count**0.5).all()
    assert (np.abs(errors.mean(axis=0)) < 6 * (errors.std(axis=0) + 0.05) / count**0.5).all()


SUPPORTS = {
    "bernoulli": ("answer", ["no", "yes"]),
    "binomial": ("wins", range(9)),
    "offset": ("count", range(200)),
    "rate": ("count", range(2000)),
    "inflated": ("count", range(200)),
    "truncated": ("few", range(2, 7)),
    "ordinal": ("rating", ["low", "mid", "high"]),
    "specific": ("rating", ["low", "mid", "high"]),
    "nominal": ("choice", ["bus", "car", "foot"]),
    "learned": ("y", np.sinh(np.linspace(-12, 12, 4001))),
    "mixture": ("lumpy", np.linspace(-20, 20, 2001)),
    "censored": ("time", np.geomspace(1e-9, 1e3, 4001)),
    "beta": ("share", np.linspace(1e-9, 1 - 1e-9, 4001)),
    "circular": ("angle", np.linspace(-np.pi, np.pi, 1001)),
}


@pytest.mark.parametrize("name", SUPPORTS)
@examples(2)
@given(row=st.integers(0, ROWS - 1), draw=st.integers(1, 200))
def test_2_the_unweighted_density_sums_to_one_and_gives_the_mean(name, row, draw):
    fit, (column, values) = fitted(name), SUPPORTS[name]
    new = table().iloc[[row] * len(values)].assign(**{column: list(values)}, w=1, trials=8, censored=0)
    masses = np.exp(fit.log_lik(new, draw_ids=draw)[0])
    masses *= np.gradient(values) * np.r_[0.5, np.ones(len(values) - 2), 0.5] if isinstance(values, np.ndarray) else 1
    assert masses.sum() == pytest.approx(1, abs=1e-3)
    mean = fit.posterior_epred(new[:1], draw_ids=draw)[0, 0]
    if isinstance(values, list):
        np.testing.assert_allclose(masses[-mean.size :], mean)
    elif name != "circular":
        assert masses @ np.array(values) == pytest.approx(mean, abs=2e-3)


def likelihood(formula, data, family, draw):
    """As the sampler computes it, at a draw of a model without centring or priors."""
    density = Density(reparameterised(new_regression(formula, data, family).posterior()))
    return evaluated(density, np.array(draw))[0]


@pytest.mark.parametrize(
    ("outcome", "family"),
    [("y | se(se) +", "gaussian"), ("count |", "poisson"), ("time | cens(how, later) +", "exponential")],
)
@examples(3)
@given(draw=st.tuples(st.floats(-1, 1), st.floats(-1, 1)))
def test_3_weights_equal_repeated_rows(outcome, family, draw):
    data = table()
    weighted = likelihood(f"{outcome} weights(w) ~ 0 + x + z", data, family, draw)
    repeated = likelihood(f"{outcome[:-1]} ~ 0 + x + z", data.loc[data.index.repeat(data["w"])], family, draw)
    assert weighted == pytest.approx(repeated, rel=1e-9)


@examples(3)
@given(draw=st.tuples(st.floats(-1, 1), st.floats(-1, 1)))
def test_3_a_binomial_equals_its_bernoulli_rows(draw):
    data = table()
    rows = data.loc[data.index.repeat(data["trials"])]
    rows = rows.assign(won=rows.groupby(level=0).cumcount() < rows["wins"])
    orderings = (stats.binom.logpmf(data["wins"], data["trials"], 0.5) + data["trials"] * np.log(2)).sum()
    binomial = likelihood("wins | trials(trials) ~ 0 + x + z", data, "binomial", draw)
    assert binomial - orderings == pytest.approx(likelihood("won ~ 0 + x + z", rows, "bernoulli", draw), rel=1e-9)


@pytest.mark.parametrize("name", ["meta", "groups", "membership", "smooth"])
@examples(2)
@given(seed=seeds)
def test_3_standardised_levels_are_only_a_change_of_variables(name, seed):
    model = fitted(name).model
    densities = [Density(reparameterised(model.posterior())), Density(model.posterior())]
    moved = [row for row, each in enumerate(fitted(name).parameters) if not each.startswith(("b_Intercept", "zs_"))]

    def recorded(density, position):
        return evaluated(density, position)[2][moved]

    def jacobian(density, position):
        steps = 1e-6 * np.eye(len(position))
        return np.array([recorded(density, position + h) - recorded(density, position - h) for h in steps]).T / 2e-6

    positions = [somewhere(each, seed) for each in densities]
    wanted = recorded(densities[0], positions[0])
    for _ in range(25):  # Newton's method finds the same draw in the plain coordinates
        gap = wanted - recorded(densities[1], positions[1])
        positions[1] += np.linalg.lstsq(jacobian(densities[1], positions[1]), gap)[0].clip(-1, 1)
    standardised, plain = (
        evaluated(density, position)[0] - np.log(np.linalg.svd(jacobian(density, position))[1]).sum()
        for density, position in zip(densities, positions, strict=True)
    )
    assert standardised == pytest.approx(plain, abs=1e-4)


PRINTED = {
    "normal": stats.norm,
    "student_t": stats.t,
    "logistic": stats.logistic,
    "beta": stats.beta,
    "exponential": lambda rate: stats.expon(scale=1 / rate),
    "gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "inv_gamma": lambda shape, scale: stats.invgamma(shape, scale=scale),
}


def printed_priors(fit):
    """For each variable that has a row of its own in prior_summary(), the distribution function printed there."""
    for row in fit.prior_summary().to_dict("records"):
        name = "_".join(filter(None, (row[key] for key in ("class", "resp", "dpar", "nlpar", "coef"))))
        name = f"sd_{row['group']}__{row['coef']}" if row["class"] == "sd" and not row["dpar"] else name
        name = f"bcs_{row['coef']}[1]" if f"bcs_{row['coef']}[1]" in fit.draws else name
        kind, *numbers = re.split(r"[(,)]", row["prior"].rstrip(")"))
        if name in fit.draws and kind in PRINTED and not re.fullmatch(r"Intercept_mu\d", name):  # those are sorted
            cdf = PRINTED[kind](*map(float, numbers)).cdf
            low, high = cdf([float(row["lb"] or "-inf"), float(row["ub"] or "inf")])
            yield name, lambda x, cdf=cdf, low=low, high=high: (cdf(x) - low) / (high - low)


@every_model
def test_4_prior_draws_follow_the_printed_priors(name):
    fit = refit(name, prior=proper_priors(name), sample_prior="only", iter=1000)
    chances = [stats.kstest(fit.draws[variable], cdf).pvalue for variable, cdf in printed_priors(fit)]
    assert min(chances) > 1e-6


@pytest.mark.parametrize("name", ["groups", "monotonic", "ordinal", "mixture", "smooth", "beta", "serial"])
def test_4_the_samplers_coordinates_give_the_same_prior(name):
    model = learned(name, table(), proper_priors(name))
    direct = quietly(sample_fit, model, Settings("only", seed=1))
    model.posterior = lambda keep: model.graph
    sampled = quietly(sample_fit, model, Settings(seed=1, cores=1, adapt_delta=0.9))
    for variable in direct.summary().table.index:
        for share in (0.1, 0.5, 0.9) if np.ptp(direct.draws[variable]) else ():
            below = (sampled.draws.by_chain(variable)[0] < np.quantile(direct.draws[variable], share)).astype(float)
            assert abs(below.mean() - share) < 5 * np.hypot(cb.mcse_mean(below), (share * (1 - share) / 4000) ** 0.5)


@every_model
@examples(2)
@given(seed=seeds)
def test_5_every_used_column_is_in_the_key_and_no_other(name, seed):
    def key(data):
        return digest(learned(name, data).cache_key())

    data, rng, used = table(), np.random.default_rng(seed), list(fitted(name).data)
    original, changed = key(data), data.copy()
    assert key(data[used[::-1]].assign(unused=rng.random(ROWS))) == original
    # Columns that must add up are swapped together.
    column = rng.choice(used)
    together = next(
        (
            each
            for each in (["n1", "n2", "n3", "wins", "trials"], ["p1", "p2", "p3"], ["time", "later"])
            if column in each
        ),
        [column],
    )
    rows = [0, int(np.argmax(data[column] != data[column][0]))]
    changed.loc[rows, together] = data.loc[rows[::-1], together].set_axis(rows)
    assert key(changed) != original


AWKWARD = ["a b", "x:y", "1st", "é%", "if", "(x)", "a,b]", "b_x", "sigma", "draw", "a/b", "$array", "__import__('os')"]


@pytest.mark.parametrize("name", ["gaussian", "groups", "nominal", "smooth", "monotonic", "binomial", "rescor"])
@examples(2)
@given(names=st.permutations(AWKWARD), suffix=st.sampled_from([" ", ",]", "'\"", ":1"]))
def test_6_awkward_names_change_only_the_labels(name, names, suffix, tmp_path_factory):
    fit, case, data = fitted(name), CASES[name], table()
    renamed = dict(zip(fit.data, names, strict=False))
    formula = re.sub(
        r"\b\w+\b(?!\()", lambda word: f"`{renamed[word[0]]}`" if word[0] in renamed else word[0], case.formula
    )
    data = data.assign(**{column: data[column] + suffix + "!" for column in ("f", "g", "h", "choice")})
    data = data[list(renamed)].rename(columns=renamed)
    other = quietly(cb.brm, formula, data, case.family, **vars(fit.settings))
    other.save(path := tmp_path_factory.mktemp("awkward") / "fit")
    np.testing.assert_array_equal(other.draws.values, fit.draws.values)
    np.testing.assert_allclose(cb.load(path).posterior_epred(data), fit.posterior_epred())
    assert other.prob(f"{other.parameters[-1]} > 0") == fit.prob(f"{fit.parameters[-1]} > 0")
