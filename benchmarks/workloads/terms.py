"""A model for each special term."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.workloads.workload import Workload

MANY = [f"v{at}" for at in range(15)]


def _table(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    x, z, noise = *rng.uniform(-2, 2, (2, rows)), rng.normal(scale=0.5, size=rows)
    dose, many = rng.integers(5, size=rows), rng.normal(size=(rows, len(MANY)))
    schools, effects = rng.integers(rows // 10, size=(2, rows)), rng.normal(size=rows // 10)
    true = rng.normal(0.5 * z)
    columns = {
        "x": x,
        "z": z,
        "time": np.arange(rows),
        "dose": dose,
        "first": schools[0],
        "second": schools[1],
        "se": 0.3,
        "measured": rng.normal(true, 0.3),
        "gappy": np.where(rng.random(rows) < 0.1, np.nan, true),
        "curve": np.sin(2 * x) + noise,
        "surface": np.sin(x) * z + noise,
        "steps": np.sqrt(dose) + 0.3 * x + noise,
        "series": 0.3 * x + lfilter([1, 0.4], [1, -0.6], noise),
        "y": 1 + 0.7 * true + noise,
        "score": 0.3 * x + effects[schools].mean(axis=0) + noise,
        "twofold": 4 * (rng.random(rows) < 0.4) + noise,
        "sparse": many[:, :3] @ [1, -0.7, 0.4] + noise,
    }
    return pd.DataFrame(columns | dict(zip(MANY, many.T, strict=True)))


def _term(name: str, *formulas: str, **more: Any) -> Workload:
    return Workload(name, _table, 100, formulas, bambi=None, **more)


def _shrunk(name: str, prior: str) -> Workload:
    return _term(name, "sparse ~ " + " + ".join(MANY), priors=[{"prior": prior, "class": "b"}])


APART = [{"prior": f"normal({mean}, 1)", "class": "Intercept", "dpar": dpar} for mean, dpar in ((0, "mu1"), (4, "mu2"))]
TERMS = [
    _term("s", "curve ~ s(x)"),
    _term("t2", "surface ~ t2(x, z)"),
    _term("gp", "curve ~ gp(x, k = 20, c = 5/4)"),
    _term("mo", "steps ~ mo(dose) + x"),
    _term("ar", "series ~ x + ar(time = time, p = 2)"),
    _term("arma", "series ~ x + arma(time = time, p = 1, q = 1)"),
    _term("me", "y ~ me(measured, se)"),
    _term("mi", "y ~ mi(gappy)", "gappy | mi() ~ z"),
    _term("mvbind", "mvbind(y, steps) ~ x + z"),
    _term("mm", "score ~ x + (1 | mm(first, second))"),
    _term("mixture", "twofold ~ 1", family="mixture(gaussian, gaussian)", priors=APART),
    _shrunk("horseshoe", "horseshoe(1, par_ratio = 0.25)"),
    _shrunk("r2d2", "R2D2(mean_R2 = 0.5, prec_R2 = 2, cons_D2 = 0.5)"),
]
