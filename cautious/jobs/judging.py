"""Judge a night by its gates, and keep its verdict, page and `_PASSED` in step with its labels."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ..columns.class_table import NO_TABLE, ClassTable
from ..drift.night import Night
from ..errors import GateError, InputError
from ..io.locations import Location
from ..labels.earlier_nights import EarlierNights
from ..labels.label_files import keeps_only_totals, kept_labels
from ..labels.late_scores import (
    NewLabels,
    class_table_in_force,
    stage_kept_labels,
    stage_new_labels,
)
from ..nights.gates import Figures
from ..nights.summaries import Stamp, Summary
from ..nights.verdict import GateResult, Limits
from ..report.morning import Morning
from ..report.night import night_page
from ..storage.finished import FinishedResult
from ..storage.formats import DamagedError
from ..storage.labelled import LABELLED_ROWS
from ..storage.night_tables import LateJoin, NightTables
from ..storage.results import GATES_FILE, REPORT, ResultFolder
from ..storage.verdicts import read_verdict, write_verdict
from ..storage.workspace import Workspace


def judge(
    night: Night, tables: NightTables, incomplete: Sequence[str] | None, limits: Limits
) -> Morning:
    """The night with its verdict, and as yet without the nights before it."""
    night = night.ignoring(limits.ignore_drift)
    drift = night.drift
    summary: Summary = {**tables.summary, "drift": drift.drifted, "drift_columns": drift.columns}
    faults = [fault.text for fault in night.column_faults]
    verdict = limits.judge(Figures(summary, tables.measures, incomplete, faults))
    return Morning(night, tables, verdict)


def stage_verdict(work: Workspace, judged: Morning, stamp: Stamp) -> None:
    """Write `gates.parquet` and the page."""
    work.staged(REPORT).write_bytes(night_page(judged).encode())
    if judged.verdict.gates:
        write_verdict(work.staged(GATES_FILE), judged.verdict, stamp)


def judge_again(
    folder: ResultFolder,
    asked: Limits,
    labels: NewLabels | None = None,
    by_report: bool = False,
    classes: ClassTable = NO_TABLE,
) -> Morning:
    """Judge a published night, with any new labels or `classes`, in one step. The folder must be
    claimed.

    A rerun of `score` writes only if the verdict changes. `report` always draws the page.
    """
    work = folder.amendment.begin()
    result, recorded = FinishedResult(folder.out), read_verdict(folder.out)
    try:
        if labels:
            tables = stage_new_labels(result, labels, class_table_in_force(result, classes), work)
        else:
            tables = _sound_tables(result, classes, work)
    except InputError:
        folder.amendment.finish()  # drops what was staged
        raise
    manifest = result.manifest
    nights = EarlierNights.before(result.out, manifest.options)
    judged = judge(result.night, tables, manifest.incomplete, asked.after(recorded))
    earlier = nights.latest(manifest.model, manifest.model_id)
    judged = replace(judged, earlier=earlier, followed=manifest.followed)
    if by_report and not recorded.gates and not asked.given:
        # Only `score` knows the gates of such an old result, and it may have failed one.
        judged = replace(judged, verdict=recorded)
    if by_report or judged.verdict != recorded or work.staged_sizes():
        stage_verdict(work, judged, manifest.stamp)
    folder.amendment.commit(judged.verdict.passed)
    return judged


def enforce(out: Location, failed: Sequence[GateResult]) -> None:
    if failed:
        causes = "; and ".join(f"{gate.cause} (gate {gate.gate})" for gate in failed)
        remedies = " ".join(gate.declaration.remedy for gate in failed)
        raise GateError(f"The results are written, but {causes}. {remedies} See {out / REPORT}.")


def _sound_tables(result: FinishedResult, classes: ClassTable, work: Workspace) -> NightTables:
    """The stored tables, or else new ones from the late labels that the result keeps."""
    if not (result.out / LABELLED_ROWS).exists() and (
        keeps_only_totals(result) or not classes.rows
    ):
        return NightTables.read(result.out)
    late = LateJoin()
    with suppress(DamagedError):
        tables = NightTables.read(result.out)
        late = tables.late or late
        if late.counts_own_labels and not classes.rows:
            kept_labels(result).skip_all()  # damage is told now, while the labels can be had again
            return tables
    late = late.model_copy(update={"notes": []})
    return stage_kept_labels(result, late, class_table_in_force(result, classes), work)
