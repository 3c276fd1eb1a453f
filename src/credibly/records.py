"""Turn frozen dataclasses into JSON values and arrays, and back, under the keys that their fields declare.

A field that is saved names its key in its annotation, as in `knot: Annotated[float, Stored("knot")]`. The key belongs
to the file format and the field's name to the code, so renaming a field changes no file. Reading is strict: a key that
is missing or unknown, or a value of another type, is an error.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAlias, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np

# JSON values and arrays, in a shape that only the reader of each part knows.
Record: TypeAlias = Any
Item = TypeVar("Item")
KIND = "kind"  # the key that holds a class's `stored_kind`, where a field may hold one of several classes


class RecordError(ValueError):
    """A record doesn't have the form that its class declares."""


@dataclass(frozen=True)
class Stored:
    """A field's key in the file. `write` and `read` convert a value whose annotation doesn't say how to."""

    key: str
    write: Callable[[Record], Record] | None = None
    read: Callable[[Record], object] | None = None


@cache
def _stored_fields(cls: type) -> list[tuple[str, object, Stored]]:
    """Each saved field's name, type and declaration. A field without a `Stored` must have a default."""
    hints = get_type_hints(cls, include_extras=True)
    annotated = ((each.name, get_args(hints[each.name])) for each in fields(cls))
    return [(name, args[0], args[-1]) for name, args in annotated if args and isinstance(args[-1], Stored)]


def to_record(value: object) -> Record:
    """A class with the methods `state` and `from_state` converts itself."""
    if hasattr(value, "from_state") and hasattr(value, "state"):
        return value.state()
    if is_dataclass(value):
        record = {KIND: value.stored_kind} if hasattr(value, "stored_kind") else {}
        for name, _, stored in _stored_fields(cast(type, type(value))):
            record[stored.key] = (stored.write or to_record)(getattr(value, name))
        return record
    if isinstance(value, Mapping):
        return {key: to_record(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_record(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def from_record(cls: type[Item], record: Record, place: str = "the record") -> Item:
    """The inverse of `to_record`. `place` names the record in errors."""
    return cast(Item, _read(cls, record, place))


def _read(kind: object, record: Record, place: str) -> object:
    origin, args = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _read(args[0], record, place)
    if origin in (Union, UnionType):
        return _read_one_of(args, record, place)
    if origin is Literal:
        _require(record in args, place, f"one of {args}")
        return record
    if origin in (tuple, list):
        _require(isinstance(record, list | tuple), place, "a list")
        kinds = args[:1] * len(record) if origin is list or args[-1] is ... else args
        _require(len(kinds) == len(record), place, f"a list of {len(kinds)}")
        return origin(_read(each, item, place) for each, item in zip(kinds, record, strict=True))
    if origin in (Mapping, dict):
        _require(isinstance(record, dict), place, "a mapping")
        return {key: _read(args[1], item, f"{place}.{key}") for key, item in record.items()}
    assert isinstance(kind, type), f"{kind} can't be stored"
    if hasattr(kind, "from_state"):
        return kind.from_state(record)
    if is_dataclass(kind):
        return _read_dataclass(kind, record, place)
    if kind is float and type(record) is int:
        return float(record)
    _require(isinstance(record, kind), place, f"of the type {kind.__name__}")
    return record


def _read_one_of(kinds: tuple[object, ...], record: Record, place: str) -> object:
    if record is None and NoneType in kinds:
        return None
    *others, last = (kind for kind in kinds if kind is not NoneType)
    for kind in others:
        try:
            return _read(kind, record, place)
        except RecordError:
            if isinstance(record, dict) and record.get(KIND) == getattr(kind, "stored_kind", KIND):
                raise
    return _read(last, record, place)


def _with_subclasses(cls: type) -> Iterator[type]:
    yield cls
    subclasses: list[type] = cls.__subclasses__()
    for subclass in subclasses:
        yield from _with_subclasses(subclass)


def _read_dataclass(cls: type, record: Record, place: str) -> object:
    _require(isinstance(record, dict), place, "a mapping")
    record = dict(record)
    if kinds := {vars(each)["stored_kind"]: each for each in _with_subclasses(cls) if "stored_kind" in vars(each)}:
        _require(record.get(KIND) in kinds, f"{place}.{KIND}", f"one of {list(kinds)}")
        cls = kinds[record.pop(KIND)]
    values = {}
    for name, kind, stored in _stored_fields(cls):
        if stored.key not in record:
            raise RecordError(f"{place}.{stored.key} is missing")
        item = record.pop(stored.key)
        values[name] = stored.read(item) if stored.read else _read(kind, item, f"{place}.{stored.key}")
    for key in record:
        raise RecordError(f"{place}.{key} is no part of the format")
    return cls(**values)


def _require(holds: bool, place: str, expected: str) -> None:
    if not holds:
        raise RecordError(f"{place} should be {expected}")
