"""How much each row counts, wherever rows are averaged."""

import numpy as np

from credibly.arguments import generator
from credibly.fit.posterior import Posterior
from credibly.model.definition import Request


def row_weights(fit: Posterior, newdata: object = None, resp: str | None = None) -> list[np.ndarray]:
    """For each response, the rows' weights. They are 1 where it has none, or the new data lacks their column."""
    observations = fit.model.observations(Request("weights", newdata, resp=resp), {}, generator(0))
    return [np.ones(each.size) if each.weights is None else each.weights for each in observations]
