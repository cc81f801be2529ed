"""Rows that were delivered twice, as their ids show."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from ..columns import cells
from ..columns.rows import Rows, split_mix
from ..columns.wording import percent
from ..model.fitted import Model

# Of a larger night, the ids with the lowest hashes are counted. That keeps all rows of an id.
MAX_IDS = 100_000
# Where more of the training rows repeated an id, it names a customer or the like, and no row.
MAX_TRAINING_SHARE = 0.01


@dataclass(frozen=True)
class RepeatCheck:
    usual_share: float  # of the rows that repeat an earlier one's key
    by_whole_row: bool  # for a model that does not record whether its ids repeated

    @classmethod
    def of(cls, model: Model) -> Self | None:
        """None if ids can show nothing."""
        if not model.roles or model.roles["id"] is None:
            return None
        profile, share = model.profile, model.roles.get("repeated_id_share")
        if share is not None and share > MAX_TRAINING_SHARE:
            return None
        equal_rows = 1 - len(profile.fingerprints) / profile.n_rows
        # Three repeats more than training had are within chance.
        usual = 2 * (equal_rows if share is None else share) + 3 / profile.n_rows
        return cls(min(usual, 0.25), by_whole_row=share is None)

    def keys(self, ids: pa.ChunkedArray, rows: Rows, n_night_rows: int) -> list[int]:
        """Hashes that are equal for repeats, for those of these rows that are counted."""
        text = cells.as_text(ids).fill_null("").cast(pa.large_string())
        hashes, is_named = _hashes(text)
        counted = is_named & (hashes / 2.0**64 * n_night_rows < MAX_IDS)
        keys = (
            hashes[counted] ^ rows[counted].fingerprints() if self.by_whole_row else hashes[counted]
        )
        return keys.tolist()

    def signs(self, keys: list[int]) -> list[str]:
        """A clause, if the night's keys repeat more than chance explains."""
        n_repeats, usual = len(keys) - len(set(keys)), len(keys) * self.usual_share
        if n_repeats <= usual + 3 * math.sqrt(usual) + 1:
            return []
        share = percent(n_repeats / len(keys))
        return [f"{share} of the rows repeat an earlier row's id, as if they were delivered twice"]


def _hashes(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """uint64 (n,), and which strings are not empty."""
    _, offsets, content = text.buffers()
    ends = np.frombuffer(offsets, np.int64)[text.offset :][: len(text) + 1]
    letters = np.frombuffer(content or b"", np.uint8)[ends[0] : ends[-1]]
    ends, lengths = ends - ends[0], np.diff(ends)
    places = (np.arange(len(letters)) - np.repeat(ends[:-1], lengths)).astype(np.uint64)
    sums = np.zeros(len(letters) + 1, np.uint64)
    np.cumsum(split_mix(places << np.uint64(8) | letters), out=sums[1:])
    return split_mix(np.diff(sums[ends])), lengths > 0
