"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from credibly.errors import ArgumentError, FileError

PathLike: TypeAlias = str | os.PathLike[str]


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in str(os.fspath(path)):
        raise ArgumentError(f"A file is named by text or a Path, not {path!r:.60}.")
    return Path(path).expanduser()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the path's place once it is complete. Its folder is made if need be."""
    path = path.resolve()
    if os.path.exists(path) and not path.is_file():
        raise FileError(f"{path} is a folder or a device. Name a file.")
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise FileError(f"{path} can't be written: {error.strerror or error}.") from None
    finally:
        if os.path.exists(draft):
            draft.unlink()
