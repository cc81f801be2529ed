"""A uniform sample of a night: the rows whose positions have the lowest hashes."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from ..columns.schema import UNSEEN, Schema
from ..columns.wording import clip
from .arrays import Doubles, Integers
from .reference import MAX_POINTS, Reference
from .samples import HASH_RANGE
from .space import Matrix

_MAX_LEVEL_LENGTH = 60


class NightSample(BaseModel):
    hashes: Integers  # ascending
    cells: Doubles  # row by row, those of the columns in the reference's space
    # For each category, the unseen levels among these rows, by the row's hash
    new_levels: dict[str, dict[int, str]]

    @classmethod
    def of(
        cls,
        schema: Schema,
        reference: Reference,
        values: Matrix,
        row_ids: np.ndarray,
        hashes: np.ndarray,
        new_levels: Mapping[str, pa.Array],
    ) -> Self:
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
        return cls(
            hashes=hashes[rows],
            cells=values[np.ix_(rows, reference.space.features)].ravel(),
            new_levels=named,
        )

    def __add__(self, other: Self) -> Self:
        if not len(other.hashes):
            return self
        hashes = np.r_[self.hashes, other.hashes]
        cells = np.r_[self.cells, other.cells]
        kept = np.argsort(hashes, kind="stable")[:MAX_POINTS]
        highest = int(hashes[kept[-1]])
        new_levels = {}
        for name in sorted({*self.new_levels, *other.new_levels}):
            both = self.new_levels.get(name, {}) | other.new_levels.get(name, {})
            if own := {key: both[key] for key in sorted(both) if key <= highest}:
                new_levels[name] = own
        return type(self)(
            hashes=hashes[kept],
            cells=cells.reshape(len(hashes), len(cells) // len(hashes))[kept].ravel(),
            new_levels=new_levels,
        )

    def cells_of(self, reference: Reference) -> Matrix:
        return self.cells.reshape(len(self.hashes), len(reference.space.features))

    def new_levels_of(self, column: str) -> list[str]:
        return list(self.new_levels.get(column, {}).values())
