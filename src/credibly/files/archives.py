"""Opening a data file, which may be compressed or lie in a zip archive."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from credibly.errors import DataError
from credibly.files.options import Options
from credibly.memory import free_bytes

MOST_BYTES = 2_000_000_000
_MEMORY_PER_BYTE = 15  # Reading takes 5 times the size of the text, and more where the cells are short.
# Compression is known by its first bytes, since R compresses its files without saying so in their names.
_OPENERS = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, rb"\xfd7zXZ": lzma.open}
_DAMAGE = (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_NOT_DATA = r"(?i)/$|(^|/)(\.|__MACOSX|readme|licen[cs]e)|\.(pdf|docx?|html?|md|json|r|do|sps|sas|sas7bcat)$"


@dataclass(frozen=True)
class DataFile:
    """A file's unpacked content, and its name without the ending of any compression."""

    content: bytes
    name: PurePosixPath
    folder: Path
    archive: zipfile.ZipFile | None

    @property
    def source(self) -> str:
        return repr(self.name.name)

    @property
    def ending(self) -> str:
        return self.name.suffix.lower()

    def neighbour(self, name: str) -> bytes | None:
        """The content of another file in the same archive or the same folder, if there is one."""
        if self.archive and (member := str(self.name.with_name(name))) in self.archive.namelist():
            return _member(self.archive, member)
        return (self.folder / name).read_bytes() if (self.folder / name).is_file() else None


def open_file(path: Path, options: Options) -> DataFile:
    if not path.exists() or path.is_dir():
        problem = f"{str(path)!r} is a folder" if path.is_dir() else f"There is no file {str(path)!r}"
        raise DataError(f"{problem}. Check the data file's name and folder.")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise DataError(f"{str(path)!r} can't be opened: {error.strerror}. Close it if it is open elsewhere.") from None
    name, archive = path.name, None
    try:
        if path.suffix.lower() == ".zip":
            archive = zipfile.ZipFile(io.BytesIO(content))
            name = _chosen_member(archive, repr(path.name), options)
            content = _member(archive, name)
        content = _decompressed(content, name)
    except DataError:
        raise
    except _DAMAGE as error:
        raise DataError(f"{path.name!r} can't be unpacked ({error}). Unpack it yourself, or fetch it again.") from None
    return DataFile(content, PurePosixPath(re.sub(r"(?i)\.(gz|bz2|xz)$", "", name)), path.parent, archive)


def _chosen_member(archive: zipfile.ZipFile, source: str, options: Options) -> str:
    """The archive's file that `sheet` names. If there is only one file, `sheet` names one of its sheets instead."""
    names = [name for name in archive.namelist() if not re.search(_NOT_DATA, name)]
    if len(names) == 1 and options.sheet != names[0]:
        return names[0]
    name = options.choose(names, names, "file", source)
    options.sheet = None
    return name


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    size = archive.getinfo(name).file_size
    _check_size(size, _size_limit(), name)
    with archive.open(name) as stream:
        return stream.read(size + 1)  # A damaged archive may hold more than it states.


def _decompressed(content: bytes, name: str) -> bytes:
    for signature, opener in _OPENERS.items():
        if re.match(signature, content):
            limit = _size_limit()
            content = opener(io.BytesIO(content)).read(limit + 1)  # type: ignore[operator]
            _check_size(len(content), limit, name)
    return content


def _size_limit() -> int:
    return int(min(MOST_BYTES, free_bytes() / _MEMORY_PER_BYTE))


def _check_size(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise DataError(
            f"{name!r} unpacks to over {limit / 1e6:,.0f} MB, which may not fit in memory. "
            "Unpack it yourself, or save only the rows and columns that you need."
        )
