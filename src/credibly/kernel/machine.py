"""Turn LLVM's text into machine code for this processor."""

import itertools
import os
import threading
from dataclasses import dataclass
from functools import cache
from typing import Any

import llvmlite.binding as llvm

LOCK = threading.RLock()  # LLVM's global context serves one thread at a time
_serial = itertools.count()


@dataclass(frozen=True)
class Processor:
    """What to compile for. `lanes` doubles fill one of its vector registers."""

    lanes: int
    name: str = ""
    features: str = ""


@cache
def _linker() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.create_lljit_compiler()


@cache
def host() -> Processor:
    features = llvm.get_host_cpu_features()
    lanes = 8 if features.get("avx512f") else 4 if features.get("avx") else 2
    return Processor(lanes, llvm.get_host_cpu_name(), features.flatten())


@cache
def _code_generator(processor: Processor, hasty: bool) -> Any:
    target = llvm.Target.from_triple(llvm.get_process_triple())
    model = "jitdefault" if os.name == "nt" else "small"  # which makes llvmlite choose ELF, as its linker needs there
    return target.create_target_machine(processor.name, processor.features, 0 if hasty else 1, "pic", model)


class Code:
    """One compiled function, named `run` in its text. Its memory is freed with this object.

    Hasty code compiles in half the time, and takes up to twice as long to run.
    """

    def __init__(self, text: str, processor: Processor, *, hasty: bool = False) -> None:
        with LOCK:
            linker = _linker()
            image = _code_generator(processor, hasty).emit_object(llvm.parse_assembly(text))
            library = llvm.JITLibraryBuilder().add_object_img(image).add_current_process().export_symbol("run")
            self._library = library.link(linker, f"credibly{next(_serial)}")
            self.address: int = self._library["run"]
