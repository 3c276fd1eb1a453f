"""The file that holds a fit: a zip of one JSON document and NumPy arrays, with no pickle."""

import hashlib
import json
import zipfile
from pathlib import Path

import numpy as np

from credibly.atomic import replacing
from credibly.errors import CrediblyError, FileError
from credibly.memory import require_memory
from credibly.records import Record

FORMAT, DOCUMENT = "credibly fit", "fit.json"
MOST_INFLATION, SMALL = 20, 2**24  # credibly compresses nothing, but a user may zip the file again
LARGEST_DOCUMENT = 2**28


def _split(record: Record) -> tuple[Record, list[np.ndarray]]:
    """The record as plain JSON values, and the arrays that those refer to by number."""
    arrays: list[np.ndarray] = []

    def refer(value: Record) -> Record:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"{type(value).__name__} can't be saved")
        arrays.append(np.asarray(value, order="C"))
        return {"$array": len(arrays) - 1}

    return json.loads(json.dumps(record, default=refer)), arrays


def _digest(plain: Record, arrays: list[np.ndarray]) -> str:
    digest = hashlib.sha256(
        json.dumps([plain, [[each.dtype.str, each.shape] for each in arrays]], sort_keys=True).encode()
    )
    for array in arrays:
        digest.update(np.ravel(array).view(np.uint8).data)
    return digest.hexdigest()


def digest(record: Record) -> str:
    return _digest(*_split(record))


def write(path: Path, version: int, record: Record) -> None:
    plain, arrays = _split(record)
    document = {
        "format": FORMAT,
        "version": version,
        "arrays": len(arrays),
        "sha256": _digest(plain, arrays),
        "fit": plain,
    }
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(DOCUMENT, json.dumps(document))
        for number, array in enumerate(arrays):
            with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read(path: Path, newest: int) -> tuple[int, Record]:
    """The file's format version, which may be at most `newest`, and the fit's record."""
    try:
        if path.exists() and not path.is_file():
            raise FileError(f"{path} is a folder or a device. Name a file.")
        file = path.open("rb")
    except OSError as error:
        raise FileError(f"{path} can't be read: {error.strerror}.") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            return _read(archive, path, newest)
    except CrediblyError:
        raise
    except Exception as error:  # damaged bytes fail in a dozen ways, in zipfile, zlib, json and NumPy
        raise damaged(path, error) from None


def damaged(path: Path, cause: object) -> FileError:
    return FileError(
        f"{path} is damaged, or isn't a saved fit ({cause!s:.200}). It was left as it is: move it, or use another name."
    )


def _read(archive: zipfile.ZipFile, path: Path, newest: int) -> tuple[int, Record]:
    members = archive.infolist()
    unpacked, packed = sum(each.file_size for each in members), path.stat().st_size
    if unpacked > SMALL + MOST_INFLATION * packed or archive.getinfo(DOCUMENT).file_size > LARGEST_DOCUMENT:
        raise damaged(path, f"it unpacks to {unpacked:,} bytes, and the limit is {MOST_INFLATION} times its size")
    require_memory(unpacked / 8, f"The fit in {path}", "Load it on a machine with more memory.")
    document = json.loads(archive.read(DOCUMENT))
    if document["format"] != FORMAT:
        raise damaged(path, "it names another format")
    if document["version"] > newest:
        raise FileError(
            f"{path} was saved by a newer credibly (format {document['version']}; this one reads up to {newest}). "
            "It was left as it is: upgrade credibly to open it."
        )
    names = (f"arrays/{number}.npy" for number in range(document["arrays"]))
    arrays = [np.lib.format.read_array(archive.open(name), allow_pickle=False) for name in names]
    if _digest(document["fit"], arrays) != document["sha256"]:
        raise damaged(path, "its contents have changed since it was saved")

    def joined(item: dict[str, Record]) -> Record:
        return arrays[item["$array"]] if item.keys() == {"$array"} else item

    if document["version"] not in range(1, newest + 1):
        raise damaged(path, "it names no version of the format")
    return document["version"], json.loads(json.dumps(document["fit"]), object_hook=joined)
