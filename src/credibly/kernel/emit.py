"""Write a scheduled graph as one LLVM function: `double run(inputs, outputs, table)`.

The table holds the lengths, and the addresses of the data and of the scratch memory. Every vector in it is padded to
a whole number of blocks, so only sums have to mask the last, partial one.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from credibly.kernel import expr as e
from credibly.kernel.expr import Expr
from credibly.kernel.graph import identity, ordered
from credibly.kernel.instructions import Function, Lanes, calls_out, vector
from credibly.kernel.machine import Code, Processor
from credibly.kernel.schedule import REDUCTIONS, Loop, schedule

# Long chains of dependent steps stall a processor unless several registers' worth of rows go through together.
REGISTERS_IN_BLOCK = 4


def block_rows(processor: Processor) -> int:
    return processor.lanes * REGISTERS_IN_BLOCK


class Slot(NamedTuple):
    """One word of the table: "length" k, the address of "data" k, or "scratch" for `copies` vectors of length k."""

    kind: str
    number: int
    copies: int = 1


class Emitter:
    """`lengths` and `data` number the graph's distinct lengths and its arrays (by identity)."""

    def __init__(self, processor: Processor, lengths: Mapping[int, int], data: Mapping[int, int]) -> None:
        self.function = Function(processor)
        self.let, self.do = self.function.let, self.function.do
        self.processor, self.lengths, self.data = processor, lengths, data
        self.slots: list[Slot] = []
        self.words: dict[object, int] = {}
        self.scalars = Lanes(self.function, 1, self._fetch_scalar)

    def emit(self, inputs: Sequence[Expr], result: Expr, outputs: Sequence[Expr]) -> Code:
        for node, place in self._places("%inputs", inputs):
            if node.size is None:
                self.scalars.values[node] = self.let(f"load double, ptr {place}")
            else:
                self._copy(self.address(node), place, node.size)
        loops, stored = schedule([result, *outputs])
        for loop in loops:
            _LoopEmitter(self, loop, stored).emit()
        for node, place in self._places("%outputs", outputs):
            if node.size is None:
                self.do(f"store double {self.scalar(node)}, ptr {place}")
            else:
                self._copy(place, self.address(node), node.size)
        self.do(f"ret double {self.scalar(result)}")
        return self.function.compile("double", "ptr %inputs, ptr %outputs, ptr noalias readonly %table")

    def _places(self, start: str, nodes: Sequence[Expr]) -> Iterator[tuple[Expr, str]]:
        for node in nodes:
            yield node, start
            start = self.offset(start, "1" if node.size is None else self.length(node.size))

    def _copy(self, target: str, source: str, size: int) -> None:
        count = ("i64", self.let(f"shl i64 {self.length(size)}, 3"))
        self.do(
            self.function.intrinsic("void", "memcpy.p0.p0.i64", ("ptr", target), ("ptr", source), count, ("i1", "0"))
        )

    def _word(self, key: object, slot: Slot, kind: str) -> str:
        if key not in self.words:
            self.words[key] = len(self.slots)
            self.slots.append(slot)
        return self.let(f"load {kind}, ptr {self.offset('%table', str(self.words[key]))}")

    def length(self, size: int) -> str:
        slot = Slot("length", self.lengths[size])
        return self._word(slot, slot, "i64")

    def address(self, node: Expr, copies: int = 1) -> str:
        if node.op in (e.DATA, e.INDEX, e.MATRIX):
            slot = Slot("data", self.data[identity(node)])
            return self._word(slot, slot, "ptr")
        assert node.size is not None
        return self._word((id(node), copies), Slot("scratch", self.lengths[node.size], copies), "ptr")

    def cleared(self, node: Expr, copies: int = 1) -> None:
        assert node.size is not None
        count = ("i64", self.let(f"mul i64 {self.length(node.size)}, {8 * copies}"))
        target = ("ptr", self.address(node, copies))
        self.do(self.function.intrinsic("void", "memset.p0.i64", target, ("i8", "0"), count, ("i1", "0")))

    def offset(self, address: str, count: str, element: str = "double") -> str:
        return self.let(f"getelementptr {element}, ptr {address}, i64 {count}")

    def load(self, address: str, count: str, width: int = 1) -> str:
        return self.let(f"load {vector(width)}, ptr {self.offset(address, count)}, align 8")

    def store(self, value: str, address: str, count: str, width: int = 1) -> None:
        self.do(f"store {vector(width)} {value}, ptr {self.offset(address, count)}, align 8")

    def scalar(self, node: Expr) -> str:
        """A number's value, with what it still needs computed here, outside any loop."""
        pending = _Pending(self.scalars)
        for step in ordered([node], pending):
            self.scalars.compute(step)
        return self.scalars.value(node)

    def _fetch_scalar(self, node: Expr) -> str:
        if node.op is e.COUNT:
            return self.let(f"sitofp i64 {self.length(node.payload)} to double")
        if node.op is e.ELEMENT:
            return self.load(self.address(node.args[0]), str(node.payload))
        return self.load(self.address(node), "0")

    def across_lanes(self, value: str, width: int) -> str:
        name, args = f"vector.reduce.fadd.v{width}f64", (("double", "-0.0"), (vector(width), value))
        return self.let(self.function.intrinsic("double", name, *args, flags="reassoc"))

    @contextmanager
    def counting(self, end: str, step: int = 1, sums: int = 0, width: int = 1) -> Iterator[tuple[str, list[str]]]:
        """A loop from 0 to `end`, with running sums that the body replaces in the list that it is given."""
        function, before = self.function, self.function.block
        label = function.block = f"loop{len(function.lines)}"
        self.do(f"br label %{label}\n{label}:")
        first = len(function.lines)
        counter, *running = (self.let("") for _ in range(1 + sums))
        yield counter, running
        following = self.let(f"add nsw i64 {counter}, {step}")
        function.lines[first] += f"phi i64 [0, %{before}], [{following}, %{function.block}]"
        for line, value in enumerate(running, first + 1):
            function.lines[line] += f"phi {vector(width)} [zeroinitializer, %{before}], [{value}, %{function.block}]"
        more = self.let(f"icmp slt i64 {following}, {end}")
        function.block = f"after_{label}"
        self.do(f"br i1 {more}, label %{label}, label %{function.block}\n{function.block}:")


