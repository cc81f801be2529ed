"""Which rows can go through without a person, by Learn then Test (Angelopoulos et al. 2021).

A row is accepted if it is not epistemic and its probability reaches a threshold. With k errors
among the n calibration rows that a threshold accepts, P(Binomial(n, 1 − accuracy) ≤ k) is a p-value
for "the accepted rows are less accurate than promised". Thresholds are tested from strict to loose,
and the last to pass stands. Which are tested, and in what order, never depends on the labels.

Where rows have weights, or share a period or a group, n is their effective number (Korn and
Graubard 1998). The p-value is then an approximation.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from .._native.named_arrays import NamedArrays, stored
from ..errors import InputError
from ..metrics import EPISTEMIC
from .decisions import Decisions
from .sample_size import effective_rows, unit_correlation

CONFIDENCE = 0.9
LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999)
N_THRESHOLDS = 100
# The share of the risk for the start that the probabilities suggest. The rest goes to a stricter
# start, in case they flatter.
_MAIN_SHARE = 0.9
_ERROR_FACTOR = 1.2
_TELLING_ERRORS = 30
_NEARLY_ALL = 0.98


class _Runs(NamedTuple):
    """The runs of the most probable rows that are tested, from short to long."""

    lengths: np.ndarray
    planned_rows: np.ndarray  # effective rows, as far as the labels play no part
    expected_error: np.ndarray  # by the probabilities
    effective_rows: np.ndarray
    error: np.ndarray


@dataclass(frozen=True)
class Acceptance(NamedArrays):
    """The calibration rows that could be accepted at all, the most probable first."""

    probabilities: np.ndarray = stored("probabilities")
    is_right: np.ndarray = stored("is_right")
    n_rows: int = stored("n_rows")  # with the epistemic ones
    accuracy: float | None = stored("accuracy", None)  # what the column `accept` promises
    caution: float = stored("caution", 1.0)  # at which the rows were judged epistemic or not
    # Those of all `n_rows` have a mean of 1. None if they are equal.
    weights: np.ndarray | None = stored("weights", None)
    units: np.ndarray | None = stored("units", None)  # each row's period or group, from 0

    @classmethod
    def of(
        cls,
        answers: Sequence[Decisions],
        codes: np.ndarray,
        weights: np.ndarray | None = None,
        units: np.ndarray | None = None,
    ) -> Self:
        """From the answers on n rows, in blocks, their true classes, and any weights and units."""
        probabilities = np.concatenate([block.probability for block in answers])
        rows = np.flatnonzero(np.concatenate([block.reason for block in answers]) != EPISTEMIC)
        rows = rows[np.argsort(-probabilities[rows], kind="stable")]
        return cls(
            probabilities[rows],
            (np.concatenate([block.prediction for block in answers]) == codes)[rows],
            len(codes),
            weights=None if weights is None else (weights / weights.mean())[rows],
            units=None if units is None else units[rows],
        )

    def threshold(self, accuracy: float, confidence: float = CONFIDENCE) -> float:
        """The least probability to accept; infinite if the promise cannot be made."""
        if not len(self.probabilities):
            return math.inf
        # Units make long runs less telling than the tests' order assumes, so a level can fail where
        # a higher one, which starts from a shorter run, passes.
        higher = [] if self.units is None else [level for level in LEVELS if level > accuracy]
        tested = (self._tested_threshold(level, confidence) for level in (accuracy, *higher))
        return next(filter(math.isfinite, tested), math.inf)

    def _tested_threshold(self, accuracy: float, confidence: float) -> float:
        runs = self._runs
        p_values = chance_of_so_few(runs.error, runs.effective_rows, 1 - accuracy)
        shares = np.zeros(len(p_values))
        shares[_start(runs, accuracy)] += _MAIN_SHARE
        shares[_strict_start(runs, accuracy, confidence)] += 1 - _MAIN_SHARE
        # A test that passes hands its risk on to the next, and one that fails spends it.
        risk, accepted = 0.0, 0
        for length, p_value, share in zip(runs.lengths, p_values, shares, strict=True):
            risk += share * (1 - confidence)
            if p_value <= risk and risk > 0:
                accepted = length
            else:
                risk = 0.0
        return float(self.probabilities[accepted - 1]) if accepted else math.inf

    def share(self, accuracy: float, confidence: float = CONFIDENCE) -> float:
        """Of the calibration rows that this promise accepts, by weight."""
        accepted = self.probabilities >= self.threshold(accuracy, confidence)
        return float(self.row_weights[accepted].sum() / max(self.n_rows, 1))

    def trade(self) -> list[tuple[float, float]]:
        """The promised accuracy and those worth weighing, each with the share that it accepts:
        from the highest that accepts all it can, to the lowest that is out of reach."""
        shares = [self.share(level) for level in LEVELS]
        first = max(at for at, share in enumerate(shares) if share >= _NEARLY_ALL * max(shares))
        reached = [at for at, share in enumerate(shares) if share]
        shown = LEVELS[first : reached[-1] + 2] if reached else LEVELS[:1]
        levels = {*shown, *([] if self.accuracy is None else [self.accuracy])}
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
            f"rows, so no row is accepted. {found}. More labelled rows may raise it."
        )

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.probabilities)) if self.weights is None else self.weights

    @cached_property
    def _runs(self) -> _Runs:
        # Rows of equal probability are accepted together.
        ends = np.flatnonzero(np.diff(self.probabilities, append=-1.0)) + 1
        wanted = np.linspace(0, len(self.probabilities), N_THRESHOLDS + 1)[1:]
        lengths = np.unique(ends[np.searchsorted(ends, wanted).clip(max=len(ends) - 1)])
        weights, is_error = self.row_weights, ~self.is_right
        total, squares, expected, errors = (
            np.cumsum(weights * term)[lengths - 1]
            for term in (1, weights, 1 - self.probabilities, is_error)
        )
        effective = planned = total**2 / squares
        if (units := self.units) is not None:
            # A run with few errors cannot show how they cluster, so a longer one speaks for it.
            telling = np.searchsorted(np.cumsum(is_error), _TELLING_ERRORS) + 1
            found = [
                unit_correlation(is_error[:end], weights[:end], units[:end])
                for end in np.maximum(lengths, telling)
            ]
            sides = zip(lengths, found, strict=True)
            effective = np.array([effective_rows(weights[:n], units[:n], own) for n, own in sides])
        return _Runs(lengths, planned, expected / total, effective, errors / total)


def chance_of_so_few(error: ArrayLike, n_rows: ArrayLike, rate: float) -> np.ndarray:
    """P(Binomial(n, rate) ≤ error · n), also for numbers of rows that are not whole."""
    n_errors = np.multiply(error, n_rows)
    return scipy.special.betainc(np.maximum(n_rows - n_errors, 1e-12), n_errors + 1, 1 - rate)


def check_level(level: object, name: str) -> None:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"The {name} must lie between 0 and 1, such as 0.95, not {level!r}.")


def rows_to_promise(accuracy: float, risk: float = 1 - CONFIDENCE) -> int:
    """The fewest accepted rows that can pass a test, and then only with no error."""
    return math.ceil(math.log(risk) / math.log(accuracy))


def _start(runs: _Runs, accuracy: float) -> int:
    """Where a test is likeliest to pass, if errors are somewhat commoner than expected."""
    slack = 1 - accuracy - _ERROR_FACTOR * runs.expected_error
    return int((slack * np.sqrt(runs.planned_rows)).argmax())


def _strict_start(runs: _Runs, accuracy: float, confidence: float) -> int:
    enough = 2 * rows_to_promise(accuracy, (1 - confidence) * (1 - _MAIN_SHARE))
    reached = np.flatnonzero(runs.planned_rows >= enough)
    return int(reached[0]) if len(reached) else len(runs.lengths) - 1
