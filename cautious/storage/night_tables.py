"""The small tables of a scored night, which its page and `history` show."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypedDict

import pyarrow as pa

from ..io.locations import Location
from ..nights.measures import (
    CONFUSION_FILE,
    MEASURES_FILE,
    ConfusionCell,
    NightMeasures,
    confusion_table,
)
from ..nights.summaries import Stamp, Summary, by_class_table, summary_table
from ..nights.totals import Totals
from .labelled import LABELLED

SUMMARY_FILE, BY_CLASS_FILE = "summary.parquet", "by_class.parquet"
# The summary comes last, and so marks the others as whole.
TABLE_FILES = (BY_CLASS_FILE, MEASURES_FILE, CONFUSION_FILE, SUMMARY_FILE)
JOIN_NOTE = b"cautious.join"  # the key of a `LateJoin`, in the metadata of labelled/summary.parquet


class LateJoin(TypedDict):
    """How late labels were joined."""

    source: str
    on: str
    n_missing: int
    n_unmatched: int
    notes: list[str]


@dataclass(frozen=True)
class NightTables:
    """Results from before `measures.parquet` and `confusion.parquet` have None for those."""

    summary_table: pa.Table
    by_class_table: pa.Table
    measures_table: pa.Table | None
    confusion_table: pa.Table | None

    @classmethod
    def of(
        cls,
        summary: Summary,
        totals: Totals,
        classes: pa.Array,
        stamp: Stamp,
        promised_accuracy: float | None,
    ) -> Self:
        return cls(
            summary_table(summary, stamp),
            by_class_table(totals.counts, classes, stamp),
            NightMeasures.of(totals.sums, promised_accuracy).table(stamp),
            confusion_table(totals.confusion, classes, stamp),
        )

    @classmethod
    def read(cls, out: Location) -> Self:
        """Those of the late labels if there are any, else those that `score` wrote."""
        folder = out / LABELLED if (out / LABELLED / SUMMARY_FILE).exists() else out

        def newest(name: str) -> pa.Table | None:
            files = (file for file in (folder / name, out / name) if file.exists())
            return next((file.read_table() for file in files), None)

        return cls(
            (folder / SUMMARY_FILE).read_table(),
            (folder / BY_CLASS_FILE).read_table(),
            newest(MEASURES_FILE),
            newest(CONFUSION_FILE),
        )

    def write(self, place: Callable[[str], Location]) -> None:
        """`place` gives the location for each file's name."""
        tables = self.by_class_table, self.measures_table, self.confusion_table, self.summary_table
        place(SUMMARY_FILE).delete()
        for name, table in zip(TABLE_FILES, tables, strict=True):
            place(name).write_table(table)

    @property
    def summary(self) -> Summary:
        """With `model_id`, `run_id` and `day` too."""
        return self.summary_table.to_pylist()[0]

    @property
    def late(self) -> LateJoin | None:
        note = (self.summary_table.schema.metadata or {}).get(JOIN_NOTE)
        return json.loads(note) if note else None

    @property
    def measures(self) -> NightMeasures:
        if self.measures_table is None:
            return NightMeasures()
        return NightMeasures.from_table(self.measures_table)

    @property
    def confusion(self) -> list[ConfusionCell]:
        if self.confusion_table is None:
            return []
        return [ConfusionCell(**row) for row in self.confusion_table.to_pylist()]
