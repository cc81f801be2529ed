"""Why one row got its set: a sentence for every class but the prediction."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..columns.wording import clip
from ..report.layout import depths

# The positions in a quadruple.
PREFERRED, REJECTED, INCOMPARABLE, INDIFFERENT = range(4)

_DEGREES = {PREFERRED: "preference", INCOMPARABLE: "epistemic", INDIFFERENT: "aleatoric"}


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

    @property
    def order(self) -> list[int]:
        """All classes, the best first."""
        ranked = np.argsort(depths(self.relation), kind="stable").tolist()
        return self.members + [i for i in ranked if i not in self.members]

    def degrees(self, first: int, second: int) -> NDArray[np.float64]:
        """The pair's quadruple, with `first` as its first class."""
        assert self.quadruples is not None
        i, j = sorted((first, second))
        quadruple = self.quadruples[i * (2 * len(self.names) - i - 3) // 2 + j - 1]
        return quadruple if first < second else quadruple[[1, 0, 2, 3]]

    def relation_of(self, first: int, second: int) -> int:
        """The position in the quadruple of the relation that the preorder holds."""
        if self.relation[first, second]:
            return INDIFFERENT if self.relation[second, first] else PREFERRED
        return REJECTED if self.relation[second, first] else INCOMPARABLE

    def sentences(self) -> list[str]:
        """For each class but the prediction, the best first, why it is in or out."""
        return [self._why_in(i) if i in self.members else self._why_out(i) for i in self.order[1:]]

    def _why_in(self, other: int) -> str:
        best = self.members[0]
        if self.relation_of(best, other) == INDIFFERENT:
            why = f"it overlaps with {self._name(best)} here"
        else:
            why = f"the training data are too thin here to tell it from {self._name(best)}"
        return f"{self._name(other)} is in: {why}{self._evidence(best, other)}"

    def _why_out(self, other: int) -> str:
        # By transitivity, some member is preferred to each class that is out.
        winners = [i for i in self.members if self.relation_of(i, other) == PREFERRED]
        if self.quadruples is not None:
            winners.sort(key=lambda i: -self.degrees(i, other)[PREFERRED])
        why = f"{self._name(winners[0])} is preferred to it"
        return f"{self._name(other)} is out: {why}{self._evidence(winners[0], other)}"

    def _evidence(self, first: int, second: int) -> str:
        """The degree of the pair's relation and, if another is larger, why that one lost."""
        if self.quadruples is None:
            return "."
        kind, degrees = self.relation_of(first, second), self.degrees(first, second)
        evidence = f" ({_DEGREES[kind]} {_degree(degrees[kind])})."
        weighted = degrees * (1.0, 1.0, *self.weights)
        if weighted.max() > weighted[kind]:
            rival, cause = int(weighted.argmax()), "the other pairs overrule it"
        elif degrees.max() > degrees[kind]:
            rival, cause = int(degrees.argmax()), "it counts for less under the model's weights"
        else:
            return evidence
        if rival in (PREFERRED, REJECTED):
            what = f"preference for {self._name(first if rival == PREFERRED else second)}"
        else:
            what = f"{_DEGREES[rival]} degree"
        return f"{evidence} The {what} is {_degree(degrees[rival])}, but {cause}."

    def _name(self, index: int) -> str:
        return f"“{clip(self.names[index])}”"


def _degree(value: float) -> str:
    return f"{value:.2f}" if value >= 0.1 else f"{value:.2g}" if value >= 1e-3 else "under 0.001"
