"""The model of one pair of classes: its supports, for any number of queries."""

from collections.abc import Callable

import numpy as np

from .._native.simd import transform
from .landscape import WhitenedRows, survey, whiten
from .reference_solvers import grid_support, newton_support
from .search import OPEN, PROVEN, Queries, settle_by_bounds, settle_by_rows


class Pair:
    """A fitted pair. All methods take design rows x (n, d) and speak of the first class's support;
    −x gives the second's.

    `signed_rows` builds the training rows when they are needed. Their whitened form is kept only
    if `keep_rows`, since all pairs together hold each row M − 1 times.
    """

    def __init__(
        self,
        signed_rows: Callable[[], np.ndarray],
        penalty: float,
        coefficients: np.ndarray,
        keep_rows: bool = True,
    ) -> None:
        self._signed_rows, self._penalty, self._coefficients = signed_rows, penalty, coefficients
        self._bounds, rows = survey(signed_rows(), penalty, coefficients)
        self._rows: WhitenedRows | None = rows if keep_rows else None

    def supports(
        self, x: np.ndarray, margins: np.ndarray, tolerance: float, offset: float = 0.0
    ) -> np.ndarray:
        """Both supports (n, 2), each within `tolerance`. `margins` is offset + x·β̂."""
        q = transform(x, self._bounds.whitening)
        peaks = np.concatenate([margins, -margins])
        queries = self._search(np.concatenate([q, -q]), peaks, np.zeros(len(peaks)), tolerance)
        unproven = np.flatnonzero(queries.states != PROVEN)
        if len(unproven):
            model = self._signed_rows(), self._penalty, self._coefficients
            for n in unproven:
                sign = 1 if n < len(x) else -1
                queries.values[n] = newton_support(*model, sign * x[n % len(x)], sign * offset)
        return queries.values.reshape(2, -1).T

    def grid_supports(self, x: np.ndarray, offset: float = 0.0) -> np.ndarray:
        """Both supports (n, 2) by the paper's recipe."""
        model = self._signed_rows(), self._penalty, self._coefficients
        found = [
            [grid_support(*model, row, offset), grid_support(*model, -row, -offset)] for row in x
        ]
        return np.array(found).reshape(-1, 2)

    def proves_at_most(
        self, x: np.ndarray, margins: np.ndarray, ceilings: np.ndarray
    ) -> np.ndarray:
        """Where a short search proves that the first class's support is at most its ceiling."""
        q = transform(x, self._bounds.whitening)
        return self._search(q, margins, ceilings, 1e-3).states == PROVEN

    def _search(
        self, q: np.ndarray, peaks: np.ndarray, ceilings: np.ndarray, tolerance: float
    ) -> Queries:
        n = len(q)
        states = np.full(n, OPEN, dtype=np.int8)
        queries = Queries(
            q, peaks, ceilings, tolerance, np.zeros(n), states, np.empty_like(q), np.zeros(n)
        )
        settle_by_bounds(self._bounds, queries)
        if (states == OPEN).any():
            rows = self._rows or whiten(
                self._signed_rows(), self._coefficients, self._bounds.whitening
            )
            settle_by_rows(self._bounds, rows, queries)
        return queries
