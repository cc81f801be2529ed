"""The four relations that a pair of classes can have."""

from enum import IntEnum

import numpy as np


class Relation(IntEnum):
    """In the order that the tie rule prefers them. Results hold the names, in lower case."""

    INCOMPARABLE = 0
    INDIFFERENT = 1
    FIRST_PREFERRED = 2
    SECOND_PREFERRED = 3


_BY_DIRECTIONS = np.array(
    [
        [Relation.INCOMPARABLE, Relation.SECOND_PREFERRED],
        [Relation.FIRST_PREFERRED, Relation.INDIFFERENT],
    ],
    dtype=np.int8,
)


def relations_of(forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    """Each pair's `Relation`, from whether the first class is at least the second, and back."""
    return _BY_DIRECTIONS[forward.astype(np.int8), backward.astype(np.int8)]
