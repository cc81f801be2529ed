"""What later nights can learn from: a bounded sample of a night's rows, with their labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..metrics import EPISTEMIC, UNLABELLED
from .audit import THROUGH, Strata
from .decisions import Decisions

_FEWEST_ROWS, _MOST_ROWS, _CELLS = 1000, 4000, 250_000
_LEAST_LOG_PROBABILITY = -30.0


def sample_share(n_rows: int, n_classes: int) -> float:
    """Of a night's rows. It is at least the default audit's, so the sample holds that audit."""
    return min(max(_CELLS // n_classes, _FEWEST_ROWS), _MOST_ROWS) / max(n_rows, 1)


def sample_type(n_classes: int) -> np.dtype:
    return np.dtype(
        [
            ("row_id", "<i8"),
            ("label", "<i4"),  # a class code
            ("prediction", "<i4"),
            ("probability", "<f8"),  # of the prediction, as the night gave it
            ("is_epistemic", "?"),
            ("through", "?"),  # the stratum
            ("audit", "?"),
            ("uncorrected", "<f2", (n_classes,)),  # log probabilities
            ("conformal_set", "?", (n_classes,)),  # empty if the model gives none
        ]
    )


def sample_rows(
    decisions: Decisions, at: np.ndarray, row_ids: np.ndarray, labels: np.ndarray, audit: np.ndarray
) -> np.ndarray:
    """Records of `sample_type` for the rows at the positions `at` in the other arguments."""
    assert decisions.uncorrected is not None
    rows = np.zeros(len(at), sample_type(decisions.sets.shape[1]))
    rows["row_id"], rows["label"], rows["audit"] = row_ids[at], labels[at], audit[at]
    rows["prediction"] = decisions.prediction[at]
    rows["probability"] = decisions.probabilities[at, rows["prediction"]]
    rows["is_epistemic"] = decisions.reason[at] == EPISTEMIC
    is_single = decisions.sets[at].sum(axis=1) == 1
    rows["through"] = is_single if decisions.accept is None else decisions.accept[at]
    rows["uncorrected"] = np.maximum(decisions.uncorrected[at], _LEAST_LOG_PROBABILITY)
    if decisions.conformal_sets is not None:
        rows["conformal_set"] = decisions.conformal_sets[at]
    return rows


@dataclass(frozen=True)
class PastNight:
    rows: np.ndarray  # of `sample_type`, by ascending `row_id`
    n_rows: int  # of the whole night
    promise: float | None = None  # the accuracy that its accepted rows were promised
    is_own: bool = True  # False if another version of the model scored it

    def labelled(self, row_ids: np.ndarray, labels: np.ndarray) -> Self:
        """With these class codes for those of these rows that the sample has."""
        _, here, there = np.intersect1d(self.rows["row_id"], row_ids, return_indices=True)
        rows = self.rows.copy()
        rows["label"][here] = labels[there]
        return replace(self, rows=rows)

    def merged(self, heirs: np.ndarray) -> Self:
        """As if each class had been one with its heir (M,) when the night was scored."""
        rows = self.rows.copy()
        for code in np.flatnonzero(heirs != np.arange(len(heirs))):
            heir, scores, sets = heirs[code], rows["uncorrected"], rows["conformal_set"]
            for name in ("label", "prediction"):
                rows[name][rows[name] == code] = heir
            scores[:, heir] = np.logaddexp(scores[:, heir], scores[:, code])
            sets[:, heir] |= sets[:, code]
            scores[:, code], sets[:, code] = _LEAST_LOG_PROBABILITY, False
        return replace(self, rows=rows)

    @property
    def is_right(self) -> np.ndarray:
        return self.rows["label"] == self.rows["prediction"]

    @cached_property
    def strata(self) -> Strata:
        is_labelled = self.rows["label"] != UNLABELLED
        return Strata.of(self.rows["through"], self.rows["audit"], is_labelled, self.is_right)

    @cached_property
    def weights(self) -> np.ndarray:
        """For each row, how many of the sample's rows its label stands for; 0 if none."""
        cells = self.rows["through"].astype(int), self.rows["audit"].astype(int)
        return self.strata.weights[cells] * (self.rows["label"] != UNLABELLED)

    @property
    def n_labels(self) -> int:
        """Those that can be learnt from."""
        return int(np.count_nonzero(self.weights))

    @property
    def scale(self) -> float:
        """How many of the night's rows a row of the sample stands for."""
        return self.n_rows / max(len(self.rows), 1)

    @property
    def debt(self) -> float:
        """The errors among the accepted rows beyond those that the promise allows, if measured."""
        n_labels, n_right = self.strata.checked(THROUGH)
        if self.promise is None or not n_labels:
            return 0.0
        return self.scale * self.strata.n_rows(THROUGH) * (self.promise - n_right / n_labels)
