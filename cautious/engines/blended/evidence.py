"""From calibrated class scores and novelty widths to supports, preorders and sets."""

from functools import cached_property

import numpy as np

from ..._native.jit import plain_array
from ...decisions.correction import NO_CORRECTION, Correction
from ...decisions.decisions import Decisions, most_probable_member, reasons
from ...pairs.design import class_pairs
from ...pairs.score_grid import grid_supports
from ...pairs.score_pairs import ScorePairs
from ...pairs.score_supports import largest_doubts, supports_among
from ...pairs.supports import quadruples_of
from ...preorder.arguments import checked_weights
from ...preorder.solving import Preorders, solve, solve_favourites
from ..ceiling import Capped, Ceiling
from ..predictor import Weights
from .sets import UNSETTLED, Rule, settle_favourites, settle_sets
from .tiers import Tiers, space_tiers

# A wider margin says no more, and its square must stay finite.
MAX_WIDTH = 1e7
# Under this width not even a tie has an epistemic degree of one half.
_HALF_EPISTEMIC_WIDTH = 0.9
# Where only sets are wanted, at most this many quadruples are held at once, or one row's.
_PAIRS_AT_ONCE = 500_000
# Up to this many classes, solving every pair takes less than the bounds that would spare it.
_FEW_CLASSES = 7
NEW_CEILING, NEW_TIERS = Ceiling(), Tiers()


