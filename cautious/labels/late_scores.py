"""Score a finished night against all its labels, and stage its folder `labelled/`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..columns import cells
from ..columns.class_table import ClassTable
from ..columns.labels import class_codes, unknown_labels_error
from ..columns.passthrough import convert
from ..columns.wording import counted
from ..decisions.decisions import class_lists
from ..errors import InputError
from ..io.locations import Location
from ..io.options import TextOptions
from ..metrics import row_utility
from ..nights.measures import NightMeasures
from ..nights.new_classes import advice
from ..nights.segments import Segments, count_values, shortfalls
from ..nights.summaries import Summary, summary_row
from ..nights.totals import OF_ANOTHER_TYPE, Totals, membership
from ..progress import progress
from ..storage.costs import read_costs
from ..storage.finished import FinishedResult
from ..storage.formats import DamagedError
from ..storage.labelled import LABELLED, LABELLED_ROWS, has_late_labels, stage_copy
from ..storage.night_tables import LateJoin, NightTables
from ..storage.past_nights import SAMPLE_FILE, read_sample, write_sample
from ..storage.workspace import Workspace
from ..training.late_labels import latest
from .earlier_nights import EarlierNights
from .joining import Join, join_labels, spell_labels
from .label_files import (
    KEPT_COLUMNS,
    RowCursor,
    keeps_only_totals,
    kept_labels,
    no_match_error,
    read_labels,
)


@dataclass(frozen=True)
class NewLabels:
    """What `report --labels` was given."""

    data: Location
    on: str
    text: TextOptions
    replace: bool


def class_table_in_force(result: FinishedResult, newer: ClassTable) -> ClassTable:
    """The one that the night was scored or last joined with, brought up to date."""
    late = None
    with suppress(DamagedError):
        late = NightTables.read(result.out).late
    return (late and late.class_table or result.night.facts.class_table).updated(newer)


def stage_new_labels(
    result: FinishedResult, new: NewLabels, class_table: ClassTable, work: Workspace
) -> NightTables:
    """Join the labels, and give the tables that result. Whatever they displace is kept."""
    if keeps_only_totals(result) and not new.replace:
        raise InputError(
            f"The earlier labels of {result.out} were not kept row by row, so none can be added to "
            "them. Join all the labels so far, with --replace."
        )
    key, label = result.key_column(new.on), result.label or "label"
    keys = result.read("predictions", list({"row_id", key}))
    rows = (pa.table({"row_id": table["row_id"], "key": table[key]}) for table in keys)
    given = read_labels(new.data, new.on, label, new.text)
    labels = spell_labels(given, result.classes, class_table)
    has_earlier = has_late_labels(result.out)
    displaced = has_earlier and ("The earlier labels were replaced" if new.replace else "")
    if has_earlier and not new.replace and not _is_readable(kept_labels(result)):
        displaced = f"{result.out / LABELLED_ROWS} was damaged, so the earlier labels do not count"
    earlier = None if displaced or not has_earlier else kept_labels(result)
    with join_labels(rows, labels, result.schema.field(key).type, new.data, new.on) as join:
        if not join.n_matched:
            raise no_match_error(new.data, new.on, label, join.n_unmatched, f"in {result.out}")
        totals, segments, n_changed = _stage_rows(result, join.labels, earlier, class_table, work)
    # A batch of a new class may be added. But it is likelier that such labels are misspelt.
    if (n_changed or not earlier) and (class_codes(join.distinct, result.classes) < 0).all():
        raise unknown_labels_error(str(new.data), join.distinct[:3].to_pylist(), result.classes)
    notes = list(_join_notes(join, new.on))
    if n_changed:
        displaced = f"{counted(n_changed, 'row')} got another label than in an earlier join"
    if displaced:
        folder = stage_copy(result.out, result.manifest.run_id, work)
        notes.append(f"{displaced}. The folder as it was is now {folder}.")
    late = LateJoin(source=str(new.data), on=new.on, n_unmatched=join.n_unmatched, notes=notes)
    return _stage_tables(result, totals, segments, late, class_table, work)


def stage_kept_labels(
    result: FinishedResult, late: LateJoin, class_table: ClassTable, work: Workspace
) -> NightTables:
    """Make the tables anew from the labels of earlier joins."""
    totals, segments, _ = _stage_rows(result, kept_labels(result), None, class_table, work)
    return _stage_tables(result, totals, segments, late, class_table, work)


def _stage_tables(
    result: FinishedResult,
    totals: Totals,
    segments: Segments | None,
    late: LateJoin,
    class_table: ClassTable,
    work: Workspace,
) -> NightTables:
    scored = result.manifest.summary
    summary: Summary = {**scored, **summary_row(totals.counts, scored["n_rejected"])}
    manifest = result.manifest
    promise = NightTables.read(result.out, late=False).measures.promised_accuracy
    earlier = EarlierNights.before(result.out, manifest.options, class_table)
    found = earlier.measure(totals, manifest.model_id, promise, manifest.followed)
    new_classes = [f"The night has {advice(totals.new_classes)}"] if totals.new_classes else []
    by_segment = segments.table(promise) if segments else None
    changes = {
        "n_missing": summary["n_rows"] - summary["n_labelled"],
        "notes": [*_bias_note(found, summary), *new_classes, *shortfalls(by_segment), *late.notes],
        "weights": totals.strata.least_weights.tolist(),
        "counts_own_labels": True,
        "class_table": class_table,
    }
    tables = NightTables.of(summary, totals, result.classes, manifest.stamp, found, by_segment)
    tables = tables.with_late(late.model_copy(update=changes))
    tables.write(lambda name: work.staged(f"{LABELLED}/{name}"))
    return tables


def _is_readable(kept: RowCursor) -> bool:
    try:
        kept.skip_all()
    except DamagedError:
        return False
    return True


def _stage_rows(
    result: FinishedResult,
    newest: RowCursor,
    earlier: RowCursor | None,
    class_table: ClassTable,
    work: Workspace,
) -> tuple[Totals, Segments | None, int]:
    """The night's totals and segments, and how many `earlier` labels the `newest` correct."""
    classes, costs = result.classes, read_costs(result.out)
    types = pa.int64(), classes.type, pa.float64(), pa.float64()
    schema = pa.schema(zip(KEPT_COLUMNS, types, strict=True))
    totals = Totals.of(result.schema.empty_table(), np.empty(0, np.int64), classes, costs)
    own_label = [
        name for name in result.passthrough_columns if name not in result.identifying_columns
    ]
    groups = result.night.facts.class_table.groups(classes)  # those that the night answered with
    n_changed, heirs = 0, class_table.heirs(classes)
    by = {name: str(result.column(name)) for name in result.manifest.options.by}
    by_values = result.read("predictions", list({*by.values()})) if by else ()
    segments = Segments(by, [count_values(by, by_values)]) if by else None
    columns = list(dict.fromkeys(["row_id", *own_label, *by.values(), *result.answer_columns]))
    has_sample = SAMPLE_FILE in result.manifest.files
    sample = read_sample(result.out / SAMPLE_FILE) if has_sample else None
    with (
        work.staged(LABELLED_ROWS).writing() as sink,
        pq.ParquetWriter(sink, schema) as writer,
        progress("Joining labels", result.n_rows) as advance,
    ):
        for table in result.read("predictions", columns):
            table = _with_merges(table, classes, heirs)
            late = cells.flat(newest.beside(table["row_id"])["label"])
            if earlier:
                kept = earlier.beside(table["row_id"])
                before = _spelt(kept["label"], kept["row_id"])
                both = (_as_class(one, classes, class_table) for one in (late, before))
                n_changed += pc.not_equal(*both).true_count
                late = latest(late, before)
            labels = latest(late, _spelt(table[own_label[0]], table["u65"])) if own_label else late
            truth = class_codes(labels, classes, None, class_table)
            known = classes.take(pa.array(truth, mask=truth < 0))
            typed = pc.coalesce(known, convert(labels, classes.type)[0])
            if late.null_count < len(late):
                sets = membership(table["prediction_set"], classes)
                scores = (row_utility(truth, sets, name) for name in ("u65", "u80"))
                rows = pa.table([table["row_id"], typed, *scores], schema=schema)
                writer.write_table(rows.filter(late.is_valid()))
            totals.add(Totals.of(table, truth, classes, costs, labels, groups))
            if segments:
                segments.add(table, truth, classes, costs, groups)
            sample = sample and sample.labelled(table["row_id"].to_numpy(), truth)
            advance(len(table))
    if sample:
        write_sample(work.staged(f"{LABELLED}/{SAMPLE_FILE}"), sample.merged(heirs))
    return totals, segments, n_changed


