from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pytest

from credibly.records import RecordError, Stored, from_record, to_record


@dataclass(frozen=True)
class Shape:
    pass


@dataclass(frozen=True)
class Circle(Shape):
    stored_kind = "circle"
    radius: Annotated[float, Stored("r")]


@dataclass(frozen=True)
class Box(Shape):
    stored_kind = "box"
    sides: Annotated[tuple[int, int], Stored("sides")]


@dataclass(frozen=True)
class Drawing:
    shapes: Annotated[Mapping[str, Shape | None], Stored("shapes")]
    scratch: int = 0  # has no key, so isn't saved


DRAWING = Drawing({"a": Circle(np.float64(2)), "b": Box((1, 2)), "c": None})
RECORD = {"shapes": {"a": {"kind": "circle", "r": 2.0}, "b": {"kind": "box", "sides": [1, 2]}, "c": None}}


def test_a_record_has_the_declared_keys_and_reads_back():
    assert to_record(DRAWING) == RECORD and from_record(Drawing, RECORD) == DRAWING


def test_a_class_and_its_fields_can_be_renamed():
    @dataclass(frozen=True)
    class Disc:
        stored_kind = "circle"
        half_width: Annotated[float, Stored("r")]

    assert from_record(Disc, to_record(Circle(2.0))) == Disc(2.0)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ({"kind": "circle"}, r"it\.shapes\.a\.r is missing"),
        ({"kind": "circle", "r": 1, "colour": "red"}, "colour is no part of the format"),
        ({"kind": "circle", "r": "1"}, "r should be of the type float"),
        ({"kind": "star"}, "kind should be one of"),
        ({"kind": "box", "sides": [1]}, "should be a list of 2"),
        ([], "should be a mapping"),
    ],
)
def test_a_record_of_another_form_is_refused(shape, message):
    with pytest.raises(RecordError, match=message):
        from_record(Drawing, {"shapes": {"a": shape}}, "it")
