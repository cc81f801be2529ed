"""The distance feature of a tuned model of format 1. Nothing fits it any more,
and every number here is part of that format."""

from dataclasses import dataclass

import numpy as np

from ..._native.named_arrays import NamedArrays, stored
from ...novelty.search import nearest

# From `edge` to `far` the width has a gentle part, which ranks unusual rows but seldom changes
# their sets, and a steep one (the eighth power), which by `far` outweighs any evidence.
GENTLE_WIDTH, STEEP_WIDTH = 8.0, 1000.0
FARTHEST = 1e7
UNSEEN_CATEGORY_WIDTH = 2.0


@dataclass(frozen=True)
class DistanceFeature(NamedArrays):
    """Distances are to the nearest anchor, in standard deviations."""

    inverse_scales: np.ndarray = stored("stretch")  # from scaled values to standard deviations
    anchors: np.ndarray = stored("anchors")  # positions among the training rows
    edge: float = stored("edge")  # where the widening starts
    far: float = stored("far")

    def distances(self, scaled: np.ndarray, scaled_anchors: np.ndarray) -> np.ndarray:
        return np.sqrt(
            nearest(scaled * self.inverse_scales, scaled_anchors * self.inverse_scales)[0]
        )

    def widths(self, gaps: np.ndarray, unseen: np.ndarray | int = 0) -> np.ndarray:
        """The standard deviation added to each row's margins."""
        beyond = np.clip((gaps - self.edge) / (self.far - self.edge), 0.0, FARTHEST)
        # Squares, since NumPy's power may round by the position in an array.
        width = GENTLE_WIDTH * beyond + STEEP_WIDTH * np.square(np.square(np.square(beyond)))
        return np.sqrt(width * width + UNSEEN_CATEGORY_WIDTH**2 * unseen)
