"""The pairwise models over calibrated class scores.

The pair (i, j) has the margin t = (sᵢ − sⱼ) + b + σv. The scores s are already log probabilities,
so their difference is an offset: its slope stays 1. The row's novelty width σ is 0 in training.

    l(b, v) = Σₙ log sigmoid(yₙtₙ) − (γ/2) b² − v²/2

A training row's difference is rounded to the centre of a bin, so the likelihood needs only counts.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from .._native.named_arrays import NamedArrays, stored
from ..metrics import UTILITY_COEFFICIENTS

# Chance alone gives an intercept a standard deviation of at most 1 / (2√γ). That costs about 0.01
# points of utility here. The bounds in `score_supports` need γ ≥ 200.
PENALTY = 200.0
# The centre of the outermost bin. Rows beyond it say little of a pair's close calls.
CUT = 4.0
# Bins on each side of 0. Many classes get fewer, which keeps the counts to a few megabytes.
MIN_SIDE_BINS, MAX_SIDE_BINS, MAX_COUNTS = 4, 16, 9_000_000
# Differences of lower scores mean nothing, and −inf has none.
LOWEST_SCORE = -100.0
_CELLS_AT_ONCE = 500_000


class Likelihoods(NamedTuple):
    """All pairs' fitted likelihoods, for compiled code. `[i, j]` speaks for i against j."""

    counts: np.ndarray  # (M, M, bins)
    centres: np.ndarray  # (bins,)
    penalty: float
    intercepts: np.ndarray  # (M, M): b̂
    variances: np.ndarray  # (M, M): the inverse curvature of −l in b, at b̂
    largest_intercept: float
    least_variance: float
    largest_variance: float


@dataclass(eq=False)
class ScorePairs(NamedArrays):
    """`counts[i, j]` is the histogram of sᵢ − sⱼ over the held-out rows of class i."""

    counts: np.ndarray = stored("counts")  # float32 (M, M, bins)
    cut: float = stored("cut")
    penalty: float = stored("penalty")
    discount: float = stored("discount")  # b in the utility (1 + b)/k − b/k² of a set of k

    @classmethod
    def fit(
        cls,
        log_probabilities: np.ndarray,
        codes: np.ndarray,
        utility: str,
        sample_weight: np.ndarray | None = None,
    ) -> Self:
        """From held-out scores (n, M) and true classes (n,). Weights are scaled to a mean of 1."""
        n_classes = log_probabilities.shape[1]
        side = int(np.clip((MAX_COUNTS // n_classes**2 - 1) // 2, MIN_SIDE_BINS, MAX_SIDE_BINS))
        counts = np.zeros((n_classes, n_classes, 2 * side + 1), np.float32)
        weights = np.ones(len(codes)) if sample_weight is None else np.asarray(sample_weight, float)
        weights = weights / weights.mean() if weights.any() else weights
        for code in range(n_classes):
            members = np.flatnonzero(codes == code)
            histograms = np.zeros(counts.shape[1:])
            for rows in np.array_split(members, 1 + len(members) * n_classes // _CELLS_AT_ONCE):
                histograms += _histograms(log_probabilities[rows], code, weights[rows], side)
            histograms[code] = 0
            counts[code] = np.round(8 * histograms) / 8  # Eighths compress well.
        return cls(counts, CUT, PENALTY, UTILITY_COEFFICIENTS[utility][1])

    @cached_property
    def likelihoods(self) -> Likelihoods:
        n_classes, _, n_bins = self.counts.shape
        centres = np.linspace(-self.cut, self.cut, n_bins)
        intercepts, variances = np.zeros((2, n_classes, n_classes))
        for first, second in self._pair_blocks():
            fitted, variance = _maximise(*self._sides(first, second), centres, self.penalty)
            intercepts[first, second], intercepts[second, first] = fitted, -fitted
            variances[first, second] = variances[second, first] = variance
        of_pairs = variances[variances > 0]
        extremes = float(intercepts.max()), float(of_pairs.min()), float(of_pairs.max())
        return Likelihoods(self.counts, centres, self.penalty, intercepts, variances, *extremes)

    @cached_property
    def weights(self) -> tuple[float, float]:
        """Equal weights, under which a typical pair is strict where one class earns more than two.

        A pair's own uncertainty raises its winner's support, and so the weight that it takes.
        """
        variances = self.likelihoods.variances[np.triu_indices(len(self.counts), 1)]
        close_calls = np.maximum(1 / variances - self.penalty, 1e-9)
        width = np.average(np.sqrt(variances), weights=close_calls)
        pair_reward = (2 + self.discount) / 4
        margin = threshold = math.log(pair_reward / (1 - pair_reward))
        for _ in range(20):
            margin = threshold + width * math.sqrt(-2 * math.log(math.tanh(margin / 2)))
        return (math.expm1(margin) / 2,) * 2

    def mean_errors(self) -> np.ndarray:
        """(P,): the mean probability that each pair gives its counted rows' wrong class."""
        errors = []
        for first, second in self._pair_blocks():
            ours, theirs = self._sides(first, second)
            p = expit(self.likelihoods.centres + self.likelihoods.intercepts[first, second, None])
            total = np.maximum((ours + theirs).sum(axis=1), 1e-9)
            errors.append((ours * (1 - p) + theirs * p).sum(axis=1) / total)
        return np.concatenate(errors)

    def __getstate__(self) -> dict[str, Any]:
        """Without the fitted likelihoods, which are quick to rebuild."""
        return {name: part for name, part in vars(self).items() if name != "likelihoods"}

    def _pair_blocks(self) -> list[np.ndarray]:
        pairs = np.array(np.triu_indices(len(self.counts), 1))
        return np.array_split(pairs, 1 + self.counts.size // _CELLS_AT_ONCE, axis=1)

    def _sides(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The counts (pairs, bins) of each pair's first and second class, by s_first − s_second."""
        counts = self.counts
        return counts[first, second].astype(float), counts[second, first, ::-1].astype(float)


def _histograms(scores: np.ndarray, code: int, weights: np.ndarray, side: int) -> np.ndarray:
    """(M, bins), for rows of the class `code`."""
    scores = np.maximum(scores, LOWEST_SCORE, dtype=np.float64)
    n_classes, n_bins = scores.shape[1], 2 * side + 1
    steps = np.rint((scores[:, code, None] - scores) * (side / CUT))
    # One more bin at each end takes the rows beyond the cut.
    cells = steps.clip(-side - 1, side + 1).astype(np.intp)
    cells += side + 1 + (n_bins + 2) * np.arange(n_classes)
    sums = np.bincount(cells.ravel(), np.repeat(weights, n_classes), n_classes * (n_bins + 2))
    return sums.reshape(n_classes, -1)[:, 1:-1]


def _maximise(
    first: np.ndarray, second: np.ndarray, centres: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's intercept and its variance, by Newton's method."""
    totals, wins, odds_against = first + second, first.sum(axis=1), np.exp(-centres)
    intercepts = np.zeros(len(totals))
    while True:
        p = 1 / (1 + np.exp(-intercepts)[:, None] * odds_against)
        expected = totals * p
        curvature = penalty + (expected * (1 - p)).sum(axis=1)
        step = (wins - expected.sum(axis=1) - penalty * intercepts) / curvature
        if not np.abs(step).max(initial=0) > 1e-11:
            return intercepts, 1 / curvature
        # The curvature grows by at most the factor exp|change|, so this much never overshoots.
        intercepts += np.sign(step) * np.log1p(np.abs(step))
