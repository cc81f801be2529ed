"""Two models on the same labelled rows: the paired difference in utility, with its interval."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from scipy.special import ndtri
from typing_extensions import TypedDict

from ..columns import cells
from ..columns.encoding import encode, find_features
from ..columns.labels import class_codes
from ..labels.labelled_input import LabelledBatch
from ..metrics import UNLABELLED, row_utility
from ..model.fitted import Model
from ..nights.input.request import Request

CONFIDENCE = 0.95
_BLOCK_ROWS = 8_192


class Difference(TypedDict):
    """Mean utilities, and the candidate's less the current model's, from `low` to `high`."""

    n_rows: int
    current: float
    candidate: float
    difference: float
    low: float
    high: float


class ClassDifference(Difference):
    label: str | None  # None for the labels that neither model knows


class Comparison(Difference):
    utility: str
    current_id: str
    candidate_id: str
    better: bool
    promoted: bool
    by_class: list[ClassDifference]


def paired_difference(
    n_rows: float, current: float, candidate: float, squares: float
) -> Difference:
    """From the sums of the rows' utilities, and of their squared differences.

    The normal interval counts one more row won by each model (Bonett and Price 2012). Without
    them, a handful of rows that all go one way would look like proof.
    """
    padded = n_rows + 2
    centre = (candidate - current) / padded
    margin = ndtri((1 + CONFIDENCE) / 2) * np.sqrt(((squares + 2) / padded - centre**2) / padded)
    return {
        "n_rows": int(n_rows),
        "current": current / n_rows,
        "candidate": candidate / n_rows,
        "difference": (candidate - current) / n_rows,
        "low": max(float(centre - margin), -1.0),
        "high": min(float(centre + margin), 1.0),
    }


@dataclass
class Contender:
    """One of the two models, and what it made of the rows so far."""

    model: Model
    classes: pa.Array  # in the label's own type
    n_seen: float = 0.0  # rows that it was trained on
    n_unreadable: int = 0  # rows that only the other could read
    nulled: set[str] = field(default_factory=set)  # optional columns, absent or unreadable


class PairedTally:
    """Sums for each class, so memory does not grow with the rows.

    Both models are judged by the current one's utility. A model scores 0 on a row whose class it
    does not know, and on one that it cannot read.
    """

    def __init__(self, current: Model, candidate: Model) -> None:
        self.utility = current.settings.utility
        self.contenders = [Contender(m, Request.for_model(m).classes) for m in (current, candidate)]
        self.n_unusable = 0  # labelled rows that neither could read
        self.first_error: str | None = None
        # The current model's classes, those of the candidate that it lacks, and all other labels.
        self._labels: list[str | None] = [
            *(name for one in self.contenders for name in cells.as_text(one.classes).to_pylist()),
            None,
        ]
        self._sums = np.zeros((len(self._labels), 4))

    @property
    def n_rows(self) -> int:
        return int(self._sums[:, 0].sum())

    @property
    def n_unknown(self) -> int:
        """Rows whose label neither model knows."""
        return int(self._sums[-1, 0])

    @property
    def is_better(self) -> bool:
        """Whether the candidate is better beyond chance."""
        return self.overall()["low"] > 0

    def add(self, batch: LabelledBatch) -> None:
        truths = [class_codes(batch.labels, one.classes, batch.decimal) for one in self.contenders]
        labelled = (truths[0] != UNLABELLED) | (truths[1] != UNLABELLED)
        if not labelled.any():
            return
        sides = zip(self.contenders, truths, strict=True)
        utilities = np.array([self._score(one, batch, truth, labelled) for one, truth in sides])
        readable, utilities = ~np.isnan(utilities), np.nan_to_num(utilities)
        counted = readable.any(axis=0)
        self.n_unusable += int((labelled & ~counted).sum())
        for contender, own in zip(self.contenders, readable, strict=True):
            contender.n_unreadable += int((counted & ~own).sum())
        terms = [np.ones(len(counted)), *utilities, (utilities[1] - utilities[0]) ** 2]
        np.add.at(self._sums, self._positions(truths)[counted], np.transpose(terms)[counted])

    def overall(self) -> Difference:
        return paired_difference(*self._sums.sum(axis=0).tolist())

    def by_class(self) -> list[ClassDifference]:
        """For each true class that has rows."""
        return [
            {"label": label, **paired_difference(*sums)}
            for label, sums in zip(self._labels, self._sums.tolist(), strict=True)
            if sums[0]
        ]

    def _score(
        self, contender: Contender, batch: LabelledBatch, truth: np.ndarray, labelled: np.ndarray
    ) -> np.ndarray:
        """Each row's utility; NaN if it has no label or cannot be read."""
        model, schema = contender.model, contender.model.schema
        encoded = encode(schema, batch.table, batch.file)
        positions = find_features(schema, batch.table.column_names, batch.file)
        absent = (c.input for c, at in zip(schema.columns, positions, strict=True) if at is None)
        contender.nulled.update(absent, encoded.unreadable)
        errors = {row: why for row, why in (encoded.errors | batch.errors).items() if labelled[row]}
        if errors and self.first_error is None:
            row = min(errors)
            self.first_error = f"{batch.file}, source_row {batch.first_row + row}: {errors[row]}"
        usable = np.setdiff1d(np.flatnonzero(labelled), np.array(list(errors), dtype=np.int64))
        utilities = np.full(len(truth), np.nan)
        # Of a huge table a model remembers a sample, so each row that it knows stands for more.
        per_remembered = 1 + model.profile.n_further_rows / model.profile.n_rows
        for start in range(0, len(usable), _BLOCK_ROWS):
            block = usable[start : start + _BLOCK_ROWS]
            rows = encoded.rows[block]
            utilities[block] = row_utility(truth[block], model.sets(rows), self.utility)
            contender.n_seen += model.profile.seen_share(rows) * len(block) * per_remembered
        return utilities

    def _positions(self, truths: Sequence[np.ndarray]) -> np.ndarray:
        first, second = truths
        offset = len(self.contenders[0].classes)
        return np.select([first >= 0, second >= 0], [first, offset + second], len(self._labels) - 1)
