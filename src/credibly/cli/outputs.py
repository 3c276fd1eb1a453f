"""Where results go: files checked before any work is done, JSON and progress."""

import json
import math
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from credibly.atomic import as_path
from credibly.cli.inputs import Flags
from credibly.errors import FileError


def _same(first: Path, second: Path) -> bool:
    return first.resolve() == second.resolve() or (first.exists() and second.exists() and first.samefile(second))


def require_writable(flags: Flags, outputs: tuple[str, ...], inputs: Iterable[str]) -> None:
    """Refuse an output that can't be written, or that would replace an input or another output.

    `outputs` names flags, and `inputs` lists the files that the command reads.
    """
    taken = [(as_path(file), "an input") for file in inputs]
    for name in (name for name in outputs if flags.get(name) is not None):
        path, label = as_path(flags[name]), f"--{name} {flags[name]!r}"
        try:
            for other, role in taken:
                if _same(path, other):
                    raise FileError(f"{label} is also {role}, which it would replace. Choose another name.")
            if path.exists() and not path.is_file():
                raise FileError(f"{label} is a folder or a device. Name the file to write.")
            folder = next(parent for parent in path.resolve().parents if parent.exists())
        except (OSError, RuntimeError) as error:
            raise FileError(f"{label} can't be written: {getattr(error, 'strerror', error)}.") from None
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise FileError(f"{label} can't be written: {str(folder)!r} isn't a folder that you can write to.")
        taken.append((path, f"the file of --{name}"))


def _finite(value: object) -> object:
    if isinstance(value, Mapping):
        return {str(key): _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(value: object) -> str:
    """JSON has no NaN or infinity, so those become null."""
    return json.dumps(_finite(value), indent=2, allow_nan=False, default=str)


def progress(flags: Flags, message: str) -> None:
    if not flags.get("quiet"):
        print(message, file=sys.stderr, flush=True)
