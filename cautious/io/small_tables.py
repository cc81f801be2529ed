"""Read a small table that configures a job, such as the costs, whole and with no faulty row."""

from collections.abc import Sequence

import pyarrow as pa

from ..errors import InputError
from .files import find_files
from .locations import Location
from .options import TextOptions
from .reading import open_table


def read_small_table(
    source: Location, what: str, option: str, form: str, expected: Sequence[str] = ()
) -> tuple[pa.Table, set[str]]:
    """The table, and its columns that are a stored pandas index.

    `what`, `option` and `form` word the errors. A text file's header has the `expected` names.
    """
    file, *others = find_files(source)
    if others:
        raise InputError(f"{source} holds {len(others) + 1:,} files. Give one file to {option}.")
    with open_table(file, TextOptions(), expected) as opened:
        batches = list(opened.batches(range(len(opened.stored.names))))
        index = opened.stored.index
    for batch in batches:
        for row, cause in batch.errors.items():
            raise InputError(f"{what}, row {batch.first_row + row + 1}: {cause}.")
    if not batches:
        raise InputError(f"{what} has no rows. {form}")
    return pa.concat_tables(batch.table for batch in batches), index
