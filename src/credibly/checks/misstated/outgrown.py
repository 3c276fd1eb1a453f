"""Default gamma priors that hold a parameter down, as when predictors leave far less noise than the outcome shows."""

from collections.abc import Iterator

import numpy as np

from credibly.checks.misstated.stated import Misstated
from credibly.distributions.positive import Gamma
from credibly.draws import Draws
from credibly.regression.regression import Regression
from credibly.wording import number

LEAST_SHIFT = 0.5  # how far the prior must move the estimate, in posterior sds
FAR_OUT = 2.0  # how large the estimate must be, over the larger of the prior's mean and its scale


def outgrown_defaults(model: Regression, draws: Draws) -> Iterator[Misstated]:
    for response in model.responses:
        for own, choice in response.single_priors.items():
            name, prior = response.key.name(stem=own), getattr(choice.distribution, "base", None)
            if choice.by_user or not isinstance(prior, Gamma) or name not in draws:
                continue
            if not (response.data.dpar(own).size or prior.shape < 1):  # nu's prior is meant to hold it down
                continue
            # The factor exp(-rate * x) moves a posterior's mean by the rate times its variance.
            mean, sd = draws[name].mean(), draws[name].std()
            if prior.rate * sd > LEAST_SHIFT and prior.rate * mean > FAR_OUT * max(prior.shape, 1):
                finding = (
                    f"The default prior {choice.row.text} on {name} holds it down to {number(mean, 3)}, where the data "
                    "point to a larger value. The other estimates' intervals may be wrong too."
                )
                where = f", resp={response.key.resp!r}" if response.key.resp else ""
                wide = f"lognormal({number(np.log(mean), 2)}, 5)"
                yield Misstated(name, True, finding, f"Give it a wider one, as in cb.prior({wide!r}, {own!r}{where}).")
