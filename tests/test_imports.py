"""Rules that hold for the whole source: no file is part of an import loop, and few types are left open."""

import ast
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import grimp
import pytest

import credibly

SOURCE = Path(credibly.__file__).parent
# The methods of Fit and Prior call the layers above them, which they import only when they are called.
MAY_IMPORT_LAZILY = ("credibly.fit.fit", "credibly.regression.prior")


def lazy_lines(source: str) -> set[int]:
    """The numbers of the lines that are inside a function or under `if TYPE_CHECKING`."""
    lines: set[int] = set()
    for node in ast.walk(ast.parse(source)):
        type_only = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
        if type_only or isinstance(node, ast.FunctionDef):
            lines.update(range(node.body[0].lineno, node.body[-1].end_lineno + 1))
    return lines


def imports_by_module() -> dict[str, set[str]]:
    """What each file imports, wherever in the file it does so. A package's name stands for its `__init__.py`."""
    graph = grimp.build_graph("credibly", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    for module in imports.keys() & MAY_IMPORT_LAZILY:
        lazy = lazy_lines(SOURCE.parent.joinpath(*module.split(".")).with_suffix(".py").read_text("utf-8"))
        imports[module] = {
            imported
            for imported in imports[module]
            if any(
                each["line_number"] not in lazy for each in graph.get_import_details(importer=module, imported=imported)
            )
        }
    return imports


def loops(imports: dict[str, set[str]]) -> list[str]:
    """Loops of imports, as text. One import of each loop is set aside in order to find the next."""
    imports, found = {module: set(imported) for module, imported in imports.items()}, []
    while True:
        try:
            TopologicalSorter(imports).prepare()
            return found
        except CycleError as error:
            loop = error.args[1][::-1]
            found.append(" -> ".join(loop))
            imports[loop[0]].remove(loop[1])


def test_no_file_is_in_an_import_loop():
    if found := loops(imports_by_module()):
        pytest.fail("\n".join(["These files import each other:", *found]), pytrace=False)


def test_loops_and_lazy_imports_are_recognised():
    assert len(loops({"a": {"b"}, "b": {"c"}, "c": {"a"}, "d": {"a", "e"}, "e": {"d"}})) == 2
    assert lazy_lines("import a\nif TYPE_CHECKING:\n    import b\nelse:\n    import c\ndef f():\n    import d") == {
        3,
        7,
    }


def test_few_types_are_left_open():
    count = sum(len(re.findall(r"\bAny\b", path.read_text("utf-8"))) for path in SOURCE.rglob("*.py"))
    assert count < 300
