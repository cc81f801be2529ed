"""Lists of numbers of one length, such as embeddings: one feature for each element."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import cells, numbers
from ..chunks import Chunk, Parsed
from ..schema import Column
from . import text
from .sample import Sample, Verdict

_WRITTEN = r"[\[{][-+\d.,e\sna]*\d[-+\d.,e\sna]*[\]}]"
_SAMPLE_ROWS = 100_000


def guess(sample: Sample) -> Verdict | None:
    is_typed = any(map(cells.is_list, sample.types))
    if not is_typed and sample.share(_WRITTEN) < 0.9:
        return None
    lists = [_as_lists(chunk.array[:_SAMPLE_ROWS]) for chunk in sample.chunks]
    lengths = np.concatenate([part.value_lengths().drop_null().to_numpy() for part in lists])
    width = int(np.bincount(lengths, minlength=1).argmax())
    items = [numbers.read_numbers(part.flatten()[:_SAMPLE_ROWS], ".").bad for part in lists]
    are_numbers = np.concatenate([[False], *items]).mean() <= 0.1
    if width and are_numbers and np.mean(lengths == width) >= 0.9:
        return Column(sample.name, "vector", width=width)
    some = cells.as_text(lists[0].flatten()[:1000])
    if any(pa.types.is_nested(part.type.value_type) for part in lists) or (
        are_numbers and not cells.matches(some.drop_null(), r"-?\d+").all()
    ):
        return "holds lists that are neither tags nor numbers of one length"
    return text.learn(sample)


def read(column: Column, chunk: Chunk) -> Parsed:
    """A null list is all missing."""
    lists = _as_lists(chunk.array)
    fits = cells.flags(pc.equal(lists.value_lengths(), column.width))
    items = numbers.read_numbers(lists.filter(fits).flatten(), ".")
    values = np.full((len(lists), column.width), np.nan)
    values[fits] = items.values.reshape(-1, column.width)
    bad = ~fits & cells.flags(lists.is_valid())
    bad[fits] = items.bad.reshape(-1, column.width).any(axis=1)
    return Parsed.of(values, bad)


def _as_lists(column: pa.Array) -> pa.Array:
    """Text such as `[0.5, 2]` is split into its items."""
    array = cells.flat(column)
    if cells.is_list(array.type):
        return array
    written = cells.tidy(array)
    written = cells.blank_out(written, cells.is_blank(written))
    inside = cells.trim(pc.utf8_trim(written, "[]{}()"))
    return pc.split_pattern_regex(inside, r"\s*,\s*|\s+")
