"""Turn LLVM's text into machine code for this processor."""

import ctypes
import os
import threading
from dataclasses import dataclass
from functools import cache

import llvmlite.binding as llvm

LOCK = threading.RLock()  # LLVM's global context serves one thread at a time
C_FUNCTIONS = ("exp", "expm1", "log", "log1p", "sin", "cos", "tan", "atan", "memcpy", "memset")


@dataclass(frozen=True)
class Processor:
    """What to compile for. `lanes` doubles fill one of its vector registers."""

    lanes: int
    name: str = ""
    features: str = ""


@cache
def _target() -> llvm.Target:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # Left to itself, LLVM takes a name from whichever library it meets first. Windows often has several C runtimes.
    library = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
    for name in C_FUNCTIONS:
        llvm.add_symbol(name, ctypes.cast(library[name], ctypes.c_void_p).value)
    return llvm.Target.from_triple(llvm.get_process_triple())


@cache
def host() -> Processor:
    features = llvm.get_host_cpu_features()
    lanes = 8 if features.get("avx512f") else 4 if features.get("avx") else 2
    return Processor(lanes, llvm.get_host_cpu_name(), features.flatten())


def _machine(processor: Processor, optimisation_level: int) -> llvm.TargetMachine:
    """A target machine with Numba's settings for MCJIT, which is tested on every platform. JITLink isn't.

    Beside a large array, code and its constants may land over 2 GB apart. This code model reaches any address.
    """
    relocation = {"x86-64": "static", "ppc64le": "pic"}.get(_target().name, "default")
    return _target().create_target_machine(
        processor.name, processor.features, optimisation_level, relocation, "jitdefault", jit=True
    )


_code_generator = cache(_machine)  # its first use is slow, and an engine would destroy it


class Code:
    """One compiled function, named `run` in its text. Its memory is freed with this object.

    At optimisation level 0 it compiles in half the time of level 1, and takes up to twice as long to run.
    """

    def __init__(self, text: str, processor: Processor, *, optimisation_level: int = 1) -> None:
        with LOCK:
            image = _code_generator(processor, optimisation_level).emit_object(llvm.parse_assembly(text))
            self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(processor, optimisation_level))
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(image))
            self._engine.finalize_object()
            self.address: int = self._engine.get_function_address("run")
