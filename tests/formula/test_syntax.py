"""Reading and printing R's expressions."""

import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from credibly.errors import FormulaError
from credibly.formula import Call, Constant, Name, deparse, parse, variables


def bracketed(node):
    if not isinstance(node, Call):
        return deparse(node)
    return f"[{node.function} {' '.join(map(bracketed, node.args))}]"


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("-2^2", "[- [^ 2 2]]"),
        ("2**-a^b", "[^ 2 [- [^ a b]]]"),
        ("-a:b", "[: [- a] b]"),
        ("a - b - c", "[- [- a b] c]"),
        ("a * b %in% c:d", "[* a [%in% b [: c d]]]"),
        ("!a == b & c | d", "[| [& [! [== a b]] c] d]"),
        ("y | w ~ x + 1", "[~ [| y w] [+ x 1]]"),
        ("a + b = 0", "[= [+ a b] 0]"),
        ("x<-0.5", "[< x [- 0.5]]"),
        ("a != b", "[!= a b]"),
        ("0 < x <= 1", "[& [< 0 x] [<= x 1]]"),
    ],
)
def test_precedence_is_that_of_r(text, tree):
    assert bracketed(parse(text)) == tree


def test_calls_keep_names_constants_and_keywords_apart():
    expected = Call("f", (Name("a b"), Constant(0.001), Constant(True), Constant(None)), (("link", Constant("it's")),))
    assert parse(r"f(`a b`, 1e-3, TRUE, NULL, link='it\'s')") == expected
    assert parse("TRUE") != parse("1")
    assert parse("f(NA)") == parse("f( NA )")
    assert variables(parse("log(größe + .b, base = a) * größe + `TRUE`")) == ("größe", ".b", "a", "TRUE")


# In R: deparse(str2lang(text))
@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("a / b*c ** 2", "a/b * c^2"),
        ("a %% b%in%c %/% d", "a%%b %in% c%/%d"),
        ("f('x',a=1L)", 'f("x", a = 1)'),
        ("c(100000,120000,100000.5,.0001,0.001,0.0001234)", "c(1e+05, 120000, 100000.5, 1e-04, 0.001, 0.0001234)"),
        ("~ - `a b`|!`c`", "~-`a b` | !c"),
    ],
)
def test_printing_is_that_of_r(text, printed):
    assert deparse(parse(text)) == printed


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text(min_size=1), st.text())
def test_any_name_or_text_survives_printing(name, text):
    node = Call("f", (Name(name), Constant(text)))
    assert parse(deparse(node)) == node


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ x +", "ends too soon"),
        ("y ~ log(x", "isn't closed"),
        ("y ~ my name", r"backticks.*\n    y ~ my name\n           \^"),
        ("y ~ d$x", "column alone"),
        ("y ~ __import__('os').system('ls')", "is unexpected"),
        ("y ~ 'a", "quote"),
        ("f(a = 1, a = 2)", "twice"),
        (" ", "empty"),
        (None, "must be text"),
        pytest.param("(" * 101 + "x" + ")" * 101, "limit is 100", id="deep"),
        pytest.param("x" * 200_001, "limit is 200,000", id="long"),
        pytest.param("0 < (" * 40 + "x" + ") < 1" * 40, "too many parts", id="doubling"),
    ],
)
def test_bad_text_is_explained(text, message):
    with pytest.raises(FormulaError, match=message):
        parse(text)


def test_a_long_sum_needs_no_recursion():
    text = " + ".join(f"x{i}" for i in range(2000))
    node = parse(text)
    assert deparse(node) == text
    assert len(variables(node)) == 2000
    assert pickle.loads(pickle.dumps(node)) == node
