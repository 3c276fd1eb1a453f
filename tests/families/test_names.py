"""No code outside families/ asks which family it has. It asks for the family's traits."""

import ast
from pathlib import Path

import pytest

import credibly
from credibly.families import catalogue
from credibly.families.catalogue import ALIASES, FAMILIES

SOURCE = Path(credibly.__file__).parent
# "normal" and "student_t" are read as families too, but everywhere else they are priors.
NAMES = {*FAMILIES, *ALIASES, "mixture"} - {"normal", "student_t"}
DEFINING_MODULES = {module.__name__ for module in catalogue._MODULES}
# The few uses that choose nothing by family, each with its reason.
ALLOWED = {
    "model/priors.py": {"beta", "dirichlet", "exponential", "gamma", "lognormal", "weibull"},  # priors
    "decisions/elicitation.py": {"beta", "gamma", "lognormal"},  # priors
    "model/request.py": {"gaussian"},  # brms's sample_new_levels="gaussian"
    "regression/separation.py": {"Ordinal"},  # the base class of every distribution that has thresholds
}


def is_a_familys_name(node):
    """Whether the expression is such as `family.name`, `structure.family`, `str(family)` or `family.name.lower()`."""
    match node:
        case ast.Attribute(attr="name" | "text", value=owner):
            return ast.unparse(owner).endswith(("family", "definition"))
        case ast.Attribute(attr="family", value=owner):
            return ast.unparse(owner).endswith("structure")
        case ast.Call(func=ast.Attribute(attr="lower" | "upper" | "title" | "casefold", value=text)):
            return is_a_familys_name(text)
        case ast.Call(func=ast.Name(id="str" | "repr"), args=[value]):
            return ast.unparse(value).endswith(("family", "definition"))
    return False


def names_a_family(node, allowed):
    match node:
        case ast.Constant(value=str(text)):
            return text in NAMES - allowed
        case ast.Compare(left=left, comparators=others):
            return any(map(is_a_familys_name, [left, *others]))
        case ast.Match(subject=value) | ast.Subscript(slice=value):
            return is_a_familys_name(value)
        case ast.Call(func=ast.Attribute(attr="get"), args=[key, *_]):
            return is_a_familys_name(key)
        case ast.Call(func=ast.Attribute(attr="startswith" | "endswith" | "removeprefix" | "removesuffix", value=text)):
            return is_a_familys_name(text)
        case ast.Import(names=names):
            return any(each.name in DEFINING_MODULES for each in names)
        case ast.ImportFrom(module=module, names=names):
            imported = {each.name for each in names} - allowed
            return any(module in DEFINING_MODULES or f"{module}.{name}" in DEFINING_MODULES for name in imported)
    return False


def offences(source, allowed=frozenset()):
    nodes = ast.walk(ast.parse(source))
    return [f"line {node.lineno}: {ast.unparse(node)}" for node in nodes if names_a_family(node, allowed)]


def test_no_family_is_named_outside_its_package():
    files = {path.relative_to(SOURCE).as_posix(): path for path in SOURCE.rglob("*.py")}
    found = [
        f"{name}, {offence}"
        for name, path in files.items()
        if not name.startswith("families/")
        for offence in offences(path.read_text("utf-8"), ALLOWED.get(name, set()))
    ]
    if found:
        pytest.fail("\n".join(["Declare a trait in families/family.py, and ask for that:", *found]), pytrace=False)


@pytest.mark.parametrize(("file", "name"), [(file, name) for file, names in ALLOWED.items() for name in sorted(names)])
def test_each_allowance_is_needed(file, name):
    assert offences((SOURCE / file).read_text("utf-8"), ALLOWED[file] - {name})


@pytest.mark.parametrize(
    "code",
    [
        "kind == 'cox'",
        "WIDER = {'poisson': wider}",
        "def fit(family='gaussian'): ...",
        "response.family.name in ORDINAL",
        "data.structure.family != other",
        "'inflated' in structure.definition.name.lower()",
        "family.name.startswith('hurdle')",
        "SYMBOLS.get(structure.family)",
        "SYMBOLS[str(family)]",
        "from credibly.families.counts import POISSON",
        "from credibly.families import survival",
        "import credibly.families.basic",
    ],
)
def test_each_way_to_name_one_is_caught(code):
    assert offences(code)


def test_traits_and_advice_are_allowed():
    assert not offences("if family.circular: raise Error(f\"The {family.name} family won't do. Use family='beta'.\")")
