"""The width that the sources' ignorance adds to every margin of a row.

A row's *severity* is how far it goes toward a limit that held-out rows set, and 1 at that limit.
It gives the row an epistemic degree. The width is whatever makes the row's two best classes have
that degree. It enters the likelihood as a feature that is 0 on all training rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .._native.named_arrays import NamedArrays, prefixed, stored
from ..sources.source import Scores
from ..training.training_set import TrainingSet
from .format_2 import Curves
from .neighbours import Gaps, Neighbours
from .surprisal import JointSurprisal, Surprisal
from .surprises import Surprises

# No row's width is under this, over the root of the number of training rows.
BASE_WIDTH = 2.8
# The share of held-out rows whose outlier scores may reach the limit
FALSE_ALARMS = 0.001
TESTED_ROWS = 5_000


class Measured(NamedTuple):
    """What is known of n rows. Each score is an array (n,)."""

    outliers: list[list[np.ndarray]]  # those of each source that has some, then the gaps
    ambiguity: list[np.ndarray]

    @classmethod
    def of(cls, scores: Mapping[str, Scores], leads: np.ndarray, gaps: Gaps | None) -> Self:
        outliers = [
            list(s.outlier_scores.T) for s in scores.values() if s.outlier_scores is not None
        ]
        ambiguity = (
            own for s in scores.values() if s.ambiguity is not None for own in s.ambiguity.T
        )
        return cls(outliers + ([list(gaps)] if gaps else []), [-leads, *ambiguity])


@dataclass(frozen=True)
class Rarity(NamedArrays):
    """How rare a row's scores are among held-out rows, and the width that follows."""

    outliers: JointSurprisal | None = stored("outliers")
    ambiguity: JointSurprisal = stored("ambiguity")
    limit: float = stored("limit", 1.0)  # of the surprisal
    # Overlap makes rows ambiguous too, so ambiguity alone stops short of half the limit.
    ambiguity_weight: float = stored("ambiguity_weight", 0.5)
    max_ambiguity: float = stored("max_ambiguity", 5.0)
    # The odds of the epistemic degree are odds_at_limit · severity^steepness.
    odds_at_limit: float = stored("odds_at_limit", 6.0)
    steepness: float = stored("steepness", 10.0)

    @classmethod
    def fit(cls, held_out: Measured) -> Self:
        outliers = _flat(held_out.outliers)
        tails = (
            JointSurprisal.fit(outliers) if outliers else None,
            JointSurprisal.fit(held_out.ambiguity),
        )
        total, least = Surprisal.fit(cls(*tails).surprisals(held_out)), -np.log(FALSE_ALARMS)
        return cls(*tails, float(max(np.interp(least, total.scores, total.values), least)))

    def surprisals(self, rows: Measured) -> np.ndarray:
        total = self.ambiguity_weight * self.ambiguity(rows.ambiguity).clip(max=self.max_ambiguity)
        return total + self.outliers(_flat(rows.outliers)) if self.outliers else total

    def widths(self, rows: Measured, severity: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """For a normal margin of this width around the lead, the runner-up's support is the degree
        e where exp(−(lead + t)² / 2w²) = tanh(t/2) = e."""
        severity = np.maximum(severity, self.surprisals(rows) / self.limit).clip(1e-3, 10)
        odds = self.odds_at_limit * np.exp(self.steepness * np.log(severity))
        return (leads + np.log1p(2 * odds)) / np.sqrt(2 * np.log1p(1 / odds))


@dataclass(frozen=True)
class Novelty(NamedArrays):
    base_width: float = stored("base_width")
    surprises: Surprises = stored("surprises")
    neighbours: Neighbours | None = stored("neighbours")
    # (2, 2): for the distance and for the ratio, where severity starts and where it is 1
    gap_limits: np.ndarray = stored("gap_limits")
    rarity: Rarity | None = stored("rarity")
    curves: Curves | None = stored("curves", None)  # in its place, in format 2

    @classmethod
    def fit(
        cls,
        training: TrainingSet,
        held_out: Mapping[str, Scores],
        leads: np.ndarray,
        importances: np.ndarray,
        code_columns: set[int],
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        """From the sources' `held_out` scores, the `leads` of their blend, and the positions of
        numbers that only name things. Gives the fit, a sample of the tested rows, and the widths
        that those get as held-out rows."""
        rows = np.flatnonzero(training.tested)
        rows = rows[:: len(rows) // TESTED_ROWS + 1]
        neighbours, gaps = Neighbours.fit(training, code_columns, rows) or (None, None)
        measured = Measured.of(
            {n: one.take(rows) for n, one in held_out.items()}, leads[rows], gaps
        )
        novelty = cls(
            BASE_WIDTH / np.sqrt(len(training.codes)),
            Surprises.fit(training, importances, code_columns),
            neighbours,
            gaps.limits() if gaps else np.empty(0),
            Rarity.fit(measured),
        )
        return novelty, rows, novelty._widths(training.values[rows], measured, leads[rows], gaps)

    def widths(
        self, values: np.ndarray, scores: Mapping[str, Scores], leads: np.ndarray
    ) -> np.ndarray:
        """(n,). `leads` are the log odds of each row's best class against its second."""
        gaps = self.neighbours.gaps(values) if self.neighbours else None
        return self._widths(values, Measured.of(scores, leads, gaps), leads, gaps)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        is_format_2 = "rank.values" in arrays
        return super().from_arrays(
            {**arrays, **prefixed("curves", arrays)} if is_format_2 else arrays
        )

    def _widths(
        self, values: np.ndarray, measured: Measured, leads: np.ndarray, gaps: Gaps | None
    ) -> np.ndarray:
        severity = self.surprises.severities(values)
        for gap, (start, limit) in zip(gaps or (), self.gap_limits, strict=True):
            severity = np.maximum(severity, (gap - start) / (limit - start))
        if self.curves:
            return self.base_width + self.curves.widths(*measured, severity, leads)
        assert self.rarity is not None
        return np.sqrt(
            self.base_width**2 + np.square(self.rarity.widths(measured, severity, leads))
        )


def leads_of(log_probabilities: np.ndarray) -> np.ndarray:
    second, best = np.partition(log_probabilities, -2, axis=1)[:, -2:].T
    return np.minimum(best - second, 50.0)


def _flat(groups: Sequence[Sequence[np.ndarray]]) -> list[np.ndarray]:
    return [scores for group in groups for scores in group]
