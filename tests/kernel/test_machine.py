"""What once ended the process inside LLVM. Each runs in a process of its own, where a crash is a failure."""

import re
import subprocess
import sys

import llvmlite.binding as llvm
import numpy as np
import pytest

from credibly.kernel import expr as e
from credibly.kernel import external, machine
from credibly.kernel import functions as f
from credibly.kernel.compiled import Compiled
from credibly.kernel.machine import Processor

PRELUDE = """
import mmap, threading
import numpy as np
from credibly.kernel import expr as e, functions as f
from credibly.kernel.compiled import Compiled
v = e.placeholder("v", 3)
"""


def printed(program):
    done = subprocess.run([sys.executable, "-c", PRELUDE + program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return [float(word) for word in done.stdout.split()]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows commits the memory that is mapped")
def test_code_finds_its_constants_among_huge_arrays():
    program = """
held = []
for power in range(2, 12):
    held.append(mmap.mmap(-1, 5 * 2**29, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ))
    print(Compiled(f.log((1.5 * v**power).sum()), [v]).workspace()(np.full(3, 2.0))[0])
"""
    assert printed(program) == pytest.approx(np.log(4.5 * 2.0 ** np.arange(2, 12)))


@pytest.mark.parametrize("links", [43, 301], ids=["nearly the longest undivided", "divided"])
def test_a_long_chain_of_loops_compiles_on_a_thread_with_a_small_stack(links):
    program = f"""
x, turn = v, np.eye(3)[[1, 2, 0]]
for _ in range({links}):
    x = turn @ x
threading.stack_size(512 * 1024)
code = lambda: Compiled((x * np.array([1.0, 10, 100])).sum(), [v]).workspace()
threading.Thread(target=lambda: print(*np.hstack(code()(np.array([1.0, 2, 3]))))).start()
"""
    assert printed(program) == [132, 100, 1, 10]


def test_a_graph_deeper_than_pythons_recursion_limit_compiles():
    a = x = e.placeholder("a")
    for _ in range(3 * sys.getrecursionlimit()):
        x = x + a
    value, slope = Compiled(x, [a]).workspace()(np.array([2.0]))
    assert value == 2 * slope[0] == 2 * (3 * sys.getrecursionlimit() + 1)


def test_code_for_windows_calls_only_functions_that_are_pinned(monkeypatch):
    texts, parse = [], llvm.parse_assembly
    monkeypatch.setattr(llvm, "parse_assembly", lambda text: texts.append(text) or parse(text))
    a, v = e.placeholder("a"), e.placeholder("v", 40)
    functions = (f.exp, f.expm1, f.log, f.log1p, f.sqrt, abs, external.sin, external.cos, external.tan, external.atan)
    output = sum(function(x).sum() for function in functions for x in (a, v[np.arange(9)]))
    Compiled(output, [a, v], processor=Processor(2))
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        windows = llvm.Target.from_triple("x86_64-pc-windows-msvc-elf").create_target_machine(reloc="static", jit=True)
    except RuntimeError:
        pytest.skip("this LLVM writes no code for x86-64")
    assembly = "".join(windows.emit_assembly(parse(text)) for text in texts if text)
    called = set(re.findall(r"movabsq\s+\$([a-z_]\w*)", assembly)) - {"__chkstk"}  # which is Windows's own
    assert called == set(machine.C_FUNCTIONS)
    assert all(map(llvm.address_of_symbol, called))
