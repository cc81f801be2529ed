"""Features that are one side of a cell: a number's unit, a code's prefix, a level's rank."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from .. import cells
from ..chunks import Chunk
from ..schema import UNSEEN, Column
from . import category, number
from .sample import MIN_ROWS, Sample, Verdict

# The letters before the first digit, or else all before the first dash or the like
_PREFIX = r"^(?:(?P<letters>\pL+)[-_/.: #]?\d|(?P<group>[\pL\d]+)[-_/:][\pL\d][^ ]*$)"
_CODES_IN_PREFIX = 4  # on average, or the prefix tells no more than the code


def of(verdict: Verdict, sample: Sample) -> list[Column]:
    """The aspects that are worth a feature. A code that is an id may still have a prefix."""
    column = verdict if isinstance(verdict, Column) else None
    if column and column.any_mark:
        marked = Column("", unit=column.unit, scale=column.scale, aspect="unit")
        return _as_category(marked, sample)
    is_coded = verdict == category.ID or (column and column.categories and not column.has_words)
    if is_coded and _has_prefixes(sample.levels.keys):
        return _as_category(Column("", aspect="prefix", optional=True), sample)
    return []


def guess_ranks(sample: Sample) -> Verdict | None:
    """An ordered category is the number of each level. A later level has none."""
    ranks = max((chunk.ranks for chunk in sample.chunks), key=len)
    if not ranks or not all(
        chunk.ranks and set(chunk.ranks) <= set(ranks) for chunk in sample.chunks
    ):
        return None
    return Column(sample.name, aspect="rank", ranks=ranks, optional=True)


def view(column: Column, chunk: Chunk) -> Chunk:
    """The cells of an aspect, from those of its column."""
    if column.aspect == "unit":
        return number.marks(column, chunk)
    if column.aspect == "prefix":
        values, index = cells.distinct(chunk.array)
        return Chunk(_prefixes(cells.tidy(values)).take(index))
    codes = category.read(Column("", "category", column.ranks), chunk).values
    return Chunk(pc.if_else(codes == UNSEEN, "a new level", cells.as_text(pa.array(codes))))


def _as_category(column: Column, sample: Sample) -> list[Column]:
    name = f"{sample.name}[{column.aspect}]"
    levels = Sample(name, [view(column, chunk) for chunk in sample.chunks]).levels.keys
    return [replace(column, name=name, kind="category", categories=tuple(levels.to_pylist()))]


def _prefixes(codes: pa.Array) -> pa.Array:
    found = pc.extract_regex(codes, _PREFIX)
    return pc.binary_join_element_wise(*(pc.struct_field(found, [at]) for at in range(2)), "")


def _has_prefixes(levels: pa.Array) -> bool:
    if len(levels) <= MIN_ROWS:
        return False
    prefixes = _prefixes(levels[:: len(levels) // 20_000 + 1])
    if prefixes.null_count > len(prefixes) / 5:
        return False
    return 1 < len(prefixes.drop_null().unique()) <= len(prefixes) / _CODES_IN_PREFIX
