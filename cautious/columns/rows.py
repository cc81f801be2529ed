"""Encoded rows, as the model takes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, Self

import numpy as np
import pyarrow as pa

_LARGEST = np.finfo(np.float64).max


@dataclass(frozen=True)
class Rows:
    """`values` is float64 (n, schema.width), with NaN where a value is missing. `texts` has the
    large strings of each of `schema.text_columns`, with nulls where they are missing."""

    values: np.ndarray
    texts: tuple[pa.Array, ...] = ()
    frame: Any = None  # the user's DataFrame, where their own classifier is to see it

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: slice | np.ndarray | list[int]) -> Self:
        """Some rows: by a slice, a mask or positions."""
        if isinstance(chosen, slice):
            texts = tuple(text[chosen] for text in self.texts)
        else:
            chosen = np.arange(len(self))[chosen]
            texts = tuple(text.take(chosen) for text in self.texts)
        frame = None if self.frame is None else self.frame.iloc[chosen]
        return type(self)(self.values[chosen], texts, frame)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        columns = zip(*(part.texts for part in parts), strict=True)
        texts = tuple(pa.concat_arrays(list(column)) for column in columns)
        return cls(np.concatenate([part.values for part in parts]), texts)

    def fingerprints(self) -> np.ndarray:
        """uint64 (n,): equal for equal rows. Models store these, so the hash must never change."""
        prints = np.zeros(len(self), dtype=np.uint64)
        for column in self.values.T:
            cells = column + 0.0  # -0.0 becomes 0.0
            np.clip(cells, -_LARGEST, _LARGEST, out=cells)
            cells[np.isnan(cells)] = np.inf
            prints = split_mix(prints ^ cells.view(np.uint64))
        for text in self.texts:
            encoded = text.fill_null("").dictionary_encode()
            distinct = encoded.dictionary.cast(pa.large_binary()).to_pylist()
            digests = b"".join([blake2b(cell, digest_size=8).digest() for cell in distinct])
            prints = split_mix(prints ^ np.frombuffer(digests, "<u8")[encoded.indices.to_numpy()])
        return prints


def find_sorted(known: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A position in the sorted `known` for each key, and whether the key is there."""
    places = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return places, known[places] == keys


def split_mix(bits: np.ndarray) -> np.ndarray:
    """SplitMix64: a uint64 that looks random for each uint64."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))
