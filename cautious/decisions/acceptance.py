"""Which rows can go through without a person, by Learn then Test (Angelopoulos et al. 2021).

A row is accepted if it is not epistemic and its probability reaches a threshold. With k errors
among the n calibration rows that a threshold accepts, P(Binomial(n, 1 − accuracy) ≤ k) is a p-value
for "the accepted rows are less accurate than promised". Thresholds are tested from strict to loose,
and the last to pass stands. Which are tested, and in what order, never depends on the labels.
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np
from scipy.special import bdtr

from .._native.named_arrays import NamedArrays, stored
from ..errors import InputError
from ..metrics import EPISTEMIC
from .decisions import Decisions

CONFIDENCE = 0.9
LEVELS = (0.8, 0.9, 0.95, 0.98, 0.99)
N_THRESHOLDS = 100
# The share of the risk for the start that the probabilities suggest. The rest goes to a stricter
# start, in case they flatter.
_MAIN_SHARE = 0.9
_ERROR_FACTOR = 1.2


@dataclass(frozen=True)
class Acceptance(NamedArrays):
    """The calibration rows that could be accepted at all, the most probable first."""

    probabilities: np.ndarray = stored("probabilities")
    is_right: np.ndarray = stored("is_right")
    n_rows: int = stored("n_rows")  # with the epistemic ones
    accuracy: float | None = stored("accuracy", None)  # what the column `accept` promises
    caution: float = stored("caution", 1.0)  # at which the rows were judged epistemic or not

    @classmethod
    def of(cls, decisions: Decisions, codes: np.ndarray) -> Self:
        probabilities = _own_probabilities(decisions)
        rows = np.flatnonzero(decisions.reason != EPISTEMIC)
        rows = rows[np.argsort(-probabilities[rows], kind="stable")]
        return cls(probabilities[rows], (decisions.prediction == codes)[rows], len(codes))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        probabilities = np.concatenate([part.probabilities for part in parts])
        order = np.argsort(-probabilities, kind="stable")
        is_right = np.concatenate([part.is_right for part in parts])
        return cls(probabilities[order], is_right[order], sum(part.n_rows for part in parts))

    def accepts(
        self, decisions: Decisions, accuracy: float, confidence: float = CONFIDENCE
    ) -> np.ndarray:
        is_sure = _own_probabilities(decisions) >= self.threshold(accuracy, confidence)
        return is_sure & (decisions.reason != EPISTEMIC)

    def threshold(self, accuracy: float, confidence: float = CONFIDENCE) -> float:
        """The least probability to accept; infinite if the promise cannot be made."""
        # Rows of equal probability are accepted together.
        ends = np.flatnonzero(np.diff(self.probabilities, append=-1.0)) + 1
        wanted = np.linspace(0, len(self.probabilities), N_THRESHOLDS + 1)[1:]
        if not len(ends):
            return math.inf
        sizes = np.unique(ends[np.searchsorted(ends, wanted).clip(max=len(ends) - 1)])
        errors = np.cumsum(~self.is_right)[sizes - 1]
        expected = np.cumsum(1 - self.probabilities)[sizes - 1]
        p_values = bdtr(errors, sizes, 1 - accuracy)
        strict = _strict_start(sizes, accuracy, (1 - confidence) * (1 - _MAIN_SHARE))
        shares = np.zeros(len(sizes))
        np.add.at(
            shares, [_start(sizes, expected, accuracy), strict], [_MAIN_SHARE, 1 - _MAIN_SHARE]
        )
        # A test that passes hands its risk on to the next, and one that fails spends it.
        risk, accepted = 0.0, 0
        for size, p_value, share in zip(sizes, p_values, shares, strict=True):
            risk += share * (1 - confidence)
            if p_value <= risk and risk > 0:
                accepted = size
            else:
                risk = 0.0
        return float(self.probabilities[accepted - 1]) if accepted else math.inf

    def share(self, accuracy: float, confidence: float = CONFIDENCE) -> float:
        """Of the calibration rows that this promise accepts."""
        return float(
            (self.probabilities >= self.threshold(accuracy, confidence)).sum() / max(self.n_rows, 1)
        )

    def trade(self) -> list[tuple[float, float]]:
        """Some accuracies, the promised one among them, each with the share that it accepts."""
        levels = {*LEVELS, *([] if self.accuracy is None else [self.accuracy])}
        return [(level, self.share(level)) for level in sorted(levels)]

    def shortfall(self, accuracy: float, confidence: float = CONFIDENCE) -> str | None:
        """Why nothing is accepted, and what could be promised instead; None if something is."""
        if self.share(accuracy, confidence):
            return None
        lower = (percent / 100 for percent in range(math.ceil(100 * accuracy) - 1, 0, -1))
        reachable = next((level for level in lower if self.share(level, confidence)), None)
        found = "No level can be promised"
        if reachable is not None:
            share = self.share(reachable, confidence)
            found = f"The highest level that can be is {reachable:g}, for {share:.0%} of the rows"
        return (
            f"An accuracy of {accuracy:g} cannot be promised from {self.n_rows:,} calibration "
            "rows, "
            f"so no row is accepted. {found}. More labelled rows may raise it."
        )


def check_level(level: object, name: str) -> None:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"The {name} must lie between 0 and 1, such as 0.95, not {level!r}.")


def rows_to_promise(accuracy: float, risk: float = 1 - CONFIDENCE) -> int:
    """The fewest accepted rows that can pass a test, and then only with no error."""
    return math.ceil(math.log(risk) / math.log(accuracy))


def _own_probabilities(decisions: Decisions) -> np.ndarray:
    return decisions.probabilities[np.arange(len(decisions.prediction)), decisions.prediction]


def _start(sizes: np.ndarray, expected: np.ndarray, accuracy: float) -> int:
    """Where a test is likeliest to pass, if errors are somewhat commoner than expected."""
    allowed = sizes * (1 - accuracy)
    return int(((allowed - _ERROR_FACTOR * expected) / np.sqrt(allowed)).argmax())


def _strict_start(sizes: np.ndarray, accuracy: float, risk: float) -> int:
    return min(int(np.searchsorted(sizes, 2 * rows_to_promise(accuracy, risk))), len(sizes) - 1)
