"""Move runs of a long LLVM function into functions of their own.

LLVM's time grows faster than a function's length, and it recurses once for each earlier loop in the function, until
the stack overflows. Parts of a bounded length bound both. A value that another part needs goes through memory.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

LONGEST_UNDIVIDED = 5000  # lines: dividing fewer costs more time than it saves, and they need under 512 kB of stack
LINES_IN_PART = 1000
SHARED = "%shared"  # the memory through which values pass
_VALUE = re.compile(r"%v(\d+)")  # named after the line that defines it


class Boundary(NamedTuple):
    """A place between two lines, and the basic block that it is in."""

    line: int
    block: str


class Part(NamedTuple):
    """Control enters at its start and leaves at its end. Two parts are disjoint, or one lies within the other."""

    start: Boundary
    end: Boundary


def grouped(boundaries: Sequence[Boundary]) -> Iterator[Part]:
    """Parts that cover the lines from the first boundary to the last, or none if those are few."""
    start, last = boundaries[0], boundaries[-1]
    if last.line - start.line > LONGEST_UNDIVIDED:
        for end in boundaries:
            if end.line - start.line >= LINES_IN_PART or end is last:
                if end.line > start.line:
                    yield Part(start, end)
                start = end


class Division:
    """`kinds` has the type of each value that may cross a boundary. Every part takes the same `arguments`."""

    def __init__(self, lines: Sequence[str], parts: Sequence[Part], kinds: Mapping[str, str], arguments: str) -> None:
        self.lines, self.kinds, self.arguments = list(lines), kinds, arguments
        self.parts = sorted(parts, key=lambda part: (part.start.line, -part.end.line))
        self.owners = [-1] * len(lines)
        for number, (start, end) in enumerate(self.parts):
            self.owners[start.line : end.line] = [number] * (end.line - start.line)
        self.places: dict[int, int] = {}  # in the shared memory, by the line that defines the value
        self.doubles = 0  # how much of that memory is used
        for at in range(len(lines)):
            self._load_arguments(at)
        for source in self.places:
            self._store(source)

    def _place(self, source: int, name: str) -> str:
        if source not in self.places:
            lanes = re.match(r"<(\d+)", self.kinds[f"%v{source}"])
            width = int(lanes[1]) if lanes else 1
            self.places[source] = self.doubles + -self.doubles % min(width, 8)  # within as few cache lines as can be
            self.doubles = self.places[source] + width
        return f"{name}.at = getelementptr double, ptr {SHARED}, i64 {self.places[source]}"

    def _load_arguments(self, at: int) -> None:
        loads: dict[str, str] = {}

        def local(found: re.Match[str]) -> str:
            source = int(found[1])
            if self.owners[source] == self.owners[at]:
                return found[0]
            name, kind = f"%in{source}.{at}", self.kinds[found[0]]
            loaded = name if kind == _in_memory(kind) else f"{name}.byte"
            loads[name] = f"{self._place(source, name)}\n{loaded} = load {_in_memory(kind)}, ptr {name}.at, align 8"
            if loaded != name:
                loads[name] += f"\n{name} = trunc {_in_memory(kind)} {loaded} to {kind}"
            return name

        line = _VALUE.sub(local, self.lines[at])
        self.lines[at] = "\n".join([*loads.values(), line])

    def _store(self, source: int) -> None:
        value, name, after = f"%v{source}", f"%out{source}", source
        kind, steps = self.kinds[value], [self._place(source, name)]
        if kind != _in_memory(kind):
            steps.append(f"{name} = zext {kind} {value} to {_in_memory(kind)}")
            value = name
        steps.append(f"store {_in_memory(kind)} {value}, ptr {name}.at, align 8")
        while " = phi " in self.lines[after + 1]:  # nothing may come before or between these
            after += 1
        self.lines[after] = "\n".join([self.lines[after], *steps])

    def bodies(self) -> tuple[list[str], list[tuple[str, list[str]]]]:
        """The lines that remain, and those of each `@part<number>`, with the label of its first block."""
        bodies: list[list[str]] = [[] for _ in range(len(self.parts) + 1)]
        open_parts, following = [-1], 0
        for at, line in enumerate(self.lines):
            while len(open_parts) > 1 and self.parts[open_parts[-1]].end.line <= at:
                open_parts.pop()
            while following < len(self.parts) and self.parts[following].start.line == at:
                start, end = self.parts[following]
                bodies[open_parts[-1]].append(f"call void @part{following}({self.arguments})")
                if end.block != start.block:  # later lines name the block that they follow
                    bodies[open_parts[-1]].append(f"br label %{end.block}\n{end.block}:")
                open_parts.append(following)
                following += 1
            bodies[open_parts[-1]].append(line)
        return bodies[-1], [(part.start.block, body) for part, body in zip(self.parts, bodies, strict=False)]


def _in_memory(kind: str) -> str:
    """A truth value takes a byte."""
    return kind.replace("i1", "i8")
