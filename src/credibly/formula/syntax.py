"""The one grammar of formulas, priors, families and hypotheses: R's expressions, read as data and never run."""

import re
from functools import cache, lru_cache, reduce

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from credibly.errors import FormulaError
from credibly.formula import limits
from credibly.formula.nodes import Call, Constant, Name, Node
from credibly.formula.printing import PLAIN_NAME, RESERVED

NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?"
QUOTED_NAME = r"`(?:[^`\\]|\\.)+`"
STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""

# From the loosest binding to the tightest, as in R.
_GRAMMAR = rf"""
?start: formula | formula EQUALS formula -> binary
?formula: either | either TILDE either -> binary | TILDE either -> unary
?either: both | either OR both -> binary
?both: negation | both AND negation -> binary
?negation: comparison | NOT negation -> unary
?comparison: sum | sum (COMPARE sum)+ -> chain
?sum: product | sum SIGN product -> binary
?product: special | product TIMES special -> binary
?special: range | special SPECIAL range -> binary
?range: signed | range COLON signed -> binary
?signed: power | SIGN signed -> unary
?power: atom | atom POWER signed -> binary
?atom: NAME -> name | QUOTED_NAME -> quoted_name | NUMBER -> number | STRING -> string
    | "(" formula ")" -> parentheses | NAME "(" (argument ("," argument)*)? ")" -> call
?argument: formula | NAME EQUALS formula -> keyword

EQUALS: "="
TILDE: "~"
OR: /\|\|?/
AND: /&&?/
NOT: "!"
COMPARE.2: /[<>]=?|[=!]=/
SIGN: /[+-]/
TIMES: /[*\/]/
SPECIAL: /%[^%\s]*%/
COLON: ":"
POWER.2: /\^|\*\*/
NAME: /{PLAIN_NAME}/
QUOTED_NAME: /{QUOTED_NAME}/
NUMBER: /{NUMBER}/
STRING: /{STRING}/
%ignore /\s+/
"""

_HINTS = {
    "$": "Name a column alone, as in x rather than data$x.",
    "[": "Name a column alone, and put an unusual name in backticks: `a[1]`.",
    "{": "Write arithmetic inside I(), as in I(x^2).",
    "%": "The remainder is written %%.",
    "~": "A formula has one ~.",
    "=": "Test for equality with ==.",
    "!": "Put the negation in parentheses: (!x).",
    **dict.fromkeys("\"'`", "This quote may be unclosed, or lack an operator before it."),
}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}


@v_args(inline=True)
class _Builder(Transformer[Token, Node]):
    def name(self, token: Token) -> Node:
        return Constant(RESERVED[token]) if token in RESERVED else Name(token.value)

    def quoted_name(self, token: Token) -> Node:
        return Name(_unquote(token))

    def number(self, token: Token) -> Node:
        return Constant(float(token.removesuffix("L")))

    def string(self, token: Token) -> Node:
        return Constant(_unquote(token))

    def parentheses(self, inside: Node) -> Node:
        return Call("(", (inside,))

    def unary(self, operator: Token, operand: Node) -> Node:
        return Call(operator.value, (operand,))

    def binary(self, left: Node, operator: Token, right: Node) -> Node:
        return Call("^" if operator == "**" else operator.value, (left, right))

    def chain(self, *parts: Node | Token) -> Node:
        """`a < b < c` is `a < b & b < c`."""
        operands = [part for part in parts if not isinstance(part, Token)]
        operators = [part for part in parts if isinstance(part, Token)]
        comparisons = map(self.binary, operands, operators, operands[1:])
        return reduce(lambda left, right: Call("&", (left, right)), comparisons)

    def keyword(self, name: Token, _: Token, value: Node) -> tuple[str, Node]:
        return name.value, value

    def call(self, function: Token, *arguments: Node | tuple[str, Node]) -> Node:
        keywords = tuple(argument for argument in arguments if isinstance(argument, tuple))
        if len(dict(keywords)) < len(keywords):
            raise FormulaError(f"{function.value}() is given the same argument twice.")
        return Call(function.value, tuple(item for item in arguments if not isinstance(item, tuple)), keywords)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())


def parse(text: str) -> Node:
    """The tree of an R expression."""
    require_text(text)
    return _parse_once(text)


@lru_cache(maxsize=1024)
def _parse_once(text: str) -> Node:
    return parse_masked(text, text)


def require_text(text: object) -> None:
    """Refuse what isn't text of a length that can be read."""
    if not isinstance(text, str):
        raise FormulaError(f"An expression must be text in quotes, not {type(text).__name__}.")
    if not text.strip():
        raise FormulaError("The expression is empty.")
    limits.require_at_most(limits.CHARACTERS, len(text), "characters in the expression", "A . stands for all columns.")


def parse_masked(text: str, masked: str) -> Node:
    """Parse `masked`, a copy of `text` of the same length, and take each name from the same place in `text`."""
    parser, depth = _parser().parse_interactive(masked), 0
    try:
        for token in parser.iter_parse():
            if token.type == "NAME":
                token.value = text[token.start_pos : token.end_pos]
            depth += (token == "(") - (token == ")")
            limits.require_at_most(limits.NESTING, depth, "parentheses within one another")
        node: Node = parser.feed_eof()
    except UnexpectedInput as error:
        ended = getattr(error, "token", None) is not None and error.token.type == "$END"  # type: ignore[attr-defined]
        raise _syntax_error(text, None if ended else error.pos_in_stream, depth) from None
    limits.require_at_most(limits.NODES, node.size if isinstance(node, Call) else 1, "parts in the expression")
    return node


def _syntax_error(text: str, position: int | None, depth: int) -> FormulaError:
    if position is None:
        position = len(text.rstrip())
        problem = "a parenthesis isn't closed." if depth else "it ends too soon."
    else:
        found = re.split(r"(?<=.)(?![\w.])", text[position : position + 40], maxsplit=1)[0]
        hint = "An operator is missing, or else a name with spaces or a leading digit needs backticks: `my name`."
        problem = f"{found!r} is unexpected. {hint if found[0].isalnum() else _HINTS.get(found[0], '')}".strip()
    start = max(0, position - 60)
    excerpt = re.sub(r"\s", " ", text[start : position + 40])
    return FormulaError(f"The expression can't be read: {problem}\n    {excerpt}\n    {' ' * (position - start)}^")


def _unquote(token: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        return chr(int(match[1], 16)) if match[1] else _ESCAPES.get(match[2], match[2])

    return re.sub(r"\\u([0-9a-fA-F]{4})|\\(.)", unescape, token[1:-1])
