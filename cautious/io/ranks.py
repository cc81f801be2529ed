"""The order of an ordered category, kept in its field once its cells are plain values."""

import json

import pyarrow as pa

from .arrays import as_text

_RANKS_KEY = b"cautious.ranks"


def with_ranks(field: pa.Field, stored: pa.Array | pa.ChunkedArray) -> pa.Field:
    """The field, with the levels of the `stored` column if that is an ordered category."""
    if not (isinstance(stored, pa.DictionaryArray) and stored.type.ordered):
        return field
    return field.with_metadata({_RANKS_KEY: json.dumps(as_text(stored.dictionary).to_pylist())})


def ranks_of(field: pa.Field) -> tuple[str, ...]:
    return tuple(json.loads((field.metadata or {}).get(_RANKS_KEY, "[]")))
