"""Random streams that depend on what is being computed, as well as on the seed.

Two fits that drew the same random numbers would have correlated draws, and their difference would look far surer than
it is. So would two predictions. The seed is therefore mixed with a fingerprint of the model and the data.
"""

import hashlib
import json

import numpy as np

LANES = 1021  # a prime, so that a design's repeating pattern doesn't line up with it


def _condensed(value: object) -> object:
    """An array as a short text, and a NumPy number as a Python one."""
    if isinstance(value, np.generic):
        return value.item()
    words = np.ascontiguousarray(value, dtype=np.float64).ravel().view(np.uint64)
    # Summing first is several times quicker than hashing a long column. Halves are summed apart, since whole numbers
    # differ only in their high bits, which would overflow.
    whole, halves = len(words) - len(words) % LANES, words.view(np.uint32)
    sums = halves[: 2 * whole].reshape(-1, 2 * LANES).sum(axis=0, dtype=np.uint64) if whole else words[:0]
    return hashlib.sha256(sums.tobytes() + words[whole:].tobytes()).hexdigest()


def fingerprint(*parts: object) -> int:
    """A number that changes with any of these JSON values and arrays."""
    text = json.dumps(parts, default=_condensed, sort_keys=True)
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:16])


def stream(*parts: object) -> np.random.Generator:
    """Random numbers that are independent of those for any other parts."""
    return np.random.default_rng(fingerprint(*parts))
