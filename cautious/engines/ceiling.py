"""Let epistemic doubt reach the class probabilities, and so the actions and their costs.

A fit is often surest far from its training rows. So a row of epistemic degree e is held to the
probabilities of one that is certain with the chance 1 − e, and else a blind guess.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._native.named_arrays import NamedArrays, stored
from ..decisions.correction import less_unknown

# The default models of formats 1 and 2 keep their probabilities up to this degree. Their widths
# grow so steeply that a far row lies beyond it.
FAR_EPISTEMIC = 0.8


class Capped(NamedTuple):
    probabilities: np.ndarray  # (n, M)
    is_novel: np.ndarray  # bool (n,): the rows that the ceiling applies to

    def less(self, unknown_share: tuple[float, ...] | float) -> "Capped":
        """Without the share of the classes that the model lacks."""
        return Capped(less_unknown(self.probabilities, unknown_share), self.is_novel)


@dataclass(frozen=True)
class Ceiling(NamedArrays):
    """It applies to rows whose epistemic degree and top probability exceed these. Above one half,
    a degree outweighs the other three together."""

    min_epistemic: float = stored("min_epistemic", 0.5)
    min_probability: float = stored("min_probability", 0.0)
    # So much of the fitted probabilities always stays, so that the classes keep their order.
    least_kept: float = stored("least_kept", 1e-3)

    def apply(self, fitted: np.ndarray, rows: np.ndarray, epistemic: np.ndarray) -> Capped:
        """From the `fitted` probabilities (n, M), and the degrees of those `rows` that may be
        novel. The others keep their probabilities to the bit."""
        top, even = fitted[rows].max(axis=1), 1 / fitted.shape[1]
        applies = (epistemic > self.min_epistemic) & (top > self.min_probability)
        rows, allowed = rows[applies], (1 - epistemic[applies]) * (1 - even)
        kept = (allowed / np.maximum(top[applies] - even, 1e-12)).clip(self.least_kept, 1)[:, None]
        probabilities, is_novel = fitted.copy(), np.zeros(len(fitted), bool)
        probabilities[rows], is_novel[rows] = kept * fitted[rows] + (1 - kept) * even, True
        return Capped(probabilities, is_novel)
