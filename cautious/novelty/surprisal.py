"""Scores of any scale, as how rare they are among held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._native.named_arrays import NamedArrays, stored

# The last knot has this many rows beyond it, or this share if that is more.
_TAIL_ROWS, _TAIL_SHARE = 1, 0.005
_KNOTS, _FARTHEST = 21, 1e4


@dataclass(frozen=True)
class Surprisal(NamedArrays):
    """Maps a score to its surprisal: −ln of the share of held-out rows that score higher."""

    values: np.ndarray = stored("values")
    scores: np.ndarray = stored("scores")

    @classmethod
    def fit(cls, held_out: np.ndarray) -> Self:
        """Past the last knot the tail is exponential, at the rate of the upper half."""
        ordered, n_rows = np.sort(held_out.astype(np.float64)), len(held_out)
        shares = np.geomspace(1, max(_TAIL_SHARE, _TAIL_ROWS / n_rows), _KNOTS)
        values = np.unique(ordered[np.rint(n_rows * (1 - shares)).astype(int).clip(max=n_rows - 1)])
        below, upto = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
        scores = -np.log(1 - (below + upto) / (2 * n_rows))
        if len(values) < 3:
            return cls(values, scores)
        middle = min(int(np.searchsorted(scores, np.log(2))), len(values) - 2)
        scale = (values[-1] - values[middle]) / (scores[-1] - scores[middle])
        return cls(
            np.r_[values, values[-1] + _FARTHEST * scale], np.r_[scores, scores[-1] + _FARTHEST]
        )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.values, self.scores)


@dataclass(frozen=True)
class JointSurprisal(NamedArrays):
    """One surprisal from several scores: that of the sum of theirs, as in Fisher's method."""

    each: tuple[Surprisal, ...] = stored("each")
    together: Surprisal = stored("together")

    @classmethod
    def fit(cls, held_out: Sequence[np.ndarray]) -> Self:
        each = tuple(Surprisal.fit(scores) for scores in held_out)
        return cls(each, Surprisal.fit(_total(each, held_out)))

    def __call__(self, scores: Sequence[np.ndarray]) -> np.ndarray:
        return self.together(_total(self.each, scores))


def _total(tails: tuple[Surprisal, ...], scores: Sequence[np.ndarray]) -> np.ndarray:
    return np.sum([tail(own) for tail, own in zip(tails, scores, strict=True)], axis=0)
