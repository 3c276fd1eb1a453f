"""A saved fit means what it meant, whatever has happened to the code since."""

import copy
import json
import warnings
from functools import cache

import numpy as np
import pytest
from fit.catalogue import quietly
from storage.saved_fits import FOLDER, MAKERS, answers

import credibly as cb
from credibly.distributions.base import Wrapper
from credibly.distributions.mixture import Mixture
from credibly.distributions.multivariate import Correlated
from credibly.distributions.real import Normal
from credibly.families.custom import Traced
from credibly.formula import Design, Frame
from credibly.regression import learning
from credibly.regression.outcome import Outcome
from credibly.regression.regression import Regression
from credibly.regression.terms.group import LEVEL_COVARIANCES
from credibly.regression.terms.special_factor import SpecialFactor
from credibly.regression.terms.term import Term
from credibly.storage import archive
from credibly.storage.schema import VERSION

pytestmark = pytest.mark.filterwarnings("ignore::credibly.CrediblyWarning")
SAVED = sorted(FOLDER.glob("*.fit"))
CURRENT = [path for path in SAVED if path.name.startswith(f"v{VERSION}-")]
loaded = cache(cb.load)


def with_subclasses(cls):
    return {cls}.union(*map(with_subclasses, cls.__subclasses__()))


def ours(classes):
    return {cls for cls in classes if cls.__module__.startswith("credibly.")}


TERMS = {cls for cls in ours(with_subclasses(Term)) if "learn" in vars(cls)} - {Term}
KINDS = {
    *TERMS,
    *ours(with_subclasses(SpecialFactor)) - {SpecialFactor},
    *LEVEL_COVARIANCES,
    *ours(with_subclasses(Wrapper)) - {Wrapper},
    *(Mixture, Correlated, Traced),
}


def kinds_in(fit):
    if isinstance(fit.model, Regression):
        for term in (term for response in fit.model.responses for term in response.data.terms):
            yield from map(type, (term, *getattr(term, "special", ()), getattr(term, "covariance", None)))
    for observation in fit.model.posterior().observations:
        distribution = observation.distribution
        while distribution is not None:
            yield type(distribution)
            distribution = getattr(distribution, "base", None)


def test_the_present_format_has_a_saved_fit_of_every_case_and_kind():
    """After adding a term or a case, run `python -m storage.saved_fits` in the tests folder."""
    assert sorted(path.stem.partition("-")[2] for path in CURRENT) == sorted(MAKERS)
    unsaved = KINDS - {kind for path in CURRENT for kind in kinds_in(loaded(path))}
    assert [kind.__name__ for kind in unsaved] == [], "No case in fit/catalogue.py uses these."


def test_format_1_has_a_saved_fit_of_every_kind_that_it_could_hold():
    found = {kind.__name__ for path in FOLDER.glob("v1-*.fit") for kind in kinds_in(loaded(path))}
    terms = (
        "Population GroupTerm SmoothTerm GaussianProcess Monotonic Noisy Incomplete CategorySpecific Autocorrelation"
    )
    wrappers = "Truncated Censored ZeroInflated Hurdle ZeroOneInflated Shifted Mixture Correlated Traced"
    assert found >= {*terms.split(), *wrappers.split()}


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_a_fit_saved_earlier_opens_whole(path, tmp_path):
    fit, expected = loaded(path), json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose(answers(fit), expected, rtol=1e-7)
    is_pooled = path.stem.endswith("-pooled")
    assert (fit.imputations is not None) == is_pooled
    assert fit.posterior_predict(resp=fit.responses[0]).shape[:2] == (20 if is_pooled else 10, fit.nobs)
    fit.save(tmp_path / "again")
    np.testing.assert_allclose(answers(cb.load(tmp_path / "again")), expected, rtol=1e-7)


@pytest.mark.parametrize("name", ["groups", "smooth", "custom", "ordinal", "learned", "model", "gaps", "uneven", "cox"])
def test_a_fit_of_format_1_can_be_sampled_again(name):
    fit = loaded(FOLDER / f"v1-{name}.fit")
    assert quietly(fit.update).parameters == fit.parameters


