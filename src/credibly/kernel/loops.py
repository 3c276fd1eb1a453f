"""LLVM text for a graph's loops: fused vector loops over rows, and scans that take one element at a time."""

from collections.abc import Callable, Iterator

from credibly.kernel import expr as e
from credibly.kernel.emitter import Emitter, block_rows
from credibly.kernel.expr import Expr
from credibly.kernel.instructions import Lanes, calls_out, vector
from credibly.kernel.schedule import REDUCTIONS, Loop

BUFFER = "%lanes"  # room for one block of rows
SHORT_BODY = 16  # operations; so few compile quickly at any width
BLOCKS_AHEAD = 3  # how far a matrix is prefetched
DOUBLES_IN_CACHE_LINE = 8
MOST_CARRIED = 100  # numbers or sums held across a loop: LLVM takes minutes to find registers for a thousand


class LoopEmitter:
    def __init__(self, emitter: Emitter, loop: Loop, stored: set[Expr], *, over_rows: bool) -> None:
        self.out, self.let, self.loop, self.stored = emitter, emitter.let, loop, stored
        multiplies = any(node.op in (e.MATVEC, e.VECMAT) for node in loop.body)
        calls = any(calls_out(node.op) for node in loop.body)
        wide = (multiplies or calls) if over_rows else multiplies and not calls and len(loop.body) < SHORT_BODY
        self.register, self.block = emitter.processor.lanes, block_rows(emitter.processor)
        self.width = self.block if wide and emitter.optimisation_level else self.register
        self.over_rows = over_rows
        self.lanes = Lanes(emitter.function, self.width, self._fetch)
        self.row = self.inside = ""
        self.in_memory: set[Expr] = set()  # the sums that aren't carried in registers

    def emit(self) -> None:
        out, lanes = self.out, self.lanes
        self._prepare()
        sums = [node for node in self.loop.body if node.op is e.SUM]
        carried = sums if len(sums) <= MOST_CARRIED else []
        for node in sums[len(carried) :]:
            self.in_memory.add(node)
            out.store(lanes.zero, self._sum(node), "0", self.width)
            out.function.boundary()
        end = out.length(self.loop.size)
        with out.counting(end, self.width, len(carried), self.width) as (self.row, running):
            remaining = self.let(f"sitofp i64 {self.let(f'sub i64 {end}, {self.row}')} to double")
            self.inside = lanes.compare("olt", self._lane_numbers(), lanes.splat(remaining))
            out.function.lasting(self.row, "i64")
            out.function.lasting(self.inside, lanes.flag)
            with out.function.divisible():
                self._body()
            for position, node in enumerate(carried):
                running[position] = self.let(f"fadd {lanes.type} {running[position]}, {self._masked(node)}")
        for node, value in zip(carried, running, strict=True):
            out.scalars.values[node] = out.across_lanes(value, self.width)
        for node in self.loop.body:
            if node in self.in_memory:
                out.function.boundary()
                out.scalars.values[node] = out.across_lanes(out.load(self._sum(node), "0", self.width), self.width)
            elif node.op is e.VECMAT:
                out.function.boundary()
                self._finish_vecmat(node)

    def _prepare(self) -> None:
        """Compute the numbers that the loop reads, and clear the vectors that it adds to."""
        out, body = self.out, self.loop.body
        args = (arg for node in body for arg in node.args)
        numbers = {arg: out.scalar(arg) for arg in args if arg.size is None and arg.op not in (e.LITERAL, e.MATRIX)}
        if len(numbers) <= MOST_CARRIED:
            self.lanes.values |= {arg: self.lanes.splat(value) for arg, value in numbers.items()}
        for node in body:
            if node.op in (e.SCATTER, e.VECMAT):
                out.cleared(node, self.register if node.op is e.VECMAT else 1)

    def _body(self) -> None:
        steps: dict[e.Op, Callable[[Expr], None]] = {
            e.GATHER: self._gather,
            e.SCATTER: self._scatter,
            e.MATVEC: self._matvec,
            e.VECMAT: self._vecmat,
            e.POSITION: self._position,
            e.SUM: self._add_in_memory,
        }
        for node in self.loop.body:
            steps.get(node.op, self.lanes.compute)(node)
            if node in self.stored and node.op not in REDUCTIONS:
                self.out.store(self.lanes.value(node), self.out.address(node), self.row, self.width)
            self.out.function.boundary()

    def _fetch(self, node: Expr) -> str:
        if node.size is None:
            return self.lanes.splat(self.out.scalar(node))
        return self.out.load(self.out.address(node), self.row, self.width)

    def _sum(self, node: Expr) -> str:
        """Where a running sum is kept in memory."""
        return self.out.doubles(node, self.width)

    def _add_in_memory(self, node: Expr) -> None:
        if node in self.in_memory:
            place = self._sum(node)
            total = self.let(f"fadd {self.lanes.type} {self.out.load(place, '0', self.width)}, {self._masked(node)}")
            self.out.store(total, place, "0", self.width)

    def _lane_numbers(self) -> str:
        return f"<{', '.join(f'double {lane}.0' for lane in range(self.width))}>"

    def _position(self, node: Expr) -> None:
        first = self.lanes.splat(self.let(f"sitofp i64 {self.row} to double"))
        self.lanes.values[node] = self.let(f"fadd {self.lanes.type} {first}, {self._lane_numbers()}")

    def _masked(self, reduction: Expr) -> str:
        return self.lanes.select(self.inside, self.lanes.value(reduction.args[0]), self.lanes.zero)

    def _each_lane(self, vector_node: Expr, index: Expr) -> Iterator[tuple[str, str]]:
        """Within a loop over the lanes: a lane, and the address of the element that it points to."""
        out = self.out
        start, positions = out.address(vector_node), out.offset(out.address(index), self.row, "i32")
        with out.counting(str(self.width), self.register) as (first, _):
            for step in range(self.register):
                lane = self.let(f"add nuw nsw i64 {first}, {step}")
                position = self.let(f"load i32, ptr {out.offset(positions, lane, 'i32')}")
                yield lane, out.offset(start, self.let(f"zext i32 {position} to i64"))

    def _gather(self, node: Expr) -> None:
        """A register at a time, since a wide load can't take its parts from narrow stores without waiting for them."""
        kind, part, first = vector(self.register), "poison", ""
        for step, (lane, place) in enumerate(self._each_lane(*node.args)):
            first = first or lane
            part = self.let(f"insertelement {kind} {part}, double {self.let(f'load double, ptr {place}')}, i32 {step}")
            if step == self.register - 1:
                self.out.store(part, BUFFER, first, self.register)
        self.lanes.values[node] = self.out.load(BUFFER, "0", self.width)

    def _scatter(self, node: Expr) -> None:
        self.out.store(self._masked(node), BUFFER, "0", self.width)
        for lane, place in self._each_lane(node, node.args[1]):
            updated = self.let(f"fadd double {self.let(f'load double, ptr {place}')}, {self.out.load(BUFFER, lane)}")
            self.out.do(f"store double {updated}, ptr {place}")

    def _block(self, matrix: Expr) -> tuple[str, str]:
        """Where these rows of a matrix start, and its column count. It is packed as blocks by columns by rows."""
        columns, first = self.out.length(matrix.payload.shape[1]), self.row
        if self.width == self.block:
            return self.out.offset(self.out.address(matrix), self.let(f"mul i64 {first}, {columns}")), columns
        first, within = (self.let(f"and i64 {self.row}, {mask}") for mask in (-self.block, self.block - 1))
        block = self.out.offset(self.out.address(matrix), self.let(f"mul i64 {first}, {columns}"))
        return self.out.offset(block, within), columns

    def _prefetch(self, entries: str, columns: str) -> None:
        """Ask for a later block of the same column, so that memory is read while the processor computes."""
        later = self.out.offset(entries, self.let(f"mul i64 {columns}, {BLOCKS_AHEAD * self.block}"))
        for first in range(0, self.block, DOUBLES_IN_CACHE_LINE):
            place = ("ptr", self.out.offset(later, str(first)))
            self.out.do(
                self.out.function.intrinsic("void", "prefetch.p0", place, ("i32", "0"), ("i32", "3"), ("i32", "1"))
            )

    def _add_product(self, total: str, left: str, right: str, width: int) -> str:
        product = self.let(f"fmul contract {vector(width)} {left}, {right}")
        return self.let(f"fadd contract {vector(width)} {total}, {product}")

    def _matvec(self, node: Expr) -> None:
        out, width = self.out, self.width
        weights, (block, columns) = out.address(node.args[0]), self._block(node.args[1])
        with out.counting(columns, sums=1, width=width) as (column, running):
            entries = out.load(block, self.let(f"mul i64 {column}, {self.block}"), width)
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
            entries = out.offset(block, self.let(f"mul i64 {column}, {self.block}"))
            if self.over_rows:
                self._prefetch(entries, columns)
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


