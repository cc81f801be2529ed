"""Hold a bounded sample of a stream of labelled rows."""

from collections import Counter

import numpy as np
import pyarrow as pa

from ..columns import cells
from .sampling import RARE_CLASS_ROWS, Limits, draws_of

# A column with more different values is no label, and will be refused.
_MAX_LABELS = 5_000


class HeldRows:
    """The rows with the smallest keys, and the first few of every class."""

    def __init__(self, size: int | None) -> None:
        self.size, self.limits = size, Limits()
        self.tables: list[pa.Table] = []
        self.row_ids: list[np.ndarray] = []
        self.n_remaining = 0  # the rows whose keys are past the limit
        self._keys: list[np.ndarray] = []
        self._is_first: list[np.ndarray] = []
        self._label_counts: Counter[str] = Counter()

    def __len__(self) -> int:
        return sum(map(len, self.row_ids))

    def wanted(self, labels: pa.ChunkedArray, row_ids: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """A mask of the rows of a batch that must now be given to `add`."""
        is_first = self._first_of_their_labels(labels)
        wanted = self._pass(row_ids, keys, is_first)
        if wanted.any():
            self.row_ids.append(row_ids[wanted])
            self._keys.append(keys[wanted])
            self._is_first.append(is_first[wanted])
        return wanted

    def add(self, table: pa.Table) -> None:
        self.tables.append(table)
        self.thin(slack=1.3)

    def thin(self, slack: float) -> None:
        """Go back to `size` rows, if there are this many times as many."""
        if self.size is None or len(self) <= slack * self.size:
            return
        draws = draws_of(np.concatenate(self.row_ids))
        self.limits = self.limits.tightened(np.concatenate(self._keys), draws, self.size)
        parts = self.tables, self.row_ids, self._keys, self._is_first
        for at in reversed(range(len(self.tables))):
            kept = self._pass(self.row_ids[at], self._keys[at], self._is_first[at])
            self.tables[at] = self.tables[at].filter(kept)
            for arrays in parts[1:]:
                arrays[at] = arrays[at][kept]
            if not kept.any():
                for part in parts:
                    del part[at]

    def _pass(self, row_ids: np.ndarray, keys: np.ndarray, is_first: np.ndarray) -> np.ndarray:
        kept = self.limits.holds(keys, draws_of(row_ids)) | is_first
        self.n_remaining += int((~kept & (keys > self.limits.key)).sum())
        return kept

    def _first_of_their_labels(self, labels: pa.ChunkedArray) -> np.ndarray:
        is_first = np.zeros(len(labels), dtype=bool)
        values, index = cells.distinct(labels)
        if self.size is None or max(len(values), len(self._label_counts)) > _MAX_LABELS:
            return is_first
        for place, label in enumerate(cells.as_text(values).to_pylist()):
            if (missing := RARE_CLASS_ROWS - self._label_counts[label]) > 0:
                rows = np.flatnonzero(index == place)[:missing]
                is_first[rows] = True
                self._label_counts[label] += len(rows)
        return is_first
