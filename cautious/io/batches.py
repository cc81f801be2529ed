"""Runs of rows on their way from a file."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

_MERGED_BYTES = 16 << 20


class Batch(NamedTuple):
    """Consecutive rows. `errors` has the cause for each row of `table` that is no data."""

    table: pa.Table
    first_row: int
    errors: dict[int, str]


def merge_small(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Join neighbours of one schema, so that many small files cost few calls for each column."""
    run: list[Batch] = []
    size = 0
    for batch in batches:
        schema = batch.table.schema
        if run and (size > _MERGED_BYTES or not schema.equals(run[0].table.schema, True)):
            yield _merged(run)
            run, size = [], 0
        run.append(batch)
        size += batch.table.get_total_buffer_size()
    if run:
        yield _merged(run)


def _merged(run: list[Batch]) -> Batch:
    errors: dict[int, str] = {}
    offset = 0
    for batch in run:
        errors |= {offset + row: cause for row, cause in batch.errors.items()}
        offset += batch.table.num_rows
    table = pa.concat_tables(batch.table for batch in run)
    return Batch(table.combine_chunks(), run[0].first_row, errors)
