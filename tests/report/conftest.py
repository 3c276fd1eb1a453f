import numpy as np
import pandas as pd
import pytest

import credibly as cb


@pytest.fixture(scope="session")
def awkward_fit():
    """A fit whose names and levels look like markup."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"<b>x</b>": rng.normal(size=90), "$g$": np.tile(["=1+1", "[a](//b)|*c*", "<img src=//d>"], 30)}
    )
    data["y"] = rng.normal(data["<b>x</b>"])
    return cb.brm("y ~ `<b>x</b>` + `$g$`", data, seed=1)
