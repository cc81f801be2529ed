"""The supports and quadruples of a block of rows, solved only where they are asked for."""

from collections.abc import Iterator

import numpy as np

from .._native.threads import one_thread
from .design import Design, pair_positions
from .models import PairModels


def quadruples_of(supports: np.ndarray) -> np.ndarray:
    """(..., 2) to (..., 4): first preferred, second preferred, epistemic and aleatoric."""
    first, second = supports[..., 0], supports[..., 1]
    epistemic = np.minimum(first, second)
    aleatoric = 1.0 - np.maximum(first, second)
    return np.stack([first - epistemic, second - epistemic, epistemic, aleatoric], axis=-1)


class Supports:
    """The supports of the rows of `design`. A value is the same whichever way it is asked for.

    The pair (i, j) has the margin x·β / temperature + biases[i] − biases[j].
    """

    def __init__(
        self,
        models: PairModels,
        design: Design,
        tolerance: float,
        by_grid: bool = False,
        temperature: float = 1.0,
        biases: np.ndarray | None = None,
    ) -> None:
        self._models, self._design, self._temperature = models, design, temperature
        self.tolerance, self.by_grid, self.n_classes = tolerance, by_grid, design.n_classes
        self._positions = pair_positions(design.n_classes)
        first, second = (np.zeros(self.n_classes) if biases is None else biases)[models.pairs].T
        self._offsets = first - second
        self.fitted_margins = design.margins(models.coefficients)
        self.margins = self.fitted_margins / temperature + self._offsets
        self._values = np.empty((*self.margins.shape, 2))
        self._solved = np.zeros(self.margins.shape, dtype=bool)

    def all(self) -> np.ndarray:
        """(n, P, 2)."""
        with one_thread():
            for pair in range(self.margins.shape[1]):
                self._solve(pair, np.flatnonzero(~self._solved[:, pair]))
        return self._values

    def between(self, rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The supports (..., 2) of `first` and of `second`, for index arrays that broadcast."""
        rows, pairs = np.broadcast_arrays(rows, self._positions[first, second])
        missing = ~self._solved[rows, pairs]
        missing_rows = rows[missing]
        with one_thread():
            for pair, places in _by_pair(pairs[missing]):
                self._solve(pair, missing_rows[places])
        values = self._values[rows, pairs]
        return np.where((first < second)[..., None], values, values[..., ::-1])

    def margins_between(
        self, rows: np.ndarray, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        """The fitted margins in favour of `first`."""
        return self.margins[rows, self._positions[first, second]] * np.sign(second - first)

    def proves_at_most(
        self, rows: np.ndarray, first: np.ndarray, second: np.ndarray, ceilings: np.ndarray
    ) -> np.ndarray:
        """Where the support of `first` against `second` is cheaply proven at most its ceiling."""
        proven = np.zeros(len(rows), dtype=bool)
        margins, signs = self.margins_between(rows, first, second), np.sign(second - first)
        with one_thread():
            for pair, places in _by_pair(self._positions[first, second]):
                x = self._queries(pair, rows[places]) * signs[places, None]
                proven[places] = self._models[pair].proves_at_most(
                    x, margins[places], ceilings[places]
                )
        return proven

    def _solve(self, pair: int, rows: np.ndarray) -> None:
        if not len(rows):
            return
        model, x, offset = self._models[pair], self._queries(pair, rows), self._offsets[pair]
        if self.by_grid:
            self._values[rows, pair] = model.grid_supports(x, offset)
        else:
            margins = self.margins[rows, pair]
            self._values[rows, pair] = model.supports(x, margins, self.tolerance, offset)
        self._solved[rows, pair] = True

    def _queries(self, pair: int, rows: np.ndarray) -> np.ndarray:
        first, second = self._models.pairs[pair]
        return self._design.of_pair(first, second, rows) / self._temperature


def _by_pair(pairs: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each pair that occurs, with the places where it does."""
    order = np.argsort(pairs, kind="stable")
    starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    if len(starts):
        yield from zip(pairs[order[starts]].tolist(), np.split(order, starts[1:]), strict=True)
