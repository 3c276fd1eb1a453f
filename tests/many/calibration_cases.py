"""A small model for every family and term, with proper priors, to calibrate."""

import numpy as np
import pandas as pd

import credibly as cb

# Few rows leave the prior and the Jacobians a large part in the posterior, where a fault in them shows.
ROWS = 16
PRIORS = {
    "Intercept": "normal(0.5, 0.5)",
    "b": "normal(0, 0.5)",
    **dict.fromkeys(["sigma", "beta", "disc"], "lognormal(-0.5, 0.3)"),
    **dict.fromkeys(["sigma1", "sigma2"], "lognormal(-0.7, 0.2)"),
    **dict.fromkeys(["sd", "sds", "sdgp", "sdme"], "gamma(4, 8)"),
    **dict.fromkeys(["zi", "hu", "zoi", "coi"], "beta(3, 7)"),
    **dict.fromkeys(["cor", "rescor", "corme"], "lkj(2)"),
    **dict.fromkeys(["ar", "ma"], "normal(0, 0.25)"),
    "shape": "gamma(8, 3)",
    "phi": "gamma(20, 1)",
    "kappa": "gamma(8, 2)",
    "nu": "gamma(4, 0.4)",
    "alpha": "normal(0, 2)",
    "ndt": "uniform(0, 0.5)",
    "meanme": "normal(0, 1)",
    "lscale": "lognormal(-1, 0.3)",
    "theta": "dirichlet(5)",
}
# The matrices that any formula may name.
DATA2 = {"A": pd.DataFrame(0.7 ** np.abs(np.subtract.outer(range(4), range(4))), [*"ABCD"], [*"ABCD"])}


