"""How to call each public member of a fit, and what must hold of the answer."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import plotnine
from crossings.features import ALONE, DRAWS, NEW_ROWS, ROWS, Case, tables

import credibly as cb

PUBLIC = sorted({*(name for name in dir(cb.Fit) if name[0] != "_"), *(field.name for field in fields(cb.Fit))})
LONG = {"linpred_draws": ".linpred", "epred_draws": ".epred", "predicted_draws": ".prediction"}
LONG["residual_draws"] = ".residual"
QUESTIONS = {}  # for each member, the functions that try it


@dataclass
class Subject:
    case: Case
    fit: cb.Fit
    folder: Path

    @cached_property
    def longer(self):
        return self.fit.update(iter=440)

    @cached_property
    def many(self):
        return tables(self.case)[1]

    @property
    def one(self):
        return self.many.iloc[[ALONE]]

    @property
    def resp(self):
        return {"resp": "y"} if self.case.several else {}

    @property
    def variable(self):
        return next(iter(self.fit.summary().table.index))

    @property
    def column(self):
        """A numeric predictor, if it has one."""
        return "z" if self.case.term == "offset" else "x"


def asks(*names):
    def register(question):
        for name in names:
            QUESTIONS.setdefault(name, []).append(question)
        return question

    return register


def numbers(answer):
    if isinstance(answer, pd.DataFrame):
        assert len(answer)
        return answer.select_dtypes("number").to_numpy(float)
    return np.asarray(answer, dtype=float)


def finite(answer, *shape):
    values = numbers(answer)
    assert values.shape[: len(shape)] == shape, f"the shape is {values.shape}, not {shape}"
    assert values.size and np.isfinite(values).all(), "it isn't finite"
    return values


def by_row(name, answer, rows):
    """Any method's answer as rows by draws, or by summaries, by whatever else it has."""
    if isinstance(answer, np.ndarray):
        assert answer.shape[:2] == (DRAWS, rows), f"the shape is {answer.shape}"
        return answer.reshape(DRAWS, rows, -1).swapaxes(0, 1)
    if name in LONG:
        values = answer[LONG[name]]
        return (values.cat.codes if values.dtype == "category" else values).to_numpy(float).reshape(rows, DRAWS, -1)
    return numbers(answer).reshape(rows, -1, answer.shape[1]).swapaxes(1, 2)


def has_outcome(subject, rows):
    """Which of these rows have a residual."""
    return (rows["kind"].eq("none") | (subject.case.addition != "cens")) & rows.get("y", rows["x"]).notna()


def check_rows(subject, name, *, random=False, outcomes=False, **options):
    """One new row gets the answer that it gets among many. The rows hold `outcomes` only if needed."""
    method, hidden = getattr(subject.fit, name), [] if outcomes else subject.many.filter(regex=r"^y").columns
    options |= {"seed": 1} if random else {}
    one, many = (method(rows.drop(columns=hidden), **options) for rows in (subject.one, subject.many))
    if isinstance(many, pd.DataFrame) and name not in LONG:
        assert many.index.get_level_values(0).unique().equals(subject.many.index) and one.columns.equals(many.columns)
    one, many = by_row(name, one, 1)[0], by_row(name, many, NEW_ROWS)
    finite(many[has_outcome(subject, subject.many)] if "resid" in name else many)
    finite(one, *many.shape[1:])
    if not random:
        np.testing.assert_allclose(one, many[ALONE], rtol=1e-6, atol=1e-6)
    elif len(one) == DRAWS:
        differences = one - many[ALONE]
        assert (np.abs(differences.mean(axis=0)) <= 6 * differences.std(axis=0) / np.sqrt(DRAWS - 1)).all()


# Methods that take rows

MEANS = ("posterior_linpred", "posterior_epred", "linpred_draws", "epred_draws", "fitted")
SIMULATIONS = ("posterior_predict", "predicted_draws", "predict")


@asks(*MEANS, *SIMULATIONS, "log_lik")
def fitted_rows(subject, name):
    finite(by_row(name, getattr(subject.fit, name)(**subject.resp), ROWS))


@asks(*MEANS, *SIMULATIONS, "log_lik")
def new_rows(subject, name):
    check_rows(subject, name, random=name in SIMULATIONS, outcomes=name == "log_lik", **subject.resp)


@asks("posterior_epred", "posterior_predict", "fitted", "log_lik")
def all_responses(subject, name):
    if subject.case.several:
        finite(by_row(name, getattr(subject.fit, name)(), ROWS))
        check_rows(subject, name, random=name in SIMULATIONS, outcomes=name == "log_lik")


@asks("posterior_epred", "log_lik")
def fitted_rows_as_new_ones(subject, name):
    """The true values of me() and mi() are known only in the fitted rows."""
    if subject.case.term not in ("noisy", "imputed") and (subject.case.addition, subject.case.term) != ("mi", "serial"):
        method, rows = getattr(subject.fit, name), tables(subject.case)[0].tail(ROWS)
        np.testing.assert_allclose(method(rows, **subject.resp), method(**subject.resp), rtol=1e-7, atol=1e-9)


