"""Each row's most probable group of classes, and a promise for the rows that `accept` leaves.

The promise is calibrated on those rows alone, so it stands by itself (Mortier et al. 2025 do the
like for conformal sets).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._native.named_arrays import NamedArrays, stored
from ..columns.class_table import Groups
from ..metrics import EPISTEMIC
from .acceptance import Acceptance
from .decisions import Decisions

_MAX_CELLS = 3_000_000  # rows × classes that a model keeps, at two bytes each


def best_groups(probabilities: np.ndarray, groups: Groups) -> tuple[np.ndarray, np.ndarray]:
    """For probabilities (n, M), the code of each row's most probable group, and its probability."""
    order = np.argsort(groups.codes, kind="stable")
    starts = np.searchsorted(groups.codes[order], np.arange(len(groups.names)))
    sums = np.add.reduceat(probabilities[:, order], starts, axis=1, dtype=np.float64)
    return sums.argmax(axis=1), sums.max(axis=1).clip(max=1.0)


@dataclass(frozen=True)
class GroupCalibration(NamedArrays):
    """The calibration rows of `Acceptance` with all their probabilities, since a newer table of
    classes may bring other groups, and a night another threshold for `accept`."""

    probabilities: np.ndarray = stored("probabilities")  # float16 (n, M)
    codes: np.ndarray = stored("codes")  # of the true class; negative if the model lacks it
    own: np.ndarray = stored("own")  # the probability of the prediction, which `accept` goes by
    weights: np.ndarray | None = stored("weights", None)
    units: np.ndarray | None = stored("units", None)

    @classmethod
    def of(
        cls,
        answers: Sequence[tuple[Decisions, np.ndarray]],
        n_classes: int,
        codes: np.ndarray,
        weights: np.ndarray | None,
        units: np.ndarray | None,
    ) -> Self:
        """From the answers on n rows, in blocks that each come with the codes of the classes that
        their fit knew, and the rows' true classes, weights and units."""
        probabilities = np.zeros((len(codes), n_classes), np.float16)
        own, is_epistemic, start = np.empty(len(codes)), np.empty(len(codes), bool), 0
        for block, known in answers:
            place = slice(start, start := start + len(block.prediction))
            probabilities[place, known] = block.probabilities
            own[place] = block.probability
            is_epistemic[place] = block.reason == EPISTEMIC
        rows = np.flatnonzero(~is_epistemic)[:: probabilities.size // _MAX_CELLS + 1]
        weights, units = (None if part is None else part[rows] for part in (weights, units))
        return cls(probabilities[rows], codes[rows], own[rows], weights, units)

    def acceptance(self, groups: Groups, class_threshold: float) -> Acceptance:
        """Of the groups, among the rows under the threshold of `accept`."""
        chosen, probability = best_groups(self.probabilities, groups)
        is_right = (self.codes >= 0) & (groups.codes[self.codes.clip(min=0)] == chosen)
        rows = np.flatnonzero(self.own < class_threshold)
        rows = rows[np.argsort(-probability[rows], kind="stable")]
        weights, units = (
            None if part is None else part[rows] for part in (self.weights, self.units)
        )
        return Acceptance(
            probability[rows], is_right[rows], len(rows), weights=weights, units=units
        )
