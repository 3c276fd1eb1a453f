"""LLVM text for elementwise operations at any width, and the compiled functions that they call."""

import math
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from credibly.kernel import expr as e
from credibly.kernel import external, functions, polynomials
from credibly.kernel.expr import Expr, Op
from credibly.kernel.graph import merged, ordered
from credibly.kernel.machine import Code, Processor
from credibly.kernel.parts import Boundary, Part, grouped

_ARITHMETIC = {e.add: "fadd", e.subtract: "fsub", e.multiply: "fmul", e.divide: "fdiv"}
_COMPARISONS = {e.less: "olt", e.less_equal: "ole", e.equal: "oeq"}
_INTRINSICS = {
    e.absolute: "fabs",
    functions.sqrt: "sqrt",
    external.sin: "sin",
    external.cos: "cos",
    external.tan: "tan",
    external.atan: "atan",
}
# For one number, the C library is quicker than our polynomials, and needs no compiling.
_C_LIBRARY = {op: op.name for op in (functions.exp, functions.expm1, functions.log, functions.log1p)}
_C_LIBRARY[functions.log1p_unit] = "log1p"
_ATTRIBUTES = 'nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512"'


def _bits(number: float) -> int:
    return struct.unpack("<Q", struct.pack("<d", number))[0]


def vector(width: int, element: str = "double") -> str:
    return element if width == 1 else f"<{width} x {element}>"


def calls_out(op: Op) -> bool:
    return op in polynomials.POLYNOMIALS or op in external.SCIPY_OPS


