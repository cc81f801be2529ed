"""A uniform sample of a night: the rows whose positions have the lowest hashes."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from ..columns.rows import Rows
from ..columns.schema import UNSEEN
from ..columns.wording import clip
from ..model.fitted import Model
from .arrays import Doubles, Integers
from .reference import MAX_POINTS, Reference, reference_of
from .samples import HASH_RANGE
from .space import Matrix

_MAX_LEVEL_LENGTH = 60
# An ordinary text has a smaller share of unseen words.
_MIN_NEW_WORDS = 0.15
_KEPT_WORDS = 5

ByRow = dict[str, dict[int, str]]


class NightSample(BaseModel):
    hashes: Integers  # ascending
    cells: Doubles  # row by row, those of the columns in the reference's space
    # For each category, the unseen levels among these rows, by the row's hash
    new_levels: ByRow
    # Likewise for each text, the unseen words of the rows in high doubt: empty if they are few
    new_words: ByRow

    @classmethod
    def of(
        cls,
        model: Model,
        scored: Rows,
        doubts: np.ndarray,
        row_ids: np.ndarray,
        hashes: np.ndarray,
        new_levels: Mapping[str, pa.Array],
    ) -> Self:
        schema, reference, values = model.schema, reference_of(model), scored.values
        # A row whose hash is too high for its position would lose to the rows before it, so most
        # pieces of a large night send next to nothing.
        rows = np.flatnonzero(hashes / HASH_RANGE * row_ids < 2 * MAX_POINTS)
        rows = rows[np.argsort(hashes[rows])[:MAX_POINTS]]
        named = {}
        for column, place in zip(schema.columns, schema.slices, strict=True):
            own = rows[values[rows, place.start] == UNSEEN] if column.name in new_levels else []
            if len(own):
                unseen = np.flatnonzero(values[:, place.start] == UNSEEN)
                cells = new_levels[column.name].take(np.searchsorted(unseen, own)).to_pylist()
                texts = [clip(cell, _MAX_LEVEL_LENGTH) for cell in cells]
                named[column.name] = dict(zip(hashes[own].tolist(), texts, strict=True))
        thresholds = reference.doubt.thresholds
        doubted = rows[doubts[rows] > thresholds[1]] if len(thresholds) else rows[:0]
        return cls(
            hashes=hashes[rows],
            cells=values[np.ix_(rows, reference.space.features)].ravel(),
            new_levels=named,
            new_words=_new_words(model, scored, doubted, hashes),
        )

    def __add__(self, other: Self) -> Self:
        if not len(other.hashes):
            return self
        hashes = np.r_[self.hashes, other.hashes]
        cells = np.r_[self.cells, other.cells]
        kept = np.argsort(hashes, kind="stable")[:MAX_POINTS]
        highest = int(hashes[kept[-1]])
        return type(self)(
            hashes=hashes[kept],
            cells=cells.reshape(len(hashes), len(cells) // len(hashes))[kept].ravel(),
            new_levels=_merged(self.new_levels, other.new_levels, highest),
            new_words=_merged(self.new_words, other.new_words, highest),
        )

    def cells_of(self, reference: Reference) -> Matrix:
        return self.cells.reshape(len(self.hashes), len(reference.space.features))

    def new_levels_of(self, column: str) -> list[str]:
        return list(self.new_levels.get(column, {}).values())


def _new_words(model: Model, scored: Rows, rows: np.ndarray, hashes: np.ndarray) -> ByRow:
    if not scored.texts or not len(rows):
        return {}
    chosen = scored[rows]
    unknown, found = model.unknown_words(chosen), ByRow()
    for column, texts in zip(model.schema.text_columns, chosen.texts, strict=True):
        found[column.name] = {}
        for key, text, own in zip(hashes[rows].tolist(), texts.to_pylist(), unknown, strict=True):
            words = own.get(column.name, [])
            many = len(words) >= _MIN_NEW_WORDS * len((text or "").split())
            kept = [clip(word, _MAX_LEVEL_LENGTH) for word in words[:_KEPT_WORDS]]
            found[column.name][key] = " ".join(kept) if many else ""
    return found


def _merged(first: ByRow, second: ByRow, highest_hash: int) -> ByRow:
    merged = {}
    for name in sorted({*first, *second}):
        both = first.get(name, {}) | second.get(name, {})
        if own := {key: both[key] for key in sorted(both) if key <= highest_hash}:
            merged[name] = own
    return merged
