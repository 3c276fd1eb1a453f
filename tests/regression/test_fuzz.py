"""Whatever the formula, family and priors, only our own errors come out, and sound ones get an answer."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from regression.regression_support import examined, fitted, table

import credibly as cb
from credibly.families.catalogue import FAMILIES
from credibly.model.priors import PRIORS

DATA = table(40).assign(one=1.0, gaps=lambda d: d.x.mask(d.x > 1.5), yes=lambda d: d.b == 1)
pytestmark = pytest.mark.filterwarnings("ignore::credibly.CrediblyWarning")


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


def words(text):
    return st.sampled_from(text.split())


def calls(functions, values, keywords):
    named = st.lists(st.builds("{} = {}".format, words(keywords), values), max_size=2)
    arguments = st.builds(lambda first, last: ", ".join(first + last), st.lists(values, max_size=2), named)
    return st.builds("{}({})".format, functions, arguments)


def filled(templates, values):
    return st.builds(lambda text, *each: text.format(*each), st.sampled_from(templates), values, values, values)


constants = words("0 1 2 3 5 0.5 -1 1e300 1e-300 Inf NA NULL TRUE FALSE 'cr' 'a' c(1,2) c() 1/0")
columns = words("x z w se f g g2 o r t b one gaps yes y n log(z) poly(x,2) factor(o) nothing")
values = st.one_of(columns, columns, constants)
SOUND = "{0}; {0}:{1}; s({0}); s({0}, by={1}, k=4); t2({0}, {1}, k=3); gp({0}, k=4, by={1}); mo({0}); mo({0})*{1}"
SOUND += "; me({0}, {1}); cs({0}); ar(gr={0}); ma({0}, {1}); ({0}|g); (1|p|{0}); ({0}||mm(g, g2)); offset({0}); 0"
SUITED = "f; h:w; poly(se, 2); s(x); s(z, by=h, k=4); t2(p, t, k=3); gp(w, k=4, by=h); mo(o); me(z, se); offset(log(w))"
SUITED = (SUITED + "; (x|g); (1|series); (z||mm(g, g2))").split("; ")
terms = st.one_of(
    *[filled(SOUND.split("; "), columns)] * 3,
    calls(words("s t2 gp mo me mi cs ar ma arma cbind"), values, "k c by bs cov iso p q time gr x"),
    st.builds("(1 | {})".format, calls(words("mm gr"), values, "weights scale cor id")),
)
sides = st.builds(" + ".join, st.lists(st.one_of(terms, st.sampled_from(SUITED)), min_size=1, max_size=2))
additions = st.one_of(
    filled(["weights({0})", "se({0})", "cens({0})", "mi()", "rate({0})", "trunc(lb={0})", "trials({0})"], values),
    calls(words("trials weights se cens trunc rate mi"), values, "lb ub sigma scale y2"),
)
PAIRS = "y gaussian; y student; gaps gaussian; b bernoulli; count poisson; r cumulative; r sratio; cat categorical"
PAIRS += "; pos cox; pos weibull; y mixture(gaussian,student); mvbind(y,y2) gaussian; cbind(m1,m2,m3) multinomial"
families = st.one_of(
    st.sampled_from(sorted(FAMILIES)),
    calls(words("mixture gaussian binomial"), st.one_of(constants, words("gaussian poisson 'log'")), "link nmix order"),
)
outcomes = st.one_of(*[st.sampled_from([pair.split() for pair in PAIRS.split("; ")])] * 3, st.tuples(values, families))
further = st.builds("{} ~ {}".format, words("sigma nu shape disc zi mu1 theta1 mu2 a"), sides)
prior_texts = calls(st.sampled_from([*PRIORS, "flat"]), constants, "df par_ratio cons_D2 mu autoscale")
classes = words("b Intercept sigma sd cor sds simo ar nu lscale")
bounds = st.sampled_from([None, None, None, 0, 1, -1e300, np.inf])


def rarely(strategy):
    return st.one_of(st.none(), st.none(), strategy)


def outcomes_of(attempt, examples, *strategies):
    """The examples that were answered, and those refused. An error that isn't our own is raised."""
    answered, refused = [], []

    @seeded(examples)
    @given(st.tuples(*strategies))
    def run(arguments):
        try:
            attempt(*arguments)
        except cb.CrediblyError:
            refused.append(arguments)
        else:
            answered.append(arguments)

    run()
    return answered, refused


def predict(outcome, addition, side, more):
    (response, family), bar = outcome, f" | {addition}" if addition else ""
    formula = cb.bf(f"{response}{bar} ~ {side}", *filter(None, [more]), nl=bool(more and more.startswith("a ")))
    assert len(cb.default_prior(formula, DATA, family))
    priors = cb.weak_priors(formula, DATA, family)
    fit = fitted(formula, DATA, family, priors, sample_prior="only", chains=1, iter=8)
    assert fit.posterior_predict(fit.data[:3], seed=1).shape[:2] == (4, 3)


def state_prior(text, class_, lb, ub):
    prior = cb.prior(text, class_, lb=lb, ub=ub)
    assert examined("y ~ x + z + ar()", DATA, "student", prior).blocks
    assert len(prior.sample(5, seed=1)) == 5


def test_wild_formulas():
    answered, refused = outcomes_of(predict, 400, outcomes, rarely(additions), sides, rarely(further))
    assert answered and refused


@seeded(100)
@given(st.sampled_from(PAIRS.split("; ")), st.lists(st.sampled_from(SUITED), min_size=1, max_size=3, unique=True))
def test_sound_formulas_are_never_refused(pair, chosen):
    predict(pair.split(), "trials(n)" * ("multinomial" in pair), " + ".join(chosen), None)


def test_wild_priors():
    answered, refused = outcomes_of(state_prior, 300, prior_texts, classes, bounds, bounds)
    assert answered and refused


@seeded(50)
@given(
    filled(["normal({0}, {1})", "student_t({0}, {1}, {2})", "cauchy({0}, {1})"], words("0.5 1 2 5")),
    words("b Intercept sigma ar nu"),
    st.sampled_from([None, 1]),
)
def test_sound_priors_are_never_refused(text, class_, lb):
    state_prior(text, class_, lb, None)


@pytest.mark.parametrize(
    ("read", "sound"),
    [
        (cb.prior, "normal(0, 1)"),
        (lambda text: examined("y ~ x", DATA, text), "student"),
        (lambda text: examined(f"y ~ {text}", DATA), "x + (1 | g)"),
    ],
    ids=["prior", "family", "formula"],
)
def test_any_text(read, sound):
    assert read(sound)
    assert outcomes_of(read, 200, st.text("yxg01~+-*:/^|()., ='`sc", max_size=14))[1]
