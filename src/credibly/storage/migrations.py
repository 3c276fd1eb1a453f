"""Bring a fit saved in an earlier format up to the present one. It keeps the meaning that it was sampled with."""

from collections.abc import Callable

from credibly.records import Record
from credibly.storage.format_1 import from_format_1

# By the format that they read. Each gives the fit's record in the present format.
MIGRATIONS: dict[int, Callable[[Record], Record]] = {1: from_format_1}


def migrated(record: Record, version: int) -> Record:
    return MIGRATIONS[version](record) if version in MIGRATIONS else record
