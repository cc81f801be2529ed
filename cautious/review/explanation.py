"""Why one row got its set: a sentence for every class but the prediction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..columns.wording import clip_apart
from ..preorder.levels import depths
from ..preorder.relations import Relation, relations_of

_NAME_LENGTH = 60
# The relation that each degree of a quadruple speaks for.
_SPEAKS_FOR = (
    Relation.FIRST_PREFERRED,
    Relation.SECOND_PREFERRED,
    Relation.INCOMPARABLE,
    Relation.INDIFFERENT,
)
_DEGREE_NAMES = {
    Relation.FIRST_PREFERRED: "preference",
    Relation.INCOMPARABLE: "epistemic",
    Relation.INDIFFERENT: "aleatoric",
}


@dataclass(frozen=True)
class Explanation:
    """One row's answer. `members` is its set, the prediction first, and `relation` is (M, M).

    Without the `quadruples` (P, 4), the sentences give no degrees. `weights` are those in effect.
    """

    names: list[str]
    members: list[int]
    relation: NDArray[np.bool_]
    quadruples: NDArray[np.float64] | None
    weights: tuple[float, float]

    @cached_property
    def order(self) -> list[int]:
        """All classes, the best first."""
        ranked = np.argsort(depths(self.relation), kind="stable").tolist()
        return self.members + [i for i in ranked if i not in self.members]

    @cached_property
    def short_names(self) -> list[str]:
        return clip_apart(self.names, _NAME_LENGTH)

    def degrees(self, first: int, second: int) -> NDArray[np.float64]:
        """The pair's quadruple, with `first` as its first class."""
        assert self.quadruples is not None
        i, j = sorted((first, second))
        quadruple = self.quadruples[i * (2 * len(self.names) - i - 3) // 2 + j - 1]
        return quadruple if first < second else quadruple[[1, 0, 2, 3]]

    def relation_of(self, first: int, second: int) -> Relation:
        forward, backward = self.relation[first, second], self.relation[second, first]
        return Relation(int(relations_of(forward, backward)))

    def sentences(self, limit: int | None = None) -> list[str]:
        """For each class but the prediction, the best first, why it is in or out."""
        others = self.order[1:][:limit]
        return [self._why_in(i) if i in self.members else self._why_out(i) for i in others]

    def _why_in(self, other: int) -> str:
        best = self.members[0]
        if self.relation_of(best, other) is Relation.INDIFFERENT:
            why = f"it overlaps with {self._name(best)} here"
        else:
            why = f"the training data are too thin here to tell it from {self._name(best)}"
        return f"{self._name(other)} is in: {why}{self._evidence(best, other)}"

    def _why_out(self, other: int) -> str:
        # By transitivity, some member is preferred to each class that is out.
        winners = [
            i for i in self.members if self.relation_of(i, other) is Relation.FIRST_PREFERRED
        ]
        if self.quadruples is not None:
            winners.sort(key=lambda i: -self.degrees(i, other)[0])
        why = f"{self._name(winners[0])} is preferred to it"
        return f"{self._name(other)} is out: {why}{self._evidence(winners[0], other)}"

    def _evidence(self, first: int, second: int) -> str:
        """The degree of the pair's relation and, if another is larger, why that one lost."""
        if self.quadruples is None:
            return "."
        relation, degrees = self.relation_of(first, second), self.degrees(first, second)
        own = _SPEAKS_FOR.index(relation)
        evidence = f" ({_DEGREE_NAMES[relation]} {_degree(degrees[own])})."
        weighted = degrees * (1.0, 1.0, *self.weights)
        if weighted.max() > weighted[own]:
            larger, cause = int(weighted.argmax()), "the other pairs overrule it"
        elif degrees.max() > degrees[own]:
            larger, cause = int(degrees.argmax()), "it counts for less under the model's weights"
        else:
            return evidence
        rival = _SPEAKS_FOR[larger]
        winner = {Relation.FIRST_PREFERRED: first, Relation.SECOND_PREFERRED: second}.get(rival)
        if winner is None:
            what = f"{_DEGREE_NAMES[rival]} degree"
        else:
            what = f"preference for {self._name(winner)}"
        return f"{evidence} The {what} is {_degree(degrees[larger])}, but {cause}."

    def _name(self, index: int) -> str:
        return f"“{self.short_names[index]}”"


def _degree(value: float) -> str:
    return f"{value:.2f}" if value >= 0.1 else f"{value:.2g}" if value >= 1e-3 else "under 0.001"
