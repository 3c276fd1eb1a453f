"""Every refusal that a combination of features may meet. Any other error, or one outside its conditions, is a fault."""

import re

from crossings.features import CORRELATED

SERIAL = ("serial", "gaps")
GROUPED = ("group", "slopes", "membership", "gaps")
MODEL_TERMS = ("none", "factor", "learned", "offset", "group", "slopes", "nonlinear")
TAKING_ROWS = (
    "posterior_.*|.*_draws|fitted|predict|log_lik|residuals|outcomes|average_.*|bayes_r2|pp_check|reference_row"
)


def exists(case):
    """Whether there is a way to write it."""
    if case.door == "Model":
        as_model = case.addition in ("none", "weights") and case.term in MODEL_TERMS and not case.several
        return as_model and (case.term, case.intercept) != ("none", "none")
    return (case.term, case.intercept) != ("none", "none") and (case.term != "distributional" or bool(case.further))


def is_normal_or_t(case):
    return case.declared.name in ("gaussian", "student")


def is_labelled(case):
    return case.declared.outcome in ("ordered", "nominal")


def has_columns(case):
    return case.declared.outcome == "columns"


def is_censored(case):
    return case.addition == "cens"


def is_declared(case):
    return case.door == "Model"


def has_no_predictors(case):
    return is_declared(case) or case.term == "none"


def always(_):
    return True


# The message of each, and the models that must get it or another of these.
OF_MODELS = {
    "can't be used with the .* family": lambda case: case.addition not in ("none", "weights", *case.declared.additions),
    r"needs a formula: use brm\(\)": lambda case: (
        case.door == "Model" and (case.declared.outcome != "number" or case.declared.structured)
    ),
    "thresholds are its intercepts": lambda case: (
        case.declared.outcome == "ordered" and case.intercept == "none" and case.term != "nonlinear"
    ),
    "is for the main formula of an ordinal family": lambda case: (
        case.term == "specific" and case.declared.outcome != "ordered"
    ),
    "supported in the main formula of gaussian and student": lambda case: (
        case.term in SERIAL and not is_normal_or_t(case)
    ),
    "needs every outcome's residual": lambda case: case.term in SERIAL and case.addition in ("cens", "trunc"),
    "The series has a gap": lambda case: (
        case.term == "gaps" and (case.family in ("student", CORRELATED) or case.addition == "se")
    ),
    "Residual correlations need": lambda case: case.family == CORRELATED and case.addition in ("cens", "trunc"),
}

# The message of each, the methods that may give it, and for which models.
OF_METHODS = {
    r"A Model\(\) has no formula for new data": (TAKING_ROWS, is_declared),
    "can change only its sampler arguments": ("compare_priors", is_declared),
    "The model uses no column": ("average_(contrast|slope)", has_no_predictors),
    "has no predictors, so it has no effects": ("conditional_effects", has_no_predictors),
    "The model has no group terms": (
        "ranef|coef|varcorr|plot_ranef",
        lambda case: is_declared(case) or case.term not in GROUPED,
    ),
    r"pairs\(\) takes from 2 to 8 variables, not 1": (
        "pairs",
        lambda case: case.term in ("none", "noisy", "specific") or case.intercept == "none",
    ),
    "No variable of this model has a prior of its own": (
        "plot_prior_posterior",
        lambda case: case.declared.outcome == "ordered" and case.term == "none",
    ),
    "R2 needs at least two rows": ("bayes_r2", always),
    "Censored outcomes have no residuals": ("bayes_r2", is_censored),
    "can't tell which rows of new data are censored": ("pp_check", is_censored),
    "LOO-PIT needs one outcome a row": ("loo_pit", lambda case: is_censored(case) or has_columns(case)),
    r"pp_check\(\) needs one outcome a row": ("pp_check", has_columns),
    "needs an outcome that is a number": ("bayes_r2|residuals|residual_draws", is_labelled),
    "Categories have no median or interval": ("conditional_effects", lambda case: case.declared.outcome != "number"),
    "predictions differ in shape": (
        "posterior_epred|posterior_predict|fitted",
        lambda case: case.several and case.declared.outcome != "number",
    ),
    "forecast one at a time": ("posterior_predict", lambda case: case.family == CORRELATED and case.term in SERIAL),
    "A Cox model says nothing of times past its follow-up": (
        "average_.*|bayes_r2|epred_draws|fitted|posterior_epred|residuals|residual_draws",
        lambda case: case.family == "cox",
    ),
    "Some draws put a parameter of 'y' outside its range": (
        ".*",
        lambda case: (case.family, case.term) == ("cumulative", "specific"),
    ),
    "is part of the prior of other parameters": ("without_prior", lambda case: case.term == "shrinkage"),
    "The data alone don't settle|The data can never rule out": ("without_prior", always),
}


def refusals_of(case):
    return [message for message, applies in OF_MODELS.items() if applies(case)]


def is_listed(error, case, method):
    return any(
        re.search(message, str(error)) and re.fullmatch(methods, method) and applies(case)
        for message, (methods, applies) in OF_METHODS.items()
    )