def emit_scan(out: Emitter, node: Expr) -> None:
    """Every scan is `target[a] += left[b] * right[c]`, for each element i and each lag k within its reach."""
    (values, other, reaches), let = node.args, out.let
    assert values.size and other.size and node.size
    products = node.op is e.LAGGED_PRODUCTS
    result, length, lags = out.address(node), out.length(values.size), out.length(node.size if products else other.size)
    if products:
        out.cleared(node)
    else:
        out.copy(result, out.address(values), values.size)
    with out.counting(length) as (step, _):
        i = let(f"sub i64 {let(f'sub i64 {length}, 1')}, {step}") if node.op is e.REVERSE_RECURRENCE else step
        place = out.offset(out.address(reaches), i, "i32")
        reach = let(f"zext i32 {let(f'load i32, ptr {place}')} to i64")
        with out.counting(lags) as (k, _):
            within = let(f"icmp slt i64 {k}, {reach}")
            lag = let(f"add i64 {k}, 1")
            earlier = let(f"select i1 {within}, i64 {let(f'sub i64 {i}, {lag}')}, i64 {i}")
            if products:
                target, left, right = k, out.load(out.address(values), i), out.load(out.address(other), earlier)
            else:
                target, source = (i, earlier) if node.op is e.RECURRENCE else (earlier, i)
                left, right = out.load(out.address(other), k), out.load(result, source)
            product = let(f"select i1 {within}, double {let(f'fmul double {left}, {right}')}, double 0.0")
            out.store(let(f"fadd double {out.load(result, target)}, {product}"), result, target)


def emit_stage(out: Emitter, node: Expr) -> None:
    source, data, *earlier = (f"ptr {out.address(arg)}" for arg in node.args)
    arguments = [source, f"i64 {out.length(node.args[0].size or 1)}", data, f"ptr {out.address(node)}"]
    arguments += earlier or ["ptr null"] * 2
    out.do(f"call void inttoptr (i64 {node.payload.compiled.address} to ptr)({', '.join(arguments)})")
