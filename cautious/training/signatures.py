"""Know a training file again by its values, under any name and in any format."""

import hashlib
from typing import NamedTuple

import numpy as np

_ROWS = 32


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


def digest(values: np.ndarray) -> str:
    return hashlib.sha256(values.tobytes()).hexdigest()[:16]
