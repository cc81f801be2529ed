"""The distance feature, which is 0 on every training row and grows away from them.

Only the penalty holds its coefficient, so it widens the range of plausible margins. Without it, a
row far from all data would get the bland scores of an overlap, or a linear model's false certainty.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._native.named_arrays import NamedArrays, stored
from .distances import distances, nearest, pad_anchors

# The share of ordinary rows that get no widening at all.
ORDINARY_SHARE = 0.9
# From `edge` to `far` the width has a gentle part, which ranks unusual rows but seldom changes
# their sets, and a steep one (the eighth power), which by `far` outweighs any evidence.
GENTLE_WIDTH, STEEP_WIDTH = 8.0, 1000.0
FARTHEST = 1e7
UNSEEN_CATEGORY_WIDTH = 2.0


@dataclass(frozen=True)
class Novelty(NamedArrays):
    """Distances are to the nearest anchor, in standard deviations."""

    stretch: np.ndarray = stored("stretch")  # (width,): from scaled values to standard deviations
    anchors: np.ndarray = stored("anchors")  # positions among the training rows
    edge: float = stored("edge")  # where the widening starts
    far: float = stored("far")

    @classmethod
    def fit(
        cls, scaled: np.ndarray, stretch: np.ndarray, anchors: np.ndarray, folds: np.ndarray
    ) -> Self:
        """Take the scale from how far the anchors are from those of other folds."""
        gaps = held_out_distances(scaled, stretch, anchors, folds, anchors)
        typical, edge, rare = np.quantile(gaps, [0.5, ORDINARY_SHARE, 0.99])
        # A move of 8 standard deviations counts as far. In many columns it adds at a right angle
        # to the usual gap; in few, part of it is spent crossing the data. Either way, far
        # must lie well beyond the gaps of ordinary rows.
        far = max(min(np.hypot(typical, 8.0), edge + 5.0), rare + min(rare / 4, rare - typical))
        return cls(stretch, anchors, float(edge), float(far))

    def distances(self, scaled: np.ndarray, scaled_anchors: np.ndarray) -> np.ndarray:
        anchors = pad_anchors(scaled_anchors * self.stretch)
        return np.sqrt(nearest(scaled * self.stretch, anchors)[:, 0])

    def widths(self, gaps: np.ndarray, unseen: np.ndarray | int = 0) -> np.ndarray:
        """The standard deviation added to each row's margins."""
        beyond = np.clip((gaps - self.edge) / (self.far - self.edge), 0.0, FARTHEST)
        # Squares, since NumPy's power may round by the position in an array.
        width = GENTLE_WIDTH * beyond + STEEP_WIDTH * np.square(np.square(np.square(beyond)))
        return np.sqrt(width * width + UNSEEN_CATEGORY_WIDTH**2 * unseen)


def held_out_distances(
    scaled: np.ndarray,
    stretch: np.ndarray,
    anchors: np.ndarray,
    folds: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """The distance from each of the training `rows` to the nearest anchor of another fold."""
    stretched = pad_anchors(scaled[anchors] * stretch)
    squares = distances(scaled[rows] * stretch, stretched, len(anchors), False)
    squares[folds[rows][:, None] == folds[anchors]] = np.inf
    least = squares.min(axis=1)
    return np.sqrt(np.where(np.isfinite(least), least, 0.0))
