"""Score a finished night against late labels, and keep those in its folder `labelled/`."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..columns import cells
from ..columns.labels import class_codes, unknown_labels_error
from ..columns.passthrough import convert
from ..columns.wording import counted, percent
from ..errors import InputError
from ..io.locations import Location
from ..io.options import TextOptions
from ..metrics import UNKNOWN, UNLABELLED, measures, set_utility
from ..nights.summaries import Summary, summary_row
from ..nights.totals import Totals
from ..progress import progress
from ..storage.costs import read_costs
from ..storage.finished import FinishedResult
from ..storage.labelled import LABELLED, LABELLED_ROWS
from ..storage.night_tables import JOIN_NOTE, SUMMARY_FILE, LateJoin, NightTables
from .joining import Join, join_labels, spell_labels
from .label_files import (
    KEPT_COLUMNS,
    join_keys,
    keeps_only_totals,
    kept_labels,
    no_match_error,
    read_labels,
)


def score_late_labels(
    result: FinishedResult, data: Location, on: str, text: TextOptions, add: bool
) -> None:
    """With `add`, a row that gets no label keeps the one from an earlier join.

    Bad labels are refused before anything is written.
    """
    if add and keeps_only_totals(result):
        raise InputError(
            f"The earlier labels of {result.out} were not kept row by row, so none can be added to "
            "them. Join all the labels so far, without --add."
        )
    key, label = result.key_column(on), result.label or "label"
    key_type = result.schema.field(key).type
    labels = spell_labels(read_labels(data, on, label, text), key_type, result.classes)
    if not (add and (result.out / LABELLED_ROWS).exists()):
        labels = _refusing_only_unknown(labels, result.classes, data)
    with join_labels(_keyed_rows(result, key), labels, data, on) as join:
        if not join.n_matched:
            raise no_match_error(data, on, label, join.n_unmatched, f"in {result.out}")
        totals, changes = _write_rows(result, join, add)
    scored = result.manifest.summary
    summary: Summary = {**scored, **summary_row(totals.counts, scored["n_rejected"])}
    note: LateJoin = {
        "source": str(data),
        "on": on,
        "n_missing": summary["n_rows"] - summary["n_labelled"],
        "n_unmatched": join.n_unmatched,
        "notes": [*_bias_note(totals), *_join_notes(join, on), *_change_notes(changes, add)],
    }
    promised = NightTables.read(result.out).measures.promised_accuracy
    tables = NightTables.of(summary, totals, result.classes, result.manifest.stamp, promised)
    noted = tables.summary_table.replace_schema_metadata({JOIN_NOTE: json.dumps(note)})
    replace(tables, summary_table=noted).write(lambda name: result.out / LABELLED / name)


def _refusing_only_unknown(
    labels: Iterator[pa.Table], classes: pa.Array, data: Location
) -> Iterator[pa.Table]:
    """Labels that are all unknown are spelt otherwise than in training, and would all score 0."""
    has_known = False
    examples: list[str] = []
    for table in labels:
        has_known = has_known or bool((class_codes(table["label"], classes) >= 0).any())
        examples = examples or table["label"].unique()[:3].to_pylist()
        yield table
    if examples and not has_known:
        raise unknown_labels_error(str(data), examples, classes)


def _keyed_rows(result: FinishedResult, key: str) -> Iterator[pa.Table]:
    for table in result.read("predictions", list({"row_id", key})):
        keys = join_keys(table[key], table[key].type, None)
        yield pa.table({"row_id": table["row_id"], "key": keys})


def _write_rows(result: FinishedResult, join: Join, add: bool) -> tuple[Totals, Counter[str]]:
    """Returns the night's totals, and how many earlier labels were `absent` or `changed`."""
    classes, costs, kept = result.classes, read_costs(result.out), kept_labels(result)
    types = pa.int64(), classes.type, pa.float64(), pa.float64()
    schema = pa.schema(zip(KEPT_COLUMNS, types, strict=True))
    totals = Totals.of(result.schema.empty_table(), np.empty(0, np.int64), classes, costs)
    changes: Counter[str] = Counter()
    with (
        (result.out / LABELLED_ROWS).writing() as sink,
        pq.ParquetWriter(sink, schema) as writer,
        progress("Joining labels", result.n_rows) as advance,
    ):
        for table in result.read("predictions", ["row_id", *result.answer_columns]):
            labels, truth = _typed(join.labels.beside(table["row_id"]), classes)
            earlier_labels, earlier = _typed(kept.beside(table["row_id"]), classes)
            absent = (earlier != UNLABELLED) & (truth == UNLABELLED)
            changed = (earlier != UNLABELLED) & ~absent & (truth != earlier)
            changes.update(absent=int(absent.sum()), changed=int(changed.sum()))
            if add:
                labels = pc.if_else(absent, earlier_labels, labels)
                truth = np.where(absent, earlier, truth)
            totals.add(Totals.of(table, truth, classes, costs))
            rows = pa.table([table["row_id"], labels, *_utilities(table, labels)], schema=schema)
            if (labelled := truth != UNLABELLED).any():
                writer.write_table(rows.filter(labelled))
            advance(len(table))
        # A summary must never stand beside the rows of another join.
        (result.out / LABELLED / SUMMARY_FILE).delete()
    return totals, changes


