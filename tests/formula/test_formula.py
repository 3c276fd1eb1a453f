"""A formula's parts, and changes to them."""

import pickle

import pytest

from credibly.errors import CrediblyWarning, DataError, FormulaError
from credibly.formula import Name, deparse, parse, read_formula, update_formula

COLUMNS = ("y", "n", "a", "b", "c", "x", "g")


def labels(predictor):
    return [":".join(map(deparse, term)) for term in predictor.terms]


def test_the_parts_of_a_formula():
    formula = read_formula(
        "log(y) | trials(n) + weights(1/c) ~ 0 + Intercept + I(pi * x) + offset(a) + (b | g)", COLUMNS
    )
    assert formula.response == parse("log(y)")
    assert formula.additions == {"trials": parse("trials(n)"), "weights": parse("weights(1/c)")}
    assert (formula.predictor.intercept, formula.predictor.raw_intercept) == (True, True)
    assert formula.predictor.offsets == (Name("a"),)
    assert formula.variables == ("y", "n", "c", "x", "a", "b", "g")
    assert pickle.loads(pickle.dumps(formula)) == formula
    assert read_formula("~ x", COLUMNS).response is None


def test_a_dot_is_the_columns_not_on_the_left():
    assert labels(read_formula("log(y) | trials(n) ~ . - g - x + a:b", COLUMNS).predictor) == ["a", "b", "c", "a:b"]
    with pytest.raises(DataError, match="Did you mean 'g'"):
        read_formula("y ~ . - gg", COLUMNS)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("(1 | a/b/c)", ["a", "a:b", "a:b:c"]),
        ("(1 | a + b)", ["a", "b"]),
        ("(1 | a*b)", ["a", "b", "a:b"]),
        ("(1 | b:a) + (1 | b:a)", ["b:a"]),
        ("(1 | factor(g)) + (1 | gr(a:b))", ["g", "a:b"]),
    ],
)
def test_groups_expand(term, expected):
    groups = read_formula(f"y ~ x + {term}", COLUMNS).groups
    assert [group.name for group in groups] == expected
    assert [group.factors for group in groups] == [tuple(name.split(":")) for name in expected]


def test_bars_say_what_is_correlated():
    text = "y ~ (a*b | g) + (0 + x || c) + (1 | p | n) + (x | gr(a, cor = FALSE, id = 'q'))"
    groups = read_formula(text, COLUMNS).groups
    assert [(group.correlated, group.id) for group in groups] == [
        (True, None),
        (False, None),
        (True, "p"),
        (False, "q"),
    ]
    assert labels(groups[0].predictor) == ["a", "b", "a:b"]
    assert not groups[1].predictor.intercept


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y + x", "isn't a formula"),
        ("y ~ s(x, bs = foo())", r"s\(\) isn't supported"),
        ("y ~ (mo(x) | g)", r"mo\(\) isn't supported"),
        ("y ~ (1 | mm(a))", "two or more grouping columns"),
        ("y ~ (1 | gr(g, scale = TRUE))", "Only mm"),
        ("y ~ cbind(x, n)", r"cbind\(\) isn't supported"),
        ("y ~ np.log(x)", r"write log\(\) without"),
        ("y ~ C(g)", r"factor\(g\)"),
        ("y ~ sqr(x)", "Did you mean 'sqrt'"),
        ("y ~ __import__('os')", "isn't a function"),
        ("y ~ log(x, bas = 2)", "takes x, base"),
        ("y ~ x + weights(n)", "after the response"),
        ("y | n ~ x", "joined by"),
        ("y | se(a) + se(b) ~ x", "twice"),
        ("y ~ x + 1 | g", "own parentheses"),
        ("y ~ x:(1 | g)", "only be added"),
        ("y ~ x * offset(a)", "only be added"),
        ("y ~ x - offset(a)", "sign inside"),
        ("y ~ log(offset(a))", "term of its own"),
        ("y ~ (0 | g)", "nothing vary"),
        ("y ~ (1 | 1)", "grouping columns"),
        ("y ~ (1 | log(g))", "group by columns"),
        ("y ~ 2 * x", r"inside I\(\)"),
        ("y ~ 1/x", r"inside I\(\)"),
        ("y ~ x^0.5", r"I\(x\^0.5\)"),
        ("y ~ 'x'", "without quotes"),
        ("y ~ Intercept + x", "0 \\+ Intercept"),
        ("y ~ y + x", "also be a predictor"),
        pytest.param("y ~ " + "*".join(f"x{i}" for i in range(40)), "limit is 20,000", id="explosion"),
    ],
)
def test_what_cannot_be_done_is_refused(text, message):
    with pytest.raises(FormulaError, match=message):
        read_formula(text, COLUMNS)


@pytest.mark.parametrize("text", ["y ~ x + x^2", "y ~ x - a"])
def test_arithmetic_that_r_would_ignore_gives_a_warning(text):
    with pytest.warns(CrediblyWarning, match=r"write I\("):
        assert labels(read_formula(text, COLUMNS).predictor) == ["x"]


def test_thousands_of_terms():
    names = [f"x{i}" for i in range(2000)]
    assert labels(read_formula("y ~ " + " + ".join(names), names).predictor) == names


@pytest.mark.parametrize(
    ("old", "change", "new"),
    [
        ("y | trials(n) ~ x + (1 | g)", ". ~ . + z", "y | trials(n) ~ x + z + (1 | g)"),
        ("y ~ x * z + (1 | g)", "~ . - x", "y ~ z + x:z + (1 | g)"),
        ("y ~ x + (1 | g) + offset(t)", "~ . - (1|g) - offset(t) - x", "y ~ 1"),
        ("y | weights(w) ~ x - 1", "log(.) ~ .", "log(y) | weights(w) ~ 0 + x"),
        ("a + b ~ x", "./2 ~ .", "(a + b)/2 ~ x"),
        ("y | se(s) ~ a + b", ". | weights(w) ~ .^2", "y | se(s) + weights(w) ~ a + b + a:b"),
        ("y ~ 0 + Intercept + x", "z ~ . + `a b`", "z ~ 0 + Intercept + x + `a b`"),
        ("y ~ .", "~ . - x", "y ~ (.) - x"),
    ],
)
def test_updating(old, change, new):
    assert update_formula(old, change) == new


def test_updating_spells_out_a_dot_and_notices_a_misspelling():
    assert update_formula("y ~ .", "n ~ . - x", ["y", "a", "x"]) == "n ~ a"
    with pytest.raises(FormulaError, match="Did you mean 'age'"):
        update_formula("y ~ age", "~ . - agee")
