"""Bring a fit saved in an earlier format up to the present one. It keeps the meaning that it was sampled with."""

from collections.abc import Callable

from credibly.records import Record
from credibly.storage.format_1 import from_format_1

# Each gives a fit's record in the format after that of its key.
MIGRATIONS: dict[int, Callable[[Record], Record]] = {1: from_format_1}


def migrated(record: Record, version: int) -> Record:
    while version in MIGRATIONS:
        record, version = MIGRATIONS[version](record), version + 1
    return record
