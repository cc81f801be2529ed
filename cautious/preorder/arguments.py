"""Checks on the quadruples and weights that a caller passes."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .costs import MANY_CLASSES, MAX_CLASSES, MAX_WEIGHT, MAX_WEIGHT_OF_MANY

_ROUNDING = 1e-6


def class_count(n_pairs: int) -> int:
    n_classes = (1 + math.isqrt(1 + 8 * n_pairs)) // 2
    if n_classes * (n_classes - 1) != 2 * n_pairs:
        raise InputError(
            f"A row has {n_pairs} quadruples, but M classes need M(M-1)/2: one for each pair."
        )
    if n_classes > MAX_CLASSES:
        raise InputError(f"{n_classes} classes are too many for a preorder: at most {MAX_CLASSES}.")
    return n_classes


def checked_quadruples(quadruples: ArrayLike) -> np.ndarray:
    try:
        checked = np.require(quadruples, np.float64, ["C", "W", "E"])
    except (TypeError, ValueError) as error:
        raise InputError(f"quadruples must be an array of numbers: {error}") from None
    if checked.ndim != 3 or checked.shape[2] != 4 or checked.shape[1] == 0:
        raise InputError(
            f"quadruples must have the shape (rows, pairs, 4) with at least one pair, not "
            f"{checked.shape}. For a single row, pass quadruples[None]."
        )
    low, high = -_ROUNDING, 1 + _ROUNDING
    if checked.size and not (checked.min() >= low and checked.max() <= high):
        row, pair, position = np.argwhere(~((checked >= low) & (checked <= high)))[0]
        raise InputError(
            f"Degrees must lie between 0 and 1, but quadruples[{row}, {pair}, {position}] is "
            f"{checked[row, pair, position]}."
        )
    return checked


def checked_weights(weights: Any, n_classes: int) -> tuple[float, float]:
    largest = MAX_WEIGHT if n_classes <= MANY_CLASSES else MAX_WEIGHT_OF_MANY
    try:
        epistemic, aleatoric = (float(weight) for weight in weights)
    except (TypeError, ValueError):
        epistemic = aleatoric = math.nan
    if not all(1 / largest <= weight <= largest for weight in (epistemic, aleatoric)):
        raise InputError(
            f"weights must be two positive numbers (epistemic, aleatoric) between "
            f"{1 / largest:g} and {largest:g}, not {weights!r}."
        )
    return epistemic, aleatoric
