"""Take jobs as lines of JSON, and answer each with one."""

import json
import os
import resource
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

Figures = dict[str, Any]
TINY = {"y": [1.0, 2.5, 1.7, 3.1, 2.2, 0.4]}  # an untimed fit of `y ~ 1` to this loads each tool


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    began = time.perf_counter()
    return call(), time.perf_counter() - began


def peak_megabytes() -> float:
    """Linux's ru_maxrss starts from the parent's, so there the kernel's own record is read."""
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def model_in(folder: str) -> dict[str, Any]:
    return json.loads(Path(folder, "model.json").read_text())


def serve(load: Callable[[], Any], *tasks: Callable[..., Figures]) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever the tool prints goes to the log
    warnings.simplefilter("ignore")
    load()
    print("{}", file=answers, flush=True)
    for line in sys.stdin:
        name, arguments = json.loads(line)
        try:
            figures = {task.__name__: task for task in tasks}[name](**arguments)
        except Exception as error:
            traceback.print_exc()
            figures = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(figures, default=float), file=answers, flush=True)
