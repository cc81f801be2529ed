"""Judging a published night by its gates, and showing the verdict in its folder."""

from ..columns.wording import listing
from ..drift.night import Night
from ..errors import GateError
from ..io.locations import Location
from ..nights.gates import Limits, Verdict, read_verdict, write_verdict
from ..nights.summaries import Stamp
from ..report.night import night_page
from ..storage.manifest import read_scoring_manifest
from ..storage.night_file import STORED_NIGHT, read_night
from ..storage.night_tables import NightTables
from ..storage.results import GATES, PASSED, REPORT


def draw_page(night: Night, tables: NightTables, verdict: Verdict) -> bytes:
    by_class = tables.by_class_table.to_pylist()
    figures = tables.measures, tables.confusion
    return night_page(
        night, tables.summary, by_class, tables.late, verdict.gates, *figures
    ).encode()


def judge(out: Location, limits: Limits, stamp: Stamp) -> tuple[Verdict, Night]:
    """Apply the gates of `score`, under its claim. A rerun may ask for more or less than before.

    It writes only what changes. A verdict on late labels stands until a run gives another limit.
    """
    stored, tables = read_verdict(out), NightTables.read(out)
    if limits.min_accuracy is None and tables.late:
        limits = limits.model_copy(update={"min_accuracy": Limits.of(stored).min_accuracy})
    night = read_night(out / STORED_NIGHT).ignoring(limits.ignore_drift)
    verdict = limits.judge(tables.summary, night.drift.drifted, night.drift.columns)
    if verdict != stored:
        _record(out, verdict, night, tables, stamp)
    _mark(out, verdict)
    return verdict, night


def judge_again(out: Location, min_accuracy: float | None = None) -> tuple[Verdict, NightTables]:
    """Apply the recorded gates after late labels, under a claim, and draw the page anew.

    The verdict that it returns is on the accuracy alone, since labels bear on no other gate.
    """
    limits, tables = Limits.of(read_verdict(out)), NightTables.read(out)
    if min_accuracy is not None:
        limits = limits.model_copy(update={"min_accuracy": min_accuracy})
    night = read_night(out / STORED_NIGHT).ignoring(limits.ignore_drift)
    verdict = limits.judge(tables.summary, night.drift.drifted, night.drift.columns)
    _record(out, verdict, night, tables, read_scoring_manifest(out).stamp)
    _mark(out, verdict)
    return Verdict(gates=tuple(g for g in verdict.gates if g.gate == "min_accuracy")), tables


def enforce(out: Location, verdict: Verdict, drifted: list[str] | None = None) -> None:
    """Raise if a gate failed. `drifted` are the columns that moved."""
    failures = [
        f"{gate.failure} in {listing(drifted)}"
        if gate.gate == "fail_on_drift" and drifted
        else gate.failure
        for gate in verdict.failed
    ]
    if failures:
        raise GateError(
            f"The results are written, but {', and '.join(failures)}. See {out / REPORT}."
        )


def _record(
    out: Location, verdict: Verdict, night: Night, tables: NightTables, stamp: Stamp
) -> None:
    """In this order, a crash leaves no `_PASSED` on a failed night, and a rerun mends the page."""
    if not verdict.passed:
        (out / PASSED).delete()
    (out / REPORT).write_bytes(draw_page(night, tables, verdict))
    if verdict.gates:
        write_verdict(out / GATES, verdict, stamp)


def _mark(out: Location, verdict: Verdict) -> None:
    if not verdict.passed:
        (out / PASSED).delete()
    elif not (out / PASSED).exists():
        (out / PASSED).write_bytes(b"")