class Function:
    """The text of a function, as it grows."""

    def __init__(self, processor: Processor) -> None:
        self.processor = processor
        self.lines: list[str] = []
        self.block = "entry"
        self.declarations: set[str] = set()
        self.parts: list[Part] = []
        self.kinds: dict[str, str] = {}  # the types of the values that may be used across a boundary
        self._boundaries: list[Boundary] = []

    @contextmanager
    def divisible(self) -> Iterator[None]:
        """If many lines are written within, they are divided into parts, at the places marked by `boundary`."""
        outer, self._boundaries = self._boundaries, []
        self.boundary()
        yield
        self.boundary()
        self.parts += grouped(self._boundaries)
        self._boundaries = outer

    def boundary(self) -> None:
        self._boundaries.append(Boundary(len(self.lines), self.block))

    def lasting(self, value: str, kind: str) -> str:
        """Let a value be used beyond the next boundary."""
        self.kinds[value] = kind
        return value

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def let(self, instruction: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def intrinsic(self, result: str, name: str, *args: tuple[str, str], flags: str = "") -> str:
        """The text of a call. Each argument is a type and a value."""
        self.declarations.add(f"declare {result} @llvm.{name}({', '.join(kind for kind, _ in args)})")
        return f"call {flags} {result} @llvm.{name}({', '.join(map(' '.join, args))})"

    def compile(self, definitions: list[str], *, optimisation_level: int = 1) -> Code:
        text = "\n".join([*sorted(self.declarations), *definitions])
        return Code(text, self.processor, optimisation_level=optimisation_level)


def definition(signature: str, lines: list[str], first_block: str = "entry") -> str:
    return "\n".join([f"define {signature} {_ATTRIBUTES} {{", f"{first_block}:", *lines, "}"])


class Lanes:
    """Elementwise operations on `width` lanes. `fetch` supplies the values that were not computed here."""

    def __init__(self, function: Function, width: int, fetch: Callable[[Expr], str]) -> None:
        self.function, self.let, self.width, self.fetch = function, function.let, width, fetch
        self.type, self.whole, self.flag = (vector(width, element) for element in ("double", "i64", "i1"))
        self.suffix = "f64" if width == 1 else f"v{width}f64"
        self.values: dict[Expr, str] = {}
        self.truths: dict[Expr, str] = {}
        self.zero = self.constant(0.0)

    def constant(self, number: float) -> str:
        text = f"0x{_bits(number):016X}"
        return text if self.width == 1 else f"splat (double {text})"

    def integer(self, number: int) -> str:
        return str(number) if self.width == 1 else f"splat (i64 {number})"

    def splat(self, scalar: str) -> str:
        first = self.let(f"insertelement {self.type} poison, double {scalar}, i32 0")
        return self.let(f"shufflevector {self.type} {first}, {self.type} poison, <{self.width} x i32> zeroinitializer")

    def select(self, truth: str, yes: str, no: str) -> str:
        return self.let(f"select {self.flag} {truth}, {self.type} {yes}, {self.type} {no}")

    def compare(self, test: str, left: str, right: str) -> str:
        return self.let(f"fcmp {test} {self.type} {left}, {right}")

    def value(self, node: Expr) -> str:
        if node not in self.values:
            if node.op is e.LITERAL:
                self.values[node] = self.constant(node.payload)
            elif node in self.truths:
                self.values[node] = self.select(self.truth(node), self.constant(1.0), self.zero)
            else:
                self.values[node] = self.fetch(node)
        return self.function.lasting(self.values[node], self.type)

    def truth(self, node: Expr) -> str:
        if node not in self.truths:
            self.truths[node] = self.compare("une", self.value(node), self.zero)
        return self.function.lasting(self.truths[node], self.flag)

    def compute(self, node: Expr) -> None:
        op, args = node.op, node.args
        if op in _COMPARISONS:
            self.truths[node] = self.compare(_COMPARISONS[op], *map(self.value, args))
        elif op in (e.both, e.either):
            left, right = map(self.truth, args)
            self.truths[node] = self.let(f"{'and' if op is e.both else 'or'} {self.flag} {left}, {right}")
        elif op is e.where:
            self.values[node] = self.select(self.truth(args[0]), *map(self.value, args[1:]))
        elif op is e.scale:
            self.values[node] = self.select(
                self.truth(args[0]), self._apply(e.multiply, *map(self.value, args)), self.zero
            )
        else:
            self.values[node] = self._apply(op, *map(self.value, args))

    def _apply(self, op: Op, *args: str) -> str:
        kind, first = self.type, args[0]
        if op in _ARITHMETIC:
            return self.let(f"{_ARITHMETIC[op]} contract {kind} {first}, {args[1]}")
        if op is e.negative:
            return self.let(f"fneg {kind} {first}")
        if op is e.SPREAD:
            return first
        if op in (functions.maximum, functions.minimum):
            return self.select(self.compare("ogt" if op is functions.maximum else "olt", *args), *args)
        if op in _INTRINSICS:
            return self.let(self.function.intrinsic(kind, f"{_INTRINSICS[op]}.{self.suffix}", (kind, first)))
        if self.width == 1 and op in _C_LIBRARY:
            self.function.declarations.add(f"declare double @{_C_LIBRARY[op]}(double)")
            return self.let(f"call double @{_C_LIBRARY[op]}(double {first})")
        if calls_out(op):
            address = _shared_function(op, len(args), self.width, self.function.processor).address
            return self.let(
                f"call {kind} inttoptr (i64 {address} to ptr)({', '.join(f'{kind} {arg}' for arg in args)})"
            )
        return self._on_bits(op, first)

    def _on_bits(self, op: Op, number: str) -> str:
        def step(instruction: str, bits: str, operand: int) -> str:
            return self.let(f"{instruction} {self.whole} {bits}, {self.integer(operand)}")

        def as_double(bits: str) -> str:
            return self.let(f"bitcast {self.whole} {bits} to {self.type}")

        bits = self.let(f"bitcast {self.type} {number} to {self.whole}")
        if op is polynomials.two_to:
            return as_double(step("shl", step("add", bits, 1023), 52))
        lowest = _bits(math.sqrt(0.5))
        shifted = step("add", bits, _bits(1.0) - lowest)
        if op is polynomials.mantissa:
            return as_double(step("add", step("and", shifted, 2**52 - 1), lowest))
        biased = as_double(step("or", step("lshr", shifted, 52), _bits(2.0**52)))
        return self._apply(e.subtract, biased, self.constant(2.0**52 + 1023))


@cache
def _shared_function(op: Op, arity: int, width: int, processor: Processor) -> Code:
    """Compiled once a process, and called by every kernel. That keeps each kernel small, and so quick to compile."""
    function, kind = Function(processor), vector(width)
    names = [f"%x{position}" for position in range(arity)]
    if op in polynomials.POLYNOMIALS:
        lanes = Lanes(function, width, lambda node: names[0])
        (output,) = merged([polynomials.POLYNOMIALS[op](e.placeholder("x"))])
        for node in ordered([output]):
            if node.args:
                lanes.compute(node)
        result = lanes.value(output)
    else:
        callee, result = f"inttoptr (i64 {external.scipy_address(op.name, arity)} to ptr)", "poison"
        for lane in range(width):
            args = (
                names if width == 1 else [function.let(f"extractelement {kind} {name}, i32 {lane}") for name in names]
            )
            value = function.let(f"call double {callee}({''.join(f'double {arg}, ' for arg in args)}i32 0)")
            result = value if width == 1 else function.let(f"insertelement {kind} {result}, double {value}, i32 {lane}")
    function.do(f"ret {kind} {result}")
    parameters = ", ".join(f"{kind} {name}" for name in names)
    return function.compile([definition(f"{kind} @run({parameters})", function.lines)])
