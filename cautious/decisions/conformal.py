"""Thresholds on class probabilities, from rows that the model was not fitted on.

A class's conformity is its probability, except that the most probable class always conforms. So no
set is empty, and the threshold does not pay twice for the rows that the top class covers anyway.
"""

import math
import warnings
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from .._native.named_arrays import NamedArrays, stored
from ..errors import CautiousWarning

ALWAYS, NEVER = 2.0, -1.0


@dataclass(frozen=True)
class Calibration(NamedArrays):
    """The conformity of each calibration row's true class, and that class's code."""

    conformity: np.ndarray = stored("conformity")
    codes: np.ndarray = stored("codes")

    @classmethod
    def of(cls, probabilities: np.ndarray, codes: np.ndarray) -> Self:
        """A negative code is a class that the model lacks, and that no set can cover."""
        own = _conformity(probabilities)[np.arange(len(codes)), np.maximum(codes, 0)]
        return cls(np.where(codes >= 0, own, NEVER), codes)

    def sets(self, probabilities: np.ndarray, coverage: float, per_class: bool) -> np.ndarray:
        """Sets (n, M) that hold the true class with a probability of at least `coverage`."""
        if per_class:
            strata = [self.conformity[self.codes == code] for code in range(probabilities.shape[1])]
        else:
            strata = [self.conformity]
        return _conformity(probabilities) >= [_threshold(scores, coverage) for scores in strata]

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
        elif not per_class and _threshold(self.conformity, coverage) == NEVER:
            _warn(
                f"So many calibration rows have a class that the model lacks that a coverage of "
                f"{coverage:g} is out of reach. Every set holds all classes. Train on those too."
            )
        elif not counts.all():
            _warn(
                f"Among the calibration rows, {_name(classes, counts, counts == 0)}. The overall "
                "guarantee holds, but says little of those classes. Calibrate per class to cover "
                "them."
            )


def rows_needed(coverage: float) -> int:
    """The fewest calibration rows that give a threshold."""
    return math.ceil(1 / _miss_rate(coverage)) - 1


def _conformity(probabilities: np.ndarray) -> np.ndarray:
    conformity = probabilities.copy()
    conformity[np.arange(len(conformity)), probabilities.argmax(axis=1)] = ALWAYS
    return conformity


def _threshold(conformity: np.ndarray, coverage: float) -> float:
    """The finite-sample quantile: the ⌊(n + 1)(1 − coverage)⌋-th smallest."""
    rank = math.floor((len(conformity) + 1) * _miss_rate(coverage))
    return float(np.partition(conformity, rank - 1)[rank - 1]) if rank else NEVER


def _miss_rate(coverage: float) -> Fraction:
    """Exact, since 1 − 0.9 in floats falls just short of 0.1 and would cost a rank."""
    return 1 - Fraction(str(float(coverage)))


def _name(classes: np.ndarray, counts: np.ndarray, chosen: np.ndarray) -> str:
    named = zip(classes[chosen].tolist(), counts[chosen], strict=True)
    phrases = [f"{label!r} has {count or 'none'}" for label, count in named]
    return ", ".join(phrases[:8]) + (f" and {len(phrases) - 8} more" if len(phrases) > 8 else "")


def _warn(message: str) -> None:
    warnings.warn(message, CautiousWarning, stacklevel=4)
