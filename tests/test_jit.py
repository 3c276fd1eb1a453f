"""Numba's code on disk is used while its source stands, and never after."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import credibly

PACKAGE = Path(credibly.__file__).parent
MODULES = {
    "__init__.py": "",
    "inner/__init__.py": "",
    "inner/constants.py": "SHIFT = 1\n",
    "callee.py": """
from credibly.inner import constants
from credibly.jit import jit

@jit
def callee(x):
    return 10 * x + constants.SHIFT
""",
    "caller.py": """
import ctypes
from credibly.callee import callee
from credibly.jit import CFunction, jit

@jit
def caller(x):
    return callee(x)

def plain(x):
    return callee(x)

by_address = CFunction(plain, "i8(i8)")
from_c = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(by_address.address)
print(caller(2), from_c(2), len(caller.stats.cache_hits))
""",
    "unrelated.py": "",
}


def test_an_upgrade_takes_effect_whichever_file_it_changes(tmp_path):
    package = tmp_path / "credibly"
    (package / "inner").mkdir(parents=True)
    shutil.copy(PACKAGE / "jit.py", package)
    for name, text in MODULES.items():
        (package / name).write_text(text)

    def run_after_writing(name, text):
        (package / name).write_text(text)
        command = [sys.executable, "-B", "-c", "import credibly.caller"]
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout.split()

    assert run_after_writing("unrelated.py", "") == ["21", "21", "0"]
    assert run_after_writing("unrelated.py", "EDITED = True") == ["21", "21", "1"]
    assert run_after_writing("callee.py", MODULES["callee.py"].replace("10", "20")) == ["41", "41", "0"]
    assert run_after_writing("inner/constants.py", "SHIFT = 2\n") == ["42", "42", "0"]


def test_the_source_is_written_so_that_the_key_covers_it():
    for path in PACKAGE.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        assert "\nfrom ." not in text, f"{path.name} has a relative import"
        assert path.name == "jit.py" or not any(word in text for word in ("njit", "cfunc", "numba.jit")), path.name
