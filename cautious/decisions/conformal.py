"""Thresholds on class probabilities, from rows that the model was not fitted on.

A class's conformity is its probability, except that the most probable class always conforms. So no
set is empty, and the threshold does not pay twice for the rows that the top class covers anyway.
"""

import math
import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._native.named_arrays import NamedArrays, stored
from ..errors import CautiousWarning
from .sample_size import effective_rows, unit_correlation

ALWAYS, NEVER = 2.0, -1.0
_ROUNDING = 1e-8


@dataclass(frozen=True)
class Calibration(NamedArrays):
    """The conformity of each calibration row's true class, and that class's code."""

    conformity: np.ndarray = stored("conformity")
    codes: np.ndarray = stored("codes")
    weights: np.ndarray | None = stored("weights", None)  # None if they are equal
    units: np.ndarray | None = stored("units", None)  # each row's period or group, from 0

    @classmethod
    def of(
        cls,
        probabilities: np.ndarray,
        codes: np.ndarray,
        weights: np.ndarray | None = None,
        units: np.ndarray | None = None,
    ) -> Self:
        """A negative code is a class that the model lacks, and that no set can cover."""
        own = _conformity(probabilities)[np.arange(len(codes)), np.maximum(codes, 0)]
        return cls(np.where(codes >= 0, own, NEVER), codes, weights, units)

    def sets(self, probabilities: np.ndarray, coverage: float, per_class: bool) -> np.ndarray:
        """Sets (n, M) that hold the true class with a probability of at least `coverage`."""
        thresholds = self.thresholds(coverage, per_class, probabilities.shape[1])
        return _conformity(probabilities) >= thresholds

    def thresholds(self, coverage: float, per_class: bool, n_classes: int) -> np.ndarray:
        """(M,): the least conformity at which each class is in a set."""
        if not per_class:
            return np.full(n_classes, self._threshold(coverage))
        strata = (self.take(self.codes == code) for code in range(n_classes))
        return np.array([own._threshold(coverage) for own in strata])

    def within_reach(self, coverage: float) -> Self:
        """Without the rows of classes that the model lacked, if they would spend over half of the
        misses that this coverage allows. No set holds those, so larger sets would be in vain."""
        is_new = self.codes < 0
        is_many = np.average(is_new, weights=self.weights) > (1 - coverage) / 2
        return self.take(~is_new) if is_many else self

    def take(self, chosen: np.ndarray) -> Self:
        weights, units = (None if a is None else a[chosen] for a in (self.weights, self.units))
        return type(self)(self.conformity[chosen], self.codes[chosen], weights, units)

    def _threshold(self, coverage: float) -> float:
        """The finite-sample quantile: of n plain rows, the ⌊(n + 1)(1 − coverage)⌋-th smallest.
        Otherwise n is their effective number."""
        if not len(self.codes):
            return NEVER
        weights = np.ones(len(self.codes)) if self.weights is None else self.weights
        order = np.argsort(self.conformity, kind="stable")
        below = (np.cumsum(weights[order]) - weights[order]) / weights.sum()
        correlation = 0.0
        if self.units is not None:
            is_miss = self.conformity < self.conformity[order[below <= 1 - coverage][-1]]
            correlation = unit_correlation(is_miss, weights, self.units)
        n_rows = effective_rows(weights, self.units, correlation)
        # In floats, 1 − 0.9 falls just short of 0.1 and would cost a rank.
        allowed = order[below * n_rows + 1 <= (n_rows + 1) * (1 - coverage) + _ROUNDING]
        return float(self.conformity[allowed[-1]]) if len(allowed) else NEVER

    def warn_if_short(self, classes: np.ndarray, coverage: float, per_class: bool) -> None:
        """Say where the guarantee can only be kept by listing a class in every set."""
        needed = rows_needed(coverage)
        counts = np.bincount(self.codes[self.codes >= 0], minlength=len(classes))
        if per_class and (counts < needed).any():
            _warn(
                f"A coverage of {coverage:g} for each class needs {needed} calibration rows of "
                f"each, but {_name(classes, counts, counts < needed)}. To keep the guarantee, "
                "every set holds those classes. Give more rows of them, or a lower coverage."
            )
        elif not per_class and len(self.codes) < needed:
            _warn(
                f"A coverage of {coverage:g} needs {needed} calibration rows, and there are "
                f"{len(self.codes)}. To keep the guarantee, every set holds all classes. Give more "
                "rows, or a lower coverage."
            )
        elif not per_class and self._threshold(coverage) == NEVER:
            _warn(
                f"A coverage of {coverage:g} is out of reach, so every set holds all classes. Too "
                "many calibration rows have a class that the model lacks, or they are from too few "
                "days or groups. Train on more."
            )
        elif not counts.all():
            _warn(
                f"Among the calibration rows, {_name(classes, counts, counts == 0)}. The overall "
                "guarantee holds, but says little of those classes. Calibrate per class to cover "
                "them."
            )


def rows_needed(coverage: float) -> int:
    """The fewest calibration rows that give a threshold."""
    return math.ceil(1 / (1 - coverage) - _ROUNDING) - 1


def _conformity(probabilities: np.ndarray) -> np.ndarray:
    conformity = probabilities.copy()
    conformity[np.arange(len(conformity)), probabilities.argmax(axis=1)] = ALWAYS
    return conformity


def _name(classes: np.ndarray, counts: np.ndarray, chosen: np.ndarray) -> str:
    named = zip(classes[chosen].tolist(), counts[chosen], strict=True)
    phrases = [f"{label!r} has {count or 'none'}" for label, count in named]
    return ", ".join(phrases[:8]) + (f" and {len(phrases) - 8} more" if len(phrases) > 8 else "")


def _warn(message: str) -> None:
    warnings.warn(message, CautiousWarning, stacklevel=4)
