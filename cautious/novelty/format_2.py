"""The widths of a default model of format 2, from fixed curves. Nothing fits these any more, and
every number here is part of that format."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._native.named_arrays import NamedArrays, stored
from .surprisal import JointSurprisal, Surprisal


@dataclass(frozen=True)
class Curves(NamedArrays):
    """Its tails give normal scores."""

    outliers: tuple[JointSurprisal, ...] = stored(
        "strangeness"
    )  # for each source, then the distances
    ambiguity: JointSurprisal = stored("ambiguity")
    rank: Surprisal = stored("rank")

    def widths(
        self,
        groups: Sequence[Sequence[np.ndarray]],
        ambiguity: Sequence[np.ndarray],
        severity: np.ndarray,
        leads: np.ndarray,
    ) -> np.ndarray:
        each = [tail(group) for tail, group in zip(self.outliers, groups, strict=True)]
        outlier = np.max(each, axis=0) - 0.4 * np.log(len(each)) if each else 0.0
        rank = self.rank(self.ambiguity(ambiguity) + outlier)
        return (
            np.interp(rank, (-3.0, 0.0, 2.0, 3.0, 8.0), (0.03, 0.14, 0.33, 0.43, 0.7)) * leads
            + np.interp(outlier, (1.4, 2.0, 2.8, 4.0, 8.0), (0.0, 1.1, 1.6, 4.0, 20.0))
            + 1.5 * np.square(np.square(severity.clip(0, 100))) * (leads + 2)
        )
