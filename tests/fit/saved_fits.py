"""Write the saved fits of the current format version, which later versions must open and answer alike.

Run it once for each new version, from the tests folder: python -m fit.saved_fits
"""

import json
from pathlib import Path

import numpy as np
from fit.catalogue import quietly, refit, table

import credibly as cb
from credibly.storage.schema import VERSION

FOLDER = Path(__file__).parent / "saved"
SHORT = {"chains": 1, "iter": 20, "seed": 1, "adapt_delta": 0.8}


def told():
    model, data = cb.Model(), table()
    model.param("tau", "exponential(1)")
    effect = model.param("effect", "normal(0, tau)", levels=data["g"])
    model.derived("gap", effect["g5"] - effect["g0"])
    model.observe("count", "poisson", data["count"], mu=cb.math.exp(effect[data["g"]]) * data["z"])
    return quietly(model.sample, **SHORT)


def answers(fit):
    """Figures that rest on the draws, the data, the priors and all that the formula learned."""
    new = None if fit.stated is None else fit.data[:3]
    figures = [fit.summary().table["Estimate"], fit.log_lik().sum(axis=1), fit.posterior_epred(new)[0, :3]]
    return np.concatenate([*map(np.ravel, figures), fit.with_draws(fit.as_draws_df()).log_prior()]).tolist()


if __name__ == "__main__":
    names = ("groups", "smooth", "custom", "ordinal", "learned")
    fits = {name: refit(name, **SHORT) for name in names} | {"model": told()}
    for name, fit in fits.items():
        fit.save(FOLDER / f"v{VERSION}-{name}.fit")
        (FOLDER / f"v{VERSION}-{name}.json").write_text(json.dumps(answers(fit)) + "\n")
