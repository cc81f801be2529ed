"""The `report` job: score a finished night against labels that came later, and redraw its page."""

import json
import os
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..cluster.progress import Table, progress, show, step, warn
from ..columns import cells
from ..columns.labels import class_codes
from ..columns.names import require
from ..columns.numbers import decimal_mark
from ..columns.passthrough import convert
from ..columns.wording import count, counted, percent
from ..errors import InputError
from ..io.files import find_files
from ..io.locations import Location
from ..io.options import TextOptions
from ..io.reading import open_table
from ..metrics import UNLABELLED, measures
from ..review.buckets import KEY
from ..review.joining import ANSWER_COLUMNS, LABELS_SCHEMA, Join, join_labels
from ..storage.results import REPORT, ResultFolder
from ..storage.summaries import by_class_table, summary_row, summary_table
from .finished import FinishedResult
from .overviews import score_text

LABELLED = "labelled"
# How the labels were joined, kept in the metadata of labelled/summary.parquet.
_JOIN_NOTE = b"cautious.join"


def report(
    out: str | os.PathLike[str],
    *,
    labels: str | os.PathLike[str] | None = None,
    on: str | None = None,
    no_header: bool = False,
    skip_rows: int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Join late labels to a result, write their scores to labelled/, and refresh report.html.

    The options are those of `cautious report`. Returns the summary row that the page shows.
    """
    if bool(labels) != bool(on):
        raise InputError(
            "--labels and --on go together: the table with the labels, and the column that it "
            "shares with the predictions."
        )
    text = TextOptions(no_header, skip_rows, delimiter, decimal, encoding)
    folder = step("open result", FinishedResult, out).out
    with ResultFolder(folder) as guard:
        step("claim", guard.claim)
        # Another run may have replaced the result just before the claim.
        result = step("read result", FinishedResult, folder)
        if labels and on:
            source = _LateLabels(result, Location.parse(labels), on, text)
            step("publish", _publish, result, source, step("join", source.join))
        summary, late = step("draw page", _refresh_page, result)
    show(_overview(result, summary, late))
    for note in late["notes"] if labels and late else ():
        warn(note)
    return summary


class _LateLabels:
    def __init__(self, result: FinishedResult, data: Location, on: str, text: TextOptions) -> None:
        self.data, self.on, self._result, self._text = data, on, result, text
        self._label = result.night.facts["label"] or "label"
        key = result.column(on)
        if key not in result.identifying_columns:
            raise InputError(
                f"The predictions in {result.out} have no column {cells.quote(on)} to join on. "
                f"They have {cells.quote_all(result.identifying_columns)}. Give one of those to "
                "--on, or score again with --keep."
            )
        self._key, self._key_type = key, result.schema.field(key).type
        self._n_keyless = 0

    def join(self) -> Join:
        self._n_keyless = 0
        where = f"Column {cells.quote(self.on)} of {self.data}"
        join = join_labels(self._predictions(), self._labels(), self._result.classes, where)
        join.n_unmatched += self._n_keyless
        if not join.counts[:UNLABELLED, 0].any():
            cause = (
                f"none of its {counted(join.n_unmatched, 'label')} has a {cells.quote(self.on)} "
                f"that a row in {self._result.out} has. Check --on, and that the labels are for "
                "this night"
                if join.n_unmatched
                else f"its column {cells.quote(self._label)} is empty. Fill it in"
            )
            raise InputError(f"Nothing was joined from {self.data}: {cause}.")
        return join

    def _predictions(self) -> Iterator[pa.Table]:
        with progress("Reading predictions", self._result.manifest["summary"]["n_rows"]) as advance:
            for table in self._result.read("predictions", [self._key, *ANSWER_COLUMNS]):
                yield table.select(ANSWER_COLUMNS).append_column(KEY, cells.tidy(table[self._key]))
                advance(len(table))

    def _labels(self) -> Iterator[pa.Table]:
        for file in find_files(self.data):
            with open_table(file, self._text, [self.on, self._label]) as table:
                if table.is_blank:
                    continue
                remedy = "Late labels need the --on column, and the label column of training."
                key, label = require(table.names, [self.on, self._label], file.path, remedy)
                for batch in table.batches(sorted((key, label))):
                    for row, cause in batch.errors.items():
                        raise InputError(
                            f"{file.path}, source_row {batch.first_row + row}: {cause}. "
                            "Correct or remove that line."
                        )
                    yield self._read(batch.table.select([0, 1] if key < label else [1, 0]))

    def _read(self, table: pa.Table) -> pa.Table:
        """The labelled rows of a table of keys and labels, in the form that the join takes."""
        classes = self._result.classes
        key_mark, label_mark = map(decimal_mark, table.schema)
        keys = cells.tidy(convert(table.column(0), self._key_type, key_mark)[0])
        codes = class_codes(table.column(1), classes, label_mark)
        # A known class has one spelling, so that 1 and 1.0 are no conflict.
        known = cells.as_text(classes).take(pa.array(codes, mask=codes < 0))
        names = pc.coalesce(known, cells.tidy(table.column(1)))
        labelled, keyless = codes != UNLABELLED, cells.flags(keys.is_null())
        self._n_keyless += int((labelled & keyless).sum())
        return pa.table([keys, codes, names], schema=LABELS_SCHEMA).filter(labelled & ~keyless)


def _publish(result: FinishedResult, source: _LateLabels, join: Join) -> None:
    scored = result.manifest["summary"]
    summary = scored | summary_row(join.counts, scored["n_rejected"])
    late = {
        "source": str(source.data),
        "on": source.on,
        "n_missing": summary["n_rows"] - summary["n_labelled"],
        "n_unmatched": join.n_unmatched,
        "notes": _notes(join, summary, source.on),
    }
    overall = summary_table(summary, result.stamp)
    by_class = by_class_table(join.counts, result.classes, result.stamp)
    folder = result.out / LABELLED
    # The summary goes first and comes last, so that it never stands beside another join's classes.
    (folder / "summary.parquet").delete()
    (folder / "by_class.parquet").write_table(by_class)
    noted = overall.replace_schema_metadata({_JOIN_NOTE: json.dumps(late)})
    (folder / "summary.parquet").write_table(noted)


def _notes(join: Join, summary: dict[str, Any], on: str) -> list[str]:
    notes = []
    if missing := summary["n_rows"] - summary["n_labelled"]:
        labelled = measures(join.counts[:UNLABELLED, :-1].sum(axis=0))
        single = labelled["single_share"] or 0.0
        notes.append(
            f"{counted(missing, 'scored row has', 'scored rows have')} no label. Labels from "
            "reviewed rows alone are a biased sample, since those are the hard ones. Here "
            f"{percent(1 - single)} of the labelled rows had a short list, "
            f"against {percent(1 - summary['single_share'])} of all rows."
        )
    if join.n_unmatched:
        notes.append(f"{counted(join.n_unmatched, 'label matches', 'labels match')} no scored row.")
    if join.n_repeats:
        notes.append(f"Left out {counted(join.n_repeats, 'exact repeat')} of a label.")
    if join.n_shared:
        notes.append(
            f"{counted(join.n_shared, 'value')} of {cells.quote(on)} named several scored rows, "
            "and each of those rows got the label."
        )
    return notes


def _refresh_page(result: FinishedResult) -> tuple[dict[str, Any], dict[str, Any] | None]:
    has_late = (result.out / LABELLED / "summary.parquet").exists()
    folder = result.out / LABELLED if has_late else result.out
    overall = (folder / "summary.parquet").read_table()
    note = (overall.schema.metadata or {}).get(_JOIN_NOTE)
    summary, late = overall.to_pylist()[0], json.loads(note) if note else None
    page = result.night.page(summary, (folder / "by_class.parquet").read_table().to_pylist(), late)
    (result.out / REPORT).write_bytes(page.encode())
    return summary, late


def _overview(
    result: FinishedResult, summary: dict[str, Any], late: dict[str, Any] | None
) -> Table:
    rows = []
    if late:
        names = ("u65", "u80", "coverage", "single_accuracy")
        scores = (f"{name.replace('_', ' ')} {score_text(summary[name])}" for name in names)
        rows += [
            ("Rows with a label", f"{summary['n_labelled']:,} of {summary['n_rows']:,}"),
            ("Rows with no label", count(late["n_missing"])),
            ("Labels with no row", count(late["n_unmatched"])),
            ("Unknown labels", count(summary["n_unknown_labels"])),
            ("Scores", ", ".join(scores)),
            ("Tables", str(result.out / LABELLED)),
        ]
    return Table("Report refreshed", [*rows, ("Report", str(result.out / REPORT))])