@asks("posterior_linpred", "posterior_epred", "posterior_predict", "log_lik")
def one_draw(subject, name):
    method = getattr(subject.fit, name)
    for rows in (None, *[subject.one] * (subject.case.door == "brm")):
        every, one = (method(rows, seed=1, **options, **subject.resp) for options in ({}, {"draw_ids": [8]}))
        finite(one, 1, *every.shape[1:])
        if name not in SIMULATIONS:
            np.testing.assert_allclose(one[0], every[7], rtol=1e-6, atol=1e-6)


@asks("posterior_epred", "posterior_linpred")
def without_the_fitted_groups(subject, name):
    for re_formula in ("NA", "marginal"):
        check_rows(subject, name, re_formula=re_formula, incl_autocor=False, **subject.resp)


@asks("posterior_epred", "posterior_predict", "log_lik")
def new_groups(subject, name):
    for rows in (subject.one, subject.many):
        answer = getattr(subject.fit, name)(rows.assign(g="new"), allow_new_levels=True, seed=1, **subject.resp)
        finite(answer, DRAWS, len(rows))


@asks("posterior_epred", "posterior_linpred", "fitted")
def other_parameters(subject, name):
    if subject.case.further:
        check_rows(subject, name, dpar=subject.case.further, **subject.resp)
    if subject.case.term == "nonlinear" and subject.case.door == "brm":
        check_rows(subject, name, nlpar="a", **subject.resp)


@asks("residuals", "residual_draws")
def residuals(subject, name):
    exact = has_outcome(subject, tables(subject.case)[0].tail(ROWS))
    finite(by_row(name, getattr(subject.fit, name)(seed=1, **subject.resp), ROWS)[exact])
    check_rows(subject, name, outcomes=True, method="posterior_epred", **subject.resp)


@asks("outcomes")
def outcomes(subject, _):
    one, many = (subject.fit.outcomes(rows, **subject.resp) for rows in (subject.one, subject.many))
    assert len(subject.fit.outcomes(**subject.resp)) == ROWS
    np.testing.assert_array_equal(finite(one, 1)[0], finite(many, NEW_ROWS)[ALONE])


@asks("average_prediction", "average_contrast", "average_slope")
def averages(subject, name):
    def average(rows, **options):
        arguments = [] if name == "average_prediction" else [subject.column]
        table = getattr(subject.fit, name)(*arguments, newdata=rows, **subject.resp, **options)
        assert table.attrs["estimand"] and len(table) % DRAWS == 0
        finite(table[".epred" if name == "average_prediction" else ".value"])
        return table

    average(None)
    average(subject.many)
    one, each = average(subject.one), average(subject.many.assign(row=range(NEW_ROWS)), by="row")
    np.testing.assert_allclose(one.iloc[:, -1], each[each["row"] == ALONE].iloc[:, -1], rtol=1e-3, atol=1e-5)


@asks("average_prediction")
def average_at(subject, _):
    if subject.case.term != "none" and subject.case.door == "brm":
        finite(subject.fit.average_prediction(at={subject.column: 1.0}, **subject.resp)[".epred"])


@asks("bayes_r2")
def r2(subject, _):
    for rows in (None, subject.many, subject.one):
        shares = finite(subject.fit.bayes_r2(rows, **subject.resp), DRAWS)
        assert ((shares >= 0) & (shares <= 1)).all()


@asks("reference_row")
def reference_row(subject, _):
    row = subject.fit.reference_row()
    assert len(row) == 1
    finite(subject.fit.posterior_linpred(row, incl_autocor=False, **subject.resp), DRAWS, 1)


# Methods of the whole fit


@asks("as_draws_df", "log_prior", "total_log_lik")
def by_draw(subject, name):
    finite(getattr(subject.fit, name)(), DRAWS)


@asks("total_log_lik")
def total_log_lik(subject, _):
    np.testing.assert_allclose(subject.fit.total_log_lik(), subject.fit.log_lik().sum(axis=1))


@asks("fixef", "ranef", "coef", "varcorr", "powerscale_sensitivity")
def table(subject, name):
    answer = getattr(subject.fit, name)()
    assert isinstance(answer, pd.DataFrame)
    if len(answer) or name != "fixef":
        finite(answer)


@asks("summary")
def summary(subject, _):
    finite(subject.fit.summary().table[["Estimate", "Est.Error"]])
    assert subject.variable.split("_")[-1] in str(subject.fit.summary()) and "<table" in subject.fit._repr_html_()


@asks("prior_summary", "get_variables", "sections", "structure", "check")
def not_empty(subject, name):
    assert len(list(getattr(subject.fit, name)())) and str(getattr(subject.fit, name)())


@asks("priors")
def priors(subject, _):
    """Ordered thresholds have no prior of their own, so there may be none."""
    for name, prior in subject.fit.priors().items():
        finite(prior.log_density(subject.fit.values([name])[0]))


