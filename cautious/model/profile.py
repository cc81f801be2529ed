"""What a model remembers of its training rows, for drift, `explain`, `review` and `compare`."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._native.named_arrays import NamedArrays, stored
from ..columns.rows import Rows, find_sorted
from ..columns.schema import Schema

SAMPLE_ROWS, SAMPLE_CELLS = 10_000, 1_000_000
MAX_FINGERPRINTS = 250_000


@dataclass(frozen=True)
class TrainingProfile(NamedArrays):
    class_counts: np.ndarray = stored("class_counts")
    # A uniform sample of the rows, without their texts and labels, and its groups if any were given
    values: np.ndarray = stored("values")
    groups: np.ndarray | None = stored("groups")
    # Sorted and distinct. Of a large table, only the smallest.
    fingerprints: np.ndarray = stored("fingerprints")
    has_all_fingerprints: bool = stored("has_all_fingerprints")
    # For each category column in turn, the number of rows at each level
    level_counts: tuple[np.ndarray, ...] = stored("level_counts")
    # For each column of the schema, its share of what the model learnt; None if not measured
    importances: np.ndarray | None = stored("importances", None)
    # Of a large table, the rows that only boosted trees saw. Nothing above counts them.
    n_further_rows: int = stored("n_further_rows", 0)

    @classmethod
    def learn(
        cls,
        schema: Schema,
        rows: Rows,
        codes: np.ndarray,
        groups: np.ndarray | None,
        whole: bool = False,
        times: np.ndarray | None = None,
    ) -> Self:
        """With `whole`, the sample is all the rows. It is in the order of any `times`."""
        size = min(SAMPLE_ROWS, SAMPLE_CELLS // schema.width)
        sample: np.ndarray | slice = slice(None)
        if len(rows) > size and not whole:
            sample = np.sort(np.random.default_rng(0).choice(len(rows), size, replace=False))
        if times is not None:
            sample = np.arange(len(rows))[sample][np.argsort(times[sample], kind="stable")]
        prints = np.unique(rows.fingerprints())
        counts = tuple(
            np.bincount(column[column >= 0].astype(np.int64), minlength=n_levels)
            for column, n_levels in zip(rows.values.T, schema.category_counts, strict=True)
            if n_levels
        )
        return cls(
            np.bincount(codes),
            rows.values[sample],
            None if groups is None else groups[sample],
            prints[:MAX_FINGERPRINTS],
            len(prints) <= MAX_FINGERPRINTS,
            counts,
        )

    @property
    def n_rows(self) -> int:
        return int(self.class_counts.sum())

    @property
    def remembered_share(self) -> float:
        """Of all the training rows, the share that `contains` knows."""
        kept = 1.0 if self.has_all_fingerprints else float(self.fingerprints[-1]) / 2.0**64
        return kept * self.n_rows / (self.n_rows + self.n_further_rows)

    def contains(self, rows: Rows) -> np.ndarray:
        """bool (n,): which rows are known to be training rows."""
        return find_sorted(self.fingerprints, rows.fingerprints())[1]
