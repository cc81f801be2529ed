"""The small tables of a scored night, which its page and `history` show."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, TypeAdapter

from ..columns.class_table import ClassTable
from ..decisions.audit import FULLY_LABELLED, OTHERS, THROUGH, Strata
from ..io.locations import Location
from ..io.records import table_of
from ..metrics import MEASURES
from ..nights.accepted_classes import with_accepted
from ..nights.measures import (
    CONFUSION_FILE,
    MEASURES_FILE,
    ConfusionCell,
    NightMeasures,
    confusion_table,
)
from ..nights.new_classes import NEW_CLASSES_FILE, NewClass
from ..nights.segments import SEGMENTS_FILE, shortfalls
from ..nights.summaries import Stamp, Summary, by_class_table
from ..nights.totals import Totals
from .formats import reading_parquet
from .labelled import LABELLED, has_late_labels

SUMMARY_FILE, BY_CLASS_FILE = "summary.parquet", "by_class.parquet"
TABLE_FILES = (BY_CLASS_FILE, MEASURES_FILE, CONFUSION_FILE, NEW_CLASSES_FILE, SUMMARY_FILE)
_JOIN_NOTE = b"cautious.join"  # the key of a `LateJoin` in the metadata of labelled/summary.parquet
_SUMMARY = TypeAdapter(Summary).validate_python


class LateJoin(BaseModel):
    """How the latest late labels were joined."""

    source: str = ""
    on: str = ""
    n_missing: int = 0
    n_unmatched: int = 0
    notes: list[str] = []
    counts_own_labels: bool = False  # earlier releases left out those that came with the night
    weights: list[list[float]] = [[1, 1], [1, 1]]  # `Strata.least_weights`
    class_table: ClassTable | None = None  # that the labels were matched by


@dataclass(frozen=True)
class NightTables:
    """A result has None for the tables that its release did not write."""

    summary_table: pa.Table
    by_class_table: pa.Table
    measures_table: pa.Table | None
    confusion_table: pa.Table | None
    new_classes_table: pa.Table | None
    segments_table: pa.Table | None = None  # with --by

    @classmethod
    def of(
        cls,
        summary: Summary,
        totals: Totals,
        classes: pa.Array,
        stamp: Stamp,
        measures: NightMeasures,
        segments: pa.Table | None = None,
    ) -> Self:
        by_class = stamp.added_to(by_class_table(totals.counts, classes))
        return cls(
            stamp.added_to(table_of(Summary, [summary])),
            with_accepted(by_class, totals.accepted_by_class),
            stamp.added_to(measures.table()),
            stamp.added_to(confusion_table(totals.confusion, classes)),
            stamp.added_to(table_of(NewClass, totals.new_classes)),
            None if segments is None else stamp.added_to(segments),
        )

    @classmethod
    def read(cls, out: Location, late: bool = True) -> Self:
        """Those that count the late labels if there are any, else those that `score` wrote."""
        folder, remedy = out, "Score the night again with --overwrite."
        if late and has_late_labels(out):
            folder, remedy = out / LABELLED, f"`cautious report {out}` makes it anew."

        def table(name: str, check: Callable[[pa.Table], object]) -> pa.Table:
            with reading_parquet(folder / name, remedy) as stored:
                check(content := stored.read(use_threads=False))
            return content

        def if_written(name: str, check: Callable[[pa.Table], object]) -> pa.Table | None:
            return table(name, check) if (out / name).exists() or (folder / name).exists() else None

        return cls(
            table(SUMMARY_FILE, lambda rows: (_SUMMARY(rows.to_pylist()[0]), _late(rows))),
            table(BY_CLASS_FILE, lambda rows: rows.select(["label", "n_predicted", *MEASURES])),
            if_written(MEASURES_FILE, NightMeasures.from_table),
            if_written(CONFUSION_FILE, _cells),
            if_written(NEW_CLASSES_FILE, NewClass.from_table),
            if_written(SEGMENTS_FILE, shortfalls),
        )

    def write(self, place: Callable[[str], Location]) -> None:
        """`place` gives the location for each file's name."""
        tables = self.by_class_table, self.measures_table, self.confusion_table
        for name, table in zip(
            TABLE_FILES, (*tables, self.new_classes_table, self.summary_table), strict=True
        ):
            place(name).write_table(table)
        if self.segments_table is not None:
            place(SEGMENTS_FILE).write_table(self.segments_table)

    def with_late(self, late: LateJoin) -> Self:
        noted = self.summary_table.replace_schema_metadata({_JOIN_NOTE: late.model_dump_json()})
        return replace(self, summary_table=noted)

    @property
    def summary(self) -> Summary:
        """With `model_id`, `run_id` and `day` too."""
        return self.summary_table.to_pylist()[0]

    @property
    def late(self) -> LateJoin | None:
        return _late(self.summary_table)

    @property
    def measures(self) -> NightMeasures:
        measures = NightMeasures()
        if self.measures_table is not None:
            measures = NightMeasures.from_table(self.measures_table)
        if self.new_classes_table is None:  # Such a release estimated nothing.
            return measures.estimated(_strata_if_labelled(self.summary, measures))
        return measures

    @property
    def new_classes(self) -> list[NewClass]:
        return [] if self.new_classes_table is None else NewClass.from_table(self.new_classes_table)

    @property
    def confusion(self) -> list[ConfusionCell]:
        return [] if self.confusion_table is None else _cells(self.confusion_table)


def _strata_if_labelled(summary: Summary, measures: NightMeasures) -> Strata:
    """From the figures of a night with no audit. Empty unless nearly all its rows have a label."""
    counts = np.zeros((2, 2, 3), np.int64)
    n_rows, n_labelled = summary["n_rows"], summary["n_labelled"]
    if n_labelled and n_labelled >= FULLY_LABELLED * n_rows:
        n_accepted = measures.n_accepted or 0
        n_checked = n_accepted * n_labelled / n_rows
        accepted = n_accepted, n_checked, n_checked * (measures.accepted_accuracy or 0)
        every = n_rows, n_labelled, n_labelled * (summary["accuracy"] or 0)
        counts[THROUGH, 0] = np.round(accepted)
        counts[OTHERS, 0] = np.maximum(np.round(every) - counts[THROUGH, 0], 0)
    return Strata(counts)


def _late(summary: pa.Table) -> LateJoin | None:
    note = (summary.schema.metadata or {}).get(_JOIN_NOTE)
    return LateJoin.model_validate_json(note) if note else None


def _cells(confusion: pa.Table) -> list[ConfusionCell]:
    return [ConfusionCell(**row) for row in confusion.to_pylist()]
