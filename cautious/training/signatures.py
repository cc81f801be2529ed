"""Know a training file again by its values, under any name and in any format."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

_ROWS = 32
_MIN_ROWS = 8  # fewer may be equal by chance


class Signature(NamedTuple):
    """A file's number of rows, and a hash of the features of `length` rows from row `start`."""

    n_rows: int
    start: int
    length: int
    digest: str


def sign(n_rows: int, source_rows: np.ndarray, values: np.ndarray) -> Signature:
    """Sign a file by the first unbroken run of the rows that training took from it."""
    first = source_rows[:_ROWS]
    length = int((first - first[0] == np.arange(len(first))).sum())
    return Signature(n_rows, int(first[0]), length, digest(values[:length]))


def signed_rows(signatures: Iterable[Signature], values: np.ndarray) -> int:
    """The number of rows of the training file that these first rows of a file repeat, or 0."""
    telling = (one for one in signatures if one.length >= _MIN_ROWS)
    found = (s.n_rows for s in telling if digest(values[s.start : s.start + s.length]) == s.digest)
    return max(found, default=0)


def digest(values: np.ndarray) -> str:
    return hashlib.sha256(values.tobytes()).hexdigest()[:16]
