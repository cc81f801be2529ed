"""A uniform sample of a night: the rows whose positions have the lowest hashes."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from ..columns.rows import Rows
from ..columns.schema import UNSEEN, Schema
from ..columns.wording import clip
from ..model.profile import SAMPLE_CELLS
from .arrays import Doubles, Integers
from .reference import MAX_POINTS
from .samples import HASH_RANGE

_MAX_LEVEL_LENGTH, _MAX_TEXT_LENGTH = 60, 2_000


class NightSample(BaseModel):
    """The rows are in the order of their hashes, so the first few are a uniform sample too."""

    hashes: Integers
    doubts: Doubles  # the epistemic degrees
    values: Doubles  # row by row
    texts: list[list[str | None]]  # for each of the schema's text columns, the start of each cell
    # For each category, the unseen levels among these rows, by the row's hash
    new_levels: dict[str, dict[int, str]]

    @classmethod
    def of(
        cls,
        schema: Schema,
        scored: Rows,
        doubts: np.ndarray,
        row_ids: np.ndarray,
        hashes: np.ndarray,
        new_levels: Mapping[str, pa.Array],
    ) -> Self:
        size, values = _size(schema.width), scored.values
        # A row whose hash is too high for its position would lose to the rows before it, so most
        # pieces of a large night send next to nothing.
        rows = np.flatnonzero(hashes / HASH_RANGE * row_ids < 2 * size + 100)
        rows = rows[np.argsort(hashes[rows])[:size]]
        named = {}
        for column, place in zip(schema.columns, schema.slices, strict=True):
            own = rows[values[rows, place.start] == UNSEEN] if column.name in new_levels else []
            if len(own):
                unseen = np.flatnonzero(values[:, place.start] == UNSEEN)
                cells = new_levels[column.name].take(np.searchsorted(unseen, own)).to_pylist()
                texts = [clip(cell, _MAX_LEVEL_LENGTH) for cell in cells]
                named[column.name] = dict(zip(hashes[own].tolist(), texts, strict=True))
        starts = (pc.utf8_slice_codeunits(t.take(rows), 0, _MAX_TEXT_LENGTH) for t in scored.texts)
        return cls(
            hashes=hashes[rows],
            doubts=doubts[rows].astype(np.float64),
            values=values[rows].ravel(),
            texts=[text.to_pylist() for text in starts],
            new_levels=named,
        )

    def __add__(self, other: Self) -> Self:
        if not len(other.hashes):
            return self
        hashes, width = np.r_[self.hashes, other.hashes], len(other.values) // len(other.hashes)
        kept = np.argsort(hashes, kind="stable")[: _size(width)]
        new_levels = {}
        for name in sorted({*self.new_levels, *other.new_levels}):
            both = self.new_levels.get(name, {}) | other.new_levels.get(name, {})
            if own := {key: both[key] for key in sorted(both) if key <= hashes[kept[-1]]}:
                new_levels[name] = own
        texts = (first + second for first, second in zip(self.texts, other.texts, strict=True))
        return type(self)(
            hashes=hashes[kept],
            doubts=np.r_[self.doubts, other.doubts][kept],
            values=np.r_[self.values, other.values].reshape(-1, width)[kept].ravel(),
            texts=[[cells[row] for row in kept] for cells in texts],
            new_levels=new_levels,
        )

    def rows(self, schema: Schema) -> Rows:
        texts = tuple(pa.array(cells, pa.large_string()) for cells in self.texts)
        return Rows(self.values.reshape(-1, schema.width).copy(), texts)


def _size(width: int) -> int:
    return min(MAX_POINTS, SAMPLE_CELLS // width)
