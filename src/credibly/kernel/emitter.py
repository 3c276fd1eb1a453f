"""The function being written, and how it reaches its memory.

The table holds the lengths, and the addresses of the data and of the scratch memory. Every vector in it is padded to
a whole number of blocks, so only sums have to mask the last, partial one.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from credibly.kernel import expr as e
from credibly.kernel.expr import Expr
from credibly.kernel.graph import ordered
from credibly.kernel.instructions import Function, Lanes, vector
from credibly.kernel.machine import Processor

# Long chains of dependent steps stall a processor unless several registers' worth of rows go through together.
REGISTERS_IN_BLOCK = 4


def block_rows(processor: Processor) -> int:
    return processor.lanes * REGISTERS_IN_BLOCK


class Slot(NamedTuple):
    """One word of the table: "length" k, the address of "data" k, or "scratch" for `copies` vectors of length k.

    A large function also has room for k "doubles": for its running sums, and for the values that its parts share.
    """

    kind: str
    number: int
    copies: int = 1


class Emitter:
    """`lengths` and `data` number the graph's distinct lengths and its arrays (by identity)."""

    def __init__(
        self, processor: Processor, lengths: Mapping[int, int], data: Mapping[int, int], *, optimisation_level: int
    ) -> None:
        self.optimisation_level = optimisation_level
        self.function = Function(processor)
        self.let, self.do = self.function.let, self.function.do
        self.processor, self.lengths, self.data = processor, lengths, data
        self.slots: list[Slot] = []
        self.words: dict[object, int] = {}
        self.scalars = Lanes(self.function, 1, self._fetch_scalar)

    def copy(self, target: str, source: str, size: int) -> None:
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
            slot = Slot("data", self.data[id(node.payload)])
            return self._word(slot, slot, "ptr")
        assert node.size is not None
        return self._word((id(node), copies), Slot("scratch", self.lengths[node.size], copies), "ptr")

    def doubles(self, node: Expr, count: int) -> str:
        """The address of scratch memory for `count` doubles that belongs to this node."""
        return self._word((id(node), "doubles"), Slot("doubles", count), "ptr")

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
            self.function.boundary()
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
