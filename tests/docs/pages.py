"""Runs the Python in a Markdown page as a notebook would: a block's last expression is its result."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

import matplotlib

matplotlib.use("Agg")

ROOT = Path(__file__).parents[2]
TUTORIALS = sorted(page for page in (ROOT / "docs/tutorials").glob("*.md") if page.name != "README.md")

# A block of code, and then the place for its result: a block of text or a picture.
BLOCK = re.compile(
    r"^```python\n(?P<code>.*?)^```\n(?:\n```text\n(?P<text>.*?)^```\n|\n!\[[^\]]*\]\((?P<picture>[^)]+)\)\n)?",
    re.DOTALL | re.MULTILINE,
)


@dataclass
class Step:
    block: re.Match
    result: object


def run(text, name):
    """The page's variables at its end, and each step's result."""
    variables, steps = {"__name__": name}, []
    for block in BLOCK.finditer(text):
        tree = ast.increment_lineno(ast.parse(block["code"]), text.count("\n", 0, block.start("code")))
        last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, name, "exec"), variables)
        steps.append(Step(block, last and eval(compile(ast.Expression(last), name, "eval"), variables)))
    return variables, steps
