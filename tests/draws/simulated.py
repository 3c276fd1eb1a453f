"""Seeded draws, and the script that records what R's posterior and loo packages make of them.

To record again: `python tests/draws/simulated.py`, with `Rscript` on the path. RandomState's streams never change.
"""

import json
import subprocess
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

FIGURES = Path(__file__).with_name("r_figures.json")
RECIPE = """
suppressMessages({library(posterior); library(loo)})
input <- jsonlite::fromJSON(file("stdin"))
figures <- suppressWarnings(list(
  versions = sapply(c("posterior", "loo"), function(name) format(packageVersion(name)), simplify = FALSE),
  chains = lapply(input$chains, function(x) c(rhat(t(x)), ess_bulk(t(x)), ess_tail(t(x)), mcse_mean(t(x)))),
  log_lik = lapply(input$log_lik, function(x) {
    result <- loo(t(x), r_eff = 1)
    list(pointwise = unname(result$pointwise[, c(1, 2, 3, 5)]), estimates = unname(result$estimates),
         k_at_half_efficiency = pareto_k_values(psis(-t(x), r_eff = 0.5)))
  })
))
cat(jsonlite::toJSON(figures, digits = I(13), na = "string", pretty = TRUE, auto_unbox = TRUE))
"""


def chains():
    noise = np.random.RandomState(1).standard_normal((4, 1001))
    even = noise[:, :1000]
    return {
        "independent": even,
        "odd_length": noise,
        "one_chain": noise[:1],
        "rejections": np.take_along_axis(even, np.maximum.accumulate(np.arange(1000) * (noise[:, 1:] < 0.5), 1), 1),
        "discrete": even.round(),
        "binary": (even > 1) * 1.0,
        "heavy_tails": even / even[::-1, ::-1] ** 2,
        "autocorrelated": lfilter([1], [1, -0.9], even),
        "random_walk": noise.cumsum(axis=1),
        "antithetic": lfilter([1], [1, 0.8], even),
        "shifted_chain": even + np.array([[3], [0], [0], [0]]),
        "wider_chain": even * np.array([[3], [1], [1], [1]]),
        "stuck_chain": even * np.array([[0], [1], [1], [1]]),
        **{f"length_{length}": noise[:, :length] for length in (5, 7, 12, 21)},
    }


def log_liks():
    random = np.random.RandomState(2)
    y = np.array([[0.1], [-1.0], [2.0], [4.0], [9.0], [60.0]])
    mu, sigma = random.normal(0, 0.3, 2000), random.lognormal(0, 0.2, 2000)
    normal = -0.5 * ((y - mu) / sigma) ** 2 - np.log(sigma)
    return {"normal": normal, "few_draws": normal[:5, :60], "rejections": normal[:5, :500].repeat(3, axis=1)}


def r_figures():
    return json.loads(FIGURES.read_text())


if __name__ == "__main__":
    text = json.dumps({"chains": chains(), "log_lik": log_liks()}, default=np.ndarray.tolist)
    FIGURES.write_text(
        subprocess.check_output(["Rscript", "-e", RECIPE], input=text, text=True).replace("NA", "NaN") + "\n"
    )