def table(rows=ROWS):
    rng, row = np.random.default_rng(0), np.arange(rows)
    shares, counts = rng.dirichlet([5, 5, 5], rows), rng.multinomial(6, [0.3, 0.3, 0.4], rows)
    positive = 0.6 + rng.gamma(2, 0.5, rows)
    return pd.DataFrame(
        {name: rng.normal(size=rows) for name in ("x", "z", "w", "y", "y2")}
        | {f"share{at + 1}": column for at, column in enumerate(shares.T)}
        | {f"count{at + 1}": column for at, column in enumerate(counts.T)}
        | {
            "positive": positive,
            "end": positive + 1,
            "kind": np.array(["none", "right", "left", "interval"])[row % 4],
            "stopped": row % 2,
            "event": row % 2,
            "rating": 1 + row % 4,
            "choice": np.array(list("abc"))[row % 3],
            "n": 6,
            "se": rng.uniform(0.3, 0.6, rows),
            "g": np.array(list("ABCD"))[row % 4],
            "h": np.array(list("ABCD"))[row // 4 % 4],
            "f": np.array(list("uv"))[row * 2 // rows],
            "dose": rng.permutation(row % 4),
            "time": rng.permutation(row),
            "gappy_x": np.where(row % 7 == 1, np.nan, rng.normal(size=rows)),
            "gappy_y": np.where(row % 6 == 1, np.nan, rng.normal(size=rows)),
        }
    )


def case(formula, family="gaussian", *stated, rows=ROWS):
    """A function that gives calibrate()'s arguments. Each class gets its prior from PRIORS, unless one is stated."""

    def arguments():
        data = table(rows)
        defaults = cb.default_prior(formula, data, family, data2=DATA2)
        slots = defaults.query("(coef == '' and group == '') or `class` == 'lscale'")
        priors = [
            cb.prior(PRIORS[row["class"]], row["class"], **{key: row[key] for key in ("coef", "resp", "dpar", "nlpar")})
            for _, row in slots.iterrows()
            if row["class"] in PRIORS
        ]
        return formula, data, family, list({each.key: each for each in (*priors, *stated)}.values())

    return arguments


def declared_model():
    model = cb.Model()
    mu, tau = model.param("mu", "normal(0, 1)"), model.param("tau", "normal(0, 1)", lb=0)
    effects = model.param("effect", "normal(mu, tau)", size=4)
    model.derived("first_lead", effects[0] - mu)
    model.observe("y", "gaussian", np.zeros(4), mu=effects, sigma=1 + tau / 4)
    model.observe("successes", "binomial", 3, mu=model.param("theta", "beta(2, 5)"), trials=10)
    return (model,)


FAMILIES_BY_RESPONSE = {
    "y": "gaussian student skew_normal exgaussian",
    "event": "bernoulli",
    "count1": "poisson negbinomial geometric zero_inflated_poisson zero_inflated_negbinomial hurdle_poisson "
    "hurdle_negbinomial",
    "count1 | trials(n)": "binomial beta_binomial zero_inflated_binomial",
    "positive": "lognormal shifted_lognormal gamma exponential weibull inverse.gaussian hurdle_gamma hurdle_lognormal",
    "share1": "beta zero_inflated_beta zero_one_inflated_beta von_mises",
    "rating": "cumulative sratio cratio acat",
    "choice": "categorical",
    "cbind(count1, count2, count3) | trials(n)": "multinomial",
    "cbind(share1, share2, share3)": "dirichlet",
    "positive | cens(stopped)": "cox",
}
LOG_LINK = ("gamma", "inverse.gaussian")
FAMILIES = {
    family: case(f"{response} ~ x", f"{family}(link='log')" if family in LOG_LINK else family)
    for response, families in FAMILIES_BY_RESPONSE.items()
    for family in families.split()
} | {
    "asym_laplace": case(cb.bf("y ~ x", quantile=0.25), "asym_laplace"),
    "mixture": case(
        "y ~ 1",
        "mixture(gaussian, gaussian)",
        cb.prior("normal(-2, 0.4)", "Intercept", dpar="mu1"),
        cb.prior("normal(2, 0.4)", "Intercept", dpar="mu2"),
    ),
}
TERMS = {
    "default_priors": lambda: ("y ~ 1", table(8)),
    "factors_offset_rate": case("count1 | rate(positive) ~ f * x + offset(se)", "poisson"),
    "censored": case("positive | cens(kind, end) ~ x", "lognormal"),
    "truncated": case("positive | trunc(lb = 0, ub = 6) ~ x"),
    "meta_analysis": case("y | se(se) ~ 1 + (1 | time)", rows=8),
    "group_slopes": case("y ~ x + (1 + x | g)"),
    "group_crossed": case("event ~ x + (1 | g) + (0 + x || h)", "bernoulli"),
    "group_nested": case("count1 ~ 1 + (1 | g / f)", "poisson"),
    "group_related": case("y ~ x + (1 + x | gr(g, cov = A))"),
    "multi_membership": case("y ~ 1 + (1 | mm(g, h))"),
    "distributional": case(cb.bf("y ~ 1 + (1 | p | g)", "sigma ~ x + (1 | p | g)")),
    "non_linear": case(
        cb.bf("y ~ a * exp(-k * positive)", "a + k ~ 1", nl=True),
        "gaussian",
        cb.prior("normal(4, 0.5)", nlpar="a"),
        cb.prior("lognormal(-0.7, 0.3)", nlpar="k", lb=0),
    ),
    "category_specific": case(cb.bf("rating ~ cs(x)", "disc ~ 0 + z"), "sratio"),
    "monotonic": case("y ~ mo(dose)"),
    "smooth": case("y ~ s(x, k = 5)"),
    "tensor_smooth": case("y ~ t2(x, z, k = 3)"),
    "gaussian_process": case("y ~ gp(x, k = 6)"),
    "arma": case("y ~ x + arma(time = time, gr = f)"),
    "measurement_error": case("y ~ me(x, se)", rows=8),
    "missing_values": case(cb.mvbf("gappy_y | mi() ~ mi(gappy_x)", "gappy_x | mi() ~ z", rescor=False)),
    "residual_correlation": case("mvbind(y, y2) ~ x"),
    "chained_responses": case(cb.mvbf(cb.bf("event ~ y", family="bernoulli"), "y ~ x")),
    "horseshoe": case("y ~ x + z + w", "gaussian", cb.prior("horseshoe(3, df_global = 3, scale_global = 0.5)")),
    "r2d2": case("y ~ x + z + w", "gaussian", cb.prior("R2D2(mean_R2 = 0.4, prec_R2 = 6, cons_D2 = 1)")),
    "model": declared_model,
}
CASES = FAMILIES | TERMS
