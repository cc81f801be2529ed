"""The width that the sources' ignorance adds to every margin of a row.

It enters the likelihood as a feature that is 0 on all training rows. Only the penalty holds its
coefficient, so it widens the range of plausible margins, and with that the epistemic degree. Every
sign is scaled on held-out rows, so that ordinary rows pay nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from .._native.named_arrays import NamedArrays, stored
from ..sources.source import Scores
from ..training.training_set import TrainingSet
from .neighbours import Gaps, Neighbours
from .surprises import Surprises

# The width of an ordinary row is this over the root of the number of training rows.
BASE_WIDTH = 2.8
# By normal score, the width as a share of the row's lead. It ranks rows, and seldom changes a set.
RANK_SCORES, RANK_SHARES = (-3.0, 0.0, 2.0, 3.0, 8.0), (0.03, 0.14, 0.33, 0.43, 0.7)
# By normal score of strangeness, a plain width. From about 1 on, a short list is epistemic.
STRANGE_SCORES, STRANGE_WIDTHS = (1.4, 2.0, 2.8, 4.0, 8.0), (0.0, 1.1, 1.6, 4.0, 20.0)
# At a severity of 1, the width is this many times what it takes to doubt the row's lead.
SEVERE_WIDTH, LEAD_TO_DOUBT = 1.5, 2.0
# Severity is 1 where this share of the columns' importance is new or missing.
SEVERE_SURPRISE = 0.2
MAX_SEVERITY = 100.0

_KNOTS = np.linspace(-2.5, 2.5, 21)


@dataclass(frozen=True)
class NormalScores(NamedArrays):
    """Maps a sign to the normal score of its rank among held-out rows, and goes on past them."""

    values: np.ndarray = stored("values")
    scores: np.ndarray = stored("scores")

    @classmethod
    def fit(cls, sign: np.ndarray) -> Self:
        ordered = np.sort(sign.astype(np.float64))
        ranks = (np.arange(len(ordered)) + 0.5) / len(ordered)
        values = np.unique(ordered[np.searchsorted(ndtri(ranks), _KNOTS).clip(max=len(sign) - 1)])
        below, upto = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
        scores = ndtri((below + upto) / (2 * len(ordered)))
        # The upper half sets the pace beyond the last knot.
        middle = (len(values) - 1) // 2
        if len(values) > 2:
            slope = (scores[-1] - scores[middle]) / (values[-1] - values[middle])
            values, scores = (
                np.append(values, values[-1] + 20 / slope),
                np.append(scores, scores[-1] + 20),
            )
        return cls(values, scores)

    def __call__(self, sign: np.ndarray) -> np.ndarray:
        return np.interp(sign, self.values, self.scores)


@dataclass(frozen=True)
class Summary(NamedArrays):
    """One normal score from several signs: the mean of theirs, scaled again."""

    each: tuple[NormalScores, ...] = stored("each")
    together: NormalScores = stored("together")

    @classmethod
    def fit(cls, signs: list[np.ndarray]) -> Self:
        each = tuple(NormalScores.fit(sign) for sign in signs)
        return cls(each, NormalScores.fit(_total(each, signs)))

    def __call__(self, signs: list[np.ndarray]) -> np.ndarray:
        return self.together(_total(self.each, signs))


def _total(scalers: tuple[NormalScores, ...], signs: list[np.ndarray]) -> np.ndarray:
    return np.sum([scaled(sign) for scaled, sign in zip(scalers, signs, strict=True)], axis=0)


@dataclass(frozen=True)
class Novelty(NamedArrays):
    base_width: float = stored("base_width")
    surprises: Surprises = stored("surprises")
    neighbours: Neighbours | None = stored("neighbours")
    # (2, 2): for the distance and for the ratio, where severity starts and where it is 1
    gap_limits: np.ndarray = stored("gap_limits")
    strangeness: tuple[Summary, ...] = stored("strangeness")  # for each group of signs
    ambiguity: Summary = stored("ambiguity")
    rank: NormalScores = stored("rank")  # of strangeness and ambiguity together

    @classmethod
    def fit(
        cls,
        training: TrainingSet,
        held_out: Mapping[str, Scores],
        leads: np.ndarray,
        importances: np.ndarray,
        codes: set[int],
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        """Also gives some tested rows, and their held-out widths.

        `leads` are those of the held-out blend, and `codes` the numbers that only name
        things."""
        neighbours, rows, gaps = Neighbours.fit(training, codes) or (
            None,
            np.flatnonzero(training.tested),
            None,
        )
        scores = {name: one.take(rows) for name, one in held_out.items()}
        groups, signs = _strangeness(scores, gaps), _ambiguity(scores, leads[rows])
        summaries, ambiguity = tuple(Summary.fit(group) for group in groups), Summary.fit(signs)
        novelty = cls(
            BASE_WIDTH / np.sqrt(len(training.codes)),
            Surprises.fit(training, importances, codes),
            neighbours,
            np.empty(0) if gaps is None else _gap_limits(gaps),
            summaries,
            ambiguity,
            NormalScores.fit(ambiguity(signs) + _strangest(summaries, groups)),
        )
        return novelty, rows, novelty._widths(training.rows.values[rows], scores, leads[rows], gaps)

    def widths(
        self, values: np.ndarray, scores: Mapping[str, Scores], leads: np.ndarray
    ) -> np.ndarray:
        """(n,). `leads` are the log odds of each row's best class against its second."""
        gaps = self.neighbours.gaps(values) if self.neighbours else None
        return self._widths(values, scores, leads, gaps)

    def _widths(
        self, values: np.ndarray, scores: Mapping[str, Scores], leads: np.ndarray, gaps: Gaps | None
    ) -> np.ndarray:
        strangeness = _strangest(self.strangeness, _strangeness(scores, gaps))
        rank = self.rank(self.ambiguity(_ambiguity(scores, leads)) + strangeness)
        severity = self.surprises.share(values) / SEVERE_SURPRISE
        for gap, (start, severe) in zip(gaps or (), self.gap_limits, strict=True):
            severity = np.maximum(severity, (gap - start) / (severe - start))
        # Squares, since NumPy's power may round by the position in an array.
        steep = np.square(np.square(severity.clip(0, MAX_SEVERITY)))
        return (
            self.base_width
            + np.interp(rank, RANK_SCORES, RANK_SHARES) * leads
            + np.interp(strangeness, STRANGE_SCORES, STRANGE_WIDTHS)
            + SEVERE_WIDTH * steep * (leads + LEAD_TO_DOUBT)
        )


