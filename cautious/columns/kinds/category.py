"""Categories: each cell as its position among the levels that training met."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import cells
from ..chunks import Chunk, Parsed
from ..schema import UNSEEN, Column
from . import text
from .sample import NO_VALUES, Sample, Verdict

ID = "looks like an id"
_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "rowid", "idx", "serial"}
# With this many rows, values that mostly differ may still recur enough to learn from.
_ROWS_TO_FIND_REPEATS, _ID_SHARE = 1_000, 0.8
_MANY_LEVELS = 10_000


def guess(sample: Sample) -> Verdict:
    """What no other kind takes is a category, or else an id."""
    n_levels, is_id = len(sample.levels.keys), text.mostly_differ(sample)
    if is_id and (sample.levels.counts.sum() < _ROWS_TO_FIND_REPEATS or _hardly_recur(sample)):
        return ID
    if isinstance(column := learn(sample), str):
        return column
    is_id = is_id or (n_levels > _MANY_LEVELS and has_id_name(sample))
    return replace(column, has_words=bool(text.has_words(sample)), optional=bool(is_id))


def learn(sample: Sample) -> Verdict:
    levels = tuple(sample.levels.keys.to_pylist())
    return Column(sample.name, "category", levels) if levels else NO_VALUES


def read(column: Column, chunk: Chunk) -> Parsed:
    """Nearly all cells are spelt as in training, and only the rest go the long way."""
    array = chunk.array
    if array.type != pa.string():
        codes = _respelt_codes(column, array, chunk.decimal)
    else:
        found = pc.index_in(array, column.levels)
        codes = found.to_numpy(zero_copy_only=False).astype(np.float64)
        if found.null_count > array.null_count:
            others = np.flatnonzero(np.isnan(codes))
            codes[others] = _respelt_codes(column, array.take(others), chunk.decimal)
    words = text.read(column, chunk).text if column.has_words else None
    return Parsed.of(codes)._replace(text=words)


def has_id_name(sample: Sample) -> bool:
    words = sample.name_words
    return bool(words) and (words[-1] in _ID_WORDS or words[0] == "id" or words == ["index"])


def _hardly_recur(sample: Sample) -> bool:
    return len(sample.levels.keys) > _ID_SHARE * sample.levels.counts.sum()


def _respelt_codes(column: Column, array: pa.Array, decimal: str | None) -> np.ndarray:
    values, index = cells.distinct(array)
    keys = cells.category_key(values, decimal)
    codes = cells.look_up(keys, column.levels, column.looser_levels).astype(float)
    codes[(codes == UNSEEN) & cells.is_blank(keys)] = np.nan
    return codes[index]
