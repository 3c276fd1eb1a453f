"""Write a graph as one LLVM function: `double run(inputs, outputs, table)`."""

from collections.abc import Iterator, Sequence

from credibly.kernel.emitter import Emitter, block_rows
from credibly.kernel.expr import ROWS, STAGE, SUM, Expr
from credibly.kernel.loops import BUFFER, LoopEmitter, emit_scan, emit_stage
from credibly.kernel.machine import Code
from credibly.kernel.schedule import schedule


def emit(out: Emitter, inputs: Sequence[Expr], result: Expr, outputs: Sequence[Expr]) -> Code:
    """The inputs lie end to end in one array, and so do the outputs."""

    def places(start: str, nodes: Sequence[Expr]) -> Iterator[tuple[Expr, str]]:
        for node in nodes:
            yield node, start
            start = out.offset(start, "1" if node.size is None else out.length(node.size))

    out.do(f"{BUFFER} = alloca [{block_rows(out.processor)} x double], align 64")
    for node, place in places("%inputs", inputs):
        if node.size is None:
            out.scalars.values[node] = out.let(f"load double, ptr {place}")
        else:
            out.copy(out.address(node), place, node.size)
    loops, stored = schedule([result, *outputs])
    row_counts = {loop.size for loop in loops if any(node.op is SUM and node.payload == ROWS for node in loop.goals)}
    for loop in loops:
        if loop.scan is None:
            LoopEmitter(out, loop, stored, over_rows=loop.size in row_counts).emit()
        elif loop.scan.op is STAGE:
            emit_stage(out, loop.scan)
        else:
            emit_scan(out, loop.scan)
    for node, place in places("%outputs", outputs):
        if node.size is None:
            out.do(f"store double {out.scalar(node)}, ptr {place}")
        else:
            out.copy(place, out.address(node), node.size)
    out.do(f"ret double {out.scalar(result)}")
    return out.function.compile("double", "ptr %inputs, ptr %outputs, ptr noalias readonly %table", hasty=out.hasty)
