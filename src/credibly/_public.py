"""The public names, but for the plot layers."""

import credibly.datasets as datasets
import credibly.math as math
from credibly.checks.crossvalidation import loo_compare
from credibly.checks.evidence import bayes_factor
from credibly.decisions import break_even, chance, expected_values, prior_from_range
from credibly.draws import (
    compare_levels,
    ess_bulk,
    ess_tail,
    hdci,
    hdi,
    mcse_mean,
    mean_hdci,
    mean_hdi,
    mean_qi,
    median_hdci,
    median_hdi,
    median_qi,
    mode,
    mode_hdci,
    mode_hdi,
    mode_qi,
    qi,
    rhat,
)
from credibly.errors import (
    ArgumentError,
    CrediblyError,
    CrediblyWarning,
    DataError,
    DataWarning,
    FileError,
    FormulaError,
    ModelError,
    PriorError,
    PriorWarning,
    RefitWarning,
    ReliabilityWarning,
    SamplerWarning,
)
from credibly.families.custom import custom_family
from credibly.files import read_data
from credibly.fit.fit import Fit
from credibly.fit.piping import add_epred_draws, add_linpred_draws, add_predicted_draws
from credibly.fitting import Model, brm, default_prior, load, weak_priors
from credibly.many import Calibration, Fits, brm_by, brm_multiple, calibrate
from credibly.regression.prior import Prior, prior
from credibly.regression.specification import bf, mvbf

__all__ = [
    "ArgumentError",
    "Calibration",
    "CrediblyError",
    "CrediblyWarning",
    "DataError",
    "DataWarning",
    "FileError",
    "Fit",
    "Fits",
    "FormulaError",
    "Model",
    "ModelError",
    "Prior",
    "PriorError",
    "PriorWarning",
    "RefitWarning",
    "ReliabilityWarning",
    "SamplerWarning",
    "add_epred_draws",
    "add_linpred_draws",
    "add_predicted_draws",
    "bayes_factor",
    "bf",
    "break_even",
    "brm",
    "brm_by",
    "brm_multiple",
    "calibrate",
    "chance",
    "compare_levels",
    "custom_family",
    "datasets",
    "default_prior",
    "ess_bulk",
    "ess_tail",
    "expected_values",
    "hdci",
    "hdi",
    "load",
    "loo_compare",
    "math",
    "mcse_mean",
    "mean_hdci",
    "mean_hdi",
    "mean_qi",
    "median_hdci",
    "median_hdi",
    "median_qi",
    "mode",
    "mode_hdci",
    "mode_hdi",
    "mode_qi",
    "mvbf",
    "prior",
    "prior_from_range",
    "qi",
    "read_data",
    "rhat",
    "weak_priors",
]
