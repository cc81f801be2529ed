"""Training rows as points in a space, and how near each other ordinary rows lie."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..novelty.search import nearest
from .significance import DesignEffect
from .tails import UpperTail

# Rounding must not lift a tie over its threshold.
_SLACK = 1e-9
# Rows are near copies within this share of the usual distance between neighbours in training.
_NEAR = 0.2


class Anchors:
    """`points` are a share `sampled` of the training rows. All distances are squared."""

    def __init__(
        self, points: np.ndarray, groups: NDArray[np.int64] | None, sampled: float
    ) -> None:
        self.points, self._groups, self._sampled = points, groups, sampled

    @cached_property
    def distance(self) -> UpperTail:
        """Of an ordinary row's distance to the nearest anchor."""
        return UpperTail.learn(self._spacing[0], slack=_SLACK).extended()

    @cached_property
    def near_copy(self) -> float:
        """The distance within which two rows are near copies."""
        usual = np.median(np.nan_to_num(self._spacing[0], posinf=0.0))
        return max(_NEAR**2 * float(usual), _SLACK)

    @cached_property
    def effect(self) -> DesignEffect:
        """For the scores of whole rows."""
        distances, groups = self._spacing
        return DesignEffect.measure(np.argsort(np.argsort(distances)), groups, self._sampled)

    @cached_property
    def _spacing(self) -> tuple[np.ndarray, NDArray[np.int64] | None]:
        """Each distinct anchor's distance to the next outside its group, and that group."""
        # Copies of a row would make it look as if ordinary rows had very near neighbours.
        distinct, rows = np.unique(self.points, axis=0, return_index=True)
        groups = None if self._groups is None else self._groups[rows]
        apart = rows if groups is None else groups
        return nearest(distinct, distinct, apart, apart)[0], groups
