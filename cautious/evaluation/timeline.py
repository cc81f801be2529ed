"""Cut a dated table into a past to train on and the nights that follow it."""

import datetime
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from ..columns import cells, dates
from ..columns.names import locate, name_key, require
from ..columns.numbers import decimal_mark, read_numbers
from ..columns.wording import counted
from ..errors import InputError, quote
from ..io.batches import Batch, merge_small
from ..io.files import SourceFile
from ..io.locations import Location
from ..io.options import TextOptions
from ..io.reading import open_table
from ..progress import warn

KEY = "cautious_row"  # names each row, as the table may have no id
PAST, LEFT_OUT = 0, -1  # The nights count from 1.


class Period(BaseModel):
    """The times of a night's first and last row, for people."""

    first: str
    last: str


@dataclass(frozen=True)
class Timeline:
    """The rows of the past and of each night, as files. Only those of the past have labels."""

    folder: Location

    @property
    def all_rows(self) -> Location:
        return self.folder / "rows"

    def rows(self, night: int) -> Location:
        return self.all_rows / f"{night:04}"

    def labels(self, night: int) -> list[pa.Table]:
        """With the columns `KEY` and the label, which keeps its type and its decimal mark."""
        return [file.read_table() for file in self._labels(night).files()]

    def write(
        self, table: "DatedTable", start: float | datetime.date, n_nights: int
    ) -> list[Period]:
        """Returns the period of each night."""
        times, is_dated = table.times()
        nights = _nights(times, is_dated, start, n_nights, table.time)
        for number, (rows, first_row, _) in enumerate(merge_small(table.batches())):
            own = nights[first_row : first_row + len(rows)]
            rows = rows.append_column(KEY, pa.array(first_row + np.arange(len(rows))))
            [label] = require(rows.column_names, [table.label], "The input", "")
            for night in np.unique(own[own != LEFT_OUT]).tolist():
                part, name = rows.filter(own == night), f"part-{number:06}.parquet"
                if night != PAST:
                    (self._labels(night) / name).write_table(
                        part.select([part.num_columns - 1, label])
                    )
                    part = part.remove_column(label)
                (self.rows(night) / name).write_table(part)
        spans = (times[nights == night] for night in range(1, n_nights + 1))
        return [
            Period(first=_text(span.min(), is_dated), last=_text(span.max(), is_dated))
            for span in spans
        ]

    def _labels(self, night: int) -> Location:
        return self.folder / "labels" / f"{night:04}"


@dataclass(frozen=True)
class DatedTable:
    files: Sequence[SourceFile]
    text: TextOptions
    label: str
    time: str
    named: Collection[str]  # the other columns that options name

    def times(self) -> tuple[np.ndarray, bool]:
        """For each row, its time or -inf; and whether those are seconds since 1970."""
        columns = []
        for rows, _, errors in self.batches(only_time=True):
            is_faulty = np.isin(np.arange(len(rows)), list(errors))
            columns.append(
                (cells.blank_out(cells.flat(rows[0]), is_faulty), decimal_mark(rows.field(0)))
            )
        if not columns:
            raise InputError("The input has no rows.")
        order = dates.learn_order(*(column for column, _ in columns))
        times = np.concatenate([dates.read_times(column, order, mark) for column, mark in columns])
        if (n_left_out := int(np.isinf(times).sum())) > 0.1 * len(times):
            raise InputError(
                f"Column {quote(self.time)} cannot put the rows in order. Give --time a column of "
                "numbers, or of dates that read in only one way, such as 2026-02-01."
            )
        if n_left_out:
            warn(f"Left out {counted(n_left_out, 'row')} that cannot be read or have no time.")
        column, mark = columns[0]
        is_count = not pa.types.is_temporal(column.type) and (
            np.isfinite(read_numbers(column, mark).values).mean() > 0.5
        )
        return times, not is_count

    def batches(self, only_time: bool = False) -> Iterator[Batch]:
        """Numbered through the whole input, without the columns that only place a row."""
        roles, first_row = [self.time, self.label], 0
        named = set(map(name_key, [*roles, *self.named]))
        for file in self.files:
            with open_table(file, self.text, roles) as table:
                if table.is_blank:
                    continue
                remedy = "A backtest needs the --time and the --label of every row."
                positions = require(table.names, roles, file.path, remedy)[:1]
                if locate(table.names, [KEY], file.path) != [None]:
                    raise InputError(f"{file.path} has a column {quote(KEY)}. Rename it.")
                if not only_time:
                    unused = {name for name in table.no_features if name_key(name) not in named}
                    positions = [at for at, name in enumerate(table.names) if name not in unused]
                for rows, _, errors in table.batches(positions):
                    yield Batch(_with_categories(rows, table.stored.categorical), first_row, errors)
                    first_row += len(rows)


def _with_categories(rows: pa.Table, names: Collection[str]) -> pa.Table:
    for at, name in enumerate(rows.column_names):
        if name in names:
            rows = rows.set_column(at, name, cells.flat(rows.column(at)).dictionary_encode())
    return rows


def _nights(
    times: np.ndarray, is_dated: bool, start: float | datetime.date, n_nights: int, column: str
) -> np.ndarray:
    """For each row, `PAST`, `LEFT_OUT` or its night. The nights are of equal size."""
    order = np.argsort(times, kind="stable")[np.isinf(times).sum() :]
    if not isinstance(start, datetime.date):
        n_past = int(start * len(order))
    elif is_dated:
        n_past = int(np.searchsorted(times[order], np.datetime64(start, "s").astype(float)))
    else:
        raise InputError(f"Column {quote(column)} holds no dates, so give --start a share.")
    if not n_past or len(order) - n_past < n_nights:
        raise InputError(
            f"--start {start} leaves {counted(n_past, 'row')} to train on, and "
            f"{len(order) - n_past:,} for {counted(n_nights, 'night')}. Change it, or --nights."
        )
    nights = np.full(len(times), LEFT_OUT)
    for night, rows in enumerate([order[:n_past], *np.array_split(order[n_past:], n_nights)]):
        nights[rows] = night
    return nights


def _text(time: float, is_dated: bool) -> str:
    return (
        str(np.datetime64(int(time), "s").astype("datetime64[D]")) if is_dated else f"{time:.12g}"
    )
