"""Features that work alone work together: each public member of each fit answers, or gives a listed refusal.

Every pair of features is built. Every pair is also sampled, with like families taken as one. Each member of a fit meets
each feature, but the slow ones get only six cases. With CROSSINGS=all, every pair is sampled and gets every quick
member, and the slow ones meet each feature. CROSSINGS_SEED chooses other cases.
"""

import os
import traceback

import numpy as np
import pytest
from crossings import design
from crossings.features import Case, as_model, fit_of, specification
from crossings.questions import PUBLIC, QUESTIONS, Subject
from crossings.refusals import is_listed, refusals_of

import credibly as cb
from credibly.kernel.evaluate import evaluate
from credibly.model.declared import declared
from credibly.model.shortcuts import log_likelihood
from credibly.regression.learning import new_regression

pytestmark = pytest.mark.filterwarnings("ignore::credibly.CrediblyWarning")
SWEEP, SEED = os.environ.get("CROSSINGS") == "all", int(os.environ.get("CROSSINGS_SEED", 0))
SLOW = ("report", "plot_prior_posterior", "log_marginal_likelihood", "without_prior")

PAIRS = design.covering(design.ACCEPTED, design.pairs, SEED)
SAMPLED = PAIRS if SWEEP else design.covering(design.ACCEPTED, design.pairs_of_kinds, SEED)
REFUSED = design.covering(
    [case for case in design.EVERY_CASE if len(refusals_of(case)) == 1],
    lambda case: [(*refusals_of(case), feature) for feature in design.features(case)],
    SEED,
)


def cases_for(name):
    """The slow members share their cases, and so a longer fit."""
    if name in SLOW:
        return (
            design.covering(SAMPLED, design.features, SEED)
            if SWEEP
            else design.covering(SAMPLED, design.kinds, SEED)[:6]
        )
    return SAMPLED if SWEEP else design.covering(SAMPLED, design.kinds, [SEED, *name.encode()])


ASKED = {name: set(cases_for(name)) for name in QUESTIONS}


def graph_of(case):
    if case.door == "Model":
        return declared(as_model(case)).graph
    return new_regression(*specification(case)).posterior()


def test_every_public_member_of_a_fit_has_a_question():
    assert sorted(QUESTIONS) == PUBLIC


@pytest.mark.parametrize("case", REFUSED, ids=str)
def test_what_cannot_go_together_is_refused(case):
    with pytest.raises(cb.CrediblyError, match=refusals_of(case)[0]):
        graph_of(case)


@pytest.mark.parametrize("case", PAIRS, ids=str)
def test_every_other_pair_has_a_likelihood(case):
    model = graph_of(case)
    total = evaluate([sum(map(log_likelihood, model.observations))], model.at_centre())[0]
    assert np.isfinite(total)


@pytest.mark.parametrize("case", SAMPLED, ids=str)
def test_a_fit_answers_or_gives_a_listed_refusal(case, tmp_path):
    subject, faults = Subject(case, fit_of(case), tmp_path), []
    assert np.isfinite(subject.fit.log_lik()).all()
    for name in (name for name in QUESTIONS if case in ASKED[name]):
        for question in QUESTIONS[name]:
            try:
                question(subject, name)
            except Exception as error:
                if not (isinstance(error, cb.CrediblyError) and is_listed(error, case, name)):
                    faults.append(
                        f"{name}, in {question.__name__}: {''.join(traceback.format_exception(error, limit=-2))}"
                    )
    assert not faults, "\n".join(faults)


def test_a_row_where_draws_leave_a_parameters_range_has_no_mean():
    """The inverse Gaussian's default link has no mean for a negative predictor."""
    case = Case("inverse.gaussian", "none", "factor", "centred", "brm")
    fit, far = fit_of(case).update(family="inverse.gaussian", formula="y ~ x"), {"x": [-99, 99], "y": [1, 1]}
    for method in (fit.fitted, fit.predict, fit.average_prediction):
        with pytest.raises(cb.ModelError, match="outside its range"):
            method(far)
    assert np.isneginf(fit.log_lik(far)).any(axis=1).all() and not np.isnan(fit.log_lik(far)).any()
