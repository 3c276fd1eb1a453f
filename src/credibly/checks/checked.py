"""A fit with every method that needs no plotting."""

from credibly.checks import crossvalidation, evidence, explained, influence
from credibly.checks.hypothesis import hypothesis
from credibly.effects import averages
from credibly.fit import levels
from credibly.fit.export import to_arviz
from credibly.fit.predictive import Predictive
from credibly.storage import fits as storage


class Checked(Predictive):
    """Its methods are the functions of other modules that take a fit first."""

    ranef = levels.ranef
    coef = levels.coef
    varcorr = levels.varcorr
    average_prediction = averages.average_prediction
    average_contrast = averages.average_contrast
    average_slope = averages.average_slope
    hypothesis = hypothesis
    loo = crossvalidation.loo
    kfold = crossvalidation.kfold
    loo_pit = crossvalidation.loo_pit
    bayes_r2 = explained.bayes_r2
    log_marginal_likelihood = evidence.log_marginal_likelihood
    priors = influence.priors
    without_prior = influence.without_prior
    log_prior = influence.log_prior
    total_log_lik = influence.total_log_lik
    powerscale_sensitivity = influence.powerscale_sensitivity
    save = storage.save
    to_arviz = to_arviz
