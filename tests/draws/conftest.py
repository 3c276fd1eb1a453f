"""A small store of draws."""

import numpy as np
import pytest

from credibly.draws import Draws, Indexed


@pytest.fixture(scope="session")
def draws():
    """Two chains of 100, in which the variable in row i has a mean of about 10 i."""
    subjects, terms, sites = (310, 308, 309), ("Intercept", "Days"), ("z,1", "a]")
    names = [
        "b_Intercept",
        "b_I(x[1]^2)",
        "sigma",
        *(f"r_Subject[{subject},{term}]" for subject in subjects for term in terms),
        *(f"r_site[{site},Intercept]" for site in sites),
        *(f"theta[{i}]" for i in (1, 2, 3)),
    ]
    arrays = {
        "r_Subject": Indexed(np.arange(3, 9).reshape(3, 2), (subjects, terms)),
        "r_site": Indexed(np.array([[9], [10]]), (sites, ("Intercept",))),
        "theta": Indexed(np.arange(11, 14), ((1, 2, 3),)),
    }
    return Draws(np.random.default_rng(0).normal(10 * np.arange(14)[:, None], 1, (14, 200)), names, 2, arrays)