def _spelt(labels: pa.ChunkedArray, witness: pa.ChunkedArray) -> pa.Array:
    """Stored labels as text. One that did not fit their type is null, but its `witness` is not."""
    text = cells.as_text(labels).fill_null(OF_ANOTHER_TYPE)
    return cells.blank_out(text, cells.flags(witness.is_null()))


def _as_class(labels: pa.Array, classes: pa.Array, class_table: ClassTable) -> pa.Array:
    """Labels as text, in which a class's former name is no other label."""
    codes = class_codes(labels, classes, None, class_table)
    return pc.coalesce(cells.as_text(classes).take(pa.array(codes, mask=codes < 0)), labels)


def _with_merges(predictions: pa.Table, classes: pa.Array, heirs: np.ndarray) -> pa.Table:
    """The answers, with each class that has been merged since they were given as its heir."""
    if (heirs == np.arange(len(classes))).all():
        return predictions
    changed = {
        "prediction": classes.take(heirs).take(pc.index_in(predictions["prediction"], classes))
    }
    for name in {"prediction_set", "conformal_set"} & set(predictions.column_names):
        lists = cells.flat(predictions[name])
        sets = np.zeros((len(predictions), len(classes)), bool)
        members = heirs[pc.index_in(lists.flatten(), classes).to_numpy()]
        sets[lists.value_parent_indices().to_numpy(), members] = True
        changed[name] = class_lists(sets, sets.astype(float), classes)
    changed["set_size"] = pc.list_value_length(changed["prediction_set"])
    return pa.table(
        {name: changed.get(name, predictions[name]) for name in predictions.column_names}
    )


def _bias_note(found: NightMeasures, summary: Summary) -> Iterator[str]:
    missing = counted(
        summary["n_rows"] - summary["n_labelled"], "scored row has", "scored rows have"
    )
    if found.estimated_accuracy is None:
        remedy = "Label the rows with `audit` too" if found.n_audit else "Score with --audit"
        yield (
            f"{missing} no label. Labels from reviewed rows alone are a biased sample, since those "
            f"are the hard ones, so the night's accuracy is not measured. {remedy}."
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