def test_other_priors_leave_a_format_1_likelihood_as_it_was():
    fit = loaded(FOLDER / "v1-gaps.fit")
    refit = quietly(fit.update, prior=cb.prior("normal(0, 0.3)", "ar"))
    np.testing.assert_allclose(refit.with_draws(fit.as_draws_df()).log_lik(), fit.log_lik())


@pytest.mark.parametrize("path", CURRENT, ids=lambda path: path.stem)
def test_loading_learns_nothing(path, monkeypatch):
    def refuse(*_):
        raise AssertionError("It learned from the data.")

    for cls in (*TERMS, *LEVEL_COVARIANCES, Design, Frame):
        monkeypatch.setattr(cls, "learn", refuse)
    monkeypatch.setattr(Outcome, "learn_categories", refuse)
    monkeypatch.setattr(learning, "choose_baseline", refuse)
    assert cb.load(path).parameters == loaded(path).parameters


def keys_in(record, path=()):
    """The way to each key of each mapping. Of a list, only the first and last items are followed."""
    if isinstance(record, dict):
        for key, value in record.items():
            yield (*path, key)
            yield from keys_in(value, (*path, key))
    elif isinstance(record, list):
        for at in {0, len(record) - 1} if record else ():
            yield from keys_in(record[at], (*path, at))


def edited(name, path, change, tmp_path):
    """The saved fit with one entry changed, under a right checksum."""
    record = container = copy.deepcopy(archive.read(FOLDER / f"v{VERSION}-{name}.fit", VERSION)[1])
    for step in path[:-1]:
        container = container[step]
    change(container, path[-1])
    archive.write(tmp_path / "edited.fit", VERSION, record)
    return tmp_path / "edited.fit"


@pytest.mark.parametrize("name", ["smooth", "process-chosen", "nested", "monotonic", "series", "cox", "model"])
def test_a_missing_part_is_an_error(name, tmp_path):
    record, opened = archive.read(FOLDER / f"v{VERSION}-{name}.fit", VERSION)[1], []
    for path in keys_in(record):
        with warnings.catch_warnings(action="ignore"):
            try:
                cb.load(edited(name, path, dict.pop, tmp_path))
                opened.append(path)
            except cb.FileError:
                pass
    assert not opened


def terms(*path):
    return ("model", "learned", 0, "terms", "mu", *path)


@pytest.mark.parametrize(
    ("name", "path", "figure"),
    [
        ("process-chosen", terms("gp(x)", "bases", 0, "c"), "log likelihood"),
        ("smooth", terms("s(x, k = 6)", "basis", "fixed"), "log likelihood"),
        ("gaussian", ("model", "frame", "table", "columns", 0, "values"), "log likelihood"),
        ("cox", ("model", "learned", 0, "baseline", "breaks"), "log likelihood"),
        ("gaussian", ("model", "default_priors", "sigma|||||"), "log prior"),
    ],
)
def test_a_model_that_has_changed_its_meaning_is_refused(name, path, figure, tmp_path):
    def change(container, key):
        container[key] = "student_t(3, 0, 9)" if isinstance(container[key], str) else container[key] * 1.01

    with pytest.raises(cb.FileError, match=f"a {figure} that was .* is now .*left as it is"):
        cb.load(edited(name, path, change, tmp_path))


def test_a_density_that_has_changed_is_noticed(monkeypatch):
    density = Normal.log_density
    monkeypatch.setattr(Normal, "log_density", lambda self, x: density(self, x) + 1e-4)
    with pytest.raises(cb.FileError, match="doesn't give the results here"):
        cb.load(FOLDER / f"v{VERSION}-gaussian.fit")


def test_a_refit_under_other_priors_works_out_its_default_priors_afresh(tmp_path):
    def narrow(container, key):
        container["model"]["default_priors"]["sigma|||||"], container[key] = "exponential(99)", None

    fit = cb.load(edited("gaussian", ("check_values",), narrow, tmp_path))
    refit = quietly(fit.update, prior=cb.prior("normal(0, 1)"))
    assert [each.info.priors["sigma"].text for each in (fit, refit)] == ["exponential(99)", "student_t(3, 0, 2.5)"]
