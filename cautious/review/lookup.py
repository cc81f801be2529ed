"""Find one row in a finished result."""

from bisect import bisect_left
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..columns import cells
from ..columns.names import find_column
from ..columns.numbers import decimal_mark
from ..columns.passthrough import convert
from ..columns.wording import listing
from ..errors import InputError
from ..io.locations import Location
from ..storage.finished import TO_REREAD, FinishedResult

_MATCHES_NAMED = 5


def find_row_id(result: FinishedResult, where: str) -> int:
    """The one row that `COL=VALUE` names."""
    name, sign, value = where.partition("=")
    if not sign or not name.strip():
        raise InputError(f"--where takes COL=VALUE, such as id=17, not {cells.quote(where)}.")
    matches: list[int] = []
    for table in _searched_rows(result, name):
        matches += table["row_id"].filter(_equals(table, value))[:_MATCHES_NAMED].to_pylist()
        if len(matches) >= _MATCHES_NAMED:
            break
    if not matches:
        raise InputError(f"No row of {result.out} has {cells.quote(value)} in {cells.quote(name)}.")
    if len(matches) > 1:
        raise InputError(
            f"Several rows have {cells.quote(value)} in {cells.quote(name)}, among them the rows "
            f"{listing([str(row_id) for row_id in matches[:_MATCHES_NAMED]])}. Pick one with --row."
        )
    return matches[0]


def _searched_rows(result: FinishedResult, name: str) -> Iterator[pa.Table]:
    """Tables of `row_id` and last the named column, which is the result's or else the input's."""
    if (column := result.column(name)) is not None:
        for table in ("predictions", "rejected")[: 1 + (column in result.identifying_columns)]:
            yield from result.read(table, list(dict.fromkeys(["row_id", column])))
        return
    for rows, stored in result.reread(result.read("predictions", TO_REREAD)):
        column = find_column(stored.column_names, name, rows["source_file"][0].as_py())
        yield rows.select(["row_id"]).append_column(stored.field(column), stored[column])


def _equals(table: pa.Table, value: str) -> pa.Array:
    column, mark = cells.flat(table.column(table.num_columns - 1)), decimal_mark(table.schema[-1])
    wanted = pa.array([value])
    if mark is not None:
        column, wanted = cells.category_key(column, mark), cells.category_key(wanted, mark)
    elif not pa.types.is_nested(column.type):
        wanted = convert(wanted, column.type)[0]
    return pc.equal(cells.tidy(column), cells.tidy(wanted)[0])


def rows_with_id(files: list[Location], row_id: int) -> pa.Table | None:
    """The files are in the order of their rows, so few need opening."""
    position = bisect_left(files, row_id, key=_last_row_id)
    if position == len(files):
        return None
    with files[position].open() as source:
        table = pq.read_table(source, filters=pc.field("row_id") == row_id, use_threads=False)
    return table if len(table) else None


def _last_row_id(file: Location) -> int:
    row_ids = file.read_table(["row_id"])["row_id"]
    return row_ids[-1].as_py() if len(row_ids) else -1


def read_row(result: FinishedResult, row_id: int) -> pa.Table:
    """The row of `predictions`."""
    summary = result.manifest.summary
    total = summary["n_rows"] + summary["n_rejected"]
    if not 0 <= row_id < total:
        span = f"Its row ids run from 0 to {total - 1}" if total else "It has no rows"
        raise InputError(f"{result.out} has no row {row_id}. {span}.")
    if (found := rows_with_id(result.files("predictions"), row_id)) is not None:
        return found
    rejected = rows_with_id(result.files("rejected"), row_id)
    assert rejected is not None  # input rows = predictions + rejected
    raise InputError(
        f"Row {row_id} was rejected, so it has no answer: {rejected['error'][0]}. Correct "
        f"source_row {rejected['source_row'][0]} of {rejected['source_file'][0]}, and score again."
    )