def _typed(found: pa.Table, classes: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The labels in the type of the classes, or null if they do not fit it, and their codes."""
    codes = class_codes(found["label"], classes)
    known = classes.take(pa.array(codes, mask=codes < 0))
    labels = pc.coalesce(known, convert(found["label"], classes.type)[0])
    absent = np.where(cells.flags(cells.flat(found["row_id"]).is_valid()), UNKNOWN, UNLABELLED)
    return labels, np.where(codes >= 0, codes, absent)


def _utilities(predictions: pa.Table, labels: pa.Array) -> list[np.ndarray]:
    sets = cells.flat(predictions["prediction_set"])
    rows = sets.value_parent_indices().to_numpy()
    holds = np.zeros(len(sets), dtype=bool)
    holds[rows[cells.flags(pc.equal(sets.flatten(), labels.take(rows)))]] = True
    return [
        holds * set_utility(predictions["set_size"].to_numpy(), name) for name in ("u65", "u80")
    ]


def _bias_note(totals: Totals) -> Iterator[str]:
    every = measures(totals.counts[:, :-1].sum(axis=0))
    labelled = measures(totals.counts[:UNLABELLED, :-1].sum(axis=0))
    if missing := every["n_rows"] - labelled["n_rows"]:
        lists = [percent(1 - (rows["single_share"] or 0.0)) for rows in (labelled, every)]
        yield (
            f"{counted(missing, 'scored row has', 'scored rows have')} no label. Labels from "
            "reviewed rows alone are a biased sample, since those are the hard ones. Here "
            f"{lists[0]} of the labelled rows had a short list, against {lists[1]} of all rows."
        )


def _join_notes(join: Join, on: str) -> Iterator[str]:
    if join.n_unmatched:
        yield f"{counted(join.n_unmatched, 'label matches', 'labels match')} no scored row."
    if join.n_repeats:
        yield f"Left out {counted(join.n_repeats, 'exact repeat')} of a label."
    if join.n_shared:
        yield (
            f"{counted(join.n_shared, 'value')} of {cells.quote(on)} named several scored rows, "
            "and each of those rows got the label."
        )


def _change_notes(changes: Counter[str], add: bool) -> Iterator[str]:
    if changes["changed"]:
        yield f"{counted(changes['changed'], 'row')} got another label than in the earlier join."
    if changes["absent"] and not add:
        yield (
            f"This join replaced the earlier one, so {counted(changes['absent'], 'row')} lost a "
            "label. To have both, join the earlier labels again with --add."
        )