class _Pending:
    """Holds every number that needs no computing: it is known already, or is read from memory."""

    def __init__(self, lanes: Lanes) -> None:
        self.lanes = lanes

    def __contains__(self, node: object) -> bool:
        assert isinstance(node, Expr)
        return not node.args or node.op is e.ELEMENT or node in self.lanes.values or node in self.lanes.truths


class _LoopEmitter:
    def __init__(self, emitter: Emitter, loop: Loop, stored: set[Expr]) -> None:
        self.out, self.let, self.loop, self.stored = emitter, emitter.let, loop, stored
        heavy = any(calls_out(node.op) or node.op in (e.MATVEC, e.VECMAT) for node in loop.body)
        self.register = emitter.processor.lanes
        self.width = block_rows(emitter.processor) if heavy else self.register
        self.lanes = Lanes(emitter.function, self.width, self._fetch)
        self.row = self.inside = ""

    def emit(self) -> None:
        out, lanes, body = self.out, self.lanes, self.loop.body
        for node in body:
            for arg in node.args:
                if arg.size is None and arg.op not in (e.LITERAL, e.MATRIX) and arg not in lanes.values:
                    lanes.values[arg] = lanes.splat(out.scalar(arg))
            if node.op in (e.SCATTER, e.VECMAT):
                out.cleared(node, self.register if node.op is e.VECMAT else 1)
        sums = [node for node in body if node.op is e.SUM]
        end = out.length(self.loop.size)
        with out.counting(end, self.width, len(sums), self.width) as (self.row, running):
            remaining = self.let(f"sitofp i64 {self.let(f'sub i64 {end}, {self.row}')} to double")
            self.inside = lanes.compare("olt", self._lane_numbers(), lanes.splat(remaining))
            steps: dict[e.Op, Callable[[Expr], None]] = {
                e.GATHER: self._gather,
                e.SCATTER: self._scatter,
                e.MATVEC: self._matvec,
                e.VECMAT: self._vecmat,
                e.POSITION: self._position,
            }
            for node in body:
                if node.op is not e.SUM:
                    steps.get(node.op, lanes.compute)(node)
                if node in self.stored and node.op not in REDUCTIONS:
                    out.store(lanes.value(node), out.address(node), self.row, self.width)
            for position, node in enumerate(sums):
                running[position] = self.let(f"fadd {lanes.type} {running[position]}, {self._masked(node)}")
        for node, value in zip(sums, running, strict=True):
            out.scalars.values[node] = out.across_lanes(value, self.width)
        for node in body:
            if node.op is e.VECMAT:
                self._finish_vecmat(node)

    def _fetch(self, node: Expr) -> str:
        return self.out.load(self.out.address(node), self.row, self.width)

    def _lane_numbers(self) -> str:
        return f"<{', '.join(f'double {lane}.0' for lane in range(self.width))}>"

    def _position(self, node: Expr) -> None:
        first = self.lanes.splat(self.let(f"sitofp i64 {self.row} to double"))
        self.lanes.values[node] = self.let(f"fadd {self.lanes.type} {first}, {self._lane_numbers()}")

    def _masked(self, reduction: Expr) -> str:
        return self.lanes.select(self.inside, self.lanes.value(reduction.args[0]), self.lanes.zero)

    def _indexed(self, vector_node: Expr, index: Expr) -> Iterator[tuple[int, str]]:
        """Each lane, and the address of the element that it points to."""
        out = self.out
        start, positions = out.address(vector_node), out.offset(out.address(index), self.row, "i32")
        for lane in range(self.width):
            position = self.let(f"load i32, ptr {out.offset(positions, str(lane), 'i32')}")
            yield lane, out.offset(start, self.let(f"zext i32 {position} to i64"))

    def _gather(self, node: Expr) -> None:
        result = "poison"
        for lane, place in self._indexed(*node.args):
            element = self.let(f"load double, ptr {place}")
            result = self.let(f"insertelement {self.lanes.type} {result}, double {element}, i32 {lane}")
        self.lanes.values[node] = result

    def _scatter(self, node: Expr) -> None:
        values = self._masked(node)
        for lane, place in self._indexed(node, node.args[1]):
            value = self.let(f"extractelement {self.lanes.type} {values}, i32 {lane}")
            updated = self.let(f"fadd double {self.let(f'load double, ptr {place}')}, {value}")
            self.out.do(f"store double {updated}, ptr {place}")

    def _block(self, matrix: Expr) -> tuple[str, str]:
        """Where these rows of a matrix start, and its column count. It is packed as blocks by columns by rows."""
        columns = self.out.length(matrix.payload.shape[1])
        return self.out.offset(self.out.address(matrix), self.let(f"mul i64 {self.row}, {columns}")), columns

    def _add_product(self, total: str, left: str, right: str, width: int) -> str:
        product = self.let(f"fmul contract {vector(width)} {left}, {right}")
        return self.let(f"fadd contract {vector(width)} {total}, {product}")

    def _matvec(self, node: Expr) -> None:
        out, width = self.out, self.width
        weights, (block, columns) = out.address(node.args[0]), self._block(node.args[1])
        with out.counting(columns, sums=1, width=width) as (column, running):
            entries = out.load(block, self.let(f"mul i64 {column}, {width}"), width)
            running[0] = self._add_product(running[0], entries, self.lanes.splat(out.load(weights, column)), width)
        self.lanes.values[node] = running[0]

    def _vecmat(self, node: Expr) -> None:
        """Each column keeps one register of partial sums until the loop over rows ends."""
        out, register, kind, values = self.out, self.register, self.lanes.type, self._masked(node)
        pieces = {}
        for first in range(0, self.width, register):
            chosen = ", ".join(f"i32 {lane}" for lane in range(first, first + register))
            pieces[first] = self.let(f"shufflevector {kind} {values}, {kind} poison, <{register} x i32> <{chosen}>")
        partial, (block, columns) = out.address(node, register), self._block(node.args[1])
        with out.counting(columns) as (column, _):
            entries = out.offset(block, self.let(f"mul i64 {column}, {self.width}"))
            place = self.let(f"mul i64 {column}, {register}")
            total = out.load(partial, place, register)
            for first, piece in pieces.items():
                total = self._add_product(total, out.load(entries, str(first), register), piece, register)
            out.store(total, partial, place, register)

    def _finish_vecmat(self, node: Expr) -> None:
        out, register = self.out, self.register
        assert node.size is not None
        partial, result = out.address(node, register), out.address(node)
        with out.counting(out.length(node.size)) as (column, _):
            sums = out.load(partial, self.let(f"mul i64 {column}, {register}"), register)
            out.store(out.across_lanes(sums, register), result, column)
