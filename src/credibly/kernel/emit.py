"""Write a graph as an LLVM function: `double run(inputs, outputs, table)`."""

from collections.abc import Iterator, Sequence

from credibly.kernel.emitter import Emitter, Slot, block_rows
from credibly.kernel.expr import ROWS, STAGE, SUM, Expr
from credibly.kernel.instructions import definition
from credibly.kernel.loops import BUFFER, LoopEmitter, emit_scan, emit_stage
from credibly.kernel.machine import Code
from credibly.kernel.parts import SHARED, Division
from credibly.kernel.schedule import schedule

_PARAMETERS = "ptr %inputs, ptr %outputs, ptr noalias readonly %table"


def emit(out: Emitter, inputs: Sequence[Expr], result: Expr, outputs: Sequence[Expr]) -> Code:
    """The inputs lie end to end in one array, and so do the outputs."""
    with out.function.divisible():
        _read(out, inputs)
        _run_loops(out, [result, *outputs])
        _write(out, outputs)
        value = out.scalar(result)
    out.do(f"ret double {value}")
    return out.function.compile(_definitions(out), optimisation_level=out.optimisation_level)


def _places(out: Emitter, start: str, nodes: Sequence[Expr]) -> Iterator[tuple[Expr, str]]:
    for node in nodes:
        yield node, out.function.lasting(start, "ptr")
        start = out.offset(start, "1" if node.size is None else out.length(node.size))
        out.function.boundary()


def _read(out: Emitter, inputs: Sequence[Expr]) -> None:
    for node, place in _places(out, "%inputs", inputs):
        if node.size is None:
            out.scalars.values[node] = out.let(f"load double, ptr {place}")
        else:
            out.copy(out.address(node), place, node.size)


def _run_loops(out: Emitter, outputs: Sequence[Expr]) -> None:
    loops, stored = schedule(outputs)
    row_counts = {loop.size for loop in loops if any(node.op is SUM and node.payload == ROWS for node in loop.goals)}
    for loop in loops:
        if loop.scan is None:
            LoopEmitter(out, loop, stored, over_rows=loop.size in row_counts).emit()
        elif loop.scan.op is STAGE:
            emit_stage(out, loop.scan)
        else:
            emit_scan(out, loop.scan)
        out.function.boundary()


def _write(out: Emitter, outputs: Sequence[Expr]) -> None:
    for node, place in _places(out, "%outputs", outputs):
        if node.size is None:
            out.do(f"store double {out.scalar(node)}, ptr {place}")
        else:
            out.copy(place, out.address(node), node.size)


def _definitions(out: Emitter) -> list[str]:
    """`run` and, if it is long, the parts that it calls."""
    function, run = out.function, f"double @run({_PARAMETERS})"
    buffer = f"{BUFFER} = alloca [{block_rows(out.processor)} x double], align 64"
    if not function.parts:
        return [definition(run, [buffer, *function.lines])]
    parameters = f"{_PARAMETERS}, ptr noalias {SHARED}"
    division = Division(function.lines, function.parts, function.kinds, parameters)
    rest, parts = division.bodies()
    shared = [f"%word = getelementptr ptr, ptr %table, i64 {len(out.slots)}", f"{SHARED} = load ptr, ptr %word"]
    out.slots.append(Slot("doubles", division.doubles))
    return [
        definition(run, [buffer, *shared, *rest]),
        *(
            definition(f"internal void @part{number}({parameters})", [buffer, *lines, "ret void"], first_block)
            for number, (first_block, lines) in enumerate(parts)
        ),
    ]