class ScoreEvidence:
    """The `Evidence` of n rows, from their log probabilities (n, M) and novelty widths (n,)."""

    def __init__(
        self,
        pairs: ScorePairs,
        log_probabilities: np.ndarray,
        widths: np.ndarray,
        tolerance: float,
        by_grid: bool,
        ceiling: Ceiling = NEW_CEILING,
        correction: Correction = NO_CORRECTION,
        tiers: Tiers = NEW_TIERS,
    ) -> None:
        self._ceiling, self._unknown_share = ceiling, correction.unknown_share
        self._uncorrected = log_probabilities
        log_probabilities = correction.among_known(log_probabilities)
        self._pairs, self._tolerance, self._by_grid = pairs.likelihoods, float(tolerance), by_grid
        self._log_probabilities = plain_array(log_probabilities)
        self._widths = np.fmin(widths, MAX_WIDTH, dtype=np.float64)
        shape: tuple[int, ...] = self._log_probabilities.shape
        self.scores, self._order = np.empty(shape), np.empty(shape, np.int64)
        spacing = tiers.spacing(pairs)
        space_tiers(self._log_probabilities, self._widths, spacing, self.scores, self._order)

    @cached_property
    def capped(self) -> Capped:
        """By the epistemic degree between each row's two best classes."""
        rows = np.flatnonzero(self._widths > _HALF_EPISTEMIC_WIDTH)
        epistemic = self._supports_among(rows, self._order[rows, :2]).min(axis=(1, 2))
        capped = self._ceiling.apply(np.exp(self._log_probabilities), rows, epistemic)
        return capped.less(self._unknown_share)

    @cached_property
    def margins(self) -> np.ndarray:
        first, second = class_pairs(self.scores.shape[1]).T
        return (
            self.scores[:, first] - self.scores[:, second] + self._pairs.intercepts[first, second]
        )

    def supports(self) -> np.ndarray:
        return self._all_supports

    def sets(self, weights: Weights, prove_optimal: bool) -> np.ndarray:
        return self._top_sets(weights, prove_optimal)[0]

    def decide(self, weights: Weights, detail: str, prove_optimal: bool) -> Decisions:
        quadruples = relation = None
        if detail == "sets":
            sets, reason, gaps = self._top_sets(weights, prove_optimal)
        else:
            if detail == "pairs" or self._by_grid or self.scores.shape[1] <= _FEW_CLASSES:
                quadruples = quadruples_of(self.supports())
                whole = solve(quadruples, weights, prove_optimal)
            else:
                whole = self._by_bounds(weights, prove_optimal)
            sets, gaps, relation = whole.sets, whole.optimality_gap, whole.relation
            reason = reasons(sets, relation)
        prediction = most_probable_member(sets, self.capped.probabilities)
        return Decisions(
            sets,
            self.capped.probabilities,
            prediction,
            reason,
            *self._doubts(prediction),
            gaps,
            relation=relation,
            quadruples=quadruples if detail == "pairs" else None,
            uncorrected=self._uncorrected,
        )

    @cached_property
    def _all_supports(self) -> np.ndarray:
        if self._by_grid:
            return grid_supports(self._pairs, self.scores, self._widths)
        n_rows, n_classes = self.scores.shape
        return self._supports_among(np.arange(n_rows), np.tile(np.arange(n_classes), (n_rows, 1)))

    def _supports_among(self, rows: np.ndarray, members: np.ndarray) -> np.ndarray:
        size = members.shape[1]
        supports = np.empty((len(rows), size * (size - 1) // 2, 2))
        scores, widths = self.scores[rows], self._widths[rows]
        members = np.ascontiguousarray(members)
        supports_among(self._pairs, scores, widths, self._tolerance, members, supports)
        return supports

    def _by_bounds(self, weights: Weights, prove_optimal: bool) -> Preorders:
        """Whole preorders. Only a row whose favourites are none needs all its quadruples."""
        n_rows, n_classes = self.scores.shape
        favourites = np.empty((n_rows, n_classes, n_classes), np.int8)
        rule = Rule(*checked_weights(weights, n_classes), self._tolerance)
        settle_favourites(self._pairs, self.scores, self._widths, rule, favourites)
        whole, rows = solve_favourites(favourites)
        supports = self._supports_among(rows, np.tile(np.arange(n_classes), (len(rows), 1)))
        rest = solve(quadruples_of(supports), weights, prove_optimal)
        whole.relation[rows], whole.sets[rows] = rest.relation, rest.sets
        whole.optimality_gap[rows] = rest.optimality_gap
        return whole

    def _top_sets(
        self, weights: Weights, prove_optimal: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sets, their reasons and their optimality gaps."""
        if self._by_grid:  # The grid's values obey no bound.
            top = solve(quadruples_of(self.supports()), weights, prove_optimal, top_only=True)
            return top.sets, reasons(top.sets, top.relation), top.optimality_gap
        sets = np.zeros(self.scores.shape, bool)
        reason, gaps = np.empty(len(sets), np.int8), np.zeros(len(sets))
        rule = Rule(*checked_weights(weights, sets.shape[1]), self._tolerance)
        settle_sets(self._pairs, self.scores, self._order, self._widths, rule, sets, reason)
        unsettled = np.flatnonzero(reason == UNSETTLED)
        sizes = sets[unsettled].sum(axis=1)
        for size in np.unique(sizes):
            alike = unsettled[sizes == size]
            n_blocks = min(1 + len(alike) * size**2 // (2 * _PAIRS_AT_ONCE), len(alike))
            for rows in np.array_split(alike, n_blocks):
                members = np.sort(self._order[rows, :size], axis=1)
                quadruples = quadruples_of(self._supports_among(rows, members))
                top = solve(quadruples, weights, prove_optimal, top_only=True)
                sets[rows[:, None], members] = top.sets
                reason[rows], gaps[rows] = reasons(top.sets, top.relation), top.optimality_gap
        return sets, reason, gaps

    def _doubts(self, prediction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The largest epistemic and aleatoric degrees between each prediction and another class."""
        if self._by_grid:
            own = (class_pairs(self.scores.shape[1]) == prediction[:, None, None]).any(axis=2)
            doubts = (quadruples_of(self.supports())[..., 2:] * own[..., None]).max(axis=1).T
        else:
            doubts = np.empty((2, len(prediction)))
            scores, widths = self.scores, self._widths
            largest_doubts(self._pairs, scores, widths, self._tolerance, prediction, doubts)
        return doubts[0], doubts[1]