def leads_of(log_probabilities: np.ndarray) -> np.ndarray:
    second, best = np.partition(log_probabilities, -2, axis=1)[:, -2:].T
    return np.minimum(best - second, 50.0)


def _strangeness(scores: Mapping[str, Scores], gaps: Gaps | None) -> list[list[np.ndarray]]:
    """The signs of each source that has some, and the gaps. One group alone can make a row
    strange."""
    groups = [list(one.strangeness.T) for one in scores.values() if one.strangeness is not None]
    return groups + ([] if gaps is None else [list(gaps)])


def _strangest(
    summaries: tuple[Summary, ...], groups: list[list[np.ndarray]]
) -> np.ndarray | float:
    """The normal score of the strangest group, less what the best of so many has by chance."""
    if not groups:
        return 0.0
    scores = [summary(group) for summary, group in zip(summaries, groups, strict=True)]
    return np.max(scores, axis=0) - 0.4 * np.log(len(groups))


def _ambiguity(scores: Mapping[str, Scores], leads: np.ndarray) -> list[np.ndarray]:
    own = (one.ambiguity.T for one in scores.values() if one.ambiguity is not None)
    return [-leads, *(sign for signs in own for sign in signs)]


def _gap_limits(gaps: Gaps) -> np.ndarray:
    typical, edge, rare, rarest = np.quantile(
        gaps.distance, [0.5, 0.9, 0.99, 0.998], method="lower"
    )
    # A move of 6 standard deviations counts as far. In many columns it adds at a right angle to the
    # usual gap; in few, part of it is spent crossing the data. Either way, far must lie beyond the
    # gaps of ordinary rows.
    far = max(
        min(np.hypot(typical, 6.0), edge + 4.0), rare + min(rare / 4, rare - typical), edge + 0.1
    )
    usual, unusual = np.quantile(gaps.ratio, [0.95, 0.998], method="lower")
    usual = max(usual, 1.0)
    return np.array(
        [[edge, max(far, rarest * (len(gaps.distance) > 1_000))], [usual, max(unusual, 2 * usual)]]
    )
