"""Bayesian regression with brms's answers, no compiler and no wait."""

from credibly import datasets, math
from credibly.draws import *
from credibly.errors import *
from credibly.fit.predictive import add_epred_draws, add_linpred_draws, add_predicted_draws
from credibly.fitting import Fit, Model, brm, default_prior, weak_priors
from credibly.regression.prior import Prior, prior
