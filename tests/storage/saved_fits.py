"""Write the saved fits that later versions must open and answer alike: one of every kind of term and family wrapper.

From the tests folder: python -m storage.saved_fits

It writes those that the installed credibly's format lacks, and changes none. It uses only public names, so it also
runs under a release, which is how the fits of earlier formats were made.
"""

import json
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from fit.catalogue import CASES, Case, quietly, table

import credibly as cb

FOLDER = Path(__file__).parent / "saved"
SHORT = {"chains": 1, "iter": 20, "seed": 1, "adapt_delta": 0.8}
# Variants whose saved form differs from that of every case in the catalogue.
VARIANTS = {
    "tensor": Case("curve ~ t2(x, z, k = c(3, 3))"),
    "surface": Case("curve ~ s(x, z, k = 8)"),
    "smooth-by": Case("curve ~ f + s(x, k = 4, bs = 'cr', by = f) + s(angle, k = 4, bs = 'cc')"),
    "process-by": Case("curve ~ gp(x, k = 5, by = f)"),
    "process-chosen": Case("curve ~ gp(x)"),
    "monotonic-by": Case("y ~ mo(rating) * f"),
    "nested": Case("y ~ (1 | g / f) + (0 + x || g)"),
    "r2d2": Case("y ~ x + z + f", priors=(cb.prior("R2D2(0.3, 3)"),)),
    "zero-one": Case("round(share * 3) / 3 ~ x", "zero_one_inflated_beta"),
    "shifted": Case("time ~ x", "shifted_lognormal"),
    "mixture-shares": Case(cb.bf("lumpy ~ 1", "theta2 ~ x"), "mixture(gaussian, student)"),
    "series": Case("y ~ ar(t, g, p = 2)", rows_stand_alone=False),
}


def from_formula(case):
    return quietly(cb.brm, case.formula, table(), case.family, case.priors, **case.options, **SHORT)


def declared_model():
    model, data = cb.Model(), table()
    model.param("tau", "exponential(1)")
    effect = model.param("effect", "normal(0, tau)", levels=data["g"])
    model.derived("gap", effect["g5"] - effect["g0"])
    model.observe("count", "poisson", data["count"], mu=cb.math.exp(effect[data["g"]]) * data["z"])
    return quietly(model.sample, **SHORT)


def with_a_parameter_named_sd():
    def log_density(y, mu, sd):
        return -0.5 * ((y - mu) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))

    family = cb.custom_family(log_density, {"sd": "log"}, mean=lambda mu, sd: mu)
    return from_formula(Case("y ~ x + (1 | g)", family, (cb.prior("exponential(3)", "sd"),)))


def with_months_before_years():
    months = pd.date_range("2010-01-01", periods=len(table()), freq="MS").strftime("%m.%Y").astype(float)
    return quietly(cb.brm, "y ~ t + ar(t)", table().assign(t=months), **SHORT)


def pooled():
    return quietly(cb.brm_multiple, "y ~ x", [table(), table().assign(x=table()["z"])], **SHORT)


MAKERS = {name: partial(from_formula, case) for name, case in (CASES | VARIANTS).items()}
MAKERS |= {"model": declared_model, "pooled": pooled}
# What format 1 could hold and the present code would refuse, or read in another way.
FORMAT_1_ONLY = {
    "unstated-rescor": partial(from_formula, Case(cb.mvbf("y | weights(w) ~ x", "y2 ~ x"))),
    "constant-series": partial(from_formula, Case("y ~ ar(t, 2)")),
    "namesake": with_a_parameter_named_sd,
    "month-first": with_months_before_years,
}


def answers(fit):
    """Figures that rest on the draws, the data, the priors and all that the formula learned."""
    new = None if fit.stated is None else fit.data.dropna()[:3]
    responses = fit.responses if len(fit.responses) > 1 else [None]
    figures = [fit.summary().table["Estimate"], fit.log_lik().sum(axis=1)]
    for resp in responses:
        # Cox models have no mean, and the true values of new rows under me() are random.
        predict = fit.posterior_linpred if "sbhaz[1]" in fit.parameters else fit.posterior_epred
        figures.append(predict(None if "Xme_mex[1]" in fit.parameters else new, resp=resp)[0, :3])
    if "hs_slab" not in fit.parameters and "R2D2_R2" not in fit.parameters:  # their inner parameters aren't kept
        figures.append(fit.with_draws(fit.as_draws_df()).log_prior())
    return np.concatenate(list(map(np.ravel, figures))).tolist()


def installed_format():
    with tempfile.TemporaryDirectory() as folder:
        declared_model().save(path := Path(folder) / "fit")
        with zipfile.ZipFile(path) as archive:
            return json.loads(archive.read("fit.json"))["version"]


if __name__ == "__main__":
    version = installed_format()
    for name, make in (MAKERS | (FORMAT_1_ONLY if version == 1 else {})).items():
        if not (path := FOLDER / f"v{version}-{name}.fit").exists():
            try:
                fit = make()
            except (cb.CrediblyError, TypeError) as error:
                print(f"This version can't fit {name}: {error}")
                continue
            fit.save(path)
            path.with_suffix(".json").write_text(json.dumps(answers(fit)) + "\n")
            print("Wrote", path.name)
