"""What the table of classes changes in an engine's answers, whichever engine it is.

A class that was merged into another since training gives that one its probability and its place in
a list. A list of grades that has a gap becomes a range.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..decisions.decisions import Decisions, most_probable_member
from ..decisions.grades import best_ranges, without_gaps
from ..metrics import CONFIDENT, EPISTEMIC
from .ceiling import Capped
from .predictor import Evidence, Weights


class ClassRules(NamedTuple):
    heirs: np.ndarray  # (M,): the class that answers for each
    grades: np.ndarray  # the positions of the classes that have a rank, lowest first

    @property
    def change_answers(self) -> bool:
        return len(self.grades) > 2 or bool((self.heirs != np.arange(len(self.heirs))).any())

    def merged(self, values: np.ndarray) -> np.ndarray:
        """Probabilities or sets (n, M), with each merged class's column added to its heir's."""
        merged = values.copy()
        for code in np.flatnonzero(self.heirs != np.arange(len(self.heirs))):
            merged[:, self.heirs[code]] += merged[:, code]
            merged[:, code] = 0
        return merged

    def widened(self, sets: np.ndarray) -> np.ndarray:
        """Sets that follow the rules, and still hold whatever these did."""
        return without_gaps(self.merged(sets), self.grades)


class RuledEvidence:
    """An engine's `Evidence` under the rules. Its pairs stay as they were fitted."""

    def __init__(self, evidence: Evidence, rules: ClassRules, utility: str) -> None:
        self._evidence, self._rules, self._utility = evidence, rules, utility

    @cached_property
    def capped(self) -> Capped:
        probabilities, is_novel = self._evidence.capped
        return Capped(self._rules.merged(probabilities), is_novel)

    @property
    def margins(self) -> np.ndarray:
        return self._evidence.margins

    def supports(self) -> np.ndarray:
        return self._evidence.supports()

    def sets(self, weights: Weights, prove_optimal: bool) -> np.ndarray:
        return self.decide(weights, "sets", prove_optimal).sets

    def decide(self, weights: Weights, detail: str, prove_optimal: bool) -> Decisions:
        own, rules = self._evidence.decide(weights, detail, prove_optimal), self._rules
        probabilities, sets = self.capped.probabilities, rules.widened(own.sets)
        # Where the data are too thin, no grade that was listed may be dropped.
        has_gap = (sets != rules.merged(own.sets)).any(axis=1) & (own.reason != EPISTEMIC)
        sets[has_gap] = best_ranges(
            sets[has_gap], probabilities[has_gap], rules.grades, self._utility
        )
        reason = np.where(sets.sum(axis=1) == 1, CONFIDENT, own.reason).astype(own.reason.dtype)
        relation = own.relation
        if relation is not None:
            changed = (sets != own.sets).any(axis=1)
            relation = relation.copy()
            relation[changed] = _on_top(sets[changed], relation[changed], reason[changed])
        return replace(
            own,
            sets=sets,
            probabilities=probabilities,
            prediction=most_probable_member(sets, probabilities),
            reason=reason,
            relation=relation,
        )


def _on_top(sets: np.ndarray, relation: np.ndarray, reason: np.ndarray) -> np.ndarray:
    """The preorders (n, M, M) with each set above all other classes, which keep their order."""
    first, second = sets[:, :, None], sets[:, None, :]
    within = (reason != EPISTEMIC)[:, None, None] | np.eye(sets.shape[1], dtype=bool)
    return np.where(first & second, within, first | (relation & ~second))