@asks("spread_draws", "gather_draws")
def tidy(subject, name):
    assert len(finite(getattr(subject.fit, name)(subject.variable))) == DRAWS


@asks("values")
def values(subject, _):
    finite(subject.fit.values(subject.fit.parameters), len(subject.fit.parameters), DRAWS)


@asks("prob", "hypothesis")
def statement(subject, name):
    text = f"`{subject.variable}` > 0.1"
    share = subject.fit.prob(text) if name == "prob" else subject.fit.hypothesis(text, None)["Post.Prob"].item()
    assert share == (subject.fit.values([subject.variable]) > 0.1).mean()


@asks("column")
def column(subject, _):
    assert all(len(subject.fit.column(name)) == ROWS for name in subject.fit.data)


@asks("observed")
def observed(subject, _):
    assert len(subject.fit.observed(**subject.resp).y) == ROWS


@asks("loo", "kfold")
def cross_validation(subject, name):
    result = subject.fit.loo() if name == "loo" else subject.fit.kfold(2)
    finite(result.pointwise[f"elpd_{name}"], ROWS)


@asks("loo_pit")
def loo_pit(subject, _):
    places = subject.fit.loo_pit(seed=1, **subject.resp)
    assert np.array_equal((places >= 0) & (places <= 1), ~np.isnan(subject.fit.outcomes(**subject.resp)))


@asks("log_marginal_likelihood")
def marginal_likelihood(subject, _):
    finite(subject.longer.log_marginal_likelihood(seed=1))


@asks("save", "with_draws")
def same_fit(subject, name):
    fit = subject.fit
    if name == "save":
        fit.save(subject.folder / "saved.fit")
        copy = cb.load(subject.folder / "saved.fit")
    else:
        copy = fit.with_draws(fit.as_draws_df())
    np.testing.assert_array_equal(copy.log_lik(), fit.log_lik())
    if subject.case.door == "brm":
        np.testing.assert_array_equal(*(each.log_lik(subject.many, seed=1) for each in (copy, fit)))


@asks("update")
def another_fit(subject, _):
    fit = subject.fit
    other = fit.update(seed=2, newdata=None if fit.stated is None else tables(subject.case)[0])
    finite(other.values(fit.parameters), len(fit.parameters), DRAWS)


@asks("without_prior")
def without_prior(subject, _):
    for name in list(subject.fit.priors())[:1]:
        finite(subject.longer.without_prior(name).values(subject.fit.parameters))


@asks("update")
def from_the_priors(subject, _):
    prior = subject.fit.update(sample_prior="only")
    finite(prior.values(subject.fit.parameters), len(subject.fit.parameters), DRAWS)
    assert not np.isnan(prior.posterior_predict(seed=1, **subject.resp)).any()
    both = subject.fit.update(sample_prior="yes")
    finite(both.as_draws_df(), DRAWS)


@asks("compare_priors")
def compare_priors(subject, _):
    priors = subject.fit.stated[1][:1] if subject.fit.stated else cb.prior("normal(0, 1)")
    finite(subject.fit.compare_priors({"same": priors}, [subject.variable]), 2)


@asks("imputations")
def imputations(subject, _):
    assert subject.fit.imputations is None


@asks("to_arviz")
def to_arviz(subject, _):
    exported = subject.fit.to_arviz(posterior_predictive=True, seed=1)
    for group in ("posterior", "log_likelihood", "posterior_predictive"):
        for each in exported[group].data_vars.values():
            finite(each, 2, DRAWS // 2)


@asks("report")
def report(subject, _):
    words = subject.fit.report(subject.folder / "report.md").read_text(encoding="utf-8").lower().split()
    assert len(words) > 100 and {"nan", "inf", "-inf", "nan%"}.isdisjoint(word.strip(".,()|") for word in words)


@asks("plot", "plot_ranks", "pairs", "plot_ranef", "plot_prior_posterior", "powerscale_plot_dens")
def plot(subject, name):
    figure = getattr(subject.fit, name)()
    assert isinstance(figure, plotnine.ggplot) and len(figure.data)


@asks("pp_check")
def pp_check(subject, _):
    for rows in (None, subject.many, subject.one):
        assert len(subject.fit.pp_check(newdata=rows, seed=1, **subject.resp).data)


@asks("conditional_effects")
def conditional_effects(subject, _):
    for options in ({}, {"method": "posterior_predict"}, {"conditions": subject.one.filter(subject.fit.data.columns)}):
        finite(subject.fit.conditional_effects(seed=1, **options, **subject.resp).data["estimate__"])


@asks(*(name for name in PUBLIC if not callable(getattr(cb.Fit, name, None))))
def attribute(subject, name):
    value = getattr(subject.fit, name)
    assert repr(value)
    if name in ("data", "weights", "censoring") and value is not None:
        assert len(value) == ROWS
    if name in ("nobs", "ndraws"):
        assert value == (ROWS if name == "nobs" else DRAWS)
